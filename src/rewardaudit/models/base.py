"""What a model is, to the rest of the library."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from rewardaudit.items import Candidate, Item, View
from rewardaudit.work import Meter

Comparable = Literal["global", "prompt"]
Status = Literal["ok", "failed", "missing"]


class Request(NamedTuple):
    item: Item
    candidate: Candidate


class Score(NamedTuple):
    """A reward, or why there is none: the model "failed", or what it needs is "missing"."""

    value: float | None
    status: Status = "ok"
    error: str | None = None
    cached: bool = False
    truncated: bool = False
    input_hash: int = 0
    """Of the tokens that the model saw, to find responses that truncation made identical."""

    @classmethod
    def of(cls, value: float) -> "Score":
        """A score if the value is finite; otherwise a failure."""
        return cls(value) if math.isfinite(value) else cls.failure(f"The score is {value}.")

    @classmethod
    def failure(cls, error: str) -> "Score":
        return cls(None, "failed", error)


NO_TEXT = Score(None, "missing", "The data holds no text for the response.")


@dataclass(frozen=True)
class Caveat:
    """A guess that had to be made to read a model, which its user should check."""

    key: str
    summary: str
    advice: str


class Options(BaseModel):
    """The options that every model takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    name: str | None = Field(default=None, min_length=1)
    view: View = "full"


class Scorer(ABC):
    """Gives each candidate a score. Making one is cheap: weights load on first need."""

    comparable: ClassVar[Comparable] = "global"
    caveats: Sequence[Caveat] = ()

    def __init__(self, spec: str, options: Options) -> None:
        self.spec = spec
        self.name = options.name or spec
        self.view = options.view

    @abstractmethod
    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        """A score for each request, in order."""

    def details(self) -> dict[str, Any]:
        """Everything that decides a score, for the record."""
        return {"view": self.view}

    def release(self) -> None:  # noqa: B027 (most models hold nothing)
        """Free the weights, so that the next model has room."""
