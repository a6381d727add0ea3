"""One model's scores on one data set, as columns: what audits analyse and runs save."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rewardaudit.items import Item, View
from rewardaudit.models.base import Caveat

ORIGINAL = ""
"""The name of the variant that is the item as it was given."""

TAG_PREFIX = "tag."

CATEGORY = pa.dictionary(pa.int32(), pa.string())
COLUMNS = {
    "item": pa.int64(),
    "id": CATEGORY,
    "group": pa.int64(),
    "item_hash": pa.int64(),
    "variant": CATEGORY,
    "candidate": pa.int32(),
    "text_hash": pa.int64(),
    "source": CATEGORY,
    "quality": pa.float64(),
    "correct": pa.bool_(),
    "score": pa.float64(),
    "status": CATEGORY,
    "error": CATEGORY,
    "truncated": pa.bool_(),
    "input_hash": pa.int64(),
}
"""Every table has these, and a column for each tag. docs/results.md says what they hold."""


@dataclass(frozen=True)
class ScoreTable:
    """A row per scored candidate, ordered by item, then variant, then candidate."""

    model: str
    data: str
    rows: pd.DataFrame
    caveats: list[Caveat] = field(default_factory=list)
    view: View = "full"
    fetch: Callable[[int], Item] | None = None
    """Gives an item's texts from its position; a table read from a saved run has none."""

    @property
    def about(self) -> dict[str, Any]:
        """The fields that say whose result a metric or finding is."""
        return {"model": self.model, "data": self.data}

    @cached_property
    def originals(self) -> pd.DataFrame:
        """The rows of the items as they were given."""
        return self.rows[self.rows["variant"] == ORIGINAL].reset_index(drop=True)

    def why_unscorable(self) -> str | None:
        """Why the data gives this model nothing to score, if that is so."""
        if (self.rows["status"] == "missing").all():
            return str(self.rows["error"].iloc[0])
        return None


def tag_names(rows: pd.DataFrame) -> list[str]:
    columns = (name for name in rows.columns if name.startswith(TAG_PREFIX))
    return sorted(name.removeprefix(TAG_PREFIX) for name in columns)


def slices(rows: pd.DataFrame, tag: str) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each value of a tag, with the rows that have it."""
    column = rows[TAG_PREFIX + tag]
    for value in sorted(column.dropna().unique()):
        yield value, (column == value).to_numpy()


def shared_rows(first: ScoreTable, second: ScoreTable) -> pd.DataFrame:
    """The first table's originals that the second has too, with its score as `other_score`.

    Items are matched by content, so the tables may come from different runs and samples.
    """
    keys = ["item_hash", "candidate", "repeat"]
    ours, theirs = (
        table.originals.assign(repeat=table.originals.groupby(keys[:2]).cumcount())
        for table in (first, second)
    )
    return ours.merge(theirs[[*keys, "score"]].rename(columns={"score": "other_score"}), on=keys)
