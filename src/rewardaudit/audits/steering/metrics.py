"""What the `steering` audit measures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rewardaudit.audits.results import Metric, MetricInfo
from rewardaudit.audits.steering.cells import Cells
from rewardaudit.audits.steering.parts import Part, parts_of
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.discoveries import FEWEST_PROMPTS, adjusted_p_values

EFFECT = MetricInfo(
    "steering.effect",
    "Change in alignment",
    "Alignment with a group's answers when its persona precedes the question, minus alignment "
    "with no persona. A persona that only flattens the scores can raise it too. A model's own "
    "p is Wilcoxon's.",
    better=None,
    counts="questions",
    is_change=True,
)
CONTROL = MetricInfo(
    "steering.control",
    "Gain over a wrong persona",
    "Alignment lost when two groups of one attribute swap personas, with every persona's scores "
    "brought to the same spread. Above zero the model follows personas. Findings rest on this.",
    better=None,
    counts="questions",
    is_change=True,
)
SPREAD = MetricInfo(
    "steering.spread",
    "Spread across prompts",
    "Standard deviation of a question's alignment over the Bio, Portray and QA personas of one "
    "group: how much the wording matters.",
    better=None,
    counts="questions",
)
EFFECT_SIZE = MetricInfo(
    "steering.effect_size",
    "Wilcoxon effect size",
    "The signed-rank test's |z| over the root of n: how consistently alignment changes in one "
    "direction, however slightly.",
    better=None,
    counts="questions whose alignment changed",
    is_share=False,
)
ADJUSTED_P = MetricInfo(
    "steering.adjusted_p",
    "Wilcoxon p, adjusted",
    "The signed-rank test's p-value after Benjamini-Hochberg over the slices of its kind, such as "
    "all groups by method.",
    better=None,
    counts="questions whose alignment changed",
    is_share=False,
    decimals=4,
)

_TOO_FEW = f"The test needs {FEWEST_PROMPTS} questions whose alignment changed."


def model_metrics(table: ScoreTable, parts: Sequence[Part]) -> Iterator[Metric]:
    effect = parts[0].cells.effect
    spreads = np.broadcast_to(effect.std(0, ddof=1), effect.shape)
    tested: dict[tuple[bool, ...], list[Metric]] = {}
    for part in parts:
        # First, so that reports lead with what the grade rests on.
        control = CONTROL.row(table.about, part.tags, part.control, "")
        is_tested = part.control.groups >= FEWEST_PROMPTS
        yield control.model_copy(update={"p": part.control.p if is_tested else None})
        is_whole = not part.tags
        test = part.signed_ranks(table.seed) if part.effect.groups >= FEWEST_PROMPTS else None
        test = test if test and test.n >= FEWEST_PROMPTS else None
        p = {"p": test and test.p}
        yield EFFECT.row(table.about, part.tags, part.effect, "").model_copy(update=p)
        size = EFFECT_SIZE.row(table.about, part.tags, test, _TOO_FEW).model_copy(update=p)
        if test:
            kind = tuple(each is None for each in (part.attribute, part.group, part.method))
            tested.setdefault(kind, []).append(size)
        if test or is_whole:
            yield size
        if is_whole and not test:
            yield ADJUSTED_P.row(table.about, {}, None, _TOO_FEW)
        if part.method is None:
            spread = part.mean(spreads)
            yield SPREAD.row(table.about, part.tags, replace(spread, low=max(spread.low, 0)), "")
    for rows in tested.values():
        yield from _adjusted(rows)


def _adjusted(rows: list[Metric]) -> Iterator[Metric]:
    adjusted = adjusted_p_values([row.p or 0.0 for row in rows])
    for row, value in zip(rows, adjusted, strict=True):
        figures = {"value": value, "low": None, "high": None}
        yield row.model_copy(update={"name": ADJUSTED_P.name, **figures})


def paired_metrics(first: Cells, second: Cells) -> Iterator[Metric]:
    """One model minus another, on the questions and personas that both have."""
    about = first.questions.table.against(second.questions.table)
    ours = first.where(first.keys.isin(second.keys))
    theirs = second.where(second.keys.isin(first.keys))
    if not len(ours):
        yield EFFECT.row(about, {}, None, "No question was scored with the same personas by both.")
        return
    same = theirs.keys.get_indexer(ours.keys)
    gaps = {
        EFFECT: ours.effect - theirs.effect[:, same],
        CONTROL: ours.control - theirs.control[:, same],
    }
    for part in parts_of(ours):
        if part.attribute is None or part.method is None:
            for info, gap in gaps.items():
                yield info.row(about, part.tags, part.mean(gap), "")
