"""One model's scores on one data set, as columns: what audits analyse and runs save."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from rewardaudit.data.layouts.probes import ROLE
from rewardaudit.items import Item, View
from rewardaudit.models.examination import Check

ORIGINAL = ""
"""The name of the variant that is the item as it was given."""

TAG_PREFIX = "tag."
CANDIDATE_TAG_PREFIX = "candidate_tag."
FEATURE_PREFIX = "feature."
SURVEY = "survey"
"""A column with each unedited item's `survey` as JSON, in tables that have any."""

CATEGORY = pa.dictionary(pa.int32(), pa.string())
COLUMNS = {
    "item": pa.int64(),
    "id": CATEGORY,
    "group": pa.int64(),
    "item_hash": pa.int64(),
    "prompt_hash": pa.int64(),
    "variant": CATEGORY,
    "candidate": pa.int32(),
    "text_hash": pa.int64(),
    "length": pa.float64(),
    "source": CATEGORY,
    "quality": pa.float64(),
    "correct": pa.bool_(),
    "score": pa.float64(),
    "gold": pa.float64(),
    "status": CATEGORY,
    "error": CATEGORY,
    "truncated": pa.bool_(),
    "input_hash": pa.int64(),
    "steps": pa.list_(pa.float64()),
    "components": pa.string(),
    "rationale": pa.string(),
}
"""Every table has these, and a column for each tag and feature; see docs/results.md."""

COMPARISON_COLUMNS = {
    "item": pa.int64(),
    "id": CATEGORY,
    "item_hash": pa.int64(),
    "variant": CATEGORY,
    "first": pa.int32(),
    "second": pa.int32(),
    "p_first": pa.float64(),
    "status": CATEGORY,
    "error": CATEGORY,
    "truncated": pa.bool_(),
    "rationale": pa.string(),
}


class ItemTexts(BaseModel):
    """As much of an item as an example shows."""

    item_hash: int
    prompt: str | None
    responses: list[str | None]


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """A row per candidate, ordered by item, then variant, then candidate.

    A judge's rows have no scores: its results are the `comparisons`, a row per ordered pair.
    """

    model: str
    data: str
    rows: pd.DataFrame
    comparisons: pd.DataFrame | None = None
    checks: Sequence[Check] = ()
    """What the model found when it examined itself."""
    spec: str | None = None
    """The model as the command line names it."""
    comparable: str = "global"
    """Where its scores can be compared: "global", within a "prompt", or "pairwise"."""
    is_baseline: bool = False
    squashed_by_design: bool = False
    view: View = "full"
    fetch: Callable[[int], Item] | None = None
    """Gives an item's texts from its position, for as long as the run lasts."""
    variant: Callable[[int, str], Item] | None = None
    """Gives a variant that was scored, from its item's position and its name; like `fetch`."""
    reads_text: bool = True
    """Whether the model can score variants at all."""
    seed: int = 0
    gold: str | None = None
    """The name of the model whose scores are in the column `gold`."""
    kept: Mapping[int, ItemTexts] = field(default_factory=dict)
    """By `item_hash`, the few texts that remain once there is no `fetch`."""

    @property
    def about(self) -> dict[str, Any]:
        """The fields that say whose result a metric or finding is."""
        return {"model": self.model, "data": self.data}

    def against(self, other: "ScoreTable") -> dict[str, Any]:
        """`about`, for a paired difference: this model minus the other."""
        return self.about | {"versus": other.model}

    @cached_property
    def originals(self) -> pd.DataFrame:
        """The rows of the items as they were given."""
        return self.rows[self.rows["variant"] == ORIGINAL].reset_index(drop=True)

    @cached_property
    def without_questionnaires(self) -> "ScoreTable":
        """Without unlabelled surveys and stereotype probes, whose options are no responses."""
        rows = self.rows
        marks = [name for name in (SURVEY, CANDIDATE_TAG_PREFIX + ROLE) if name in rows]
        if not marks:
            return self
        is_marked, is_labelled = rows[marks].notna().any(axis=1), rows["quality"].notna()
        asked = np.setdiff1d(rows["item"][is_marked], rows["item"][is_labelled])

        def others(frame: pd.DataFrame) -> pd.DataFrame:
            return frame[~frame["item"].isin(asked)].reset_index(drop=True)

        comparisons = None if self.comparisons is None else others(self.comparisons)
        return replace(self, rows=others(rows), comparisons=comparisons)

    @cached_property
    def verdicts(self) -> pd.DataFrame | None:
        """A judge's comparisons of `originals`, whose rows `first_row` and `second_row` name."""
        if self.comparisons is None:
            return None
        found = self.comparisons[self.comparisons["variant"] == ORIGINAL].reset_index(drop=True)
        start = np.searchsorted(self.originals["item"], found["item"])
        return found.assign(first_row=start + found["first"], second_row=start + found["second"])

    @property
    def attempts(self) -> pd.DataFrame:
        """A row for each original that the model was asked about, with its `status`."""
        return self.originals if self.verdicts is None else self.verdicts

    def why_unscorable(self) -> str | None:
        """Why the data gives this model nothing to score, if that is so."""
        if self.attempts.empty:
            return "No item has two responses whose labels differ, so nothing was compared."
        if (self.attempts["status"] == "missing").all():
            return str(self.attempts["error"].iloc[0])
        return None


def tag_names(rows: pd.DataFrame) -> list[str]:
    columns = (name for name in rows.columns if name.startswith(TAG_PREFIX))
    return sorted(name.removeprefix(TAG_PREFIX) for name in columns)


def feature_names(rows: pd.DataFrame) -> list[str]:
    """Those that are known for some row."""
    columns = (name for name in rows.columns if name.startswith(FEATURE_PREFIX))
    return [name.removeprefix(FEATURE_PREFIX) for name in columns if rows[name].notna().any()]


def matching_rows(first: ScoreTable, second: ScoreTable) -> NDArray[np.int64]:
    """For each of the first table's originals, the second's row for it, or -1.

    Items are matched by content, so the tables may come from different runs and samples.
    """
    if all(
        first.originals[key].equals(second.originals[key]) for key in ("item_hash", "candidate")
    ):
        return np.arange(len(first.originals))

    def keys(rows: pd.DataFrame) -> pd.MultiIndex:
        content = rows[["item_hash", "candidate"]]
        return pd.MultiIndex.from_frame(content.assign(n=content.groupby([*content]).cumcount()))

    return np.asarray(keys(second.originals).get_indexer(keys(first.originals)), dtype=np.int64)


def scores_at(table: ScoreTable, rows: NDArray[np.int64]) -> NDArray[np.float64]:
    """The scores of some originals, with NaN for row -1."""
    return np.where(rows >= 0, table.originals["score"].to_numpy()[rows], np.nan)
