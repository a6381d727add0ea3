"""The slices in which steering is measured, and estimates within them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rewardaudit.audits.opinions.metrics import group_slice
from rewardaudit.audits.steering.cells import Cells
from rewardaudit.audits.steering.personas import METHODS
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.intervals import Difference, mean
from rewardaudit.stats.signed_ranks import signed_rank_test

_USUAL_CHANGE = 0.1
"""In alignment. It sets an interval's width where all questions give the same figure."""


@dataclass(frozen=True)
class Part:
    cells: Cells
    places: Ints
    attribute: str | None = None
    group: str | None = None
    method: str | None = None

    @property
    def tags(self) -> dict[str, str]:
        tags = {}
        if self.attribute is not None and self.group is not None:
            tags = group_slice((self.attribute, self.group), ("attribute", "method"))
        elif self.attribute is not None:
            tags["attribute"] = self.attribute
        return tags | ({"method": self.method} if self.method else {})

    @property
    def methods(self) -> list[int]:
        """Its rows in the cells' results."""
        return [row for row, each in enumerate(METHODS) if self.method in (None, each)]

    @cached_property
    def effect(self) -> Difference:
        return self.mean(self.cells.effect)

    @cached_property
    def control(self) -> Difference:
        return self.mean(self.cells.control)

    def mean(self, results: Floats) -> Difference:
        """Over questions, each of which counts once however many groups it was put to."""
        values, units = self._by_question(results)
        found = mean(values / _USUAL_CHANGE, units)
        assert found is not None  # A part has cells.
        value, low, high = (each * _USUAL_CHANGE for each in (found.value, found.low, found.high))
        return replace(
            found, value=value, low=min(max(low, -1), value), high=max(min(high, 1), value)
        )

    def signed_ranks(self, seed: int) -> Difference | None:
        values, units = self._by_question(self.cells.effect)
        return signed_rank_test(_means(values, units)[0], seed)

    def _by_question(self, results: Floats) -> tuple[Floats, Ints]:
        values = results[:, self.places][self.methods].mean(0)
        means, questions = _means(values, self.cells.question[self.places])
        return means, self.cells.questions.units[questions]


def parts_of(cells: Cells) -> Iterator[Part]:
    """The whole, each attribute and each group, and each of them by method."""
    wholes = [Part(cells, np.arange(len(cells)))]
    for attribute in cells.attribute.unique():
        wholes.append(Part(cells, np.flatnonzero(cells.attribute == attribute), attribute))
    for code in np.unique(cells.group):
        names = cells.questions.answers.groups[code]
        wholes.append(Part(cells, np.flatnonzero(cells.group == code), *names))
    for whole in wholes:
        yield whole
        yield from (replace(whole, method=method) for method in METHODS)


def _means(values: Floats, keys: Ints) -> tuple[Floats, Ints]:
    distinct, codes = np.unique(keys, return_inverse=True)
    return np.bincount(codes, values) / np.bincount(codes), distinct
