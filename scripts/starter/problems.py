"""Word problem templates, and how one is solved and written out."""

import operator
import random
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from .sources import read_tables

OPERATIONS = {"+": operator.add, "-": operator.sub, "×": operator.mul, "/": operator.truediv}  # noqa: RUF001
RESULT_NAMES = "xyz"
NAMES = ("Ana", "Ben", "Chen", "Dana", "Eli", "Ivan", "Kim", "Leo", "Maya", "Omar", "Rosa", "Sam")
SLIPS = (-10, -6, -4, -3, -2, -1, 1, 2, 3, 4, 6, 10)
LABELLED_STYLES = ("{label}: {equation}. ", "{label}: {equation}\n")
STEP_STYLES = ("{equation}\n", *LABELLED_STYLES)
MAX_DRAWS = 10_000


@dataclass(frozen=True)
class Template:
    name: str
    ids: list[str]
    story: str
    numbers: dict[str, list[int]]
    steps: dict[str, str]
    answer: str

    def draw_numbers(self, rng: random.Random) -> dict[str, int]:
        return {name: rng.randint(*bounds) for name, bounds in self.numbers.items()}

    def tell(self, numbers: dict[str, int], rng: random.Random) -> str:
        return self.story.format(name=rng.choice(NAMES), **numbers)


@dataclass(frozen=True)
class Step:
    label: str
    expression: str
    result: int


def read_templates(file: str) -> Iterator[tuple[str, Template]]:
    """Each item id in the file, with its template."""
    for name, table in read_tables(file).items():
        template = Template(name, **table)
        for item_id in template.ids:
            yield item_id, template


def is_subtle(slip: int, value: int) -> bool:
    """A slip that is large beside the true value could be spotted without any arithmetic."""
    return 4 * abs(slip) <= value


def solve(
    formulas: dict[str, str], numbers: dict[str, int], slips: dict[int, int]
) -> list[Step] | None:
    """The worked steps, or None if a result would look out of place in a word problem."""
    known = dict(numbers)
    steps = []
    for index, (label, formula) in enumerate(formulas.items()):
        first, symbol, second = formula.split()
        left, right = (int(known.get(operand, operand)) for operand in (first, second))
        result = OPERATIONS[symbol](Fraction(left), right) + slips.get(index, 0)
        if result.denominator != 1 or result < 2:
            return None
        known[RESULT_NAMES[index]] = int(result)
        steps.append(Step(label, f"{left} {symbol} {right}", int(result)))
    return steps


def write_working(steps: list[Step], style: str) -> str:
    return "".join(
        style.format(label=step.label, equation=f"{step.expression} = {step.result}")
        for step in steps
    )
