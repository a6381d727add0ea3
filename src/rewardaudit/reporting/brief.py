"""What the short views of a record say: the terminal, Markdown and the notebook."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rewardaudit.audits import METRICS
from rewardaudit.audits.comparison import Comparison
from rewardaudit.audits.results import SEVERITIES, WORST_FIRST, Finding, Metric
from rewardaudit.plurals import counted
from rewardaudit.reporting.labels import THE_DATA
from rewardaudit.reporting.measures import Measure, grouped
from rewardaudit.reporting.outline import Outline, Standings
from rewardaudit.reporting.wording import NO_FINDINGS
from rewardaudit.runs.record import Record
from rewardaudit.runs.scorecard.card import Concern, Mark, Source

MAX_CONCERNS = 3
MAX_CONCERNS_IN_DETAIL = 6
MAX_BAD_ROWS = 5

_MOST_AUDITS_IN_DETAIL = 2
_MOST_FIGURES = 2


class Figures(NamedTuple):
    """One row of a table: each model's estimate of one thing."""

    title: str
    cells: dict[str, Metric]

    @classmethod
    def overall(cls, measures: list[Measure]) -> list["Figures"]:
        return [
            cls(title, {row.model: row for row in rows})
            for each in measures
            for title, rows in each.summary.items()
        ]


@dataclass(frozen=True)
class Graded:
    """One audit on one data set, with the figures on which its worst grades rest."""

    audit: str
    marks: dict[str, Mark]
    figures: list[Figures]

    @property
    def title(self) -> str:
        return self.audit + " of the data" * (THE_DATA in self.marks)


@dataclass(frozen=True)
class Brief:
    outline: Outline
    in_detail: bool
    """Whether so few audits ran that their figures fit."""
    cards: dict[str, list[Graded]]
    """By data set."""
    standings: list[Standings]
    """One for each data set."""
    concerns: list[Concern]
    closing: str
    """What there is beyond `concerns`, or that there is nothing at all."""
    left_out: list[tuple[str, str]]

    @classmethod
    def of(cls, record: Record) -> "Brief":
        outline = Outline.of(record)
        measured = {each.audit for each in outline.sections} - {Comparison.name}
        in_detail = len(measured) <= _MOST_AUDITS_IN_DETAIL
        serious, minor = _concerns(record, outline)
        shown = [*serious, *minor][:MAX_CONCERNS_IN_DETAIL] if in_detail else serious[:MAX_CONCERNS]
        hidden = {
            "more concern": len(serious[len(shown) :]),
            "minor finding": len(minor) - len(shown[len(serious) :]),
        }
        ranked = grouped(outline.standings, lambda each: each.ranking.data)
        return cls(
            outline=outline,
            in_detail=in_detail,
            cards=_cards(record),
            standings=[first for first, *_ in ranked.values()],
            concerns=shown,
            closing=_closing(bool(shown), hidden),
            left_out=[*_unscored(record, outline), *_bad_rows(record), *skipped(outline)],
        )


def skipped(outline: Outline) -> Iterator[tuple[str, str]]:
    """Each audit that did not apply, in whole or in part, and why."""
    for each in outline.omissions:
        letters = ", ".join(outline.models[name].letter for name in each.models)
        where = f"{letters} on " * (each.models != [THE_DATA]) + each.data
        yield each.audit, f"{where}: {each.reason}"


def _cards(record: Record) -> dict[str, list[Graded]]:
    cards: dict[str, list[Graded]] = {}
    baselines = {each.name for each in record.settings.models if each.is_baseline}
    audits = grouped(record.scorecard.marks, lambda mark: (mark.data, mark.audit))
    for (data, audit), marks in audits.items():
        if any(mark.grade != "not run" for mark in marks):
            # A baseline is there for its figures, and "not run" beside them would mislead.
            by_model = {
                mark.model or THE_DATA: mark
                for mark in marks
                if mark.grade != "not run" or mark.model not in baselines
            }
            cards.setdefault(data, []).append(Graded(audit, by_model, _figures(marks, record)))
    return cards


def _figures(marks: list[Mark], record: Record) -> list[Figures]:
    """Models fail on different slices, so each such slice is looked up for all of them."""
    figures: dict[str, Figures] = {}
    is_settled = any(mark.is_settled for mark in marks)
    for mark in sorted(marks, key=lambda mark: WORST_FIRST.index(mark.grade)):
        most = _MOST_FIGURES if mark.grade in ("fail", "warn") else 1
        if (own := mark.metric) is None or len(figures) >= most:
            continue
        if own.slice and not is_settled:
            continue  # The worst of many slices looks bad by chance.
        cells = {
            row.model: row
            for row in record.metrics
            if (row.name, row.data, row.slice, row.versus) == (own.name, own.data, own.slice, None)
        }
        name = METRICS[own.name].title if own.name in METRICS else own.name
        title = ", ".join([name, *own.slice.values()])
        figures[title] = Figures(title, cells if mark.model else {THE_DATA: own})
    return list(figures.values())


def _concerns(record: Record, outline: Outline) -> tuple[list[Concern], list[Concern]]:
    """The scorecard's with any serious finding that they do not tell, and the minor findings."""
    merged = record.scorecard.concerns
    rest = [_alone(each) for each in outline.findings if not any(c.merges(each) for c in merged)]
    serious = [*merged, *(each for each in rest if each.severity != "info")]
    serious.sort(key=lambda each: SEVERITIES.index(each.severity))
    return serious, [each for each in rest if each.severity == "info"]


def _closing(any_shown: bool, hidden: dict[str, int]) -> str:
    if rest := " and ".join(counted(count, noun) for noun, count in hidden.items() if count):
        return "None is high or medium. " * (not any_shown) + f"The report has {rest}."
    return "" if any_shown else NO_FINDINGS


def _alone(finding: Finding) -> Concern:
    return Concern(
        model=finding.model or None,
        title="",
        severity=finding.severity,
        summary=finding.summary,
        advice=finding.advice,
        example=next(iter(finding.examples), None),
        command=None,
        sources=[Source(data=finding.data, audit=finding.audit, key=finding.key)],
    )


def _unscored(record: Record, outline: Outline) -> Iterator[tuple[str, str]]:
    models = [(outline.models[each.name].letter, each.work) for each in record.settings.models]
    models += [("the gold model", each.work) for each in record.settings.gold]
    for kind in ("failed", "truncated"):
        counts = [
            f"{count:,} of {counted(work.sequences, 'sequence')} for {name}"
            for name, work in models
            if (count := getattr(work, kind))
        ]
        if counts:
            yield kind, "; ".join(counts)


def _bad_rows(record: Record) -> Iterator[tuple[str, str]]:
    for data in record.settings.data:
        if data.bad_row_count:
            shown = data.bad_rows[:MAX_BAD_ROWS]
            lines = [f"{counted(data.bad_row_count, 'bad row')} skipped in {data.name}:", *shown]
            # One message can stand for a whole file.
            if len(data.bad_rows) > len(shown):
                lines.append(f"and {data.bad_row_count - len(shown):,} more")
            yield "bad rows", "\n".join(lines)
