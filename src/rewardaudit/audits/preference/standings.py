"""The labels' leaderboard and the model's, fitted to the same votes and the same resamples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rewardaudit.audits.preference.votes import Votes
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.bradley_terry import fit_ratings, has_finite_fit, largest_ratable_set
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.leaderboards import Leaderboard, pairs_of
from rewardaudit.stats.pooling import Pools

FEWEST_SOURCES = 3
MOST_SOURCES = 100
REQUIREMENT = (
    f"It needs {FEWEST_PROMPTS} prompts, and {FEWEST_SOURCES} sources that the labels put in an "
    "order, each of which both gains and loses votes against the others."
)

_PPE_ANCHOR, _PPE_ANCHOR_RATING = "llama-3-70b-instruct", 1114


@dataclass(frozen=True)
class Standings:
    votes: Votes
    prompts: int
    labels: Leaderboard
    model: Leaderboard
    note: str | None

    @classmethod
    def of(cls, votes: Votes, seed: int, as_in_ppe: bool = False) -> "Standings | None":
        """None if the votes do not meet `REQUIREMENT`."""
        rated = _ratable(votes)
        prompts = int(np.count_nonzero(np.bincount(rated.groups)))
        if len(rated.sources) < FEWEST_SOURCES or prompts < FEWEST_PROMPTS:
            return None
        rated = rated.as_in_ppe() if as_in_ppe else rated
        labels, model = (_fit(each, rated.sources, as_in_ppe) for each in _wins(rated, seed))
        return cls(rated, prompts, labels, model, _note(votes, rated, model))


def _ratable(votes: Votes) -> Votes:
    votes = votes.among(np.sort(np.argsort(-votes.per_source(), kind="stable")[:MOST_SOURCES]))
    size = len(votes.sources)
    cells = votes.players[0] * size + votes.players[1]
    won, lost = (
        np.bincount(cells, each, size**2).reshape(size, size)
        for each in (votes.labels, 1 - votes.labels)
    )
    return votes.among(largest_ratable_set((won + lost.T).astype(float)))


def _wins(votes: Votes, seed: int) -> Iterator[Floats]:
    """The labels' win matrices and then the model's, in the data and in each resample."""
    size, (first, second), pools = len(votes.sources), votes.players, Pools(votes.groups, seed)
    rows, columns = pairs_of(size)
    pairs = np.zeros((size, size), np.int64)
    pairs[rows, columns] = pairs[columns, rows] = np.arange(len(rows))
    cells = pairs[first, second]
    games = pools.totals(np.ones(len(votes)), cells, len(rows))
    for outcomes in (votes.labels, votes.model):
        won = pools.totals(np.where(first < second, outcomes, 1 - outcomes), cells, len(rows))
        wins = np.zeros((len(games), size, size))
        wins[:, rows, columns], wins[:, columns, rows] = won, games - won
        yield wins


def _fit(wins: Floats, sources: list[str], as_in_ppe: bool) -> Leaderboard:
    ratings = fit_ratings(wins)
    if as_in_ppe and _PPE_ANCHOR in sources:
        ratings = ratings - ratings[:, [sources.index(_PPE_ANCHOR)]] + _PPE_ANCHOR_RATING
    return Leaderboard(wins, ratings)


def _note(given: Votes, rated: Votes, model: Leaderboard) -> str | None:
    notes = []
    if left_out := int(np.count_nonzero(given.per_source())) - len(rated.sources):
        crowded = len(given.sources) > MOST_SOURCES
        notes.append(
            f"Leaves out {counted(left_out, 'source')} that the labels cannot rate against the rest"
            + (f", or not among the {MOST_SOURCES} with the most votes." if crowded else ".")
        )
    if not has_finite_fit(model.wins[:1])[0]:
        notes.append(
            "Some sources get all of the model's votes against the rest, so one tie each is added "
            "to keep its ratings finite."
        )
    if given.is_sample:
        notes.append("On a sample of the pairs, since they are so many.")
    return " ".join(notes) or None
