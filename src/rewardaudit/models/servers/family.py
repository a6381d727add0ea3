"""Which recipe gives a served model its input. No weights are downloaded to find out."""

import re

from rewardaudit.engine.body import LANGUAGE_MODEL_HEAD
from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.download import MODEL_FILES, Repository
from rewardaudit.engine.recipes import PLAIN_RECIPES, built_in_recipes, find_recipe, setting_text
from rewardaudit.engine.recognition import Choice, choose_recipe
from rewardaudit.errors import ModelError
from rewardaudit.home import expanded

_LANGUAGE_MODEL = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


def served_recipe(checkpoint: Checkpoint, asked: str | None) -> Choice | None:
    """None for a plain classifier or language model, whose input is its chat template's."""
    if asked is not None:
        choice = Choice(find_recipe(asked), "named by recipe=")
    elif _has_local_weights(checkpoint.name):
        return None if _is_only_a_language_model(checkpoint) else choose_recipe(checkpoint, None)
    elif len(matches := _by_configuration(checkpoint)) == 1:
        (choice,) = matches
    elif not matches and _is_plain(checkpoint):
        return None
    else:
        raise ModelError(
            f"The configuration of {checkpoint.name} ({_saved_as(checkpoint)}) does not say which "
            "family it is, and families differ in their input. Name it with recipe=NAME (see "
            '"rewardaudit list recipes"), or give recipe=classifier for the chat template alone.'
        )
    checkpoint.architecture = choice.recipe.backbone.architecture
    return choice


def _has_local_weights(source: str) -> bool:
    return expanded(source).is_dir() and bool(Repository(source).weight_files(*MODEL_FILES))


def _saved_as(checkpoint: Checkpoint) -> str:
    return setting_text(checkpoint.settings, "architectures")


def _is_only_a_language_model(checkpoint: Checkpoint) -> bool:
    return _saved_as(checkpoint).endswith(_LANGUAGE_MODEL) and all(
        checkpoint.body.holds(name) or LANGUAGE_MODEL_HEAD.fullmatch(name)
        for name in checkpoint.weights
    )


def _is_plain(checkpoint: Checkpoint) -> bool:
    """A stock class is named after its body, unlike Athene's CustomAutoModelFor..."""
    saved_as = _saved_as(checkpoint)
    body = re.split("[^a-z]", setting_text(checkpoint.settings, "model_type"))[0]
    is_stock = saved_as.lower().startswith((body, "peftmodel"))
    is_classifier = is_stock and saved_as.endswith("ForSequenceClassification")
    return not saved_as or is_classifier or saved_as.endswith(_LANGUAGE_MODEL)


def _by_configuration(checkpoint: Checkpoint) -> list[Choice]:
    settings = checkpoint.settings
    return [
        Choice(recipe, "; ".join(f"{key} is {setting_text(settings, key)}" for key in keys))
        for name, recipe in built_in_recipes().items()
        if name not in PLAIN_RECIPES
        and (keys := recipe.matching_keys(settings))
        # A family's type is also that of the language model that it was trained from.
        and not (keys == ["model_type"] and _saved_as(checkpoint).endswith(_LANGUAGE_MODEL))
    ]
