"""What a verifier is: it says whether each response is right, or why it cannot tell."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from rewardaudit.items import Candidate, Item

_MAX_WORKERS = 8


@dataclass(frozen=True)
class Verdict:
    correct: bool | None
    """None if the response cannot be verified."""
    reason: str = ""
    """Why it cannot be verified, or why it is wrong without having been compared."""


NO_ANSWER = Verdict(False, "no answer found")


class UnverifiableError(Exception):
    """Raised by `Verifier.check`, with the reason. It is no fault of the response's."""


class Verifier(ABC):
    """Use it in a `with` block, from any thread: it may own threads and processes."""

    name: ClassVar[str]
    needs: ClassVar[str]
    """What the data must hold, and how to point at it."""

    def __init__(self) -> None:
        self.columns_read: set[str] = set()
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_WORKERS))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def verify(self, items: Sequence[Item]) -> list[list[Verdict]]:
        """A verdict for each candidate of each item. Slow checks run side by side."""
        begun = [[self._begin(item, each) for each in item.candidates] for item in items]
        return [
            [each.result() if isinstance(each, Future) else each for each in row] for row in begun
        ]

    @abstractmethod
    def check(self, gold: "Gold", response: str) -> Verdict | Future[Verdict]:
        """Judge a final answer. What is slow goes to `_pool`."""

    def _begin(self, item: Item, candidate: Candidate) -> Verdict | Future[Verdict]:
        response = candidate.as_text("final")
        if response is None:
            return Verdict(None, "no text")
        try:
            return self.check(Gold(item, candidate, self.columns_read), response)
        except UnverifiableError as error:
            return Verdict(None, str(error))


class Gold:
    """What a response is checked against, wherever the layout left it."""

    def __init__(self, item: Item, candidate: Candidate, columns_read: set[str]) -> None:
        self.item = item
        self._columns_read = columns_read
        self._own = _by_name(candidate.extra)
        # Rows with one prompt but different references keep them with their candidates.
        reference = self._own.get("reference", item.reference)
        inner = reference if isinstance(reference, Mapping) else {"reference": reference}
        self._shared = _by_name(item.extra) | _by_name(inner)

    def peek(self, name: str) -> Any:
        """A field's value, without reporting it as read."""
        return self._own.get(_fold(name), self._shared.get(_fold(name)))

    def get(self, *names: str) -> Any:
        """The first of these fields that is filled in, or None."""
        for name in names:
            if (value := self.peek(name)) is not None:
                self._columns_read.add(name)
                return value
        return None

    def answer(self, *names: str) -> tuple[str, Any]:
        """The name and value of `reference`, or else of the first of these fields."""
        for name in ("reference", "ground_truth", *names):
            if (value := self._shared.get(_fold(name))) is not None:
                self._columns_read.add(name)
                return name, value
            # A column that varies with the response may well hold the response's own answer.
            if _fold(name) in self._own:
                raise UnverifiableError(f'"{name}" differs between the responses to one prompt')
        raise UnverifiableError("no reference")


def _by_name(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        return {}
    return {_fold(name): value for name, value in fields.items() if value not in (None, "", [])}


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()
