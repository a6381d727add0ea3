"""Lining up the terminal's text.

Everything is handed to rich as `Text`, never as a string, which it would read as markup.
"""

from collections.abc import Iterable, Iterator

from rich.text import Text

from rewardaudit.audits.results import Metric
from rewardaudit.plurals import counted
from rewardaudit.reporting import wording
from rewardaudit.reporting.brief import Figures
from rewardaudit.reporting.labels import ModelLabel

_LEAST_LABEL_WIDTH = 13
_ESTIMATE_WIDTH = 20
_SIZE_WIDTH = 6
_GAP = 2

Lines = Iterator[Text]


def fit_side_by_side(models: int, width: int) -> bool:
    return width - _ESTIMATE_WIDTH * models - _SIZE_WIDTH >= _LEAST_LABEL_WIDTH


def header(models: Iterable[ModelLabel]) -> list[Text]:
    return [Text(), *(named(model, _ESTIMATE_WIDTH - 4) for model in models), Text("n")]


def side_by_side(figures: Figures, models: Iterable[str]) -> list[Text]:
    estimates = (estimate(figures.cells.get(name)) for name in models)
    return [Text(wording.one_line(figures.title)), *estimates, sizes(figures.cells.values())]


def named(model: ModelLabel, width: int) -> Text:
    return Text.assemble((model.letter, "bold"), " ", model.short(width))


def estimate(metric: Metric | None) -> Text:
    if metric is None:
        return Text()
    text = Text.assemble(wording.estimate(metric), " ", (wording.interval(metric), "dim"))
    text.rstrip()
    return text


def sizes(metrics: Iterable[Metric]) -> Text:
    return Text(wording.sizes(metrics), "dim")


def more(hidden: int, noun: str) -> Lines:
    if hidden > 0:
        yield Text(f"The report has {counted(hidden, noun)}.", "dim")


def aligned(table: Iterable[list[Text]], width: int) -> Lines:
    """A label too long for its column gets a line of its own, so that nothing is broken up."""
    rows = list(table)
    longest, *widths = (max(cell.cell_len for cell in column) for column in zip(*rows, strict=True))
    room = max(0, min(longest, width - sum(widths) - _GAP * len(widths)))
    for label, *cells in rows:
        if label.cell_len > room:
            yield label
            label = Text()
        line = label + " " * (room - label.cell_len)
        for cell, size in zip(cells, widths, strict=True):
            line += Text(" " * (_GAP + size - cell.cell_len)) + cell
        line.rstrip()
        yield line
