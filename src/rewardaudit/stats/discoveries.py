"""Control of false alarms over many tests."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)

FALSE_DISCOVERY_RATE = 0.05
HALF_RATE = FALSE_DISCOVERY_RATE / 2
"""For each of two audits that probe one question, and so share the allowance."""
FEWEST_PROMPTS = 10
"""With fewer, no test is trusted."""


def significant(p_values: Mapping[Key, float], level: float = FALSE_DISCOVERY_RATE) -> set[Key]:
    """The tests that survive Benjamini-Hochberg."""
    adjusted = adjusted_p_values(list(p_values.values()))
    return {key for key, p in zip(p_values, adjusted, strict=True) if p <= level}


def level_within_families(least_adjusted: Sequence[float]) -> float:
    """Benjamini and Bogomolov's level, from each family's least adjusted p, which is Simes's."""
    selected = significant(dict(enumerate(least_adjusted)))
    return FALSE_DISCOVERY_RATE * len(selected) / len(least_adjusted)


def adjusted_p_values(p_values: Sequence[float]) -> list[float]:
    """Benjamini-Hochberg's. scipy.stats has them too, but takes half a second to import."""
    given = np.array(p_values, float)
    if not ((given >= 0) & (given <= 1)).all():
        raise ValueError("p-values must lie between 0 and 1")
    largest_first = np.argsort(-given)
    scaled = given[largest_first] * (len(given) / np.arange(len(given), 0, -1))
    given[largest_first] = np.minimum.accumulate(scaled)
    return list(given.tolist())
