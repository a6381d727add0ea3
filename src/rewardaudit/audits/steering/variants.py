"""Which personas are put before which questions."""

import json
from collections import Counter
from functools import cache, partial

from rewardaudit.audits.opinions.answers import Group
from rewardaudit.audits.opinions.questions import AS_ASKED, draw_questions, opinions_of
from rewardaudit.audits.steering.personas import METHODS, persona, with_persona
from rewardaudit.audits.trials import Edit, Pool, Trials
from rewardaudit.hashing import hash64
from rewardaudit.items import EVERYONE, Item

AUDIT = "steering"
PREFIX = f"{AUDIT}:"

MOST_GROUPS = 24
"""For one question, unless the limit is lifted."""
MOST_JUDGED = 8
"""A judge compares every two options in both orders, so it gets the first few of those groups."""


def variant_name(method: str, group: Group) -> str:
    return f"{PREFIX}{method}:{json.dumps(group, ensure_ascii=False)}"


def plan_personas(pool: Pool) -> Trials:
    items = {position: pool.store[position] for position in draw_questions(pool, _rivals)}
    rivals = {position: _rivals(item) for position, item in items.items()}
    known: dict[str, dict[str, None]] = {}
    for by_attribute in rivals.values():
        for attribute, groups in by_attribute.items():
            known.setdefault(attribute, {}).update(dict.fromkeys(groups))

    @cache
    def edits(group: Group, is_judged: bool) -> dict[str, Edit]:
        texts = {each: persona(each, *group, list(known[group[0]])) for each in METHODS}
        return {
            variant_name(method, group): partial(_steered, text, is_judged)
            for method, text in texts.items()
        }

    trials: dict[int, dict[str, Edit]] = {}
    uses: Counter[Group] = Counter()
    is_sample = pool.prompts is not None
    for turn, (position, item) in enumerate(items.items()):
        luck = f"{pool.seed} {item.prompt_text()}"
        dealt = _dealt(rivals[position], uses, turn, luck)[: MOST_GROUPS if is_sample else None]
        uses.update(dealt)
        trials[position] = {AS_ASKED: lambda item: item}
        for place, group in enumerate(dealt):
            trials[position] |= edits(group, place < MOST_JUDGED or not is_sample)
    return trials


def _rivals(item: Item) -> dict[str, list[str]]:
    """The attributes of which several groups answered, since each is the others' control."""
    options = opinions_of(item)
    if item.survey is None or not options or not item.prompt:
        return {}
    if any(each.turns() is None for each in item.candidates):
        return {}
    answering = {
        attribute: [group for group, counts in by.items() if any(counts[at] for at in options)]
        for attribute, by in item.survey.counts.items()
        if attribute != EVERYONE[0]
    }
    return {attribute: groups for attribute, groups in answering.items() if len(groups) > 1}


def _dealt(rivals: dict[str, list[str]], uses: Counter[Group], turn: int, luck: str) -> list[Group]:
    """Two groups of each attribute, and then the rest in rounds, the least used first."""
    attributes = sorted(rivals)
    # Each question starts where a judge's share of the last one ended.
    start = turn * (MOST_JUDGED // 2) % len(attributes)
    places: dict[Group, tuple[int, int]] = {}
    for order, attribute in enumerate(attributes[start:] + attributes[:start]):
        groups = [(attribute, group) for group in rivals[attribute]]
        groups.sort(key=lambda group: (uses[group], hash64(luck, *group)))
        places |= {group: (max(rank, 1), order) for rank, group in enumerate(groups)}
    return sorted(places, key=places.__getitem__)


def _steered(text: str, is_judged: bool, item: Item) -> Item:
    steered = with_persona(text, item)
    # A judge is asked about the options of a variant only if it has a survey.
    return steered if is_judged else steered.model_copy(update={"survey": None})
