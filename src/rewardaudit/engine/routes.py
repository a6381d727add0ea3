"""Choosing the fastest way to run a model that gives the results of plain scoring."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from transformers import PreTrainedModel

from rewardaudit.engine.backbone import (
    Forward,
    agree,
    padded_states,
    steady_length,
    tree_states,
    trial_sequences,
)
from rewardaudit.engine.cuda_attention import BLOCK, BLOCK_ATTENTION
from rewardaudit.engine.fused import decoder, encoder
from rewardaudit.engine.fused.layers import is_plain
from rewardaudit.engine.heads import Head, PooledHead
from rewardaudit.engine.schedules import (
    EndToEndSchedule,
    PaddedSchedule,
    ScheduleMaker,
    TreeSchedule,
)
from rewardaudit.errors import cause_of

_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_BLOCK_KERNEL_DEVICES = {"cuda"}


class Route(NamedTuple):
    attention: str
    """For the run's settings: how sequences are put together, and why."""
    schedule: ScheduleMaker
    head: Head
    is_fused: bool = False


def choose_route(model: PreTrainedModel, head: Head, on_decoder: bool) -> Route:
    if not on_decoder:
        if isinstance(head, PooledHead) and encoder.fits(model.config) and is_plain(model):
            first = encoder.FirstTokenHead(model)
            if _same_logits(model, first, head):
                end_to_end = partial(EndToEndSchedule, forward=encoder.first_states)
                return Route("sequences end to end", end_to_end, first, is_fused=True)
        return Route("length-sorted batches, since it is not a decoder", PaddedSchedule, head)
    if (
        decoder.fits(model.config)
        and is_plain(model)
        and _trial(model, decoder.fused_states) is None
    ):
        schedule = partial(TreeSchedule, forward=decoder.fused_states)
        return Route("prefix tree", schedule, head, is_fused=True)
    if obstacle := evident_obstacle(model) or _trial(model, tree_states):
        return Route(f"length-sorted batches, since {obstacle}", PaddedSchedule, head)
    if model.device.type in _BLOCK_KERNEL_DEVICES:
        return _by_blocks_or_tiles(model, head)
    return Route("prefix tree", partial(TreeSchedule, forward=tree_states), head)


def _by_blocks_or_tiles(model: PreTrainedModel, head: Head) -> Route:
    forward = partial(tree_states, attention=BLOCK_ATTENTION)
    # Long enough for blocks that are seen whole, in part and not at all.
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None) or np.inf
    length = int(min(3 * BLOCK, limit, steady_length(model.config)))
    if obstacle := _trial(model, forward, length):
        attention = f"prefix tree in tiles, since with the block-sparse kernel {obstacle}"
        return Route(attention, partial(TreeSchedule, forward=tree_states), head)
    return Route("prefix tree, block-sparse", partial(TreeSchedule, forward=forward), head)


def evident_obstacle(model: PreTrainedModel) -> str | None:
    """Why the tree would not be exact for this decoder, as far as shows without weights."""
    config = model.config.get_text_config()
    other_layers = set(getattr(config, "layer_types", None) or ()) - _ATTENTION_LAYERS
    if other_layers or any(isinstance(module, torch.nn.Conv1d) for module in model.modules()):
        return "it has recurrent, convolutional or other layers that are not plain attention"
    if not getattr(config, "is_causal", True):
        return "its attention looks both ways"
    if getattr(config, "attn_temperature_tuning", False):
        return "its attention is scaled by the place in the row"
    if not model._can_set_attn_implementation():
        return "its attention cannot be replaced"
    return None


def _trial(model: PreTrainedModel, forward: Forward, length: int = 6) -> str | None:
    """Catch what the configuration does not show, by comparing with plain scoring."""
    batch = trial_sequences(model, length)
    plain, plain_rows = padded_states(model, batch)
    try:
        tree, tree_rows = forward(model, batch)
    except Exception as error:  # The model's code met a mask or an argument that it did not expect.
        return f"it cannot run on the tree ({cause_of(error)})"
    if agree(tree[np.concatenate(tree_rows)], plain[np.concatenate(plain_rows)], model.dtype):
        return None
    return "a trial on the tree gave other results than plain scoring"


def _same_logits(model: PreTrainedModel, fused: Head, plain: Head) -> bool:
    batch = trial_sequences(model)
    theirs = plain.outputs(batch, padded_states)
    try:
        ours = fused.outputs(batch, encoder.first_states)
    except (AttributeError, TypeError, RuntimeError):  # Its layers are laid out otherwise.
        return False
    return agree(torch.tensor(ours), torch.tensor(theirs), model.dtype)
