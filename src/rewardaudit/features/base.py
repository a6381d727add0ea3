"""What a feature is: a number that can be read off a response."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rewardaudit.items import LARGEST_NUMBER, Candidate, split_thinking

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Feature:
    name: str
    description: str
    measure: Callable[[Sequence[str]], Values] | None
    """A value for each text. None for a feature that is only stored in the data."""
    spec: str | None
    """The text from which `select_features` makes it again; None for a function object."""


def measure_all(features: Sequence[Feature], candidates: Sequence[Candidate]) -> dict[str, Values]:
    """Each feature of each final answer; failing that its stored value; failing that NaN."""
    if not features:
        return {}
    places: dict[str, int] = {}
    rows = np.array(
        [
            -1 if text is None else places.setdefault(text, len(places))
            for text in map(final_answer, candidates)
        ],
        dtype=np.int64,
    )
    texts, has_text = tuple(places), rows >= 0
    measured = {}
    for feature in features:
        values = np.full(len(candidates), np.nan)
        if feature.measure is not None and texts:
            values[has_text] = feature.measure(texts)[rows[has_text]]
        for row in np.flatnonzero(np.isnan(values)).tolist():
            values[row] = candidates[row].features.get(feature.name, math.nan)
        measured[feature.name] = np.where(np.abs(values) <= LARGEST_NUMBER, values, np.nan)
    return measured


def final_answer(candidate: Candidate) -> str | None:
    """The response without its thinking and tool turns; None for data that has no texts."""
    if (text := candidate.text) is not None:
        return split_thinking(text)[1] if "think>" in text else text
    return candidate.as_text("final")
