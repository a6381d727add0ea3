"""What the engine needs of a model, whether it is saved or already loaded."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel

from rewardaudit.cache import Cache
from rewardaudit.engine.body import Body, skeleton
from rewardaudit.engine.checkpoint import lora
from rewardaudit.engine.hardware import dtype_name, is_out_of_memory
from rewardaudit.engine.logs import quietly
from rewardaudit.engine.weights import Weights
from rewardaudit.errors import ModelError, RewardAuditError, cause_of

Tokenizer = Any
"""transformers' tokenizers have no usable static type."""


class Checkpoint(ABC):
    name: str
    device: torch.device
    dtype: torch.dtype
    """With `torch.int8`, only the layers' products are in it, and the states stay in float32."""
    settings: dict[str, Any]
    """The configuration as it was saved, which may name classes that transformers lacks."""
    head_may_be_random = False
    has_idle_code = False
    """Whether it names a model class of its own, which is not used."""
    is_bare = False
    """Whether it is weights alone, with another model's configuration."""
    architecture: str | None = None
    """Set by a recipe, before anything is read: the `model_type` to build instead."""
    body_prefix: str | None = None
    """Set by a recipe, before anything is read: where the body's weights are."""
    ignored: Sequence[re.Pattern[str]] = ()
    """Set by a recipe: weights that are rightly unused."""
    _content_hash = ""

    @property
    @abstractmethod
    def config(self) -> PreTrainedConfig: ...

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @property
    @abstractmethod
    def weights(self) -> Weights: ...

    @abstractmethod
    def _hash(self, cache: Cache) -> str: ...

    @abstractmethod
    def load(self, auto_class: Any) -> PreTrainedModel:
        """The model, built by one of transformers' `AutoModel...` classes."""

    @property
    def pad_id(self) -> int | None:
        """The pad token that the model was trained with."""
        return getattr(self.config.get_text_config(), "pad_token_id", None)

    def content_hash(self, cache: Cache) -> str:
        """Of the weights and the configuration, but not of where they are kept."""
        self._content_hash = self._content_hash or self._hash(cache)
        return self._content_hash

    def details(self, cache: Cache) -> dict[str, Any]:
        return {
            "architecture": self.config.model_type,
            "weights_hash": self.content_hash(cache),
            "device": str(self.device),
            "dtype": dtype_name(self.dtype),
        }

    @cached_property
    def body(self) -> Body:
        with self._reading("configuration"):
            return Body(skeleton(self.config, AutoModel), self.weights, self.body_prefix)

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        """Turn whatever a damaged file makes transformers raise into one clear error."""
        try:
            with quietly():
                yield
        except RewardAuditError:
            raise
        except Exception as error:
            cause = cause_of(error)
            remedy = "Check that the checkpoint is whole."
            if is_out_of_memory(error):
                remedy = "Try dtype=bfloat16, or a larger device."
            elif isinstance(error, lora.UnsupportedAdapterError):
                remedy = "Merge it with peft, keeping its trained head, and save the whole model."
            elif "ignore_mismatched_sizes" in str(error):
                cause = "their shapes differ from what the configuration says"
            elif what == "tokenizer":
                remedy = "Name one that transformers can open by itself, with tokenizer=."
            raise ModelError(f"Cannot read the {what} of {self.name}: {cause}. {remedy}") from error
