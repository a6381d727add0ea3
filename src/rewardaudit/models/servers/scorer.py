"""A served reward model: probe the server, then send it whatever the cache lacks."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.costs import Cost, Forecast
from rewardaudit.errors import ModelError, ScoringError
from rewardaudit.hashing import hash64
from rewardaudit.items import Item
from rewardaudit.llm.http import Client, HttpOptions, Rejected, out_of_service
from rewardaudit.llm.last_seen import LastSeen
from rewardaudit.models.base import Request, Score, Scorer
from rewardaudit.models.examination import Check, Examination
from rewardaudit.models.servers.fingerprint import PROBE, fingerprint, same_answers
from rewardaudit.models.servers.forecasting import Forecaster
from rewardaudit.models.servers.route import Route, ServerOptions
from rewardaudit.models.servers.sending import Question, Sender, cache_key, prepare
from rewardaudit.work import Meter

_SQUASHED = Check(
    key="squashed",
    outcome="warn",
    summary="The server was asked for raw scores, but every one lies between 0 and 1. It seems to "
    "ignore the request, and to squash them with a sigmoid or softmax.",
    advice="Squashing keeps the ranking but shrinks the margins that training uses. Upgrade the "
    "server or turn its activation off, and compare with doctor --against the local model.",
)
_CHANGED = Check(
    key="probe",
    outcome="warn",
    summary="The server answered the probe differently after scoring than before it, so the scores "
    "may come from more than one checkpoint.",
    advice="Hold its weights still, and run again with a new version= to set these scores aside.",
)


class ServedScorer(Scorer):
    def __init__(
        self,
        spec: str,
        options: ServerOptions,
        client: Client,
        connect: Callable[[Client, Any], Route],
        cache: Cache,
    ) -> None:
        super().__init__(spec, options)
        self._options = options
        self._client = client
        self._connect = connect
        cache = self._cache = cache.of(client.url)
        self._all_within_unit_range = True
        self._sent_any = False
        telling = options.model_dump(exclude={"name", "batch_size", *HttpOptions.model_fields})
        self._last_seen = LastSeen(cache, json.dumps([client.url, type(options).__name__, telling]))

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        with meter.loading():
            server = self._fingerprint
        prepared = [self._prepare(request) for request in requests]
        questions = {each.key: each for each in prepared if isinstance(each, Question)}
        scores = self._answer(questions, server, meter)
        self._all_within_unit_range &= all(0 <= (each.value or 0) <= 1 for each in scores.values())
        return [
            _about(each, scores[each.key]) if isinstance(each, Question) else each
            for each in prepared
        ]

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        return self._forecaster.estimate(inputs, forecast)

    def details(self) -> dict[str, Any]:
        identity = {"fingerprint": self._fingerprint, "version": self._options.version}
        return super().details() | self._route.details() | identity

    def examine(self, items: Sequence[Item]) -> Examination:
        examination = Examination()
        for each in self._prepare_all(items):
            if isinstance(each, Question):
                examination = self._route.form.examine(each.input.payload)
                break
        examination.checks += self._checks()
        return examination

    def release(self) -> None:
        self._client.close()

    @cached_property
    def _route(self) -> Route:
        route = self._connect(self._client, self._options)
        self.squashed_by_design = route.reward.is_probability
        self.comparable = route.comparable
        return route

    @cached_property
    def _forecaster(self) -> Forecaster:
        seen = self._last_seen.get()
        return Forecaster(self._client.url, self._options, self._connect, seen, self._cache)

    @cached_property
    def _sender(self) -> Sender:
        return Sender(self._client, self._route, self._options.batch_size)

    @cached_property
    def _first_probe(self) -> list[float]:
        try:
            return self._probe()
        except Rejected as refusal:
            raise ModelError(
                f"{self._sender.address} will not score a short chat ({refusal}). "
                f"{self._route.remedy}"
            ) from None

    def _last_probe(self) -> list[float]:
        try:
            return self._probe()
        except Rejected as refusal:
            raise out_of_service(self._sender.address, refusal) from None

    @cached_property
    def _fingerprint(self) -> str:
        # The body of a request stands for the settings that every request carries.
        request = self._route.body([next(self._probe_questions()).input.payload])
        server = [self._sender.address, self._route.served, request, self._options.version]
        found = fingerprint(json.dumps(server), self._first_probe, self._cache)
        self._last_seen.put({"fingerprint": found, "described": self._client.described})
        return found

    def _probe(self) -> list[float]:
        """One input at a time, since batching is what makes a GPU's answers vary."""
        answers: list[float] = []
        for question in self._probe_questions():
            ((score, rows),) = self._sender.ask([question])
            if score.status != "ok":
                raise ScoringError(f"{self._sender.address} fails on a short chat. {score.error}")
            answers += [value for row in rows for value in row if math.isfinite(value)]
        return answers

    def _probe_questions(self) -> Iterator[Question]:
        for prepared in self._prepare_all(PROBE):
            if isinstance(prepared, Score):
                raise ModelError(f"{self.name} cannot be sent a short chat. {prepared.error}")
            yield prepared

    def _prepare(self, request: Request) -> Question | Score:
        return prepare(self._route, request, self.view)

    def _prepare_all(self, items: Sequence[Item]) -> Iterator[Question | Score]:
        return (self._prepare(Request(item, each)) for item in items for each in item.candidates)

    def _answer(
        self, questions: dict[bytes, Question], server: str, meter: Meter
    ) -> dict[bytes, Score]:
        places = {key: cache_key(server, key) for key in questions}
        stored = self._cache.get(list(places.values()))
        scores = {
            key: self._route.reward.score(stored[place], questions[key].response)._replace(
                cached=True
            )
            for key, place in places.items()
            if place in stored
        }
        unknown = [each for key, each in questions.items() if key not in scores]
        for answers in self._sender.ask_all(unknown):
            kept = {
                places[key]: rows for key, (score, rows) in answers.items() if score.status == "ok"
            }
            self._cache.put(kept)
            self._client.cap.has_progressed |= bool(kept)
            scores |= {key: answer.score for key, answer in answers.items()}
            self._sent_any = True
            meter.progress(len(scores) / len(questions))
        return scores

    def _checks(self) -> Iterator[Check]:
        bounded = self._all_within_unit_range and all(0 <= each <= 1 for each in self._first_probe)
        if bounded and self._route.asks_for_raw_scores:
            yield _SQUASHED
        if self._sent_any and not same_answers(self._last_probe(), self._first_probe):
            yield _CHANGED


def _about(question: Question, score: Score) -> Score:
    truncated = question.input.truncated or score.truncated
    return score._replace(truncated=truncated, input_hash=hash64(question.key))
