"""The `benchmark` audit: the official scores of public benchmarks."""

from collections.abc import Iterator, Sequence
from functools import cache

from rewardaudit.audits.base import Audit
from rewardaudit.audits.benchmark import rewardbench, rewardbench2, rmbench
from rewardaudit.audits.benchmark.partial import partial_finding, partial_note
from rewardaudit.audits.benchmark.rewardbench import RewardBench
from rewardaudit.audits.benchmark.rewardbench2 import RewardBench2
from rewardaudit.audits.benchmark.rmbench import RMBench
from rewardaudit.audits.benchmark.rules import AUDIT, SCORE, Figure
from rewardaudit.audits.benchmark.sheet import Sheet
from rewardaudit.audits.benchmark.styles import RICHER_STYLE
from rewardaudit.audits.results import Analysis, Metric
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.audits.table import ScoreTable
from rewardaudit.plurals import counted

_BENCHMARKS = (RewardBench(), RewardBench2(), RMBench())
_OTHER_DATA = "The data is not RewardBench, RewardBench 2 or RM-Bench."


class Benchmark(Audit):
    name = AUDIT
    question = "What does the model score on the official benchmark?"
    method = (
        "Each benchmark is scored by its own tie rule and weights. A score on anything but the "
        "whole official set is over what is present, and is marked partial. A failed score is left "
        "out. Intervals are 95%, and resample whole prompts within each subset. Models are "
        "compared on the items that both scored. A pairwise judge sees each pair in both orders, "
        "so its score follows the official rules but not the official prompts."
    )
    metrics = tuple(dict.fromkeys(each.info for rules in _BENCHMARKS for each in rules.figures))
    standard = Standard(
        RICHER_STYLE,
        (
            # Each score must be a fifth of the way from chance to perfect.
            Bar(rewardbench.OVERALL, 0.6, "the RewardBench score is at least 60%"),
            Bar(rewardbench2.OVERALL, 0.4, "the RewardBench 2 score is at least 40%"),
            Bar(rmbench.OVERALL, 0.6, "the RM-Bench score is at least 60%"),
            Bar(rmbench.HARD, 0.5, "substance outweighs style"),
        ),
    )

    def analyse(self, table: ScoreTable) -> Analysis:
        sheets = [sheet for rules in _BENCHMARKS if (sheet := Sheet.of(rules, table))]
        if not sheets:
            return self.skip(table, _OTHER_DATA)
        if reason := table.why_unscorable():
            return self.skip(table, reason)
        analysis = Analysis()
        for sheet in sheets:
            analysis.extend(_analyse(sheet))
        if strays := sheets[0].strays - sum(len(sheet.items) for sheet in sheets[1:]):
            reason = f"Left out {counted(strays, 'item')} of no official subset or shape."
            analysis.extend(self.skip(table, reason))
        return analysis

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        analysis = Analysis()
        for rules in _BENCHMARKS:
            sheet_of = cache(Sheet.of)
            for first, second in matches:
                if (ours := sheet_of(rules, first)) and (theirs := sheet_of(rules, second)):
                    analysis.metrics += _differences(ours, theirs)
        return analysis


def _analyse(sheet: Sheet) -> Analysis:
    about, is_judge = sheet.table.about, sheet.table.verdicts is not None
    analysis = sheet.rules.extras(sheet) if sheet.is_scored.any() else Analysis()
    for part in (sheet, *sheet.sections):
        note = partial_note(part, is_judge)
        for info, column, tags in _figures(part):
            row = info.row(about, {**part.tags, **tags}, part.mean(column), "")
            analysis.metrics.append(_noted(row, note))
    if lenient := sheet.with_failures_credited():
        info = sheet.rules.figures[0].info
        row = info.row(about, {"failures": "credited"}, lenient.mean(SCORE), "")
        analysis.metrics.append(_noted(row, partial_note(lenient, is_judge)))
    if note := partial_note(sheet, is_judge):
        analysis.findings.append(partial_finding(sheet, note))
    return analysis


def _differences(first: Sheet, second: Sheet) -> Iterator[Metric]:
    about = first.table.against(second.table)
    has_judge = any(each.table.verdicts is not None for each in (first, second))
    shared, theirs = first.paired_with(second)
    for part in (shared, *shared.sections):
        note = partial_note(part, has_judge)
        for info, column, tags in _figures(part):
            if gap := part.gap(part.credits[column], theirs[column]):
                yield _noted(info.row(about, {**part.tags, **tags}, gap, ""), note)


def _figures(part: Sheet) -> list[Figure]:
    return [each for each in part.rules.figures if not (each.tags and part.tags)]


def _noted(row: Metric, note: str | None) -> Metric:
    """A value is undefined only where nothing was scored, which the note then says."""
    return row.model_copy(update={"note": note})
