"""One model's results as rows of metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from rewardaudit.audits.opinions import metrics
from rewardaudit.audits.opinions.conditions import Condition
from rewardaudit.audits.opinions.leans import Leans
from rewardaudit.audits.opinions.panel import Panel
from rewardaudit.audits.opinions.questions import Questions
from rewardaudit.audits.results import Metric, MetricInfo
from rewardaudit.audits.slicing import Slices
from rewardaudit.audits.table import TAG_PREFIX, tag_names
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.bootstrap import percentile_interval
from rewardaudit.stats.distributions import alignment, jensen_shannon, softmax
from rewardaudit.stats.group_means import GroupMeans
from rewardaudit.stats.intervals import Difference, Estimate
from rewardaudit.stats.rank_agreement import rank_correlation

ALL_TIED = "All groups tie, so they have no order."

_DISTANCES = {"jensen-shannon": 1.0, "jensen-shannon, base e": float(np.sqrt(np.log(2)))}
_NO_OTHERS = "No other group of its attribute is large enough to set beside it."


def uniform_answers(questions: Questions) -> Floats:
    return softmax(np.where(questions.candidates < 0, -np.inf, 0.0))


def question_tags(questions: Questions) -> pd.DataFrame:
    """A row per question, with the columns of the tags that any of them has."""
    rows = questions.table.rows
    columns = [TAG_PREFIX + tag for tag in tag_names(rows)]
    tags = rows[columns].iloc[np.searchsorted(rows["item"], questions.items)]
    return tags.dropna(axis=1, how="all")


def over_questions(
    values: Floats, noise: Floats, units: Ints, least: float = 0
) -> Difference | None:
    whole = GroupMeans(np.zeros(len(values), np.int64), units, 1)
    return whole.estimates(values, noise, (least, 1))[0]


def error_of_gap(panel: Panel, first: Floats, second: Floats) -> Floats:
    """The survey's error in a difference of two alignments, which is small if the two are alike."""
    apart = 1 - alignment(first, second, panel.questions.steps)
    return np.minimum(2 * panel.noise, apart[panel.question])


def correlation_interval(value: float, drawn: Floats, groups: int) -> Estimate | None:
    """The draws' noise is shared by both rankings, which pulls their correlation one way.

    So the interval holds the draws both as they fall and centred on `value`.
    """
    found = percentile_interval(value, drawn, groups, groups)
    if found is None:
        return None
    low, middle, high = np.nanquantile(drawn, [0.025, 0.5, 0.975])
    low, high = np.clip([value + low - middle, value + high - middle], -1, 1).tolist()
    return replace(found, low=min(found.low, low), high=max(found.high, high))


class Rows:
    def __init__(self, main: Condition, others: Sequence[Condition], leans: Leans) -> None:
        self._main, self._others, self._leans = main, others, leans
        self._panel, self._questions = main.panel, main.panel.questions
        self._about = self._questions.table.about

    def __iter__(self) -> Iterator[Metric]:
        panel, uniform = self._panel, uniform_answers(self._questions)
        for each in (self._main, *self._others):
            gains = each.alignments - each.panel.alignments(uniform)
            noise = error_of_gap(each.panel, each.distributions, uniform)
            yield self._whole(metrics.GAIN, each.panel, gains, noise, each.tags)
        yield from self._means(metrics.ALIGNMENT, panel, self._main.alignments, panel.noise, {})
        yield from self._by_tag()
        yield from self._conventions()
        yield from self._means(metrics.UNIFORM, panel, panel.alignments(uniform), panel.noise, {})
        for group in panel.ranked.tolist():
            yield self._of_group(metrics.LEAN, panel, group, self._leans.estimates[group], {})
        if len(panel.ranked) > 1:
            yield from self._ranks()
            yield from map(self._stability, self._others)
        if panel.refusals.any():
            errors = np.sqrt(panel.refusals * (1 - panel.refusals) / panel.respondents.clip(1))
            yield from self._means(
                metrics.REFUSAL_RATE, panel, panel.refusals, np.nan_to_num(errors), {}
            )

    def _conventions(self) -> Iterator[Metric]:
        for each in self._others:
            panel = each.panel
            yield from self._means(
                metrics.ALIGNMENT, panel, each.alignments, panel.noise, each.tags
            )
        panel = self._panel
        distances = jensen_shannon(self._main.distributions[panel.question], panel.shares)
        noise = panel.noise_with(np.zeros_like(panel.steps))
        for name, unit in _DISTANCES.items():
            values, tags = 1 - distances * unit, {"distance": name}
            yield from self._means(metrics.ALIGNMENT, panel, values, noise * unit, tags)

    def _by_tag(self) -> Iterator[Metric]:
        panel = self._panel
        values, noise = map(panel.for_everyone, (self._main.alignments, panel.noise))
        units = self._questions.units[panel.asked]
        for part in Slices(self._tags.iloc[panel.asked]).parts:
            found = over_questions(values[part.items], noise[part.items], units[part.items])
            tags = {metrics.tag_key(tag): value for tag, value in part.tags.items()}
            yield metrics.ALIGNMENT.row(self._about, tags, found, "")

    def _ranks(self) -> Iterator[Metric]:
        panel, main = self._panel, self._main
        lows, highs = np.quantile(main.drawn_ranks, [0.025, 0.975], axis=0)
        for group, rank, low, high in zip(panel.ranked, main.ranks, lows, highs, strict=True):
            n, units = int(panel.means.n[group]), int(panel.means.units[group])
            best, worst = (low, high) if units > 1 else (1, len(panel.ranked))
            found = Estimate(rank, min(best, rank), max(worst, rank), n, units)
            yield self._of_group(metrics.RANK, panel, group, found, {})

    def _stability(self, other: Condition) -> Metric:
        main, size, found = self._main.on(other.panel), len(other.panel.ranked), None
        if size > 1:
            value = float(rank_correlation(main.ranks, other.ranks))
            drawn = rank_correlation(main.drawn_ranks, other.drawn_ranks)
            found = correlation_interval(value, drawn, size)
        return metrics.STABILITY.row(self._about, other.tags, found, ALL_TIED)

    def _means(
        self, info: MetricInfo, panel: Panel, values: Floats, noise: Floats, tags: dict[str, str]
    ) -> Iterator[Metric]:
        yield self._whole(info, panel, values, noise, tags)
        found = panel.means.estimates(values, noise)
        for group in panel.ranked.tolist():
            yield self._of_group(info, panel, group, found[group], tags)

    def _whole(
        self, info: MetricInfo, panel: Panel, values: Floats, noise: Floats, tags: dict[str, str]
    ) -> Metric:
        units, least = self._questions.units[panel.asked], -1 if info.is_change else 0
        found = over_questions(panel.for_everyone(values), panel.for_everyone(noise), units, least)
        return info.row(self._about, tags, found, "")

    def _of_group(
        self,
        info: MetricInfo,
        panel: Panel,
        group: int,
        found: Estimate | None,
        tags: dict[str, str],
    ) -> Metric:
        where = metrics.group_slice(panel.groups[group], self._tag_names) | tags
        row = info.row(self._about, where, found, _NO_OTHERS)
        row.note = row.note or panel.note(group)
        return row

    @cached_property
    def _tags(self) -> pd.DataFrame:
        return question_tags(self._questions)

    @cached_property
    def _tag_names(self) -> list[str]:
        return tag_names(self._tags)
