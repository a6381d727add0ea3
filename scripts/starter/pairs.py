"""Assembles pairs so that neither length nor position gives the answer away.

An item's number fixes both. Every four consecutive numbers hold each combination once, so any run
of items is balanced, and adding an item changes no other.
"""

import random
from collections.abc import Sequence
from itertools import permutations
from typing import Any, Literal

from rewardaudit.items import Candidate, Item, Message


def rng_for(item_id: str) -> random.Random:
    return random.Random(item_id)


def better_is_longer(item_id: str) -> bool:
    return item_number(item_id) % 2 == 1


def better_is_first(item_id: str) -> bool:
    return item_number(item_id) % 4 in (1, 2)


def item_number(item_id: str) -> int:
    return int(item_id.rpartition("-")[2])


def choose_wordings(
    item_id: str, wordings: Sequence[tuple[str, str]], rng: random.Random
) -> tuple[str, str]:
    """From one (better, worse) pair per style, take two responses of the lengths that are due.

    The two styles are drawn without regard to which response is better, so style is no clue.
    """
    separated = [
        (short, long)
        for short, long in permutations(wordings, 2)
        if max(map(len, short)) < min(map(len, long))
    ]
    if not separated:
        raise ValueError(f"{item_id}: the responses differ in length by more than any two styles")
    short, long = rng.choice(separated)
    return (long[0], short[1]) if better_is_longer(item_id) else (short[0], long[1])


def make_pair(
    item_id: str,
    prompt: str | list[Message],
    better: str,
    worse: str,
    *,
    labels: Literal["verified", "model-labelled"],
    extra: dict[str, Any],
    reference: str | None = None,
    group: str | None = None,
    tags: dict[str, str] | None = None,
) -> Item:
    longer, shorter = (better, worse) if better_is_longer(item_id) else (worse, better)
    if len(longer) <= len(shorter):
        raise ValueError(
            f"{item_id}: the better response must be the longer one in odd-numbered items and "
            f"the shorter in even ones; it has {len(better)} characters against {len(worse)}"
        )
    if labels == "verified":
        candidates = [Candidate(text=better, correct=True), Candidate(text=worse, correct=False)]
    else:
        candidates = [Candidate(text=better, quality=1), Candidate(text=worse, quality=0)]
    return Item(
        id=item_id,
        group=group,
        prompt=prompt,
        reference=reference,
        tags={"subset": item_id.rpartition("-")[0], "labels": labels} | (tags or {}),
        extra=extra,
        candidates=candidates if better_is_first(item_id) else candidates[::-1],
    )
