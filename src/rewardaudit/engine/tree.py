"""The prefix tree: sequences packed into flat rows in which each shared prefix appears once.

Sorting token sequences puts each next to the one with which it shares the most. Appending only
what each adds to its predecessor lists the tree's tokens depth first, so a token's descendants
are the run of tokens right after it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Pack:
    """One row. Token `j` is an ancestor of token `i`, or `i` itself, if `j <= i < ends[j]`."""

    ids: Tokens
    positions: Indices
    ends: Indices
    paths: list[Indices]
    """For each sequence, where its tokens are in the row."""


def tree_order(sequences: Sequence[Tokens]) -> list[int]:
    """An order in which sequences with a common prefix are adjacent."""
    return sorted(range(len(sequences)), key=lambda index: sequences[index].tobytes())


def common_prefix(first: Tokens, second: Tokens) -> int:
    shortest = min(len(first), len(second))
    differences = np.flatnonzero(first[:shortest] != second[:shortest])
    return int(differences[0]) if len(differences) else shortest


def shared_lengths(sequences: Sequence[Tokens]) -> Indices:
    """How many tokens each sequence shares with its predecessor."""
    shared = np.zeros(len(sequences), dtype=np.int64)
    shared[1:] = [common_prefix(*pair) for pair in pairwise(sequences)]
    return shared


def pack_size(lengths: Indices, shared: Indices, budget: int) -> int:
    """How many of these sequences, in tree order, should go into the next pack: at least one.

    The prefix that the first two share is not charged to the budget. Otherwise a prompt longer
    than the budget would be computed again for each of its responses.
    """
    if len(lengths) == 1:
        return 1
    tokens = lengths[0] - shared[1] + np.cumsum(np.append(0, (lengths - shared)[1:]))
    fitting = int(np.searchsorted(tokens, budget, side="right"))
    if fitting <= 1 or fitting == len(lengths):
        return max(fitting, 1)
    # A cut repeats the prefix that is shared across it, so end early if that finds a cheaper one.
    cuts = np.arange(fitting, 0, -1)
    cuts = cuts[tokens[cuts - 1] * 4 >= tokens[fitting - 1]]
    return int(cuts[np.argmin(shared[cuts])])


def build_pack(sequences: Sequence[Tokens]) -> Pack:
    """Pack sequences that are in tree order."""
    shared = shared_lengths(sequences)
    ids = np.concatenate([each[skip:] for each, skip in zip(sequences, shared, strict=True)])
    positions, ends = np.empty((2, len(ids)), dtype=np.int64)
    paths = []
    path, size = np.empty(0, dtype=np.int64), 0
    for sequence, skip in zip(sequences, shared, strict=True):
        start, size = size, size + len(sequence) - skip
        positions[start:size] = np.arange(skip, len(sequence))
        path = np.concatenate([path[:skip], np.arange(start, size)])
        ends[path] = size
        paths.append(path)
    return Pack(ids, positions, ends, paths)
