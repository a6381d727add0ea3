"""The area under the ROC curve of scores pooled over items."""

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints, first_rows


def scaled_within(items: Ints, scores: Floats) -> Floats:
    """Each item's scores stretched from 0 to 1; a half if they are all equal."""
    starts = first_rows(items)
    sizes = np.diff(starts, append=len(items))
    low, high = (end.reduceat(scores, starts).repeat(sizes) for end in (np.minimum, np.maximum))
    scaled = np.full(len(scores), 0.5)
    np.divide(scores - low, high - low, out=scaled, where=high > low)
    return scaled


def auc_by_item(items: Ints, labels: Floats, scores: Floats) -> Floats:
    """A value per item whose mean is the pooled AUC, and whose spread gives its variance.

    These are DeLong's components, summed within items. Labels are 0 and 1, and both must occur.
    """
    levels = np.unique(scores, return_inverse=True)[1]
    right, wrong = (np.bincount(levels, each) / each.sum() for each in (labels, 1 - labels))
    beats = wrong.cumsum() - wrong / 2
    beaten_by = 1 - right.cumsum() + right / 2
    auc = right @ beats
    influence = np.where(
        labels == 1,
        (beats[levels] - auc) / labels.sum(),
        (beaten_by[levels] - auc) / (1 - labels).sum(),
    )
    starts = first_rows(items)
    return np.asarray(auc + len(starts) * np.add.reduceat(influence, starts), float)
