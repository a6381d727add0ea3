"""Merging a PEFT LoRA adapter into its base model's weights, whatever head they have."""

import math
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from rewardaudit.engine.weights import Weight, Weights, name_some

_FACTOR = re.compile(r"(?P<layer>.+)\.lora_(?P<embedding>embedding_)?A(\.weight)?")
_WRAPPERS = re.compile(r"^base_model\.model\.|(?<=\.)(base_layer|modules_to_save)\.")
# The other ways of starting an adapter rewrite the base model's weights first.
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")
_VARIANTS = ("use_dora", "lora_bias", "layer_replication", "alora_invocation_tokens")


class UnsupportedAdapterError(Exception):
    pass


def merged(
    base: Weights, adapter: Weights, settings: Mapping[str, Any], dtype: torch.dtype
) -> dict[str, Weight]:
    """The base's weights with each low-rank update added, and whole layers replaced."""
    _check_is_plain_lora(settings)
    own = {_WRAPPERS.sub("", name): weight for name, weight in adapter.items()}
    weights = dict(base)
    for name, weight in own.items():
        if "lora_" not in name:
            weights[_name_in(base, name)] = weight
    unused = {name for name in own if "lora_" in name}
    for factor in filter(None, map(_FACTOR.fullmatch, own)):
        other = re.sub(r"A(?=(\.weight)?$)", "B", factor[0])
        unused -= {factor[0], other}
        name = _name_in(weights, f"{factor['layer']}.weight")
        if name not in weights:
            raise UnsupportedAdapterError(
                f"it updates {name}, which is in neither the adapter nor its base model, so that "
                "layer was random and is lost"
            )
        down, up = own[factor[0]], own[other]
        scale = _scale(factor["layer"], down.shape[0], settings)
        transposed = bool(factor["embedding"] or settings.get("fan_in_fan_out"))
        read = partial(_updated, weights[name], down, up, scale, transposed, dtype)
        weights[name] = Weight(weights[name].shape, read)
    if unused:
        raise UnsupportedAdapterError(f"it has weights that plain LoRA lacks ({name_some(unused)})")
    return weights


def _check_is_plain_lora(settings: Mapping[str, Any]) -> None:
    if settings.get("peft_type", "LORA") != "LORA":
        raise UnsupportedAdapterError(f"it is a {settings['peft_type']} adapter, not LoRA")
    if settings.get("init_lora_weights", True) not in _PLAIN_STARTS:
        raise UnsupportedAdapterError(f"it was started by {settings['init_lora_weights']}")
    for variant in filter(settings.get, _VARIANTS):
        raise UnsupportedAdapterError(f"it sets {variant}")


def _name_in(weights: Weights, name: str) -> str:
    """Some base checkpoints leave out the body's prefix, and some adapters do."""
    if name in weights:
        return name
    forms = (name.partition(".")[2], f"model.{name}")
    return next((form for form in forms if "." in form and form in weights), name)


def _scale(layer: str, rank: int, settings: Mapping[str, Any]) -> float:
    patterns = settings.get("alpha_pattern") or {}
    alphas = (alpha for key, alpha in patterns.items() if re.fullmatch(rf"(.*\.)?({key})", layer))
    alpha = next(alphas, settings["lora_alpha"])
    return float(alpha / (math.sqrt(rank) if settings.get("use_rslora") else rank))


def _updated(
    base: Weight, down: Weight, up: Weight, scale: float, transposed: bool, dtype: torch.dtype
) -> Tensor:
    update = scale * up.read().float() @ down.read().float()
    return (base.read().float() + (update.T if transposed else update)).to(dtype)
