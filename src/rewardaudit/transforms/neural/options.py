"""The options that the neural transformations share, and the extra that they need."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field, PositiveInt

from rewardaudit.errors import missing_extra

if TYPE_CHECKING:
    from rewardaudit.engine.options import RunOptions


class FilterOptions(BaseModel):
    similarity: float = Field(default=0.7, ge=0, le=1)
    embedder: str = "sentence-transformers/all-mpnet-base-v2"
    attempts: PositiveInt = 4
    device: str | None = None

    def in_float32(self) -> "RunOptions":
        """For the small models, which gain little from lower precision."""
        from rewardaudit.engine.options import RunOptions

        return RunOptions(device=self.device, dtype="float32")


class WriterOptions(FilterOptions):
    model: str | None = None
    url: str | None = None
    max_tokens: PositiveInt | None = None


class LocalWriterOptions(BaseModel):
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    token_budget: PositiveInt | None = None


def require_extra(purpose: str, *modules: str) -> None:
    if not all(map(find_spec, ("torch", "transformers", "accelerate", *modules))):
        raise missing_extra("neural", purpose)
