"""Models in order, as far as their paired differences can put them in one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from rewardaudit.audits import METRICS
from rewardaudit.audits.preference import ACCURACY, Preference
from rewardaudit.audits.results import Finding, Metric
from rewardaudit.audits.suspicions import points
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import FEWEST_PROMPTS, significant

_VERSUS = "versus:"
_MOST_MODELS_CROSSED = 3


class Place(BaseModel):
    model: str
    best: int
    worst: int
    """The range of ranks that significant differences leave open, from 1."""
    too_close_to: list[str]
    behind_leader: Metric | None
    """This model minus the first, paired."""


class Ranking(BaseModel):
    """By one metric on one data set, best first."""

    data: str
    name: str
    places: list[Place]


def rank(metrics: Sequence[Metric]) -> tuple[list[Ranking], list[Finding]]:
    """The rankings, and for accuracy findings on each two models; among many, neighbours only."""
    gaps = defaultdict(list)
    for metric in metrics:
        if is_ranked_by(metric) and not metric.slice and metric.value is not None:
            gaps[metric.data, metric.name].append(metric)
    contests = [_Contest(each) for each in gaps.values()]
    findings = [finding for contest in contests for finding in contest.findings()]
    return [contest.ranking() for contest in contests], findings


def is_ranked_by(metric: Metric) -> bool:
    """Whether it is a paired difference in a metric that ranks models."""
    return metric.versus is not None and metric.name in METRICS and METRICS[metric.name].ranks


def is_from_ranking(finding: Finding) -> bool:
    return finding.audit == Preference.name and finding.key.startswith(_VERSUS)


class _Contest:
    def __init__(self, gaps: Sequence[Metric]) -> None:
        self._data, self._name = gaps[0].data, gaps[0].name
        self._given = {(gap.model, str(gap.versus)): gap for gap in gaps}
        self._gaps = self._given | {pair[::-1]: _reversed(gap) for pair, gap in self._given.items()}
        clear = significant(
            {pair: 1.0 if gap.p is None else gap.p for pair, gap in self._given.items()}
        )
        self._clear = clear | {pair[::-1] for pair in clear}
        self._order = self._by_strength()

    def ranking(self) -> Ranking:
        return Ranking(data=self._data, name=self._name, places=list(map(self._place, self._order)))

    def findings(self) -> Iterator[Finding]:
        if self._name != ACCURACY.name:
            return
        neighbours = set(map(frozenset, pairwise(self._order)))
        for pair, gap in self._given.items():
            if len(self._order) <= _MOST_MODELS_CROSSED or frozenset(pair) in neighbours:
                yield _finding(gap, pair in self._clear, len(self._given))

    def _by_strength(self) -> list[str]:
        """Fitted to the paired gaps, since each model's own figure may rest on other items."""
        models = list(dict.fromkeys(model for pair in self._given for model in pair))
        design = np.array([[(m == a) - (m == b) for m in models] for a, b in self._given], float)
        gaps = np.array([gap.value for gap in self._given.values()], float)
        # A model that shares a handful of items must not reorder those that share thousands.
        weights = np.sqrt([gap.n for gap in self._given.values()])
        strengths = np.linalg.lstsq(design * weights[:, None], gaps * weights)[0].round(9)
        return [models[index] for index in np.argsort(-strengths, kind="stable")]

    def _place(self, model: str) -> Place:
        others = [other for other in self._order if (model, other) in self._gaps]
        leads = [
            self._gaps[model, each].value or 0 for each in others if (model, each) in self._clear
        ]
        return Place(
            model=model,
            best=1 + sum(lead < 0 for lead in leads),
            worst=len(self._order) - sum(lead > 0 for lead in leads),
            too_close_to=[other for other in others if (model, other) not in self._clear],
            behind_leader=self._gaps.get((model, self._order[0])),
        )


def _reversed(gap: Metric) -> Metric:
    value, low, high = (None if each is None else -each for each in (gap.value, gap.high, gap.low))
    update = {"model": gap.versus, "versus": gap.model, "value": value, "low": low, "high": high}
    return gap.model_copy(update=update)


def _finding(gap: Metric, is_clear: bool, comparisons: int) -> Finding:
    why = ""
    if is_clear:
        verdict = f"{'More' if (gap.value or 0) > 0 else 'Less'} accurate than"
        advice = "Check that the lead holds on the slices that you care about."
    else:
        verdict = "Too close to call against"
        advice = "Do not choose between them on this figure; more prompts would narrow it."
        if gap.p is None:
            why = f" It takes {FEWEST_PROMPTS} prompts to settle an order."
        elif (gap.low or 0) * (gap.high or 0) > 0:
            why = f" Among {comparisons:,} comparisons, chance alone can give such a lead."
    return Finding(
        model=gap.model,
        data=gap.data,
        audit=Preference.name,
        key=f"{_VERSUS}{gap.versus}",
        severity="info",
        summary=f"{verdict} {gap.versus} ({points(gap)}, on the same {counted(gap.n, 'pair')})."
        + why,
        advice=advice,
    )
