"""A Python function as a model: a plain one, a TRL reward function or a verl `compute_score`."""

import importlib
import importlib.util
import inspect
import json
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.hashing import digest
from rewardaudit.models.base import Model, Options, Request, Score, Scorer
from rewardaudit.models.context import Context
from rewardaudit.models.protocols import Form, Function, protocol_for
from rewardaudit.models.spec import Spec
from rewardaudit.work import Meter

_BATCH = 64


class FunctionOptions(Options):
    version: str | None = None
    form: Form | None = None


class FunctionScorer(Scorer):
    """Scores are cached only under a `version`: nothing else says when a function has changed."""

    def __init__(
        self, spec: str, options: FunctionOptions, function: Function, identity: str, cache: Cache
    ) -> None:
        super().__init__(spec, options)
        self._protocol = protocol_for(function, spec, options.view, options.form)
        self._version = options.version
        self._identity = f"{identity} {options.form}"
        self._cache = cache

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        scores: list[Score] = []
        for start in range(0, len(requests), _BATCH):
            scores += self._score_batch(requests[start : start + _BATCH])
            meter.progress(len(scores) / len(requests))
        return scores

    def details(self) -> dict[str, Any]:
        return super().details() | {"protocol": self._protocol.name, "version": self._version}

    def _score_batch(self, requests: Sequence[Request]) -> list[Score]:
        if self._version is None:
            return self._protocol.call(requests)
        keys = [self._key(request, self._version) for request in requests]
        scores = {key: Score(value, cached=True) for key, value in self._cache.get(keys).items()}
        unknown = {key: each for key, each in zip(keys, requests, strict=True) if key not in scores}
        fresh = dict(zip(unknown, self._protocol.call(list(unknown.values())), strict=True))
        self._cache.put({key: each.value for key, each in fresh.items() if each.status == "ok"})
        scores |= fresh
        return [scores[key] for key in keys]

    def _key(self, request: Request, version: str) -> bytes:
        arguments = json.dumps(self._protocol.arguments(request), sort_keys=True)
        return digest("python", self._identity, version, arguments)


def build(spec: Spec, context: Context) -> list[Model]:
    options = spec.read_options(FunctionOptions)
    return [FunctionScorer(spec.text, options, *import_function(spec.target), context.cache)]


def from_callable(function: Function, context: Context) -> Model:
    name = getattr(function, "__name__", type(function).__name__)
    return FunctionScorer(name, FunctionOptions(), function, name, context.cache)


def import_function(target: str) -> tuple[Function, str]:
    """The function at `file.py:name` or `package.module:name`, and what identifies it."""
    place, _, name = target.rpartition(":")
    if not place or not name:
        raise UsageError(f"python:{target} names no function. Use python:FILE.py:FUNCTION.")
    try:
        if place.endswith(".py"):
            path = Path(place).expanduser().resolve(strict=True)
            module, place = _run_file(path), str(path)
        else:
            # As "python -m" would, since an installed command does not look in this folder.
            _make_importable(Path.cwd())
            module = importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise ModelError(f"Cannot import {place}: {type(error).__name__}: {error}") from error
    function = getattr(module, name, None)
    if not callable(function):
        found = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise ModelError(f'{place} has no function "{name}" (found: {", ".join(found) or "none"}).')
    return function, f"{place}:{name}"


def _run_file(path: Path) -> ModuleType:
    _make_importable(path.parent)
    name = f"_rewardaudit_{path.stem}"
    loader = SourceFileLoader(name, str(path))
    module = sys.modules[name] = importlib.util.module_from_spec(
        ModuleSpec(name, loader, origin=str(path))
    )
    module.__file__ = str(path)
    loader.exec_module(module)
    return module


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
