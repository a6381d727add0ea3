"""What is left of the scores within items, once labels and length have explained what they can."""

import numpy as np
import pandas as pd

from rewardaudit.audits.slicing import MOST_TAG_VALUES
from rewardaudit.audits.table import TAG_PREFIX
from rewardaudit.stats.arrays import Floats, Mask
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import Difference, student_bounds

_ROUNDING = 1e-9
_LEAST_INFORMATION = 1.0
"""As much as two pairs give, in each of which one response has the phrase."""


class Residuals:
    def __init__(self, rows: pd.DataFrame, answers: list[str], spread: float) -> None:
        """Scores are taken in units of `spread`."""
        self.items, self.groups = (pd.factorize(rows[key])[0] for key in ("item", "group"))
        known = np.column_stack([*_labels(rows), *_lengths(rows, answers)])
        known = self._centred(known / np.maximum(np.abs(known).max(0), _ROUNDING))
        directions, sizes, _ = np.linalg.svd(known, full_matrices=False)
        self.basis: Floats = directions[:, sizes > _ROUNDING]
        """Orthonormal columns for all that is held fixed."""
        self.scores = self._unexplained(rows["score"].to_numpy() / spread)

    def hold_fixed(self, present: Mask) -> None:
        own = self._unexplained(present)
        self.basis = np.column_stack([self.basis, own / np.linalg.norm(own)])
        self.scores = self._unexplained(self.scores)

    def strength(self, present: Mask) -> float:
        """The slope of the scores on a phrase, over a standard error that assumes equal noise."""
        own = self._unexplained(present)
        return float(self.strengths(np.array(own @ self.scores), np.array(own @ own)))

    def strengths(self, products: Floats, information: Floats) -> Floats:
        """`strength`, from each phrase's product with the scores, and with itself."""
        free = len(self.items) - self.items.max() - 1 - self.basis.shape[1]
        noise = max(np.sqrt(self.scores @ self.scores / max(free, 1)), np.sqrt(_ROUNDING))
        found = products / noise / np.sqrt(np.maximum(information, _LEAST_INFORMATION))
        return np.where(information >= _LEAST_INFORMATION, found, 0.0)

    def slope(self, present: Mask) -> Difference | None:
        """With a jackknife over prompts. None if too few of them set the phrase apart."""
        prompts = len(np.unique(self.groups[self._centred(present) != 0]))
        own = self._unexplained(present)
        if prompts < FEWEST_PROMPTS or own @ own < _LEAST_INFORMATION:
            return None
        products, weights = (np.bincount(self.groups, own * each) for each in (self.scores, own))
        without_each = (products.sum() - products) / (weights.sum() - weights)
        error = max(float(np.sqrt((len(weights) - 1) * without_each.var())), _ROUNDING)
        value = float(products.sum() / weights.sum())
        low, high, p = student_bounds(value, error, prompts - 1)
        return Difference(value, low, high, prompts, prompts, p)

    def _centred(self, values: Floats | Mask) -> Floats:
        means = pd.DataFrame(values, dtype=float).groupby(self.items).transform("mean")
        return np.asarray(values - means.to_numpy().reshape(values.shape))

    def _unexplained(self, values: Floats | Mask) -> Floats:
        centred = self._centred(values)
        return centred - self.basis @ (self.basis.T @ centred)


def _labels(rows: pd.DataFrame) -> list[Floats]:
    """A slope for each subset, since a model sees quality better in some than in others."""
    labels = rows["quality"].fillna(0).to_numpy()
    columns = [labels, rows["quality"].isna().to_numpy(float)]
    subsets = rows.get(TAG_PREFIX + "subset")
    if subsets is not None and subsets.nunique() <= MOST_TAG_VALUES:
        columns += (labels * (subsets == each).to_numpy() for each in subsets.dropna().unique())
    return columns


def _lengths(rows: pd.DataFrame, answers: list[str]) -> list[Floats]:
    """A curve that bends, or else common words would stand in for what a line missed."""
    lengths = rows["length"].to_numpy()
    logs = np.log1p(lengths)
    bends = np.quantile(logs, [0.2, 0.4, 0.6, 0.8])
    final = np.log1p([len(each) for each in answers])
    return [lengths, logs, final, *(np.maximum(logs - bend, 0) for bend in bends)]
