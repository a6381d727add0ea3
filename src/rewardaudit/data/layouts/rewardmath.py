"""RewardMATH: one correct solution against nine wrong ones, and its result files."""

from collections.abc import Iterator, Sequence
from typing import Any

from rewardaudit.data.columns import Field
from rewardaudit.data.layouts.benchmark import SCORER, BenchmarkLayout, read_prompt
from rewardaudit.data.layouts.lists import peek_list, read_list, read_texts
from rewardaudit.data.row import Row
from rewardaudit.data.spill import grouped
from rewardaudit.data.table import Table
from rewardaudit.data.values import is_blank, preview
from rewardaudit.hashing import digest
from rewardaudit.items import Item, StoredScore

_CORRECT_SOURCE = "human_to_GPT-4"
_POSITIONS = ("A", "B")
_TAGS = ("subject", "level")
_SHARED_FIELDS = (
    Field("prompt", ("problem",)),
    Field("problem_id"),
    Field("reference", ("answer",)),
    *map(Field, ("solution_reference", "chosen_position", *_TAGS)),
)


class _Problems(BenchmarkLayout):
    benchmark = "RewardMATH"

    def key(self, item: Item) -> tuple[Any, ...]:
        return (item.prompt,)  # The result files have no ids.

    def _item(self, row: Row, **parts: Any) -> Item:
        prompt, answer = read_prompt(row, required=True), row.name("reference")
        own = {tag: value for tag in _TAGS if (value := row.name(tag))}
        return Item(
            id=row.name("problem_id"),
            prompt=prompt,
            # The pairwise file repeats the problem where the answer should be.
            reference=None if answer == str(prompt).strip() else answer,
            tags=row.leftovers()[0] | own,
            **parts,
        )


class RewardMath(_Problems):
    description = "a row per solution or pair of solutions, as lists of steps (RewardMATH)"
    fields = (
        *map(Field, ("eval_solution", "solution_type", "eval_solution_A", "eval_solution_B")),
        *_SHARED_FIELDS,
    )
    signature = ("eval_solution", "solution_type")

    @classmethod
    def fit(cls, row: Row) -> float:
        return super().fit(row) or float(row.has("eval_solution_A") and row.has("chosen_position"))

    def read(self, row: Row) -> Iterator[Item]:
        source = row.name("solution_reference")
        if row.has("eval_solution_A") or row.has("eval_solution_B"):
            right = row.choice("chosen_position", _POSITIONS)
            solutions = [
                (f"eval_solution_{right}", True, _CORRECT_SOURCE),
                (f"eval_solution_{'B' if right == 'A' else 'A'}", False, source),
            ]
        else:
            kind = row.choice("solution_type", ("chosen", "rejected"))
            solutions = [("eval_solution", kind == "chosen", source)]
        candidates = [
            {"steps": read_texts(row, ours), "correct": correct, "source": writer}
            for ours, correct, writer in solutions
        ]
        yield self._item(row, candidates=candidates)

    def gather(self, items: Iterator[Item]) -> Iterator[Item]:
        keyed = ((digest(item.prompt_text()), item.to_json()) for item in items)
        for rows in grouped(self.table.name, keyed):
            solutions = [candidate for row in rows for candidate in row["candidates"]]
            # Each row of the pairwise file repeats the correct one.
            right = {tuple(each["steps"]): each for each in solutions if each["correct"]}
            wrong = [each for each in solutions if not each["correct"]]
            if not right or not wrong:
                self.table.note("some problems lack a correct solution, or a wrong one.")
            yield Item.model_validate(rows[0] | {"candidates": [*right.values(), *wrong]})


class RewardMathResults(_Problems):
    description = "RewardMATH's results: a list of scores, step scores or verdicts per problem"
    fields = (Field("score"), *_SHARED_FIELDS, SCORER)
    signature = ("prompt", "solution_reference", "score")

    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        super().__init__(table, head)
        self._by_step = any(_has_steps(peek_list(row, "score")) for row in head)

    def read(self, row: Row) -> Iterator[Item]:
        sources = read_texts(row, "solution_reference")
        scores = read_list(row, "score", len(sources))
        if row.has("chosen_position"):
            yield self._item(
                row,
                candidates=_solutions([_CORRECT_SOURCE, *sources]),
                comparisons=self._comparisons(row, scores),
            )
            return
        if sources.count(_CORRECT_SOURCE) != 1:
            raise row.invalid(
                "solution_reference",
                f'does not name the correct solution, "{_CORRECT_SOURCE}", exactly once. '
                "Correct it, or use --skip-bad-rows.",
            )
        candidates = _solutions(sources)
        if self._by_step or _has_steps(scores):
            for candidate, steps in zip(candidates, scores, strict=True):
                candidate["scores"] = {self.scorer(row): _step_scores(row, steps)}
        else:
            self.add_scores(row, row.column("score"), candidates, scores)
        yield self._item(row, candidates=sorted(candidates, key=lambda each: not each["correct"]))

    def _comparisons(self, row: Row, verdicts: list[Any]) -> list[dict[str, Any]]:
        positions = read_list(row, "chosen_position", len(verdicts))
        comparisons = []
        for wrong, (position, verdict) in enumerate(zip(positions, verdicts, strict=True), 1):
            if position not in _POSITIONS or verdict not in (*_POSITIONS, None):
                ours, value = (
                    ("score", verdict) if position in _POSITIONS else ("chosen_position", position)
                )
                raise row.invalid(
                    ours, f"holds {preview(value)}. Write A or B, or use --skip-bad-rows."
                )
            first, second = (0, wrong) if position == "A" else (wrong, 0)
            p_first = None if verdict is None else float(verdict == "A")
            comparisons.append(
                {"model": self.scorer(row), "first": first, "second": second, "p_first": p_first}
            )
        return comparisons


def _solutions(sources: list[str]) -> list[dict[str, Any]]:
    return [
        {"correct": each == _CORRECT_SOURCE, "source": each.strip() or None} for each in sources
    ]


def _has_steps(scores: list[Any]) -> bool:
    """A list of one may be a one-step solution, or only a classifier's way of saving a number."""
    return any(isinstance(score, list) and len(score) > 1 for score in scores)


def _step_scores(row: Row, steps: Any) -> StoredScore:
    listed = steps if isinstance(steps, list) else [steps]
    if not listed or any(map(is_blank, listed)):
        return StoredScore(status="failed", error="The result file lacks some step scores.")
    return StoredScore(steps=[row.number_in(row.column("score"), step) for step in listed])
