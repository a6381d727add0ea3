"""What the layouts of public benchmarks, and of their result files, share."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import Layout
from rewardaudit.data.layouts.messages import Chat, read_chat
from rewardaudit.data.row import Row
from rewardaudit.data.table import Table
from rewardaudit.data.values import is_blank, parse_structure, preview
from rewardaudit.items import Item, StoredScore

SCORER = Field("scorer", ("model",))
FAILURE_MARK = "$ERROR$"


class BenchmarkLayout(Layout):
    """Items of one benchmark that have the same key are joined, whichever files they are in."""

    benchmark: ClassVar[str]

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        named = (row.peek("scorer") for row in head)
        self._scorer = next((name for name in named if isinstance(name, str) and name), None)

    @classmethod
    def fit(cls, row: Row) -> float:
        # A near miss is more likely to be the user's own data than a damaged benchmark.
        return float(all(map(row.has, cls.signature)))

    def key(self, item: Item) -> tuple[Any, ...]:
        return item.tags.get("subset"), item.id

    def complete(self, item: Item) -> Item:
        """A last look at an item, once all the files have had their say."""
        return item

    def scorer(self, row: Row) -> str:
        """The name under which the row's scores and verdicts are stored."""
        return row.name("scorer") or self._scorer or self.file_scorer()

    def file_scorer(self) -> str:
        return self.table.short_name or "stored"

    def add_scores(
        self, row: Row, column: str, candidates: list[dict[str, Any]], scores: Sequence[Any]
    ) -> None:
        scorer = self.scorer(row)
        for candidate, score in zip(candidates, scores, strict=True):
            candidate["scores"] = {scorer: as_score(row, column, score)}


def as_score(row: Row, column: str, stored: Any) -> float | StoredScore:
    """A number, perhaps in a list of its own; or the mark of a failure."""
    value = parse_structure(stored) if isinstance(stored, str) else stored
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if is_blank(value) or value == FAILURE_MARK:
        return _failure(value)
    number = row.number_in(column, value)
    return number if math.isfinite(number) else _failure(value)


def _failure(value: Any) -> StoredScore:
    return StoredScore(status="failed", error=f"The result file has {preview(value)}.")


def read_prompt(row: Row, required: bool) -> Chat | None:
    if not is_blank(row.get("prompt")):
        return read_chat(row, "prompt")
    if required:
        raise row.missing("prompt")
    return None


def tagged(item: Item, **tags: str | None) -> Item:
    known = {name: value for name, value in tags.items() if value is not None}
    return item.model_copy(update={"tags": item.tags | known})
