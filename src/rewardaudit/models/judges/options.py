"""The options that served and local judges share."""

import re
from typing import Literal

from pydantic import PositiveInt, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from rewardaudit.models.base import Options
from rewardaudit.models.judges.answers import Answers, Letters, Ratings


class JudgeOptions(Options):
    mode: Literal["pairwise", "direct"] = "pairwise"
    scale: tuple[int, int] = (1, 5)
    reasoning: bool = False
    """Whether the judge writes before its verdict."""
    template: str | None = None
    logprobs: bool = True
    max_tokens: PositiveInt = 2048

    @field_validator("scale", mode="before")
    @classmethod
    def _read_scale(cls, text: object, info: ValidationInfo) -> tuple[int, int]:
        if info.data.get("mode") != "direct":
            raise PydanticCustomError("scale", "A scale needs mode=direct")
        ends = re.fullmatch(r"(\d{1,3})-(\d{1,3})", str(text))
        if not ends or int(ends[1]) >= int(ends[2]):
            raise PydanticCustomError("scale", "Give the lowest and the highest rating, as in 1-5")
        return int(ends[1]), int(ends[2])

    @property
    def answers(self) -> Answers:
        return Letters() if self.mode == "pairwise" else Ratings(*self.scale)
