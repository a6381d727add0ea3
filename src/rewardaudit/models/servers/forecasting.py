"""What a served reward model would be sent, worked out without a word to the server."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.costs import CHARACTERS_PER_TOKEN, SECONDS_PER_REQUEST, Cost, Forecast
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.hashing import digest
from rewardaudit.llm.http import Client, HttpOptions, Rejected
from rewardaudit.llm.last_seen import Sighting, cache_note
from rewardaudit.models.base import Request
from rewardaudit.models.servers.fingerprint import PROBE
from rewardaudit.models.servers.route import Route, ServerOptions
from rewardaudit.models.servers.sending import Question, Sender, cache_key, prepare

_PROBES = sum(len(item.candidates) for item in PROBE)


class _Remembered(Client):
    """Describes the server as it last described itself."""

    def __init__(self, url: str, replies: dict[str, Any]) -> None:
        super().__init__(url, HttpOptions())
        self.described = dict(replies)

    def get(self, path: str) -> Any:
        if self.described.get(path) is None:
            raise Rejected(404, "It has not been asked, or did not say.")
        return self.described[path]


class Forecaster:
    def __init__(
        self,
        url: str,
        options: ServerOptions,
        connect: Callable[[Client, Any], Route],
        seen: Sighting | None,
        cache: Cache,
    ) -> None:
        self._client = _Remembered(url, seen["described"] if seen else {})
        try:
            self._route = connect(self._client, options)
        except ModelError as error:
            if seen or getattr(options, "tokenizer", None):
                raise
            raise UsageError(
                f"A dry run does not ask {url} which tokenizer it uses. Add tokenizer=ORG/NAME."
            ) from error
        self._sender = Sender(self._client, self._route, options.batch_size)
        self._options, self._seen, self._cache = options, seen, cache
        self._fingerprint = seen["fingerprint"] if seen else digest(self._sender.address).hex()
        self._would_send = False

    def estimate(self, requests: Sequence[Request], forecast: Forecast) -> list[Cost]:
        prepared = (prepare(self._route, each, self._options.view) for each in requests)
        questions = {at: each for at, each in enumerate(prepared) if isinstance(each, Question)}
        keys = [cache_key(self._fingerprint, each.key) for each in questions.values()]
        cached, fresh = forecast.sort_out(keys, self._cache.get(keys))
        in_order = list(questions.values())
        batches = self._sender.batches(in_order[index] for index in fresh.values())
        shares = {each.key: 1 / len(batch) for batch in batches for each in batch}
        self._would_send |= bool(batches)
        self._add_probes_and_notes(forecast)
        seconds = SECONDS_PER_REQUEST / self._options.concurrency
        costs = [Cost()] * len(requests)
        for (at, question), is_cached in zip(questions.items(), cached, strict=True):
            tokens, share = _tokens(question.input.payload), shares.pop(question.key, 0)
            costs[at] = Cost(is_cached, tokens, tokens * bool(share), share, share * seconds)
        return costs

    def _add_probes_and_notes(self, forecast: Forecast) -> None:
        def probes(count: int) -> tuple[str, Cost]:
            return "probes", Cost(requests=count, seconds=count * SECONDS_PER_REQUEST)

        forecast.overheads[self] = probes(max(1, len(self._client.described)) + _PROBES)
        if self._would_send:
            forecast.overheads[self, forecast.data] = probes(_PROBES)
        forecast.note(cache_note(self._client.url, self._seen))
        forecast.note(
            f"Text for a served reward model is taken to have {CHARACTERS_PER_TOKEN} characters to "
            f"a token. Its time assumes {SECONDS_PER_REQUEST:g} s a request, "
            f"{self._options.concurrency} at once, and no retries."
        )


def _tokens(payload: Any) -> float:
    if all(isinstance(each, int) for each in payload):
        return len(payload)
    return len(json.dumps(payload, ensure_ascii=False)) / CHARACTERS_PER_TOKEN
