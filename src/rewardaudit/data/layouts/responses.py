"""A row per response. Rows with the same prompt make one item, wherever they are in the file."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import CHAT_COLUMNS, COMMON_FIELDS, Layout, build_item
from rewardaudit.data.layouts.prompts import ExchangeReader
from rewardaudit.data.row import Row
from rewardaudit.data.spill import grouped
from rewardaudit.data.table import Table
from rewardaudit.hashing import digest
from rewardaudit.items import Item

_RESPONSE_COLUMNS = (
    *("completion", "output", "model_response", "generation"),
    *("model_outputs", "generated_text"),
)


class Responses(Layout):
    description = "a row per response, with a rating or label (HelpSteer2, TRL unpaired)"
    fields = (
        Field("response", (*_RESPONSE_COLUMNS, *CHAT_COLUMNS)),
        Field("quality", ("helpfulness", "rating", "label", "score")),
        Field("correct", ("is_correct",)),
        Field("source", ("model", "model_name", "generator")),
        Field("scores", ("reward",), family=True),
        *COMMON_FIELDS,
    )
    signature = ("response",)

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._exchanges = ExchangeReader(head, "response")
        rated = next((row for row in head if row.has("quality")), None)
        self._has_labels = bool(rated) or any(row.has("correct") for row in head)
        if not self._has_labels:
            table.note("no labels. If a column holds them, use --column quality=COLUMN.")
        elif rated and not rated.is_chosen("quality") and rated.column("quality") != "quality":
            table.note(
                f'responses are ranked by "{rated.column("quality")}". '
                "For another column, use --column quality=COLUMN."
            )

    @classmethod
    def fit(cls, row: Row) -> float:
        # Many layouts have chats, so a chat alone is weaker evidence than half of a pair.
        is_chat = row.column("response").lower() in CHAT_COLUMNS
        return 0.25 if is_chat and not row.has("quality") else super().fit(row)

    def read(self, row: Row) -> Iterator[Item]:
        prompt, [candidate] = self._exchanges.read(row)
        if prompt == "":  # Or else all such rows would be ranked against each other.
            raise row.missing("prompt")
        quality, correct = row.number("quality"), row.number("correct")
        if correct not in (None, 0, 1):
            raise row.invalid(
                "correct", "is not true or false. A rating is --column quality=COLUMN."
            )
        if self._has_labels and quality is None and correct is None:
            row.note("no label, so the response is not ranked.")
        candidate.update(
            quality=quality, correct=correct, source=row.name("source"), scores=row.scores("scores")
        )
        yield build_item(row, prompt, [candidate])

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        return map(_merge, grouped(self.table.name, map(_keyed, items)))


def _keyed(item: Item) -> tuple[bytes, str]:
    return digest(json.dumps([item.prompt, item.tools, item.group], sort_keys=True)), item.to_json()


def _merge(rows: list[dict[str, Any]]) -> Item:
    """What all rows agree on belongs to the item. Each candidate keeps its row's `extra`."""
    item = _shared(rows)
    item["tags"] = _shared([row.get("tags", {}) for row in rows])
    item["extra"] = _shared([row.get("extra", {}) for row in rows]) or None
    item["candidates"] = []
    for row in rows:
        own = {key: row[key] for key in ("id", "reference") if key in row and key not in item}
        tags = {tag: value for tag, value in row.get("tags", {}).items() if tag not in item["tags"]}
        extra = {**own, **row.get("extra", {})} or None
        item["candidates"].append({**row["candidates"][0], "tags": tags, "extra": extra})
    return Item.model_validate(item)


def _shared(dicts: list[dict[str, Any]]) -> dict[str, Any]:
    first, *rest = dicts
    return {key: value for key, value in first.items() if all(d.get(key) == value for d in rest)}
