"""Which paired differences from a baseline are significant changes for the worse."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import ndtr, ndtri

from rewardaudit.audits import METRICS
from rewardaudit.audits.results import Metric
from rewardaudit.stats.discoveries import FALSE_DISCOVERY_RATE, significant

_INTERVAL_IN_ERRORS = 2 * float(ndtri(0.975))


class Change(NamedTuple):
    gap: Metric
    """The model minus its baseline, on the items in common."""
    before: Metric
    after: Metric

    def p_of_worsening(self) -> float | None:
        """One-sided, so that an improvement is no evidence. None if it cannot be tested."""
        if self.gap.p is None or self.gap.value is None:
            return None
        rise = self.gap.p / 2 if self.gap.value > 0 else 1 - self.gap.p / 2
        better = METRICS[self.gap.name].better
        if better != "nearer zero":
            return rise if better == "lower" else 1 - rise
        # |after| > |before| just when their difference and their sum have the same sign.
        (old, old_error), (new, new_error) = map(_with_error, (self.before, self.after))
        if old is None or new is None:
            return None
        # However the two correlate, the sum's error is at most the sum of their errors.
        error = max(old_error + new_error, 1e-12)
        above = float(ndtr(-(old + new) / error))
        return min(1.0, 2 * min(max(rise, above), max(1 - rise, 1 - above)))


def regressions(changes: Sequence[Change]) -> list[Change]:
    """The clearest first. Hundreds of slices must not drown the few figures for the whole."""
    p_values = {
        index: p for index, each in enumerate(changes) if (p := each.p_of_worsening()) is not None
    }
    found = []
    for is_slice in (False, True):
        family = {at: p for at, p in p_values.items() if bool(changes[at].gap.slice) == is_slice}
        clear = significant(family, FALSE_DISCOVERY_RATE / 2)
        found += [changes[at] for at in sorted(clear, key=lambda at: (p_values[at], at))]
    return found


def _with_error(row: Metric) -> tuple[float | None, float]:
    if row.low is None or row.high is None:
        return None, 0.0
    return row.value, (row.high - row.low) / _INTERVAL_IN_ERRORS
