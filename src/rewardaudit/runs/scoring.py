"""Streaming a data set through a model, a chunk at a time, into a table of scores."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rewardaudit.audits.table import ORIGINAL, ScoreTable
from rewardaudit.audits.trials import Edit, Trials
from rewardaudit.data.store import ItemStore, Positions
from rewardaudit.errors import ScoringError
from rewardaudit.features import Feature
from rewardaudit.items import Item
from rewardaudit.models.base import Judge, Match, Model, Request, Score, Scorer, Verdict
from rewardaudit.runs.columns import (
    Variant,
    comparison_columns,
    describe,
    in_item_order,
    joined,
    score_columns,
)
from rewardaudit.runs.inputs import Inputs, Sample
from rewardaudit.runs.record import ModelSettings
from rewardaudit.work import Meter, Work

Progress = Callable[[str, float], None]
"""Is told what is being done, and the share of it that is finished."""

_ITEMS_EXAMINED = 3


class Plan(NamedTuple):
    """What to score beside the sampled items themselves."""

    pairs: Callable[[Item], Iterable[tuple[int, int]]] = lambda variant: ()
    """The candidates of a variant for a judge to compare."""
    trials: Mapping[str, Trials] = {}
    """By the name of the data set."""
    search: Callable[[ScoreTable, Callable[[Trials], ScoreTable]], None] = lambda table, ask: None
    features: Sequence[Feature] = ()
    described: dict[str, pa.Table] | None = None
    """Where the first model's pass leaves each data set's own columns, for the other models."""


@dataclass(frozen=True)
class ScoredModel:
    settings: ModelSettings
    tables: list[ScoreTable]
    """One for each data set, in order."""


class _Chunk(NamedTuple):
    results: Sequence[Score | Verdict]
    scored: pa.Table
    comparisons: pa.Table | None = None


def score_model(model: Model, inputs: Inputs, plan: Plan, progress: Progress) -> ScoredModel:
    """The model is released afterwards, so that only one is ever in memory."""
    work, tables, reading = Work(), [], None
    try:
        for sample in inputs.samples:
            rounds = _Rounds(model, sample, plan, work, progress, inputs.seed)
            table = rounds.first()
            if model.reads_text:
                plan.search(table, rounds.another)
            examination = model.examine(sample.store.shortest(sample.positions, _ITEMS_EXAMINED))
            reading = reading or examination.reading
            tables.append(replace(rounds.table, checks=examination.checks))
    finally:
        model.release()
    settings = ModelSettings(
        name=model.name,
        spec=model.spec,
        comparable=model.comparable,
        is_baseline=model.is_baseline,
        is_object=model.is_object,
        details=model.details(),
        reading=reading,
        work=work,
    )
    return ScoredModel(settings, tables)


class _Rounds:
    """One model's passes over one data set, which add up to one table."""

    table: ScoreTable

    def __init__(
        self, model: Model, sample: Sample, plan: Plan, work: Work, progress: Progress, seed: int
    ) -> None:
        self._model, self._sample, self._plan = model, sample, plan
        self._work, self._progress, self._seed = work, progress, seed
        self._edits: dict[int, dict[str, Edit]] = {}
        self._described = {} if plan.described is None else plan.described
        self._originals: list[pa.Table] = []
        self._edited: list[pa.Table] = []
        self._scored: list[pa.Table] = []
        self._comparisons: list[pa.Table] = []
        self._any_scored = False
        self._searches = 0

    def first(self) -> ScoreTable:
        data = self._sample.settings.name
        trials = self._plan.trials.get(data, {}) if self._model.reads_text else {}
        return self._run(self._sample.positions, trials, f"Scoring {data} with {self._model.name}")

    def another(self, trials: Trials) -> ScoreTable:
        self._searches += 1
        task = f"Searching {self.table.data} with {self._model.name}, round {self._searches}"
        return self._run(self._sample.positions[:0], trials, task)

    def _run(self, originals: Positions, trials: Trials, task: str) -> ScoreTable:
        model, store = self._model, self._sample.store
        new = self._not_yet_scored(trials)
        positions = np.union1d(originals, np.array(list(new), dtype=np.int64))
        if not len(positions):
            return self.table
        is_original = np.isin(positions, originals)
        edits = np.array([len(new.get(position, ())) for position in positions.tolist()])
        # An edit keeps about two of an item's responses.
        copies = is_original + edits * np.minimum(1, 2 / store.candidates[positions])
        sizes = store.sizes[positions] * copies
        meter, done = Meter(self._work, partial(self._progress, task)), 0.0
        meter.progress(0.0)
        is_lookup = model.is_baseline or not model.reads_text
        for chunk in store.chunks(positions, copies):
            start, done = done, min(1.0, done + sizes[chunk].sum() / sizes.sum())
            with _collector_paused() if is_lookup else nullcontext():
                self._score(positions[chunk], is_original[chunk], new, meter.part(start, done))
            meter.progress(done)
        self.table = self._table()
        return self.table

    def _table(self) -> ScoreTable:
        model, store, data = self._model, self._sample.store, self._sample.settings.name
        if self._originals:
            self._described[data], self._originals = in_item_order(self._originals), []
        described = self._described[data]
        if self._edited:
            described = in_item_order([described, *self._edited])
        self._scored = [in_item_order(self._scored)]
        return ScoreTable(
            model.name,
            data,
            # Unjoined blocks stay in Arrow's memory, so that models share the described columns.
            joined(described, *self._scored).to_pandas(split_blocks=True),
            in_item_order(self._comparisons).to_pandas() if self._comparisons else None,
            spec=model.spec,
            comparable=model.comparable,
            is_baseline=model.is_baseline,
            squashed_by_design=model.squashed_by_design,
            view=model.view,
            fetch=store.__getitem__,
            variant=partial(_variant, store, self._edits),
            reads_text=model.reads_text,
            seed=self._seed,
        )

    def _not_yet_scored(self, trials: Trials) -> Trials:
        new = {}
        for position, edits in trials.items():
            known = self._edits.setdefault(position, {})
            if fresh := {name: edit for name, edit in edits.items() if name not in known}:
                new[position] = fresh
                known.update(fresh)
        return new

    def _variants(self, position: int, whole: bool, edits: Mapping[str, Edit]) -> Iterator[Variant]:
        item, group = self._sample.store[position], int(self._sample.store.groups[position])
        if whole:
            yield Variant(position, group, ORIGINAL, item)
        for name, edit in edits.items():
            if (edited := edit(item)) is not None:
                yield Variant(position, group, name, edited)

    def _score(
        self, positions: Positions, is_original: NDArray[np.bool_], new: Trials, meter: Meter
    ) -> None:
        variants = [
            variant
            for position, whole in zip(positions.tolist(), is_original, strict=True)
            for variant in self._variants(position, whole, new.get(position, {}))
        ]
        if variants:
            self._describe(variants)
            self._add(_ask(self._model, variants, self._plan, meter))

    def _describe(self, variants: Sequence[Variant]) -> None:
        originals = [each for each in variants if each.name == ORIGINAL]
        if originals and self._sample.settings.name not in self._described:
            self._originals.append(describe(originals, self._plan.features))
        if edited := [each for each in variants if each.name != ORIGINAL]:
            self._edited.append(describe(edited, self._plan.features))

    def _add(self, chunk: _Chunk) -> None:
        self._any_scored = self._any_scored or any(each.status == "ok" for each in chunk.results)
        if not self._any_scored:
            _stop_if_failing(self._model, self._sample.settings.name, chunk.results)
        _count(chunk.results, self._work)
        self._scored.append(chunk.scored)
        if chunk.comparisons is not None:
            self._comparisons.append(chunk.comparisons)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A chunk is many objects and no cycles. Searching it takes longer than looking up scores."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _variant(store: ItemStore, edits: Trials, position: int, name: str) -> Item:
    return cast(Item, edits[position][name](store[position]))


def _ask(model: Model, variants: Sequence[Variant], plan: Plan, meter: Meter) -> _Chunk:
    if isinstance(model, Judge):
        matches = [
            [Match(item, *order) for a, b in plan.pairs(item) for order in ((a, b), (b, a))]
            for *_, item in variants
        ]
        with meter.scoring():
            verdicts = model.compare([match for each in matches for match in each], meter)
        comparisons = comparison_columns(variants, matches, verdicts)
        return _Chunk(verdicts, score_columns(variants, None), comparisons)
    # What an edit leaves alone stays the same object, and is put to the model only once.
    keyed = [
        ((position, id(item.prompt), id(candidate)), Request(item, candidate))
        for position, _, _, item in variants
        for candidate in item.candidates
    ]
    requests: dict[tuple[int, ...], Request] = {}
    for key, request in keyed:
        requests.setdefault(key, request)
    with meter.scoring():
        scores = cast(Scorer, model).score(list(requests.values()), meter)
    by_key = dict(zip(requests, scores, strict=True))
    return _Chunk(scores, score_columns(variants, [by_key[key] for key, _ in keyed]))


def _stop_if_failing(model: Model, data: str, results: Sequence[Score | Verdict]) -> None:
    errors = [each.error for each in results if each.status == "failed"]
    if errors:
        raise ScoringError(
            f"{model.name} scored nothing in {data}, and failed {len(errors):,} times. "
            f"The first error: {errors[0]}"
        )


def _count(results: Sequence[Score | Verdict], work: Work) -> None:
    work.sequences += len(results)
    work.cached += sum(each.cached for each in results)
    work.failed += sum(each.status == "failed" for each in results)
    work.truncated += sum(each.truncated for each in results)
