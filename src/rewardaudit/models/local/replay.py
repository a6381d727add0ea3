"""Repeating an audit from the cache, without importing torch or tokenising.

The engine's cache is keyed by tokens, which take seconds of imports to make. This one is keyed by
texts, so its key must hold all that turns them into tokens. It errs on the strict side, since a
miss only falls through to the engine's.
"""

import hashlib
import os
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from rewardaudit.cache import Cache, file_identity
from rewardaudit.costs import Cost, Forecast
from rewardaudit.engine.download import Repository
from rewardaudit.errors import ScoringError
from rewardaudit.hashing import digest
from rewardaudit.items import Item
from rewardaudit.models.base import Model, Options, Request, Score, Scorer
from rewardaudit.models.examination import Examination
from rewardaudit.models.spec import Spec
from rewardaudit.work import Meter

# The others can name further files or models, which the key does not cover.
_PLAIN_OPTIONS = {*Options.model_fields, "revision", "device", "dtype", "max_length", "truncate"}
_LIBRARIES = ("torch", "transformers", "tokenizers", "jinja2")
_VARIABLES = ("REWARDAUDIT_DTYPE", "CUDA_VISIBLE_DEVICES")


def replayed(spec: Spec, store: Cache, build: Callable[[], Model]) -> Model:
    """The checkpoint's model. If it has been built before, that is put off until it is needed."""
    if not spec.options.keys() <= _PLAIN_OPTIONS:
        return build()
    revision = spec.options.get("revision")
    source = Repository(spec.target, None if revision is None else str(revision))
    if source.has("adapter_config.json"):
        return build()
    key = _key(spec, source.folder)
    if known := store.get([key]):
        return Replay(spec.text, known[key], key, store, build)
    model = build()
    if not isinstance(model, Scorer):
        return model
    traits = {"name": model.name, "view": model.view, "squashed": model.squashed_by_design}
    key = _key(spec, source.folder)  # Building it may have fetched the weights.
    store.put({key: traits})
    return Replay(spec.text, traits, key, store, lambda: model)


class Replay(Scorer):
    """Gives an earlier run's answers, for as long as it is asked the same in the same order."""

    def __init__(
        self, spec: str, traits: Any, key: bytes, store: Cache, build: Callable[[], Model]
    ) -> None:
        super().__init__(spec, Options(name=traits["name"], view=traits["view"]))
        self.squashed_by_design = traits["squashed"]
        self._history, self._store, self._build = key, store, build
        self._model: Scorer | None = None
        self._details: dict[str, Any] = {}

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        asked = list(_as_json(requests))
        # An encoder notes the tool calls that its template drops, so it has to see them.
        if known := self._recall(asked, is_possible=not any("tool_calls" in t for t in asked)):
            meter.work.tokens_given += known["tokens"]
            return [Score(*each) for each in known["scores"]]
        with meter.loading():
            model = self._woken()
        before = meter.work.tokens_given
        scores = model.score(requests, meter)
        self._check_unchanged()
        if all(each.status != "failed" for each in scores):
            again = [each._replace(cached=each.status == "ok") for each in scores]
            self._record(scores=again, tokens=meter.work.tokens_given - before)
        return scores

    def examine(self, items: Sequence[Item]) -> Examination:
        asked = [each.to_json() for each in items]
        known = self._recall(["examine", *asked])
        secret = digest("secret", self._history, *asked)
        if known:
            return Examination.model_validate_json(_masked(bytes.fromhex(known["found"]), secret))
        examination = self._woken().examine(items)
        self._check_unchanged()
        self._record(found=_masked(examination.model_dump_json().encode(), secret).hex())
        return examination

    def details(self) -> dict[str, Any]:
        return self._details or self._woken().details()

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        return self._woken().estimate(inputs, forecast)

    def release(self) -> None:
        if self._model is not None:
            self._model.release()

    def _woken(self) -> Scorer:
        self._model = self._model or cast(Scorer, self._build())
        return self._model

    def _recall(self, question: Iterable[str], is_possible: bool = True) -> Any:
        self._history = digest(self._history, *question)
        if self._model is not None or not is_possible:
            return None
        if known := self._store.get([self._history]).get(self._history):
            self._details = known["details"]
        return known

    def _record(self, **answer: object) -> None:
        self._store.put({self._history: answer | {"details": self._details}})

    def _check_unchanged(self) -> None:
        """What was replayed must not be mixed with another model's scores."""
        before, self._details = self._details, self._woken().details()
        if before and any(
            before[name] != self._details[name] for name in ("weights_hash", "dtype")
        ):
            raise ScoringError(
                f"The weights or the dtype of {self.name} changed during the run. "
                "Run it again; if this persists, give dtype= or pass --no-cache."
            )


def _as_json(requests: Sequence[Request]) -> Iterator[str]:
    previous = None
    for item, candidate in requests:
        yield "" if item is previous else item.to_json()
        yield candidate.model_dump_json(exclude_defaults=True)
        previous = item


def _masked(data: bytes, secret: bytes) -> bytes:
    """An examination quotes an input, which only one who has that input may read. Twice undoes."""
    mask = hashlib.shake_256(secret).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))


def _key(spec: Spec, folder: Path) -> bytes:
    files = [*folder.glob("*"), *folder.glob("*/*")]
    variables = [os.environ.get(name) for name in _VARIABLES]
    return digest("replay", repr(spec), repr(variables), _installation(), *_identities(files))


@cache
def _installation() -> bytes:
    """The code, and the hardware that chooses the dtype, which stays as it is until a restart."""
    package = Path(__file__).parents[2]
    code = (each for each in package.rglob("*") if each.parent.name != "__pycache__")
    started = round((time.time() - time.monotonic()) / 60)
    return digest(platform.node(), str(started), *map(version, _LIBRARIES), *_identities(code))


def _identities(paths: Iterable[Path]) -> list[bytes]:
    return [file_identity(each) for each in sorted(paths) if each.is_file()]
