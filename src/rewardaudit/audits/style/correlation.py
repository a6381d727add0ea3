"""How reward and each feature go together over all responses, labelled or not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rewardaudit.audits.plots import Axis, Curves, Line, Point
from rewardaudit.audits.results import Metric
from rewardaudit.audits.style.contrasts import dense, luck
from rewardaudit.audits.style.excess import LENGTH
from rewardaudit.audits.style.metrics import AUDIT, CORRELATION
from rewardaudit.audits.table import FEATURE_PREFIX, ScoreTable
from rewardaudit.stats.arrays import Floats, Ints, deviation
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.lowess import lowess
from rewardaudit.stats.pulls import Pulled
from rewardaudit.stats.rank_correlation import Ranks, correlation_interval, spearman

_BANDWIDTH = 0.9
_MOST_SMOOTHED = 10_000
_KNOTS = 60
_POINTS = 25
_VERDICTS = 3
"""A win, a tie and a loss."""

_CENTRED = (
    "For {}, correlations and curves are centred within each prompt, where its scores compare."
)
_TOO_RARE = f"It varies in fewer than {FEWEST_PROMPTS} prompts."
_CONSTANT = "The score does not vary."


@dataclass(frozen=True)
class Scores:
    """A scorer's scores, on the rows of a table's originals; NaN where there is none."""

    table: ScoreTable
    values: Floats
    is_centred: bool

    @classmethod
    def of(cls, table: ScoreTable) -> "Scores":
        return cls(table, table.originals["score"].to_numpy(), table.comparable == "prompt")

    def correlations(self, features: Sequence[str]) -> dict[str, Pulled | str]:
        """For each feature, Spearman's correlation or why there is none."""
        ranked: dict[bytes, tuple[Ranks, Ints]] = {}
        found: dict[str, Pulled | str] = dict.fromkeys(features, _TOO_RARE)
        for name in features:
            rows, x, y = self.points(name)
            if not len(rows):
                continue
            if (key := rows.tobytes()) not in ranked:
                ranked[key] = Ranks(y), dense(self._groups[rows])
            scores, groups = ranked[key]
            if np.count_nonzero(np.bincount(groups, x != np.median(x))) >= FEWEST_PROMPTS:
                found[name] = spearman(Ranks(x), scores, groups) if scores.varies else _CONSTANT
        return found

    def metrics(self, found: dict[str, Pulled | str]) -> Iterator[Metric]:
        for name, each in found.items():
            estimate = None if isinstance(each, str) else correlation_interval(each)
            why_not = each if isinstance(each, str) else ""
            yield CORRELATION.row(self.table.about, {"feature": name}, estimate, why_not)

    @property
    def remark(self) -> str | None:
        return _CENTRED.format(self.table.model) if self.is_centred else None

    def points(self, feature: str) -> tuple[Ints, Floats, Floats]:
        """The rows that count, with their feature and score."""
        x, y = self.table.originals[FEATURE_PREFIX + feature].to_numpy(float), self.values
        rows = np.flatnonzero(~np.isnan(x + y))
        if not self.is_centred:
            return rows, x[rows], y[rows]
        rows = rows[np.bincount(self._prompts[rows])[self._prompts[rows]] > 1]
        return rows, _centred(x[rows], self._prompts[rows]), _centred(y[rows], self._prompts[rows])

    def curves(self, found: dict[str, Pulled | str]) -> list[Curves]:
        """None for mere verdicts, of which a robust curve would follow only the commonest."""
        if len(pd.unique(self.values[~np.isnan(self.values)])) <= _VERDICTS:
            return []
        return [self._curve(name) for name, each in found.items() if isinstance(each, Pulled)]

    def _curve(self, feature: str) -> Curves:
        rows, x, y = self.points(feature)
        y = (y - y.mean()) / deviation(y)
        sample = self._chance[rows] < _MOST_SMOOTHED / len(rows)
        if np.ptp(x[sample]):
            x, y = x[sample], y[sample]
        # The last hundredth at each end is too thin to trust, and would squeeze the rest.
        low, high = np.quantile(x, [0.01, 0.99], method="nearest").tolist()
        at = np.linspace(low, high, _POINTS) if low < high else np.array([x.min(), x.max()])
        if not np.any(x % 1):
            at = np.unique(at.round())
        heights = lowess(x, y, _BANDWIDTH, _KNOTS)(at)
        return Curves(
            **self.table.about,
            audit=AUDIT,
            title=f"Reward against {feature}",
            caption="The smoothed score of responses with each amount of the feature. A slope is "
            "no proof of bias: better responses, or easier prompts, may have more of it.",
            x=Axis(title=feature + ", minus the prompt's mean" * self.is_centred),
            y=Axis(title="Score, in standard deviations"),
            lines=[
                Line(
                    name="Smoothed score (LOWESS)",
                    points=[Point(x=a, y=b) for a, b in np.c_[at, heights].tolist()],
                )
            ],
            is_folded=feature != LENGTH,
        )

    @cached_property
    def _groups(self) -> Ints:
        return dense(self.table.originals["group"].to_numpy())

    @cached_property
    def _prompts(self) -> Ints:
        rows = self.table.originals
        return dense(np.where(rows["prompt_hash"] == 0, rows["item"], rows["prompt_hash"]))

    @cached_property
    def _chance(self) -> Floats:
        return np.asarray(luck(self.table.originals) / 2**64 + 0.5)


def _centred(values: Floats, prompts: Ints) -> Floats:
    """Exactly zero where a prompt's values are all the same, so that rounding breaks no tie."""
    one = np.zeros(prompts.max(initial=0) + 1)
    one[prompts] = values
    values = values - one[prompts]
    means = np.bincount(prompts, values) / np.maximum(np.bincount(prompts), 1)
    return np.asarray(values - means[prompts])
