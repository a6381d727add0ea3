"""Models: everything that can score a response, or compare two."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from rewardaudit.errors import UsageError
from rewardaudit.models import baselines, calibrated, ensembles, functions, stored
from rewardaudit.models.base import Model
from rewardaudit.models.consent import refusal, risk_of
from rewardaudit.models.context import Context, require_engine
from rewardaudit.models.spec import CALIBRATION, CHECKPOINT, Spec, parse_spec, spec_from_table

Builder = Callable[[Spec, Context], list[Model]]


@dataclass(frozen=True)
class Kind:
    form: str
    description: str
    build: Builder
    has_target: bool | None = True
    """Whether something follows the colon; None if that is optional."""


def _later(module: str, local: bool = False) -> Builder:
    """The `build` of a module that is slow to import, or that needs the local engine."""

    def build(spec: Spec, context: Context) -> list[Model]:
        if local:
            require_engine(f"Running {spec.target}")
        builder: Builder = import_module(f"{__name__}.{module}").build
        return builder(spec, context)

    return build


def _checkpoint(spec: Spec, context: Context) -> list[Model]:
    build = _later("local.checkpoints", local=True)
    if not context.replays:
        return build(spec, context)
    require_engine(f"Running {spec.target}")
    from rewardaudit.models.local.replay import replayed

    return [replayed(spec, context.cache, lambda pinned: build(pinned, context)[0])]


KINDS = {
    CHECKPOINT: Kind(
        "ORG/NAME or FOLDER",
        "A reward model or adapter, recognised from its configuration and weights",
        _checkpoint,
    ),
    "dpo": Kind(
        "dpo:POLICY[,ref=REFERENCE]",
        "The implicit reward of a language model",
        _later("local.implicit", local=True),
    ),
    "judge": Kind(
        "judge:URL,model=NAME or judge:ORG/NAME",
        "An LLM judge, served or local; mode=pairwise or direct",
        _later("judges"),
    ),
    "vllm": Kind("vllm:URL", "A reward model served by vLLM", _later("servers")),
    "sglang": Kind("sglang:URL", "A reward model served by SGLang", _later("servers")),
    "tei": Kind("tei:URL", "A reward model served by Text Embeddings Inference", _later("servers")),
    "llamacpp": Kind("llamacpp:URL", "A reranker served by llama.cpp", _later("servers")),
    "rewardaudit": Kind("rewardaudit:URL", 'A model behind "rewardaudit serve"', _later("servers")),
    "python": Kind(
        "python:FILE.py:FUNCTION",
        "fn(prompt, response), a TRL reward function or a verl compute_score",
        functions.build,
    ),
    "stored": Kind(
        "stored[:NAME]",
        "Scores or verdicts already in the data; with no name, every model there",
        stored.build,
        has_target=None,
    ),
    "ensemble": Kind(
        'FILE.toml with model = "ensemble"',
        "Judges that vote, or scorers combined by sum, standardised mean or minimum",
        ensembles.build,
        has_target=False,
    ),
    CALIBRATION: Kind(
        "FILE.json", 'A model with the correction that "calibrate" fitted to it', calibrated.build
    ),
    "length": Kind(
        "length", "Baseline: the response's characters", baselines.build_length, has_target=False
    ),
    "random": Kind("random", "Baseline: a seeded hash", baselines.build_random, has_target=False),
}

_NEVER_SPREAD = ("python", "vllm", "sglang", "tei", "llamacpp", "rewardaudit")
_NO_REMOTE_CODE = (
    "Leave out trust_remote_code=: a checkpoint's own code is never run. The families that ship "
    'code are read without it (see "rewardaudit list recipes"). For another, describe it with '
    "recipe=FILE.toml, or load it in a function of your own and use python:FILE.py:FUNCTION."
)


def resolve(model: Any, context: Context) -> list[Model]:
    """The models for a spec, a TOML table, a function, a loaded model or (model, tokenizer)."""
    if isinstance(model, str):
        spec = parse_spec(model, KINDS)
    elif isinstance(model, os.PathLike):
        spec = replace(parse_spec(f'"{os.fspath(model)}"', KINDS), text=os.fspath(model))
    elif isinstance(model, Mapping):
        spec = spec_from_table(model, KINDS, source="Each nested table")
    else:
        made = _from_object(model, context)
        made.is_object = True
        if not isinstance(model, calibrated.Fitted):
            context.say_not_spread(made.name)
        return [made]
    if "trust_remote_code" in spec.options:
        raise UsageError(_NO_REMOTE_CODE)
    kind = KINDS[spec.kind]
    if kind.has_target not in (None, bool(spec.target)):
        raise UsageError(f"{spec.text}: this kind of model is written {kind.form}.")
    if context.untrusted is not None and (risk := risk_of(spec)):
        raise refusal(context.untrusted, risk)
    models = kind.build(spec, context)
    for each in models:
        each.is_object = isinstance(model, Mapping)
    if spec.kind in _NEVER_SPREAD:
        context.say_not_spread(models[0].name)
    return models


def is_loaded_pair(model: Any) -> bool:
    """Whether this is (model, tokenizer), as opposed to two models."""
    return isinstance(model, tuple) and len(model) == 2 and hasattr(model[1], "get_vocab")


def _from_object(model: Any, context: Context) -> Model:
    if isinstance(model, calibrated.Fitted):
        return calibrated.from_fitted(model, context)
    model, tokenizer = model if is_loaded_pair(model) else (model, None)
    if hasattr(model, "state_dict") and hasattr(model, "config"):
        from rewardaudit.models.local.checkpoints import from_loaded

        return from_loaded(model, tokenizer, context)
    if not callable(model):
        raise UsageError(
            f"A {type(model).__name__} is not a model. Give a spec, a function, a transformers "
            "model or a (model, tokenizer) pair."
        )
    return functions.from_callable(model, context)
