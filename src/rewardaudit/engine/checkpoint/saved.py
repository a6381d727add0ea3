"""A model or an adapter in a folder or on the Hub."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import torch
from transformers import (
    CONFIG_MAPPING,
    AutoModel,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)

from rewardaudit.cache import Cache
from rewardaudit.engine import int8
from rewardaudit.engine.body import LANGUAGE_MODEL_HEAD, skeleton
from rewardaudit.engine.checkpoint import internlm2, lora
from rewardaudit.engine.checkpoint.base import Checkpoint, Tokenizer
from rewardaudit.engine.checkpoint.sentencepiece_files import tokenizer_from
from rewardaudit.engine.download import MODEL_FILES, Repository
from rewardaudit.engine.hardware import choose_device, choose_dtype, placement
from rewardaudit.engine.options import RunOptions
from rewardaudit.engine.unfetched import shapes_in
from rewardaudit.engine.weights import Weights, name_some, weights_in
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.hashing import digest

_CONFIG, _ADAPTER_CONFIG = "config.json", "adapter_config.json"
_TOKENIZER_CONFIG = "tokenizer_config.json"
_ADAPTER_TASKS = {
    "SEQ_CLS": "PeftModelForSequenceClassification",
    "TOKEN_CLS": "PeftModelForTokenClassification",
}
_EMBEDDING = re.compile(r"(.*\.)?(embed_tokens|embed_in|wte|word_embeddings)\.weight")
# Buffers that older versions saved, and layers that pre-training left behind.
_LEFTOVER = re.compile(
    r".*(inv_freq|masked_bias|\.att(n|ention)\.bias|position_ids|position_embeddings\.\w+|\._weight)"
    r"|(.*\.)?(pooler|mtp)\..*"
)
_CLASSIFIER_OUTPUTS = ("score.weight", "classifier.weight", "classifier.out_proj.weight")


class SavedCheckpoint(Checkpoint):
    """Its own code is never run."""

    def __init__(self, target: str, options: RunOptions, generates: bool = False) -> None:
        self.name = target
        self.device = choose_device(options.device)
        self.dtype = choose_dtype(options.dtype, self.device, generates)
        self._floats = self.dtype if self.dtype.is_floating_point else torch.float32
        if self.dtype == torch.int8:
            int8.check_int8(self.device)
        self._options = options
        self._own = self._base = Repository(target, options.revision)
        self._adapter = self._own.settings(_ADAPTER_CONFIG)
        if options.base is not None:
            if self._own.has(_CONFIG) and self._own.has(_TOKENIZER_CONFIG) and not self._adapter:
                raise UsageError(
                    f"{target} is a whole model, so base= would do nothing. Leave it out."
                )
            self._base = Repository(options.base)
        elif self._adapter:
            self._base = self._base_of_the_adapter()
        self.settings = self._own.settings(_CONFIG) or self._base.settings(_CONFIG)
        self.is_bare = not self._adapter and not self._own.has(_CONFIG)
        if not self.settings:
            raise ModelError(
                f"{target} has no {_CONFIG}. Name the folder that save_pretrained wrote or, for "
                "bare weights, the model that they fit, with base=."
            )
        self.has_idle_code = "AutoModel" in str(self.settings.get("auto_map"))
        if self._adapter.get("task_type") in _ADAPTER_TASKS:
            self.settings["architectures"] = [_ADAPTER_TASKS[self._adapter["task_type"]]]

    @cached_property
    def config(self) -> PreTrainedConfig:
        settings = dict(self.settings)
        if self._is_internlm2:
            settings = internlm2.llama_settings(settings)
        kind = settings["model_type"] = self.architecture or settings.get("model_type", "")
        if kind not in CONFIG_MAPPING:
            raise ModelError(
                f'{self.name} has model_type "{kind}", which transformers does not know, and its '
                "own code is never run. Name the architecture in a recipe file, with recipe=, or "
                "load it in a function of your own and use python:FILE.py:FUNCTION."
            )
        if self._adapter:  # Its base model knows neither its outputs nor its added tokens.
            for name in filter(_EMBEDDING.fullmatch, self.weights):
                settings["vocab_size"] = self.weights[name].shape[0]
            for name in filter(self.weights.__contains__, _CLASSIFIER_OUTPUTS):
                settings["id2label"] = {n: f"LABEL_{n}" for n in range(self.weights[name].shape[0])}
        with self._reading("configuration"):
            return CONFIG_MAPPING[kind].from_dict(settings)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        source = self._own if self._own.has(_TOKENIZER_CONFIG) else self._base
        if self._options.tokenizer is not None:
            source = Repository(self._options.tokenizer)
        settings = source.settings(_TOKENIZER_CONFIG)
        with self._reading("tokenizer"):
            if "auto_map" in settings and source.has("tokenizer.json"):
                return PreTrainedTokenizerFast.from_pretrained(source.folder)
            if "auto_map" in settings and source.has("tokenizer.model"):
                return tokenizer_from(source.folder / "tokenizer.model", settings)
            tokenizer = AutoTokenizer.from_pretrained(
                source.folder, config=self.config, trust_remote_code=False
            )
        # Given no files, transformers builds an empty tokenizer that drops all text.
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise ModelError(
                f"{self.name} has no tokenizer. Save it beside the weights, or give tokenizer=."
            )
        return tokenizer

    @cached_property
    def weights(self) -> Weights:
        whole, adapter, value_head = self._files
        with self._reading("weights"):
            weights = weights_in(whole)
            if self._adapter:
                weights = lora.merged(weights, weights_in(adapter), self._adapter, self._floats)
            if self._is_internlm2:
                weights = internlm2.llama_weights(weights, self.settings)
            return weights | weights_in(value_head)

    @property
    def pad_id(self) -> int | None:
        # Training copies the tokenizer's into the configuration, which an adapter does not save.
        if self._adapter and (self._own.has(_TOKENIZER_CONFIG) or super().pad_id is None):
            own: int | None = self.tokenizer.pad_token_id
            return super().pad_id if own is None else own
        return super().pad_id

    def _hash(self, cache: Cache) -> str:
        choices = [self.settings, self._adapter, self.architecture, self.body_prefix]
        files = (
            str(file) if shapes_in(file) else cache.file_hash(file)
            for files in self._files
            for file in files
        )
        return digest(json.dumps(choices, sort_keys=True), *files).hex()

    def load(self, auto_class: Any) -> PreTrainedModel:
        with self._reading("weights"):
            empty: Any = skeleton(self.config, auto_class)
            model, loading = type(empty).from_pretrained(
                None,
                config=empty.config,
                state_dict={
                    self.body.loading_name(name): weight.read()
                    for name, weight in self.weights.items()
                    if auto_class is not AutoModel or self.body.holds(name)
                },
                dtype=self._floats,
                output_loading_info=True,
                **placement(self._options.device, empty.num_parameters() * self._floats.itemsize),
            )
        prefix = self.body.prefix if auto_class is AutoModel else ""
        if missing := [prefix + name for name in loading["missing_keys"]]:
            raise ModelError(
                f"{self.name} lacks weights that would be left random: {name_some(missing)}. "
                "Save the whole model again with save_pretrained."
            )
        unused = {prefix + name.removeprefix(prefix) for name in loading["unexpected_keys"]}
        if unused := set(filter(self._must_be_used, unused)):
            raise ModelError(
                f"{self.name} has weights that its body would ignore ({name_some(unused)}), "
                "so its scores would be wrong. If it is quantised, use the unquantised model, or "
                "serve it. If they are rightly unused, list them in a recipe's backbone.ignore."
            )
        if self.dtype == torch.int8:
            int8.quantise(model.base_model)
        return cast(PreTrainedModel, model)

    def _must_be_used(self, name: str) -> bool:
        excuses = (_LEFTOVER, LANGUAGE_MODEL_HEAD, *self.ignored)
        return self.body.holds(name) and not any(each.fullmatch(name) for each in excuses)

    def _base_of_the_adapter(self) -> Repository:
        name = self._adapter.get("base_model_name_or_path") or "The unnamed base model"
        try:
            return Repository(name, self._adapter.get("revision"))
        except ModelError as error:
            raise ModelError(f"The adapter {self.name} needs base=. {error}") from error

    @property
    def _is_internlm2(self) -> bool:
        return self.settings.get("model_type") == "internlm2"

    @cached_property
    def _files(self) -> tuple[list[Path], list[Path], list[Path]]:
        """The whole model's, the adapter's, and the value head that LLaMA-Factory keeps apart."""

        def required(source: Repository, *names: str) -> list[Path]:
            if files := source.weight_files(*names):
                return files
            raise ModelError(
                f"{source.name} has no {' or '.join(names)}. "
                "Check that it is whole and, if it is on the Hub, your connection."
            )

        source = self._base if self._adapter else self._own
        adapter_files = ("adapter_model.safetensors", "adapter_model.bin")
        with self._reading("weights"):
            return (
                required(source, *MODEL_FILES),
                required(self._own, *adapter_files) if self._adapter else [],
                self._own.weight_files("value_head.safetensors", "value_head.bin"),
            )
