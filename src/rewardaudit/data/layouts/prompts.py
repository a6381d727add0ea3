"""Separating the prompt from the responses, wherever a row keeps it."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

from rewardaudit.data.columns import fold
from rewardaudit.data.layouts.history import with_history
from rewardaudit.data.layouts.messages import (
    OPENING_ROLES,
    Chat,
    as_turns,
    parse_steerlm,
    parse_transcript,
    read_chat,
    simplest,
)
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError
from rewardaudit.data.values import as_text, is_blank
from rewardaudit.items import Message

Exchange = tuple[Chat | None, list[dict[str, Any]]]
"""A prompt, and for each response the `text` or `messages` of its candidate."""

_SPREADSHEET_FILLER = ("", "total", "totals", "grandtotal", "sum", "average", "mean")


class ExchangeReader:
    """Reads a prompt and its responses, so that no response repeats the prompt."""

    def __init__(self, head: Sequence[Row], *sides: str) -> None:
        self._sides = sides
        self._has_prompts = any(row.has("prompt") or row.is_chosen("prompt") for row in head)
        # Decided for the whole table, since a prompt may well ask to be repeated.
        self._echoes = len(sides) > 1 and all(map(self._starts_with_prompt, head))

    def read(self, row: Row) -> Exchange:
        responses = [read_chat(row, side, is_response=True) for side in self._sides]
        prompt = read_own_prompt(row)
        if not any(responses) and fold(str(prompt or "")) in _SPREADSHEET_FILLER:
            raise RowError(
                "neither a prompt nor a response, as in a row of totals or units. "
                "Remove it, or use --skip-bad-rows."
            )
        texts = [response for response in responses if isinstance(response, str)]
        if len(texts) == len(responses):
            prompt, responses = self._untangle_texts(row, prompt, texts)
        if isinstance(prompt, str):
            prompt = parse_steerlm(prompt) or prompt
        return assemble(row, with_history(row, prompt, responses), responses)

    def _untangle_texts(
        self, row: Row, prompt: Chat | None, texts: list[str]
    ) -> tuple[Chat | None, list[Chat]]:
        if not prompt or self._echoes:
            transcripts: list[Chat] = [turns for text in texts if (turns := parse_transcript(text))]
            if len(transcripts) == len(texts):
                return None, transcripts
        if prompt is None:
            prompt = self._shared_start(row, texts)
            return prompt, [text.removeprefix(prompt) for text in texts]
        if not isinstance(prompt, str):
            return prompt, list(texts)
        if not prompt:
            row.note("the prompt is empty.")
        elif self._echoes and all(text.startswith(prompt) for text in texts):
            row.table.note("the responses begin with their prompt, which was taken off them.")
            texts = [text.removeprefix(prompt) for text in texts]
        elif prompt.rstrip().endswith("Assistant:") and (turns := parse_transcript(prompt)):
            return turns[:-1], [text.removeprefix(" ") for text in texts]
        return prompt, list(texts)

    def _shared_start(self, row: Row, texts: list[str]) -> str:
        """TRL's implicit prompt: the whole words with which both texts begin."""
        shared = commonprefix(texts)  # noqa: RUF071 (these are not paths)
        splits_word = any(text[len(shared) :][:1].isalnum() for text in texts)
        if splits_word and " " in shared and not shared[-1].isspace():
            shared = shared.rsplit(maxsplit=1)[0]
        elif splits_word and shared.isascii() and shared.isalnum():
            shared = ""
        if self._has_prompts or len(texts) == 1 or not shared.strip():
            raise row.missing("prompt")
        row.table.note(
            "no prompt column, so the words that both responses begin with are the prompt. "
            "If there is one, use --column prompt=COLUMN."
        )
        return shared.rstrip()

    def _starts_with_prompt(self, row: Row) -> bool:
        prompt = row.peek("prompt")
        texts = map(row.peek, self._sides)
        if not isinstance(prompt, str) or not prompt:
            return False
        return all(isinstance(text, str) and text.startswith(prompt) for text in texts)


def read_own_prompt(row: Row) -> Chat | None:
    """What the prompt's own columns hold, before any history or system prompt is added."""
    if row.get("prompt") in (None, []):
        return None
    prompt = read_chat(row, "prompt")
    # In Alpaca's layout the prompt is an instruction and the input that it applies to.
    is_alpaca = row.is_chosen("input") or fold(row.column("prompt")) == "instruction"
    if is_alpaca and isinstance(prompt, str) and not is_blank(given := row.get("input")):
        return f"{prompt}\n\n{as_text(given)}"
    return prompt


def assemble(row: Row, prompt: Chat | None, responses: Sequence[Chat]) -> Exchange:
    """Move the turns that whole chats share into the prompt, and add the row's system prompt."""
    opening = as_turns(prompt, "user") if prompt else []
    replies = [as_turns(response, "assistant") for response in responses]
    if any(reply[0]["role"] in OPENING_ROLES for reply in replies):
        chats = [_whole_chat(opening, reply) for reply in replies]
        length = _prompt_length(chats)
        if any(turn not in chats[0] for turn in opening):
            for ours in filter(row.has, ("prompt", "history")):
                row.unread(ours)
        opening, replies = chats[0][:length], [chat[length:] for chat in chats]
        if not any(turn["role"] == "user" for turn in opening):
            row.note("the chats differ from their first question on, so each is kept whole.")
    elif prompt is None:
        raise row.missing("prompt")
    elif not opening:
        opening = as_turns("", "user")
    if not (opening and opening[0]["role"] == "system") and not is_blank(
        system := row.get("system")
    ):
        opening = [{"role": "system", "content": as_text(system)}, *opening]
    simple = [simplest(reply, "assistant") for reply in replies]
    candidates = [{"text" if isinstance(reply, str) else "messages": reply} for reply in simple]
    return simplest(opening, "user") if opening else None, candidates


def _whole_chat(opening: list[Message], reply: list[Message]) -> list[Message]:
    """The prompt and then the reply, which may hold some or all of the prompt already."""
    if reply[0]["role"] not in OPENING_ROLES:
        return opening + reply
    for start in range(len(opening)):
        if opening[start:] == reply[: len(opening) - start]:
            return opening[:start] + reply
    # A question that the chat does not begin with is only a summary of it.
    return reply if opening and opening[-1]["role"] == "user" else opening + reply


def _prompt_length(chats: list[list[Message]]) -> int:
    """The turns that all chats share, up to the last one that an assistant could answer."""
    first = chats[0]
    last_reply = min(
        max(at for at, turn in enumerate(chat) if turn["role"] == "assistant") for chat in chats
    )
    length = next(
        (at for at in range(last_reply) if any(chat[at] != first[at] for chat in chats)), last_reply
    )
    # With nothing to compare it to, a trajectory's tool calls are part of the response.
    own_roles = ("assistant", "tool") if len(chats) == 1 else ("assistant",)
    while length and first[length - 1]["role"] in own_roles:
        length -= 1
    return length
