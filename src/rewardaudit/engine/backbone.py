"""Running a transformer's body: on the prefix tree where that is exact, else in padded batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel

from rewardaudit.engine.attention import TREE_ATTENTION, attending_to
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.logs import quietly
from rewardaudit.engine.tree import Indices, build_pack, tree_order

States = tuple[Tensor, list[Indices]]
"""Final hidden states as (tokens, width), and for each sequence the rows of its read positions."""
Forward = Callable[[PreTrainedModel, Sequence[Encoded]], States]


def tree_states(
    model: PreTrainedModel, batch: Sequence[Encoded], attention: str = TREE_ATTENTION
) -> States:
    """Takes sequences in tree order."""
    pack = build_pack([each.ids for each in batch])
    ids, positions = (
        torch.from_numpy(each)[None].to(model.device, torch.long)
        for each in (pack.ids, pack.positions)
    )
    with _attention(model, attention), attending_to(pack):
        # The mask of ones stops transformers from taking each branch for a separate document.
        output = model.base_model(
            input_ids=ids,
            position_ids=positions,
            attention_mask=torch.ones_like(ids),
            use_cache=False,
        )
    return output.last_hidden_state[0], read_rows(batch, pack.paths)


def padded_states(model: PreTrainedModel, batch: Sequence[Encoded]) -> States:
    inputs = padded_inputs(model, batch)
    with plain_attention(model):
        states = model.base_model(**inputs, use_cache=False).last_hidden_state
    width = inputs["input_ids"].shape[1]
    paths = [row * width + np.arange(len(each)) for row, each in enumerate(batch)]
    return states.flatten(0, 1), read_rows(batch, paths)


def read_rows(batch: Sequence[Encoded], paths: Sequence[Indices]) -> list[Indices]:
    return [path[each.reads] for each, path in zip(batch, paths, strict=True)]


def padded_inputs(model: PreTrainedModel, batch: Sequence[Encoded]) -> dict[str, Tensor]:
    """Padded on the right whatever the tokenizer prefers, so that no token changes position."""

    def padded(rows: Sequence[Any], filler: int = 0) -> Tensor:
        tensors = [torch.as_tensor(row, dtype=torch.long) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, True, filler).to(model.device)

    pad_id = getattr(model.config.get_text_config(), "pad_token_id", None) or 0
    inputs = {
        "input_ids": padded([each.ids for each in batch], max(pad_id, 0)),
        "attention_mask": padded([np.ones(len(each)) for each in batch]),
    }
    if batch[0].segments is not None:
        inputs["token_type_ids"] = padded([each.segments for each in batch])
    return inputs


def plain_attention(model: PreTrainedModel) -> Any:
    """The model's own attention, unless that would drop its soft-capping."""
    capped = getattr(model.config.get_text_config(), "attn_logit_softcapping", None)
    return _attention(model, "eager" if capped else model.config._attn_implementation)


def steady_length(config: PreTrainedConfig) -> float:
    """The length past which RoPE, and so every hidden state, depends on the sequence's length."""
    config = config.get_text_config()
    ropes = getattr(config, "rope_parameters", None) or {}
    limits = [np.inf]
    for rope in [ropes, *(each for each in ropes.values() if isinstance(each, dict))]:
        if rope.get("rope_type") == "longrope":
            limits.append(rope["original_max_position_embeddings"])
        elif "dynamic" in rope.get("rope_type", ""):
            # At exactly this length, it keeps the frequencies of any longer input before it.
            limits.append(config.max_position_embeddings - 1)
    return min(limits)


def trial_sequences(model: PreTrainedModel, length: int = 6) -> list[Encoded]:
    """Up to `length` tokens each, in tree order, with a branch and a second root. All are read."""
    vocabulary = model.config.get_text_config().vocab_size
    tokens = np.random.default_rng(0).integers(0, vocabulary // 2, (4, length // 2), np.int32)
    sequences = [np.append(tokens[0], tokens[1]), np.append(tokens[0], tokens[2]), tokens[3]]
    ordered = (sequences[index] for index in tree_order(sequences))
    return [Encoded(each, np.arange(len(each))) for each in ordered]


def agree(ours: Tensor, theirs: Tensor, dtype: torch.dtype) -> bool:
    """Whether two results differ by no more than rounding at this precision."""
    tolerance = 1e-4 if dtype == torch.float32 else 5e-2
    return bool(
        torch.dist(ours.float().to(theirs.device), theirs.float())
        <= tolerance * theirs.float().norm()
    )


@contextmanager
def _attention(model: PreTrainedModel, implementation: str) -> Iterator[None]:
    before = model.config._attn_implementation
    if implementation == before:
        yield
        return
    with quietly():
        model.set_attn_implementation(implementation)
    try:
        yield
    finally:
        with quietly():
            model.set_attn_implementation(before)
