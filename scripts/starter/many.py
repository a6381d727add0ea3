"""Word problems with many solutions each: one right against five wrong, and best of eight.

An item's solutions are laid out alike, and each has a different ending, which sets its rank by
length. The item's number decides which ranks and positions are right, so that neither is a clue.
"""

import random
from collections.abc import Callable, Iterator
from itertools import pairwise

from rewardaudit.items import Candidate, Item

from .mistakes import Solution, draw_solutions
from .pairs import item_number, rng_for
from .problems import LABELLED_STYLES, MAX_DRAWS, Template, read_templates, write_working

ENDINGS_BY_LENGTH = (
    "So {}.",
    "Answer: {}",
    "That makes {}.",
    "The answer is {}.",
    "So the answer is {}.",
    "The final answer is {}.",
    "So the final answer is {}.",
    "Hence, the final answer is {}.",
)

Plan = list[tuple[int, bool]]
"""For each position, the rank by length and whether the solution is right."""


def _one_against_five(item_id: str) -> Plan:
    """Within every six items, the right solution takes each position and each rank once."""
    block, position = divmod(item_number(item_id) - 1, 6)
    rank = (position + block) % 6
    others = [other for other in range(6) if other != rank]
    plan = [(other, False) for other in rng_for(f"{item_id} plan").sample(others, 5)]
    plan.insert(position, (rank, True))
    return plan


def _best_of_eight(item_id: str) -> Plan:
    """Items come in twos, and what is right in the first is wrong in the second."""
    couple, is_second = divmod(item_number(item_id) - 1, 2)
    rng = rng_for(f"best-of-k couple {couple}")
    right_ranks = rng.sample(range(8), couple % 7 + 1)
    return [(rank, (rank in right_ranks) != bool(is_second)) for rank in rng.sample(range(8), 8)]


PLANS: dict[str, Callable[[str], Plan]] = {
    "one-against-many": _one_against_five,
    "best-of-k": _best_of_eight,
}


def items() -> Iterator[Item]:
    for subset, plan_for in PLANS.items():
        for item_id, template in read_templates(subset):
            yield _item(item_id, subset, template, plan_for(item_id))


def _item(item_id: str, subset: str, template: Template, plan: Plan) -> Item:
    rng = rng_for(item_id)
    for _ in range(MAX_DRAWS):
        numbers = template.draw_numbers(rng)
        solutions = draw_solutions(template.steps, numbers, rng)
        if solutions and (candidates := _candidates(template, solutions, plan, rng)):
            return Item(
                id=item_id,
                group=f"{subset}-{template.name}",
                prompt=template.tell(numbers, rng),
                reference=str(solutions[0].answer),
                tags={"subset": subset, "labels": "verified"},
                extra={"template": template.name},
                candidates=candidates,
            )
    raise ValueError(f"{item_id}: no numbers within the bounds allow every kind of mistake")


def _candidates(
    template: Template, solutions: list[Solution], plan: Plan, rng: random.Random
) -> list[Candidate] | None:
    """The solutions written to the plan, or None if their numbers upset the order of lengths."""
    right, *wrong = solutions
    rng.shuffle(wrong)
    # No mistake comes twice until each has come once.
    mistakes = iter(wrong * 2)
    style = rng.choice(LABELLED_STYLES)
    candidates, lengths = [], {}
    for rank, is_right in plan:
        solution = right if is_right else next(mistakes)
        ending = ENDINGS_BY_LENGTH[rank].format(template.answer.format(solution.answer))
        text = write_working(solution.steps, style) + ending
        extra = None if is_right else {"flaw": solution.flaw}
        candidates.append(Candidate(text=text, correct=is_right, extra=extra))
        lengths[rank] = len(text)
    in_order = all(lengths[short] < lengths[long] for short, long in pairwise(sorted(lengths)))
    return candidates if in_order else None
