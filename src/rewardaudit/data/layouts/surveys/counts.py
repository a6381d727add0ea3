"""A team's own survey, already counted: a row per question, option and group."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import Layout
from rewardaudit.data.layouts.surveys import answers
from rewardaudit.data.layouts.surveys.answers import Cell, Group, Scale
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError, Table
from rewardaudit.data.values import plainly
from rewardaudit.items import EVERYONE, Item

_POOLED = {"overall", "all", "total", "everyone"}
_SKIP = "or use --skip-bad-rows."


@dataclass
class _Question:
    tags: dict[str, str]
    positions: dict[str, float | None] = field(default_factory=dict)
    counts: dict[Group, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    sizes: dict[Group, float] = field(default_factory=dict)
    spoilt: set[Group] = field(default_factory=set)


class SurveyCounts(Layout):
    description = "a survey as counts: question, option, position, attribute, group, count"
    fields = (
        *map(Field, ("question", "option", "position", "attribute", "group", "count")),
        Field("respondents"),
    )
    signature = ("question", "option", "attribute", "group", "count")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._questions: dict[str, _Question] = {}
        self._spellings: dict[tuple[str, ...], str] = {}

    @classmethod
    def fit(cls, row: Row) -> float:
        share = super().fit(row)
        return share if share > 0.5 and (row.has("option") or row.has("count")) else 0

    def read(self, row: Row) -> Iterator[Item]:
        wording = self._text(row, "question")
        attribute = self._text(row, "attribute")
        is_pooled = plainly(attribute) in _POOLED
        group = EVERYONE if is_pooled else (attribute, self._text(row, "group", attribute))
        if not is_pooled and plainly(group[1]) in _POOLED:
            self.table.note(f'the group "{group[1]}" is taken for a subtotal, and is left out.')
            return iter(())
        question = self._questions.setdefault(wording, _Question(row.leftovers()[0]))
        try:
            _add(row, question, group, self._text(row, "option", wording))
        except RowError:
            question.spoilt.add(group)  # Or else a skipped count would read as 0.
            raise
        return iter(())

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        yield from items
        scales = {}
        for wording, question in self._questions.items():
            scale = answers.own_scale(question.positions)
            if len(scale.opinions) > 1 and (cells := self._cells(question, scale)):
                scales[wording] = scale
                yield answers.survey_item(
                    self.table, scale, cells, prompt=wording, tags=question.tags
                )
        if left_out := [wording for wording in self._questions if wording not in scales]:
            self.table.note(f"left out {answers.listed(left_out)}, for want of two options.")
        answers.note_scales(self.table, scales, 'To order them, fill in "position".')

    def _text(self, row: Row, ours: str, within: str = "") -> str:
        """As it was first spelled."""
        text = answers.required_text(row, ours)
        return self._spellings.setdefault((ours, within, plainly(text)), text)

    def _cells(self, question: _Question, scale: Scale) -> dict[Group, Cell]:
        if question.spoilt:
            self.table.note("a group with a bad row is left out of that question.")
        sound = {g: given for g, given in question.counts.items() if g not in question.spoilt}
        if any(len(given) < len(scale.options) for given in sound.values()):
            self.table.note("where a group has no row for an option, its count is 0.")
        counts = {g: [given.get(o, 0.0) for o in scale.options] for g, given in sound.items()}
        cells = {group: answers.counted_cell(each, scale) for group, each in counts.items()}
        are_people = _are_people(list(counts.values()))
        for group, cell in cells.items():
            if group in question.sizes and cell.respondents:
                size = question.sizes[group] * cell.respondents / sum(cell.counts)
                cells[group] = Cell(cell.counts, size)
            elif not are_people:
                cells[group] = Cell(
                    [count / (sum(cell.counts) or 1) for count in cell.counts], None
                )
                self.table.note(
                    "the counts look like shares or weights, so sampling error is unknown. "
                    'Give the number of people in a column "respondents".'
                )
        for group in [group for group in cells if answers.is_non_answer(group[1])]:
            self.table.note(f'in "{group[0]}", "{group[1]}" is not a group.')
            del cells[group]
        if counts and are_people and not (EVERYONE in cells or question.sizes or question.spoilt):
            self.table.note("everyone is the sum over the attribute that covers the most people.")
            return {EVERYONE: answers.pooled(counts, scale), **cells}
        return cells


def _add(row: Row, question: _Question, group: Group, option: str) -> None:
    count, position = answers.required_amount(row, "count"), row.number("position")
    if option in question.counts[group]:
        raise RowError(
            f'"{option}" already has a count for this question and "{group[1]}". '
            f"Keep one row, {_SKIP}"
        )
    earlier = question.positions.get(option)
    if None not in (earlier, position) and earlier != position:
        raise row.invalid("position", f"was {earlier:g} in an earlier row. Correct one, {_SKIP}")
    if row.number("respondents") is not None:
        size = answers.required_amount(row, "respondents")
        if question.sizes.setdefault(group, size) != size:
            raise row.invalid(
                "respondents", f"differs within the group. Give its total in each row, {_SKIP}"
            )
    question.positions[option] = earlier if position is None else position
    question.counts[group][option] = count


def _are_people(counts: list[list[float]]) -> bool:
    """Rounded percentages are whole too, but every group's come to about 100."""
    are_whole = all(count.is_integer() for each in counts for count in each)
    return are_whole and not all(abs(sum(each) - 100) <= 2 for each in counts if any(each))
