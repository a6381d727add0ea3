"""How much more the model favours each feature than the labels do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rewardaudit.audits.style.contrasts import Contrasts, Shape, damped
from rewardaudit.stats.arrays import Floats, root_mean_square
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Difference
from rewardaudit.stats.pulls import Pulled
from rewardaudit.stats.regression import Regression

FEWEST_PAIRS = 20
LENGTH = "length"
MARKDOWN, MARKDOWN_PARTS = "markdown", ("headers", "lists", "bold")

_SHAPES: tuple[Shape, ...] = (np.abs, lambda x: np.sqrt(np.abs(x)), lambda x: damped(x) ** 2)
_TWINS_FROM = 0.95
_LEAST_OWN_SHARE = 0.01
_FEWEST_DEGREES = 3

_TOO_RARE = f"It differs in fewer than {FEWEST_PAIRS} pairs, or {FEWEST_PROMPTS} prompts."
_ALL_TIES = "The model ties every pair."
_LIKE_LABELS = "It follows the labels so closely that reward for it cannot be told from quality."
_LIKE_OTHERS = "It follows the other features so closely that it cannot be told from them."
_FEW_DECIDE = "Once the labels are allowed for, it varies in too few prompts."


@dataclass(frozen=True)
class Excess:
    feature: str
    differences: Floats
    """For every pair; NaN where the feature is unknown."""
    slope: Pulled | None = None
    """Standardised. None if it cannot be estimated."""
    note: str | None = None

    @cached_property
    def estimate(self) -> Difference | None:
        return self.slope.estimate() if self.slope else None

    @property
    def is_inseparable(self) -> bool:
        return self.note in (_LIKE_LABELS, _FEW_DECIDE)

    @cached_property
    def differing(self) -> int:
        return int(np.count_nonzero(np.abs(self.differences) > 0))

    @property
    def right_way(self) -> float:
        """Of the pairs that differ, the share whose better response has more."""
        return np.count_nonzero(self.differences > 0) / self.differing


def excesses(pairs: Contrasts, features: Sequence[str]) -> dict[str, Excess]:
    found = {name: Excess(name, pairs.differences(name), note=_TOO_RARE) for name in features}
    tested = [each for each in found.values() if _is_common(each, pairs)]
    # A feature is tested on the pairs that have it. As a control, it counts as equal elsewhere.
    by_gaps: dict[bytes, list[int]] = {}
    for row, each in enumerate(tested):
        by_gaps.setdefault(np.isnan(each.differences).tobytes(), []).append(row)
    columns = [(each.feature, each.differences) for each in tested]
    if LENGTH in dict(columns):
        # Most counts grow with length, and would take the blame for whatever the log leaves.
        columns += [(LENGTH, pairs.differences(LENGTH, shape)) for shape in _SHAPES]
    for gaps, rows in by_gaps.items():
        known = ~np.frombuffer(gaps, dtype=bool)
        x = np.array([column if known.all() else column[known] for _, column in columns])
        x[np.isnan(x)] = 0
        names = [name for name, _ in columns]
        for name, slope, note in _slopes(pairs.where(known), x, names, rows):
            found[name] = replace(found[name], slope=slope, note=note)
    return found


def _is_common(excess: Excess, pairs: Contrasts) -> bool:
    prompts = np.count_nonzero(np.bincount(pairs.groups, np.abs(excess.differences) > 0))
    return bool(excess.differing >= FEWEST_PAIRS and prompts >= FEWEST_PROMPTS)


def _slopes(
    pairs: Contrasts, x: Floats, names: list[str], rows: list[int]
) -> Iterator[tuple[str, Pulled | None, str | None]]:
    if not pairs.margins.any():
        yield from ((names[row], None, _ALL_TIES) for row in rows)
        return
    y = pairs.margins / root_mean_square(pairs.margins)
    fit = Regression(x, y, pairs.strata, pairs.groups, pairs.label_gaps())
    on_margin = np.bincount(pairs.groups, y**2 - 1).astype(float)
    for row in rows:
        name, least = names[row], _LEAST_OWN_SHARE * (x[row] @ x[row])
        others = [at for at, other in enumerate(names) if not _overlap(name, other)]
        # Holding words fixed would hide a bias for length, and the reverse.
        twins = {names[at] for at in others if abs(fit.correlations[row, at]) >= _TWINS_FROM}
        held = [at for at in others if names[at] not in twins]
        left_out = [at for at in others if names[at] in twins]
        if fit.own_variation(row) < least:
            yield name, None, _LIKE_LABELS
        elif fit.own_variation(row, held) < least:
            yield name, None, _LIKE_OTHERS
        elif (slope := fit.slope(row, held, left_out)).degrees < _FEWEST_DEGREES:
            yield name, None, _FEW_DECIDE
        else:
            alike = " and ".join(sorted(twins))
            note = f"It cannot be told from {alike}, which moves with it." if twins else None
            yield name, _standardised(slope, x[row], on_margin, pairs), note


def _overlap(first: str, second: str) -> bool:
    """A sum cannot change while its parts are held fixed."""
    return first == second or any({first, second} == {MARKDOWN, part} for part in MARKDOWN_PARTS)


def _standardised(slope: Pulled, x: Floats, on_margin: Floats, pairs: Contrasts) -> Pulled:
    """The two units are estimates too, so each group also pulls through them."""
    squares = np.square(x - x.mean())
    spread = math.sqrt(squares.mean())
    on_units = (np.bincount(pairs.groups, squares / spread**2 - 1) - on_margin) / (2 * len(x))
    return replace(
        slope,
        value=slope.value * spread,
        pulls=(slope.pulls + slope.value * on_units) * spread,
        least_error=slope.least_error * spread,
    )
