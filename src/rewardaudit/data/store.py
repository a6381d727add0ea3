"""A data set that has been read once, checked, and put on disk for sampling and look-up."""

import os
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress

import numpy as np
from numpy.typing import NDArray

from rewardaudit.errors import UsageError
from rewardaudit.hashing import hash64
from rewardaudit.items import Item

Positions = NDArray[np.int64]

_CHUNK_CANDIDATES = 4096
_CHUNK_BYTES = 4_000_000


class ItemStore(AbstractContextManager["ItemStore"]):
    """Items by position. Texts stay in a temporary file; memory holds a few numbers per item.

    Reading everything first means that a bad row stops a run before a model is loaded.
    """

    def __init__(self, items: Iterable[Item]) -> None:
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed on exit)
        except OSError as error:
            raise _no_room(error) from error
        sizes, candidates, groups, strata, surveys = (array("q") for _ in range(5))
        self.stored_scorers: set[str] = set()
        self.stored_judges: set[str] = set()
        try:
            for position, item in enumerate(items):
                sizes.append(self._append(item))
                candidates.append(len(item.candidates))
                self.stored_scorers.update(*(each.scores for each in item.candidates))
                self.stored_judges.update(each.model for each in item.comparisons)
                groups.append(_group_hash(item, position))
                strata.append(hash64(item.tags.get("subset") or item.tags.get("file", "")))
                surveys.append(item.survey is not None)
            self._flush()
        except BaseException:
            self.__exit__()
            raise
        self.sizes: Positions = np.array(sizes, dtype=np.int64)
        """Bytes per item, which is a fair guide to the time that scoring it takes."""
        self.groups: Positions = np.array(groups, dtype=np.int64)
        self.candidates: Positions = np.array(candidates, dtype=np.int64)
        self.has_survey: NDArray[np.bool_] = np.array(surveys, dtype=bool)
        self._strata = np.array(strata, dtype=np.int64)
        self._offsets = np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, position: int) -> Item:
        self._file.seek(self._offsets[position], os.SEEK_SET)
        return Item.model_validate_json(self._file.read(self.sizes[position]))

    def __setitem__(self, position: int, item: Item) -> None:
        """Replace an item by one with the same prompt and candidates, such as a relabelled one."""
        self._offsets[position] = self._file.seek(0, os.SEEK_END)
        self.sizes[position] = self._append(item)
        self._flush()

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Closing tries again to write what a full disk refused.
            self._file.close()

    def sample(self, limit: int | None, seed: int) -> Positions:
        """The items of `limit` whole groups, in file order, with subsets in proportion.

        For one seed, a smaller sample is part of every larger one, whatever the order of the rows.
        """
        if limit is None:
            return np.arange(len(self))
        return np.flatnonzero(np.isin(self.groups, self._shuffled_groups(seed)[:limit]))

    def in_sampling_order(self, seed: int) -> Positions:
        """All the items, such that every sample is a start of them."""
        groups = self._shuffled_groups(seed)
        places = np.argsort(groups)[np.searchsorted(np.sort(groups), self.groups)]
        return np.argsort(places, kind="stable")

    def _shuffled_groups(self, seed: int) -> Positions:
        by_stratum = np.argsort(self._strata, kind="stable")
        groups, first = np.unique(self.groups[by_stratum], return_index=True)
        strata = self._strata[by_stratum][first]
        luck = np.array([hash64(str(seed), str(group)) for group in groups.tolist()])
        shuffled = np.lexsort((luck, strata))
        _, starts, counts = np.unique(strata[shuffled], return_index=True, return_counts=True)
        # Spread each subset evenly over (0, 1), from a random start, so that every group has the
        # same chance and any prefix of the order is in proportion.
        phase = np.repeat(np.random.default_rng(seed).random(len(counts)), counts)
        place = np.arange(len(groups)) - np.repeat(starts, counts) + phase
        place /= np.repeat(counts, counts)
        ordered: Positions = groups[shuffled[np.argsort(place, kind="stable")]]
        return ordered

    def shortest(self, positions: Positions, count: int) -> list[Item]:
        """The items with the least text per candidate."""
        by_size = np.argsort(self.sizes[positions] / self.candidates[positions], kind="stable")
        return [self[position] for position in positions[by_size[:count]]]

    def chunks(self, positions: Positions, copies: NDArray[np.float64]) -> Iterator[Positions]:
        """Indices into `positions`, in chunks of bounded size with a group's items adjacent.

        `copies` says how many times over each item is to be scored.
        """
        order = np.argsort(self.groups[positions], kind="stable")
        ordered = positions[order]
        load = copies[order] * np.maximum(
            self.candidates[ordered] / _CHUNK_CANDIDATES, self.sizes[ordered] / _CHUNK_BYTES
        )
        chunk_numbers = np.floor(np.cumsum(load) - load)
        yield from np.split(order, np.flatnonzero(np.diff(chunk_numbers)) + 1)

    def _append(self, item: Item) -> int:
        line = item.to_json().encode()
        try:
            return self._file.write(line)
        except OSError as error:
            raise _no_room(error) from error

    def _flush(self) -> None:
        try:
            self._file.flush()
        except OSError as error:
            raise _no_room(error) from error


def _no_room(error: OSError) -> UsageError:
    return UsageError(
        f"Cannot keep a working copy of the data in {tempfile.tempdir or 'a temporary folder'}: "
        f"{error.strerror}. Point TMPDIR at a folder with more room."
    )


def _group_hash(item: Item, position: int) -> int:
    if item.group is not None:
        return hash64("group", item.group)
    if item.prompt:
        return hash64("prompt", item.prompt_text())
    return hash64("position", str(position)) if item.id is None else hash64("id", item.id)
