"""Matching a layout's fields to the columns that the data has."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

_SEPARATORS = re.compile(r"(?!\A-[0-9])[\s_\-\ufeff\u200b]+")

SLICING_COLUMNS = (
    *("subset", "category", "subcategory", "domain", "topic", "task", "section", "difficulty"),
    *("language", "lang", "source", "dataset", "data_source", "split"),
)


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """One spelling for `Output 1`, `output_1` and `OUTPUT-1`. A minus sign is kept."""
    return _SEPARATORS.sub("", name.lstrip()).casefold()


@dataclass(frozen=True)
class Field:
    """Something that a layout reads: its name in `--column`, and what else it goes by."""

    name: str
    aliases: tuple[str, ...] = ()
    family: bool = False
    """Whether there can be several, told apart as `name.MEMBER`."""

    def accepts(self, ours: str) -> bool:
        name, _, member = ours.partition(".")
        return ours == self.name or (name == self.name and self.family and bool(member))


@dataclass(frozen=True)
class Column:
    """Where a value is: a key of the record, and the way down from there."""

    key: str
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ".".join((self.key, *self.path))


class Binder:
    """Finds each field's column: the user's choice, else the first of its names that is free.

    A record that lacks one of the table's `usual_keys` has a gap; no other column stands in.
    """

    def __init__(
        self, fields: Sequence[Field], chosen: Mapping[str, str], usual_keys: Iterable[str] = ()
    ) -> None:
        self._fields = fields
        self._usual_keys = tuple(usual_keys)
        self.chosen = chosen
        # Records of one file nearly always share their keys.
        self.bind = lru_cache(maxsize=256)(self._bind)

    def _bind(self, present: tuple[str, ...]) -> dict[str, Column]:
        folded = set(map(fold, present))
        keys = (*present, *(key for key in self._usual_keys if fold(key) not in folded))
        bound = {
            ours: column
            for ours, theirs in self.chosen.items()
            if (column := _locate(theirs, keys))
        }
        # A column can serve as a tag or a group and still play its usual part.
        taken = {
            column.key
            for ours, column in bound.items()
            if not column.path and ours != "group" and not ours.startswith("tags.")
        }
        for field in self._fields:
            if field.name in self.chosen:
                continue
            free = [key for key in keys if key not in taken]
            matches = (find_key(name, free) for name in (field.name, *field.aliases))
            if key := next(filter(None, matches), None):
                bound[field.name] = Column(key)
                taken.add(key)
        return {ours: column for ours, column in bound.items() if column.key in present}


def find_key(name: str, keys: Iterable[str]) -> str | None:
    """The key with this name, however it is spelled; an exact match comes first."""
    folded = fold(name)
    matches = [key for key in keys if fold(key) == folded]
    return name if name in matches else next(iter(matches), None)


def _locate(dotted: str, keys: Sequence[str]) -> Column | None:
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):  # A column's own name may hold dots.
        if key := find_key(".".join(parts[:length]), keys):
            return Column(key, tuple(parts[length:]))
    return None
