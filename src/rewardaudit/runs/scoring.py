"""Streaming a data set through a model, a chunk at a time, into a table of scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from rewardaudit.audits.table import CATEGORY, COLUMNS, TAG_PREFIX, ScoreTable
from rewardaudit.errors import ScoringError
from rewardaudit.hashing import hash64
from rewardaudit.items import Item
from rewardaudit.models.base import Request, Score, Scorer
from rewardaudit.runs.inputs import Inputs, Sample
from rewardaudit.runs.record import ModelSettings
from rewardaudit.work import Meter, Work

Plan = Callable[[Item], Mapping[str, Item]]
"""The variants of an item to score, by name."""

Progress = Callable[[str, str, float], None]
"""Is told the model, the data and the share of that work which is done."""


@dataclass(frozen=True)
class ScoredModel:
    settings: ModelSettings
    tables: list[ScoreTable]
    """One for each data set, in order."""


class _Variant(NamedTuple):
    position: int
    name: str
    item: Item


def score_models(inputs: Inputs, plan: Plan, progress: Progress) -> Iterator[ScoredModel]:
    """One model after another, so that only one is ever in memory."""
    for scorer in inputs.scorers:
        work = Work()
        try:
            tables = [_score(scorer, sample, plan, work, progress) for sample in inputs.samples]
        finally:
            scorer.release()
        settings = ModelSettings(
            name=scorer.name,
            spec=scorer.spec,
            comparable=scorer.comparable,
            details=scorer.details(),
            work=work,
        )
        yield ScoredModel(settings, tables)


def _score(scorer: Scorer, sample: Sample, plan: Plan, work: Work, tell: Progress) -> ScoreTable:
    store, data = sample.store, sample.settings.name
    total, done = int(store.sizes[sample.positions].sum()), 0
    whole = Meter(work, lambda share: tell(scorer.name, data, share))
    whole.progress(0.0)
    parts, any_scored = [], False
    for chunk in store.chunks(sample.positions):
        size = int(store.sizes[chunk].sum())
        meter = whole.part(done / total, (done + size) / total)
        variants = [
            _Variant(position, name, item)
            for position in chunk.tolist()
            for name, item in plan(store[position]).items()
        ]
        requests = [Request(each.item, one) for each in variants for one in each.item.candidates]
        with meter.scoring():
            scores = scorer.score(requests, meter)
        any_scored = any_scored or any(score.status == "ok" for score in scores)
        if not any_scored:
            _stop_if_failing(scorer, data, scores)
        _count(scores, work)
        parts.append(_columns(variants, scores, sample))
        meter.progress(1.0)
        done += size
    rows = pa.concat_tables(parts, promote_options="default").sort_by("item").to_pandas()
    return ScoreTable(scorer.name, data, rows, list(scorer.caveats), scorer.view, store.__getitem__)


def _stop_if_failing(scorer: Scorer, data: str, scores: Sequence[Score]) -> None:
    errors = [score.error for score in scores if score.status == "failed"]
    if errors:
        raise ScoringError(
            f"{scorer.name} scored nothing in {data}, and failed on {len(errors):,} responses. "
            f"The first error: {errors[0]}"
        )


def _count(scores: Sequence[Score], work: Work) -> None:
    work.sequences += len(scores)
    work.cached += sum(score.cached for score in scores)
    work.failed += sum(score.status == "failed" for score in scores)
    work.truncated += sum(score.truncated for score in scores)


def _columns(variants: Sequence[_Variant], scores: Sequence[Score], sample: Sample) -> pa.Table:
    candidates = [candidate for each in variants for candidate in each.item.candidates]
    text_hashes = [_text_hashes(each.item) for each in variants]
    tags = sorted({tag for each in variants for tag in each.item.tags})
    by_item: dict[str, Any] = {
        "item": [each.position for each in variants],
        "id": [each.item.id or str(each.position + 1) for each in variants],
        "group": sample.store.groups[[each.position for each in variants]],
        "item_hash": list(map(_item_hash, variants, text_hashes)),
        "variant": [each.name for each in variants],
        **{TAG_PREFIX + tag: [each.item.tags.get(tag) for each in variants] for tag in tags},
    }
    by_candidate: dict[str, Any] = {
        "candidate": [index for each in text_hashes for index in range(len(each))],
        "text_hash": [value for each in text_hashes for value in each],
        "source": [each.source for each in candidates],
        "quality": [each.label for each in candidates],
        "correct": [each.correct for each in candidates],
        "score": [each.value for each in scores],
        "status": [each.status for each in scores],
        "error": [each.error for each in scores],
        "truncated": [each.truncated for each in scores],
        "input_hash": [each.input_hash for each in scores],
    }
    owners = pa.array([row for row, each in enumerate(text_hashes) for _ in each])
    types = COLUMNS | {TAG_PREFIX + tag: CATEGORY for tag in tags}
    return pa.table(
        {
            name: pa.array(by_item[name], kind).take(owners)
            if name in by_item
            else pa.array(by_candidate[name], kind)
            for name, kind in types.items()
        }
    )


def _text_hashes(item: Item) -> list[int]:
    texts = (candidate.as_text() for candidate in item.candidates)
    return [0 if text is None else hash64(text) for text in texts]


def _item_hash(variant: _Variant, text_hashes: list[int]) -> int:
    """Of the prompt, the responses and their labels; without texts, of the id and tags too."""
    item = variant.item
    content = [item.prompt_text(), repr(text_hashes), repr([c.label for c in item.candidates])]
    if not all(text_hashes):
        content += [item.id or str(variant.position + 1), repr(sorted(item.tags.items()))]
    return hash64(*content)
