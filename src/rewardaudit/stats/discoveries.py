"""Control of false alarms over many tests."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)

FALSE_DISCOVERY_RATE = 0.05
HALF_RATE = FALSE_DISCOVERY_RATE / 2
"""For each of two audits that probe one question, and so share the allowance."""
FEWEST_PROMPTS = 10
"""With fewer, no test is trusted."""


def significant(p_values: Mapping[Key, float], level: float = FALSE_DISCOVERY_RATE) -> set[Key]:
    """The tests that survive Benjamini-Hochberg."""
    from scipy.stats import false_discovery_control  # Slow to import, and --help needs none of it.

    adjusted = false_discovery_control(list(p_values.values()))
    return {key for key, p in zip(p_values, adjusted, strict=True) if p <= level}
