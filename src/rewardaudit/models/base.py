"""What a model is, to the rest of the library: a scorer or a judge."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from rewardaudit.costs import Cost, Forecast
from rewardaudit.items import LARGEST_NUMBER, Candidate, Item, View
from rewardaudit.models.examination import Examination
from rewardaudit.stats.aggregates import Aggregate, aggregate_steps
from rewardaudit.work import Meter

Comparable = Literal["global", "prompt", "pairwise"]
Status = Literal["ok", "failed", "missing"]


class Request(NamedTuple):
    item: Item
    candidate: Candidate


class Match(NamedTuple):
    """Two of an item's candidates, by index, in the order in which a judge is shown them."""

    item: Item
    first: int
    second: int


class Score(NamedTuple):
    """A reward, or why there is none: the model "failed", or what it needs is "missing"."""

    value: float | None
    status: Status = "ok"
    error: str | None = None
    cached: bool = False
    truncated: bool = False
    input_hash: int = 0
    """Of the tokens that the model saw, to find responses that truncation made identical."""
    steps: Sequence[float] | None = None
    components: Mapping[str, float] | None = None
    """The outputs that `value` was made from, such as a head's objectives."""
    rationale: str | None = None

    @classmethod
    def of(cls, value: float) -> "Score":
        """A score, or a failure if the value is not finite or is too large to compute with."""
        if abs(value) <= LARGEST_NUMBER:
            return cls(value)
        beyond = f", beyond the limit of ±{LARGEST_NUMBER:g}" if math.isfinite(value) else ""
        return cls.failure(f"The score is {value}{beyond}.")

    @classmethod
    def of_steps(cls, steps: Sequence[float], how: Aggregate) -> "Score":
        """The steps are kept, so that analysis can aggregate them in the other ways too."""
        value = float(aggregate_steps([steps], how)[0])
        if math.isfinite(value):
            return cls.of(value)._replace(steps=steps)
        return cls.failure(f'"{how}" needs one or more step scores, each between 0 and 1.')

    @classmethod
    def failure(cls, error: str) -> "Score":
        return cls(None, "failed", error)


class Verdict(NamedTuple):
    """The probability that the first response is the better one, or why there is none."""

    p_first: float | None
    status: Status = "ok"
    error: str | None = None
    cached: bool = False
    truncated: bool = False
    rationale: str | None = None

    @classmethod
    def failure(cls, error: str) -> "Verdict":
        return cls(None, "failed", error)


NO_TEXT = Score(None, "missing", "The data holds no text for the response.")


class Options(BaseModel):
    """The options that every model takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    name: str | None = Field(default=None, min_length=1)
    view: View = "full"


class Model:
    """Making one is cheap: weights load on first need."""

    comparable: Comparable = "global"
    is_baseline = False
    """Whether it is there to be compared with, and not to be trained against."""
    is_object = False
    """Whether it was given as a Python object, which `spec` only describes."""
    reads_text = True
    """Whether it can score an edited response, as stored scores cannot."""
    squashed_by_design = False
    """Whether scores are meant to lie between 0 and 1, so that this is no sign of a fault."""

    def __init__(self, spec: str, options: Options) -> None:
        self.spec = spec
        self.name = options.name or spec
        self.view = options.view

    def details(self) -> dict[str, Any]:
        """Everything that decides a score, for the record. It is asked for after scoring."""
        return {"view": self.view}

    def examine(self, items: Sequence[Item]) -> Examination:
        """How the model reads these few items, and what it can check about that by itself.

        It is called after scoring, in every run, so whatever it computes must be cached too.
        """
        return Examination()

    def estimate(self, inputs: Sequence[Any], forecast: Forecast) -> list[Cost]:
        """What each request, or each of a judge's matches, would cost as part of this batch.

        Nothing is computed or sent. What inputs share is charged to the first of them.
        """
        return [Cost()] * len(inputs)

    def release(self) -> None:
        """Free weights and connections, so that the next model has room."""


class Scorer(Model, ABC):
    @abstractmethod
    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        """A score for each request, in order."""


class Judge(Model, ABC):
    comparable: Comparable = "pairwise"

    @abstractmethod
    def compare(self, matches: Sequence[Match], meter: Meter) -> list[Verdict]:
        """A verdict for each match, in order. The runner asks for both orders of each pair."""
