"""A client for OpenAI-compatible chat endpoints: messages in, text and log-probabilities out."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, ValidationError

from rewardaudit.cache import Cache
from rewardaudit.costs import CHARACTERS_PER_TOKEN, SECONDS_PER_REQUEST, Cost, Forecast
from rewardaudit.errors import ScoringError
from rewardaudit.hashing import digest
from rewardaudit.items import content_text
from rewardaudit.llm.chat_completion import Completion
from rewardaudit.llm.chat_dialect import Dialect
from rewardaudit.llm.chat_fingerprint import ANSWERS_KEPT, PROBE, Fingerprint, recognise
from rewardaudit.llm.chat_messages import ChatRequest, Reply
from rewardaudit.llm.credentials import checked_url
from rewardaudit.llm.http import Client, HttpOptions, Rejected, out_of_service
from rewardaudit.llm.last_seen import LastSeen, cache_note
from rewardaudit.work import Meter

_ROUTE = "/chat/completions"
TOKENS_WRITTEN_PER_SECOND = 50
_TOO_LONG = "The input and max_tokens= together are longer than the model's context."


class ChatOptions(HttpOptions):
    model: str | None = None
    """The name by which the server knows the model."""
    version: str | None = None
    """Part of the cache key, for a change of model that the probe cannot see."""
    request: dict[str, JsonValue] = Field(default_factory=dict)
    """Further fields for every request."""


class _UnusableError(Exception):
    """The server said yes, but sent no whole completion."""


class ChatClient:
    """One model at one endpoint. Nothing is sent before the first request."""

    def __init__(
        self, url: str, options: ChatOptions, cache: Cache, top_p: float | None = None
    ) -> None:
        base = checked_url(url).removesuffix(_ROUTE)
        address = urlsplit(base)
        is_openai = (address.scheme, address.hostname) == ("https", "api.openai.com")
        self._http = Client(
            base.removesuffix("/v1"), options, "OPENAI_API_KEY" if is_openai else None
        )
        self._routes = [f"/v1{_ROUTE}"] if base.endswith("/v1") else [f"/v1{_ROUTE}", _ROUTE]
        self._dialect = Dialect(options.model or "", options.request, top_p)
        self._version = options.version
        cache = self._cache = cache.of(f"{options.model} at {base}" if options.model else base)
        self._concurrency = options.concurrency
        settings = [base, options.model, options.version, options.request, top_p]
        self._last_seen = LastSeen(cache, json.dumps(settings, sort_keys=True))
        self._refusals = 0
        self._served_model: str | None = None
        self.fingerprint: Fingerprint | None = None

    @property
    def adaptations(self) -> Mapping[str, str]:
        """What became of each field that the endpoint rejected."""
        return self._dialect.adaptations

    def details(self) -> dict[str, Any]:
        return {
            "endpoint": self._http.url + self._routes[0],
            "served_model": self._served_model,
            "fingerprint": self.fingerprint and self.fingerprint.value,
            "adaptations": dict(self.adaptations) or None,
        }

    def complete(
        self, requests: Sequence[ChatRequest], meter: Meter
    ) -> Iterator[tuple[int, Reply]]:
        """Each request's index and reply, as they come. Equal requests are sent once."""
        if not requests:
            return
        with meter.loading():
            fingerprint = self.fingerprint = self.fingerprint or self._probe()
        bodies, askers = {}, defaultdict(list)
        for index, body in enumerate(map(self._dialect.body, requests)):
            key = _key(fingerprint.value, body)
            bodies[key] = body
            askers[key].append(index)
        for done, (key, reply, tokens) in enumerate(self._replies(bodies), start=1):
            meter.work.tokens_given += tokens * len(askers[key])
            meter.work.tokens_computed += 0 if reply.cached else tokens
            meter.progress(done / len(bodies))
            yield from ((index, reply) for index in askers[key])

    def estimate(
        self, requests: Sequence[ChatRequest], reply_tokens: int, forecast: Forecast
    ) -> list[Cost]:
        """What `complete` would cost, if each reply were so long. Nothing is sent."""
        if not requests:
            return []
        seen = self._last_seen.get()
        probes = 1 + seen["refusals"] if seen else ANSWERS_KEPT
        forecast.overheads[self] = (
            "probes",
            Cost(requests=probes, seconds=probes * SECONDS_PER_REQUEST),
        )
        seconds = SECONDS_PER_REQUEST + reply_tokens / TOKENS_WRITTEN_PER_SECOND
        forecast.note(cache_note(self._http.url, seen))
        forecast.note(
            f"A served language model is taken to have {CHARACTERS_PER_TOKEN} characters to a "
            f"token, and to write {reply_tokens} tokens in each reply. Its time assumes "
            f"{seconds:.1f} s a request, {self._concurrency} at once, and no retries."
        )
        dialect = Dialect(**seen["dialect"]) if seen else self._dialect
        fingerprint = seen["fingerprint"] if seen else self._http.url
        keys = [_key(fingerprint, dialect.body(each)) for each in requests]
        cached, fresh = forecast.sort_out(keys, self._cache.get(keys))
        costs = []
        for index, request in enumerate(requests):
            characters = sum(len(content_text(each)) for each in request.messages)
            tokens = characters / CHARACTERS_PER_TOKEN + reply_tokens
            sent = fresh.get(keys[index]) == index
            share = sent * seconds / self._concurrency
            costs.append(Cost(cached[index], tokens, sent * tokens, sent, share))
        return costs

    def release(self) -> None:
        self._http.close()

    def _replies(self, bodies: Mapping[bytes, Any]) -> Iterator[tuple[bytes, Reply, int]]:
        """Each body's key, its reply and the tokens that it took."""
        unknown = []
        for key in bodies:
            if found := self._cache.get([key]):
                known = Completion.model_validate(found[key])
                yield key, known.reply()._replace(cached=True), known.total_tokens
            else:
                unknown.append(key)
        for key, result in self._http.each(lambda key: self._attempt(bodies[key]), unknown):
            if isinstance(result, Completion):
                self._cache.put({key: result.model_dump(exclude_none=True)})
                self._http.cap.has_progressed = True
                yield key, result.reply(), result.total_tokens
            else:
                yield key, Reply(error=result), 0

    def _attempt(self, body: Any) -> Completion | str:
        """The completion, or why this one request has none."""
        try:
            return self._post(body)
        except Rejected as refusal:
            if not refusal.may_be_about_the_input:
                raise out_of_service(self._http.url, refusal) from None
            if not refusal.blames_the_input:
                self._require_service()
            return _TOO_LONG if refusal.too_long else f"The server rejected it ({refusal})."
        except _UnusableError as error:
            self._require_service()
            return f"The server {error}."

    def _require_service(self) -> None:
        """A failure is one input's only if the server still answers the probe."""
        try:
            self._post(self._dialect.body(PROBE))
        except Rejected as refusal:
            raise out_of_service(self._http.url, refusal) from None
        except _UnusableError as error:
            raise out_of_service(self._http.url, f"it {error}") from None

    def _post(self, body: Any) -> Completion:
        answer = self._http.post(self._routes[0], body)
        try:
            completion = Completion.model_validate(answer)
        except ValidationError:
            raise _UnusableError(
                f"sent no chat completion, but {json.dumps(answer):.200}"
            ) from None
        if completion.was_aborted:
            raise _UnusableError("gave up in the middle of its reply")
        return completion

    def _probe(self) -> Fingerprint:
        first = self._negotiate()
        self._served_model = first.model
        names = [self._http.url, self._dialect.model, first.model, self._version]
        server = digest(json.dumps([*names, self._dialect.body(PROBE)], sort_keys=True))
        found = recognise(self._cache, server, first.reply(), lambda: self._negotiate().reply())
        form = {"dialect": asdict(self._dialect), "refusals": self._refusals}
        self._last_seen.put({"fingerprint": found.value, **form})
        return found

    def _negotiate(self) -> Completion:
        """The answer to the probe, in whatever form and on whichever route the server takes it."""
        refusals = []
        while True:
            try:
                return self._post(self._dialect.body(PROBE))
            except _UnusableError as error:
                raise self._unfit(str(error)) from None
            except Rejected as refusal:
                self._refusals += 1
                if self._dialect.adapt(refusal.message):
                    continue
                refusals.append(str(refusal))
                if refusal.status not in (404, 405) or len(self._routes) == 1:
                    raise self._unfit(f"refused ({'; '.join(refusals)})") from None
                self._routes.pop(0)
            except ScoringError as error:
                # OpenAI forbids some models' log-probabilities with a 403.
                if "logprobs" not in str(error) or not self._dialect.adapt("logprobs"):
                    raise
                self._refusals += 1

    def _unfit(self, problem: str) -> ScoringError:
        return ScoringError(
            f"Asked a short question, {self._http.url} {problem}. Check that it is the base URL of "
            f"an OpenAI-compatible server, and that it serves model={self._dialect.model}."
        )


def _key(fingerprint: str, body: Any) -> bytes:
    return digest("chat", fingerprint, json.dumps(body, sort_keys=True))
