"""Attention over a pack by FlexAttention, a kernel that skips the blocks in which nothing is seen.

The blocks are listed from each block's least and greatest `ends`, so no mask of all queries by all
keys is ever made.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import BlockMask, flex_attention
from transformers import AttentionInterface, AttentionMaskInterface

from rewardaudit.engine.attention import current_pack, refuse_other_tensors

BLOCK_ATTENTION = "rewardaudit_blocks"

# CUDA's kernel needs a multiple of its own tiles, which are up to 128 a side.
BLOCK = 128
_SHORTEST_ROW = 1024
# One for each length of row, shape of heads and dtype. torch's own limit is 8.
_MOST_KERNELS = 256

Rule = Callable[..., Tensor]


class Blocks(NamedTuple):
    """A padded row's mask. A tuple, so that accelerate moves it to each layer's GPU."""

    ends: Tensor
    positions: Tensor
    earliest: Tensor
    """For each token, the first position in its sequence that it sees."""
    partial_counts: Tensor
    partial_keys: Tensor
    """For each block of queries, first the blocks of keys that must be masked token by token."""
    full_counts: Tensor
    full_keys: Tensor
    """Likewise, those that every query sees whole."""

    def mask(self) -> BlockMask:
        ends, positions, earliest = self[:3]

        def sees(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
            return (key <= query) & (query < ends[key]) & (positions[key] >= earliest[query])

        # Lists by key would serve only a backward pass.
        return BlockMask.from_kv_blocks(
            *self[3:], BLOCK_SIZE=BLOCK, mask_mod=sees, compute_q_blocks=False
        )


def block_mask(
    mask_function: Rule, device: torch.device, use_vmap: bool = False, **_: Any
) -> Blocks:
    """The blocks for one kind of layer, under the model's own rule for which position sees which.

    The row is padded to a power of two, so that few kernels are compiled. Padding sees only itself.
    """
    if use_vmap:  # How transformers marks a rule that is not one of its windows.
        raise TypeError("its mask has a rule of its own")
    pack = current_pack()
    tokens = len(pack.ids)
    length = max(_SHORTEST_ROW, 1 << (tokens - 1).bit_length())
    ends = torch.arange(1, length + 1, dtype=torch.int32, device=device)
    positions = torch.zeros_like(ends)
    ends[:tokens], positions[:tokens] = map(torch.from_numpy, (pack.ends, pack.positions))
    earliest = _window_starts(mask_function, int(pack.positions.max()) + 1, device)[positions]
    return Blocks(ends, positions, earliest, *_block_lists(ends, positions, earliest))


def _window_starts(rule: Rule, longest: int, device: torch.device) -> Tensor:
    """By bisection, as causal, sliding and chunked windows all run unbroken up to the query."""
    zero = torch.zeros((), dtype=torch.long, device=device)
    queries = torch.arange(longest, device=device)
    low, high = torch.zeros_like(queries), queries
    for _ in range(longest.bit_length()):
        middle = (low + high) // 2
        seen = rule(zero, zero, queries, middle)
        low, high = torch.where(seen, low, middle + 1), torch.where(seen, middle, high)
    return high.int()


def _block_lists(ends: Tensor, positions: Tensor, earliest: Tensor) -> list[Tensor]:
    """Each table here has a row for each block of queries, and a column for each block of keys."""
    end, position, window = (
        each.view(-1, BLOCK).aminmax(dim=1) for each in (ends, positions, earliest)
    )
    starts = torch.arange(0, len(ends), BLOCK, device=ends.device)[:, None]
    some = (starts >= starts.T) & (end.max > starts) & (position.max >= window.min[:, None])
    full = (starts > starts.T) & (end.min >= starts + BLOCK) & (position.min >= window.max[:, None])
    lists = []
    for chosen in ((some & ~full).int(), full.int()):
        lists += [chosen.sum(1), chosen.argsort(dim=1, descending=True, stable=True)]
    # The kernel reads them as contiguous 32-bit arrays, shared by the batch and the heads.
    return [each.int().contiguous()[None, None] for each in lists]


def block_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Blocks,
    scaling: float | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    """Takes (1, heads, tokens, width) tensors, and returns (1, tokens, heads, width)."""
    refuse_other_tensors(others)
    tokens = query.shape[2]

    def padded(states: Tensor) -> Tensor:
        # Always a copy with one layout, since other strides would compile another kernel.
        _, heads, _, width = states.shape
        row = query.new_zeros(1, len(attention_mask.ends), heads, width).transpose(1, 2)
        row[:, :, :tokens] = states
        return row

    def capped(score: Tensor, batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return softcap * torch.tanh(score / softcap) if softcap else score

    with torch._dynamo.config.patch(recompile_limit=_MOST_KERNELS):
        output: Tensor = _kernel()(
            *map(padded, (query, key, value)),
            score_mod=capped,
            block_mask=attention_mask.mask(),
            scale=scaling,
            enable_gqa=True,
        )
    return output[:, :, :tokens].transpose(1, 2).contiguous(), None


@cache
def _kernel() -> Callable[..., Any]:
    """Whole or not at all: uncompiled, FlexAttention scores every query against every key."""
    return torch.compile(flex_attention, dynamic=False, fullgraph=True)


AttentionInterface.register(BLOCK_ATTENTION, block_attention)
AttentionMaskInterface.register(BLOCK_ATTENTION, block_mask)
