"""Llama and its close relatives, on the prefix tree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention, silu
from transformers import PreTrainedConfig, PreTrainedModel

from rewardaudit.engine.backbone import States, read_rows
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.fused.lanes import each_layer
from rewardaudit.engine.fused.layers import Scratch
from rewardaudit.engine.fused.products import add_linear
from rewardaudit.engine.tree import Indices, Pack, build_pack

_KINDS = ("llama", "mistral", "qwen2", "qwen3")
_TILE = 64


class _Tile(NamedTuple):
    queries: slice
    keys: slice | Tensor
    bias: Tensor


def fits(config: PreTrainedConfig) -> bool:
    return (
        config.model_type in _KINDS
        and config.hidden_act == "silu"
        and getattr(config, "sliding_window", None) is None
    )


def fused_states(model: PreTrainedModel, batch: Sequence[Encoded]) -> States:
    """Takes sequences in tree order."""
    body: Any = model.base_model
    pack = build_pack([each.ids for each in batch])
    reads = read_rows(batch, pack.paths)
    read = np.unique(np.concatenate(reads))
    states = body.embed_tokens(torch.from_numpy(pack.ids).long())
    cos, sin = (each[0] for each in body.rotary_emb(states, torch.from_numpy(pack.positions)[None]))
    scratch, tiles = Scratch(len(states)), _tiles(pack, np.arange(len(states)))

    for layer, is_last in each_layer(body.layers):
        attention = layer.self_attn
        normed = _normalise(states, layer.input_layernorm, scratch("normed", states))
        keys = _heads(attention, "k", normed, scratch)
        keys = _rotate(keys, cos, sin, scratch("rotated keys", keys.flatten(1)))
        values = _heads(attention, "v", normed, scratch)
        if is_last:
            states, normed, cos, sin = (each[read] for each in (states, normed, cos, sin))
            tiles = _tiles(pack, read)
        queries = _heads(attention, "q", normed, scratch)
        queries = _rotate(queries, cos, sin, scratch("rotated queries", queries.flatten(1)))
        attended = _attend(queries, keys, values, tiles, attention.scaling)
        add_linear(states, attention.o_proj, attended.flatten(1))

        normed = _normalise(states, layer.post_attention_layernorm, scratch("normed", states))
        gated = silu(scratch.linear("gate", layer.mlp.gate_proj, normed), inplace=True)
        gated *= scratch.linear("up", layer.mlp.up_proj, normed)
        add_linear(states, layer.mlp.down_proj, gated)
    return body.norm(states), [np.searchsorted(read, each) for each in reads]


def _tiles(pack: Pack, rows: Indices) -> list[_Tile]:
    """For a few of these rows at a time: the keys that some of them see, and which sees which."""
    tiles = []
    for start in range(0, len(rows), _TILE):
        queries = rows[start : start + _TILE, None]
        keys = np.flatnonzero(pack.ends[: queries[-1, 0] + 1] > queries[0, 0])
        visible = (keys <= queries) & (queries < pack.ends[keys])
        bias = torch.from_numpy(np.where(visible, np.float32(0), np.float32(-np.inf)))
        is_run = keys[-1] - keys[0] == len(keys) - 1  # Then they need no copying.
        chosen = slice(keys[0], keys[-1] + 1) if is_run else torch.from_numpy(keys)
        tiles.append(_Tile(slice(start, start + _TILE), chosen, bias))
    return tiles


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, tiles: list[_Tile], scale: float
) -> Tensor:
    """All are (tokens, heads, width). The result overwrites the queries."""
    for tile in tiles:
        seen = (
            each[tile.keys] if isinstance(tile.keys, slice) else each.index_select(0, tile.keys)
            for each in (keys, values)
        )
        query, key, value = (each.transpose(0, 1)[None] for each in (queries[tile.queries], *seen))
        query.copy_(
            scaled_dot_product_attention(query, key, value, tile.bias, scale=scale, enable_gqa=True)
        )
    return queries


def _heads(attention: Any, name: str, normed: Tensor, scratch: Scratch) -> Tensor:
    projected = scratch.linear(name, getattr(attention, f"{name}_proj"), normed)
    heads = projected.unflatten(1, (-1, attention.head_dim))
    norm = getattr(attention, f"{name}_norm", None)
    return heads if norm is None else _normalise(heads, norm, heads)


def _normalise(states: Tensor, norm: Any, out: Tensor) -> Tensor:
    squares = torch.linalg.vector_norm(states, dim=-1, keepdim=True).square_()
    scale = squares.div_(states.shape[-1]).add_(norm.variance_epsilon).rsqrt_()
    return torch.mul(states, scale, out=out).mul_(norm.weight)


def _rotate(heads: Tensor, cos: Tensor, sin: Tensor, out: Tensor) -> Tensor:
    half = heads.shape[-1] // 2
    out = torch.mul(heads, cos[:, None], out=out.view_as(heads))
    out[..., :half].addcmul_(heads[..., half:], sin[:, None, :half], value=-1)
    out[..., half:].addcmul_(heads[..., :half], sin[:, None, half:])
    return out
