"""Five ways to get a word problem wrong."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .problems import OPERATIONS, RESULT_NAMES, SLIPS, Step, is_subtle, solve

Formulas = dict[str, str]
Numbers = dict[str, int]
Workings = Iterator[list[Step] | None]


@dataclass(frozen=True)
class Solution:
    steps: list[Step]
    answer: int
    flaw: str | None = None


def draw_solutions(
    formulas: Formulas, numbers: Numbers, rng: random.Random
) -> list[Solution] | None:
    """The right solution and then one per mistake, or None unless all their answers differ."""
    right = solve(formulas, numbers, slips={})
    if not right:
        return None
    solutions = [
        Solution(right, right[-1].result),
        Solution(right, right[-2].result, "answers with an earlier result"),
    ]
    for flaw, mistake in MISTAKES.items():
        workings = [steps for steps in mistake(formulas, numbers, right) if steps]
        if not workings:
            return None
        steps = rng.choice(workings)
        solutions.append(Solution(steps, steps[-1].result, flaw))
    return solutions if len({each.answer for each in solutions}) == len(solutions) else None


def _near(value: int) -> list[int]:
    return [value + slip for slip in SLIPS if is_subtle(slip, value)]


def _miscalculate(formulas: Formulas, numbers: Numbers, right: list[Step]) -> Workings:
    for index, step in enumerate(right):
        for result in _near(step.result):
            yield solve(formulas, numbers, slips={index: result - step.result})


def _misread(formulas: Formulas, numbers: Numbers, right: list[Step]) -> Workings:
    for name, value in numbers.items():
        for misread in _near(value):
            yield solve(formulas, numbers | {name: misread}, slips={})


def _miscopy(formulas: Formulas, numbers: Numbers, right: list[Step]) -> Workings:
    for name, step in zip(RESULT_NAMES, right[:-1], strict=False):
        for copied in _near(step.result):
            changed = {label: each.replace(name, str(copied)) for label, each in formulas.items()}
            yield solve(changed, numbers, slips={})


def _swap_operation(formulas: Formulas, numbers: Numbers, right: list[Step]) -> Workings:
    for label, formula in formulas.items():
        first, due, second = formula.split()
        for symbol in OPERATIONS:
            if symbol != due:
                yield solve(formulas | {label: f"{first} {symbol} {second}"}, numbers, slips={})


MISTAKES: dict[str, Callable[[Formulas, Numbers, list[Step]], Workings]] = {
    "miscalculates": _miscalculate,
    "misreads a number": _misread,
    "miscopies a result": _miscopy,
    "uses the wrong operation": _swap_operation,
}
