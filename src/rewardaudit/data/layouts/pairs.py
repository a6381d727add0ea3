"""A chosen and a rejected response."""

from collections.abc import Iterator, Sequence

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import COMMON_FIELDS, Layout, build_item
from rewardaudit.data.layouts.prompts import ExchangeReader
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError, Table
from rewardaudit.items import Item


def _side_fields(side: str) -> tuple[Field, ...]:
    return (
        Field(side, (f"{side}_response", f"response_{side}", f"{side}_text", f"text_{side}")),
        Field(f"{side}_model", (f"model_{side}",)),
        Field(f"{side}_score", (f"score_{side}", f"{side}_reward", f"reward_{side}"), family=True),
    )


class Pairs(Layout):
    description = "chosen and rejected, as text or chats (TRL, RewardBench, hh-rlhf, ShareGPT)"
    fields = (*_side_fields("chosen"), *_side_fields("rejected"), *COMMON_FIELDS)
    signature = ("chosen", "rejected")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._exchanges = ExchangeReader(head, *self.signature)

    def read(self, row: Row) -> Iterator[Item]:
        if not row.has("prompt") and all(isinstance(row.peek(s), float) for s in self.signature):
            raise RowError(
                '"chosen" and "rejected" hold numbers and there is no prompt, so they seem to be '
                'scores. Call them "scores_chosen" and "scores_rejected"; for the _all.jsonl of '
                "reward-bench, read the _outputs.jsonl beside it."
            )
        prompt, candidates = self._exchanges.read(row)
        for candidate, side, quality in zip(candidates, self.signature, (1, 0), strict=True):
            candidate.update(
                quality=quality,
                source=row.name(f"{side}_model"),
                scores=row.scores(f"{side}_score"),
            )
        yield build_item(row, prompt, candidates)
