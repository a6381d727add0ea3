"""Putting inputs to a server in batches, so that one that it refuses fails alone."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rewardaudit.errors import ScoringError
from rewardaudit.hashing import digest
from rewardaudit.items import Message, View
from rewardaudit.llm.http import Client, Rejected, out_of_service
from rewardaudit.models.base import NO_TEXT, Request, Score
from rewardaudit.models.servers.forms import Input, InputError
from rewardaudit.models.servers.rewards import Rows
from rewardaudit.models.servers.route import Route

_EXCERPT = 200


class Question(NamedTuple):
    key: bytes
    """A hash of the payload."""
    input: Input
    response: list[Message]


class Answer(NamedTuple):
    score: Score
    rows: Rows


def prepare(route: Route, request: Request, view: View) -> Question | Score:
    """What to ask the server, or why it cannot be asked."""
    try:
        response = route.reward.response(request.candidate, view)
        if response is None:
            return NO_TEXT
        sent = route.form.prepare(request, response)
    except InputError as error:
        return Score.failure(str(error))
    return Question(digest(json.dumps(sent.payload)), sent, response)


def cache_key(fingerprint: str, question: bytes) -> bytes:
    return digest("served", bytes.fromhex(fingerprint), question)


class Sender:
    def __init__(self, client: Client, route: Route, batch_size: int) -> None:
        self._client = client
        self._route = route
        self._batch_size = int(min(batch_size, route.largest_batch))
        self.address = client.url + route.path

    def ask(self, batch: Sequence[Question]) -> list[Answer]:
        """One request."""
        route = self._route
        reply = self._client.post(route.path, route.body([each.input.payload for each in batch]))
        try:
            outputs = route.outputs(reply)
            if len(outputs) != len(batch):
                raise ValueError(f"{len(outputs)} results came back for {len(batch)} inputs")
        except (LookupError, TypeError, ValueError) as error:
            problem = error if isinstance(error, ValueError) else "it is not in the expected form"
            raise ScoringError(
                f"The reply from {self.address} cannot be trusted: {problem}. It begins "
                f"{json.dumps(reply)[:_EXCERPT]}. {route.remedy}"
            ) from None
        return [
            Answer(route.reward.score(rows, question.response), rows)
            for question, rows in zip(batch, outputs, strict=True)
        ]

    def ask_all(self, questions: Iterable[Question]) -> Iterator[dict[bytes, Answer]]:
        """Each batch's answers as they arrive. A refused batch is halved and sent again."""
        batches = self.batches(questions)
        while batches:
            halves = []
            for batch, result in self._client.each(self._answers_or_refusal, batches):
                if not isinstance(result, Rejected):
                    yield {each.key: answer for each, answer in zip(batch, result, strict=True)}
                elif len(batch) == 1:
                    yield {batch[0].key: Answer(_failure(result), [])}
                else:
                    halves += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            batches = halves

    def _answers_or_refusal(self, batch: Sequence[Question]) -> list[Answer] | Rejected:
        try:
            return self.ask(batch)
        except Rejected as refusal:
            if refusal.may_be_about_the_input:
                return refusal
            raise out_of_service(self.address, refusal) from None

    def batches(self, questions: Iterable[Question]) -> list[list[Question]]:
        groups = defaultdict(list)
        for question in questions:
            groups[self._route.shared_part(question.input.payload)].append(question)
        return [
            group[start : start + self._batch_size]
            for group in groups.values()
            for start in range(0, len(group), self._batch_size)
        ]


def _failure(refusal: Rejected) -> Score:
    problem = "is too long for" if refusal.too_long else "was refused by"
    return Score.failure(f"The input {problem} the server ({refusal}).")
