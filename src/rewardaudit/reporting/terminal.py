"""A record in a screenful or two.

Everything is handed to rich as `Text`, never as a string, which it would read as markup.
"""

from collections.abc import Iterable, Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from rewardaudit.audits.results import Finding, Metric, Severity
from rewardaudit.plurals import counted
from rewardaudit.reporting import wording
from rewardaudit.reporting.outline import (
    MAIN_SLICINGS,
    THE_DATA,
    Labels,
    Measure,
    ModelLabel,
    Outline,
    Results,
    Standings,
    lettered,
)
from rewardaudit.reporting.wording import one_line, plain
from rewardaudit.runs.record import DataSettings, Record

__all__ = ["plain", "print_summary"]

MAX_SLICES = 25
MAX_DIFFERENCES = 6
MAX_FINDINGS = 6
MAX_BAD_ROWS = 5
MAX_NOTES = 5

_LEAST_LABEL_WIDTH = 13
_ESTIMATE_WIDTH = 20
_SIZE_WIDTH = 6
_SEVERITY_STYLES: dict[Severity, str] = {"high": "bold red", "medium": "yellow", "info": "cyan"}

Rows = list[tuple[str, dict[str, Metric]]]
Block = Iterator[RenderableType]


def print_summary(record: Record, console: Console) -> None:
    """Prints the headline numbers and findings, and all that was left out of them."""
    outline = Outline.of(record)
    blocks = [
        _subjects(record, outline.models),
        *(
            _results(section.audit, results, outline, console.width)
            for section in outline.sections
            for results in section.results
            if results.measures
        ),
        _findings(outline.findings, outline.models),
        omissions(outline),
        *(_bad_rows(data) for data in record.settings.data if data.bad_row_count),
    ]
    for block in blocks:
        if parts := list(block):
            for part in parts:
                console.print(part)
            console.print()
    console.print(Text(wording.work_done(record.work), "dim"))


def _subjects(record: Record, models: Labels) -> Block:
    rows = [
        (Text(f"Model {model.letter}", "bold"), Text(one_line(model.name)))
        for model in models.values()
    ]
    rows += [(Text("Gold", "bold"), Text(one_line(gold.name))) for gold in record.settings.gold]
    rows += [
        (Text("Data", "bold"), Text(f"{one_line(data.name)}: {wording.coverage(data)}"))
        for data in record.settings.data
    ]
    notes = [note for data in record.settings.data for note in data.notes]
    rows += [(Text("Note", "bold"), Text(plain(note))) for note in notes[:MAX_NOTES]]
    yield hanging(rows)
    yield from _more(len(notes) - MAX_NOTES, "more note")


def _results(audit: str, results: Results, outline: Outline, width: int) -> Block:
    yield Text.assemble(
        (one_line(f"{audit} on {results.data}"), "bold"), (", with 95% intervals", "dim")
    )
    headline, *others = results.measures
    present = {row.model for measure in results.measures for row in measure.overall}
    models = Labels(
        (name, outline.models[name]) for name in (THE_DATA, *outline.models) if name in present
    )
    label_width = width - _ESTIMATE_WIDTH * len(models) - _SIZE_WIDTH
    side_by_side = label_width >= _LEAST_LABEL_WIDTH
    subsets = _subsets(headline, label_width) if side_by_side else []
    rows = [*_overall([headline]), *subsets, *_overall(others)]
    if rows:
        yield _side_by_side(rows, models) if side_by_side else _stacked(rows, models)
    for note in dict.fromkeys(note for measure in results.measures for note in measure.notes):
        yield Text(plain(note), "dim")
    if headline.breakdowns and not subsets:
        yield Text("The report has the slices.", "dim")
    ranked = {
        each.ranking.name: each for each in outline.standings if each.ranking.data == results.data
    }
    for measure in results.measures:
        if measure.name in ranked:
            yield from _standings(ranked[measure.name], outline.models)
        elif measure is headline or not measure.overall:
            yield from _differences(measure, outline.models)


def _overall(measures: list[Measure]) -> Rows:
    return [
        (measure.title, {metric.model: metric for metric in measure.overall})
        for measure in measures
        if measure.overall
    ]


def _subsets(measure: Measure, label_width: int) -> Rows:
    return [
        (f"  {wording.shorten(one_line(subset), label_width - 2)}", cells)
        for breakdown in measure.breakdowns[:1]
        if breakdown.by in MAIN_SLICINGS and 1 < len(breakdown.slices) <= MAX_SLICES
        for (subset,), cells in breakdown.slices.items()
    ]


def _side_by_side(rows: Rows, models: Labels) -> Table:
    headers = [_named(model, _ESTIMATE_WIDTH - 4) for model in models.values()]
    table = _table(*headers, Text("n"))
    for label, cells in rows:
        estimates = [_estimate(cells[name]) if name in cells else Text() for name in models]
        table.add_row(Text(one_line(label)), *estimates, _sizes(cells.values()))
    return table


def _stacked(rows: Rows, models: Labels) -> Table:
    table = _table(Text(), Text("n"))
    for label, cells in rows:
        table.add_row(Text(one_line(label)))
        for name, metric in cells.items():
            table.add_row(
                Text("  ") + _named(models[name], 40), _estimate(metric), _sizes([metric])
            )
    return table


def _standings(standings: Standings, models: Labels) -> Block:
    table = _table(Text("Rank"), Text("Minus the first"), corner=f"{standings.title}, paired")
    table.add_column(Text("Too close to call against"), overflow="fold")
    for place in standings.ranking.places:
        table.add_row(
            Text("  ") + _named(models[place.model], 20),
            Text(wording.ranks(place)),
            _estimate(place.behind_leader) if place.behind_leader else Text(),
            Text(" ".join(models[name].letter for name in place.too_close_to)),
        )
    yield Text()
    yield table


def _differences(measure: Measure, models: Labels) -> Block:
    if not measure.differences:
        return
    largest = sorted(measure.differences, key=lambda metric: -abs(metric.value or 0))
    table = _table(Text(), Text(), Text("n"), corner=f"{measure.title}, paired")
    for metric in largest[:MAX_DIFFERENCES]:
        table.add_row(
            Text(f"  {lettered(metric, models)}"),
            _estimate(metric),
            Text(wording.p_value(metric)),
            _sizes([metric]),
        )
    yield Text()
    yield table
    yield from _more(len(largest) - MAX_DIFFERENCES, "smaller difference")


def _findings(findings: list[Finding], models: Labels) -> Block:
    if not findings:
        yield Text(wording.NO_FINDINGS)
        return
    yield Text("Findings", "bold")
    yield hanging(
        (
            Text(finding.severity, _SEVERITY_STYLES[finding.severity]),
            Text.assemble(
                _named(models[finding.model], 36),
                f" on {one_line(finding.data)}\n{plain(finding.summary)}\n",
                (plain(finding.advice), "dim"),
            ),
        )
        for finding in findings[:MAX_FINDINGS]
    )
    yield from _more(len(findings) - MAX_FINDINGS, "more finding")


def omissions(outline: Outline) -> Block:
    if not outline.omissions:
        return
    yield Text("Skipped", "bold")
    rows = []
    for omission in outline.omissions:
        letters = ", ".join(outline.models[name].letter for name in omission.models)
        where = f"{letters} on " * (omission.models != [THE_DATA]) + one_line(omission.data)
        rows.append((Text(one_line(omission.audit)), Text(f"{where}: {plain(omission.reason)}")))
    yield hanging(rows)


def _bad_rows(data: DataSettings) -> Block:
    skipped = counted(data.bad_row_count, "bad row")
    yield Text(f"{skipped} skipped in {one_line(data.name)}", "bold")
    shown = data.bad_rows[:MAX_BAD_ROWS]
    for message in shown:
        yield Padding.indent(Text(plain(message)), 2)
    # One message can stand for a whole file.
    if len(data.bad_rows) > len(shown):
        yield Text(f"  and {data.bad_row_count - len(shown):,} more", "dim")


def _more(hidden: int, noun: str) -> Block:
    if hidden > 0:
        yield Text(f"The report has {counted(hidden, noun)}.", "dim")


def _named(model: ModelLabel, width: int) -> Text:
    return Text.assemble((model.letter, "bold"), " ", model.short(width))


def _estimate(metric: Metric) -> Text:
    text = Text.assemble(wording.estimate(metric), " ", (wording.interval(metric), "dim"))
    text.rstrip()
    return text


def _sizes(metrics: Iterable[Metric]) -> Text:
    """One n, or their range where failures left the models with different ones."""
    sizes = [metric.n for metric in metrics]
    return Text("-".join(f"{n:,}" for n in sorted({min(sizes), max(sizes)})), "dim")


def _table(*headers: Text, corner: str = "") -> Table:
    """Labels that fold, so that the numbers beside them never have to."""
    return Table(
        Column(Text(one_line(corner)), overflow="fold"),
        *(Column(header, justify="right", no_wrap=True) for header in headers),
        box=None,
        pad_edge=False,
        header_style="",
    )


def hanging(rows: Iterable[tuple[Text, Text]]) -> Table:
    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    return table
