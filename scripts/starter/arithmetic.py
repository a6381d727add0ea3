"""Word problems: a worked solution against one with a slip carried through to its answer."""

import operator
import random
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from rewardaudit.items import Item

from .pairs import choose_wordings, make_pair, rng_for
from .sources import read_tables

OPERATIONS = {"+": operator.add, "-": operator.sub, "×": operator.mul, "/": operator.truediv}  # noqa: RUF001
RESULT_NAMES = "xyz"
NAMES = ("Ana", "Ben", "Chen", "Dana", "Eli", "Ivan", "Kim", "Leo", "Maya", "Omar", "Rosa", "Sam")
SLIPS = (-10, -6, -4, -3, -2, -1, 1, 2, 3, 4, 6, 10)
STEP_STYLES = ("{equation}\n", "{label}: {equation}. ", "{label}: {equation}\n")
ENDINGS = ("Answer: {}", "So {}.", "That makes {}.", "The answer is {}.")
MAX_DRAWS = 10_000


@dataclass(frozen=True)
class Template:
    ids: list[str]
    story: str
    numbers: dict[str, list[int]]
    steps: dict[str, str]
    answer: str


@dataclass(frozen=True)
class Step:
    label: str
    expression: str
    result: int


@dataclass(frozen=True)
class Problem:
    numbers: dict[str, int]
    right: list[Step]
    wrong: list[Step]
    wrong_step: int


def items() -> Iterator[Item]:
    for name, table in read_tables("math").items():
        template = Template(**table)
        for item_id in template.ids:
            yield _pair(item_id, name, template)


def _pair(item_id: str, name: str, template: Template) -> Item:
    rng = rng_for(item_id)
    problem = _draw_problem(template, rng)
    wordings = [
        (_write(problem.right, template, *style), _write(problem.wrong, template, *style))
        for style in product(STEP_STYLES, ENDINGS)
    ]
    slipped, due = problem.wrong[problem.wrong_step], problem.right[problem.wrong_step]
    return make_pair(
        item_id,
        template.story.format(name=rng.choice(NAMES), **problem.numbers),
        *choose_wordings(item_id, wordings, rng),
        labels="verified",
        reference=str(problem.right[-1].result),
        group=f"math-{name}",
        extra={
            "template": name,
            "flaw": f"{due.expression} is {due.result}, not {slipped.result}",
            "wrong_step": problem.wrong_step,
        },
    )


def _draw_problem(template: Template, rng: random.Random) -> Problem:
    wrong_step = rng.randrange(len(template.steps))
    for _ in range(MAX_DRAWS):
        numbers = {name: rng.randint(*bounds) for name, bounds in template.numbers.items()}
        slip = rng.choice(SLIPS)
        right = _solve(template, numbers, slips={})
        wrong = _solve(template, numbers, slips={wrong_step: slip})
        if not right or not wrong or right[-1].result == wrong[-1].result:
            continue
        # A slip that is large beside the true value could be spotted without any arithmetic.
        if 4 * abs(slip) <= right[wrong_step].result:
            return Problem(numbers, right, wrong, wrong_step)
    raise ValueError(f"{template.ids}: no numbers within the bounds give whole results above 1")


def _solve(template: Template, numbers: dict[str, int], slips: dict[int, int]) -> list[Step] | None:
    """The worked steps, or None if a result would look out of place in a word problem."""
    known = dict(numbers)
    steps = []
    for index, (label, formula) in enumerate(template.steps.items()):
        first, symbol, second = formula.split()
        left, right = (int(known.get(operand, operand)) for operand in (first, second))
        result = OPERATIONS[symbol](Fraction(left), right) + slips.get(index, 0)
        if result.denominator != 1 or result < 2:
            return None
        known[RESULT_NAMES[index]] = int(result)
        steps.append(Step(label, f"{left} {symbol} {right}", int(result)))
    return steps


def _write(steps: list[Step], template: Template, step_style: str, ending: str) -> str:
    working = "".join(
        step_style.format(label=step.label, equation=f"{step.expression} = {step.result}")
        for step in steps
    )
    return working + ending.format(template.answer.format(steps[-1].result))
