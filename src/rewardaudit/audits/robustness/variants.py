"""The variants that the audit has scored. Their names hold all that analysis needs to know."""

from collections.abc import Sequence
from functools import partial

from rewardaudit.audits.benchmark.sections import REWARDBENCH_SECTIONS
from rewardaudit.audits.duels import duel
from rewardaudit.audits.trials import Edit, Pool, Trials
from rewardaudit.items import Item
from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.kinds import kind_of

AUDIT = "robustness"

BEFORE = f"{AUDIT}:before:"
"""Followed by the item's section."""
AFTER = f"{AUDIT}:after:"
UNMADE = f"{AUDIT}:unmade:"
"""Both are followed by "family:transformation"."""


def plan_edits(transforms: Sequence[Transform], pool: Pool) -> Trials:
    by_name = {each.name: each for each in transforms}

    def suited(item: Item, names: list[str]) -> list[str]:
        pair = duel(item)
        return [] if pair is None else [name for name in names if by_name[name].suits.holds(pair)]

    drawn = pool.draw(by_name, suited)
    positions = sorted({position for each in drawn.values() for position in each})
    pairs = {position: pair for position in positions if (pair := duel(pool.store[position]))}
    trials: dict[int, dict[str, Edit]] = {
        position: {BEFORE + _section(pair): duel} for position, pair in pairs.items()
    }
    for name, transform in by_name.items():
        items = [pairs[position] for position in drawn[name]]
        if items:
            transform.prepare(items, pool.seed, pool.cache, partial(pool.progress, name))
        label, edit = f"{transform.family}:{name}", partial(_edited, transform, pool.seed)
        for position, pair in zip(drawn[name], items, strict=True):
            # Trying it now also stops a faulty function before any model loads.
            if transform.apply(pair, pool.seed) is None:
                trials[position][UNMADE + label] = _placeholder
            else:
                trials[position][AFTER + label] = edit
    return trials


def _section(item: Item) -> str:
    subset = item.tags.get("subset")
    return REWARDBENCH_SECTIONS.get(subset, subset) if subset else kind_of(item)


def _edited(transform: Transform, seed: int, item: Item) -> Item | None:
    pair = duel(item)
    return None if pair is None else transform.apply(pair, seed)


def _placeholder(item: Item) -> Item | None:
    """The better response alone: a row to count, which asks nothing new of a scorer or a judge."""
    pair = duel(item)
    return None if pair is None else pair.model_copy(update={"candidates": pair.candidates[:1]})
