"""Telling from a checkpoint's configuration and weight names, never its name, how to read it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, PreTrainedModel

from rewardaudit.engine.body import LANGUAGE_MODEL_HEAD, skeleton
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.logs import quietly
from rewardaudit.engine.recipe_heads import head_weights, layer_names
from rewardaudit.engine.recipes import Recipe, built_in_recipes, find_recipe, setting_text
from rewardaudit.engine.weights import name_some
from rewardaudit.errors import ModelError


class Choice(NamedTuple):
    recipe: Recipe
    reason: str


class _Fit(NamedTuple):
    """How a recipe's head compares with the weights outside the body."""

    used: set[str]
    missing: set[str]
    unused: set[str]

    @property
    def is_exact(self) -> bool:
        return not self.missing and not self.unused


def choose_recipe(checkpoint: Checkpoint, asked: str | None) -> Choice:
    """The one recipe that accounts for every weight. Anything less is refused."""
    recipes = list(built_in_recipes().values()) if asked is None else [find_recipe(asked)]
    for recipe in recipes:
        if asked or recipe.matching_keys(checkpoint.settings):
            checkpoint.architecture = checkpoint.architecture or recipe.backbone.architecture
            checkpoint.ignored = [*checkpoint.ignored, *recipe.backbone.ignore]
            checkpoint.body_prefix = checkpoint.body_prefix or recipe.backbone.prefix
    fits = {recipe.name: _fit(checkpoint, recipe) for recipe in recipes}
    possible = [recipe for recipe in recipes if fits[recipe.name].is_exact]
    if asked:
        if not possible:
            raise _misfit(checkpoint, fits[recipes[0].name], f"the recipe {asked}")
        return Choice(recipes[0], "named by recipe=")
    sure = [
        Choice(recipe, reason)
        for recipe in possible
        if (reason := _evidence(checkpoint, recipe, fits[recipe.name]))
    ]
    if len(sure) == 1:
        return sure[0]
    raise _unrecognised(checkpoint, [each.recipe for each in sure] or possible, fits)


def check_language_model(checkpoint: Checkpoint) -> None:
    """Refuse a checkpoint whose log-probabilities would mean nothing."""
    saved_as = setting_text(checkpoint.settings, "architectures")
    is_other = "score.weight" in checkpoint.weights or re.search(
        "Classification|MaskedLM", saved_as
    )
    if is_other or _skeleton(checkpoint, AutoModelForCausalLM) is None:
        raise ModelError(
            f"{checkpoint.name} is not a causal language model. "
            "If it is a reward model, name it with no kind in front."
        )


def _fit(checkpoint: Checkpoint, recipe: Recipe) -> _Fit:
    ignored = [LANGUAGE_MODEL_HEAD, *recipe.backbone.ignore]
    present = {name for name in checkpoint.weights if not checkpoint.body.holds(name)}
    if recipe.head.kind == "own":
        needed = _own_head(checkpoint)
        allowed = needed
    else:
        needed, allowed = head_weights(checkpoint, recipe)
    unused = {name for name in present - allowed if not any(p.fullmatch(name) for p in ignored)}
    return _Fit(present & allowed, needed - set(checkpoint.weights), unused)


def _own_head(checkpoint: Checkpoint) -> set[str]:
    """The head of an encoder's sequence classifier. A decoder's is read by a recipe of ours."""
    model = _skeleton(checkpoint, AutoModelForSequenceClassification)
    if model is None or hasattr(model, "score"):
        return {"classifier.weight"}
    return {name for name in model.state_dict() if not checkpoint.body.holds(name)}


def _skeleton(checkpoint: Checkpoint, auto_class: Any) -> PreTrainedModel | None:
    try:
        with quietly():
            return skeleton(checkpoint.config, auto_class)
    except ValueError:
        return None


def _evidence(checkpoint: Checkpoint, recipe: Recipe, fit: _Fit) -> str | None:
    """Why the checkpoint is of this family, if it is."""
    facts = checkpoint.settings | {"body": checkpoint.body.prefix, "bare": checkpoint.is_bare}
    if any("cls_token" in each for each in recipe.match):
        facts["cls_token"] = checkpoint.tokenizer.cls_token
    if layers := layer_names(checkpoint, recipe):
        facts |= {
            "head": layers[-1],
            "outputs": checkpoint.weights[f"{layers[-1]}.weight"].shape[0],
        }
    keys = recipe.matching_keys(facts)
    if keys is None:
        return None
    telling = [f"{key} is {value}" for key in keys if (value := setting_text(facts, key))]
    return "; ".join([f"its head is {name_some(fit.used)}", *telling])


def _unrecognised(
    checkpoint: Checkpoint, candidates: Sequence[Recipe], fits: dict[str, _Fit]
) -> ModelError:
    choices = ", ".join(f"recipe={recipe.name}" for recipe in candidates)
    if any(recipe.head.kind != "vocabulary" for recipe in candidates):
        return ModelError(
            f"The configuration and weights of {checkpoint.name} do not say which family it is, "
            f"and the wrong one would give wrong scores. Choose from {choices}; or describe it in "
            "a file, with recipe=FILE.toml."
        )
    is_encoder = not hasattr(_skeleton(checkpoint, AutoModelForSequenceClassification), "score")
    fit = fits["text-pair" if is_encoder else "classifier"]
    if fit.unused:
        return _misfit(checkpoint, fit, "any known family")
    by_logits = f" If its reward is a token's logit, choose from {choices}." if choices else ""
    return ModelError(
        f"{checkpoint.name} has no trained reward head (no {name_some(fit.missing)}), so its "
        "scores would be random. For the implicit reward of a language model, use "
        f"dpo:POLICY,ref=REFERENCE.{by_logits} If it is or was an adapter, save its head too."
    )


def _misfit(checkpoint: Checkpoint, fit: _Fit, what: str) -> ModelError:
    problems = [f"there is no {name_some(fit.missing)}"] if fit.missing else []
    problems += [f"it would ignore {name_some(fit.unused)}"] if fit.unused else []
    return ModelError(
        f"{checkpoint.name} does not fit {what}: {', and '.join(problems)}. "
        "Describe its head in a file, with recipe=FILE.toml (see docs/recipes.md)."
    )
