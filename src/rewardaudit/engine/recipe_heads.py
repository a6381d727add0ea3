"""The heads that recipes declare, built from a checkpoint's weights in float32."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, AutoModelForSequenceClassification, PreTrainedModel

from rewardaudit.engine.backbone import Forward
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.encoding import Encoded
from rewardaudit.engine.heads import Head, PooledHead, Raw, scaled_logits
from rewardaudit.engine.recipes import Head as HeadSpec
from rewardaudit.engine.recipes import Normalisation, Recipe, setting_text
from rewardaudit.errors import ModelError

GATED_OUTPUT = "gated"
"""The label of a gated head's first output, which is the mix of the others."""

# ArmoRM's names, for the objectives that a gate weighs.
_OBJECTIVES = "regression_layer.weight"
_TRANSFORM = "reward_transform_matrix"
_GATE_SCALE = "gating.logit_scale"
_VOCABULARY_LAYERS = ("lm_head", "embed_out")


def layer_names(checkpoint: Checkpoint, recipe: Recipe) -> list[str]:
    names = []
    for declared in recipe.head.layers:
        choices = list(filter(None, with_settings(declared, checkpoint).split("|")))
        found = filter(None, (_layers_like(choice, checkpoint) for choice in choices))
        names += next(found, choices[:1] or [declared])
    return names


def with_settings(text: str, checkpoint: Checkpoint) -> str:
    """Fill in each `{key}` from the configuration."""
    return re.sub(r"\{(\w+)\}", lambda key: setting_text(checkpoint.settings, key[1]), text)


def _layers_like(name: str, checkpoint: Checkpoint) -> list[str]:
    pattern = re.compile(re.escape(f"{name}.weight").replace(r"\*", r"\d+"))
    found = [each.removesuffix(".weight") for each in filter(pattern.fullmatch, checkpoint.weights)]
    return sorted(found, key=lambda each: (len(each), each))


def head_weights(checkpoint: Checkpoint, recipe: Recipe) -> tuple[set[str], set[str]]:
    """The weights that the head needs, and all those that it uses if they are there."""
    head = recipe.head
    if head.kind == "vocabulary":
        needed = {_vocabulary_weight(checkpoint)}
    else:
        needed = {f"{name}.weight" for name in layer_names(checkpoint, recipe)}
    allowed = needed | {re.sub("weight$", "bias", name) for name in needed}
    if head.kind == "gated":
        needed |= {_OBJECTIVES, _TRANSFORM, _GATE_SCALE}
    if head.normalise:
        allowed |= set(
            filter(None, (head.normalise.mean, head.normalise.std, head.normalise.variance))
        )
    return needed, allowed | needed


class RecipeHead:
    """Makes a recipe's head. The engine calls it when it has loaded the body."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, pooled: bool) -> None:
        self._checkpoint, self._recipe, self._pooled = checkpoint, recipe, pooled
        kind = recipe.head.kind
        self._tokens = [id_ for each in recipe.head.tokens for id_ in _token_ids(checkpoint, each)]
        self._check_shapes()
        self.name = f"{recipe.head.model_dump_json()} {self._tokens} {pooled}"
        self.on_decoder = kind not in ("own", "pair")
        self.auto_class: Any = AutoModelForSequenceClassification if kind == "own" else AutoModel

    @property
    def labels(self) -> list[str]:
        """A name for each output: the recipe's, or else the configuration's, or else its index."""
        declared, width = self._recipe.output.labels, self._width()
        # A gated head's labels are those of one release, and others have other objectives.
        if declared and len(declared) != width and self._recipe.head.kind != "gated":
            raise self._misfit(f"it names {len(declared)} outputs, and there are {width}")
        configured = list(map(str, (self._checkpoint.config.id2label or {}).values()))
        fitting = (each for each in (declared, configured) if len(each) == width)
        labels = next(fitting, list(map(str, range(width))))
        return [GATED_OUTPUT, *labels] if self._recipe.head.kind == "gated" else labels

    @property
    def is_normalised(self) -> bool:
        return _normalisation(self._checkpoint, self._recipe.head) is not None

    def _check_shapes(self) -> None:
        checkpoint, head = self._checkpoint, self._recipe.head
        config = checkpoint.config.get_text_config()
        if not all(0 <= token < config.vocab_size for token in self._tokens):
            raise self._misfit(f"its tokens {self._tokens} are not all in the vocabulary")
        names = layer_names(checkpoint, self._recipe)
        shapes = [checkpoint.weights[f"{name}.weight"].shape for name in names]
        for name, (before, after) in zip(names[1:], pairwise(shapes), strict=True):
            if before[0] != after[-1]:
                raise self._misfit(f"{name} cannot follow the layer before it")
        if rule := _normalisation(checkpoint, head):
            for key in filter(None, (rule.mean, rule.std, rule.variance)):
                if checkpoint.settings.get(key) is None and key not in checkpoint.weights:
                    raise self._misfit(f'"{key}" is neither a weight nor a configuration key')

    def _misfit(self, problem: str) -> ModelError:
        return ModelError(
            f"The recipe {self._recipe.name} does not fit {self._checkpoint.name}: {problem}. "
            "Check recipe= and the tokenizer."
        )

    def _width(self) -> int:
        weights, kind = self._checkpoint.weights, self._recipe.head.kind
        if kind == "own":
            return len(self._checkpoint.config.id2label or ())
        if kind == "layers":
            return weights[f"{layer_names(self._checkpoint, self._recipe)[-1]}.weight"].shape[0]
        return weights[_OBJECTIVES].shape[0] if kind == "gated" else len(self._tokens) or 1

    def __call__(self, model: PreTrainedModel) -> Head:
        kind = self._recipe.head.kind
        if kind == "own":
            return PooledHead(model)
        builder = {"gated": _Gated, "pair": _Pair, "vocabulary": _Vocabulary}.get(kind, _Layers)
        return builder(model, self._checkpoint, self._recipe, self._tokens, self._pooled)


class _Layers(Head):
    """Linear layers, with an activation between them, at each position read."""

    def __init__(
        self,
        model: PreTrainedModel,
        checkpoint: Checkpoint,
        recipe: Recipe,
        tokens: list[int],
        pooled: bool,
    ) -> None:
        super().__init__(model)
        self._checkpoint, self._spec = checkpoint, recipe.head
        self._tokens, self._pooled = tokens, pooled
        self._layers = [self._layer(name) for name in layer_names(checkpoint, recipe)]
        self._prepare()

    def outputs(self, batch: Sequence[Encoded], forward: Forward) -> list[Raw]:
        states, reads = forward(self._model, batch)
        # Heads are tiny, and on the CPU they need not follow a body that spans devices.
        picked = states[np.concatenate(reads)].float().cpu().split([len(each) for each in reads])
        return [
            self._at(each.mean(0, keepdim=True) if self._pooled else each).flatten().tolist()
            for each in picked
        ]

    def _prepare(self) -> None:
        self._shift, self._spread = 0.0, 1.0
        if rule := _normalisation(self._checkpoint, self._spec):
            self._shift = self._statistic(rule.mean, 0)
            spread = self._statistic(rule.std, 1) * self._statistic(rule.variance, 1) ** 0.5
            self._spread = spread + rule.epsilon

    def _at(self, states: Tensor) -> Tensor:
        return (self._through_layers(states) - self._shift) / self._spread

    def _through_layers(self, states: Tensor) -> Tensor:
        activation = getattr(functional, self._spec.activation)
        for index, layer in enumerate(self._layers):
            states = functional.linear(activation(states) if index else states, *layer)
        return states

    def _layer(self, name: str) -> tuple[Tensor, Tensor | None]:
        has_bias = f"{name}.bias" in self._checkpoint.weights
        return self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias") if has_bias else None

    def _tensor(self, name: str) -> Tensor:
        return self._checkpoint.weights[name].read().float().cpu()

    def _statistic(self, name: str | None, default: float) -> Any:
        value = self._checkpoint.settings.get(name or "")
        if value is None and name and name in self._checkpoint.weights:
            return self._tensor(name)
        return torch.tensor(default if value is None else value)


class _Vocabulary(_Layers):
    """A language model's logits for a few tokens, or the mean of all its logits."""

    def _prepare(self) -> None:
        layer = self._layer(_vocabulary_weight(self._checkpoint).removesuffix(".weight"))
        weight, bias = (
            None if each is None else each[self._tokens] if self._tokens else each.mean(0, True)
            for each in layer
        )
        self._layers = [(cast(Tensor, weight), bias)]

    def _at(self, states: Tensor) -> Tensor:
        return scaled_logits(self._through_layers(states), self._checkpoint.config)


class _Gated(_Layers):
    """Objectives at the last position read, mixed by a gate at the first: the mix, then each."""

    def _prepare(self) -> None:
        self._objectives, self._transform, self._scale = map(
            self._tensor, (_OBJECTIVES, _TRANSFORM, _GATE_SCALE)
        )
        self._temperature = self._checkpoint.settings.get("gating_temperature", 10)

    def _at(self, states: Tensor) -> Tensor:
        objectives = self._objectives @ states[-1]
        gate = (self._through_layers(states[0]) / self._temperature).softmax(-1) * self._scale[0]
        return torch.cat([(gate @ (objectives @ self._transform))[None], objectives])


class _Pair(_Layers):
    """Reads a source and two candidates: how far the first candidate leads, over all tasks."""

    def _at(self, states: Tensor) -> Tensor:
        first, second = (self._through_layers(torch.cat([states[0], each])) for each in states[1:])
        return (first - second).mean()


def _normalisation(checkpoint: Checkpoint, head: HeadSpec) -> Normalisation | None:
    rule = head.normalise
    return rule if rule and all(map(checkpoint.settings.get, rule.when)) else None


def _vocabulary_weight(checkpoint: Checkpoint) -> str:
    for name in (f"{layer}.weight" for layer in _VOCABULARY_LAYERS):
        if name in checkpoint.weights:
            return name
    is_tied = getattr(checkpoint.config, "tie_word_embeddings", False)
    is_language_model = re.search(
        "CausalLM|LMHead", setting_text(checkpoint.settings, "architectures")
    )
    return checkpoint.body.embedding if is_tied and is_language_model else "lm_head.weight"


def _token_ids(checkpoint: Checkpoint, token: str | int) -> list[int]:
    if isinstance(token, int):
        return [token]
    return list(checkpoint.tokenizer(token, add_special_tokens=False)["input_ids"])
