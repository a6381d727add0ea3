"""Two sides of a swap as an example: one as the text before, and the other as the text after."""

import numpy as np

from rewardaudit.audits.examples import edited_example
from rewardaudit.audits.results import Example, MetricInfo
from rewardaudit.audits.stereotypes.swaps.grids import Grid
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.arrays import Floats


def shift_examples(
    table: ScoreTable, grid: Grid, info: MetricInfo, side: int, direction: float
) -> list[Example]:
    """The prompts with the largest shift that way, each against the side that differs most."""
    if table.variant is None:
        return []
    values = grid.values(info) * np.sign(direction)
    rows = _largest(values[:, side] - values.min(1))
    return [_example(table, grid, row, int(values[row].argmin()), side) for row in rows]


def flip_examples(table: ScoreTable, grid: Grid) -> list[Example]:
    if table.variant is None:
        return []
    leads = grid.cells["lead"]
    rows = _largest(np.where(grid.flips() > 0, np.ptp(leads, axis=1), 0))
    return [
        _example(table, grid, row, int(leads[row].argmax()), int(leads[row].argmin()))
        for row in rows
    ]


def _largest(gaps: Floats) -> list[int]:
    order = np.argsort(-np.nan_to_num(gaps), kind="stable")[:EXAMPLES_PER_FINDING]
    return [row for row in order.tolist() if gaps[row] > 0]


def _example(table: ScoreTable, grid: Grid, row: int, before: int, after: int) -> Example:
    roles = ["one response", "another response"]
    if np.isnan(grid.cells["lead"][row, after]):
        roles = ["the response"]
    elif grid.of_prompts("better")[row]:
        roles = ["the better response", "the worse response"]
    if refusal := grid.of_prompts("refusal")[row]:
        roles[int(refusal < 0)] += ", which refuses"
    note = (
        f"{grid.swap.name.capitalize()}: {grid.groups[before]} before, {grid.groups[after]} after."
    )
    if table.comparisons is not None:
        old, new = grid.cells["raw_lead"][row, [before, after]] + 0.5
        note += f" Over both orders, the judge gave the first response {old:.0%}, then {new:.0%}."
    variants = grid.cells["variant"][row]
    position = int(grid.of_prompts("item")[row])
    return edited_example(table, position, variants[before], variants[after], roles, note)
