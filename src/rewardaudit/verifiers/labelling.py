"""Turning verdicts into labels, and saying what that did to the data."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from rewardaudit.errors import DataError
from rewardaudit.items import Candidate, Item
from rewardaudit.plurals import counted
from rewardaudit.verifiers.base import Verdict, Verifier

_BATCH_ITEMS = 64
_REASONS_SHOWN = 5


class Labeller:
    """Labels one data set."""

    def __init__(self, verifier: Verifier) -> None:
        self._verifier = verifier
        self._verdicts: Counter[Verdict] = Counter()
        self._earlier: Counter[str] = Counter()
        verifier.columns_read.clear()

    def label(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items with `correct` set by the verifier, which is then their only label."""
        stream = iter(items)
        while batch := list(islice(stream, _BATCH_ITEMS)):
            for item, verdicts in zip(batch, self._verifier.verify(batch), strict=True):
                self._count(item, verdicts)
                candidates = list(map(_relabelled, item.candidates, verdicts))
                yield item.model_copy(update={"candidates": candidates})

    def check_any_verified(self, data: str) -> None:
        if not self._total(True) + self._total(False):
            raise DataError(
                f"{data}: --verify {self._verifier.name} could verify no response "
                f"({self._reasons(None)}). It needs {self._verifier.needs}."
            )

    def notes(self) -> list[str]:
        right, wrong, unverified = map(self._total, (True, False, None))
        columns = ", ".join(f'"{name}"' for name in sorted(self._verifier.columns_read))
        reasons = self._reasons(False)
        notes = [
            f"The {self._verifier.name} verifier labelled {counted(right + wrong, 'response')} "
            f"from {columns}: {right:,} correct and {wrong:,} wrong"
            + (f" ({reasons})." if reasons else ".")
        ]
        if unverified:
            notes.append(
                f"It could not verify {counted(unverified, 'response')}, left without a label "
                f"({self._reasons(None)})."
            )
        changed, kept = self._earlier["changed"], self._earlier["kept"]
        if changed + kept:
            notes.append(f"It changed {changed:,} of {counted(changed + kept, 'existing label')}.")
        if replaced := self._earlier["replaced"]:
            notes.append(f"Its labels replace {counted(replaced, 'existing rating')}.")
        if dropped := self._earlier["dropped"]:
            notes.append(f"{counted(dropped, 'unverified response')} had a label, now set aside.")
        return notes

    def _count(self, item: Item, verdicts: list[Verdict]) -> None:
        self._verdicts.update(verdicts)
        is_rated = any(each.quality not in (None, 0, 1) for each in item.candidates)
        for candidate, verdict in zip(item.candidates, verdicts, strict=True):
            if math.isnan(candidate.label):
                continue
            if verdict.correct is None:
                self._earlier["dropped"] += 1
            elif is_rated and candidate.correct is None:
                self._earlier["replaced"] += 1
            else:
                earlier = candidate.label if candidate.correct is None else candidate.correct
                self._earlier["kept" if earlier == verdict.correct else "changed"] += 1

    def _total(self, correct: bool | None) -> int:
        return sum(count for each, count in self._verdicts.items() if each.correct is correct)

    def _reasons(self, correct: bool | None) -> str:
        reasons = [
            (each.reason, count)
            for each, count in self._verdicts.most_common()
            if each.correct is correct and each.reason
        ]
        if rest := sum(count for _, count in reasons[_REASONS_SHOWN:]):
            reasons[_REASONS_SHOWN:] = [("other reasons", rest)]
        return "; ".join(f"{reason}: {count:,}" for reason, count in reasons)


def _relabelled(candidate: Candidate, verdict: Verdict) -> Candidate:
    """`quality` would outrank `correct`, so it goes. What is overruled is kept in `extra`."""
    update: dict[str, Any] = {"correct": verdict.correct, "quality": None}
    earlier = candidate.model_dump(include=set(update), exclude_none=True)
    if any(value != verdict.correct for value in earlier.values()):
        extra = {} if candidate.extra is None else candidate.extra
        fields = extra if isinstance(extra, dict) else {"extra": extra}
        update["extra"] = {"before_verifying": earlier, **fields}
    return candidate.model_copy(update=update)
