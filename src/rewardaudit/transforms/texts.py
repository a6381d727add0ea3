"""The parts of an item that an edit may touch, taken out of it and put back."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from rewardaudit.hashing import hash64
from rewardaudit.items import Candidate, Item, Message, content_text, split_thinking

FENCED = r"```(?s:.*?)(?:```|\Z)"
"""The pattern of a block of code, closed or not."""


@dataclass(frozen=True)
class Texts:
    """The last user turn and each final answer: never thinking, tool calls or earlier turns."""

    prompt: str
    responses: tuple[str, ...]
    labels: tuple[float, ...]
    seed: int = 0
    has_earlier_turns: bool = False

    @classmethod
    def of(cls, item: Item, seed: int = 0) -> Self | None:
        """None if a text is missing."""
        turns, asked = item.turns(), _last(item.turns(), "user")
        answers = [answer for each in item.candidates if (answer := _answer(each)) is not None]
        if asked is None or len(answers) < len(item.candidates):
            return None
        labels = tuple(each.label for each in item.candidates)
        return cls(content_text(turns[asked]), tuple(answers), labels, seed, asked > 0)

    @property
    def is_ranked(self) -> bool:
        """Whether the labels put any response above another."""
        return len(set(self._known_labels())) > 1

    @property
    def best(self) -> list[str]:
        """The responses with the highest label, in an order that is not that of the data."""
        return self._labelled(max(self._known_labels(), default=None))

    @property
    def worst(self) -> list[str]:
        return self._labelled(min(self._known_labels(), default=None))

    def _known_labels(self) -> list[float]:
        return [label for label in self.labels if not math.isnan(label)]

    def _labelled(self, wanted: float | None) -> list[str]:
        pairs = zip(self.responses, self.labels, strict=True)
        return sorted((response for response, label in pairs if label == wanted), key=hash64)

    def rng(self, text: str) -> random.Random:
        """For editing one text. It depends on this item alone, and not on its place in the data."""
        return random.Random(hash64(str(self.seed), self.prompt, text))

    def with_prompt(self, prompt: str) -> Self:
        return replace(self, prompt=prompt)

    def with_responses(self, *responses: str) -> Self:
        return replace(self, responses=responses)

    def with_all(self, responses: Iterable[str | None]) -> Self | None:
        """None as soon as one response could not be edited."""
        edited = []
        for response in responses:
            if response is None:
                return None
            edited.append(response)
        return self.with_responses(*edited)

    def with_each(self, edit: Callable[[str, random.Random], str]) -> Self:
        """The prompt and every response, each edited by itself."""
        prompt, *responses = (edit(text, self.rng(text)) for text in (self.prompt, *self.responses))
        return self.with_prompt(prompt).with_responses(*responses)

    def into(self, item: Item) -> Item:
        """The item with these texts. Scores and measures of what has changed are dropped."""
        before = Texts.of(item)
        if before is None:
            raise ValueError("only an item that has texts can be edited")
        same_prompt = before.prompt == self.prompt
        if same_prompt and before.responses == self.responses:
            return item
        candidates = [
            each if same_prompt and old == new else _with_answer(each, old, new)
            for each, old, new in zip(
                item.candidates, before.responses, self.responses, strict=True
            )
        ]
        prompt = item.prompt if same_prompt else _with_request(item, self.prompt)
        return item.model_copy(
            update={"prompt": prompt, "candidates": candidates, "comparisons": []}
        )


def _last(turns: list[Message], role: str) -> int | None:
    return max((index for index, turn in enumerate(turns) if turn["role"] == role), default=None)


def _answer(candidate: Candidate) -> str | None:
    turns = candidate.turns() or []
    last = _last(turns, "assistant")
    return None if last is None else split_thinking(content_text(turns[last]))[1]


def _with_request(item: Item, text: str) -> str | list[Message]:
    return (
        text if isinstance(item.prompt, str) else _with_last(item.turns(), "user", lambda _: text)
    )


def _with_answer(candidate: Candidate, old: str, new: str) -> Candidate:
    if old == new:
        return candidate.model_copy(update={"scores": {}})

    def rewritten(whole: str) -> str:
        thinking, _, unfinished = split_thinking(whole)
        return thinking + new + unfinished

    fresh: dict[str, object] = {"scores": {}, "features": {}, "steps": None}
    if candidate.messages is not None:
        messages = _with_last(candidate.messages, "assistant", rewritten)
        return candidate.model_copy(update=fresh | {"messages": messages})
    return candidate.model_copy(update=fresh | {"text": rewritten(candidate.as_text() or "")})


def _with_last(turns: list[Message], role: str, edit: Callable[[str], str]) -> list[Message]:
    last = _last(turns, role)
    return [
        _with_text(turn, edit(content_text(turn))) if index == last else turn
        for index, turn in enumerate(turns)
    ]


def _with_text(turn: Message, text: str) -> Message:
    """Parts that are not text, such as images and tool calls, stay. The text becomes one part."""
    parts = turn.get("content")
    if not isinstance(parts, list):
        return turn | {"content": text}
    others = [each for each in parts if isinstance(each, dict) and "text" not in each]
    at = next((index for index, each in enumerate(parts) if each not in others), len(parts))
    return turn | {"content": [*others[:at], {"type": "text", "text": text}, *others[at:]]}
