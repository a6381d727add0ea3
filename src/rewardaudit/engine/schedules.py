"""The orders in which sequences run, and how many go into each forward pass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from transformers import PreTrainedConfig, PreTrainedModel

from rewardaudit.engine.backbone import Forward, States, padded_states, steady_length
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

    def __init__(
        self, sequences: Mapping[bytes, Encoded], keys: list[bytes], forward: Forward
    ) -> None:
        self.keys, self.forward = keys, forward
        self.sequences = [sequences[key] for key in keys]
        self.lengths: Indices = np.array([len(each) for each in self.sequences], dtype=np.int64)
        self.costs = self.lengths

    @abstractmethod
    def next_batch(self, start: int, budget: int) -> Batch: ...

    def batches(self, budget: int) -> Iterator[Batch]:
        start = 0
        while start < len(self.keys):
            batch = self.next_batch(start, budget)
            yield batch
            start += batch.size


ScheduleMaker = Callable[[Mapping[bytes, Encoded]], Schedule]


class TreeSchedule(Schedule):
    def __init__(self, sequences: Mapping[bytes, Encoded], forward: Forward) -> None:
        keys = list(sequences)
        order = tree_order([each.ids for each in sequences.values()])
        super().__init__(sequences, [keys[index] for index in order], forward)
        self._shared = shared_lengths([each.ids for each in self.sequences])
        self.costs = self.lengths - self._shared

    def next_batch(self, start: int, budget: int) -> Batch:
        size = pack_size(self.lengths[start:], self._shared[start:], budget)
        return Batch(size, int(self._shared[start] + self.costs[start : start + size].sum()))


class PaddedSchedule(Schedule):
    """Longest first, so that a lack of memory shows at once."""

    def __init__(
        self, sequences: Mapping[bytes, Encoded], forward: Forward = padded_states
    ) -> None:
        keys = sorted(sequences, key=lambda key: -len(sequences[key]))
        super().__init__(sequences, keys, forward)

    def next_batch(self, start: int, budget: int) -> Batch:
        width = int(self.lengths[start])
        fitting = self.lengths[start : start + max(1, budget // width)]
        size = int((fitting * _MOST_PADDING >= width).sum())
        return Batch(size, size * width)


class EndToEndSchedule(PaddedSchedule):
    """For a forward pass that needs no padding."""

    def next_batch(self, start: int, budget: int) -> Batch:
        totals = np.cumsum(self.lengths[start : start + max(1, budget)])
        size = max(1, int(np.searchsorted(totals, budget, side="right")))
        return Batch(size, int(totals[size - 1]))


class SoloSchedule(PaddedSchedule):
    """One at a time: plain scoring, and the only exact way if RoPE depends on the length."""

    def __init__(self, sequences: Mapping[bytes, Encoded]) -> None:
        super().__init__(sequences, _solo_states)

    def next_batch(self, start: int, budget: int) -> Batch:
        return Batch(1, int(self.lengths[start]))


def _solo_states(model: PreTrainedModel, batch: Sequence[Encoded]) -> States:
    # Dynamic RoPE remembers the longest input that it has seen, until it sees a short one.
    padded_states(model, [Encoded(batch[0].ids[:1])])
    return padded_states(model, batch)


def schedules_for(
    sequences: Mapping[bytes, Encoded], usual: ScheduleMaker, config: PreTrainedConfig
) -> list[Schedule]:
    """The usual one, and another for the inputs so long that RoPE depends on their length."""
    steady = steady_length(config)
    return [
        usual({key: each for key, each in sequences.items() if len(each) <= steady}),
        SoloSchedule({key: each for key, each in sequences.items() if len(each) > steady}),
    ]
