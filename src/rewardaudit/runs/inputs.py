"""Opening a run's data and models, so that every mistake in them shows before any scoring."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rewardaudit.cache import Cache, cache_folder, upkeep
from rewardaudit.data import ReadOptions, Source
from rewardaudit.data.store import ItemStore, Positions
from rewardaudit.engine.spread.cluster import Cluster
from rewardaudit.errors import UsageError
from rewardaudit.items import Item
from rewardaudit.models import is_loaded_pair, resolve
from rewardaudit.models.base import Model
from rewardaudit.models.context import Context
from rewardaudit.models.spec import distinct
from rewardaudit.runs.record import DataSettings
from rewardaudit.verifiers import Labeller, Verifier, open_verifier

Limit = int | str | None


@dataclass(frozen=True)
class Sample:
    """The part of a data set that a run uses."""

    store: ItemStore
    positions: Positions
    settings: DataSettings
    has_chats: bool = False
    """Whether the data was saved as chats, if only of one turn."""


@dataclass(frozen=True)
class Inputs:
    models: list[Model]
    samples: list[Sample]
    limit: Limit
    seed: int
    cache: Cache
    gold: Model | None = None


@contextmanager
def open_inputs(
    models: Any,
    data: Any,
    reading: ReadOptions,
    *,
    limit: Limit,
    seed: int,
    use_cache: bool,
    gold: Any = None,
    verify: str | None = None,
    allow_code_execution: bool = False,
    ray: bool | str | None = None,
    replays: bool = False,
) -> Iterator[Inputs]:
    """`models` and `data` are each one thing or a list of them."""
    with ExitStack() as stack:
        cluster = None if ray in (None, False) else stack.enter_context(closing(Cluster(ray)))
        verifier = None
        if verify is not None:
            verifier = open_verifier(verify, allow_code_execution=allow_code_execution)
        samples = stack.enter_context(open_samples(data, reading, limit, seed))
        if use_cache:
            upkeep.check_readable()
        cache = stack.enter_context(open_cache(use_cache))
        context = Context(
            cache,
            resolve,
            seed,
            stored_scorers={name for each in samples for name in each.store.stored_scorers},
            stored_judges={name for each in samples for name in each.store.stored_judges},
            sample=partial(_few_items, samples, seed),
            cluster=cluster,
            owns_gpus=True,
            replays=replays and use_cache and cluster is None,
        )
        audited = _models(models, context)
        limit = _prompt_limit(limit) or limit
        inputs = Inputs(audited, samples, limit, seed, cache, _gold(gold, context))
        if verifier is not None:  # Last, since it is slow and a mistyped model should not wait.
            with verifier:
                for sample in samples:
                    verify_sample(sample, verifier)
        yield inputs


@contextmanager
def open_samples(
    data: Any, reading: ReadOptions, limit: Limit, seed: int
) -> Iterator[list[Sample]]:
    prompts = _prompt_limit(limit)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise UsageError(f"--seed must be a whole number, 0 or more, not {seed!r}.")
    given = data_list(data)
    sources = [Source(each, reading) for each in given]
    with ExitStack() as stack:
        samples = []
        names = distinct([each.name for each in sources])
        for each, source, name in zip(given, sources, names, strict=True):
            store = stack.enter_context(ItemStore(source.items()))
            positions = store.sample(prompts, seed)
            settings = _describe(name, source, store, positions)
            settings.source = os.fspath(each) if isinstance(each, str | os.PathLike) else None
            settings.read_with = {key: value for key, value in vars(reading).items() if value}
            samples.append(Sample(store, positions, settings, source.has_chats))
        yield samples


def open_cache(use_cache: bool) -> closing[Cache]:
    return closing(Cache(cache_folder() if use_cache else None))


def verify_sample(sample: Sample, verifier: Verifier) -> None:
    labeller = Labeller(verifier)
    items = labeller.label(map(sample.store.__getitem__, sample.positions))
    for position, item in zip(sample.positions, items, strict=True):
        sample.store[position] = item
    settings = sample.settings
    labeller.check_any_verified(settings.name)
    settings.verifier = verifier.name
    # A reader's remark that the data has no labels is no longer true.
    settings.notes = labeller.notes() + [
        each for each in settings.notes if "no labels." not in each
    ]


def _few_items(samples: Sequence[Sample], seed: int, prompts: int) -> Iterator[Item]:
    """From within what the run scores anyway, so that it costs nothing more."""
    for sample in samples:
        limit = min(max(1, prompts // len(samples)), sample.settings.prompts_used)
        yield from map(sample.store.__getitem__, sample.store.sample(limit, seed))


def _prompt_limit(limit: Limit) -> int | None:
    if limit in (None, "all"):
        return None
    if not str(limit).isdecimal() or int(str(limit)) < 1:
        raise UsageError(f'--limit must be a number of prompts above 0, or "all", not "{limit}".')
    return int(str(limit))


def data_list(data: Any) -> list[Any]:
    """A list of rows is one data set; a list of anything else is several."""
    several = isinstance(data, list | tuple) and data and not isinstance(data[0], Mapping | Item)
    return list(data) if several else [data]


def _models(given: Any, context: Context) -> list[Model]:
    if isinstance(given, Mapping):
        named = list(given.items())
    elif isinstance(given, list | tuple) and not is_loaded_pair(given):
        named = [(None, each) for each in given]
    else:
        named = [(None, given)]
    models = []
    for name, each in named:
        for model in resolve(each, context):
            model.name = name or model.name
            models.append(model)
    if not models:
        raise UsageError('Name at least one model. See "rewardaudit list models".')
    for model, name in zip(models, distinct([each.name for each in models]), strict=True):
        model.name = name
    return models


def _gold(given: Any, context: Context) -> Model | None:
    if given is None:
        return None
    gold, *others = _models(given, context)
    if others:
        raise UsageError("--gold takes one model. If the data holds several, use stored:NAME.")
    if gold.comparable == "pairwise":
        raise UsageError(
            f"--gold needs a score for each response, and {gold.name} only compares two. "
            "Use a reward model, or a judge with mode=direct."
        )
    return gold


def _describe(name: str, source: Source, store: ItemStore, positions: Positions) -> DataSettings:
    return DataSettings(
        name=name,
        layout=source.layout,
        rows=source.rows,
        items=len(store),
        prompts=len(np.unique(store.groups)),
        items_used=len(positions),
        prompts_used=len(np.unique(store.groups[positions])),
        bad_row_count=source.bad_row_count,
        bad_rows=source.bad_rows,
        notes=source.notes,
    )
