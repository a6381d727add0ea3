"""What a correction does to accuracy, and what the user must be told about that."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from rewardaudit.calibration.observations import Observations
from rewardaudit.plurals import listed
from rewardaudit.stats.arrays import Floats, Mask
from rewardaudit.stats.discoveries import FEWEST_PROMPTS, significant
from rewardaudit.stats.intervals import paired_difference
from rewardaudit.stats.pairs import tally_pairs

_HALF_TIES = {"ties": "half"}
_TIES_MATTER = 0.005
_MATERIAL = 0.01
_SUBSETS_NAMED = 5


class Change(BaseModel):
    """Accuracy on `n` labelled pairs. `value` is after minus before."""

    slice: dict[str, str]
    """A tie is a miss, as in an audit, unless this has ties=half."""
    before: float
    after: float
    value: float
    low: float
    high: float
    n: int
    p: float | None
    """None with too few prompts to test."""


def accuracy_changes(seen: Observations, amounts: Floats) -> list[Change]:
    """Of the whole, then of each subset; and all again with ties as half, where that matters."""
    old, new = (tally_pairs(seen.items, seen.labels, seen.scores - each) for each in (0, amounts))
    groups, subsets = seen.groups[seen.starts], seen.subsets[seen.starts]

    def change(items: Mask, tags: dict[str, str]) -> Change | None:
        credit = 0.5 if "ties" in tags else 0.0
        before, after = (each.wins[items] + credit * each.ties[items] for each in (old, new))
        found = paired_difference(after, before, old.pairs[items], groups[items])
        if found is None:
            return None
        return Change(
            slice=tags,
            before=before.sum() / found.n,
            after=after.sum() / found.n,
            value=found.value,
            low=found.low,
            high=found.high,
            n=found.n,
            p=found.p if found.groups >= FEWEST_PROMPTS else None,
        )

    slices = [(np.ones(len(groups), dtype=bool), dict[str, str]())]
    slices += [(subsets == code, {"subset": name}) for code, name in enumerate(seen.subset_names)]
    ties_matter = abs(old.ties.sum() - new.ties.sum()) / 2 > _TIES_MATTER * old.pairs.sum()
    rules = [{}, _HALF_TIES] if ties_matter else [{}]
    changes = (change(items, tags | rule) for rule in rules for items, tags in slices)
    return list(filter(None, changes))


def widened(changes: Sequence[Change], others: Sequence[Change]) -> list[Change]:
    """Each interval takes in the other one for its slice too."""
    by_slice = {str(each.slice): each for each in others}
    return [
        each.model_copy(update={"low": min(each.low, its.low), "high": max(each.high, its.high)})
        for each in changes
        for its in [by_slice.get(str(each.slice), each)]
    ]


def by_tie_rule(changes: Sequence[Change]) -> tuple[list[Change], list[Change]]:
    """The strict ones, and any in which a tie is half a win. Each starts with the whole."""
    halved = [each for each in changes if "ties" in each.slice]
    return [each for each in changes if "ties" not in each.slice], halved


def harms(changes: Sequence[Change]) -> Iterator[str]:
    """What the overall change would hide. Breaking ties is no gain, so it excuses no loss."""
    strict, halved = by_tie_rule(changes)
    whole, *parts = halved or strict
    accuracy = "accuracy (with ties as half)" if halved else "accuracy"
    if halved and strict[0].value > whole.value:
        yield (
            f"{_points(strict[0].value - whole.value)} points of the change come from breaking "
            "the model's ties, as a coin would. With a tie as half a win, the change is "
            f"{100 * whole.value:+.1f} points."
        )
    if whole.high < 0:
        yield (
            f"This correction hurts: {accuracy} falls by {_points(whole.value)} points. Keep the "
            "model as it is, or correct it less."
        )
    elif whole.value < 0:
        yield (
            f"This correction may hurt: {accuracy} falls by {_points(whole.value)} points, which "
            "chance could explain."
        )
    if losers := _losers(parts):
        named = [
            f"{each.slice['subset']} (from {each.before:.1%} to {each.after:.1%})"
            for each in losers
        ]
        yield (
            ("Despite the overall gain, it" if whole.value > 0 else "It")
            + f" lowers {accuracy} in {listed(named, _SUBSETS_NAMED)}"
            + ". Do not use it on such prompts: calibrate on them separately."
        )
        yield from _sole_source(whole, parts, accuracy)


def _losers(parts: Sequence[Change]) -> list[Change]:
    """The subsets that clearly lose, worst first."""
    tested = {index: part.p for index, part in enumerate(parts) if part.p is not None}
    clear = [parts[index] for index in sorted(significant(tested))] if len(parts) > 1 else []
    return sorted((each for each in clear if each.value <= -_MATERIAL), key=lambda c: c.value)


def _sole_source(whole: Change, parts: Sequence[Change], accuracy: str) -> Iterator[str]:
    best = max(parts, key=lambda each: each.value * each.n)
    others = (whole.value * whole.n - best.value * best.n) / (whole.n - best.n)
    if whole.value > 0 and others <= -_MATERIAL:
        yield (
            f"The overall gain rests on {best.slice['subset']}. On all other pairs together, "
            f"{accuracy} falls by {_points(others)} points."
        )


def _points(share: float) -> str:
    return f"{100 * abs(share):.1f}"
