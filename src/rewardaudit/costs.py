"""What scoring would cost, worked out without doing it."""

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

CHARACTERS_PER_TOKEN = 4
SECONDS_PER_REQUEST = 1.0


class Cost(NamedTuple):
    """Of one input. Work that inputs share is split among them, so a count may be a fraction."""

    cached: bool = False
    tokens_given: float = 0
    tokens_computed: float = 0
    requests: float = 0
    seconds: float = 0
    """NaN if it cannot be told."""

    @classmethod
    def together(cls, parts: Sequence["Cost"]) -> "Cost":
        """Of an input that takes all of these, as one that two models must read does."""
        cached, *amounts = zip(*parts, strict=True) if parts else [()]
        return cls(bool(parts) and all(cached), *map(sum, amounts))


@dataclass
class Forecast:
    """Handed to a model with each batch of a dry run, as a `Meter` is in a real one."""

    keeps: bool
    """Whether the run would use the cache."""
    kept: set[bytes] = field(default_factory=set)
    """The keys that the run would have added to the cache by now."""
    data: str = ""
    notes: dict[str, None] = field(default_factory=dict)
    overheads: dict[Hashable, tuple[str, Cost]] = field(default_factory=dict)
    """Work beside the inputs', by whatever makes it happen only once: what it is, and its cost."""

    def note(self, text: str) -> None:
        self.notes[text] = None

    def sort_out(
        self, keys: Iterable[bytes], stored: Container[bytes]
    ) -> tuple[list[bool], dict[bytes, int]]:
        """Whether each key would be found in the cache, and where each other one first occurs."""
        cached: list[bool] = []
        fresh: dict[bytes, int] = {}
        for index, key in enumerate(keys):
            cached.append(key in stored or key in self.kept)
            if not cached[-1]:
                fresh.setdefault(key, index)
        if self.keeps:
            self.kept.update(fresh)
        return cached, fresh
