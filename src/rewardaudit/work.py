"""What a run cost, and how scoring reports its progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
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

    def part(self, start: float, stop: float) -> "Meter":
        """A meter for the stage that takes this one's progress from `start` to `stop`."""
        return Meter(self.work, lambda share: self.progress(start * (1 - share) + stop * share))

    def scoring(self) -> AbstractContextManager[None]:
        """Count the time in this block as scoring."""
        return self._clock(+1)

    def loading(self) -> AbstractContextManager[None]:
        """Within `scoring`, leave out the time in this block."""
        return self._clock(-1)

    @contextmanager
    def _clock(self, sign: int) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.work.seconds += sign * (time.perf_counter() - start)
