"""Telling a transformer's body from its head, by the names of the weights."""

import copy
import re
from collections.abc import Collection
from typing import Any

import torch
from transformers import PreTrainedConfig, PreTrainedModel

LANGUAGE_MODEL_HEAD = re.compile(
    r"(.*\.)?(lm_head|embed_out|cls|lm_predictions|mask_predictions)\..*"
)


def skeleton(config: PreTrainedConfig, auto_class: Any) -> PreTrainedModel:
    """The model's structure, with no weights. Raises ValueError if there is no such model."""
    with torch.device("meta"):
        model: PreTrainedModel = auto_class.from_config(
            copy.deepcopy(config), trust_remote_code=False
        )
    return model


class Body:
    """Where a checkpoint keeps the weights of `model`, a skeleton with no head."""

    def __init__(self, model: PreTrainedModel, names: Collection[str], prefix: str | None) -> None:
        own = model.state_dict(keep_vars=True)
        embedding = model.get_input_embeddings().weight
        landmark = next(name for name, tensor in own.items() if tensor is embedding)
        found = [
            name.removesuffix(landmark) for name in names if f".{name}".endswith(f".{landmark}")
        ]
        usual = f"{model.base_model_prefix}."
        self.prefix = min(found, key=len, default=usual) if prefix is None else prefix
        self.embedding = self.prefix + landmark
        # transformers knows the usual layouts, and the older names that it has since changed.
        self._is_usual = self.prefix in ("", usual)
        self._starts: tuple[str, ...] = (self.prefix,)
        if self._is_usual:
            self._starts = (usual, *{f"{name.partition('.')[0]}." for name in own})

    def holds(self, name: str) -> bool:
        return name.startswith(self._starts)

    def loading_name(self, name: str) -> str:
        return name if self._is_usual else name.removeprefix(self.prefix)
