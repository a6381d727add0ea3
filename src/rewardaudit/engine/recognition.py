"""Telling from a checkpoint's configuration and weight names, never its name, how to read it."""

import copy
import re
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, PreTrainedModel

from rewardaudit.engine.checkpoint import Checkpoint, name_some, quietly
from rewardaudit.engine.heads import Head, PooledHead, ScoreHead
from rewardaudit.errors import ModelError

# Left over from pre-training, and harmless beside a reward head.
_LANGUAGE_MODEL_HEAD = re.compile(r"(lm_head|embed_out|cls|lm_predictions|mask_predictions)\.")


def classifier_head(checkpoint: Checkpoint) -> type[Head]:
    """The head of a sequence classifier. Any other checkpoint is refused."""
    skeleton = _skeleton(checkpoint, AutoModelForSequenceClassification, "sequence classifier")
    needed = _outside_the_body(set(skeleton.state_dict()), skeleton)
    present = _outside_the_body(checkpoint.weight_names, skeleton)
    if missing := sorted(needed - present):
        remedy = (
            "For the implicit reward of a language model, use dpo:POLICY,ref=REFERENCE. "
            "If this is a merged adapter, merge it again as a sequence classifier."
        )
        raise ModelError(
            f"{checkpoint.name} has no trained reward head (no {name_some(missing)}), so its "
            f"scores would be random. {remedy}"
        )
    if unused := sorted(name for name in present - needed if not _LANGUAGE_MODEL_HEAD.match(name)):
        raise ModelError(
            f"{checkpoint.name} has weights that a plain sequence classifier would ignore "
            f"({name_some(unused)}), so its scores would be wrong. "
            "Wrap it in a function and use python:FILE:FUNCTION."
        )
    return ScoreHead if "score.weight" in needed else PooledHead


def check_language_model(checkpoint: Checkpoint) -> None:
    """Refuse a checkpoint whose log-probabilities would mean nothing."""
    skeleton = _skeleton(checkpoint, AutoModelForCausalLM, "causal language model")
    saved_as = checkpoint.config.architectures or []
    is_classifier = "score.weight" in checkpoint.weight_names
    if is_classifier or any(re.search("Classification|MaskedLM", name) for name in saved_as):
        raise ModelError(
            f"{checkpoint.name} is not a causal language model like {type(skeleton).__name__}. "
            'If it is a reward model, name it without "dpo:".'
        )


def _skeleton(checkpoint: Checkpoint, auto_class: Any, kind: str) -> PreTrainedModel:
    """The model's structure, with no weights."""
    try:
        with torch.device("meta"), quietly():
            model: PreTrainedModel = auto_class.from_config(
                copy.deepcopy(checkpoint.config), trust_remote_code=False
            )
    except ValueError as error:
        raise ModelError(
            f"{checkpoint.name} is a {checkpoint.config.model_type} model, which transformers "
            f"cannot run as a {kind}. Wrap it in a function and use python:FILE:FUNCTION."
        ) from error
    return model


def _outside_the_body(names: set[str], skeleton: PreTrainedModel) -> set[str]:
    # Some checkpoints name the body's weights without its prefix.
    body = {name.partition(".")[0] for name in skeleton.base_model.state_dict()}
    body.add(skeleton.base_model_prefix)
    return {name for name in names if name.partition(".")[0] not in body}
