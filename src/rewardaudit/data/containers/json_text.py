"""JSON Lines, JSON arrays and runs of indented objects, whatever the file is called."""

import json
import re
from collections.abc import Callable, Iterator, Set
from itertools import chain, islice
from typing import Any, TextIO

from pydantic_core import from_json

from rewardaudit.data import limits
from rewardaudit.data.containers.encoding import undecodable
from rewardaudit.data.containers.json_document import document_rows
from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.data.values import SURROGATE, plain, preview
from rewardaudit.errors import DataError

_CHUNK = 1 << 20
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")

Unwrap = Callable[[dict[str, Any]], list[Any] | None]
"""Finds the rows of a file that is one object, in a form that only some layout knows."""


def read_json(
    text: TextIO, table: Table, headers: Set[str], unwrap: Unwrap | None
) -> Iterator[Record]:
    start = text.read(_CHUNK).lstrip("\ufeff \t\r\n")
    text.seek(0)
    first_lines = [line.rstrip() for line in re.split("[\r\n]+", start, maxsplit=2)[:2]]
    whole_objects = any(line.startswith("{") and line.endswith("}") for line in first_lines)
    in_lines = not start.startswith("[") and (whole_objects or not start.startswith("{"))
    records = _lines(text, table) if in_lines else _values(text, table)
    head = list(islice(records, 2))
    document = head[0][1] if len(head) == 1 else None
    if isinstance(document, dict) and (
        rows := (unwrap and unwrap(document)) or document_rows(document, table, headers)
    ):
        table.unit = "row"
        return ((number, _record(row)) for number, row in enumerate(rows, 1))
    return chain(head, records)


def _lines(text: TextIO, table: Table) -> Iterator[Record]:
    for number, line in enumerate(limits.lines(text, table), 1):
        try:
            yield number, _record(from_json(line))
        except (ValueError, TypeError):
            # The standard parser is slower, but more tolerant and better at saying what is wrong.
            if line := line.strip("\ufeff \t\r\n\x1a").removesuffix(","):
                yield number, _parse_line(line, number, table)


def _parse_line(line: str, number: int, table: Table) -> dict[str, Any] | RowError:
    try:
        return _checked(json.loads(line, strict=False), line, number, table)
    except (ValueError, RecursionError) as error:
        return undecodable(line) or RowError(
            f"{_syntax_problem(error)} Correct the line, or use --skip-bad-rows."
        )


def _values(text: TextIO, table: Table) -> Iterator[Record]:
    """The elements of top-level arrays, and top-level objects, one at a time."""
    decoder = json.JSONDecoder()
    buffer, at, line, in_array = "", 0, 1, False
    while True:
        start = _BETWEEN_VALUES.match(buffer, at).end()  # type: ignore[union-attr]
        line += buffer.count("\n", at, start)
        at = start
        if buffer.startswith("]" if in_array else "[", at):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, end = decoder.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            if _may_continue(error) and (more := _read_on(text, table, line, len(buffer) - at)):
                buffer, at = buffer[at:] + more, 0
                continue
            if at == len(buffer) and not in_array:
                return
            line += buffer.count("\n", at, getattr(error, "pos", at))
            remedy = "Is the file cut short?" if _may_continue(error) else "Correct it there."
            raise DataError(f"{table.place(line)}: {_syntax_problem(error)} {remedy}") from None
        yield line, _checked(value, buffer[at:end], line, table)
        line += buffer.count("\n", at, end)
        at = end


def _read_on(text: TextIO, table: Table, line: int, unparsed: int) -> str:
    """As much again, so that a long value is parsed only a few times."""
    limits.check_unparsed(table, line, unparsed)
    return text.read(min(max(_CHUNK, unparsed), limits.ROW_CHARACTERS + 1 - unparsed))


def _may_continue(error: Exception) -> bool:
    """Whether the parser only ran out of text, perhaps within a word such as `-Infinity`."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or len(error.doc) - error.pos < 12


def _syntax_problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        if error.doc.startswith("'", error.pos):
            return "not valid JSON: it has single quotes, as Python prints them. Use json.dumps."
        near = error.doc[max(0, error.pos - 15) : error.pos + 15].strip()
        return f"not valid JSON ({error.msg.removesuffix(' at')}, near {plain(near)!r})."
    if isinstance(error, RecursionError):
        return f"the JSON is nested more than {limits.DEPTH} deep."
    return "the JSON holds too long a number."


def _checked(value: Any, source: str, number: int, table: Table) -> dict[str, Any] | RowError:
    if error := undecodable(source):
        return error
    if _ESCAPED_SURROGATE.search(source):
        mended, count = SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        if count:
            table.note("half of a character (a lone surrogate) was replaced by U+FFFD.", number)
            value = json.loads(mended)
    return _record(value)


def _record(value: Any) -> dict[str, Any] | RowError:
    if isinstance(value, dict):
        return value
    return RowError(f'{preview(value)} is not an object. Write each row as {{"field": value}}.')
