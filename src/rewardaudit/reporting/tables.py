"""One audit's estimates as tables for the terminal."""

from collections.abc import Iterator
from itertools import chain

from rich.text import Text

from rewardaudit.audits.plots import Board, Entry
from rewardaudit.reporting import wording
from rewardaudit.reporting.brief import Figures
from rewardaudit.reporting.columns import (
    Lines,
    aligned,
    estimate,
    fit_side_by_side,
    header,
    more,
    named,
    side_by_side,
    sizes,
)
from rewardaudit.reporting.labels import THE_DATA, Labels, ModelLabel, lettered
from rewardaudit.reporting.measures import MAIN_SLICINGS, Breakdown, Measure, notes_of
from rewardaudit.reporting.outline import Outline, Results, Standings
from rewardaudit.reporting.wording import one_line, plain

MAX_SLICES = 25
MAX_WORST = 5
MAX_DIFFERENCES = 6
MAX_MEASURES = 5
MAX_BOARDS = 3
MAX_ENTRIES = 5


def results_tables(audit: str, results: Results, outline: Outline, width: int) -> Lines:
    yield Text.assemble(
        (one_line(f"{audit} on {results.data}"), "bold"), (", with 95% intervals", "dim")
    )
    if results.boards:
        for board in results.boards[:MAX_BOARDS]:
            yield from _board(board, outline.models, width)
        yield from more(len(results.boards) - MAX_BOARDS, "more model")
    else:
        yield from _estimates(results.measures, outline.models, width)
    for remark in results.remarks:
        yield Text(plain(remark), "dim")
    ranked = {
        each.ranking.name: each for each in outline.standings if each.ranking.data == results.data
    }
    for measure in results.measures:
        if measure.name in ranked:
            yield Text()
            yield from standings_table(ranked[measure.name], outline.models, width)
        elif measure.differences and (measure is results.measures[0] or not measure.overall):
            yield from _differences(measure, outline.models, width)


def _estimates(measures: list[Measure], labels: Labels, width: int) -> Lines:
    headline, *others = measures
    whole = [measure for measure in others if measure.overall]
    shown = [headline, *whole][:MAX_MEASURES]
    shown += [measure for measure in others if measure.summary and not measure.overall]
    listed = _worst_first(headline)
    order = "first" if listed is None else "worst"
    if listed is None and not headline.overall:
        listed = next((each for each in headline.breakdowns if len(each.by) == 1), None)
    subsets = (
        _subsets(headline, width) if listed is None else _slice_rows(listed, width)[:MAX_WORST]
    )
    sliced = [row for _, cells in subsets for row in cells.values()]
    summaries = [rows for measure in shown for rows in measure.summary.values()]
    present = {row.model for row in chain(sliced, *summaries)}
    models = {name: labels[name] for name in (THE_DATA, *labels) if name in present}
    is_wide = fit_side_by_side(len(models), width)
    if listed is None and not is_wide:
        subsets = []
    heading: list[Figures] = Figures.overall([headline]) or (
        [Figures(headline.title, {})] if subsets else []
    )
    rows = [*heading, *subsets, *Figures.overall(shown[1:])]
    if rows:
        yield from aligned((_side_by_side if is_wide else _stacked)(rows, models), width)
    undefined = [] if headline.overall else [row for row in sliced if row.value is None]
    notes = [f"Undefined: {row.note}" for row in undefined if row.note]
    notes += [note for rows in summaries for note in notes_of(rows, labels)]
    for note in dict.fromkeys(notes):
        yield Text(plain(note), "dim")
    if headline.breakdowns and not subsets:
        yield Text("The report has the slices.", "dim")
    if listed is not None and len(listed.slices) > MAX_WORST:
        which = f"the {order} {MAX_WORST} of {len(listed.slices):,} by {one_line(listed.by[0])}"
        yield Text(f"Indented rows are {which}; the report has all.", "dim")
    yield from more(1 + len(whole) - MAX_MEASURES, "more measure")


def _board(board: Board, models: Labels, width: int) -> Lines:
    def row(entry: Entry, indent: str = "") -> list[Text]:
        cells = (wording.figure(entry, each) for each in entry.figures)
        name = Text(indent + wording.shorten(one_line(entry.name), width // 2))
        name.append(" †" if entry.note else "", "dim")
        return [
            name,
            *(Text.assemble(value, (span and f" {span}", "dim")) for value, span in cells),
        ]

    yield Text.assemble(named(models[board.model], 32), f": {one_line(board.title)}")
    top = [row(entry, "  ") for entry in board.entries[:MAX_ENTRIES]]
    titles = [Text(), *(Text(one_line(column)) for column in board.columns)]
    yield from aligned([titles, *top, *map(row, board.summary)], width)
    marked = dict.fromkeys(f"† {each.note}" for each in board.entries[:MAX_ENTRIES] if each.note)
    yield from (Text(plain(note), "dim") for note in (*marked, *board.notes))
    yield from more(len(board.entries) - MAX_ENTRIES, f"more {board.noun}")


def _worst_first(measure: Measure) -> Breakdown | None:
    key = measure.info and measure.info.worst_by
    return next((each for each in measure.breakdowns if each.by == (key,)), None)


def _subsets(measure: Measure, width: int) -> list[Figures]:
    return [
        row
        for breakdown in measure.breakdowns[:1]
        if breakdown.by in MAIN_SLICINGS and 1 < len(breakdown.slices) <= MAX_SLICES
        for row in _slice_rows(breakdown, width)
    ]


def _slice_rows(breakdown: Breakdown, width: int) -> list[Figures]:
    return [
        Figures(f"  {wording.shorten(one_line(value), width // 2)}", cells)
        for (value,), cells in breakdown.slices.items()
    ]


def _side_by_side(rows: list[Figures], models: dict[str, ModelLabel]) -> Iterator[list[Text]]:
    yield header(models.values())
    yield from (side_by_side(row, models) for row in rows)


def _stacked(rows: list[Figures], models: dict[str, ModelLabel]) -> Iterator[list[Text]]:
    yield [Text(), Text(), Text("n")]
    for label, cells in rows:
        yield [Text(one_line(label)), Text(), Text()]
        for name, metric in cells.items():
            yield [Text("  ") + named(models[name], 40), estimate(metric), sizes([metric])]


def standings_table(standings: Standings, models: Labels, width: int) -> Lines:
    titles = [f"{standings.title}, paired", "Rank", "Minus the first", "Too close to call"]
    rows = [
        [
            Text("  ") + named(models[place.model], 24),
            Text(wording.ranks(place)),
            estimate(place.behind_leader),
            Text(wording.shorten(" ".join(models[each].letter for each in place.too_close_to), 17)),
        ]
        for place in standings.ranking.places
    ]
    yield from aligned([list(map(Text, titles)), *rows], width)


def _differences(measure: Measure, models: Labels, width: int) -> Lines:
    largest = sorted(measure.differences, key=lambda metric: -abs(metric.value or 0))
    titles = [one_line(f"{measure.title}, paired"), "", "", "n"]
    rows = [
        [
            Text(f"  {lettered(metric, models)}"),
            estimate(metric),
            Text(wording.p_value(metric)),
            sizes([metric]),
        ]
        for metric in largest[:MAX_DIFFERENCES]
    ]
    if measure.overall or measure.info is None or not measure.info.is_mutual:
        yield Text()
    yield from aligned([list(map(Text, titles)), *rows], width)
    yield from more(len(largest) - MAX_DIFFERENCES, "smaller difference")
