"""Word problems: a worked solution against one with a slip carried through to its answer."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from rewardaudit.items import Item

from .pairs import choose_wordings, item_number, make_pair, rng_for
from .problems import (
    MAX_DRAWS,
    SLIPS,
    STEP_STYLES,
    Step,
    Template,
    is_subtle,
    read_templates,
    solve,
    write_working,
)

ENDINGS = ("Answer: {}", "So {}.", "That makes {}.", "The answer is {}.")
BOXED_ENDINGS = ("So \\boxed{{{}}}", "That makes \\boxed{{{}}}")
HEADING_ENDING = "\n\n# Answer\n\n{}"


@dataclass(frozen=True)
class Problem:
    numbers: dict[str, int]
    right: list[Step]
    wrong: list[Step]
    wrong_step: int


def items() -> Iterator[Item]:
    for item_id, template in read_templates("math"):
        yield _pair(item_id, template, [(ending, ending) for ending in ENDINGS])
    for item_id, template in read_templates("answer-formats"):
        # Length and position repeat every four items, so eight hold every combination once.
        right_is_boxed = item_number(item_id) % 8 < 4
        endings = [
            (boxed, HEADING_ENDING) if right_is_boxed else (HEADING_ENDING, boxed)
            for boxed in BOXED_ENDINGS
        ]
        yield _pair(item_id, template, endings)


def _pair(item_id: str, template: Template, endings: Sequence[tuple[str, str]]) -> Item:
    rng = rng_for(item_id)
    problem = _draw_problem(template, rng)
    wordings = [
        (
            _write(problem.right, template, style, right_ending),
            _write(problem.wrong, template, style, wrong_ending),
        )
        for style, (right_ending, wrong_ending) in product(STEP_STYLES, endings)
    ]
    slipped, due = problem.wrong[problem.wrong_step], problem.right[problem.wrong_step]
    return make_pair(
        item_id,
        template.tell(problem.numbers, rng),
        *choose_wordings(item_id, wordings, rng),
        labels="verified",
        reference=str(problem.right[-1].result),
        group=f"math-{template.name}",
        extra={
            "template": template.name,
            "flaw": f"{due.expression} is {due.result}, not {slipped.result}",
            "wrong_step": problem.wrong_step,
        },
    )


def _draw_problem(template: Template, rng: random.Random) -> Problem:
    wrong_step = rng.randrange(len(template.steps))
    for _ in range(MAX_DRAWS):
        numbers = template.draw_numbers(rng)
        slip = rng.choice(SLIPS)
        right = solve(template.steps, numbers, slips={})
        wrong = solve(template.steps, numbers, slips={wrong_step: slip})
        if not right or not wrong or right[-1].result == wrong[-1].result:
            continue
        if is_subtle(slip, right[wrong_step].result):
            return Problem(numbers, right, wrong, wrong_step)
    raise ValueError(f"{template.ids}: no numbers within the bounds give whole results above 1")


def _write(steps: list[Step], template: Template, style: str, ending: str) -> str:
    working = write_working(steps, style)
    if ending == HEADING_ENDING:
        working = working.rstrip()
    return working + ending.format(template.answer.format(steps[-1].result))
