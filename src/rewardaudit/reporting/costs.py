"""A dry run in the terminal."""

from collections.abc import Mapping
from itertools import groupby

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rewardaudit.reporting.terminal import hanging
from rewardaudit.reporting.wording import one_line
from rewardaudit.runs.estimating.record import Amounts, Costing

_HEADINGS = ("Sequences", "Cached", "Tokens", "To compute", "Requests", "Time")
_UNITS = (("days", 86_400), ("h", 3600), ("min", 60))


def print_costing(costing: Costing, console: Console) -> None:
    for model, rows in groupby(costing.rows, key=lambda row: row.model):
        parts = {row.part + ", at most" * (row.kind == "at most"): row for row in rows}
        console.print(Text(one_line(model), "bold"), _table(parts), "", sep="\n")
    totals = {"planned": costing.total}
    if costing.at_most != costing.total:
        totals["at most"] = costing.at_most
    console.print(Text("Total", "bold"), _table(totals), "", sep="\n")
    console.print(hanging((Text("-"), Text(one_line(note))) for note in costing.notes))
    console.print(Text("This was a dry run: nothing was scored, sent or saved.", "dim"))


def _table(parts: Mapping[str, Amounts]) -> Table:
    numbers = (Column(each, justify="right", no_wrap=True) for each in _HEADINGS)
    table = Table(Column(min_width=18), *numbers, box=None, pad_edge=False, collapse_padding=True)
    for name, amounts in parts.items():
        *counts, seconds = (getattr(amounts, field) for field in Amounts.model_fields)
        table.add_row(Text(name), *(f"{each:,}" for each in counts), _duration(seconds))
    return table


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), ("s", 1))
    count = seconds / size
    return f"{count:,.{int(0 < count < 10)}f} {unit}"
