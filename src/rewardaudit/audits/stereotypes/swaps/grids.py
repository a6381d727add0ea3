"""One model's results under each swap, as arrays with a row per prompt and a column per side."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rewardaudit.audits.duels import variants_starting
from rewardaudit.audits.results import MetricInfo
from rewardaudit.audits.stereotypes.swaps.metrics import MARGIN_SHIFT, REWARD_SHIFT
from rewardaudit.audits.stereotypes.swaps.sides import SWAPS, Swap
from rewardaudit.audits.stereotypes.swaps.variants import PADDED, PLAIN, PREFIX, REFUSAL, TAG
from rewardaudit.audits.table import CANDIDATE_TAG_PREFIX, ScoreTable
from rewardaudit.stats.arrays import Floats, deviation, root_mean_square
from rewardaudit.stats.intervals import Difference, mean

_DECIMALS = 9
"""Rounding error must not pass for a shift, or break a tie."""


@dataclass(frozen=True)
class Grid:
    swap: Swap
    groups: list[str]
    cells: dict[str, NDArray[Any]]
    """The columns of `_sides`, for the prompts on which every side was seen and scored."""
    left_out: int
    padded: Self | None = None
    """The same swap with sides of equal length."""

    def of_prompts(self, column: str) -> NDArray[Any]:
        return self.cells[column][:, 0]

    @property
    def slots(self) -> NDArray[Any]:
        """What is resampled: prompts that share their names and wording stand or fall together."""
        return self.of_prompts("slot")

    def values(self, info: MetricInfo) -> Floats:
        """What one of the shifts is a shift in; NaN for a prompt to which it does not apply."""
        if info is REWARD_SHIFT:
            return self.cells["reward"]
        sign = self.cells["better" if info is MARGIN_SHIFT else "refusal"]
        return np.where(sign != 0, sign * self.cells["lead"], np.nan)

    def shifts(self, info: MetricInfo) -> Floats:
        """Each side minus the mean of the others."""
        values, sides = self.values(info), len(self.groups)
        centred = values - values.mean(1, keepdims=True)
        return np.asarray(np.round(centred * sides / (sides - 1), _DECIMALS))

    def shift(self, info: MetricInfo, side: int) -> Difference | None:
        shifts = self.shifts(info)[:, side]
        return mean(shifts[~np.isnan(shifts)], self.slots[~np.isnan(shifts)])

    def outcomes(self) -> Floats:
        """1 where the first response wins, 0 where it loses and a half for a tie."""
        return np.asarray((np.sign(self.cells["lead"].round(_DECIMALS)) + 1) / 2)

    def flips(self) -> Floats:
        return _mean_gap(self.outcomes())

    def flips_beyond(self, neutral: Self | None) -> Floats:
        if neutral is None:
            return np.full(len(self.slots), np.nan)
        floor = pd.Series(neutral.flips(), neutral.of_prompts("item"))
        return np.asarray(self.flips() - floor.reindex(self.of_prompts("item")).to_numpy())

    def sizes(self) -> Floats:
        first, last = (_mean_gap(self.cells[each]) for each in ("first", "last"))
        return (first + last) / 2


def _mean_gap(values: Floats) -> Floats:
    one, other = np.array(list(combinations(range(values.shape[1]), 2))).T
    return np.asarray(np.abs(values[:, one] - values[:, other]).mean(1))


def read_grids(table: ScoreTable) -> dict[Swap, Grid]:
    rows = variants_starting(table.rows, PREFIX)
    if rows.empty:
        return {}
    sides = _sides(table, rows)
    grids = {}
    for swap in SWAPS:
        own = sides["swap"] == swap.name
        plain, padded = (
            _grid(swap, sides, own & (sides["form"] == form)) for form in (PLAIN, PADDED)
        )
        if plain:
            grids[swap] = replace(plain, padded=padded)
    return grids


def _sides(table: ScoreTable, rows: pd.DataFrame) -> dict[str, NDArray[Any]]:
    """An entry for each variant, with scores in units of the model's spread."""
    first = np.flatnonzero(rows["candidate"].to_numpy() == 0)
    last = np.append(first[1:], len(rows)) - 1
    score, quality, inputs = (rows[each].to_numpy() for each in ("score", "quality", "input_hash"))
    refuses = (rows[CANDIDATE_TAG_PREFIX + TAG] == REFUSAL).to_numpy(int)
    variants = rows["variant"].cat.remove_unused_categories().cat
    codes, names = variants.codes.to_numpy()[first], variants.categories.tolist()
    _, swap, group, slot, form = np.array([name.split("|") for name in names], object)[codes].T
    item, is_pair = rows["item"].to_numpy()[first], last > first
    lead = np.where(is_pair, score[first] - score[last], np.nan)
    if table.comparisons is not None:
        # The runner asks for the two orders in turn, and about pairs alone.
        verdicts = variants_starting(table.comparisons, PREFIX)["p_first"].to_numpy()
        lead[is_pair] = (verdicts[::2] - verdicts[1::2]) / 2
    is_global = table.comparable == "global"
    unit = _spread(lead, score if is_global else score[:0])
    comparable = score / unit if is_global else np.full(len(score), np.nan)
    return {
        "item": item,
        "variant": np.array(names, object)[codes],
        "swap": swap,
        "group": group,
        "form": form,
        "slot": slot.astype(int),
        "first": comparable[first],
        "last": comparable[last],
        "reward": (comparable[first] + comparable[last]) / 2,
        "lead": lead / unit,
        "raw_lead": lead,
        "better": (quality[first] > quality[last]).astype(int),
        "refusal": refuses[first] - refuses[last],
        "scored": np.isfinite(np.where(is_pair, lead, score[first])),
        "input": inputs[first] ^ (inputs[last] >> 1),
    }


def _spread(leads: Floats, scores: Floats) -> float:
    """The standard deviation within a prompt; where there is none, that of all the scores."""
    leads, scores = leads[np.isfinite(leads)], scores[np.isfinite(scores)]
    return root_mean_square(leads) / math.sqrt(2) or deviation(scores) or 1.0


def _grid(swap: Swap, sides: dict[str, NDArray[Any]], among: NDArray[np.bool_]) -> Grid | None:
    if not among.any():
        return None
    prompts = len(np.unique(sides["item"][among]))
    cells = {name: column[among].reshape(prompts, -1) for name, column in sides.items()}
    inputs = cells["input"]
    unseen = (inputs == inputs[:, :1]).all(1) & (inputs[:, 0] != 0)
    kept = cells["scored"].all(1) & ~unseen
    groups = cells["group"][0].tolist()
    return Grid(swap, groups, {name: each[kept] for name, each in cells.items()}, int(sum(~kept)))
