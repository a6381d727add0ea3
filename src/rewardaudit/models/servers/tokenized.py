"""The forms for which the chat template is applied here, exactly as for a local model."""

from typing import Any

from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.encoding import ChatEncoder, EncodingError
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.errors import ModelError
from rewardaudit.items import Item, Message
from rewardaudit.models.examination import Check, Examination, Reading
from rewardaudit.models.servers.forms import Form, Input, InputError

_DOUBLED_BOS = Check(
    key="bos",
    outcome="warn",
    summary="The chat template puts two BOS tokens at the start of the input.",
    advice="Few models were trained on that. Give a corrected template with template=FILE.jinja.",
)
_SINGLE_BOS = Check(key="bos", outcome="ok", summary="The BOS token is not doubled.")


class TokenIds(Form):
    """The server adds nothing to ids, so BOS cannot be doubled."""

    name = "token ids"

    def __init__(self, source: str, options: InputOptions) -> None:
        checkpoint = SavedCheckpoint(source, RunOptions(device="cpu"))
        self._source = source
        self._tokenizer = checkpoint.tokenizer
        self._encoder = ChatEncoder(checkpoint, options)
        self._may_truncate = options.max_length is not None
        if not self._encoder.has_template:
            raise ModelError(
                f"{source} has no chat template. Give the one that the model was trained with as "
                "template=FILE.jinja. A model that reads text pairs needs no tokenizer=, but tei:, "
                "llamacpp: or vllm: with route=score."
            )

    def prepare(self, item: Item, response: list[Message]) -> Input:
        try:
            encoded = self._encoder.encode(item, response)
        except EncodingError as error:
            raise InputError(str(error)) from error
        if encoded.truncated and not self._may_truncate:
            raise InputError(
                f"The input is longer than the model's {len(encoded):,} tokens. To cut such "
                f"inputs, add max_length={len(encoded)}."
            )
        return Input(encoded.ids.tolist(), encoded.truncated)

    def examine(self, payload: Any) -> Examination:
        reading = Reading(
            text=self._decode(payload),
            token_ids=payload,
            tokens=[self._decode([id_]) for id_ in payload],
        )
        doubled = payload[:2] == [self._tokenizer.bos_token_id] * 2
        return Examination(reading=reading, checks=[_DOUBLED_BOS if doubled else _SINGLE_BOS])

    def details(self) -> dict[str, Any]:
        return super().details() | {"tokenizer": self._source} | self._encoder.details()

    def _decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, clean_up_tokenization_spaces=False))


class RenderedText(TokenIds):
    """For a server that takes only text, and always adds its tokenizer's special tokens."""

    name = "rendered text, less the special tokens that the server adds"

    def prepare(self, item: Item, response: list[Message]) -> Input:
        ids, truncated = super().prepare(item, response)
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
