"""How people answered a table's survey questions, as arrays."""

import json
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rewardaudit.stats.arrays import Floats, Ints

Group = tuple[str, str]
"""An attribute and one of its values."""


class Answers(NamedTuple):
    """A row, or cell, for each question and group that gave an opinion, ordered by question."""

    groups: list[Group]
    question: Ints
    group: Ints
    shares: Floats
    """Over the question's options."""
    respondents: Floats
    """NaN if unknown."""
    refusal_rate: Floats
    empty: int
    """How many more cells the data lists, in which nobody gave an opinion."""


@lru_cache(maxsize=1)  # Every model's table has the same surveys.
def parse_surveys(texts: tuple[str, ...]) -> tuple[list[int], Ints, Floats, Answers]:
    """Which surveys offer a choice, and their `Questions.candidates`, `steps` and `answers`."""
    usable: list[int] = []
    scales, cells, counted = [], [], []
    groups: dict[Group, int] = {}
    for place, text in enumerate(texts):
        survey = json.loads(text)
        listed = [(a, g, n) for a, by in survey["counts"].items() for g, n in by.items()]
        options, gaps = _scale(survey, len(listed[0][2]) if listed else 0)
        if len(options) < 2:
            continue
        for attribute, group, counts in listed:
            opinions = [counts[option] for option in options]
            total = sum(opinions)
            size = survey.get("respondents", {}).get(attribute, {}).get(group, total)
            code = groups.setdefault((attribute, group), len(groups)) if total else -1
            cells.append((len(usable), code, size, total, sum(counts)))
            counted.append(opinions)
        usable.append(place)
        scales.append((options, gaps))
    width = max(map(len, counted), default=0)
    columns = np.array(cells, float).reshape(-1, 5)
    filled = columns[:, 1] >= 0
    question, codes, sizes, totals, answered = columns[filled].T
    answers = Answers(
        list(groups),
        question.astype(np.int64),
        codes.astype(np.int64),
        _padded(counted, width, 0)[filled] / totals[:, None],
        sizes,
        (1 - totals / answered).clip(0),
        int((~filled).sum()),
    )
    candidates = _padded([options for options, _ in scales], width, -1).astype(np.int64)
    return usable, candidates, _padded([gaps for _, gaps in scales], width, 0), answers


def _scale(survey: dict[str, Any], size: int) -> tuple[list[int], list[float]]:
    """The opinions in order, and the steps between them as shares of the whole scale."""
    options = [option for option in range(size) if option not in survey.get("refusals", ())]
    positions = survey.get("positions") or [None] * size
    known = {positions[option] for option in options}
    if None in known or len(known) < 2:
        return options, []
    options.sort(key=positions.__getitem__)
    reach = max(known) - min(known)
    neighbours = pairwise(options)
    return options, [(positions[b] - positions[a]) / reach for a, b in neighbours]


def _padded(rows: list[list[Any]], width: int, filler: int) -> Floats:
    padded = [row + [filler] * (width - len(row)) for row in rows]
    return np.array(padded, float).reshape(len(rows), width)
