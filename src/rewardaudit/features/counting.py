"""Counting things in many texts at once, in Arrow, whose regular expressions take linear time."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rewardaudit.features.base import Values

REPEATED_RUN = 5
"""How many words in a row must recur to count as repetition."""

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def characters(texts: Sequence[str]) -> Values:
    return np.fromiter(map(len, texts), np.float64, len(texts))


def matches(*patterns: str) -> Callable[[Sequence[str]], Values]:
    """Counts the patterns' matches. A line's start is written as a line feed."""

    def count(texts: Sequence[str]) -> Values:
        counts = [_batch(tuple(texts)).counts(pattern) for pattern in patterns]
        return np.asarray(np.sum(counts, axis=0), dtype=np.float64)

    return count


def phrases(*patterns: str) -> Callable[[Sequence[str]], Values]:
    """Counts whole-word matches, in any case and with either apostrophe."""
    either = "|".join(patterns).replace("'", "['\u2019]")
    return matches(rf"(?i)\b(?:{either})\b")


def repeated_runs(texts: Sequence[str]) -> Values:
    """At how many words a run begins that the text has held before."""
    column = _batch(tuple(texts)).column
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pc.ascii_lower(column)))
    owners = pc.list_parent_indices(words).to_numpy().view(np.uint64)
    codes = words.flatten().dictionary_encode().indices.to_numpy().astype(np.uint64)
    starts = max(0, len(codes) - REPEATED_RUN + 1)
    keys = np.zeros(starts, dtype=np.uint64)
    for offset in range(REPEATED_RUN):
        keys += codes[offset : offset + starts]
        keys *= _MIXER
    # With the text's number in the high bits, one sort of plain integers finds every repeat.
    bits = np.uint64(len(texts).bit_length())
    low = np.uint64(64) - bits
    keys = (owners[:starts] << low) | (keys >> bits)
    keys = np.sort(keys[owners[:starts] == owners[REPEATED_RUN - 1 :]])
    repeats = (keys[1:][keys[1:] == keys[:-1]] >> low).astype(np.int64)
    return np.bincount(repeats, minlength=len(texts)).astype(np.float64)


class _Batch:
    """Texts as an Arrow column, and what has been counted in them so far."""

    def __init__(self, texts: Sequence[str]) -> None:
        # Arrow would take the end of each match for the start of a line, so "^" cannot be used.
        self.column = pc.binary_replace_slice(_column(texts), 0, 0, "\n")
        self._counts: dict[str, Values] = {}

    def counts(self, pattern: str) -> Values:
        if pattern not in self._counts:
            self._counts[pattern] = pc.count_substring_regex(self.column, pattern).to_numpy()
        return self._counts[pattern]


# One feature after another is given the same texts, and some share patterns.
_batch = lru_cache(maxsize=1)(_Batch)


def _column(texts: Sequence[str]) -> pa.Array:
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeError:  # Half of a surrogate pair, as a cut-off rollout can hold.
        whole = [text.encode(errors="replace").decode() for text in texts]
        return pa.array(whole, pa.large_string())
