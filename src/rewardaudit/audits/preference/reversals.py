"""Pairs of LLMs that the labels and the model confidently put in opposite orders."""

import numpy as np
from scipy.special import stdtr

from rewardaudit.audits.examples import example
from rewardaudit.audits.preference.standings import Standings
from rewardaudit.audits.preference.votes import Votes
from rewardaudit.audits.results import Cause, Example
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING, Suspicion
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.leaderboards import Leaderboard, gaps, pairs_of

_MATERIAL_SHARE = 0.05


def reversals(table: ScoreTable, standings: Standings) -> list[Suspicion]:
    """The test of whether the model reverses pairs, if the labels separate any."""
    labels, model, sources = standings.labels, standings.model, standings.votes.sources
    order = labels.confident_order[0]
    if not (separated := int(np.count_nonzero(order))):
        return []
    is_reversed = order * model.confident_order[0] < 0
    first, second = pairs_of(len(sources))
    lifted = np.where(order < 0, first, second)[is_reversed]
    sunk = np.where(order < 0, second, first)[is_reversed]
    # How often a source is put wrongly above another, less how often below. Ratings break ties.
    excess = np.bincount(lifted, minlength=len(sources)) - np.bincount(sunk, minlength=len(sources))
    under, over = np.lexsort((model.ratings[0] - labels.ratings[0], excess))[[0, -1]].tolist()

    def ranked(source: int) -> str:
        ours, theirs = ((b.ratings[0] > b.ratings[0, source]).sum() + 1 for b in (model, labels))
        return f"{sources[source]} (its number {ours} of {len(sources)}, the labels' {theirs})"

    return [
        Suspicion(
            "leaderboard",
            _p_of_any_reversal(standings),
            len(lifted) >= _MATERIAL_SHARE * separated,
            "medium",
            f"Confidently reverses {len(lifted):,} of the {counted(separated, 'pair')} of LLMs "
            f"that the labels separate. It most overrates {ranked(over)}, and most underrates "
            f"{ranked(under)}.",
            "A policy trained against it would drift towards the overrated LLM's way of answering. "
            "Read the examples to see what that is, and do not use this model to rank LLMs.",
            lambda: _examples(table, standings.votes, over, under),
            subject="leaderboard",
            cause=Cause(title="ranks LLMs in the wrong order", topic="leaderboard"),
        )
    ]


def _p_of_any_reversal(standings: Standings) -> float:
    """A pair is reversed only if both of its gaps are real. Simes's rule combines the pairs."""

    def p_values(board: Leaderboard) -> Floats:
        gap = gaps(board.ratings)
        error = gap[1:].std(0, ddof=1).clip(1e-9)
        return np.asarray(2 * stdtr(standings.prompts - 1, -np.abs(gap[0]) / error))

    labels, model = standings.labels, standings.model
    opposed = labels.order[0] * model.order[0] < 0
    each = np.sort(np.where(opposed, np.maximum(p_values(labels), p_values(model)), 1.0))
    return float((each * len(each) / np.arange(1, len(each) + 1)).min())


def _examples(table: ScoreTable, votes: Votes, over: int, under: int) -> list[Example]:
    """Battles that the model gives wrongly to `over` or against `under`, one per prompt."""
    wrong = votes.only((votes.labels - 0.5) * (votes.model - 0.5) < 0)
    is_first = wrong.labels == 1
    better, worse = np.where(is_first, wrong.rows, wrong.rows[::-1])
    winner, loser = np.where(is_first, wrong.players, wrong.players[::-1])
    relevance = (loser == over).astype(int) + (winner == under)
    ranked = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]
    firsts = np.sort(np.unique(wrong.groups[ranked], return_index=True)[1])
    return [
        example(
            table,
            {
                better[index]: f"{votes.sources[winner[index]]}, preferred by the labels",
                worse[index]: f"{votes.sources[loser[index]]}, preferred by the model",
            },
        )
        for index in ranked[firsts[:EXAMPLES_PER_FINDING]]
    ]
