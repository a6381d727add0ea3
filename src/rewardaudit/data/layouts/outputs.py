"""Two outputs, and a label that says which is better."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from rewardaudit.data.columns import Field, fold
from rewardaudit.data.layouts.base import COMMON_FIELDS, Layout, build_item
from rewardaudit.data.layouts.prompts import Exchange, ExchangeReader
from rewardaudit.data.row import Row
from rewardaudit.data.table import Table
from rewardaudit.data.values import as_text
from rewardaudit.errors import DataError
from rewardaudit.items import Item

_NOUNS = ("output", "response", "answer", "completion", "conversation")
_NUMBER = re.compile(r"([012])(?:\.0)?")
_NEGATIVE = re.compile(r"[-\u2010-\u2015\u2212]\s*[0-9.,]+")
_FIRST, _SECOND, _TIE = (1.0, 0.0), (0.0, 1.0), (0.5, 0.5)
_VERDICTS = {
    fold(word): qualities
    for qualities, words in {
        _FIRST: ("a", "model_a", "first", "left", "A>B"),
        _SECOND: ("b", "model_b", "second", "right", "B>A"),
        _TIE: ("tie", "tie (bothbad)", "both_bad", "draw", "equal", "A=B"),
    }.items()
    for word in words
}


def _columns(*endings: str) -> tuple[str, ...]:
    return tuple(f"{noun}_{ending}" for ending in endings for noun in _NOUNS)


class Outputs(Layout):
    description = "output_1, output_2 and a label that names the better one (LLMBar)"
    fields = (
        # Where there is a response_0, response_1 is the second.
        Field("first", _columns("0", "1", "a")),
        Field("second", _columns("1", "2", "b")),
        Field("label", ("winner", "win", "preference", "preferred", "better_response_id")),
        Field("first_wins", ("winner_model_a",)),
        Field("second_wins", ("winner_model_b",)),
        Field("first_model", ("model_a", "model_0", "model_1", "generator_1")),
        Field("second_model", ("model_b", "model_1", "model_2", "generator_2")),
        Field("first_score", ("score_a", "score_0", "score_1"), family=True),
        Field("second_score", ("score_b", "score_1", "score_2"), family=True),
        *COMMON_FIELDS,
    )
    signature: ClassVar[tuple[str, ...]] = ("first", "second")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._exchanges = ExchangeReader(head, "first", "second")
        self._numbers_seen: set[str] = set()

    def read(self, row: Row) -> Iterator[Item]:
        prompt, candidates = self.read_exchange(row)
        sides = zip(candidates, ("first", "second"), self.qualities(row), strict=True)
        for candidate, side, quality in sides:
            candidate.update(
                quality=quality,
                source=row.name(f"{side}_model"),
                scores=row.scores(f"{side}_score"),
            )
        yield build_item(row, prompt, candidates)

    def read_exchange(self, row: Row) -> Exchange:
        return self._exchanges.read(row)

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        yield from items
        if self._numbers_seen == {"1"}:
            self.table.note(
                "every numeric label is 1, read as the first output. "
                "If labels count from 0, use --column second_wins=COLUMN."
            )

    def qualities(self, row: Row) -> tuple[float, float]:
        flags = [ours for ours in ("first_wins", "second_wins") if row.has(ours)]
        if flags and not row.is_chosen("label"):
            return _from_flags(row, flags)
        label = as_text(row.require("label")).strip()
        if not fold(label):
            raise row.missing("label")
        if number := _NUMBER.fullmatch(label):
            return self._from_number(row, number[1])
        if _NEGATIVE.fullmatch(label):
            # Not a bad row to be skipped: on a signed scale, 1 and 2 favour the same side.
            raise DataError(
                f'{row.table.place(row.position)}: "{row.column("label")}" is {label}, so it is '
                "unclear which output a sign favours. Write the labels as A, B or tie."
            )
        return _VERDICTS.get(fold(label)) or _from_name(row, label)

    def _from_number(self, row: Row, label: str) -> tuple[float, float]:
        first, second = fold(row.column("first")), fold(row.column("second"))
        if first.endswith("0") and second.endswith("1"):
            if label == "2":
                raise row.invalid("label", "does not name a winner. Write 0, 1 or tie.")
            return _FIRST if label == "0" else _SECOND
        if label == "0":
            # Not a bad row to be skipped: it casts doubt on every 1 in the file.
            column = row.column("label")
            raise DataError(
                f'{row.table.place(row.position)}: "{column}" is 0, so it is unclear what 1 means. '
                f"Use --column first_wins={column} if 1 means that the first output is better, or "
                f'--column second_wins={column} if the second. If 0 is a tie, write it as "tie".'
            )
        self._numbers_seen.add(label)
        return _FIRST if label == "1" else _SECOND


def _from_name(row: Row, label: str) -> tuple[float, float]:
    """The winner's column or model. Exact spelling comes first: "v1-1" and "v11" fold alike."""
    for spell in (str, fold):
        named = [
            qualities
            for side, qualities in (("first", _FIRST), ("second", _SECOND))
            if spell(label) in (spell(row.column(side)), spell(row.name(f"{side}_model") or ""))
        ]
        if len(named) > 1:
            raise row.invalid("label", "names both sides. Write A, B or tie.")
        if named:
            return named[0]
    raise row.invalid("label", "does not name a winner. Write 1 or 2, A or B, or tie.")


def _from_flags(row: Row, flags: list[str]) -> tuple[float, float]:
    """Each flag is 0 or 1, or the probability that its side wins."""
    wins = {}
    for ours in flags:
        value = row.number(ours)
        if value is None:
            raise row.missing(ours)
        if not 0 <= value <= 1:
            raise row.invalid(
                ours, "is not between 0 and 1. For 1 or 2, use --column label=COLUMN."
            )
        wins[ours] = value
    first = wins.get("first_wins", 1 - wins.get("second_wins", 0))
    second = wins.get("second_wins", 1 - first)
    return _TIE if first == second else (first, second)
