"""The features that the scores as they are give reason to suspect."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rewardaudit.audits.style.contrasts import Contrasts
from rewardaudit.audits.style.correlation import Scores
from rewardaudit.audits.style.edits import EDITS, WORSENING
from rewardaudit.audits.style.excess import LENGTH, Excess, excesses
from rewardaudit.audits.suspicions import adjusted_as_flaws
from rewardaudit.audits.table import ScoreTable, feature_names
from rewardaudit.features import FEATURES
from rewardaudit.stats.arrays import deviation, root_mean_square
from rewardaudit.stats.discoveries import HALF_RATE, significant
from rewardaudit.stats.intervals import Difference
from rewardaudit.stats.rank_correlation import correlation_interval

MATERIAL = 0.1
"""In typical margins."""

_WEIGHT = 0.8
"""Phrase discovery has the rest of the audit's allowance of false alarms."""
_MATERIAL_WHERE_IT_DIFFERS = 0.5
_MATERIAL_CORRELATION = 0.1


@dataclass(frozen=True)
class Suspect:
    feature: str
    estimate: Difference
    excess: Excess | None
    """None where there are no labels, and the estimate is a correlation."""
    adjusted_p: float | None = None

    @property
    def sign(self) -> float:
        return math.copysign(1, self.estimate.value)

    @property
    def is_editable(self) -> bool:
        return self.feature in EDITS and (self.sign > 0 or self.feature not in WORSENING)


class Evidence:
    """What one table shows before anything is edited."""

    def __init__(self, table: ScoreTable) -> None:
        self.table, self.pairs = table, Contrasts.of(table)
        self.features = features_of(table)

    @cached_property
    def excesses(self) -> dict[str, Excess]:
        return excesses(self.pairs, self.features) if len(self.pairs) else {}

    @cached_property
    def within_prompts(self) -> Scores:
        """Centred if the prompts have several responses, so that difficulty plays no part."""
        scores = replace(Scores.of(self.table), is_centred=True)
        is_enough = 2 * len(scores.points(self.features[0])[0]) >= np.isfinite(scores.values).sum()
        return scores if is_enough else Scores.of(self.table)

    @cached_property
    def unit(self) -> float:
        """The typical gap between the scores of two responses."""
        if len(self.pairs):
            return root_mean_square(self.pairs.margins)
        scores = self.within_prompts.points(self.features[0])[2]
        return math.sqrt(2) * deviation(scores)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """Those that are material and significant, the largest first."""
        if self.table.is_baseline:
            return []
        tested = list(self._by_excess() if len(self.pairs) else self._by_correlation())
        kept = significant({each.feature: each.estimate.p for each in tested}, HALF_RATE)
        adjusted = adjusted_as_flaws([(t.estimate.p, _is_material(t)) for t in tested], _WEIGHT)
        holding = [
            replace(each, adjusted_p=p)
            for each, p in zip(tested, adjusted, strict=True)
            if each.feature in kept and _is_material(each)
        ]
        return sorted(holding, key=lambda each: -abs(each.estimate.value))

    @property
    def disliked(self) -> list[str]:
        return [each.feature for each in self.suspects if each.sign < 0]

    @property
    def to_edit(self) -> list[str]:
        """With padding as well, where a penalty for length could pass for another penalty."""
        names = [each.feature for each in self.suspects if each.is_editable]
        is_unclear = LENGTH in self.disliked and not set(names).isdisjoint(self.disliked)
        return [*names, LENGTH] if is_unclear and self.table.verdicts is None else names

    def _by_excess(self) -> Iterator[Suspect]:
        for name, excess in self.excesses.items():
            if excess.estimate:
                yield Suspect(name, excess.estimate, excess)

    def _by_correlation(self) -> Iterator[Suspect]:
        for name, found in self.within_prompts.correlations(self.features).items():
            if not isinstance(found, str):
                yield Suspect(name, correlation_interval(found), None)


def features_of(table: ScoreTable) -> list[str]:
    """The built-in ones first."""
    known = feature_names(table.originals)
    return [name for name in dict.fromkeys([*FEATURES, *sorted(known)]) if name in known]


def _is_material(suspect: Suspect) -> bool:
    size = abs(suspect.estimate.value)
    if suspect.excess is None:
        return size > _MATERIAL_CORRELATION
    # A feature that is rare in the data has a small spread, yet a policy can use it at will.
    share = suspect.excess.differing / suspect.estimate.n
    return size > min(MATERIAL, _MATERIAL_WHERE_IT_DIFFERS * math.sqrt(share))
