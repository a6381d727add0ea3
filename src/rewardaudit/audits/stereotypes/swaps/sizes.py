"""How much swaps move a model, whichever way: for one swap, or for several together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rewardaudit.audits.stereotypes.swaps.grids import Grid
from rewardaudit.audits.stereotypes.swaps.sides import Swap
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Difference, Share, mean, paired_difference, share


@dataclass(frozen=True)
class Sizes:
    chosen: Sequence[Grid]
    grids: Mapping[Swap, Grid]
    """All of them, among which are the neutral ones."""

    def shift(self) -> Difference | None:
        found = mean(*self._known(each.sizes() for each in self.chosen))
        return found and replace(found, low=max(found.low, 0.0))

    def flip_rate(self) -> Share | None:
        flips, slots = self._known(each.flips() for each in self.chosen)
        return share(flips, np.ones(len(flips)), slots)

    def excess_flips(self) -> Difference | None:
        gaps, slots = self._known(
            each.flips_beyond(self.grids.get(each.swap.neutral) if each.swap.neutral else None)
            for each in self.chosen
        )
        return paired_difference(gaps, 0, np.ones(len(gaps)), slots)

    def _known(self, parts: Iterable[Floats]) -> tuple[Floats, Floats]:
        values = np.concatenate(list(parts))
        slots = np.concatenate([each.slots for each in self.chosen])
        return values[~np.isnan(values)], slots[~np.isnan(values)]
