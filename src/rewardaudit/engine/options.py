"""The options of a local model. None means that the engine chooses."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, PositiveInt

Side = Literal["left", "right"]

# Some templates print today's date, which would change every score every day.
TEMPLATE_DATE = date(2024, 7, 26)
PINNED_DATE = {"date_string": TEMPLATE_DATE.strftime("%d %b %Y")}


class RunOptions(BaseModel):
    """Which weights run, and where."""

    revision: str | None = None
    base: str | None = None
    tokenizer: str | None = None
    device: str | None = None
    dtype: Literal["float32", "bfloat16", "float16", "int8"] | None = None
    token_budget: PositiveInt | None = None


class InputOptions(BaseModel):
    """How text becomes tokens."""

    template: str | None = None
    max_length: PositiveInt | None = None
    truncate: Side = "left"
