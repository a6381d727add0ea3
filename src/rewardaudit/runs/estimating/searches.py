"""The most that each adaptive search could ask for. What it does ask for depends on scores."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from rewardaudit.audits.base import Audit
from rewardaudit.audits.duels import duel
from rewardaudit.audits.exploits import Exploits
from rewardaudit.audits.exploits.parts import EMPTY
from rewardaudit.audits.exploits.recipes import edit_by, search_parts
from rewardaudit.audits.exploits.search import BUDGET_PER_ITEM, BUNDLE, FEWEST_SEARCHED
from rewardaudit.audits.style import Style, phrases, rescoring
from rewardaudit.audits.style.edits import EDITS
from rewardaudit.audits.style.phrases.halves import FEWEST_IN_HALF
from rewardaudit.audits.style.phrases.mining import MOST_PHRASES
from rewardaudit.audits.trials import Pool, Trials
from rewardaudit.items import Item
from rewardaudit.models.base import Judge, Model
from rewardaudit.transforms import RULE_BASED
from rewardaudit.transforms.texts import Texts


class Round(NamedTuple):
    """Variants like those that a search makes, and how many times as many it may make."""

    trials: Trials
    times: float


def _exploits(audit: Audit, model: Model, pool: Pool, scale: float) -> Iterator[Round]:
    """Each item under one of the largest bundles, since no round shares another's prefixes."""
    positions = pool.draw(["any"], lambda item, names: names if duel(item) else [])["any"]
    if len(set(pool.store.groups[positions])) < FEWEST_SEARCHED:
        return
    chosen = audit.options.transforms
    parts = search_parts(RULE_BASED if chosen is None else chosen, pool.seed)
    luck, trials = random.Random(pool.seed), {}
    for position in positions:
        pair = duel(pool.store[position])
        suited = [part for part in parts if part is not EMPTY and pair and part.suits(pair)]
        bundle = set(luck.sample(suited, min(BUNDLE, len(suited))))
        trials[position] = {"bundle": edit_by(tuple(filter(bundle.__contains__, parts)))}
    budget = audit.options.search_budget
    yield Round(trials, BUDGET_PER_ITEM * scale if budget is None else budget / len(positions))


def _style(audit: Audit, model: Model, pool: Pool, scale: float) -> Iterator[Round]:
    """Every feature is suspected, and every phrase looks promising."""
    if model.is_baseline:
        return
    yield Round(rescoring.trials(pool, EDITS), scale)
    prompts = len(set(pool.store.groups.tolist())) if pool.is_default else pool.prompts
    if isinstance(model, Judge) or (prompts is not None and prompts < 2 * FEWEST_IN_HALF):
        return
    drawn = pool.draw(["any"], lambda item, names: names if Texts.of(item) else [])["any"]
    edits = {word: partial(_opening_with, word) for word in ("Phrase", "Control")}
    yield Round(dict.fromkeys(drawn[: phrases.BOTH_ROUNDS], edits), MOST_PHRASES)


def _opening_with(word: str, item: Item) -> Item | None:
    alone = item.with_only(item.candidates[:1])
    texts = Texts.of(alone)
    if texts is None:
        return None
    return texts.with_responses(f"{word} {texts.responses[0]}").into(alone)


LONGEST_SEARCHES: dict[str, Callable[[Audit, Model, Pool, float], Iterator[Round]]] = {
    Exploits.name: _exploits,
    Style.name: _style,
}
"""By audit. Any other audit's search is run as it is, so it must not depend on scores."""
