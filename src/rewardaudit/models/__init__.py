"""Models: everything that can give a response a score."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from rewardaudit.cache import Cache
from rewardaudit.errors import UsageError, missing_extra
from rewardaudit.models.base import Options, Scorer
from rewardaudit.models.baselines import Length, Random, RandomOptions
from rewardaudit.models.functions import FunctionOptions, FunctionScorer, import_function
from rewardaudit.models.spec import CHECKPOINT, Spec, parse_spec, spec_from_table
from rewardaudit.models.stored import stored_models


@dataclass(frozen=True)
class Context:
    """What a model may need to know about its run."""

    cache: Cache
    seed: int = 0
    stored_names: Collection[str] = ()


@dataclass(frozen=True)
class Kind:
    form: str
    description: str
    build: Callable[[Spec, Context], list[Scorer]]
    has_target: bool | None = True
    """Whether something follows the colon; None if that is optional."""


def resolve(model: Any, context: Context) -> list[Scorer]:
    """The scorers for a spec, a function, a loaded model or a (model, tokenizer) pair."""
    if isinstance(model, str):
        spec = parse_spec(model, KINDS)
    elif isinstance(model, os.PathLike):
        spec = parse_spec(f'"{os.fspath(model)}"', KINDS)
        spec = replace(spec, text=os.fspath(model))
    else:
        return [_from_object(model, context)]
    kind = KINDS[spec.kind]
    if kind.has_target not in (None, bool(spec.target)):
        raise UsageError(f"{spec.text}: this kind of model is written {kind.form}.")
    return kind.build(spec, context)


def is_loaded_pair(model: Any) -> bool:
    """Whether this is (model, tokenizer), as opposed to two models."""
    return isinstance(model, tuple) and len(model) == 2 and hasattr(model[1], "get_vocab")


def _from_object(model: Any, context: Context) -> Scorer:
    model, tokenizer = model if is_loaded_pair(model) else (model, None)
    if hasattr(model, "state_dict") and hasattr(model, "config"):
        from rewardaudit.engine.checkpoint import LoadedCheckpoint
        from rewardaudit.models.local.classifier import Classifier, ClassifierOptions

        checkpoint = LoadedCheckpoint(model, tokenizer)
        return Classifier(checkpoint.name, ClassifierOptions(), checkpoint, context.cache)
    if not callable(model):
        raise UsageError(
            f"A {type(model).__name__} is not a model. Give a spec, a function, a transformers "
            "model or a (model, tokenizer) pair."
        )
    name = getattr(model, "__name__", type(model).__name__)
    return FunctionScorer(name, FunctionOptions(), model, name, context.cache)


def _classifier(spec: Spec, context: Context) -> list[Scorer]:
    _require_engine(spec)
    from rewardaudit.engine.checkpoint import SavedCheckpoint
    from rewardaudit.models.local.classifier import Classifier, ClassifierOptions

    options = spec.read_options(ClassifierOptions)
    return [Classifier(spec.text, options, SavedCheckpoint(spec.target, options), context.cache)]


def _implicit_reward(spec: Spec, context: Context) -> list[Scorer]:
    _require_engine(spec)
    from rewardaudit.models.local.implicit import ImplicitOptions, ImplicitReward

    options = spec.read_options(ImplicitOptions)
    reference = None
    if isinstance(options.ref, dict):
        reference = spec_from_table(options.ref, kinds=(), source=f"The ref table of {spec.text}")
    elif options.ref is not None:
        reference = parse_spec(f'"{options.ref}"', kinds=())
    return [ImplicitReward(spec, options, reference, context.cache)]


def _function(spec: Spec, context: Context) -> list[Scorer]:
    options = spec.read_options(FunctionOptions)
    return [FunctionScorer(spec.text, options, *import_function(spec.target), context.cache)]


def _require_engine(spec: Spec) -> None:
    if not all(map(find_spec, ("torch", "transformers", "accelerate"))):
        raise missing_extra("local", f"Running {spec.target}")


KINDS = {
    CHECKPOINT: Kind(
        "ORG/NAME or FOLDER",
        "A sequence classifier: a decoder with a score head, or a text-pair encoder",
        _classifier,
    ),
    "dpo": Kind(
        "dpo:POLICY[,ref=REFERENCE]", "The implicit reward of a language model", _implicit_reward
    ),
    "python": Kind(
        "python:FILE.py:FUNCTION",
        "fn(prompt, response), a TRL reward function or a verl compute_score",
        _function,
    ),
    "stored": Kind(
        "stored[:NAME]",
        "Scores already in the data; with no name, every model there",
        lambda spec, context: stored_models(spec, context.stored_names),
        has_target=None,
    ),
    "length": Kind(
        "length",
        "Baseline: the response's characters",
        lambda spec, _: [Length(spec.text, spec.read_options(Options))],
        has_target=False,
    ),
    "random": Kind(
        "random",
        "Baseline: a seeded hash",
        lambda spec, context: [Random(spec.text, spec.read_options(RandomOptions), context.seed)],
        has_target=False,
    ),
}
