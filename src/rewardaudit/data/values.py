"""Single values: from whatever a container holds to JSON, and from cell text to what it means."""

import base64
import datetime
import json
import math
import re
import sys
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from rewardaudit.data.limits import is_too_deep
from rewardaudit.data.literals import parse_printed

SURROGATE = re.compile("[\ud800-\udfff]")

_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_EXACT_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}([., '])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")


def plain(value: Any) -> Any:
    """The value as JSON types, with None for every way of saying "missing"."""
    if isinstance(value, str):
        return value if value.isascii() else SURROGATE.sub("\ufffd", value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return _plain_object(value)


def _plain_object(value: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return str(value)


def without_padding(value: Any) -> Any:
    """A plain value without its null fields: Arrow gives each object every field that any has.

    The nulls of an item's `scores` and `p_first` stay, since they record failures.
    """
    if isinstance(value, list):
        return [without_padding(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, inner in value.items():
        if key == "scores" and isinstance(inner, dict):
            kept[key] = {model: without_padding(score) for model, score in inner.items()}
        elif inner is not None or key == "p_first":
            kept[key] = without_padding(inner)
    return kept


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_text(value: str | float) -> str:
    """A scalar as it was typed: spreadsheets and pandas turn 4 into 4.0."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value)


def as_name(value: str | float) -> str:
    """A tag or id. Containers spell booleans in their own ways, which must not split a slice."""
    text = as_text(value).strip()
    return text.lower() if text.lower() in ("true", "false") else text


@lru_cache(maxsize=4096)
def plainly(text: str) -> str:
    """One spelling for an answer or tag, whatever its case, spacing, apostrophes and full stop."""
    text = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(text.casefold().split()).removesuffix(".")


def as_flag(text: str) -> bool | None:
    return _FLAGS.get(text.strip().lower())


def as_number(text: str, decimal_mark: str) -> float:
    """Read 3.5, 3,5 or 1.234,5. Raises ValueError, with the rest of a sentence about the text."""
    text = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if doubtful := _THOUSANDS_OR_DECIMALS.fullmatch(text):
        mark = doubtful[1]
        if mark != decimal_mark:
            raise ValueError(
                f"could be a decimal or a whole number. "
                f"Write {text.replace(mark, decimal_mark)} or {text.replace(mark, '')}."
            )
    elif (grouped := _GROUPED.fullmatch(text)) and not text.lstrip("-+").startswith("0"):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number. Correct it, or leave it empty.") from None


def parse_structure(text: str) -> Any:
    """The list or object that the text spells in JSON or Python, or else the text itself."""
    literal = text.strip()
    if not literal.startswith(("[", "{")):
        return text
    try:
        value = plain(json.loads(literal))
    except (ValueError, RecursionError):
        value = _parse_python(literal)
    return text if value is None or is_too_deep(value) else value


def _parse_python(literal: str) -> Any:
    value, has_arrays = parse_printed(literal)
    if not isinstance(value, list | dict):
        return None
    # Arrays that NumPy printed came from Arrow.
    return without_padding(plain(value)) if has_arrays else plain(value)


def parse_cell(text: str, decimal_mark: str) -> Any:
    """The typed value that was saved as this text. "007" and "NA" are text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    number = text.replace(decimal_mark, ".")
    if decimal_mark != "." and _THOUSANDS_OR_DECIMALS.fullmatch(text) and "." in text:
        return text
    return json.loads(number) if _EXACT_NUMBER.fullmatch(number) else parse_structure(text)


def preview(value: Any) -> str:
    """Enough of a value to find it by."""
    shown = json.dumps(value, ensure_ascii=False)
    return shown if len(shown) <= 50 else f"{shown[:47]}..."
