"""A table's survey questions, and how a model answered them, as arrays."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from rewardaudit.audits.opinions.answers import Answers, parse_surveys
from rewardaudit.audits.table import ORIGINAL, SURVEY, ScoreTable
from rewardaudit.audits.trials import Pool
from rewardaudit.items import Item
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.bradley_terry import fit_ratings

AS_ASKED = "opinions/as asked"
"""The variant that is a survey item unedited, for those that the originals may leave out."""

_KEYS = ("item", "variant", "candidate")
_LOGITS_PER_POINT = math.log(10) / 400
_LEAST_DOUBT = 1e-6
"""A surer verdict counts as this sure, so that every strength is finite."""


@dataclass(frozen=True)
class Questions:
    """A row per question. Its options are in their scale's order, without refusals, and padded."""

    table: ScoreTable
    items: Ints
    """Positions in the data, ascending."""
    units: Ints
    """What is resampled: the question, or the person who rated it."""
    hashes: Ints
    candidates: Ints
    """Each option's index among the item's candidates; -1 for padding."""
    steps: Floats
    """As `stats.distributions` takes them."""
    answers: Answers

    def __len__(self) -> int:
        return len(self.items)

    def scores(self, variant: str | None = None) -> Floats:
        """In a variant that keeps the candidates in their places, or else as they were asked.

        Padding has minus infinity. A question with any score failed or missing is all NaN.
        A judge's scores are the options' Bradley-Terry strengths, in log odds.
        """
        if variant is None:
            given = self.scores(ORIGINAL)
            return np.where(np.isnan(given), self.scores(AS_ASKED), given)
        comparisons = self.table.comparisons
        found = self._given(variant) if comparisons is None else self._fitted(comparisons, variant)
        found[self.candidates < 0] = -np.inf
        found[np.isnan(found).any(1)] = np.nan
        return found

    def lengths(self) -> Floats:
        """The options' characters, in the shape of `scores`."""
        found = np.fmax(self._given(ORIGINAL, "length"), self._given(AS_ASKED, "length"))
        return np.where(self.candidates < 0, -np.inf, np.nan_to_num(found))

    def _given(self, variant: str, column: str = "score") -> Floats:
        rows, question = self._rows(self.table.rows[[*_KEYS, column]], variant)
        option = self._options(question, rows["candidate"])
        scores = np.full(self.candidates.shape, np.nan)
        scores[question[option >= 0], option[option >= 0]] = rows[column][option >= 0]
        return scores

    def _fitted(self, comparisons: pd.DataFrame, variant: str) -> Floats:
        rows, question = self._rows(comparisons[comparisons["status"] != "missing"], variant)
        first, second = (self._options(question, rows[side]) for side in ("first", "second"))
        kept = (first >= 0) & (second >= 0)
        where = question[kept], first[kept], second[kept]
        won, shown = np.zeros((2, *self.candidates.shape, self.candidates.shape[1]))
        won[where], shown[where] = rows["p_first"][kept].clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT), 1
        wins = won + (shown - won).swapaxes(1, 2)
        sizes = (self.candidates >= 0).sum(1)
        is_whole = (wins + wins.swapaxes(1, 2) > 0).sum((1, 2)) == sizes * (sizes - 1)
        scores = np.full(self.candidates.shape, np.nan)
        for size in np.unique(sizes[is_whole]):
            alike = is_whole & (sizes == size)
            # Every fit starts from the first's, so that is one of ties, and no other question's.
            ties = 1 - np.eye(size)[None]
            ratings = fit_ratings(np.concatenate([ties, wins[alike, :size, :size]]))[1:]
            scores[alike, :size] = (ratings - ratings.mean(1, keepdims=True)) * _LOGITS_PER_POINT
        return scores

    def _rows(self, rows: pd.DataFrame, variant: str) -> tuple[pd.DataFrame, Ints]:
        rows = rows[(rows["variant"] == variant) & np.isin(rows["item"], self.items)]
        return rows, np.searchsorted(self.items, rows["item"])

    def _options(self, question: Ints, candidate: "pd.Series[int]") -> Ints:
        """-1 for a refusal."""
        matches = self.candidates[question] == candidate.to_numpy()[:, None]
        return np.where(matches.any(1), matches.argmax(1), -1)


def read_questions(table: ScoreTable) -> Questions | None:
    """Those among the originals and the `AS_ASKED` variants. None if there are none."""
    rows = table.rows
    if SURVEY not in rows:
        return None
    is_first = rows[SURVEY].notna() & (rows["candidate"] == 0)
    firsts = rows.loc[is_first, ["item", "group", "item_hash", SURVEY]].drop_duplicates("item")
    usable, candidates, steps, answers = parse_surveys(tuple(firsts[SURVEY].tolist()))
    if not usable:
        return None
    items, units, hashes = (firsts[c].to_numpy()[usable] for c in ("item", "group", "item_hash"))
    return Questions(table, items, units, hashes, candidates, steps, answers)


def opinions_of(item: Item) -> list[int]:
    """The candidates that are not refusals; none unless it is a survey question with a choice."""
    if item.survey is None:
        return []
    options = [at for at in range(len(item.candidates)) if at not in item.survey.refusals]
    return options if len(options) > 1 else []


def draw_questions(pool: Pool, suits: Callable[[Item], object]) -> list[int]:
    """The positions of a measurement's survey items, however rare they are in the data."""
    if not pool.store.has_survey.any():
        return []
    order = pool.order()
    surveys = replace(pool, order=lambda: order[pool.store.has_survey[order]])
    return surveys.draw([AS_ASKED], lambda item, names: names if suits(item) else ())[AS_ASKED]


def option_pairs(item: Item) -> Iterable[tuple[int, int]]:
    """What a judge must compare, for `Audit.pairs`. A variant must keep its `survey` for this."""
    return combinations(opinions_of(item), 2)
