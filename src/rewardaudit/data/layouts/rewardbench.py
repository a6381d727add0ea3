"""RewardBench 2, and the result files of both RewardBench versions. Version 1 is plain pairs."""

import re
from collections.abc import Iterator
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.base import build_item
from rewardaudit.data.layouts.benchmark import (
    SCORER,
    BenchmarkLayout,
    peek_list,
    read_list,
    read_prompt,
    read_texts,
    tagged,
)
from rewardaudit.data.row import Row
from rewardaudit.data.table import RowError
from rewardaudit.data.values import is_blank
from rewardaudit.items import Item

_TIES_ID = re.compile(r"(?:ref|tied):(.+)")
_SIDES = ("chosen", "rejected")
# These differ from model to model. The texts are whole conversations in its chat template.
_OF_THE_RUN = ("text", "text_chosen", "text_rejected", "results", "model_type", "chat_template")


class RewardBenchResults(BenchmarkLayout):
    description = "reward-bench's per-item results: scores_chosen and scores_rejected"
    benchmark = "RewardBench"
    fields = (
        *(Field(name) for side in _SIDES for name in (f"scores_{side}", f"{side}_model")),
        *map(Field, ("id", "subset")),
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
        if not any(map(row.has, self.signature)):
            raise RowError(
                "no scores, as reward-bench saves none for a model that only compares. "
                "Leave this file out."
            )
        candidates: list[dict[str, Any]] = []
        for side, quality in zip(_SIDES, (1, 0), strict=True):
            if not row.has(f"scores_{side}"):
                raise row.missing(f"scores_{side}")
            candidate: dict[str, Any] = {"quality": quality, "source": row.name(f"{side}_model")}
            self.add_scores(
                row, row.column(f"scores_{side}"), [candidate], [row.get(f"scores_{side}")]
            )
            # The command line's file has the bare responses, but only a templated prompt for them.
            if isinstance(text := row.take(side), str):
                candidate["features"] = {"length": len(text)}
            candidates.append(candidate)
        for column in (*_OF_THE_RUN, "prompt"):
            row.take(column)
        subset = row.name("subset")
        item = tagged(build_item(row, None, candidates), subset=subset)
        if item.id is None:
            self.table.note("no ids, so rows go with those of other files by their position.")
        name = item.id or str(row.position)
        yield item.model_copy(update={"id": name, "group": f"{subset}:{name}" if subset else name})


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
        return super().fit(row) * has_lists

    def read(self, row: Row) -> Iterator[Item]:
        if row.take("_record") == "metadata":
            return
        candidates = self._candidates(row)
        for column in _OF_THE_RUN:
            row.take(column)
        subset, name = row.name("subset"), row.name("id")
        if subset is None or name is None:
            raise row.missing("id" if subset else "subset")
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
