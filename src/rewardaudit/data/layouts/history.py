"""The turns before a response: joining those that a row keeps apart, and leaving out its answer."""

from collections.abc import Sequence
from typing import Any

from rewardaudit.data.columns import fold
from rewardaudit.data.layouts.base import CHAT_COLUMNS
from rewardaudit.data.layouts.messages import OPENING_ROLES, Chat, as_messages, as_turns
from rewardaudit.data.row import Row
from rewardaudit.items import Message, content_text


def with_history(row: Row, prompt: Chat | None, responses: Sequence[Chat]) -> Chat | None:
    """The whole chat that the responses answer."""
    if isinstance(prompt, str) and not row.has("history"):
        return prompt
    replies = [as_turns(response, "assistant") for response in responses]
    replies_ask = any(reply[0]["role"] in OPENING_ROLES for reply in replies)
    if isinstance(prompt, list) and prompt and prompt[-1]["role"] == "assistant":
        if asked := _before_answer(prompt, replies):
            row.note("the prompt ends with one of the responses, which was taken off it.")
            prompt = asked
        elif not replies_ask:
            row.note("the prompt ends with an assistant turn, so each response is a second one.")
    if not (prompt or replies_ask) or not (history := _read_history(row)):
        return prompt
    if joined := _join(row, history, as_turns(prompt, "user") if prompt else [], replies):
        return joined
    column = row.column("history")
    row.unread("history")
    row.note(
        f'"{column}" does not lead up to the prompt, so it was moved into "extra". Use --column '
        f"prompt={column} if it is the prompt, or --column history={column} if it comes before."
    )
    return prompt


def _read_history(row: Row) -> list[Message] | None:
    value = row.structure("history")
    if value in (None, []):
        return None
    if history := as_messages(value) or _from_pairs(value):
        return history
    if row.is_chosen("history"):
        raise row.invalid(
            "history", "is neither messages nor [question, answer] pairs. Write it as one of these."
        )
    row.unread("history")
    row.note(f'"{row.column("history")}" is not a chat, so it was moved into "extra".')
    return None


def _from_pairs(value: Any) -> list[Message] | None:
    """LLaMA-Factory's form: a question and its answer for each earlier round."""
    if not isinstance(value, list) or not all(isinstance(p, list) and len(p) == 2 for p in value):
        return None
    return as_messages(
        [
            {"role": role, "content": text}
            for pair in value
            for role, text in zip(("user", "assistant"), pair, strict=True)
        ]
    )


def _join(
    row: Row, history: list[Message], opening: list[Message], replies: list[list[Message]]
) -> list[Message] | None:
    """The history and the prompt as one chat, or None if it is unclear how they fit."""
    system = [turn for turn in opening[:1] if turn["role"] == "system"]
    questions = opening[len(system) :]
    if history[0]["role"] != "system":
        history = system + history
    elif _said(system) not in ([], _said(history[:1])):
        return None
    said = _said(history)
    if _said(opening[: len(history)]) == said:
        return opening
    holds_prompt = all(turn in said for turn in _said(questions))
    if history[-1]["role"] in ("user", "tool"):
        return history if holds_prompt else None
    # A question may be asked twice, so only the column's name says that it is all in the past.
    is_past = row.is_chosen("history") or fold(row.column("history")) not in CHAT_COLUMNS
    asked = _before_answer(history, replies)
    if is_past or not (holds_prompt or asked):
        return history + questions
    return asked if holds_prompt else None


def _before_answer(chat: list[Message], replies: list[list[Message]]) -> list[Message] | None:
    """The chat up to the reply with which it ends, or None if it ends with none of them."""
    for reply in replies:
        if _said(chat[-len(reply) :]) == _said(reply):
            asking = [at for at, turn in enumerate(reply, 1) if turn["role"] in OPENING_ROLES]
            return chat[: len(chat) - len(reply) + max(asking, default=0)]
    return None


def _said(turns: list[Message]) -> list[tuple[str, str, Any]]:
    """What makes two copies of a turn the same, whatever else was saved with them."""
    return [(turn["role"], content_text(turn).strip(), turn.get("tool_calls")) for turn in turns]
