"""Several models side by side, on the questions and groups that all of them have."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from rewardaudit.audits.opinions import metrics
from rewardaudit.audits.opinions.answers import Group
from rewardaudit.audits.opinions.conditions import Condition, is_scored
from rewardaudit.audits.opinions.estimates import (
    ALL_TIED,
    correlation_interval,
    error_of_gap,
    over_questions,
    question_tags,
)
from rewardaudit.audits.opinions.panel import Panel
from rewardaudit.audits.opinions.questions import read_questions
from rewardaudit.audits.plots import Rank, Ranks
from rewardaudit.audits.results import Analysis, Metric
from rewardaudit.audits.table import ScoreTable, tag_names
from rewardaudit.plurals import counted
from rewardaudit.stats.bootstrap import percentile_interval
from rewardaudit.stats.rank_agreement import friedman, rank_correlation, ranks


def compare_models(
    tables: Sequence[ScoreTable], matches: Sequence[tuple[ScoreTable, ScoreTable]]
) -> Analysis:
    """Figures of two models are given for the `matches`, and those of all for all the `tables`."""
    models = _on_shared_questions(tables)
    if len(models) < 2:
        return Analysis()
    places = {each.panel.questions.table: at for at, each in enumerate(models)}
    pairs = [(places[a], places[b]) for a, b in matches if {a, b} <= places.keys()]
    analysis = Analysis(metrics=[_difference(models[a], models[b]) for a, b in pairs])
    listed = [[each.panel.groups[at] for at in each.panel.ranked] for each in models]
    shared = set.intersection(*map(set, listed))
    if len(shared) > 1:
        standings = _Standings(models, [group for group in listed[0] if group in shared])
        analysis.metrics += standings.metrics(pairs)
        analysis.plots += standings.heat_map()
    return analysis


def _on_shared_questions(tables: Sequence[ScoreTable]) -> list[Condition]:
    read = ((each, each.scores()) for each in map(read_questions, tables) if each is not None)
    scored = [(each, scores) for each, scores in read if is_scored(scores).any()]
    if len(scored) < 2:
        return []
    shared = reduce(np.intersect1d, (each.hashes[is_scored(scores)] for each, scores in scored))
    models = [
        Condition({}, Panel(each, is_scored(scores) & np.isin(each.hashes, shared)), scores)
        for each, scores in scored
    ]
    return [each for each in models if len(each.panel.asked)]


def _difference(first: Condition, second: Condition) -> Metric:
    """Both are set against the first's survey, so that only the models differ."""
    panel, ours, theirs = first.panel, first.panel.questions, second.panel.questions
    scored = np.flatnonzero(is_scored(second.scores))
    scored = scored[np.argsort(theirs.hashes[scored], kind="stable")]
    same = scored[np.searchsorted(theirs.hashes[scored], ours.hashes).clip(max=len(scored) - 1)]
    if np.array_equal(ours.hashes, theirs.hashes):  # Which keeps twin questions apart.
        same = np.arange(len(ours))
    matches = ours.candidates[:, :, None] == theirs.candidates[same][:, None, :]
    other = (matches * second.distributions[same][:, None, :]).sum(2)
    gaps = panel.for_everyone(first.alignments - panel.alignments(other))
    noise = panel.for_everyone(error_of_gap(panel, first.distributions, other))
    found = over_questions(gaps, noise, ours.units[panel.asked], least=-1)
    return metrics.ALIGNMENT.row(ours.table.against(theirs.table), {}, found, "")


class _Standings:
    def __init__(self, models: Sequence[Condition], groups: list[Group]) -> None:
        self._panel, self._groups = models[0].panel, groups
        self._tables = [each.panel.questions.table for each in models]
        places = [[each.panel.groups.index(group) for group in groups] for each in models]
        both = list(zip(models, places, strict=True))
        self._notes = [self._panel.note(at) for at in places[0]]
        self._ranks = ranks(np.stack([each.levels[at] for each, at in both]))
        self._drawn = ranks(np.stack([each.drawn_levels[:, at] for each, at in both]))
        self._pairs = list(combinations(range(len(models)), 2))
        self._rhos = np.array([rank_correlation(*self._ranks[[a, b]]) for a, b in self._pairs])
        self._friedman = friedman(self._ranks)

    def metrics(self, pairs: Sequence[tuple[int, int]]) -> Iterator[Metric]:
        models, size = len(self._tables), len(self._groups)
        drawn = np.stack([rank_correlation(*self._drawn[[a, b]]) for a, b in self._pairs])
        for a, b in pairs:
            at = self._pairs.index((min(a, b), max(a, b)))
            about = self._tables[a].against(self._tables[b])
            found = correlation_interval(self._rhos[at], drawn[at], size)
            yield metrics.AGREEMENT.row(about, {}, found, ALL_TIED)
        agreement = correlation_interval(self._rhos.mean(), drawn.mean(0), size)
        tags = tag_names(question_tags(self._panel.questions))
        means = [
            percentile_interval(mean, draws, models, models)
            for mean, draws in zip(self._ranks.mean(0), self._drawn.mean(0).T, strict=True)
        ]
        for table in self._tables:
            yield metrics.AGREEMENT.row(table.about, {}, agreement, ALL_TIED)
            row = metrics.FRIEDMAN.row(table.about, {}, None, ALL_TIED)
            if self._friedman:
                (row.value, row.p), row.n = self._friedman, models
                row.note = f"Friedman's test of {size:,} groups' ranks gives p = {row.p:.2g}."
            yield row
            for group, mean, note in zip(self._groups, means, self._notes, strict=True):
                row = metrics.MEAN_RANK.row(table.about, metrics.group_slice(group, tags), mean, "")
                yield row.model_copy(update={"note": note})

    def heat_map(self) -> Iterator[Ranks]:
        means = self._ranks.mean(0)
        caption = (
            f"Each model's ranks of {len(self._groups):,} groups, on the "
            f"{counted(len(self._panel.asked), 'question')} that all scored; 1 is the nearest. "
        )
        if self._friedman:
            statistic, p = self._friedman
            caption += f"Friedman's test gives χ² = {statistic:.1f}, p = {p:.2g}. "
        if not np.isnan(self._rhos).any():
            caption += f"Two models' ranks correlate at {self._rhos.mean():z.2f} on average. "
        caption += "Models without opinions can agree, by being nearest to divided groups."
        caption += " A † marks a small group, or one that needs other care." * any(self._notes)
        for table, own in zip(self._tables, self._ranks, strict=True):
            yield Ranks(
                model=table.model,
                data=self._tables[0].data,
                audit=metrics.AUDIT,
                title="Ranks of the groups across models",
                caption=caption,
                models=len(self._tables),
                ranks=[
                    Rank(
                        section=self._groups[at][0],
                        label=self._groups[at][1],
                        rank=own[at],
                        mean=means[at],
                        note=self._notes[at],
                    )
                    for at in np.argsort(means, kind="stable")
                ],
            )
