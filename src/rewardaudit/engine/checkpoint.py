"""Where a model's configuration, tokenizer and weights come from."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from safetensors import safe_open
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel

from rewardaudit.cache import Cache
from rewardaudit.engine.download import locate, weight_files
from rewardaudit.engine.hardware import choose_device, choose_dtype, is_out_of_memory
from rewardaudit.engine.options import RunOptions
from rewardaudit.errors import ModelError, RewardAuditError, UsageError
from rewardaudit.hashing import digest

Tokenizer = Any
"""transformers' tokenizers have no usable static type."""


class Checkpoint(ABC):
    name: str
    config: PreTrainedConfig
    device: torch.device
    dtype: torch.dtype

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @property
    @abstractmethod
    def weight_names(self) -> set[str]: ...

    @abstractmethod
    def content_hash(self, cache: Cache) -> str:
        """Of the weights and the configuration, but not of where they are kept."""

    @abstractmethod
    def load(self, auto_class: Any) -> PreTrainedModel:
        """The model, built by one of transformers' `AutoModelFor...` classes."""


class SavedCheckpoint(Checkpoint):
    """A folder, or a model on the Hugging Face Hub. Its own code is never run."""

    def __init__(self, target: str, options: RunOptions) -> None:
        self.name = target
        self.device = choose_device(options.device)
        self.dtype = choose_dtype(options.dtype, self.device)
        self._folder = locate(target, options.revision)
        with self._reading("configuration"):
            self.config = AutoConfig.from_pretrained(self._folder, trust_remote_code=False)

    @cached_property
    def _weight_files(self) -> list[Path]:
        """Fetched on first need: a served model's tokenizer is of use without them."""
        with self._reading("weights"):
            return weight_files(self.name, self._folder)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        with self._reading("tokenizer"):
            tokenizer = AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
        # Given no files, transformers builds an empty tokenizer that drops all text.
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise ModelError(
                f"{self.name} has no tokenizer. Save it beside the weights, "
                "with tokenizer.save_pretrained(folder)."
            )
        return tokenizer

    @cached_property
    def weight_names(self) -> set[str]:
        with self._reading("weights"):
            return {name for file in self._weight_files for name in _names_in(file)}

    def content_hash(self, cache: Cache) -> str:
        files = [self._folder / "config.json", *self._weight_files]
        return digest(*map(cache.file_hash, files)).hex()

    def load(self, auto_class: Any) -> PreTrainedModel:
        with self._reading("weights"):
            model, loading = auto_class.from_pretrained(
                self._weight_files[0].parent,
                dtype=self.dtype,
                device_map=self.device,
                trust_remote_code=False,
                weights_only=True,
                output_loading_info=True,
            )
        if missing := sorted(loading["missing_keys"]):
            raise ModelError(
                f"{self.name} lacks weights that would be left random: {name_some(missing)}. "
                "Save the whole model again with save_pretrained."
            )
        return cast(PreTrainedModel, model)

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        """Turn whatever a damaged file makes transformers raise into one clear error."""
        try:
            with quietly():
                yield
        except RewardAuditError:
            raise
        except Exception as error:
            remedy = (
                "Check that it is a whole checkpoint that transformers opens with no remote code."
            )
            if is_out_of_memory(error):
                remedy = "Try dtype=bfloat16, or a larger device."
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise ModelError(f"Cannot read the {what} of {self.name}: {cause}. {remedy}") from error


class LoadedCheckpoint(Checkpoint):
    """A model that the caller already holds. It is used where it is, and left as it was."""

    def __init__(self, model: PreTrainedModel, tokenizer: Tokenizer | None) -> None:
        self.name = model.name_or_path or type(model).__name__
        self.config, self.device, self.dtype = model.config, model.device, model.dtype
        self._model = model
        self._tokenizer = tokenizer

    @cached_property
    def tokenizer(self) -> Tokenizer:
        if self._tokenizer is not None:
            return self._tokenizer
        if not self._model.name_or_path:
            raise UsageError(f"{self.name} has no tokenizer. Pass the pair (model, tokenizer).")
        return SavedCheckpoint(self.name, RunOptions(device="cpu")).tokenizer

    @property
    def weight_names(self) -> set[str]:
        return set(self._model.state_dict())

    def content_hash(self, cache: Cache) -> str:
        # Never remembered: a model in training changes between one audit and the next.
        tensors = (
            digest(name, tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().tobytes())
            for name, tensor in self._model.state_dict().items()
        )
        return digest(
            json.dumps(self.config.to_dict(), sort_keys=True, default=str), *tensors
        ).hex()

    def load(self, auto_class: Any) -> PreTrainedModel:
        return self._model


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back transformers' warnings and bars; what matters in them is checked and reported."""
    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def name_some(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _names_in(file: Path) -> list[str]:
    if file.suffix == ".safetensors":
        with safe_open(file, framework="pt") as tensors:
            return list(tensors.keys())
    return list(torch.load(file, map_location="meta", weights_only=True))
