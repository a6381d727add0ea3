"""What stands behind a judge: prompts in, a number for each out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from rewardaudit.costs import Cost, Forecast
from rewardaudit.items import Message
from rewardaudit.llm.chat_dialect import FEW_ALTERNATIVES, MOST_ALTERNATIVES
from rewardaudit.llm.chat_messages import Chat, ChatRequest, Reply, Token
from rewardaudit.models.base import Status
from rewardaudit.models.examination import Check, Examination, Reading
from rewardaudit.models.judges.answers import Answers, bare
from rewardaudit.models.judges.options import JudgeOptions
from rewardaudit.models.judges.parsing import find_verdict
from rewardaudit.work import Meter

Source = Literal["logprobs", "text"]

# What a dry run takes a reply's length to be.
_VERDICT_TOKENS, _REASONING_TOKENS = 4, 300


class Judgement(NamedTuple):
    """A probability or a rating, and what it was read from; or why there is none."""

    value: float | None
    status: Status = "ok"
    error: str | None = None
    cached: bool = False
    rationale: str | None = None
    source: Source | None = None


class Backend(ABC):
    @abstractmethod
    def judge(self, prompts: Sequence[str], meter: Meter) -> list[Judgement]:
        """A judgement for each prompt, in order."""

    @abstractmethod
    def estimate(self, prompts: Sequence[str], forecast: Forecast) -> list[Cost]:
        """What `judge` would cost for each prompt."""

    @abstractmethod
    def details(self) -> dict[str, Any]: ...

    @abstractmethod
    def checks(self) -> Iterator[Check]: ...

    @abstractmethod
    def release(self) -> None: ...

    def examine(self, prompt: str) -> Examination:
        """How this prompt reaches the model."""
        return Examination(reading=Reading(text=prompt))


def as_chat(prompt: str) -> list[Message]:
    # No system turn, which some chat templates reject.
    return [{"role": "user", "content": prompt}]


def judge_by_reply(
    chat: Chat, options: JudgeOptions, prompts: Sequence[str], meter: Meter
) -> list[Judgement]:
    """Have the model write a reply to each prompt, and read the verdict out of that."""
    answers, requests = options.answers, _requests(options, prompts)
    judgements = {
        index: _read(reply if requests[index].alternatives else reply._replace(tokens=()), answers)
        for index, reply in chat.complete(requests, meter)
    }
    return [judgements[index] for index in range(len(prompts))]


def estimate_replies(
    chat: Chat, options: JudgeOptions, prompts: Sequence[str], forecast: Forecast
) -> list[Cost]:
    written = min(options.max_tokens, _REASONING_TOKENS if options.reasoning else _VERDICT_TOKENS)
    return chat.estimate(_requests(options, prompts), written, forecast)


def _requests(options: JudgeOptions, prompts: Sequence[str]) -> list[ChatRequest]:
    alternatives = 0
    if options.logprobs and options.answers.tokens:
        # Reasoning leaves little doubt about the verdict, and has many tokens to store.
        alternatives = FEW_ALTERNATIVES if options.reasoning else MOST_ALTERNATIVES
    return [ChatRequest(as_chat(each), options.max_tokens, alternatives) for each in prompts]


def _read(reply: Reply, answers: Answers) -> Judgement:
    thinking = f"<think>{reply.thinking}</think>\n" if reply.thinking else ""
    outcome = Judgement(None, cached=reply.cached, rationale=thinking + reply.text or None)
    verdict = None if reply.error else find_verdict(reply.text, answers)
    if verdict is None:
        unclear = f'The reply holds no clear verdict in a form such as "{answers.example}".'
        return outcome._replace(status="failed", error=reply.error or unclear)
    token = _token_at(reply, verdict.start)
    if token and answers.tokens.get(bare(token.text)) == verdict.value:
        expected = answers.expected(token.alternatives)
        if expected is not None:
            return outcome._replace(value=expected, source="logprobs")
    return outcome._replace(value=verdict.value, source="text")


def _token_at(reply: Reply, place: int) -> Token | None:
    """Found from the end of the text, since the tokens may also cover hidden thinking."""
    ahead = "".join(token.text for token in reply.tokens).rfind(reply.text[place:].rstrip())
    for token in reply.tokens:
        if 0 <= ahead < len(token.text):
            return token
        ahead -= len(token.text)
    return None
