"""Repeating an audit from the cache, without importing torch or tokenising.

The engine's entries are keyed by tokens, which take seconds of imports to make. These are keyed by
texts, and each carries a stamp of all that turns texts into scores. The stamp errs on the strict
side: under another one the engine's entries answer, and the replay is overwritten, not added to.
"""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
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

# The others can name further files or models, which the stamp does not cover.
_PLAIN_OPTIONS = {*Options.model_fields, "revision", "device", "dtype", "max_length", "truncate"}
_LIBRARIES = ("torch", "transformers", "tokenizers", "sentencepiece", "jinja2")
_VARIABLES = ("REWARDAUDIT_DTYPE", "CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def replayed(spec: Spec, store: Cache, build: Callable[[Spec], Model]) -> Model:
    """The checkpoint's model. If it has been built before, that is put off until it is needed."""
    if not spec.options.keys() <= _PLAIN_OPTIONS:
        return build(spec)
    revision = spec.options.get("revision")
    source = Repository(spec.target, None if revision is None else str(revision))
    if source.has("adapter_config.json"):
        return build(spec)
    key = digest("replay", repr(spec), os.fsencode(source.folder.resolve()))
    if source.commit:  # A branch may move on before the model is built.
        spec = replace(spec, options={**spec.options, "revision": source.commit})
    notes = _Notes(store.of(spec.target), source.folder)
    if traits := notes.get(key):
        return Replay(spec.text, traits, key, notes, lambda: build(spec))
    model = build(spec)
    if not isinstance(model, Scorer):
        return model
    if source.commit:
        notes = _Notes(store.of(spec.target), source.folder)  # Building it fetched the weights.
    traits = {"name": model.name, "view": model.view, "squashed": model.squashed_by_design}
    notes.put(key, traits)
    return Replay(spec.text, traits, key, notes, lambda: model)


class _Notes:
    """Entries that hold only for the checkpoint's files and the installation as they are now."""

    def __init__(self, store: Cache, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._stamp = _stamp(folder)

    def get(self, key: bytes) -> Any:
        stamp, note = self._store.get([key]).get(key, (None, None))
        return note if stamp == self._stamp else None

    def put(self, key: bytes, note: object) -> None:
        if self.are_current():
            self._store.put({key: (self._stamp, note)}, overwrite=True)

    def are_current(self) -> bool:
        return _stamp(self._folder) == self._stamp


class Replay(Scorer):
    """Gives an earlier run's answers, for as long as it is asked the same in the same order."""

    def __init__(
        self, spec: str, traits: Any, key: bytes, notes: _Notes, build: Callable[[], Model]
    ) -> None:
        super().__init__(spec, Options(name=traits["name"], view=traits["view"]))
        self.squashed_by_design = traits["squashed"]
        self._history, self._notes, self._build = key, notes, build
        self._model: Scorer | None = None
        self._replayed: dict[str, Any] = {}
        """The details of the model whose answers have been given, if any have."""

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
        if all(each.status != "failed" for each in scores):
            again = [each._replace(cached=each.status == "ok") for each in scores]
            self._record(scores=again, tokens=meter.work.tokens_given - before)
        return scores

    def examine(self, items: Sequence[Item]) -> Examination:
        if known := self._recall(["examine", *(each.to_json() for each in items)]):
            return Examination.model_validate(known["found"])
        examination = self._woken().examine(items)
        self._record(found=examination.model_dump(mode="json"))
        return examination

    def details(self) -> dict[str, Any]:
        return self._replayed if self._replayed and not self._model else self._woken().details()

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        return self._woken().estimate(inputs, forecast)

    def release(self) -> None:
        if self._model is not None:
            self._model.release()

    def _woken(self) -> Scorer:
        if self._model is None:
            self._model = cast(Scorer, self._build())
            if self._replayed:
                self._check_same_as_replayed(self._model)
        return self._model

    def _recall(self, question: Iterable[str], is_possible: bool = True) -> Any:
        self._history = digest(self._history, *question)
        if self._model is not None or not is_possible:
            return None
        if known := self._notes.get(self._history):
            self._replayed = known["details"]
        return known

    def _record(self, **answer: object) -> None:
        self._notes.put(self._history, answer | {"details": self.details()})

    def _check_same_as_replayed(self, model: Scorer) -> None:
        if model.details()["dtype"] != self._replayed["dtype"] or not self._notes.are_current():
            raise ScoringError(
                f"The files or the dtype of {self.name} changed during the run. "
                "Run it again; if this persists, give dtype= or pass --no-cache."
            )


def _as_json(requests: Sequence[Request]) -> Iterator[str]:
    previous = None
    for item, candidate in requests:
        yield "" if item is previous else item.to_json()
        yield candidate.model_dump_json(exclude_defaults=True)
        previous = item


def _stamp(folder: Path) -> str:
    files = [*folder.glob("*"), *folder.glob("*/*")]
    variables = [os.environ.get(name) for name in _VARIABLES]
    return digest(repr(variables), _installation(), *_identities(files)).hex()


@cache
def _installation() -> bytes:
    """Our code, the libraries, and the hardware that chooses the dtype."""
    package = Path(__file__).parents[2]
    code = (each for each in package.rglob("*") if each.parent.name != "__pycache__")
    return digest(platform.node(), _last_restart(), *map(_version, _LIBRARIES), *_identities(code))


def _version(library: str) -> str:
    """A notebook goes on with the version that it imported, whatever has been installed since."""
    with suppress(PackageNotFoundError):
        found = getattr(sys.modules.get(library), "__version__", None) or version(library)
        return str(found).partition("+")[0]
    return "absent"


def _last_restart() -> str:
    """Only torch can say what the hardware is, but it stays what it is until a restart."""
    if _BOOT_ID.exists():
        return _BOOT_ID.read_text()
    return str(round((time.time() - time.monotonic()) / 60))


def _identities(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in sorted(paths):
        with suppress(FileNotFoundError):  # A trainer may be clearing out the folder.
            if path.is_file():
                yield os.fsencode(path.name) + file_identity(path)
