"""A model's copy in a worker: how it gets there, and the calls that the worker makes."""

import gc
import pickle
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import Checkpoint, SavedCheckpoint
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.engine import Engine, Output
from rewardaudit.engine.hardware import choose_device, choose_dtype, dtype_name
from rewardaudit.engine.heads import Raw
from rewardaudit.engine.options import RunOptions
from rewardaudit.errors import ModelError
from rewardaudit.home import expanded
from rewardaudit.work import Meter

_SET_BY_RECIPES = ("architecture", "body_prefix", "ignored")

_engines: dict[str, Engine] = {}


class SharedCheckpoint(SavedCheckpoint):
    """It is pickled as the way to open it again, on the workers' device and in the same dtype."""

    def __init__(self, target: str, options: RunOptions, workers_device: str | None) -> None:
        super().__init__(target, options)
        self._workers_device = workers_device

    @property
    def precision(self) -> str:
        return dtype_name(self.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        options = RunOptions.model_validate(
            self._options.model_dump(include=set(RunOptions.model_fields))
            | {"device": self._workers_device, "dtype": self.precision}
        )
        # A worker has another working folder, and would look for a relative path on the Hub.
        if self._base is not self._own and expanded(self._base.name).is_dir():
            options.base = _absolute(self._base.name)
        chosen = {name: getattr(self, name) for name in _SET_BY_RECIPES}
        return SavedCheckpoint, (_absolute(self.name), options), chosen


def identity(checkpoint: Checkpoint, cache: Cache) -> dict[str, str]:
    """What a worker's outputs depend on, beside the head and the dtype, which it is sent."""
    return {"rewardaudit": version("rewardaudit"), "weights": checkpoint.content_hash(cache)}


def hardware(device: str | None, dtype: str | None) -> tuple[str, str]:
    """The type of device, and the dtype, that these options come to here."""
    chosen = choose_device(device)
    return chosen.type, dtype_name(choose_dtype(dtype, chosen))


def load(name: str, parts: bytes, expected: dict[str, str]) -> dict[str, Any]:
    """Gives the engine's details. The parts come pickled, so that a failure is not a death."""
    try:
        checkpoint, head, token_budget = pickle.loads(parts)
    except ModelError as error:
        raise ModelError(
            f"{error} Every machine needs a checkpoint's folder, at the same path."
        ) from error
    cache = Cache(None)
    for what, found in identity(checkpoint, cache).items():
        if found != expected[what]:
            raise ModelError(
                f"its version of {what} is not the driver's, so {checkpoint.name} would give other "
                "scores. Put the same on every machine; for a model on the Hub, give revision=."
            )
    engine = _engines[name] = Engine(checkpoint, head, cache, token_budget)
    engine.plainly([])  # Loads the weights now: no input is to blame if that kills the worker.
    return engine.details()


def run(name: str, batch: Sequence[tuple[bytes, Encoded]]) -> tuple[list[Output], int]:
    """The outputs, and how many tokens were computed."""
    meter = Meter()
    outputs = _engines[name].run([sequence for _, sequence in batch], meter)
    return outputs, meter.work.tokens_computed


def run_plainly(name: str, sequences: Sequence[Encoded]) -> list[Raw]:
    return _engines[name].plainly(sequences)


def unload(name: str) -> None:
    if engine := _engines.pop(name, None):
        engine.release()
        gc.collect()


def _absolute(target: str) -> str:
    folder = expanded(target)
    return str(folder.absolute()) if folder.is_dir() else target
