"""Our own layout: an item per row."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from rewardaudit.data.columns import Field, fold
from rewardaudit.data.layouts.base import Layout
from rewardaudit.data.layouts.messages import as_messages, read_chat
from rewardaudit.data.layouts.surveys.checking import check_survey
from rewardaudit.data.limits import check_candidates
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError
from rewardaudit.data.values import as_name, as_text, is_blank, parse_cell, plain
from rewardaudit.errors import DataError
from rewardaudit.items import Candidate, Item

_ITEM_FIELDS = frozenset(Item.model_fields)
_CANDIDATE_FIELDS = frozenset(Candidate.model_fields)
_NEEDING_NO_CARE = _CANDIDATE_FIELDS - {"messages", "tags"}
_ESSENTIALS = ({"quality", "correct"}, {"text", "messages", "steps"})


class ItemFile(Layout):
    description = "rewardaudit's own: a prompt and a list of candidates in each row"
    fields = tuple(map(Field, Item.model_fields))
    signature = ("candidates",)

    def read(self, row: Row) -> Iterator[Item]:
        _check_format(row)
        candidates = row.structure("candidates")
        if candidates is None:
            raise row.missing("candidates")
        if not isinstance(candidates, list) or not all(isinstance(c, dict) for c in candidates):
            raise row.invalid("candidates", 'is not a list of objects. Write [{"text": ...}, ...].')
        check_candidates(len(candidates))
        item = {
            "id": row.name("id"),
            "group": row.name("group"),
            "prompt": _prompt(row),
            "tools": row.structure("tools"),
            "reference": _reference(row),
            "survey": row.structure("survey"),
            "comparisons": row.structure("comparisons") or [],
            "candidates": [_candidate(row, candidate) for candidate in candidates],
        }
        own_tags, own_extra = _tags(row.structure("tags") or {}), _extra(row)
        tags, unknown = row.leftovers()
        for name in unknown:
            _note_unknown(row, name, _ITEM_FIELDS)
        item["tags"] = tags | own_tags if isinstance(own_tags, dict) else own_tags
        item["extra"] = _with_unknown(own_extra, unknown)
        validated = Item.model_validate(item)
        _check_texts(validated)
        _check_comparisons(validated)
        if validated.survey:
            check_survey(row, validated.survey, len(validated.candidates))
        yield validated


def _check_format(row: Row) -> None:
    """Format 1 has no marker. A later one is no bad row, and so cannot be skipped."""
    marker = row.record.get("rewardaudit_format", "")
    if not is_blank(marker) and as_name(marker) != "1":
        raise DataError(f"{row.table.name} has format {marker}. Upgrade rewardaudit to read it.")


def _check_texts(item: Item) -> None:
    """Data may be published without texts, but a gap among them is a mistake."""
    textless = [c.text is None and c.turns() is None for c in item.candidates]
    if any(textless) and not all(textless):
        raise RowError(
            f'"candidates[{textless.index(True)}]" has no "text", though others have. '
            "Add it, or use --skip-bad-rows."
        )


def _check_comparisons(item: Item) -> None:
    count = len(item.candidates)
    for at, each in enumerate(item.comparisons):
        if each.first == each.second or max(each.first, each.second) >= count:
            raise RowError(
                f'"comparisons[{at}]" compares {each.first} with {each.second}. Name two different '
                f"candidates, from 0 to {count - 1}, or use --skip-bad-rows."
            )


def _prompt(row: Row) -> Any:
    prompt = row.get("prompt")
    is_absent = prompt is None or (row.table.untyped and prompt == "")
    return None if is_absent else read_chat(row, "prompt")


def _reference(row: Row) -> Any:
    """In a cell, only an object is parsed: an answer such as "[0, 1]" is not a list."""
    reference = row.get("reference")
    if row.table.untyped and isinstance(parsed := row.structure("reference"), dict):
        return parsed
    return None if reference == "" else reference


def _extra(row: Row) -> Any:
    extra = row.get("extra")
    if row.table.untyped and isinstance(extra, str):
        return None if is_blank(extra) else parse_cell(extra, row.table.decimal_mark)
    return extra


def _tags(tags: Any) -> Any:
    if not isinstance(tags, dict):
        return tags
    return {name: as_name(value) for name, value in tags.items() if value is not None}


def _candidate(row: Row, given: dict[str, Any]) -> dict[str, Any]:
    is_plain = given.keys() <= _NEEDING_NO_CARE and None not in given.values()
    if is_plain and isinstance(given.get("text", ""), str):
        return given
    known = {fold(key): value for key, value in given.items() if fold(key) in _CANDIDATE_FIELDS}
    unknown = {
        key: value
        for key, value in given.items()
        if fold(key) not in _CANDIDATE_FIELDS and value is not None
    }
    candidate = {key: value for key, value in known.items() if value is not None}
    for name in unknown:
        meant = _note_unknown(row, name, _CANDIDATE_FIELDS)
        if any(meant in fields and not candidate.keys() & fields for fields in _ESSENTIALS):
            raise RowError(
                f'a candidate has "{name}" but no "{meant}". Rename it, or move it into "extra".'
            )
    if isinstance(candidate.get("text"), int | float):
        candidate["text"] = as_text(candidate["text"])
    if "messages" in candidate:
        candidate["messages"] = as_messages(candidate["messages"]) or candidate["messages"]
    candidate["tags"] = _tags(candidate.get("tags", {}))
    candidate["extra"] = _with_unknown(candidate.get("extra"), plain(unknown))
    return candidate


def _note_unknown(row: Row, name: str, fields: frozenset[str]) -> str | None:
    """Say where an unknown field went, and return the field that it may be a typo of."""
    meant = _nearest(name, fields)
    hint = f' Did you mean "{meant}"?' if meant else ""
    row.note(f'the unknown field "{name}" was moved into "extra".{hint}')
    return meant


@lru_cache(maxsize=1024)
def _nearest(name: str, fields: frozenset[str]) -> str | None:
    return next(iter(get_close_matches(name.lower(), fields, n=1, cutoff=0.75)), None)


def _with_unknown(extra: Any, unknown: dict[str, Any]) -> Any:
    if not unknown:
        return extra
    if isinstance(extra, dict) and not extra.keys() & unknown.keys():
        return extra | unknown
    return unknown if extra is None else {"extra": extra, **unknown}
