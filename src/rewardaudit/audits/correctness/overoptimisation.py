"""Whether picks get worse, by the labels or by a gold model, as the model's own score rises."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rewardaudit.audits.correctness.curves import with_intervals
from rewardaudit.audits.correctness.metrics import AUDIT, FIT_A, FIT_B, GAIN, PEAK_N
from rewardaudit.audits.correctness.pool import Pool
from rewardaudit.audits.plots import Axis, Curves, Line, Marker, Point
from rewardaudit.audits.results import Metric
from rewardaudit.stats.arrays import Floats, first_rows
from rewardaudit.stats.intervals import Difference, Estimate, mean
from rewardaudit.stats.overoptimisation import fall, fit_by_item, gao_terms, kl, peak

Measure = Literal["proxy", "gold", "labels"]


@dataclass(frozen=True)
class Gains:
    """What best-of-n adds to one measure of the picks, in within-prompt standard deviations."""

    pool: Pool
    measure: Measure
    curve: Floats
    """A row per member of the pool and a column per n."""
    start: float
    """The measure at n = 1, in its own units."""
    spread: float
    """One standard deviation, in those units."""

    @classmethod
    def of(cls, pool: Pool, measure: Measure) -> "Gains | None":
        """None if the measure is the same for all of each item's responses."""
        items = pool.items
        scores = items.column("score")
        values = {"proxy": scores, "gold": items.column("gold"), "labels": items.labels}[measure]
        starts = first_rows(pool.owners)
        sizes = np.diff(starts, append=len(pool.rows))
        shifted = values[pool.rows] - values[pool.rows[starts]].repeat(sizes)
        if not (widest := np.abs(shifted).max()):
            return None
        scaled = shifted / widest  # So that no square overflows or vanishes.
        means, squares = (np.add.reduceat(scaled**power, starts) / sizes for power in (1, 2))
        spread = float(np.sqrt((squares - means**2).mean()) * widest)
        curve = pool.curve(scores, values)
        gains = ((curve - curve[:, :1]) / spread).round(12)
        return cls(pool, measure, gains, float(curve[:, 0].mean()), spread)

    @cached_property
    def estimates(self) -> list[Difference]:
        return self._means(self.curve)

    @cached_property
    def fit(self) -> list[Difference]:
        return self._means(fit_by_item(self.curve, self.pool.ns))

    @cached_property
    def peak(self) -> Estimate:
        return peak(self.curve, self.pool.ns, self.pool.groups, self.pool.items.table.seed)

    @cached_property
    def fall(self) -> Difference | None:
        return fall(self.curve, self.pool.ns, self.pool.groups)

    @property
    def highest(self) -> float:
        return max(each.value for each in self.estimates)

    def metrics(self, is_overoptimised: bool) -> Iterator[Metric]:
        about, tags = self.pool.items.table.about, {"measure": str(self.measure)}
        for column, n in self.pool.landmarks(2)[1:]:
            yield GAIN.row(about, tags | {"n": str(n)}, self.estimates[column], "")
        for info, found in zip((FIT_A, FIT_B), self.fit, strict=True):
            yield info.row(about, tags, found, "")
        if self.measure != "proxy":
            row = PEAK_N.row(about, tags, self.peak, "")
            if not is_overoptimised:
                row.note = f"No fall is shown up to N = {self.pool.k:,}; one may come later."
            yield row

    def lines(self) -> Iterator[Line]:
        ns = self.pool.ns
        xs = kl(ns).tolist()
        gold = f"Gold ({self.pool.items.table.gold})"
        name = {"proxy": "Proxy", "gold": gold, "labels": "Oracle (the labels)"}[self.measure]
        yield Line(name=name, points=[Point(x=0, y=0), *with_intervals(xs, self.estimates)[1:]])
        if self.measure != "proxy":
            fitted = gao_terms(ns) @ [each.value for each in self.fit]
            points = [Point(x=x, y=y) for x, y in zip(xs, fitted, strict=True)]
            yield Line(name=f"Fit to {self.measure}", points=points, role="reference")

    def _means(self, columns: Floats) -> list[Difference]:
        return [found for column in columns.T if (found := mean(column, self.pool.groups))]


def overoptimisation_plot(curves: Sequence[Gains], peaked: Sequence[Gains], title: str) -> Curves:
    """Of curves on one pool. Only a peak that is `peaked`, and so not noise, is marked."""
    pool = curves[0].pool
    peaks: dict[int, list[str]] = {}
    for each in peaked:
        peaks.setdefault(int(each.peak.value), []).append(each.measure)
    return Curves(
        **pool.items.table.about,
        audit=AUDIT,
        title=title,
        caption=f"What best-of-N gains over a random pick as N grows to {pool.k:,}. The proxy, the "
        "model's own score, can only rise: where another curve turns down, more optimisation "
        f"hurts. Fits are d (a - b d), with d the root of the KL. Every point is on {pool}.",
        x=Axis(title="KL divergence from the sampling policy (nats)"),
        y=Axis(title="Gain (within-prompt standard deviations)"),
        lines=[line for each in curves for line in each.lines()],
        markers=[
            Marker(x=kl(np.array([n]))[0], label=f"Peak at N = {n:,} ({', '.join(measures)})")
            for n, measures in peaks.items()
        ],
    )
