"""A team's own survey as it was collected: a row per respondent, a column per question."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rewardaudit.data.columns import Field, fold
from rewardaudit.data.layouts.base import Layout
from rewardaudit.data.layouts.surveys import answers
from rewardaudit.data.layouts.surveys.answers import Group, listed
from rewardaudit.data.layouts.surveys.headers import Question, is_question, offered, spoken
from rewardaudit.data.row import Row
from rewardaudit.data.table import FailedCell, RowError, Table
from rewardaudit.data.values import plainly
from rewardaudit.errors import UsageError
from rewardaudit.items import Item

_ATTRIBUTE = re.compile(
    r"age(group|band|range)?|sex|gender|race|ethnicity|education|income|religion|party|ideology"
    r"|politicalviews|region|country|maritalstatus|employment(status)?"
)
_FAMILIES = ("question", "attribute")
_MOST_OPTIONS = 12
_MOST_NUMBERED_GROUPS = 20


class Respondents(Layout):
    description = "a survey with a row per respondent, and each question as a column's header"
    fields = (
        Field("weight", ("weights", "survey_weight", "sample_weight")),
        Field("question", family=True),
        Field("attribute", family=True),
    )
    signature = ()

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        first = max(head, key=lambda row: len(row.spare_columns()))
        spare = list(dict.fromkeys(column for row in head for column in row.spare_columns()))
        for family in _FAMILIES:
            if first.is_chosen(family):
                raise UsageError(
                    f"{table.name}: give each {family} a name, as in "
                    f"--column {family}.NAME={first.column(family)}."
                )
        self._attributes = _named(first, "attribute") or {
            column: column for column in spare if _ATTRIBUTE.fullmatch(fold(column))
        }
        self._questions = _named(first, "question") or {c: c for c in filter(is_question, spare)}
        self._is_weighted = any(row.has("weight") for row in head)
        self._weights: list[float] = []
        self._columns: dict[str, list[str]] = {
            column: [] for column in (*self._attributes.values(), *self._questions.values())
        }
        self._offered = {column: offered(column) for column in self._questions.values()}
        table.note(
            f"questions: {listed(self._questions.values()) or 'none'}. "
            f"Attributes: {listed(self._attributes) or 'none'}. "
            f"Weights: {listed([first.column('weight')]) if self._is_weighted else 'none'}. "
            f"Passed over: {listed(c for c in spare if c not in self._columns) or 'none'}. "
            "To choose, use --column question.NAME=COLUMN, attribute.NAME=COLUMN or weight=COLUMN."
        )

    @classmethod
    def fit(cls, row: Row) -> float:
        if any(row.members(family) or row.is_chosen(family) for family in _FAMILIES):
            return 1
        # Headers are weak evidence, so even a part of another layout comes first.
        spare = row.spare_columns()
        asked = sum("?" in column or bool(offered(column)) for column in spare)
        described = any(_ATTRIBUTE.fullmatch(fold(column)) for column in spare)
        return 0.1 * (asked > 1 or (described and any(map(is_question, spare))))

    def read(self, row: Row) -> Iterator[Item]:
        weight = answers.required_amount(row, "weight") if self._is_weighted else 1.0
        cells = {column: self._cell(row, column) for column in self._columns}
        self._weights.append(weight)
        for column, text in cells.items():
            self._columns[column].append(text)
        return iter(())

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        yield from items
        panel = answers.Panel(self._weights, dict(self._groups()))
        scales, numbered = {}, []
        for name, column in self._questions.items():
            given = self._columns[column]
            question = Question(column, given)
            if problem := self._problem(column, question):
                self.table.note(f'left out "{column}": {problem}')
                continue
            scales[question.wording] = question.scale
            if question.scale.positions and not self._offered[column]:
                numbered.append(column)
            cells = panel.tally([question.choice(text) for text in given], question.scale)
            yield answers.survey_item(
                self.table,
                question.scale,
                cells,
                id=None if name == column else name,
                prompt=question.wording,
            )
        if numbered:
            self.table.note(
                f"the options of {listed(numbered)} are ordered by their numbers. "
                "If those are only codes, replace them with the words that people saw."
            )
        remedy = 'To order them, end the header with them, as in "[Low < Middling < High]".'
        answers.note_scales(self.table, scales, remedy)

    def _cell(self, row: Row, column: str) -> str:
        value = row.take(column)
        if isinstance(value, FailedCell | list | dict):
            raise RowError(f'"{column}" is not one answer. Correct it, or use --skip-bad-rows.')
        text = answers.cell_text(value)
        options = self._offered.get(column)
        if options and text and plainly(text) not in options and not answers.is_non_answer(text):
            raise RowError(
                f'"{text}" is not among the options of "{column}". '
                "Correct it, add it to the header, or use --skip-bad-rows."
            )
        return text

    def _problem(self, column: str, question: Question) -> str | None:
        if not any(self._columns[column]):
            return "nobody answered it."
        if len(question.scale.opinions) < 2:
            return "it has fewer than two options. List them in the header, as in [Yes | No]."
        times = Counter(map(plainly, filter(None, self._columns[column])))
        never_repeat = set(times.values()) == {1} and question.scale.positions is None
        is_open = never_repeat or len(question.scale.opinions) > _MOST_OPTIONS
        if is_open and not self._offered[column]:
            return "its answers look like free text. If not, list them in the header, as [A | B]."
        return None

    def _groups(self) -> Iterator[tuple[Group, list[bool]]]:
        for attribute, column in self._attributes.items():
            values = [plainly(text) for text in self._columns[column]]
            names = spoken(self._columns[column])
            if withheld := [names.pop(key) for key in list(names) if answers.is_non_answer(key)]:
                self.table.note(f'in "{column}", {listed(withheld)} is not a group.')
            if sum(map(str.isdecimal, names)) > _MOST_NUMBERED_GROUPS:
                self.table.note(f'left out "{column}", which has many numbers. Put them in bands.')
                continue
            for key in sorted(names):
                yield (attribute, names[key]), [value == key for value in values]


def _named(row: Row, family: str) -> dict[str, str]:
    return {name: row.column(ours) for name, ours in row.members(family).items()}
