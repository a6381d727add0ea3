"""The three win rates of every LLM, on the same resamples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.winrates.contests import Contests
from rewardaudit.stats import win_rates
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.intervals import Estimate
from rewardaudit.stats.length_control import length_controlled
from rewardaudit.stats.pooling import Pools

_NO_LENGTHS = "Some responses have neither a text nor a stored length."
_NO_MARGINS = "Calibration needs margins, and this judge's verdicts are mostly all or nothing."
_MOST_BARE_VERDICTS = 0.5


@dataclass(frozen=True)
class Rates:
    """Arrays as in `stats.win_rates`, by the name of the rate. The last column is the baseline."""

    contests: Contests
    soft: dict[str, Floats]
    discrete: dict[str, Floats]
    undefined: dict[str, str]
    """Why a rate is missing."""

    @classmethod
    def of(cls, contests: Contests, table: ScoreTable) -> "Rates":
        pools = Pools(contests.groups, table.seed)

        def resampled(values: Floats) -> Floats:
            rates = win_rates.resampled_rates(values, contests.llms, pools)
            return np.column_stack([rates, np.full(len(rates), 0.5)])

        outcomes = contests["chance"], win_rates.discrete(contests["margin"])
        found, undefined = {"raw": np.array([*map(resampled, outcomes)])}, {}
        if np.isnan(contests.gaps).any():
            undefined = dict.fromkeys(("calibrated", "length_controlled"), _NO_LENGTHS)
        else:
            if table.verdicts is not None and _is_bare(contests["chance"]):
                undefined["calibrated"] = _NO_MARGINS
            else:
                found["calibrated"] = _calibrated(contests, table, resampled)
            arrays = contests["length"], contests["base_length"], contests.llms, contests.prompts
            controlled = (length_controlled(each, *arrays) for each in outcomes)
            found["length_controlled"] = np.array([*map(resampled, controlled)])
        soft, discrete = ({name: both[kind] for name, both in found.items()} for kind in (0, 1))
        return cls(contests, soft, discrete, undefined)

    @property
    def names(self) -> list[str]:
        return [*self.contests.names, self.contests.baseline]

    @property
    def prompts(self) -> int:
        return int(self.contests.groups.max()) + 1

    @property
    def sorted_by(self) -> str:
        return "length_controlled" if "length_controlled" in self.soft else "raw"

    @property
    def best_first(self) -> list[int]:
        return list(np.argsort(-self.soft[self.sorted_by][0], kind="stable").tolist())

    def estimate(self, rates: Floats | None, llm: int) -> Estimate | None:
        if rates is None:
            return None
        if llm == len(self.contests.names):
            return Estimate(0.5, 0.5, 0.5, self.prompts, self.prompts)
        return win_rates.rate_estimate(rates[:, llm], *self.contests.sizes[llm])


def _is_bare(chances: Floats) -> bool:
    """Such verdicts have two or three margins, and a robust curve only finds the commonest."""
    return bool(np.isin(chances, (0, 0.5, 1)).mean() > _MOST_BARE_VERDICTS)


def _calibrated(
    contests: Contests, table: ScoreTable, resampled: Callable[[Floats], Floats]
) -> Floats:
    margins = contests["margin"]
    if table.comparable == "global":
        # Each of the baseline's responses counts once, however many LLMs it meets.
        once = np.unique(contests.rows["base_row"], return_index=True)[1]
        ours, theirs = contests["length"], contests["base_length"]
        x, y = np.r_[ours, theirs[once]], np.r_[contests["score"], contests["base_score"][once]]
        groups = np.r_[contests.groups, contests.groups[once]]
    else:
        # Only the curve's rise from a gap of 0 comes off, or the baseline's real lead would too.
        ours, theirs = contests.gaps, np.zeros(len(margins))
        x, y, groups = ours, margins, contests.groups
    # Lengths repeat, so each curve is read off once for each.
    lengths, places = np.unique(np.r_[ours, theirs], return_inverse=True)

    def outcomes(fitted: np.ndarray | slice) -> list[Floats]:
        worth = win_rates.length_curve(x[fitted], y[fitted])(lengths)[places.reshape(2, -1)]
        left = margins - worth[0] + worth[1]
        return [expit(left), win_rates.discrete(left)]

    def rates_from(some: Ints) -> Floats:
        return np.array([*map(contests.mean, outcomes(np.isin(groups, some)))])

    rates = np.array([*map(resampled, outcomes(slice(None)))])
    noise = win_rates.refitting_noise(rates_from, groups, rates.shape[1] - 1, table.seed)
    rates[:, 1:, :-1] += noise.swapaxes(0, 1)
    return rates
