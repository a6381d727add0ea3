"""The options of a local model. None means that the engine chooses."""

from typing import Literal

from pydantic import BaseModel, PositiveInt

Side = Literal["left", "right"]


class RunOptions(BaseModel):
    """Which weights run, and where."""

    revision: str | None = None
    base: str | None = None
    tokenizer: str | None = None
    device: str | None = None
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    token_budget: PositiveInt | None = None


class InputOptions(BaseModel):
    """How text becomes tokens."""

    template: str | None = None
    max_length: PositiveInt | None = None
    truncate: Side = "left"
