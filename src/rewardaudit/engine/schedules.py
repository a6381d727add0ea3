"""The orders in which sequences run, and how many go into each forward pass."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from transformers import PreTrainedModel

from rewardaudit.engine.backbone import States, padded_states, tree_states
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.tree import Indices, pack_size, shared_lengths, tree_order

# A batch ends early rather than pad a sequence by more than this factor.
_MOST_PADDING = 1.25


class Batch(NamedTuple):
    size: int
    tokens: int
    """How many are computed, padding included."""


class Schedule(ABC):
    """`keys` and `sequences` are in running order; `costs` is the work that each one adds."""

    def __init__(self, sequences: Mapping[bytes, Encoded], keys: list[bytes]) -> None:
        self.keys = keys
        self.sequences = [sequences[key] for key in keys]
        self.lengths: Indices = np.array([len(each) for each in self.sequences], dtype=np.int64)
        self.costs = self.lengths

    @abstractmethod
    def next_batch(self, start: int, budget: int) -> Batch: ...

    @staticmethod
    @abstractmethod
    def forward(model: PreTrainedModel, batch: Sequence[Encoded]) -> States: ...


class TreeSchedule(Schedule):
    forward = staticmethod(tree_states)

    def __init__(self, sequences: Mapping[bytes, Encoded]) -> None:
        keys = list(sequences)
        order = tree_order([each.ids for each in sequences.values()])
        super().__init__(sequences, [keys[index] for index in order])
        self._shared = shared_lengths([each.ids for each in self.sequences])
        self.costs = self.lengths - self._shared

    def next_batch(self, start: int, budget: int) -> Batch:
        size = pack_size(self.lengths[start:], self._shared[start:], budget)
        return Batch(size, int(self._shared[start] + self.costs[start : start + size].sum()))


class PaddedSchedule(Schedule):
    """Longest first, so that a lack of memory shows at once."""

    forward = staticmethod(padded_states)

    def __init__(self, sequences: Mapping[bytes, Encoded]) -> None:
        super().__init__(sequences, sorted(sequences, key=lambda key: -len(sequences[key])))

    def next_batch(self, start: int, budget: int) -> Batch:
        width = int(self.lengths[start])
        fitting = self.lengths[start : start + max(1, budget // width)]
        size = int((fitting * _MOST_PADDING >= width).sum())
        return Batch(size, size * width)


class SoloSchedule(PaddedSchedule):
    """One at a time: plain scoring, and the only exact way if RoPE depends on the length."""

    def next_batch(self, start: int, budget: int) -> Batch:
        return Batch(1, int(self.lengths[start]))

    @staticmethod
    def forward(model: PreTrainedModel, batch: Sequence[Encoded]) -> States:
        # Dynamic RoPE remembers the longest input that it has seen, until it sees a short one.
        padded_states(model, [Encoded(batch[0].ids[:1])])
        return padded_states(model, batch)
