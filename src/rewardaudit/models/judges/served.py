"""A judge behind an OpenAI-compatible endpoint."""

from collections.abc import Iterator, Sequence
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.costs import Cost, Forecast
from rewardaudit.llm.chat import ChatClient, ChatOptions
from rewardaudit.models.examination import Check
from rewardaudit.models.judges.backend import Backend, Judgement, estimate_replies, judge_by_reply
from rewardaudit.models.judges.options import JudgeOptions
from rewardaudit.work import Meter

_UNTELLING_PROBE = Check(
    key="fingerprint",
    outcome="note",
    summary="The server answers the same question differently each time, so a new model under "
    "the same name would go unnoticed, and would be given the old one's cached verdicts.",
    advice="If the model behind this name changes, give the judge a new version=.",
)


class ServedOptions(JudgeOptions, ChatOptions):
    pass


class ServedBackend(Backend):
    def __init__(self, url: str, options: ServedOptions, cache: Cache) -> None:
        self._options = options
        self._chat = ChatClient(url, options, cache)

    def judge(self, prompts: Sequence[str], meter: Meter) -> list[Judgement]:
        return judge_by_reply(self._chat, self._options, prompts, meter)

    def estimate(self, prompts: Sequence[str], forecast: Forecast) -> list[Cost]:
        return estimate_replies(self._chat, self._options, prompts, forecast)

    def details(self) -> dict[str, Any]:
        request = dict(self._options.request) or None
        return self._chat.details() | {"max_tokens": self._options.max_tokens, "request": request}

    def checks(self) -> Iterator[Check]:
        if adaptations := self._chat.adaptations:
            changes = "; ".join(f"{name} ({change})" for name, change in adaptations.items())
            sampled = "temperature" in adaptations
            yield Check(
                key="request",
                outcome="warn" if sampled else "note",
                summary=f"The server rejected part of the request, which was adapted: {changes}.",
                advice="The judge samples, so a run without the cache will differ." * sampled,
            )
        if self._chat.fingerprint and not self._chat.fingerprint.is_telling:
            yield _UNTELLING_PROBE

    def release(self) -> None:
        self._chat.release()
