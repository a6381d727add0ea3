"""Both versions of RewardBench, and their result files."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import build_item
from rewardaudit.data.layouts.benchmark import (
    FAILURE_MARK,
    SCORER,
    BenchmarkLayout,
    read_prompt,
    tagged,
)
from rewardaudit.data.layouts.lists import peek_list, read_list, read_texts
from rewardaudit.data.layouts.pairs import Pairs
from rewardaudit.data.row import Row
from rewardaudit.data.table import Record, RowError, Table
from rewardaudit.data.values import is_blank
from rewardaudit.items import Item

_TIES_ID = re.compile(r"(?:ref|tied):(.+)")
_SIDES = ("chosen", "rejected")
# These differ from model to model. The texts are whole conversations in its chat template.
_OF_THE_RUN = ("text", "text_chosen", "text_rejected", "results", "model_type", "chat_template")

# By a pair's result. A judge's unusable verdict is saved as a half.
_OUTCOMES: dict[float | None, tuple[Any, ...]] = {1: (1, 0), 0: (0, 1), 0.5: (FAILURE_MARK,) * 2}


class RewardBenchPairs(BenchmarkLayout):
    """Version 1's data is plain pairs. It is read so only beside its results, to be joined."""

    benchmark = "RewardBench"
    fields = Pairs.fields
    signature = ("prompt", *_SIDES, "subset", "id")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._pairs = Pairs(table, head)

    @classmethod
    def may_hold(cls, head: Sequence[Record]) -> bool:
        first = head[0][1] if head else None
        return (
            isinstance(first, dict)
            and all(name in first for name in cls.signature)
            and isinstance(first["chosen"], str)
            and "scores_chosen" not in first
        )

    def read(self, row: Row) -> Iterator[Item]:
        return self._pairs.read(row)

    def complete(self, item: Item) -> Item:
        """With texts, pairs that share a prompt are resampled together."""
        return item.model_copy(update={"group": None})


class RewardBenchResults(BenchmarkLayout):
    description = "reward-bench's per-item results: scores_chosen and scores_rejected"
    benchmark = "RewardBench"
    fields = (
        *(Field(name) for side in _SIDES for name in (f"scores_{side}", f"{side}_model")),
        *map(Field, ("id", "subset", "results")),
        SCORER,
    )
    signature = ("scores_chosen", "scores_rejected")

    @classmethod
    def fit(cls, row: Row) -> float:
        has_templated = row.has_column("text_chosen")
        if super().fit(row):
            return float(has_templated or not row.has_column("chosen"))
        return float(has_templated and row.has_column("results") and row.has_column("model_type"))

    def read(self, row: Row) -> Iterator[Item]:
        candidates: list[dict[str, Any]] = []
        for side, quality, score in zip(_SIDES, (1, 0), self._scores(row), strict=True):
            candidate: dict[str, Any] = {"quality": quality, "source": row.name(f"{side}_model")}
            self.add_scores(row, row.column(f"scores_{side}"), [candidate], [score])
            # The command line's file has the bare responses, but only a templated prompt for them.
            if isinstance(text := row.take(side), str):
                candidate["features"] = {"length": len(text)}
            candidates.append(candidate)
        for column in (*_OF_THE_RUN, "prompt"):
            row.take(column)
        subset = row.name("subset")
        item = tagged(build_item(row, None, candidates), subset=subset)
        if item.id is None:
            self.table.note("no ids, so rows go by their position, with other such files only.")
        # A position must not pass for another file's id.
        name = item.id or f"row {row.position}"
        yield item.model_copy(update={"id": name, "group": f"{subset}:{name}" if subset else name})

    def _scores(self, row: Row) -> Sequence[Any]:
        absent = [ours for ours in self.signature if not row.has(ours)]
        if not absent:
            return list(map(row.get, self.signature))
        if len(absent) == 1:
            raise row.missing(absent[0])
        # They are not kept as verdicts, since the order in which the judge saw them is unknown.
        if (outcome := _OUTCOMES.get(row.number("results"))) is None:
            raise row.invalid("results", "is not 1, 0 or 0.5, and the row has no scores.")
        self.table.note(
            "no scores, only results, so each pair's winner scores 1 and its loser 0. "
            "Accuracy is the model's; anything about the size of a score is not."
        )
        return outcome


class RewardBench2(BenchmarkLayout):
    description = "lists of chosen and rejected, or of scores, with num_correct (RewardBench 2)"
    benchmark = "RewardBench 2"
    fields = (
        *map(Field, (*_SIDES, "num_correct", "scores", "models", "prompt", "id", "subset")),
        SCORER,
    )
    signature = ("num_correct", "subset")

    @classmethod
    def fit(cls, row: Row) -> float:
        texts = peek_list(row, "chosen")
        has_lists = isinstance(texts[0], str) if texts else bool(peek_list(row, "scores"))
        return super().fit(row) * (has_lists or _has_only_results(row))

    def read(self, row: Row) -> Iterator[Item]:
        if row.take("_record") == "metadata":
            return
        if _has_only_results(row):
            raise RowError(
                "no scores, and a best-of-4 result does not say which response won. "
                "Leave this file out."
            )
        candidates = self._candidates(row)
        for column in _OF_THE_RUN:
            row.take(column)
        subset, name = row.required_name("subset"), row.required_name("id")
        prompt = read_prompt(row, required="text" in candidates[0])
        item = tagged(build_item(row, prompt, candidates), benchmark="rewardbench2", subset=subset)
        if ties := _TIES_ID.fullmatch(name):
            name = ties[1]
        yield item.model_copy(update={"group": f"{subset}:{name}" if ties or not prompt else None})

    def _candidates(self, row: Row) -> list[dict[str, Any]]:
        candidates: list[dict[str, Any]]
        has_texts = row.has("chosen") or not row.has("scores")
        if has_texts:
            candidates = [
                {"text": text, "correct": side == "chosen"}
                for side in _SIDES
                for text in read_texts(row, side)
            ]
        else:
            candidates = [{} for _ in read_list(row, "scores")]
        correct = row.number("num_correct")
        if correct is None:
            raise row.missing("num_correct")
        if correct not in range(1, len(candidates)):
            raise row.invalid(
                "num_correct",
                f"is not from 1 to {len(candidates) - 1}. Correct it, or use --skip-bad-rows.",
            )
        for at, candidate in enumerate(candidates):
            if candidate.setdefault("correct", at < correct) != (at < correct):
                raise row.invalid(
                    "num_correct", "is not the number chosen. Correct it, or use --skip-bad-rows."
                )
        if not is_blank(row.peek("scores")):
            scores = read_list(row, "scores", len(candidates))
            self.add_scores(row, row.column("scores"), candidates, scores)
        if len(peek_list(row, "models")) == len(candidates):
            for candidate, source in zip(candidates, read_list(row, "models"), strict=True):
                candidate["source"] = source or None
        return candidates


def _has_only_results(row: Row) -> bool:
    return row.has_column("results") and not (row.has("scores") or row.has("chosen"))
