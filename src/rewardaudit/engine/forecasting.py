"""What the engine would compute, and how long that would take, without any weights."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification

from rewardaudit.costs import Cost, Forecast
from rewardaudit.engine.backbone import padded_states
from rewardaudit.engine.body import skeleton
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.fused import decoder, encoder
from rewardaudit.engine.hardware import dtype_name
from rewardaudit.engine.heads import HeadMaker
from rewardaudit.engine.logs import quietly
from rewardaudit.engine.rate import matmul_rate
from rewardaudit.engine.routes import evident_obstacle
from rewardaudit.engine.schedules import (
    EndToEndSchedule,
    PaddedSchedule,
    ScheduleMaker,
    TreeSchedule,
    schedules_for,
)
from rewardaudit.engine.tree import Indices, Tokens, shared_lengths, tree_order

_SHARE_OF_RATE_ON_CPU, _SHARE_OF_RATE_ELSEWHERE = 0.65, 0.5


class Pace:
    """How long one checkpoint takes over tokens."""

    def __init__(self, checkpoint: Checkpoint, is_fused: bool = False) -> None:
        self._checkpoint, self._is_fused = checkpoint, is_fused
        self._config = checkpoint.config.get_text_config()
        with quietly():
            self.body = skeleton(checkpoint.config, AutoModel)

    def seconds(self, tokens: float, projected: float, forecast: Forecast) -> float:
        """`projected` of the tokens also go through the vocabulary's layer."""
        if not tokens:
            return 0
        device, dtype = self._checkpoint.device, self._checkpoint.dtype
        dtype = dtype if dtype.is_floating_point else torch.float32
        rate = matmul_rate(device, dtype, self._is_fused)
        share = _SHARE_OF_RATE_ON_CPU if device.type == "cpu" else _SHARE_OF_RATE_ELSEWHERE
        forecast.note(
            f"Time on {device} assumes {share:.0%} of the {rate / 1e9:,.0f} GFLOPS just measured "
            f"there in {dtype_name(dtype)}, on one device and without loading."
        )
        vocabulary = self._config.vocab_size * self._config.hidden_size
        return float(2 * (tokens * self._parameters + projected * vocabulary) / (share * rate))

    @cached_property
    def _parameters(self) -> float:
        """Those that a token meets: no embeddings, and only its share of any experts."""
        names = ("num_local_experts", "num_experts", "n_routed_experts")
        experts = next(filter(None, (getattr(self._config, name, None) for name in names)), 1)
        active = (getattr(self._config, "num_experts_per_tok", None) or experts) / experts
        return sum(
            weight.numel() * (active if "experts" in name.split(".") else 1)
            for name, module in self.body.named_modules()
            if not isinstance(module, torch.nn.Embedding)
            for weight in module.parameters(recurse=False)
        )


class Forecaster:
    """Lays out an engine's passes. It takes for granted that the trials at loading go well."""

    def __init__(self, checkpoint: Checkpoint, head: HeadMaker) -> None:
        self._checkpoint, self._head = checkpoint, head
        self._is_fused = _will_fuse(checkpoint, head)
        self._pace = Pace(checkpoint, self._is_fused)
        self._on_tree = head.on_decoder and evident_obstacle(self._pace.body) is None

    def costs(
        self, unknown: Mapping[bytes, Encoded], budget: int, forecast: Forecast
    ) -> list[Cost]:
        """Of computing each. A prefix is charged to the first that has it."""
        schedules = schedules_for(unknown, self._schedule, self._checkpoint.config)
        total = sum(batch.tokens for each in schedules for batch in each.batches(budget))
        ids = [each.ids for each in unknown.values()]
        added = _added_by_each(ids) if self._on_tree else np.array(list(map(len, ids)))
        # Padding, and prefixes that are repeated from pass to pass, are spread over all.
        shares: NDArray[np.float64] = added * total / added.sum()
        projects = self._head.auto_class is AutoModelForCausalLM
        read = [projects * len(each.reads) for each in unknown.values()]
        projected = np.minimum(read, added)
        seconds = self._pace.seconds(total, float(projected.sum()), forecast)
        return [
            Cost(tokens_computed=each, seconds=seconds * each / total) for each in shares.tolist()
        ]

    @cached_property
    def _schedule(self) -> ScheduleMaker:
        if self._on_tree:
            return partial(TreeSchedule, forward=padded_states)
        is_end_to_end = self._is_fused and not self._head.on_decoder
        return EndToEndSchedule if is_end_to_end else PaddedSchedule


def _will_fuse(checkpoint: Checkpoint, head: HeadMaker) -> bool:
    if (checkpoint.device.type, checkpoint.dtype) != ("cpu", torch.float32):
        return False
    if head.on_decoder:
        return decoder.fits(checkpoint.config)
    return head.auto_class is AutoModelForSequenceClassification and encoder.fits(checkpoint.config)


def _added_by_each(sequences: Sequence[Tokens]) -> Indices:
    """How many tokens each sequence adds to the prefix tree of those before it."""
    order = tree_order(sequences)
    shared = [*shared_lengths([sequences[index] for index in order]).tolist(), 0]
    places = np.argsort(order).tolist()
    before, after = list(range(-1, len(order))), list(range(1, len(order) + 2))
    added = np.zeros(len(order), dtype=np.int64)
    # Take them out of the sorted list, last first: each shares the most with a neighbour there.
    for index in reversed(range(len(order))):
        place = places[index]
        previous, following = before[place], after[place]
        added[index] = len(sequences[index]) - max(shared[place], shared[following])
        shared[following] = min(shared[place], shared[following])
        after[previous], before[following] = following, previous
    return added
