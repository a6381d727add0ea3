"""From a checkpoint to the kind of model that reads it."""

from transformers import PreTrainedModel

from rewardaudit.engine.checkpoint import LoadedCheckpoint, SavedCheckpoint, Tokenizer
from rewardaudit.models.base import Model
from rewardaudit.models.context import Context
from rewardaudit.models.local.classifier import Classifier, ClassifierOptions
from rewardaudit.models.spec import Spec


def build(spec: Spec, context: Context) -> list[Model]:
    options = spec.read_options(ClassifierOptions)
    return [Classifier(spec.text, options, SavedCheckpoint(spec.target, options), context.cache)]


def from_loaded(model: PreTrainedModel, tokenizer: Tokenizer | None, context: Context) -> Model:
    checkpoint = LoadedCheckpoint(model, tokenizer)
    return Classifier(checkpoint.name, ClassifierOptions(), checkpoint, context.cache)
