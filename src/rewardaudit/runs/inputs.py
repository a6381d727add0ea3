"""Opening a run's data and models, so that every mistake in them shows before any scoring."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rewardaudit.cache import Cache, cache_folder
from rewardaudit.data import ReadOptions, Source
from rewardaudit.data.store import ItemStore, Positions
from rewardaudit.errors import UsageError
from rewardaudit.items import Item
from rewardaudit.models import Context, is_loaded_pair, resolve
from rewardaudit.models.base import Scorer
from rewardaudit.runs.record import DataSettings

Limit = int | str | None


@dataclass(frozen=True)
class Sample:
    """The part of a data set that a run uses."""

    store: ItemStore
    positions: Positions
    settings: DataSettings


@dataclass(frozen=True)
class Inputs:
    scorers: list[Scorer]
    samples: list[Sample]
    limit: Limit
    seed: int


@contextmanager
def open_inputs(
    models: Any, data: Any, reading: ReadOptions, *, limit: Limit, seed: int, use_cache: bool
) -> Iterator[Inputs]:
    """`models` and `data` are each one thing or a list of them."""
    prompts = _prompt_limit(limit)
    if seed < 0:
        raise UsageError(f"--seed must be 0 or more, not {seed}.")
    with ExitStack() as stack:
        sources = [Source(each, reading) for each in _data_list(data)]
        samples = []
        for source, name in zip(sources, distinct([each.name for each in sources]), strict=True):
            store = stack.enter_context(ItemStore(source.items()))
            positions = store.sample(prompts, seed)
            samples.append(Sample(store, positions, _describe(name, source, store, positions)))
        cache = stack.enter_context(closing(Cache(cache_folder() if use_cache else None)))
        stored = sorted({name for sample in samples for name in sample.store.stored_models})
        yield Inputs(
            _scorers(models, Context(cache, seed, stored)), samples, prompts or limit, seed
        )


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with repeats numbered so that results can be told apart."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _prompt_limit(limit: Limit) -> int | None:
    if limit in (None, "all"):
        return None
    if not str(limit).isdecimal() or int(str(limit)) < 1:
        raise UsageError(f'--limit must be a number of prompts above 0, or "all", not "{limit}".')
    return int(str(limit))


def _data_list(data: Any) -> list[Any]:
    """A list of rows is one data set; a list of anything else is several."""
    several = isinstance(data, list | tuple) and data and not isinstance(data[0], Mapping | Item)
    return list(data) if several else [data]


def _scorers(models: Any, context: Context) -> list[Scorer]:
    if isinstance(models, Mapping):
        named = list(models.items())
    elif isinstance(models, list | tuple) and not is_loaded_pair(models):
        named = [(None, model) for model in models]
    else:
        named = [(None, models)]
    scorers = []
    for name, model in named:
        for scorer in resolve(model, context):
            scorer.name = name or scorer.name
            scorers.append(scorer)
    if not scorers:
        raise UsageError('Name at least one model. See "rewardaudit list models".')
    for scorer, name in zip(scorers, distinct([each.name for each in scorers]), strict=True):
        scorer.name = name
    return scorers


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
