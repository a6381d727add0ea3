"""Fields that hold a list, whether it was saved as one or as text."""

import re
from typing import Any

from rewardaudit.data.row import Row
from rewardaudit.data.values import as_text, parse_structure

_SHORTENED = re.compile(r"\[.*\s\.\.\.\s", re.DOTALL)


def peek_list(row: Row, ours: str) -> list[Any]:
    """The field's list, even if it was saved as text; empty if it holds anything else."""
    value = row.peek(ours)
    value = parse_structure(value) if isinstance(value, str) and row.table.untyped else value
    return value if isinstance(value, list) else []


def read_list(row: Row, ours: str, length: int | None = None) -> list[Any]:
    value = row.structure(ours)
    if value is None:
        raise row.missing(ours)
    if isinstance(value, str) and _SHORTENED.match(value):
        raise row.invalid(ours, 'is an array that NumPy shortened with "...". Save it as JSONL.')
    if not isinstance(value, list) or not value or length not in (None, len(value)):
        wanted = f"a list of {length}" if length else "a list with something in it"
        raise row.invalid(ours, f"is not {wanted}. Correct it, or use --skip-bad-rows.")
    return value


def read_texts(row: Row, ours: str, length: int | None = None) -> list[str]:
    texts = read_list(row, ours, length)
    if not all(isinstance(text, str | int | float) for text in texts):
        raise row.invalid(ours, "is not a list of texts. Correct it, or use --skip-bad-rows.")
    return list(map(as_text, texts))
