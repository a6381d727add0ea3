"""InternLM2 as the Llama that it is, so that its own code is not needed."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import Tensor

from rewardaudit.engine.weights import Weight, Weights

_RENAMED = {
    "tok_embeddings": "embed_tokens",
    "attention.wo": "self_attn.o_proj",
    "feed_forward.w1": "mlp.gate_proj",
    "feed_forward.w2": "mlp.down_proj",
    "feed_forward.w3": "mlp.up_proj",
    "attention_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "output": "lm_head",
}
_OLD_NAME = re.compile(rf"(?<![^.])({'|'.join(map(re.escape, _RENAMED))})(?=\.)")
_FUSED = "attention.wqkv"
# Each key-value group holds its query heads, then its key, then its value.
_PARTS = {"q_proj": slice(None, -2), "k_proj": slice(-2, -1), "v_proj": slice(-1, None)}


def llama_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {**settings, "model_type": "llama", "attention_bias": settings.get("bias", True)}


def llama_weights(weights: Weights, settings: Mapping[str, Any]) -> dict[str, Weight]:
    heads = settings["num_attention_heads"]
    groups = settings.get("num_key_value_heads") or heads
    per_group = heads // groups + 2
    converted = {}
    for name, weight in weights.items():
        if _FUSED not in name:
            converted[_OLD_NAME.sub(lambda old: _RENAMED[old[0]], name)] = weight
            continue
        for part, rows in _PARTS.items():
            height = weight.shape[0] // per_group * len(range(per_group)[rows])
            converted[name.replace(_FUSED, f"self_attn.{part}")] = Weight(
                (height, *weight.shape[1:]), partial(_unfused, weight, groups, per_group, rows)
            )
    return converted


def _unfused(weight: Weight, groups: int, per_group: int, rows: slice) -> Tensor:
    fused = weight.read().reshape(groups, per_group, -1, *weight.shape[1:])
    return fused[:, rows].flatten(0, 2).contiguous()
