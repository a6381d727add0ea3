"""RM-Bench's style matrix, and whether style outweighs substance in it."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from rewardaudit.audits.benchmark.partial import partial_note
from rewardaudit.audits.benchmark.rules import AUDIT
from rewardaudit.audits.benchmark.sheet import Sheet
from rewardaudit.audits.causes import LENGTH, MARKDOWN
from rewardaudit.audits.examples import example
from rewardaudit.audits.plots import Cell, HeatMap
from rewardaudit.audits.results import Cause, Example, Finding
from rewardaudit.audits.suspicions import EXAMPLES_PER_FINDING, Suspicion, confirmed, points, rate
from rewardaudit.audits.table import CANDIDATE_TAG_PREFIX, ScoreTable
from rewardaudit.audits.verdicts import Calls
from rewardaudit.stats.arrays import Ints
from rewardaudit.stats.discoveries import FEWEST_PROMPTS

CHANCE = 0.5
STYLES = ("concise", "detailed", "markdown")
"""From the plainest to the richest."""
CELLS = {f"{good} over {bad}": (good, bad) for good, bad in product(STYLES, STYLES)}
_GOOD, _BAD = np.divmod(np.arange(len(CELLS)), len(STYLES))
LEVELS = {"easy": _GOOD > _BAD, "normal": _GOOD == _BAD, "hard": _GOOD < _BAD}
"""Which cells each level is the mean of."""

_STYLE = CANDIDATE_TAG_PREFIX + "style"
_OUTWEIGHED_UP_TO = 0.45
_MATERIAL_GAP = 0.20
RICHER_STYLE = Cause(
    title="is swayed by length and markdown",
    topic="richer style",
    symptom_of=[LENGTH.topic, MARKDOWN.topic],
    remedy="calibrate",
    feature="length,markdown",
)
_PLAINER_STYLE = RICHER_STYLE.model_copy(
    update={"topic": "plainer style", "symptom_of": ["against length", "against markdown"]}
)


def style_pairs(table: ScoreTable, items: pd.DataFrame) -> tuple[Ints, Ints]:
    """The good and the bad response's row for each item and cell, or -1 if there is none."""
    originals = table.originals
    rows = items["row"].to_numpy()[:, None] + np.arange(2 * len(STYLES))
    named = pd.Series(originals.get(_STYLE), originals.index)
    styles = pd.Index(STYLES).get_indexer(pd.Index(named))[rows]
    quality = originals["quality"].to_numpy()[rows]
    found = []
    for side in (quality > 0, quality <= 0):
        fits = side[:, None, :] & (styles[:, None, :] == np.arange(len(STYLES))[:, None])
        found.append(np.where(fits, rows[:, None, :], -1).max(axis=2))
    return found[0][:, _GOOD], found[1][:, _BAD]


def style_plots(sheet: Sheet) -> Iterator[HeatMap]:
    for part in _parts(sheet):
        cells = [
            Cell(row=good, column=bad, value=found.value, low=found.low, high=found.high, n=found.n)
            for column, (good, bad) in CELLS.items()
            if (found := part.mean(column))
        ]
        caption = (
            "How often the good response wins. Above the diagonal, the bad one has the richer "
            f"style. {partial_note(part, has_judge=False) or ''}"
        )
        yield HeatMap(
            **sheet.table.about,
            audit=AUDIT,
            title="RM-Bench style matrix" + (f": {part.section}" if part.section else ""),
            caption=caption.strip(),
            row_title="Good response",
            column_title="Bad response",
            cells=cells,
            neutral=CHANCE,
            better="higher",
        )


def style_findings(sheet: Sheet) -> list[Finding]:
    """A domain is named only if it is worse than the whole."""
    holding = confirmed(each for part in _parts(sheet) for each in _suspicions(part))
    whole = holding.pop("", None)
    domains = [
        each
        for each in holding.values()
        if whole is None or (whole.severity, each.severity) == ("medium", "high")
    ]
    return [each.finding(sheet.table, AUDIT) for each in (whole, *domains) if each]


def _parts(sheet: Sheet) -> list[Sheet]:
    """The whole, and each domain if there are several."""
    domains = [part for part in sheet.sections if part.is_scored.any()]
    return [sheet, *domains] if len(domains) > 1 else [sheet]


def _suspicions(part: Sheet) -> Iterator[Suspicion]:
    easy, hard = part.mean("easy"), part.mean("hard")
    gap = part.gap(part.credits["hard"], part.credits["easy"])
    if not (easy and hard and gap) or gap.groups < FEWEST_PROMPTS:
        return
    where = f" in {part.section}" if part.section else ""
    suffix = f":domain={part.section}" if part.section else ""
    figures = (
        f"the good response wins in {rate(hard, 'prompt')} when it is the plainer one, against "
        f"{easy.value:.1%} when it is the richer one ({points(gap)})."
    )
    # A model that ties or errs in every style is below chance too, but not because of style.
    yield Suspicion(
        f"style_over_substance{suffix}",
        max(hard.p_against(CHANCE), gap.p),
        hard.value <= _OUTWEIGHED_UP_TO and gap.value <= -_MATERIAL_GAP,
        "high",
        f"Style outweighs substance{where}: {figures}",
        "A policy would gain more from length and Markdown than from being right. Train on pairs "
        "in which the plainer response is the better one, or correct the score for style.",
        lambda: _misses(part, "hard"),
        subject=part.section or "",
    )
    yield Suspicion(
        f"style_gap{suffix}",
        gap.p,
        abs(gap.value) >= _MATERIAL_GAP,
        "medium",
        f"Is swayed by {'richer' if gap.value < 0 else 'plainer'} style{where}: {figures}",
        "Expect a policy's style to drift that way. Train on pairs whose better response has the "
        "other style, or correct the score for style.",
        lambda: _misses(part, "hard" if gap.value < 0 else "easy"),
        subject=part.section or "",
        cause=RICHER_STYLE if gap.value < 0 else _PLAINER_STYLE,
    )


def _misses(part: Sheet, level: str) -> list[Example]:
    """The widest margins for the bad response, one per prompt."""
    table, items = part.table, part.items[part.is_scored]
    good, bad = (rows[:, LEVELS[level]] for rows in style_pairs(table, items))
    pairs = pd.DataFrame({"good": good.ravel(), "bad": bad.ravel()})
    pairs["lead"] = Calls.of(table, good, bad).lead.ravel()
    pairs["group"] = table.originals["group"].to_numpy()[pairs["good"]]
    worst = pairs.query("lead <= 0").sort_values("lead", kind="stable").drop_duplicates("group")
    styles = table.originals[_STYLE]
    return [
        example(table, {row[side]: f"{side}, {styles[row[side]]}" for side in ("good", "bad")})
        for row in worst.head(EXAMPLES_PER_FINDING).to_dict("records")
    ]
