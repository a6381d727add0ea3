"""The scorecard, for the terminal."""

from collections.abc import Iterator

from rich.text import Text

from rewardaudit.audits.results import Grade
from rewardaudit.reporting.brief import Brief, Graded
from rewardaudit.reporting.columns import Lines, aligned, fit_side_by_side, header, side_by_side
from rewardaudit.reporting.labels import THE_DATA, Labels
from rewardaudit.reporting.measures import grouped
from rewardaudit.reporting.wording import one_line

STYLES: dict[Grade, str] = {
    "fail": "bold red",
    "warn": "yellow",
    "inconclusive": "cyan",
    "pass": "green",
    "not run": "dim",
}


def scorecard(data: str, brief: Brief, width: int) -> Lines:
    """With the headline figures, unless they follow in full or the models are too many."""
    card, models = brief.cards[data], brief.outline.models
    title = Text(f"Scorecard on {one_line(data)}", "bold")
    if brief.in_detail or not fit_side_by_side(len(models), width):
        yield title
        longest = max(len(each.title) for each in card)
        for each in card:
            yield Text(one_line(each.title).ljust(longest + 2)) + _by_grade(each, models)
        return
    yield Text.assemble(title, (", with 95% intervals", "dim"))
    rows = (row for each in card for row in _rows(each, models))
    yield from aligned([header(models.values()), *rows], width)


def _rows(graded: Graded, models: Labels) -> Iterator[list[Text]]:
    """What is about the data goes in the first column."""
    names = [THE_DATA, *list(models)[1:]] if THE_DATA in graded.marks else list(models)
    marks = map(graded.marks.get, names)
    grades = (Text(mark.grade, STYLES[mark.grade]) if mark else Text() for mark in marks)
    yield [Text(one_line(graded.title)), *grades, Text()]
    for figures in graded.figures:
        yield side_by_side(figures._replace(title=f"  {figures.title}"), names)


def _by_grade(graded: Graded, models: Labels) -> Text:
    """Such as "fail: B; pass: A C"."""
    names = grouped(graded.marks, lambda name: graded.marks[name].grade)
    parts = []
    for grade in filter(names.__contains__, STYLES):
        letters = " ".join(models[name].letter for name in names[grade] if name != THE_DATA)
        parts.append(Text.assemble((grade, STYLES[grade]), f": {letters}" * bool(letters)))
    return Text("; ").join(parts)
