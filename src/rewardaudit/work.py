"""What a run cost, and how scoring reports its progress."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import BaseModel


class Work(BaseModel):
    """Counts over all models. A sequence is one candidate put to one model."""

    sequences: int = 0
    cached: int = 0
    failed: int = 0
    truncated: int = 0
    tokens_given: int = 0
    tokens_computed: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Work") -> "Work":
        return Work(**{name: value + getattr(other, name) for name, value in self})


@dataclass
class Meter:
    """Handed to a model with each batch: where it counts tokens and says how far it is."""

    work: Work = field(default_factory=Work)
    progress: Callable[[float], None] = lambda share_done: None

    def part(self, index: int, of: int) -> "Meter":
        """A meter for one of several equal stages."""
        return Meter(self.work, lambda share_done: self.progress((index + share_done) / of))
