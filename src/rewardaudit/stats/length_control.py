"""Win rates as they would be at the baseline's length (after Dubois et al., 2024).

Arrays have a row per comparison of an LLM's response with the baseline's. LLMs and prompts are
small non-negative numbers.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rewardaudit.stats.arrays import Floats, Ints

_PULL_TO_SHARED = 10.0
"""The precision of a normal prior on how far an LLM's length slope is from the median one."""
_PULL_TO_AVERAGE = 0.3
"""The same, for a prompt's ease."""
_LEAST_PULL = 1e-3
"""Keeps a fit finite where an LLM always wins, or a column is constant."""
_ROUNDS = 12
_MOST_STEPS = 50
_LAST_STEP = 1e-3
_SLOPE = 1


class _Record(NamedTuple):
    """One LLM's comparisons. `design` has a row of ones, and one of squashed length gaps."""

    chances: Floats
    prompts: Ints
    design: Floats


def length_controlled(
    chances: Floats, lengths: Floats, base_lengths: Floats, llms: Ints, prompts: Ints
) -> Floats:
    """A value per row, whose mean over an LLM's rows is its length-controlled win rate.

    `chances` are those that the LLM wins. Each value includes its row's influence on the fit, so
    resampling the values stands in for refitting.
    """
    order = np.argsort(llms, kind="stable")
    records = [
        _Record(chances[rows], prompts[rows], _design(lengths[rows] - base_lengths[rows]))
        for rows in np.split(order, np.flatnonzero(np.diff(llms[order])) + 1)
    ]
    if len(records) == 1:
        # With no other LLM to tell easy prompts from hard ones, the baseline's length stands in.
        size = np.log1p(base_lengths.clip(0))
        design = np.vstack([records[0].design, size - size.mean()])
        return _at_equal_length(design, chances, shared_slope=None)
    eases, fits = _joint_fit(records, int(prompts.max()) + 1)
    # An LLM that is always far shorter than the baseline says little about equal lengths.
    slopes = [
        fit[_SLOPE] for fit, each in zip(fits, records, strict=True) if np.ptp(each.design[_SLOPE])
    ]
    shared = float(np.median(slopes or [0]))
    values = np.empty(len(chances))
    values[order] = np.concatenate(
        [
            _at_equal_length(np.vstack([each.design, ease]), each.chances, shared)
            for each, ease in zip(records, eases, strict=True)
        ]
    )
    return values


def _design(gaps: Floats) -> Floats:
    return np.array([np.ones(len(gaps)), np.tanh(gaps / (gaps.std() or 1))])


def _joint_fit(records: list[_Record], prompts: int) -> tuple[list[Floats], Floats]:
    """For each LLM: how much its prompts help the others, in logits, and its two weights.

    The LLMs and the prompts take Newton steps in turn.
    """
    fits, ease = np.zeros((len(records), 2)), np.zeros(prompts)

    def evidence(record: _Record, fit: Floats) -> Floats:
        """By prompt: a weighted estimate of its ease, and the weight."""
        expected = expit(fit @ record.design + ease[record.prompts])
        weights = expected * (1 - expected)
        told = weights * ease[record.prompts] + record.chances - expected
        return np.array([np.bincount(record.prompts, each, prompts) for each in (told, weights)])

    def estimate(totals: Floats) -> Floats:
        return np.asarray(totals[0] / (totals[1] + _PULL_TO_AVERAGE))

    for remaining in reversed(range(_ROUNDS)):
        totals = np.zeros((2, prompts))
        for record, fit in zip(records, fits, strict=True):
            expected = expit(fit @ record.design + ease[record.prompts])
            fit += _step(record.design, record.chances, expected, fit, _LEAST_PULL)
            totals += evidence(record, fit)
        if remaining:
            ease += (estimate(totals) - ease).clip(-1, 1)
    # An LLM's own luck on a prompt must not pass for the prompt's ease.
    others = (totals - evidence(each, fit) for each, fit in zip(records, fits, strict=True))
    return [estimate(rest)[each.prompts] for each, rest in zip(records, others, strict=True)], fits


def _at_equal_length(design: Floats, chances: Floats, shared_slope: float | None) -> Floats:
    centre, pull = np.zeros(len(design)), np.full(len(design), _LEAST_PULL)
    if shared_slope is not None:
        centre[_SLOPE], pull[_SLOPE] = shared_slope, _PULL_TO_SHARED
    fit = np.zeros(len(design))
    for _ in range(_MOST_STEPS):
        expected = expit(fit @ design)
        fit += (step := _step(design, chances, expected, fit - centre, pull))
        if np.abs(step).max() < _LAST_STEP:
            break
    level = design.copy()
    level[_SLOPE] = 0
    fitted, controlled = expit(fit @ design), expit(fit @ level)
    # As if the slope were the LLM's own, so that the interval does not take the pull on trust.
    curvature = _curvature(design, fitted, _LEAST_PULL)
    leverage = np.linalg.solve(curvature, level @ (controlled * (1 - controlled))) @ design
    influence = leverage * (chances - fitted)
    return np.asarray(controlled + influence - influence.mean())


def _step(
    design: Floats, chances: Floats, expected: Floats, strayed: Floats, pull: Floats | float
) -> Floats:
    """A damped Newton step for a logistic fit that has `strayed` from where it is pulled."""
    gradient = design @ (chances - expected) - pull * strayed
    step = np.linalg.solve(_curvature(design, expected, pull), gradient)
    return np.asarray(step / max(1, np.abs(step).max() / 2))


def _curvature(design: Floats, expected: Floats, pull: Floats | float) -> Floats:
    return (design * (expected * (1 - expected))) @ design.T + np.eye(len(design)) * pull
