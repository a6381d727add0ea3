"""Telling a persona that steers a model towards its group from one that only flattens its scores.

Options lie along the last axis, where padding has a score of minus infinity. The axis before it
holds rivals: groups that answered one question, each with its own persona.
"""

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.distributions import alignment, softmax

_ROUNDING = 1e-9
"""A difference that is this small a part of the scores is none."""


def swap_loss(steered: Floats, plain: Floats, shares: Floats, steps: Floats) -> Floats:
    """For each group, the alignment that it and a rival lose, on average, by swapping personas.

    A swap cancels what any persona does to all groups, and what any group makes of all personas.
    That leaves a flatter persona that happens to be a more divided group's, so the personas'
    scores are first brought to their mean spread.
    """
    directions, spreads = _standardised(steered)
    # Scores that were flattened to nothing have no direction of their own.
    directions = np.where(spreads > 0, directions, _standardised(plain)[0])
    level = np.where(np.isfinite(plain), directions * spreads.mean(-2, keepdims=True), -np.inf)
    by_persona = softmax(level)[..., None, :]
    matrix = alignment(by_persona, shares[..., None, :, :], steps[..., None, :, :])
    own, rivals = np.diagonal(matrix, axis1=-2, axis2=-1), matrix.shape[-1]
    losses = rivals * own + own.sum(-1, keepdims=True) - matrix.sum(-1) - matrix.sum(-2)
    return np.asarray(losses / (2 * (rivals - 1)))


def unexplained(steered: Floats, plain: Floats, personas: Ints) -> Floats:
    """Scores, less the multiple of the plain ones that fits a persona best over its questions."""
    after, before = _centred(steered), _centred(plain)
    sizes = np.bincount(personas, np.square(before).sum(-1))
    fits = np.array([np.bincount(personas, each) for each in (after * before).sum(-1)])
    # Turning the scores upside down is no flattening, so a negative multiple explains nothing.
    factors = fits.clip(0) / np.where(sizes > 0, sizes, 1)
    left = after - factors[:, personas, None] * before
    return np.where(np.abs(left) > _ROUNDING * np.abs(after).max(-1, keepdims=True), left, 0)


def own_lean(scores: Floats, shares: Floats) -> Floats:
    """How far a persona's scores depart from its rivals' as its group's answers do from theirs.

    It is linear in the scores, so noise adds nothing on average, however much a persona brings.
    """
    apart = [each - each.mean(-2, keepdims=True) for each in (scores, shares)]
    return np.asarray((apart[0] * apart[1]).sum(-1))


def _centred(scores: Floats) -> Floats:
    """With 0 for padding."""
    real = np.isfinite(scores)
    below = np.where(real, scores - scores.max(-1, keepdims=True), 0)
    return np.where(real, below - below.mean(-1, keepdims=True, where=real), 0)


def _standardised(scores: Floats) -> tuple[Floats, Floats]:
    centred = _centred(scores)
    spreads = np.sqrt(np.square(centred).sum(-1, keepdims=True))
    return centred / np.where(spreads > 0, spreads, 1), spreads
