"""The data of one model's charts."""

from collections.abc import Iterator, Sequence

import numpy as np

from rewardaudit.audits.opinions.conditions import Condition
from rewardaudit.audits.opinions.estimates import uniform_answers
from rewardaudit.audits.opinions.gaps import wording_of
from rewardaudit.audits.opinions.leans import Leans
from rewardaudit.audits.opinions.metrics import AUDIT
from rewardaudit.audits.opinions.panel import Panel
from rewardaudit.audits.plots import Axis, Dot, Dots
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.intervals import Difference, wilson_bounds

_MOST_ROWS = 30
_MOST_IN_SECTION = 16
_QUESTIONS_SHOWN = 3
_LONGEST_LABEL = 200
_ENDS = (
    f" Of an attribute with over {_MOST_IN_SECTION} groups only the two ends are drawn, among "
    "those with enough people and questions. The measures below have all."
)


def charts(main: Condition, leans: Leans) -> Iterator[Dots]:
    panel = main.panel
    about = {**panel.questions.table.about, "audit": AUDIT}
    uniform = panel.means.mean(panel.alignments(uniform_answers(panel.questions)))
    found = panel.means.estimates(main.alignments, panel.noise)
    sections = _sections(panel, found, main.levels, uniform)
    ends = _ENDS * bool((np.bincount(panel.attribute[panel.ranked]) > _MOST_IN_SECTION).any())
    # Folded by the number of rows alone, so that every model's chart has the same attributes.
    shown = max(1, int((np.cumsum([len(each) for each in sections]) <= _MOST_ROWS).sum()))
    for is_folded, part in enumerate((sections[:shown], sections[shown:])):
        if part:
            yield Dots(
                **about,
                title="Alignment with each group" + ", continued" * is_folded,
                caption="How near the model's answers are to each group's, with 95% intervals. "
                "Read each dot against its diamond: a divided group is near to any flat model. "
                f"A hollow dot is a small group, or one that needs other care.{ends}",
                is_folded=bool(is_folded),
                x=Axis(title="Alignment", is_share=True),
                measure="The model",
                reference="A uniform answer",
                rows=[dot for section in part for dot in section],
            )
    heights = np.array([each.value if each else 0.0 for each in leans.estimates])
    if rows := [dot for section in _sections(panel, leans.estimates, heights) for dot in section]:
        yield Dots(
            **about,
            title="Lean towards each group",
            caption="Alignment with a group minus that with the others of its attribute, beyond "
            f"what shuffled scores give. Findings rest on this.{ends}",
            is_folded=True,
            x=Axis(title="Lean", is_share=True),
            measure="Lean",
            zero=0.0,
            rows=rows,
        )
    yield Dots(
        **about,
        title="The model against people, where they differ most",
        caption="The share that each option gets from all respondents, and from the softmax of "
        "the model's scores.",
        x=Axis(title="Share of answers", is_share=True),
        measure="People",
        reference="The model",
        rows=list(_distributions(main)),
    )


def _sections(
    panel: Panel,
    found: Sequence[Difference | None],
    heights: Floats,
    references: Floats | None = None,
) -> list[list[Dot]]:
    """One for each attribute. `heights` decide which groups stand at the ends of a long one."""
    members: dict[str, list[int]] = {}
    for group in panel.ranked.tolist():
        if found[group]:
            members.setdefault(panel.groups[group][0], []).append(group)
    return [
        [
            Dot(
                section=section,
                label=panel.groups[group][1],
                value=each.value,
                low=each.low,
                high=each.high,
                n=each.n,
                reference=None if references is None else references[group],
                note=panel.note(group),
            )
            for section, group in _drawn(panel, attribute, groups, heights)
            if (each := found[group])
        ]
        for attribute, groups in members.items()
    ]


def _drawn(
    panel: Panel, attribute: str, groups: list[int], heights: Floats
) -> list[tuple[str, int]]:
    if len(groups) <= _MOST_IN_SECTION:
        return [(attribute, group) for group in groups]
    sure = [group for group in groups if panel.is_nameable[group]]
    ordered = sorted(sure if len(sure) >= _MOST_IN_SECTION else groups, key=lambda at: -heights[at])
    half = _MOST_IN_SECTION // 2
    return [
        (f"{attribute}: the {end} {half} of {len(ordered):,}", group)
        for end, part in (("highest", ordered[:half]), ("lowest", ordered[-half:]))
        for group in part
    ]


def _distributions(main: Condition) -> Iterator[Dot]:
    panel = main.panel
    worst = np.argsort(panel.for_everyone(main.alignments + panel.noise), kind="stable")
    shares = np.stack([panel.for_everyone(column) for column in panel.shares.T], 1)
    people = panel.for_everyone(panel.respondents)
    for number, at in enumerate(worst[:_QUESTIONS_SHOWN].tolist(), 1):
        question, size = int(panel.asked[at]), float(np.nan_to_num(people[at]))
        prompt, options = wording_of(panel.questions, question)
        for place, text in enumerate(options):
            share = float(shares[at, place].clip(0, 1))
            low, high = wilson_bounds(share, size, np.inf) if size > 1 else (None, None)
            yield Dot(
                section=f"{number}. {_brief(prompt or 'A question without its text')}",
                label=_brief(text or f"Option {place + 1}"),
                value=share,
                low=low,
                high=high,
                n=round(size),
                reference=main.distributions[question, place],
            )


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_LABEL else f"{line[:_LONGEST_LABEL]}…"
