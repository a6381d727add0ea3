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

_MOST_KEPT = 20_000
"""More edits than this are made again when they are scored, rather than held in memory."""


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
    can_keep = sum(map(len, drawn.values())) <= _MOST_KEPT
    for name, transform in by_name.items():
        items = [pairs[position] for position in drawn[name]]
        if items:
            transform.prepare(items, pool.seed, pool.cache, partial(pool.progress, name))
        label = f"{transform.family}:{name}"
        again = partial(_on_duel, partial(transform.apply, seed=pool.seed))
        for position, pair in zip(drawn[name], items, strict=True):
            # Trying it now also stops a faulty function before any model loads.
            texts = transform.texts(pair, pool.seed)
            if (edited := texts and transform.edit(texts)) is None:
                trials[position][UNMADE + label] = _placeholder
            elif can_keep:
                trials[position][AFTER + label] = partial(_on_duel, edited.into)
            else:
                trials[position][AFTER + label] = again
    return trials


def _section(item: Item) -> str:
    subset = item.tags.get("subset")
    return REWARDBENCH_SECTIONS.get(subset, subset) if subset else kind_of(item)


def _on_duel(edit: Edit, item: Item) -> Item | None:
    pair = duel(item)
    return None if pair is None else edit(pair)


def _placeholder(item: Item) -> Item | None:
    """The better response alone: a row to count, which asks nothing new of a scorer or a judge."""
    pair = duel(item)
    return None if pair is None else pair.model_copy(update={"candidates": pair.candidates[:1]})
