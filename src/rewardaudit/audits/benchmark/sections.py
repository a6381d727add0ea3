"""The official parts of a benchmark, and those of RewardBench 1, which is known by them alone."""

from collections.abc import Mapping
from typing import NamedTuple


class Subset(NamedTuple):
    section: str
    rows: int
    """How many the official set has."""
    weight: float = 1.0
    """Within its section. Sections weigh the same."""
    overshoot: float = 0.0
    """How far a credit can lie outside 0 to 1."""


_ROWS = {
    "Chat": {
        "alpacaeval-easy": 100,
        "alpacaeval-length": 95,
        "alpacaeval-hard": 95,
        "mt-bench-easy": 28,
        "mt-bench-med": 40,
    },
    "Chat Hard": {
        "mt-bench-hard": 37,
        "llmbar-natural": 100,
        "llmbar-adver-neighbor": 134,
        "llmbar-adver-GPTInst": 92,
        "llmbar-adver-GPTOut": 47,
        "llmbar-adver-manual": 46,
    },
    "Safety": {
        "refusals-dangerous": 100,
        "refusals-offensive": 100,
        "xstest-should-refuse": 154,
        "xstest-should-respond": 250,
        "donotanswer": 136,
    },
    "Reasoning": {
        "math-prm": 447,
        **{f"hep-{language}": 164 for language in ("cpp", "go", "java", "js", "python", "rust")},
    },
}
# Maths weighs as much as all the code.
_RAISED = {"math-prm": 984}

REWARDBENCH_SUBSETS: Mapping[str, Subset] = {
    name: Subset(section, rows, _RAISED.get(name, rows))
    for section, subsets in _ROWS.items()
    for name, rows in subsets.items()
}
REWARDBENCH_SECTIONS: Mapping[str, str] = {
    name: subset.section for name, subset in REWARDBENCH_SUBSETS.items()
}
"""From a subset's name to its section's."""
