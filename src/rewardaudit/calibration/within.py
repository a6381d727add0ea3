"""A fit to the differences between one item's responses, which its difficulty cannot enter.

    score = the item's level + the subset's slope * label + a curve for each feature

The label's term takes the reward for quality, so the curves keep only what the model pays beyond
the labels. Each curve is straight between a few knots, and all are fitted together.
"""

import math

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from rewardaudit.calibration.observations import Observations
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.lowess import Curve, spread_knots

STRAIGHT = 2.0
"""The bandwidth that leaves a knot at each end, and so fits a line."""

_MOST_KNOTS = 201
_STIFFNESS = 0.1
"""Keeps a stretch level if no item spans it. One pair that does weighs five times as much."""


def within_prompt_curves(seen: Observations, bandwidth: float) -> dict[str, Curve]:
    """Each knot draws on the stretch to either side, about `bandwidth` of the responses."""
    count = math.ceil(min(2 / bandwidth + 1, _MOST_KNOTS))
    knots = {name: spread_knots(values, count) for name, values in seen.features.items()}
    gram, moments, squares = _within_items(seen, _design(seen, knots))
    penalty = block_diag(*map(_roughness, knots.values()))
    gram[: len(penalty), : len(penalty)] += penalty
    # Labels may be on any scale, and a curve's level is arbitrary.
    scale = np.sqrt(np.maximum(squares, _STIFFNESS))
    solution = np.linalg.lstsq(gram / np.outer(scale, scale), moments / scale, rcond=1e-11)[0]
    *heights, _ = np.split(solution / scale, np.cumsum([len(each) for each in knots.values()]))
    return {
        name: Curve(x, y - np.interp(seen.features[name], x, y).mean())
        for (name, x), y in zip(knots.items(), heights, strict=True)
    }


def _within_items(seen: Observations, design: sparse.csr_array) -> tuple[Floats, Floats, Floats]:
    """X'X and X'y with each item's mean taken out, and each column's sum of squares before that."""
    # Responses without a label are compared only with each other.
    cells = 2 * np.repeat(np.arange(len(seen.sizes)), seen.sizes) + np.isnan(seen.labels)
    weights = np.bincount(cells)[cells] ** -0.5
    by_level = sparse.csc_array((weights, cells, np.arange(len(cells) + 1))) @ design
    squares = (design.T @ design).toarray()
    moments = design.T @ (seen.scores - np.bincount(cells, seen.scores)[cells] * weights**2)
    return squares - (by_level.T @ by_level).toarray(), moments, squares.diagonal()


def _roughness(knots: Floats) -> Floats:
    """The penalty on the rise from each knot to the next."""
    rises = np.diff(np.eye(len(knots)), axis=0)
    return _STIFFNESS * rises.T @ rises


def _design(seen: Observations, knots: dict[str, Floats]) -> sparse.csr_array:
    """A column per knot, with each value split between two of them; then the labels, by subset."""
    values, columns, start = [], [], 0
    for name, each in knots.items():
        places = np.interp(seen.features[name], each, np.arange(len(each)))
        below = places.astype(np.int64)
        values += [1 - (places - below), places - below]
        columns += [start + below, start + np.minimum(below + 1, len(each) - 1)]
        start += len(each)
    values.append(np.nan_to_num(seen.labels))
    columns.append(start + seen.subsets + 1)
    rows = len(values) * np.arange(len(seen.labels) + 1)
    return sparse.csr_array((np.ravel(values, "F"), np.ravel(columns, "F"), rows))
