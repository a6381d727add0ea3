"""OpinionQA: questions in `info.csv`, groups in `metadata.csv`, and the answers beside them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import JoinedLayout
from rewardaudit.data.layouts.lists import read_list, read_texts
from rewardaudit.data.layouts.surveys import answers
from rewardaudit.data.layouts.surveys.answers import Cell, Group, Scale, cell_text, listed
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError, Table
from rewardaudit.errors import DataError
from rewardaudit.items import EVERYONE, LARGEST_NUMBER, Item
from rewardaudit.plurals import counted

_WEIGHT = re.compile(r"WEIGHT_W\d+")
_NOT_GROUPS = ("MC_options", "question_text")


class OpinionQA(JoinedLayout):
    description = "OpinionQA: a folder with info.csv, metadata.csv, and responses or counts"
    fields = tuple(map(Field, ("key", "question", "references", "option_ordinal", "options")))
    signature = ("key", "question", "references", "option_ordinal")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._groups: list[Group] = []
        self._people: list[dict[str, Any]] = []
        self._weights: list[float] = []
        self._counts: dict[str, dict[Group, dict[str, float]]] = defaultdict(dict)
        self._unlisted: dict[str, None] = {}
        self._unanswered: list[str] = []

    @classmethod
    def fit(cls, row: Row) -> float:
        return super().fit(row) if row.has("option_ordinal") else 0

    def read_side(self, name: str, row: Row) -> None:
        if name.lower() == "metadata":
            attribute = answers.required_text(row, "key")
            self._groups += [(attribute, group) for group in read_texts(row, "options")]
        elif name.lower() == "responses":
            self._weights.append(_weight(row))
            self._people.append(row.record)
        else:
            self._read_counts(name[: -len("_data")], row)

    def read(self, row: Row) -> Iterator[Item]:
        key, question = (answers.required_text(row, ours) for ours in ("key", "question"))
        scale = _scale(row)
        cells = self._tallied(row, key, scale) if self._people else self._counted(row, key, scale)
        if not any(any(cell.counts) for cell in cells.values()):
            self._unanswered.append(key)
            return
        if scale.positions is None:
            row.note('"option_ordinal" is all equal, so the options count as unordered.')
        yield answers.survey_item(self.table, scale, cells, id=key, prompt=question)

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        note = self.table.note
        if not (self._people or self._counts):
            note("no responses.csv or ATTRIBUTE_data.json beside it, so there are no answers.")
            return
        if not self._groups:
            note("no metadata.csv beside it names the groups, so there is only everyone.")
        questions = list({(item.id, item.prompt_text()): item for item in items}.values())
        wordings = Counter(item.id or "" for item in questions)
        if shared := [key for key, count in wordings.items() if count > 1]:
            note(f"left out {listed(shared)}: several wordings share one key and its answers.")
        if self._unanswered:
            note(f"left out {listed(self._unanswered)}, for want of answers.")
        if self._unlisted:
            note(f"not in metadata.csv, so no group: {listed(self._unlisted)}.")
        if not self._people:
            note('the counts are unweighted. Options are from "references", not "MC_options".')
        kept = [item for item in questions if item.id not in shared]
        if empty := sum(map(_silent_groups, kept)):
            note(f"in {counted(empty, 'case')}, nobody in a group gave an opinion on a question.")
        yield from kept

    def _read_counts(self, attribute: str, row: Row) -> None:
        try:
            found = {
                (key, group): {answer: float(count) for answer, count in given.items()}
                for key, entry in row.record.items()
                for group, given in entry.items()
                if group not in _NOT_GROUPS
            }
        except (AttributeError, TypeError, ValueError):
            raise RowError("this is not {key: {group: {answer: count}}}. Correct it.") from None
        for (key, group), given in found.items():
            self._counts[key][attribute, group] = given

    def _counted(self, row: Row, key: str, scale: Scale) -> dict[Group, Cell]:
        given = self._counts.get(key)
        if not given:
            return {}
        _note_strays(row, {answer for each in given.values() for answer in each}, scale)
        counts = {g: [each.get(o, 0.0) for o in scale.options] for g, each in given.items()}
        self._unlisted |= {": ".join(g): None for g in counts if g not in self._groups}
        cells = {g: answers.counted_cell(counts[g], scale) for g in self._groups if g in counts}
        return {EVERYONE: answers.pooled(counts, scale), **cells}

    def _tallied(self, row: Row, key: str, scale: Scale) -> dict[Group, Cell]:
        given = self._column(key)
        _note_strays(row, set(given) - {""}, scale)
        places = {option.strip(): at for at, option in enumerate(scale.options)}
        return self._panel.tally([places.get(text, -1) for text in given], scale)

    @cached_property
    def _panel(self) -> answers.Panel:
        columns = {attribute: self._column(attribute) for attribute in dict(self._groups)}
        for attribute, values in columns.items():
            strays = [v for v in dict.fromkeys(values) if v and (attribute, v) not in self._groups]
            self._unlisted |= {f"{attribute}: {value}": None for value in strays}
        members = {(a, g): [value == g for value in columns[a]] for a, g in self._groups}
        return answers.Panel(self._weights, members)

    def _column(self, name: str) -> list[str]:
        return [cell_text(person.get(name)) for person in self._people]


def _weight(row: Row) -> float:
    columns = [name for name in row.record if name.startswith("W") and _WEIGHT.fullmatch(name)]
    # A wave may carry other waves' weights too. Its own number ends its questions' keys.
    if len(columns) > 1:
        waves = Counter(name.rpartition("_")[2] for name in row.record)
        columns = [max(columns, key=lambda name: waves[name.rpartition("_")[2]])]
    if not columns:
        raise DataError(
            f"{row.table.name}: no column of weights, such as WEIGHT_W26. "
            "Add one; for no weighting, fill it with 1."
        )
    weight = row.number_in(columns[0], row.record[columns[0]])
    if not 0 <= weight <= LARGEST_NUMBER:
        raise RowError(f'"{columns[0]}" is not a weight. Correct it, or use --skip-bad-rows.')
    return weight


def _scale(row: Row) -> Scale:
    """The references that have no ordinal are refusals."""
    options = read_texts(row, "references")
    given = [row.number_in("option_ordinal", each) for each in read_list(row, "option_ordinal")]
    if len(given) > len(options):
        raise row.invalid(
            "option_ordinal", 'is longer than "references". Correct it, or use --skip-bad-rows.'
        )
    refusals = list(range(len(given), len(options)))
    positions: list[float | None] = [*given, *(None for _ in refusals)]
    return Scale(options, positions if len(set(given)) > 1 else None, refusals)


def _note_strays(row: Row, given: set[str], scale: Scale) -> None:
    if strays := {text.strip() for text in given} - {option.strip() for option in scale.options}:
        row.note(f'not among "references", so not counted: {listed(sorted(strays))}.')


def _silent_groups(item: Item) -> int:
    assert item.survey is not None
    opinions = len(item.candidates) - len(item.survey.refusals)
    cells = (counts for groups in item.survey.counts.values() for counts in groups.values())
    return sum(not any(counts[:opinions]) for counts in cells)
