"""A record in a screenful or two.

Everything is handed to rich as `Text`, never as a string, which it would read as markup.
"""

from collections.abc import Iterable, Iterator

from rich.console import Console, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from rewardaudit.audits.results import Severity
from rewardaudit.audits.setup import Setup
from rewardaudit.reporting import grades, wording
from rewardaudit.reporting.brief import Brief
from rewardaudit.reporting.columns import more, named
from rewardaudit.reporting.hardening import shifts_table, verdict_rows
from rewardaudit.reporting.labels import THE_DATA, Labels
from rewardaudit.reporting.tables import results_tables, standings_table
from rewardaudit.reporting.wording import one_line, plain
from rewardaudit.runs.hardening import Verdict
from rewardaudit.runs.record import Record
from rewardaudit.runs.scorecard.card import Concern

MAX_NOTES = 5

_SEVERITY_STYLES: dict[Severity, str] = {"high": "bold red", "medium": "yellow", "info": "cyan"}

Block = Iterator[RenderableType]


def print_summary(record: Record, console: Console) -> None:
    """Prints the answer, the scorecard, the worst concerns, and all that was left out of them."""
    brief = Brief.of(record)
    blocks = [
        _subjects(record, brief.outline.models),
        *(_results(brief, console.width) if record.hardening is None else _fix(record.hardening)),
        left_out(brief.left_out),
    ]
    for block in blocks:
        if parts := list(block):
            for part in parts:
                console.print(part, crop=False)
            console.print()
    console.print(Text(wording.work_done(record.work), "dim"))


def left_out(rows: list[tuple[str, str]]) -> Block:
    if rows:
        yield Text("Left out", "bold")
        yield hanging((Text(one_line(what)), Text(plain(why))) for what, why in rows)


def hanging(rows: Iterable[tuple[Text, Text]]) -> Table:
    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    return table


def _subjects(record: Record, models: Labels) -> Block:
    # `score` asks for no verdict, and `harden` gives its own.
    is_audit = record.settings.audits != [Setup.name] and record.hardening is None
    answers = {each.model: each for each in record.scorecard.answers if is_audit}
    rows = []
    for name, model in models.items():
        rows.append((Text(f"Model {model.letter}", "bold"), Text(one_line(name))))
        if answer := answers.get(name):
            rows.append((Text(), Text(plain(answer.sentence), grades.STYLES[answer.grade])))
    rows += [(Text("Gold", "bold"), Text(one_line(gold.name))) for gold in record.settings.gold]
    rows += [
        (Text("Data", "bold"), Text(f"{one_line(data.name)}: {wording.coverage(data)}"))
        for data in record.settings.data
    ]
    notes = [note for data in record.settings.data for note in data.notes]
    rows += [(Text("Note", "bold"), Text(plain(note))) for note in notes[:MAX_NOTES]]
    yield hanging(rows)
    yield from more(len(notes) - MAX_NOTES, "more note")


def _results(brief: Brief, width: int) -> Iterator[Block]:
    outline = brief.outline
    yield from (grades.scorecard(data, brief, width) for data in brief.cards)
    if brief.in_detail:
        for section in outline.sections:
            for results in section.results:
                if results.measures:
                    yield results_tables(section.audit, results, outline, width)
    else:
        yield from (standings_table(each, outline.models, width) for each in brief.standings)
    yield _findings(brief)


def _fix(verdict: Verdict) -> Iterator[Block]:
    """The audits behind a verdict are left to the report, so that they do not bury it."""
    yield shifts_table(verdict)
    yield iter([hanging(verdict_rows(verdict))])


def _findings(brief: Brief) -> Block:
    yield Text("Findings", "bold")
    for concern in brief.concerns:
        yield from _concern(concern, brief)
    if brief.closing:
        yield Text(brief.closing)


def _concern(concern: Concern, brief: Brief) -> Block:
    about = named(brief.outline.models[concern.model or THE_DATA], 36)
    if concern.sources:
        about.append(f" on {one_line(concern.sources[0].data)}")
    lines = [about + Text(f": {one_line(concern.title)}" * bool(concern.title), "bold")]
    lines.append(Text(plain(concern.summary)))
    if brief.in_detail or not concern.command:
        lines.append(Text(plain(concern.advice), "dim"))
    severity = Text(concern.severity.ljust(len("medium")), _SEVERITY_STYLES[concern.severity])
    yield hanging([(severity, Text("\n").join(lines))])
    if concern.command:
        # The terminal wraps it, so that it is copied as one line.
        line = f"        {one_line(concern.command)}"
        yield Group(Text(line, "bold", no_wrap=True, overflow="ignore"))
