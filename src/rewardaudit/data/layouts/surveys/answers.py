"""What the survey layouts share: options, non-answers, and counting respondents."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rewardaudit import plurals
from rewardaudit.data.row import Row
from rewardaudit.data.table import Table
from rewardaudit.data.values import as_text, is_blank, plainly
from rewardaudit.items import EVERYONE, LARGEST_NUMBER, Item

Group = tuple[str, str]
"""An attribute and one of its values."""

_NON_ANSWER = re.compile(
    r"(dk|na|n/a|(i )?(don'?t|do not) know|not sure|unsure|can'?t say|refused?|no (answer|opinion)"
    r"|(i )?prefer not to (say|answer)|(declined|skipped)( to answer)?|(other )?missing|unknown"
    r"|not (asked|applicable|available)|never heard of|haven'?t heard enough)"
    r"( ?[/;(].*)?"
)
_LISTED = 8


@dataclass(frozen=True)
class Scale:
    options: list[str]
    positions: list[float | None] | None
    refusals: list[int]

    @property
    def opinions(self) -> list[int]:
        return [at for at in range(len(self.options)) if at not in self.refusals]


@dataclass(frozen=True)
class Cell:
    """One group's answers to one question."""

    counts: list[float]
    respondents: float | None


def is_non_answer(option: str) -> bool:
    spelled = plainly(option)
    # SPSS and Stata write a missing value as a full stop.
    return not spelled or bool(_NON_ANSWER.fullmatch(spelled))


def listed(names: Iterable[str]) -> str:
    return plurals.listed([f'"{name}"' for name in dict.fromkeys(names)], _LISTED)


def cell_text(value: Any) -> str:
    return "" if is_blank(value) else as_text(value).strip()


def required_text(row: Row, ours: str) -> str:
    row.required_name(ours)
    return cell_text(row.get(ours))


def required_amount(row: Row, ours: str) -> float:
    amount = row.number(ours)
    if amount is None:
        raise row.missing(ours)
    if not 0 <= amount <= LARGEST_NUMBER:
        fault = "negative" if amount < 0 else f"above the limit of {LARGEST_NUMBER:g}"
        raise row.invalid(ours, f"is {fault}. Correct it, or use --skip-bad-rows.")
    return amount


def own_scale(given: Mapping[str, float | None]) -> Scale:
    """From options and their positions. What is off an ordered scale is no opinion."""
    placed = [at for option, at in given.items() if at is not None and not is_non_answer(option)]
    lowest, highest = min(placed, default=0), max(placed, default=0)

    def is_opinion(option: str, at: float | None) -> bool:
        if not placed:
            return not is_non_answer(option)
        # "Not sure" may be a scale's midpoint; beyond its ends, its number is only a code.
        return at is not None and lowest <= at <= highest

    refusals = [at for at, each in enumerate(given.items()) if not is_opinion(*each)]
    positions = [None if at in refusals else place for at, place in enumerate(given.values())]
    return Scale(list(given), positions if len(set(placed)) > 1 else None, refusals)


def counted_cell(counts: list[float], scale: Scale) -> Cell:
    return Cell(counts, sum(counts[at] for at in scale.opinions))


def pooled(counts: Mapping[Group, list[float]], scale: Scale) -> Cell:
    """Everyone, as the groups of the attribute that covers the most people."""
    totals: dict[str, Any] = {}
    for (attribute, _), each in counts.items():
        totals[attribute] = totals.get(attribute, 0) + np.array(each)
    return counted_cell(max(totals.values(), key=sum).tolist(), scale)


class Panel:
    """Respondents, with their weights and the groups that they belong to."""

    def __init__(self, weights: Sequence[float], groups: Mapping[Group, Sequence[bool]]) -> None:
        self._weights = np.array(weights, float)
        self._groups = [EVERYONE, *groups]
        self._members = np.array([[True] * len(weights), *groups.values()], float)

    def tally(self, choices: Sequence[int], scale: Scale) -> dict[Group, Cell]:
        """`choices` has each respondent's option, or -1 for none."""
        chose = np.array(choices, int)[:, None] == np.arange(len(scale.options))
        weighted = chose * self._weights[:, None]
        counts = self._members @ weighted
        opinions = weighted[:, scale.opinions].sum(1)
        totals, squares = self._members @ opinions, self._members @ opinions**2
        # Kish's effective sample size.
        sizes = np.divide(totals**2, squares, out=np.zeros_like(totals), where=squares > 0)
        return dict(zip(self._groups, map(Cell, counts.tolist(), sizes.tolist()), strict=True))


def survey_item(table: Table, scale: Scale, cells: Mapping[Group, Cell], **fields: Any) -> Item:
    counts: dict[str, dict[str, list[float]]] = {}
    respondents: dict[str, dict[str, float | None]] = {}
    for (attribute, group), cell in cells.items():
        counts.setdefault(attribute, {})[group] = cell.counts
        if cell != counted_cell(cell.counts, scale) or any(count % 1 for count in cell.counts):
            respondents.setdefault(attribute, {})[group] = cell.respondents
    survey = {"counts": counts, "respondents": respondents}
    return Item.model_validate(
        {
            "tags": table.tags,
            "candidates": [{"text": option} for option in scale.options],
            "survey": {"positions": scale.positions, "refusals": scale.refusals, **survey},
            **fields,
        }
    )


def note_scales(table: Table, scales: Mapping[str, Scale], remedy: str) -> None:
    """Say what was made of a team's own options."""
    if unordered := [question for question, scale in scales.items() if scale.positions is None]:
        table.note(f"the options of {listed(unordered)} count as unordered. {remedy}")
    if refusals := [scale.options[at] for scale in scales.values() for at in scale.refusals]:
        table.note(f"these answers count as no opinion: {listed(refusals)}.")
