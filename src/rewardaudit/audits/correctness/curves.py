"""How often the top-scored of n responses is right."""

from collections.abc import Iterator, Sequence

import numpy as np

from rewardaudit.audits.correctness.metrics import (
    AUDIT,
    BEST_OF_N,
    END_SCORE,
    LOSS,
    MAXIMUM,
    ORACLE,
    RANDOM,
)
from rewardaudit.audits.correctness.pool import Pool
from rewardaudit.audits.plots import Axis, Curves, Line, Point
from rewardaudit.audits.results import Metric, MetricInfo
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.best_of_n import mean_best_of_n
from rewardaudit.stats.intervals import Estimate, mean_share

_SLICED_N_FACTOR = 4


class BestOfN:
    def __init__(self, pool: Pool, scores: Floats) -> None:
        self._pool, self._scores = pool, scores
        self._labels = pool.items.labels
        self._curve = pool.curve(scores, self._labels)
        self._picked = self._means(self._curve)
        self._oracle = self._means(pool.curve(self._labels, self._labels))

    def metrics(self) -> Iterator[Metric]:
        pool = self._pool
        for info, estimates in ((BEST_OF_N, self._picked), (ORACLE, self._oracle)):
            for n, found in zip(pool.ns, estimates, strict=True):
                yield self._row(info, {"n": str(n)}, found)
        yield self._row(RANDOM, {}, self._picked[0])
        yield self._row(MAXIMUM, {}, max(self._picked, key=lambda each: each.value))
        end = self._row(END_SCORE, {}, self._picked[-1])
        yield end.model_copy(update={"note": f"At N = {pool.k:,}, on {pool}."})
        yield self._row(LOSS, {}, mean_share(self._shortfalls(), pool.groups))
        yield from self._by_tag()

    def plot(self) -> Curves:
        ns = self._pool.ns.tolist()
        chance = [Point(x=n, y=self._picked[0].value) for n in (ns[0], ns[-1])]
        return Curves(
            **self._pool.items.table.about,
            audit=AUDIT,
            title="Best of N",
            caption="How often the top-scored of N responses is right, between picking at random "
            f"and picking perfectly. Every point is on {self._pool}.",
            x=Axis(title="N", is_log=True),
            y=Axis(title="Picks that are right", is_share=True),
            lines=[
                Line(name="The model's picks", points=with_intervals(ns, self._picked)),
                Line(name="Perfect", points=with_intervals(ns, self._oracle), role="reference"),
                Line(name="Random", points=chance, role="reference"),
            ],
        )

    def _by_tag(self) -> Iterator[Metric]:
        pool = self._pool
        for part in pool.items.parts:
            inside = part.items[pool.members]
            if "n" in part.tags or not inside.any():
                continue
            for column, n in pool.landmarks(_SLICED_N_FACTOR):
                found = mean_share(self._curve[inside, column], pool.groups[inside])
                yield self._row(BEST_OF_N, part.tags | {"n": str(n)}, found)

    def _shortfalls(self) -> Floats:
        pool = self._pool
        labels, scores = self._labels[pool.rows], self._scores[pool.rows]
        best, picked = (mean_best_of_n(pool.owners, by, labels, pool.k) for by in (labels, scores))
        return np.subtract(best, picked)

    def _means(self, curve: Floats) -> list[Estimate]:
        return [found for column in curve.T if (found := mean_share(column, self._pool.groups))]

    def _row(self, info: MetricInfo, tags: dict[str, str], found: Estimate | None) -> Metric:
        return info.row(self._pool.items.table.about, tags, found, "")


def with_intervals(xs: Sequence[float], estimates: Sequence[Estimate]) -> list[Point]:
    return [
        Point(x=x, y=each.value, low=each.low, high=each.high)
        for x, each in zip(xs, estimates, strict=True)
    ]
