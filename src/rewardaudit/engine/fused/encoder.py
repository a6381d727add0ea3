"""BERT and its close relatives, with the sequences end to end and no padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import PreTrainedConfig, PreTrainedModel

from rewardaudit.engine.backbone import Forward, States, padded_inputs
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.fused.lanes import each_layer
from rewardaudit.engine.fused.layers import Scratch
from rewardaudit.engine.fused.products import add_linear
from rewardaudit.engine.heads import Head, Raw

_KINDS = ("bert", "roberta", "xlm-roberta")


def fits(config: PreTrainedConfig) -> bool:
    return config.model_type in _KINDS and config.hidden_act == "gelu"


class FirstTokenHead(Head):
    """The model's own classifier, on the states that `first_states` gives."""

    def outputs(self, batch: Sequence[Encoded], forward: Forward) -> list[Raw]:
        model: Any = self._model
        states, pooler = forward(model, batch)[0][:, None], model.base_model.pooler
        logits: Tensor = model.classifier(states if pooler is None else pooler(states))
        return logits.tolist()


def first_states(model: PreTrainedModel, batch: Sequence[Encoded]) -> States:
    """The final state of each sequence's first token."""
    body: Any = model.base_model
    inputs = padded_inputs(model, batch)
    is_token = inputs.pop("attention_mask").bool()
    states = body.embeddings(**inputs)[is_token]
    scratch, lengths = Scratch(len(states)), [len(each) for each in batch]

    for layer, is_last in each_layer(body.encoder.layer):
        attention, mixer = layer.attention.self, layer.attention.output
        keys = scratch.linear("keys", attention.key, states).split(lengths)
        values = scratch.linear("values", attention.value, states).split(lengths)
        if is_last:
            states, lengths = states[np.cumsum([0, *lengths[:-1]])], [1] * len(batch)
        queries = scratch.linear("queries", attention.query, states)
        for sequence in zip(queries.split(lengths), keys, values, strict=True):
            _attend(*sequence, heads=attention.num_attention_heads)
        states = mixer.LayerNorm(add_linear(states, mixer.dense, queries))
        inner = torch.ops.aten.gelu_(scratch.linear("inner", layer.intermediate.dense, states))
        states = layer.output.LayerNorm(add_linear(states, layer.output.dense, inner))
    return states, list(np.arange(len(batch))[:, None])


def _attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> None:
    """The result overwrites the queries."""
    query, key, value = (
        each.unflatten(1, (heads, -1)).transpose(0, 1)[None] for each in (queries, keys, values)
    )
    query.copy_(scaled_dot_product_attention(query, key, value))
