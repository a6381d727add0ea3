"""The forms for which the input is encoded here, exactly as for a local model."""

from typing import Any

import numpy as np

from rewardaudit.engine.checkpoint import Checkpoint, SavedCheckpoint
from rewardaudit.engine.encoding import ChatEncoder, Encoded, EncodingError
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.engine.recipe_inputs import RecipeEncoder
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.items import Message
from rewardaudit.models.base import Request
from rewardaudit.models.examination import Examination
from rewardaudit.models.local.checks import input_checks, reading_of
from rewardaudit.models.servers.family import served_recipe
from rewardaudit.models.servers.forms import Form, Input, InputError

_NO_RECIPE = "none"
_BY_STEP = "a served process model gets its chat template, with step_tag= after each step"
_PLAIN = "a plain classifier or language model gets its chat template"


class TokenIds(Form):
    """The server adds nothing to ids, so BOS cannot be doubled."""

    name = "token ids"

    def __init__(
        self, source: str, options: InputOptions, recipe: str | None, by_step: bool
    ) -> None:
        checkpoint = SavedCheckpoint(source, RunOptions(device="cpu"))
        self._source = source
        self._encoder, self._recipe, self._reason = _encoding(checkpoint, options, recipe, by_step)
        self._tokenizer = checkpoint.tokenizer
        self._may_truncate = options.max_length is not None
        if self._encoder.uses_chat_template and not self._encoder.has_template:
            raise ModelError(
                f"{source} has no chat template. Give the one that the model was trained with as "
                "template=FILE.jinja. A model that reads text pairs needs no tokenizer=, but tei:, "
                "llamacpp: or vllm: with route=score."
            )

    def prepare(self, request: Request, response: list[Message]) -> Input:
        try:
            encoded = self._encoder.encode(request.item, response)
        except EncodingError as error:
            raise InputError(str(error)) from error
        if encoded.truncated and not self._may_truncate:
            raise InputError(
                f"The input is longer than the model's {len(encoded):,} tokens. To cut such "
                f"inputs, add max_length={len(encoded)}."
            )
        return Input(encoded.ids.tolist(), encoded.truncated)

    def examine(self, payload: Any) -> Examination:
        encoded = Encoded(np.array(payload, dtype=np.int32))
        return Examination(
            reading=reading_of(encoded, self._tokenizer, self._recipe, self._reason),
            checks=list(input_checks(self._encoder, encoded, self._tokenizer)),
        )

    def details(self) -> dict[str, Any]:
        # Where the score is read is up to the server.
        encoding = {key: each for key, each in self._encoder.details().items() if key != "read"}
        return super().details() | {"tokenizer": self._source, "recipe": self._recipe} | encoding

    def _decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, clean_up_tokenization_spaces=False))


class RenderedText(TokenIds):
    """For a server that takes only text, and always adds its tokenizer's special tokens."""

    name = "rendered text, less the special tokens that the server adds"

    def prepare(self, request: Request, response: list[Message]) -> Input:
        ids, truncated = super().prepare(request, response)
        for kept in (ids[1:], ids, ids[1:-1], ids[:-1]):
            text = self._decode(kept)
            if self._as_the_server_would(text) == ids:
                return Input([text], truncated)
        raise InputError(
            "No text would give the server the template's tokens, as it adds special tokens that "
            "the template lacks. Check the template, or use a server that takes token ids."
        )

    def examine(self, payload: Any) -> Examination:
        return super().examine(self._as_the_server_would(*payload))

    def _as_the_server_would(self, text: str) -> list[int]:
        return list(self._tokenizer(text, verbose=False)["input_ids"])


def _encoding(
    checkpoint: Checkpoint, options: InputOptions, asked: str | None, by_step: bool
) -> tuple[ChatEncoder, str, str]:
    """The encoder, the name of its recipe, and why that was chosen."""
    choice = None if by_step else served_recipe(checkpoint, asked)
    if choice is None:
        return ChatEncoder(checkpoint, options), _NO_RECIPE, _BY_STEP if by_step else _PLAIN
    recipe, reason = choice
    if recipe.head.kind == "pair":
        raise UsageError(f"{recipe.name} reads two responses at once. Run it as a local model.")
    if recipe.read.position != "steps":
        return RecipeEncoder(checkpoint, options, recipe, position="last"), recipe.name, reason
    if asked is not None:
        raise UsageError(
            f"recipe={asked} scores steps. For a served process model, leave it out and use vllm: "
            "with route=pooling,step_tag=TAG."
        )
    return ChatEncoder(checkpoint, options), _NO_RECIPE, _BY_STEP
