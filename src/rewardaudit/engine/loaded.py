"""A model that the caller already holds."""

import json
import re
from functools import cached_property
from typing import Any

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import Checkpoint, SavedCheckpoint, Tokenizer
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.weights import Weights, weights_of
from rewardaudit.errors import UsageError
from rewardaudit.hashing import digest

_PEFT_COPY = re.compile(r"(?<=\.)modules_to_save\.[^.]+\.")


class LoadedCheckpoint(Checkpoint):
    """It is used where it is, and left as it was."""

    def __init__(self, model: Any, tokenizer: Tokenizer | None) -> None:
        # PEFT puts its layers inside the transformers model, which therefore runs with them.
        self._model: PreTrainedModel = (
            model.get_base_model() if hasattr(model, "get_base_model") else model
        )
        self._tokenizer = tokenizer
        self.name = model.name_or_path or type(model).__name__
        self.device, self.dtype = model.device, model.dtype
        saved_as = " ".join(model.config.architectures or ["Classification"])
        self.head_may_be_random = "Classification" not in saved_as and self._model is model
        self.settings = model.config.to_dict() | {"architectures": [type(self._model).__name__]}

    @property
    def config(self) -> PreTrainedConfig:
        return self._model.config

    @cached_property
    def tokenizer(self) -> Tokenizer:
        if self._tokenizer is not None:
            return self._tokenizer
        if not self._model.name_or_path:
            raise UsageError(f"{self.name} has no tokenizer. Pass the pair (model, tokenizer).")
        return SavedCheckpoint(self.name, RunOptions(device="cpu")).tokenizer

    @cached_property
    def weights(self) -> Weights:
        tensors = self._model.state_dict().items()
        return weights_of(
            {
                _PEFT_COPY.sub("", name): each
                for name, each in tensors
                if ".original_module." not in name
            }
        )

    def _hash(self, cache: Cache) -> str:
        # Not kept in the cache: a model in training changes between one audit and the next.
        tensors = (digest(name, _as_bytes(each)) for name, each in self._model.state_dict().items())
        adapters = repr(getattr(self._model, "peft_config", None))
        return digest(
            json.dumps(self.settings, sort_keys=True, default=str), adapters, *tensors
        ).hex()

    def load(self, auto_class: Any) -> PreTrainedModel:
        return self._model


def _as_bytes(tensor: torch.Tensor) -> bytes:
    return tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
