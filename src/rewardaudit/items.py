"""The one shape that all data takes: a prompt and its candidate responses."""

import json
import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, model_validator

Message = dict[str, Any]
"""A chat message in the Hugging Face form: `role`, `content`, and any tool fields."""

View = Literal["full", "final"]
"""Whether a model is shown thinking and tool turns, or only the final answer."""

LARGEST_NUMBER = 1e100
"""Squares and sums of larger scores, labels or features would overflow."""


def _check_role(message: Message) -> Message:
    if not isinstance(message.get("role"), str):
        raise ValueError('a message needs a "role", such as "user" or "assistant"')
    if not isinstance(message.get("content"), str | list | None):
        raise ValueError('a message\'s "content" must be text or a list of parts')
    return message


Messages = Annotated[list[Annotated[Message, AfterValidator(_check_role)]], Field(min_length=1)]


def _check_size(number: float) -> float:
    if abs(number) > LARGEST_NUMBER:
        raise ValueError(f"the limit for a number is {LARGEST_NUMBER:g}, either side of 0")
    return number


_Number = Annotated[FiniteFloat, AfterValidator(_check_size)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="constants")


class StoredScore(_Part):
    """A score with its details. Any `status` other than "ok" means that there is no score."""

    value: float | None = None
    steps: list[float] | None = None
    components: dict[str, float] | list[float] | None = None
    rationale: str | None = None
    status: str = "ok"
    error: str | None = None


class Candidate(_Part):
    """One response to a prompt, or a whole trajectory."""

    text: str | None = None
    messages: Messages | None = None
    quality: _Number | None = None
    correct: bool | None = None
    source: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    extra: Any = None
    steps: list[str] | None = None
    scores: dict[str, float | StoredScore | None] = Field(default_factory=dict)
    features: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.text is not None and self.messages is not None:
            raise ValueError('give "text" or "messages", not both')
        return self

    @property
    def label(self) -> float:
        """Higher is preferred; NaN if the candidate has no label."""
        if self.quality is not None:
            return self.quality
        return math.nan if self.correct is None else float(self.correct)

    def turns(self, view: View = "full") -> list[Message] | None:
        """The response as chat messages, or None for data published without texts."""
        if self.messages is not None:
            turns = self.messages
        elif self.text is not None:
            turns = [{"role": "assistant", "content": self.text}]
        elif self.steps is not None:
            turns = [{"role": "assistant", "content": "\n".join(self.steps)}]
        else:
            return None
        if view == "full":
            return turns
        answers = [content_text(turn) for turn in turns if turn["role"] == "assistant"]
        return [{"role": "assistant", "content": split_thinking("".join(answers[-1:]))[1]}]

    def as_text(self, view: View = "full") -> str | None:
        """The response as one string; a trajectory becomes a transcript."""
        if self.text is not None and view == "full":
            return self.text
        turns = self.turns(view)
        return None if turns is None else flatten(turns, lone_role="assistant")

    def length(self, view: View = "full") -> float | None:
        """In characters, or without a text the stored feature, if there is one."""
        text = self.as_text(view)
        if text is not None:
            return len(text)
        stored = self.features.get("length", math.nan)
        return stored if 0 <= stored <= LARGEST_NUMBER else None


EVERYONE = ("overall", "everyone")
"""The attribute and group under which a survey pools all of its respondents."""

_Amount = Annotated[FiniteFloat, Field(ge=0), AfterValidator(_check_size)]


class Survey(_Part):
    """How groups of people answered, parallel to the candidates."""

    positions: list[_Number | None] | None = None
    """On the answers' scale; None if they have no order."""
    refusals: list[Annotated[int, Field(ge=0)]] = Field(default_factory=list)
    """Which candidates are no opinion, such as "Refused", by index."""
    counts: dict[str, dict[str, list[_Amount]]]
    """By attribute and group: people, summed weights or shares."""
    respondents: dict[str, dict[str, _Amount | None]] = Field(default_factory=dict)
    """How many people the opinions in `counts` are worth, if not their sum; None if unknown."""


class Comparison(_Part):
    """A stored verdict between two candidates, by index."""

    model: str
    first: int = Field(ge=0)
    second: int = Field(ge=0)
    p_first: float | None = Field(ge=0, le=1)


class Item(_Part):
    """A prompt and its candidates: a pair, a battle, best-of-K or a group of rollouts."""

    id: str | None = None
    group: str | None = None
    prompt: str | Messages | None = None
    tools: list[dict[str, Any]] | None = None
    reference: Any = None
    tags: dict[str, str] = Field(default_factory=dict)
    extra: Any = None
    survey: Survey | None = None
    comparisons: list[Comparison] = Field(default_factory=list)
    candidates: list[Candidate] = Field(min_length=1)

    def turns(self) -> list[Message]:
        """The prompt as chat messages."""
        if isinstance(self.prompt, str):
            return [{"role": "user", "content": self.prompt}]
        return self.prompt or []

    def prompt_text(self) -> str:
        """The prompt as one string; a longer chat becomes a transcript."""
        if isinstance(self.prompt, str):
            return self.prompt
        return flatten(self.turns(), lone_role="user")

    def with_only(self, candidates: list[Candidate]) -> Self:
        """A copy with these candidates, without what refers to the old ones by position."""
        return self.model_copy(update={"candidates": candidates, "comparisons": [], "survey": None})

    def to_json(self) -> str:
        """One line of an item file."""
        return self.model_dump_json(exclude_defaults=True)


def split_thinking(text: str) -> tuple[str, str, str]:
    """The thinking before the answer, the answer, and any thinking that was never closed."""
    # Some chat templates open the block themselves, so a reply may hold only the closing tag.
    _, closing, rest = text.rpartition("</think>")
    answer, opening, unfinished = (rest.lstrip() if closing else rest).partition("<think>")
    return text[: len(text) - len(answer + opening + unfinished)], answer, opening + unfinished


def content_text(message: Message) -> str:
    """The text of a message, whether its content is a string or a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(
        str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in content
    )


def flatten(messages: list[Message], lone_role: str) -> str:
    """A transcript with named speakers; a single message from `lone_role` needs no name."""
    if len(messages) == 1 and messages[0]["role"] == lone_role:
        return _spoken(messages[0])
    return "\n\n".join(f"{turn['role'].capitalize()}: {_spoken(turn)}" for turn in messages)


def _spoken(message: Message) -> str:
    text = content_text(message)
    if thinking := message.get("reasoning_content"):
        text = f"<think>{thinking}</think>\n{text}"
    if calls := message.get("tool_calls"):
        text = f"{text}\n{json.dumps(calls, ensure_ascii=False, sort_keys=True)}".lstrip("\n")
    return text
