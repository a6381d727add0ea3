"""The ways of writing a chat, brought to the Hugging Face form."""

import re
from typing import Any

from rewardaudit.data.row import Row
from rewardaudit.data.values import as_text, parse_structure
from rewardaudit.items import Message

Chat = str | list[Message]

OPENING_ROLES = ("system", "developer", "user")

_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "observation": "tool",
    "function_response": "tool",
}
_SAVED_CHAT = re.compile(r"""\s*\[\s*\{.*?["'](role|from)["']: ?["']\w+["']""", re.DOTALL)
_CHAT_OPENING = re.compile(r"""\s*\[\s*\{\s*["'](role|content|from|value)["']""")
_SPEAKER = re.compile(r"(?:\A\s*|\r?\n\r?\n)(Human|Assistant):")
_STEERLM_SPEAKER = re.compile(r"(?:\r?\n)?<extra_id_[01]>(System|User|Assistant)(?:\r?\n|\Z)")


def read_chat(row: Row, ours: str, is_response: bool = False) -> Chat:
    """The text or the messages in a field, which must have a value."""
    value = row.require(ours)
    if isinstance(value, str):
        if row.table.untyped:
            return _read_cell(row, ours, value, is_response)
        if _CHAT_OPENING.match(value) and _SAVED_CHAT.match(value):
            row.note(
                f'"{row.column(ours)}" looks like a printed list of messages, but is '
                "read as text. If it is a chat, save it as a list."
            )
        return value
    if not isinstance(value, list | dict):
        return as_text(value)
    messages = as_messages(value)
    if messages is None:
        raise row.invalid(
            ours,
            'is neither text nor messages with a "role" and "content". '
            f"If the text is inside it, use --column {ours}={row.column(ours)}.PART.",
        )
    if is_response and not _has_reply(messages):
        raise row.invalid(ours, "has no assistant turn. Add it, or use --skip-bad-rows.")
    return messages


def _read_cell(row: Row, ours: str, text: str, is_response: bool) -> Chat:
    parsed = parse_structure(text)
    if parsed is text and _CHAT_OPENING.match(text) and _SAVED_CHAT.match(text):
        raise row.invalid(ours, "is a broken or cut-off list of messages. Save the data as JSONL.")
    messages = as_messages(parsed)
    return text if messages is None or (is_response and not _has_reply(messages)) else messages


def _has_reply(messages: list[Message]) -> bool:
    return any(message["role"] == "assistant" for message in messages)


def as_messages(value: Any) -> list[Message] | None:
    """One message or a list, in the Hugging Face or ShareGPT form; None for anything else."""
    turns = value if isinstance(value, list) else [value]
    messages = [message for turn in turns if (message := _message(turn))]
    return messages if turns and len(messages) == len(turns) else None


def _message(turn: Any) -> Message | None:
    if not isinstance(turn, dict):
        return None
    rest = {key: value for key, value in turn.items() if value is not None}
    role_key, content_key = ("role", "content") if "role" in rest else ("from", "value")
    role, content = rest.pop(role_key, None), rest.pop(content_key, None)
    if not isinstance(role, str) or (content is None and not rest.get("tool_calls")):
        return None
    role = role.strip().lower()
    role = _ROLES.get(role, role)
    if role == "function_call" and isinstance(content, str):
        return {**_tool_call(content), **rest}
    if isinstance(content, int | float):
        content = as_text(content)
    return {"role": role, "content": "" if content is None else content, **rest}


def _tool_call(content: str) -> Message:
    parsed = parse_structure(content)
    if isinstance(parsed, str):
        return {"role": "assistant", "content": content}
    functions = parsed if isinstance(parsed, list) else [parsed]
    calls = [{"type": "function", "function": function} for function in functions]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def parse_transcript(text: str) -> list[Message] | None:
    """The turns of an hh-rlhf transcript, or None if the text is not one."""
    before, *parts = _SPEAKER.split(text)
    if before or parts[:1] != ["Human"] or "Assistant" not in parts[::2]:
        return None
    messages: list[Message] = []
    for speaker, words in zip(parts[::2], parts[1::2], strict=True):
        role = "user" if speaker == "Human" else "assistant"
        if messages and messages[-1]["role"] == role:
            # The speaker wrote their own name; chat templates refuse two turns in a row.
            messages[-1]["content"] += f"\n\n{speaker}:{words}"
        else:
            messages.append({"role": role, "content": words.removeprefix(" ")})
    return messages


def parse_steerlm(text: str) -> list[Message] | None:
    """The turns of a HelpSteer2 prompt, whose first has no marker; None if the text is not one."""
    first, *parts = _STEERLM_SPEAKER.split(text)
    if not parts:
        return None
    if parts[-2:] == ["Assistant", ""]:  # The cue for the response.
        del parts[-2:]
    if first:
        parts = ["User", first, *parts]
    turns = zip(parts[::2], parts[1::2], strict=True)
    return [{"role": speaker.lower(), "content": words} for speaker, words in turns]


def as_turns(chat: Chat, role: str) -> list[Message]:
    return [{"role": role, "content": chat}] if isinstance(chat, str) else chat


def simplest(messages: list[Message], role: str) -> Chat:
    """One plain turn by `role` is just its text."""
    if len(messages) == 1 and messages[0].keys() == {"role", "content"}:
        content = messages[0]["content"]
        if messages[0]["role"] == role and isinstance(content, str):
            return content
    return messages
