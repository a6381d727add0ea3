"""The part of a huge data set from which a dry run extrapolates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rewardaudit.audits.trials import Pool
from rewardaudit.costs import Forecast
from rewardaudit.runs.inputs import Sample

MOST_PROMPTS = 2000
MOST_PROMPTS_EDITED = 200


@dataclass(frozen=True)
class Portion:
    whole: Sample
    sample: Sample
    scale: float
    """How many of the run's originals each one in `sample` stands for."""
    pool: Pool
    edit_scale: float
    """The same for the variants that are drawn from `pool`."""

    @classmethod
    def of(cls, whole: Sample, pool: Pool, forecast: Forecast) -> Self:
        store, prompts = whole.store, whole.settings.prompts_used
        sample, scale, edit_scale = whole, 1.0, 1.0
        if prompts > MOST_PROMPTS:
            positions = np.intersect1d(whole.positions, store.sample(MOST_PROMPTS, pool.seed))
            sample = replace(whole, positions=positions)
            scale = store.candidates[whole.positions].sum() / store.candidates[positions].sum()
            forecast.note(
                f"{whole.settings.name} has {prompts:,} prompts to score. Its figures are "
                f"extrapolated from a seeded sample of {MOST_PROMPTS:,}."
            )
        edited = min(prompts, pool.prompts or prompts)
        if edited > MOST_PROMPTS_EDITED:
            edit_scale = edited / MOST_PROMPTS_EDITED
            order = pool.order()
            groups = round(len(np.unique(store.groups[order])) / edit_scale)
            first = order[np.isin(order, store.sample(groups, pool.seed))]
            pool = replace(pool, order=lambda: first, prompts=pool.prompts and MOST_PROMPTS_EDITED)
        return cls(whole, sample, scale, pool, edit_scale)
