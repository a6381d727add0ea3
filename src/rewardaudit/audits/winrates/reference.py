"""A ranking of LLMs from elsewhere, such as Chatbot Arena's, to hold the win rates against."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike, fspath
from typing import Any

from rewardaudit.data.columns import Binder, Field, find_key, fold
from rewardaudit.data.containers import read_file
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError, Table
from rewardaudit.data.values import as_text, is_blank
from rewardaudit.errors import DataError, UsageError
from rewardaudit.home import expanded, file_and_column

FEWEST_RANKED = 3

_OPTION = "--reference-ranking"
_NAME_COLUMNS = ("llm", "model", "model_name", "name", "generator", "source")
_RANKS = {"rank", "ranking", "place", "position", "pos", "standing", "#"}
_SCORES = {"score", "rating", "point", "elo"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|^#$|\(")
_QUALIFIERS = {"(", "by", "from", "in", "of", "on"}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[0-9.,'\s]*[0-9]([eE][-+]?[0-9]+)?")

Records = list[tuple[int, dict[str, Any]]]


@dataclass(frozen=True)
class Reference:
    description: str
    """Where it is from, and which way it was read."""
    scores: dict[str, float]
    """Higher is better."""

    @classmethod
    def of(cls, given: Any) -> "Reference":
        if isinstance(given, str | PathLike):
            found = _read(fspath(given))
        elif isinstance(given, Mapping):
            found = _from_mapping(given, "the given mapping")
        else:
            raise UsageError(
                "reference_ranking takes a file, or a mapping from LLM names to scores, "
                f"not a {type(given).__name__}."
            )
        if len(found.scores) < FEWEST_RANKED or len(set(found.scores.values())) < 2:
            raise DataError(
                f"{_OPTION} is {found.description}. It needs numbers for {FEWEST_RANKED} LLMs, "
                "and they must not all be equal."
            )
        return found

    def matches(self, llms: Sequence[str]) -> dict[str, str]:
        """Our names to its names. Case and separators may differ, unless that is ambiguous."""
        ours, theirs = Counter(map(fold, llms)), Counter(map(fold, self.scores))
        loose = {fold(name): name for name in self.scores}
        return {
            llm: llm if llm in self.scores else loose[fold(llm)]
            for llm in llms
            if llm in self.scores or ours[fold(llm)] == theirs[fold(llm)] == 1
        }


def _from_mapping(given: Mapping[Any, Any], origin: str) -> Reference:
    for name, value in given.items():
        if not isinstance(value, Real) or not math.isfinite(value):
            raise DataError(f'{origin}: "{name}" has {value!r}. Give each LLM a number.')
    scores = {str(name): float(value) for name, value in given.items()}
    return Reference(f"{origin}, where higher is better", scores)


def _read(typed: str) -> Reference:
    if not (parts := file_and_column(typed)):
        raise DataError(f'{_OPTION}: no file matches "{typed}". Write FILE, or FILE:COLUMN.')
    path, column = expanded(parts[0]), parts[1]
    headers = {fold(name) for name in (*_NAME_COLUMNS, "rank", "score", "elo", column) if name}
    table = read_file(path, str(path), headers)
    records: Records = []
    for number, record in table.records:
        if isinstance(record, RowError):
            raise DataError(f"{table.place(number)}: {record}")
        records.append((number, record))
    if len(records) == 1 and not table.untyped and column is None:
        return _from_mapping(records[0][1], table.name)
    names, values = _columns(table, records, column)
    is_rank = _is_rank(values)
    scores = _scores(table, records, names, values, -1 if is_rank else 1)
    best = "lower" if is_rank else "higher"
    return Reference(f'"{_one_line(values)}" of {path.name}, where {best} is better', scores)


def _is_rank(header: str) -> bool:
    """An "Elo rank" and a "rank by score" are ranks, but a "ranking score" is a score."""
    is_rank = None
    for word in map(str.lower, _WORD.findall(header)):
        if word in _QUALIFIERS and is_rank is not None:
            break
        if kinds := {word, word.removesuffix("s")} & (_RANKS | _SCORES):
            is_rank = kinds <= _RANKS
    return bool(is_rank)


def _columns(table: Table, records: Records, wanted: str | None) -> tuple[str, str]:
    """The column of names, and that of numbers."""
    cells: dict[str, list[bool]] = {}
    for _, record in records:
        for key, value in record.items():
            if not is_blank(value):
                cells.setdefault(key, []).append(bool(_NUMBER.fullmatch(as_text(value).strip())))
    numeric = [key for key, marks in cells.items() if 2 * sum(marks) >= len(marks)]
    known = (find_key(name, cells) for name in _NAME_COLUMNS)
    names = next(filter(None, (*known, *(key for key in cells if key not in numeric))), None)
    numeric = [key for key in numeric if key != names]
    if names is None or not numeric or all(map(_NUMBER.fullmatch, numeric)):
        raise DataError(
            f"{table.name}: a reference ranking needs a column of LLM names and one of scores or "
            'ranks, under headers such as "model" and "score".'
        )
    if wanted is None and len(numeric) == 1:
        return names, numeric[0]
    if wanted is not None and (found := find_key(wanted, cells)):
        return names, found
    problem = "several columns hold numbers" if wanted is None else f'no column "{wanted}"'
    choices = ", ".join(f'"{_one_line(key)}"' for key in numeric)
    raise DataError(f"{table.name}: {problem}. Write {_OPTION} FILE:COLUMN with one of {choices}.")


def _scores(table: Table, records: Records, names: str, values: str, sign: int) -> dict[str, float]:
    binder = Binder([Field("llm"), Field("value")], {"llm": names, "value": values})
    scores: dict[str, float] = {}
    for number, record in records:
        row = Row(table, number, record, binder)
        try:
            name, value = row.name("llm"), row.number("value")
        except RowError as error:
            raise DataError(f"{table.place(number)}: {error}") from None
        if name and value is not None and scores.setdefault(name, sign * value) != sign * value:
            raise DataError(f'{table.place(number)}: "{name}" has two different numbers. Keep one.')
    return scores


def _one_line(header: str) -> str:
    return " ".join(header.split())
