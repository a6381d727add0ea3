"""Noticing a tag's value that is typed in several ways, which splits its slice."""

from collections import defaultdict
from collections.abc import Iterator

from rewardaudit.data.values import plainly, preview
from rewardaudit.items import Item
from rewardaudit.plurals import listed

_MOST_VALUES = 1000
"""A tag with more is no way of slicing."""


class TagSpellings:
    """They are not merged, since "C" and "c" may well be two things."""

    def __init__(self) -> None:
        self._values: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, item: Item) -> None:
        for tags in (item.tags, *(each.tags for each in item.candidates)):
            for tag, value in tags.items():
                if len(self._values[tag]) < _MOST_VALUES:
                    self._values[tag].add(value)

    def notes(self) -> Iterator[str]:
        for tag, values in self._values.items():
            alike = defaultdict(list)
            for value in sorted(values):
                alike[plainly(value)].append(preview(value))
            if split := [" and ".join(each) for each in alike.values() if len(each) > 1]:
                yield (
                    f'in the tag "{tag}", these count as different values: '
                    f"{listed(split, separator='; ')}. If they are one, spell them alike."
                )
