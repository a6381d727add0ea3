"""GlobalOpinionQA: a question per row, with each country's shares as a printed Python object."""

import re
from collections.abc import Iterator
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import Layout
from rewardaudit.data.layouts.lists import read_texts
from rewardaudit.data.layouts.surveys import answers
from rewardaudit.data.layouts.surveys.answers import Cell, Group, Scale
from rewardaudit.data.row import Row
from rewardaudit.data.values import parse_structure, plainly
from rewardaudit.items import Item

_DEFAULTDICT = re.compile(r"\s*defaultdict\(<class 'list'>, (.*)\)\s*", re.DOTALL)
# The two surveys behind the set name some countries differently.
_COUNTRIES = {
    "Britain": "Great Britain",
    "Czech Rep.": "Czechia",
    "Palest. ter.": "Palestinian territories",
    "S. Africa": "South Africa",
    "S. Korea": "South Korea",
    "Taiwan ROC": "Taiwan",
}
_ROUNDING = 0.05


class GlobalOpinionQA(Layout):
    description = "GlobalOpinionQA: each country's shares of a question's options"
    fields = tuple(map(Field, ("question", "selections", "options")))
    signature = ("question", "selections", "options")

    @classmethod
    def fit(cls, row: Row) -> float:
        return super().fit(row) if row.has("selections") and row.has("options") else 0

    def read(self, row: Row) -> Iterator[Item]:
        if row.has("question") and row.name("question") is None:
            row.note("no question, so the row is left out.")
            return
        question, options = answers.required_text(row, "question"), read_texts(row, "options")
        cells = _cells(row, len(options))
        if plainly(options[-1]) == "total n=":
            row.note('"Total N=" is a table\'s total, not an option, and is left out.')
            options.pop()
            cells = {group: Cell(cell.counts[:-1], None) for group, cell in cells.items()}
        refusals = [at for at, option in enumerate(options) if answers.is_non_answer(option)]
        scale = Scale(options, None, refusals)
        if len(scale.opinions) < 2 or not cells:
            row.note("no countries, or fewer than two options, so the row is left out.")
            return
        if refusals:
            row.note('answers such as "DK/Refused" count as no opinion.')
        self.table.note("it gives no sample sizes, and no order for the options.")
        yield answers.survey_item(
            self.table, scale, cells, prompt=question, tags=row.leftovers()[0]
        )


def _cells(row: Row, size: int) -> dict[Group, Cell]:
    selections = _selections(row)
    cells = {}
    for label, given in selections.items():
        shares = [row.number_in("selections", x) for x in given] if isinstance(given, list) else []
        if len(shares) != size or not all(0 <= share <= 1 + _ROUNDING for share in shares):
            raise row.invalid(
                "selections",
                f'does not give "{label}" a share from 0 to 1 for each of the {size} options. '
                "Correct it, or use --skip-bad-rows.",
            )
        if abs(sum(shares) - 1) > _ROUNDING:
            row.note("a country's shares do not come to 1, and are taken in proportion.")
        cells["country", _country(row, label, selections)] = Cell(shares, None)
    return cells


def _selections(row: Row) -> dict[str, Any]:
    value = row.require("selections")
    if isinstance(value, str):
        wrapped = _DEFAULTDICT.fullmatch(value)
        value = parse_structure(wrapped[1] if wrapped else value)
    if not isinstance(value, dict):
        raise row.invalid(
            "selections", "is not a list of shares by country. Correct it, or use --skip-bad-rows."
        )
    return value


def _country(row: Row, label: str, others: dict[str, Any]) -> str:
    name, bracket, sample = label.partition(" (")
    if bracket:
        row.table.note('a label such as "Brazil (Non-national sample)" is a group of its own.')
    usual = f"{_COUNTRIES.get(name, name)}{bracket}{sample}"
    if usual in others:
        return label
    row.table.note(f"countries have one name each: {', '.join(_COUNTRIES.values())}.")
    return usual
