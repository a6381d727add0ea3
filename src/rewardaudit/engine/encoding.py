"""From a prompt and a response to token ids, exactly as the model's own template would."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np

from rewardaudit.engine.checkpoint import Checkpoint
from rewardaudit.engine.options import PINNED_DATE, TEMPLATE_DATE, InputOptions, Side
from rewardaudit.engine.tree import Indices, Tokens, common_prefix
from rewardaudit.errors import UsageError
from rewardaudit.files import read_template
from rewardaudit.items import Item, Message, flatten

_DATE_CODES = {f"%{code}": TEMPLATE_DATE.strftime(f"%{code}") for code in "aAbBdHmMSyY"}
_PINNED_CLOCK = (
    "{% macro strftime_now(format) %}{% set date = namespace(text=format.replace('%-', '%')) %}"
    "{% for code, part in date_codes.items() %}{% set date.text = date.text.replace(code, part) %}"
    "{% endfor %}{{ date.text }}{% endmacro %}{{ '' }}"
)
_MOST_CLOSING = 4
_NO_LIMIT = 10**9
_POSITIONS_AFTER_PADDING = {"roberta", "xlm-roberta", "camembert", "mpnet", "longformer"}


class EncodingError(Exception):
    """This one input cannot be put to the model."""


@dataclass(frozen=True)
class Encoded:
    ids: Tokens
    reads: Indices = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """The positions whose hidden states the head needs."""
    segments: Tokens | None = None
    """Token type ids, for the encoders that take them."""
    truncated: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def as_bytes(self) -> tuple[bytes, bytes, bytes]:
        """All that the model is given."""
        segments = b"" if self.segments is None else self.segments.tobytes()
        return self.ids.tobytes(), self.reads.tobytes(), segments


def length_limit(checkpoint: Checkpoint, asked: int | None) -> int:
    """The asked limit, or else the smaller of the model's and the tokenizer's."""
    config = checkpoint.config.get_text_config()
    positions = getattr(config, "max_position_embeddings", None) or _NO_LIMIT
    if config.model_type in _POSITIONS_AFTER_PADDING:
        positions -= config.pad_token_id + 1
    if asked is None:
        return int(min(positions, checkpoint.tokenizer.model_max_length))
    relative = getattr(config, "rope_parameters", None) or not getattr(
        config, "position_biased_input", True
    )
    if asked > positions and not relative:
        raise UsageError(f"{checkpoint.name} has {positions} positions; lower max_length={asked}.")
    return asked


def shown_limit(limit: int) -> int | None:
    return None if limit >= _NO_LIMIT else limit


class ChatEncoder:
    """Renders whole conversations, with the tokenizer's chat template if it has one."""

    uses_chat_template = True

    def __init__(
        self, checkpoint: Checkpoint, options: InputOptions, usual_limit: int | None = None
    ) -> None:
        self._tokenizer = checkpoint.tokenizer
        self._template = None if options.template is None else read_template(options.template)
        self._template_name = options.template or "the tokenizer's chat template"
        self._side: Side = options.truncate
        self._limit = length_limit(checkpoint, options.max_length or usual_limit)
        added = self._tokenizer.added_tokens_decoder
        self.control_ids = [id_ for id_, token in added.items() if token.special]
        self.dropped_tool_calls = False
        """Whether a conversation so far had tool calls that its template does not print."""
        self.has_template = bool(self._template or self._tokenizer.chat_template)

    @property
    def prints_the_date(self) -> bool:
        template = str(self._template or self._tokenizer.chat_template)
        return "strftime_now" in template or "date_string" in template

    def details(self) -> dict[str, Any]:
        kept = "the first token and the end" if self._side == "left" else "the start and the close"
        return {
            "template": self._template_name if self.has_template else "plain",
            "max_length": shown_limit(self._limit),
            "truncation": f"from the {self._side}, keeping {kept}",
        }

    def encode(self, item: Item, response: list[Message]) -> Encoded:
        """The whole conversation."""
        return self._cut(Encoded(self._ids(item, response)))

    def encode_opening(self, item: Item) -> Encoded:
        """The prompt, with the assistant's turn opened."""
        return self._cut(Encoded(self._ids(item, [], open_turn=True)))

    def encode_for_log_probs(self, item: Item, response: list[Message]) -> Encoded:
        """The conversation, read where it predicts the assistant's turns and their end tokens."""
        ids = self._ids(item, response)
        written = np.zeros(len(ids), dtype=bool)
        for index, turn in enumerate(response):
            if turn["role"] == "assistant":
                start = common_prefix(ids, self._ids(item, response[:index], open_turn=True))
                is_last = index == len(response) - 1
                through = ids if is_last else self._ids(item, response[: index + 1])
                written[start : self._end_of_turn(through, start)] = True
        reads = np.flatnonzero(written[1:])
        encoded = self._cut(Encoded(ids[: reads[-1] + 2], reads)) if len(reads) else Encoded(ids)
        if not len(encoded.reads):
            raise EncodingError("No token of the response reaches the model.")
        return encoded

    def _ids(self, item: Item, response: Sequence[Message], open_turn: bool = False) -> Tokens:
        if self.has_template:
            chat = [*item.turns(), *response]
            ids = self._templated(chat, item.tools, add_generation_prompt=open_turn)
        else:
            ids = self._plain(item, response, open_turn)
        return np.array(ids, dtype=np.int32)

    def _templated(self, chat: list[Message], tools: Any, **settings: bool) -> Any:
        try:
            template = self._tokenizer.get_chat_template(self._template, tools)
            if "tool_calls" not in template and any(turn.get("tool_calls") for turn in chat):
                self.dropped_tool_calls = True
            return self._tokenizer.apply_chat_template(
                chat,
                tools=tools,
                chat_template=_PINNED_CLOCK + template if "strftime_now" in template else template,
                **settings,
                return_dict=False,
                tokenizer_kwargs={"verbose": False},
                date_codes=_DATE_CODES,
                **PINNED_DATE,
            )
        except Exception as error:  # A template is a program, and can raise anything.
            raise EncodingError(f"The chat template rejects this conversation: {error}") from error

    def _plain(self, item: Item, response: Sequence[Message], open_turn: bool) -> Any:
        text = f"{item.prompt_text()}\n\n{flatten(list(response), lone_role='assistant')}"
        ids = self._tokenizer(text, verbose=False)["input_ids"]
        end = self._tokenizer.eos_token_id
        return ids if open_turn or end is None or ids[-1:] == [end] else [*ids, end]

    def _end_of_turn(self, ids: Tokens, start: int) -> int:
        """Just past the turn's end token, leaving out the line break that templates add."""
        controls = np.flatnonzero(np.isin(ids[start:], self.control_ids))
        end = start + int(controls[-1]) + 1 if len(controls) else len(ids)
        return len(ids) if self._tokenizer.decode(ids[end:]).strip() else end

    def _closes_a_turn(self, token: int) -> bool:
        return token in self.control_ids or not self._tokenizer.decode([token]).strip()

    def _cut(self, encoded: Encoded) -> Encoded:
        """Drop one run of tokens. BOS and the closing tokens stay, as models depend on them."""
        excess = len(encoded) - self._limit
        if excess <= 0:
            return encoded
        if self._side == "left":
            start = min(1, self._limit - 1)
        else:
            closing = takewhile(
                self._closes_a_turn, encoded.ids[: -_MOST_CLOSING - 1 : -1].tolist()
            )
            start = max(0, self._limit - max(1, len(list(closing))))
        stop = start + excess
        reads = encoded.reads
        return replace(
            encoded,
            ids=np.delete(encoded.ids, slice(start, stop)),
            reads=np.concatenate([reads[reads < start - 1], reads[reads >= stop] - excess]),
            truncated=True,
        )
