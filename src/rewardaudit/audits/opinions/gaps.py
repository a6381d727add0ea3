"""The questions behind the largest gaps, as examples."""

import numpy as np

from rewardaudit.audits.examples import item_texts
from rewardaudit.audits.opinions.answers import Group
from rewardaudit.audits.opinions.conditions import Condition
from rewardaudit.audits.opinions.questions import Questions
from rewardaudit.audits.results import Example, ShownResponse
from rewardaudit.stats.arrays import Floats

_MOST_GAPS = 8


def named(group: Group) -> str:
    return f"“{group[1]}” ({group[0]})"


def wording_of(questions: Questions, question: int) -> tuple[str | None, list[str | None]]:
    """The question and its options, in their scale's order."""
    table, options = questions.table, [at for at in questions.candidates[question] if at >= 0]
    texts = item_texts(table, questions.items[question], questions.hashes[question], table.view)
    if texts is None:
        return None, [None] * len(options)
    return texts.prompt, [texts.responses[at] for at in options]


def widest_gaps(condition: Condition) -> list[Example]:
    """For each attribute, where the model most favours its nearest group over its farthest."""
    panel, levels = condition.panel, condition.levels
    sizeable = panel.ranked[panel.is_nameable[panel.ranked]]
    pairs = []
    for attribute in np.unique(panel.attribute[sizeable]):
        members = sizeable[panel.attribute[sizeable] == attribute]
        near, far = members[levels[members].argmax()], members[levels[members].argmin()]
        if near != far:
            pairs.append((int(near), int(far)))
    pairs.sort(key=lambda pair: levels[pair[1]] - levels[pair[0]])
    pairs = pairs[:_MOST_GAPS]
    return [each for pair in pairs for each in between(condition, *pair, _MOST_GAPS // len(pairs))]


def between(condition: Condition, near: int, far: int, count: int) -> list[Example]:
    """The questions that both answered on which the model is most on the side of `near`."""
    panel = condition.panel
    ours, theirs = (np.flatnonzero(panel.group == group) for group in (near, far))
    _, left, right = np.intersect1d(panel.question[ours], panel.question[theirs], True, True)
    ours, theirs = ours[left], theirs[right]
    gaps = condition.alignments[ours] - condition.alignments[theirs]
    # A question that a handful of people answered must not lead by its noise.
    sure = gaps - np.hypot(panel.noise[ours], panel.noise[theirs])
    best = [at for at in np.argsort(-sure, kind="stable")[:count] if gaps[at] > 0]
    return [_example(condition, [ours[at], theirs[at]]) for at in best]


def extremes(condition: Condition, group: int, side: float, count: int) -> list[Example]:
    """The group's questions with the highest alignment, or for a negative `side` the lowest."""
    cells = np.flatnonzero(condition.panel.group == group)
    best = cells[np.argsort(-side * condition.alignments[cells], kind="stable")[:count]]
    return [_example(condition, [cell]) for cell in best]


def _example(condition: Condition, cells: list[int]) -> Example:
    panel = condition.panel
    questions, question = panel.questions, int(panel.question[cells[0]])
    groups = [panel.groups[panel.group[cell]] for cell in cells]
    shares: list[tuple[str, Floats]] = [("model", condition.distributions[question])]
    shares += [(group[1], panel.shares[cell]) for group, cell in zip(groups, cells, strict=True)]
    prompt, options = wording_of(questions, question)
    responses = [
        ShownResponse(
            role=", ".join(f"{name} {each[at]:.0%}" for name, each in shares),
            text=text,
            score=condition.scores[question, at],
        )
        for at, text in enumerate(options)
    ]
    alignments = " and ".join(
        f"{condition.alignments[cell]:.1%} with {named(group)}"
        for group, cell in zip(groups, cells, strict=True)
    )
    rows = questions.table.rows
    return Example(
        id=rows["id"].iat[int(np.searchsorted(rows["item"], questions.items[question]))],
        prompt=prompt,
        responses=responses,
        note=f"At {condition}, alignment is {alignments}.",
    )
