"""Attention over a pack, registered with transformers so that each model keeps its own code.

A dense mask over the whole row would waste quadratic work. Instead the row is cut into tiles of
queries, and each tile attends only to the keys that some query in it can see.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from rewardaudit.engine.tree import Pack

TREE_ATTENTION = "rewardaudit_tree"

# Small tiles skip the most work; an accelerator needs large ones to stay busy.
_CPU_TILE = 128
_ACCELERATOR_TILE = 1024

_current_pack: ContextVar[Pack] = ContextVar("pack")


class Tile(NamedTuple):
    """A tuple, so that accelerate moves it to each layer's GPU."""

    queries: slice
    keys: Tensor
    hidden: Tensor
    """Queries by keys: true where the key cannot be seen."""


@contextmanager
def attending_to(pack: Pack) -> Iterator[None]:
    """Within this block, a model set to `TREE_ATTENTION` reads its input as `pack`."""
    token = _current_pack.set(pack)
    try:
        yield
    finally:
        _current_pack.reset(token)


def current_pack() -> Pack:
    return _current_pack.get()


def refuse_other_tensors(arguments: Mapping[str, Any]) -> None:
    """Such as attention sinks or a position bias, which would be silently dropped."""
    for name, argument in arguments.items():
        if isinstance(argument, Tensor) and name != "position_ids":
            raise TypeError(f'its attention takes "{name}"')


def tree_mask(mask_function: Callable[..., Tensor], device: torch.device, **_: Any) -> list[Tile]:
    """The tiles for one kind of layer.

    `mask_function` is the model's own rule for which position sees which. Asking it about
    positions within the sequence, not the row, honours any sliding or chunked window.
    """
    pack = current_pack()
    positions, ends = (torch.from_numpy(each).to(device) for each in (pack.positions, pack.ends))
    zero = torch.zeros((), dtype=torch.long, device=device)
    height = _CPU_TILE if device.type == "cpu" else _ACCELERATOR_TILE
    tiles = []
    for start in range(0, len(pack.ids), height):
        stop = min(start + height, len(pack.ids))
        queries = torch.arange(start, stop, device=device)[:, None]
        keys = torch.from_numpy(np.flatnonzero(pack.ends[:stop] > start)).to(device)
        visible = (keys <= queries) & (queries < ends[keys])
        visible &= mask_function(zero, zero, positions[queries], positions[keys][None])
        used = visible.any(0)
        tiles.append(Tile(slice(start, stop), keys[used], ~visible[:, used]))
    return tiles


def tree_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: list[Tile],
    scaling: float | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    """Takes (1, heads, tokens, width) tensors, and returns (1, tokens, heads, width)."""
    refuse_other_tensors(others)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    _, heads, tokens, _ = query.shape
    output = query.new_empty(1, tokens, heads, value.shape[-1])
    for tile in attention_mask:
        keys, values = (each.to(query.dtype).index_select(2, tile.keys) for each in (key, value))
        attended = _attend(query[:, :, tile.queries], keys, values, tile.hidden, scale, softcap)
        output[:, tile.queries] = attended.transpose(1, 2)
    return output, None


def _attend(
    query: Tensor, key: Tensor, value: Tensor, hidden: Tensor, scale: float, softcap: float | None
) -> Tensor:
    if softcap is None and query.device.type == "cpu":
        return scaled_dot_product_attention(
            query, key, value, ~hidden, scale=scale, enable_gqa=True
        )
    # CUDA's fused kernels take a mask or grouped heads, but not both.
    sharing = query.shape[1] // key.shape[1]
    key, value = (each.repeat_interleave(sharing, dim=1) for each in (key, value))
    if softcap is None:
        return scaled_dot_product_attention(query, key, value, ~hidden, scale=scale)
    logits = softcap * torch.tanh(query @ key.transpose(2, 3) * (scale / softcap))
    weights = logits.masked_fill_(hidden, -torch.inf).softmax(-1, dtype=torch.float32)
    return weights.to(value.dtype) @ value


AttentionInterface.register(TREE_ATTENTION, tree_attention)
AttentionMaskInterface.register(TREE_ATTENTION, tree_mask)
