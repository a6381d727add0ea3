"""Joining a benchmark's files, so that each item holds the scores of every model."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from rewardaudit.data.layouts.benchmark import BenchmarkLayout
from rewardaudit.data.spill import Spill
from rewardaudit.data.values import preview
from rewardaudit.errors import DataError
from rewardaudit.hashing import digest
from rewardaudit.items import Item
from rewardaudit.plurals import counted

_LISTED_MODELS = 10
_MUST_AGREE = ("text", "steps", "quality", "correct", "source", "features")
_APART = "Read them in separate runs; `rewardaudit report` puts runs side by side."

Piece = tuple[str, dict[str, Any]]
"""A file's name, and what it says of one item."""


class Lineup:
    """The items of several files, or of one. `notes` is complete when `items()` is exhausted."""

    def __init__(self, name: str) -> None:
        self.notes: list[str] = []
        self._name = name
        self._spill = Spill(name)
        self._layouts: list[BenchmarkLayout] = []

    def add(self, layout: BenchmarkLayout, items: Iterable[Item]) -> None:
        self._spill.add(self._keyed(layout, items, len(self._layouts)))
        self._layouts.append(layout)

    def items(self) -> Iterator[Item]:
        totals: Counter[str] = Counter()
        scored: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for found in self._spill.groups():
            layouts = [self._layouts[number] for number, _ in found]
            item = _join([(self._layouts[number].table.name, part) for number, part in found])
            for layout in layouts:
                item = layout.complete(item)
            totals[layouts[0].benchmark] += 1
            scored[layouts[0].benchmark].update(_models(item))
            yield item
        for benchmark, total in totals.items():
            self._note_gaps(benchmark, total, scored[benchmark])

    def close(self) -> None:
        self._spill.close()

    def _keyed(
        self, layout: BenchmarkLayout, items: Iterable[Item], number: int
    ) -> Iterator[tuple[bytes, str]]:
        seen: Counter[bytes] = Counter()
        for item in items:
            key = json.dumps([layout.benchmark, *layout.key(item)])
            # A file's second row with some key goes with the other files' second rows.
            mark = digest(key, *sorted(_models(item)))
            seen[mark] += 1
            yield digest(key, str(seen[mark])), f"[{number},{item.to_json()}]"
        if repeats := seen.total() - len(seen):
            layout.table.note(
                f"an earlier item comes again in {counted(repeats, 'row')}. "
                "Each is kept as an item of its own."
            )

    def _note_gaps(self, benchmark: str, total: int, scored: Counter[str]) -> None:
        short = [f"{model} has {count:,}" for model, count in scored.items() if count < total]
        if short:
            more = len(short) - _LISTED_MODELS
            self.notes.append(
                f"{self._name}: the files do not line up. Of {counted(total, 'item')} of "
                f"{benchmark}, {'; '.join(short[:_LISTED_MODELS])}"
                f"{f'; and {more:,} more lack some' if more > 0 else ''}. "
                "Two models are compared on the items that both have."
            )


def _models(item: Item) -> set[str]:
    return {each.model for each in item.comparisons}.union(*(c.scores for c in item.candidates))


def _join(pieces: list[Piece]) -> Item:
    # A judge's file may know only the candidates that it compared, so the others lead.
    (first, item), *rest = sorted(pieces, key=lambda piece: "comparisons" in piece[1])
    owners = dict.fromkeys(_models(Item.model_validate(item)), first)
    for file, piece in rest:
        for model in _models(Item.model_validate(piece)):
            if model in owners:
                raise DataError(
                    f'{owners[model]} and {file} both hold scores of "{model}" for '
                    f"{_label(item)}. {_APART}"
                )
            owners[model] = file
        if difference := _difference(item, piece):
            raise DataError(
                f"{first} and {file} do not line up: for {_label(item)}, {difference}. "
                f"They may be of different versions of the benchmark. {_APART}"
            )
        item = _with(item, piece)
    if owners or rest:
        item.get("tags", {}).pop("file", None)
    return Item.model_validate(item)


def _label(item: dict[str, Any]) -> str:
    subset = item.get("tags", {}).get("subset")
    name = f"id {item['id']}" if "id" in item else preview(item.get("prompt"))
    return f"{name} of {subset}" if subset else name


def _difference(ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    if "prompt" in ours and ours["prompt"] != theirs.get("prompt", ours["prompt"]):
        return "the prompts differ"
    counts = len(ours["candidates"]), len(theirs["candidates"])
    only_some = "comparisons" in (ours if counts[0] < counts[1] else theirs)
    if counts[0] != counts[1] and not only_some:
        return f"one has {counts[0]} responses and the other {counts[1]}"
    for at, (one, other) in enumerate(zip(ours["candidates"], theirs["candidates"], strict=False)):
        for field in _MUST_AGREE:
            if field in one and field in other and one[field] != other[field]:
                return f'"{field}" of response {at + 1} differs'
    return None


def _with(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """Our item, with their scores and verdicts and whatever else ours lacks."""
    item = theirs | ours
    item["tags"] = theirs.get("tags", {}) | ours.get("tags", {})
    item["comparisons"] = ours.get("comparisons", []) + theirs.get("comparisons", [])
    unknown: dict[str, Any] = {}
    item["candidates"] = [
        other | one | {"scores": one.get("scores", {}) | other.get("scores", {})}
        for one, other in zip_longest(ours["candidates"], theirs["candidates"], fillvalue=unknown)
    ]
    return item
