"""Streaming a data set through a model, a chunk at a time, into a table of scores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import pandas as pd
import pyarrow as pa

from rewardaudit.audits.table import ScoreTable
from rewardaudit.errors import ScoringError
from rewardaudit.items import Item
from rewardaudit.models.base import Judge, Match, Model, Request, Score, Scorer, Verdict
from rewardaudit.runs.columns import Columns, Variant
from rewardaudit.runs.inputs import Inputs, Sample
from rewardaudit.runs.record import ModelSettings
from rewardaudit.work import Meter, Work

Progress = Callable[[str, str, float], None]
"""Is told the model, the data and the share of that work which is done."""

_ITEMS_EXAMINED = 3


class Plan(NamedTuple):
    variants: Callable[[Item], Mapping[str, Item]]
    """The variants of an item to score, by name."""
    pairs: Callable[[Item], Iterable[tuple[int, int]]]
    """The candidates of a variant for a judge to compare."""


@dataclass(frozen=True)
class ScoredModel:
    settings: ModelSettings
    tables: list[ScoreTable]
    """One for each data set, in order."""


class _Chunk(NamedTuple):
    results: Sequence[Score | Verdict]
    rows: pa.Table
    comparisons: pa.Table | None = None


def score_model(model: Model, inputs: Inputs, plan: Plan, progress: Progress) -> ScoredModel:
    """The model is released afterwards, so that only one is ever in memory."""
    work, tables, reading = Work(), [], None
    try:
        for sample in inputs.samples:
            name = sample.settings.name
            meter = Meter(work, partial(progress, model.name, name))
            rows, comparisons = _stream(model, sample, plan, meter)
            examination = model.examine(sample.store.shortest(sample.positions, _ITEMS_EXAMINED))
            reading = reading or examination.reading
            table = ScoreTable(
                model.name,
                name,
                rows,
                comparisons,
                examination.checks,
                model.is_baseline,
                model.squashed_by_design,
                model.view,
                fetch=sample.store.__getitem__,
                seed=inputs.seed,
            )
            tables.append(table)
    finally:
        model.release()
    settings = ModelSettings(
        name=model.name,
        spec=model.spec,
        comparable=model.comparable,
        details=model.details(),
        reading=reading,
        work=work,
    )
    return ScoredModel(settings, tables)


def _stream(
    model: Model, sample: Sample, plan: Plan, meter: Meter
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    store = sample.store
    total, done = int(store.sizes[sample.positions].sum()), 0
    meter.progress(0.0)
    rows, comparisons, any_scored = [], [], False
    for positions in store.chunks(sample.positions):
        size = int(store.sizes[positions].sum())
        stage = meter.part(done / total, (done + size) / total)
        variants = [
            Variant(position, int(store.groups[position]), name, item)
            for position in positions.tolist()
            for name, item in plan.variants(store[position]).items()
        ]
        chunk = _ask(model, variants, plan, stage)
        any_scored = any_scored or any(each.status == "ok" for each in chunk.results)
        if not any_scored:
            _stop_if_failing(model, sample.settings.name, chunk.results)
        _count(chunk.results, meter.work)
        rows.append(chunk.rows)
        if chunk.comparisons is not None:
            comparisons.append(chunk.comparisons)
        stage.progress(1.0)
        done += size
    return _in_item_order(rows), _in_item_order(comparisons) if comparisons else None


def _ask(model: Model, variants: Sequence[Variant], plan: Plan, meter: Meter) -> _Chunk:
    columns = Columns(variants)
    items = [each.item for each in variants]
    if isinstance(model, Judge):
        matches = [
            [Match(item, *order) for a, b in plan.pairs(item) for order in ((a, b), (b, a))]
            for item in items
        ]
        with meter.scoring():
            verdicts = model.compare([match for each in matches for match in each], meter)
        return _Chunk(verdicts, columns.candidates(None), columns.comparisons(matches, verdicts))
    requests = [Request(item, candidate) for item in items for candidate in item.candidates]
    with meter.scoring():
        scores = cast(Scorer, model).score(requests, meter)
    return _Chunk(scores, columns.candidates(scores))


def _in_item_order(parts: list[pa.Table]) -> pd.DataFrame:
    rows: pd.DataFrame = (
        pa.concat_tables(parts, promote_options="default").sort_by("item").to_pandas()
    )
    return rows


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
