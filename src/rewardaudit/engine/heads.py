"""From hidden states to raw outputs. Heads compute in float32, since coarse scores make ties."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel

from rewardaudit.engine.backbone import (
    Forward,
    agree,
    padded_inputs,
    padded_states,
    plain_attention,
    trial_sequences,
)
from rewardaudit.engine.encoding import Encoded
from rewardaudit.errors import ModelError

Raw = list[float]

_LOGITS_AT_ONCE = 8_000_000


class Head(ABC):
    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model

    @abstractmethod
    def outputs(self, batch: Sequence[Encoded], forward: Forward) -> list[Raw]: ...


class HeadMaker(Protocol):
    """All that the engine must know of a head before any weights are loaded."""

    @property
    def name(self) -> str:
        """Part of the cache key: it changes whenever the outputs do."""

    @property
    def auto_class(self) -> Any: ...

    @property
    def on_decoder(self) -> bool: ...

    def __call__(self, model: PreTrainedModel, /) -> Head: ...


class PooledHead(Head):
    """An encoder's own pooling and classifier: an output per label."""

    def outputs(self, batch: Sequence[Encoded], forward: Forward) -> list[Raw]:
        last = [module for module in self._model.modules() if isinstance(module, nn.Linear)][-1]
        with last.register_forward_hook(lambda layer, inputs, _: _in_float32(layer, inputs[0])):
            logits: Tensor = self._model(**padded_inputs(self._model, batch)).logits
        return logits.tolist()


class LogProbHead(Head):
    """The log-probabilities of the tokens that follow the read positions.

    The outputs are their sum, their number and the sum of their squares.
    """

    name: ClassVar = "log-probs"
    auto_class: ClassVar = AutoModelForCausalLM
    on_decoder: ClassVar = True

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__(model)
        layer = model.get_output_embeddings()
        self._weight = layer.weight.float()
        self._bias = None if layer.bias is None else layer.bias.float()
        self._check_against_the_model()

    def outputs(self, batch: Sequence[Encoded], forward: Forward) -> list[Raw]:
        states, reads = forward(self._model, batch)
        rows = np.concatenate(reads)
        targets = np.concatenate([each.ids[each.reads + 1] for each in batch]).astype(np.int64)
        # Project each position once, however many responses share it, and a few at a time.
        needed, place = np.unique(rows, return_inverse=True)
        log_probs = np.empty(len(rows))
        step = max(1, _LOGITS_AT_ONCE // len(self._weight))
        for start in range(0, len(needed), step):
            table = self._logits(states[needed[start : start + step]]).log_softmax(-1)
            here = (place >= start) & (place < start + step)
            log_probs[here] = table[place[here] - start, targets[here]].cpu().numpy()
        responses = np.split(
            log_probs, np.cumsum([len(each.reads) for each in batch[:-1]], dtype=int)
        )
        return [[float(each.sum()), len(each), float(each @ each)] for each in responses]

    def _logits(self, states: Tensor) -> Tensor:
        states = states.to(self._weight.device, torch.float32)
        logits = nn.functional.linear(states, self._weight, self._bias)
        return scaled_logits(logits, self._model.config)

    def _check_against_the_model(self) -> None:
        batch = trial_sequences(self._model)[:1]
        with plain_attention(self._model):
            theirs = self._model(**padded_inputs(self._model, batch), use_cache=False).logits[0]
        if not agree(self._logits(padded_states(self._model, batch)[0]), theirs, self._model.dtype):
            raise ModelError(
                f"{type(self._model).__name__} transforms its logits in a way that rewardaudit "
                "cannot reproduce. Wrap it in a function and use python:FILE:FUNCTION."
            )


def scaled_logits(logits: Tensor, config: PreTrainedConfig) -> Tensor:
    """What some language models do to their logits after the last layer."""
    config = config.get_text_config()
    scale = (getattr(config, "logit_scale", None) or 1) / getattr(config, "logits_scaling", 1)
    if scale != 1:
        logits *= scale
    cap = getattr(config, "final_logit_softcapping", None)
    return torch.tanh(logits / cap).mul(cap) if cap else logits


def _in_float32(layer: Any, states: Tensor) -> Tensor:
    bias = None if layer.bias is None else layer.bias.float()
    return nn.functional.linear(states.float(), layer.weight.float(), bias)
