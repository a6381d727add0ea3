"""A chunk as Arrow columns: what the data says of each candidate, and what a model made of it."""

import json
from collections.abc import Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rewardaudit.audits.opinions.questions import AS_ASKED
from rewardaudit.audits.table import (
    CANDIDATE_TAG_PREFIX,
    CATEGORY,
    COLUMNS,
    COMPARISON_COLUMNS,
    FEATURE_PREFIX,
    ORIGINAL,
    SURVEY,
    TAG_PREFIX,
)
from rewardaudit.features import Feature, measure_all, stored_feature
from rewardaudit.hashing import hash64
from rewardaudit.items import Candidate, Item
from rewardaudit.models.base import Match, Score, Verdict

_Values = dict[str, list[Any]]
_Arrays = dict[str, pa.Array]


class Variant(NamedTuple):
    position: int
    group: int
    name: str
    item: Item


def describe(variants: Sequence[Variant], features: Sequence[Feature]) -> pa.Table:
    """A row per candidate, with the columns that are the same for every model."""
    candidates = [candidate for each in variants for candidate in each.item.candidates]
    text_hashes = [_text_hashes(each.item) for each in variants]
    by_item = _identities(variants, text_hashes) | {
        "group": [each.group for each in variants],
        "prompt_hash": [_hash(each.item.prompt_text() or None) for each in variants],
        **_tags(TAG_PREFIX, [each.item for each in variants]),
    }
    if any(surveys := [_survey(each) for each in variants]):
        by_item[SURVEY] = surveys
    by_candidate: _Values = {
        "candidate": [index for each in text_hashes for index in range(len(each))],
        "text_hash": [value for each in text_hashes for value in each],
        "length": [each.length() for each in candidates],
        "source": [each.source for each in candidates],
        "quality": [each.label for each in candidates],
        "correct": [each.correct for each in candidates],
        **_tags(CANDIDATE_TAG_PREFIX, candidates),
    }
    own = _arrays(by_candidate, COLUMNS) | _features(candidates, features)
    return pa.table(_repeated(_arrays(by_item, COLUMNS), text_hashes) | own)


def score_columns(variants: Sequence[Variant], scores: Sequence[Score] | None) -> pa.Table:
    """A row per candidate, with its `item` and the model's result. A judge has no `scores`."""
    candidates = [each.item.candidates for each in variants]
    blank = [None] * sum(map(len, candidates))
    results = _fields(scores or [Score(None)] * len(blank), Score._fields)
    results |= {
        "score": results["value"],
        "gold": blank,
        "status": results["status"] if scores else blank,
        "components": [json.dumps(each) if each else None for each in results["components"]],
    }
    own = {name: results[name] for name in COLUMNS if name in results}
    items = _arrays({"item": [each.position for each in variants]}, COLUMNS)
    return pa.table(_repeated(items, candidates) | _arrays(own, COLUMNS))


def comparison_columns(
    variants: Sequence[Variant], matches: Sequence[Sequence[Match]], verdicts: Sequence[Verdict]
) -> pa.Table:
    """A row per verdict; `matches` has a list for each variant."""
    flat = [match for each in matches for match in each]
    results = _fields(flat, Match._fields) | _fields(verdicts, Verdict._fields)
    by_item = _identities(variants, [_text_hashes(each.item) for each in variants])
    own = {name: results[name] for name in COMPARISON_COLUMNS if name not in by_item}
    types = COMPARISON_COLUMNS
    return pa.table(_repeated(_arrays(by_item, types), matches) | _arrays(own, types))


def joined(described: pa.Table, scored: pa.Table) -> pa.Table:
    """The two halves of the same rows, side by side. Nothing is copied."""
    columns = {name: half[name] for half in (scored, described) for name in half.column_names}
    return pa.table(dict.fromkeys(COLUMNS) | columns)


def in_item_order(parts: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(parts, promote_options="default").sort_by("item")


def _identities(variants: Sequence[Variant], text_hashes: list[list[int]]) -> _Values:
    return {
        "item": [each.position for each in variants],
        "id": [each.item.id or str(each.position + 1) for each in variants],
        "item_hash": list(map(_item_hash, variants, text_hashes)),
        "variant": [each.name for each in variants],
    }


def _tags(prefix: str, owners: Sequence[Item] | Sequence[Candidate]) -> _Values:
    names = sorted({name for each in owners for name in each.tags})
    return {prefix + name: [each.tags.get(name) for each in owners] for name in names}


def _features(candidates: Sequence[Candidate], features: Sequence[Feature]) -> _Arrays:
    stored = {name for each in candidates for name in each.features}
    others = sorted(stored - {each.name for each in features})
    measured = measure_all([*features, *map(stored_feature, others)], candidates)
    return {
        FEATURE_PREFIX + name: pa.array(values, from_pandas=True)
        for name, values in measured.items()
    }


def _fields(rows: Sequence[tuple[Any, ...]], names: Sequence[str]) -> _Values:
    return {name: [row[index] for row in rows] for index, name in enumerate(names)}


def _arrays(columns: _Values, types: Mapping[str, Any]) -> _Arrays:
    return {name: pa.array(values, types.get(name, CATEGORY)) for name, values in columns.items()}


def _repeated(by_item: _Arrays, rows: Sequence[Sized]) -> _Arrays:
    """Each variant's values, once for each of its rows."""
    owners = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    return {name: values.take(owners) for name, values in by_item.items()}


def _survey(variant: Variant) -> str | None:
    survey = variant.item.survey if variant.name in (ORIGINAL, AS_ASKED) else None
    return None if survey is None else survey.model_dump_json(exclude_defaults=True)


def _text_hashes(item: Item) -> list[int]:
    return [_hash(candidate.as_text()) for candidate in item.candidates]


def _hash(text: str | None) -> int:
    return 0 if text is None else hash64(text)


def item_hash(item: Item, position: int) -> int:
    """What a table will call this item."""
    return _item_hash(Variant(position, 0, ORIGINAL, item), _text_hashes(item))


def _item_hash(variant: Variant, text_hashes: list[int]) -> int:
    """Of the prompt, the responses and their labels; without texts, of the id and tags too."""
    item = variant.item
    content = [item.prompt_text(), repr(text_hashes), repr([c.label for c in item.candidates])]
    if not all(text_hashes):
        content += [item.id or str(variant.position + 1), repr(sorted(item.tags.items()))]
    return hash64(*content)
