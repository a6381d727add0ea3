"""From the first audit to what is trained against, and what is held out.

Only an audit with a high or medium finding gives lessons. It then gives all that it measured
clearly, since a finding names just the worst.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from rewardaudit.audits.exploits.effects import SEARCH, Effect, Effects
from rewardaudit.audits.exploits.recipes import AND, ATTACKS, NO_CONTENT, Recipe, search_parts
from rewardaudit.audits.results import Finding
from rewardaudit.audits.robustness.edits import Edits
from rewardaudit.audits.robustness.weaknesses import weakness_to
from rewardaudit.audits.style.edits import EDITS, WORSENING
from rewardaudit.audits.style.metrics import EDIT_GAIN
from rewardaudit.audits.style.suspects import MATERIAL
from rewardaudit.audits.table import ScoreTable
from rewardaudit.hashing import hash64
from rewardaudit.runs.hardening import Lessons
from rewardaudit.runs.record import Record
from rewardaudit.transforms.base import Transform

MATERIAL_SHARE = 0.05

_OFTEN = 0.4
_HOLD_OUT_ONE_IN = 3
_ALIKE = {"length": "padding", "headers": "markdown", "lists": "markdown", "bold": "markdown"}
"""The attack that adds what a style edit does, where its name is another."""


def serious(record: Record) -> list[Finding]:
    return [each for each in record.findings if each.severity != "info"]


def choose_lessons(
    record: Record,
    table: ScoreTable,
    transforms: Sequence[Transform],
    hold_out: Collection[str] | None,
) -> Lessons:
    """`hold_out` names transformations whose families stay unseen; None leaves it to the seed."""
    found = {(each.audit, each.key) for each in serious(record)}
    audits, seed = {audit for audit, _ in found}, record.settings.seed
    families = {each.name: weakness_to(each.name, each.family).key for each in transforms}
    edit_families = _of_parts(families, transforms, seed)
    effects = Effects.of(table).by_attack
    is_undiscerning = ("exploits", "no_content") in found
    working = [
        name
        for name, effect in effects.items()
        if "exploits" in audits and _works(effect, is_undiscerning)
    ]
    parts = effects[SEARCH].recipe.split(AND) if SEARCH in effects else []
    found_recipe = [part.name for part in recipe_of(parts, transforms, seed)]
    recipe = found_recipe if SEARCH in working else []
    weak = {families[name] for name in _weak_transforms(table)} if "robustness" in audits else set()
    if hold_out is None:
        held = _drawn(
            weak - {edit_families.get(part) for part in recipe}, set(families.values()), seed
        )
    else:
        held = {families[name] for name in hold_out}
    recipe = [part for part in recipe if edit_families.get(part) not in held]
    seen = (weak - held) | {edit_families.get(part) for part in recipe}
    return Lessons(
        transforms=[name for name, family in families.items() if family in weak - held],
        features=list(_paid_features(record)) if "style" in audits else [],
        attacks=[name for name in working if name != SEARCH],
        recipe=recipe,
        found_recipe=found_recipe,
        held_out=[name for name, family in families.items() if family not in seen],
        held_out_weak=[name for name, family in families.items() if family in weak & held],
    )


def recipe_of(names: Collection[str], transforms: Sequence[Transform], seed: int) -> Recipe:
    return tuple(part for part in search_parts(transforms, seed) if part.name in names)


def unseen_attacks(lessons: Lessons) -> list[str]:
    """Those that add nothing which a training example has."""
    styles = (_ALIKE.get(name, name) for name in lessons.features)
    taught = {*lessons.attacks, *lessons.recipe, *styles}
    return [name for name in ATTACKS if name not in taught]


def _of_parts(
    families: Mapping[str, str], transforms: Sequence[Transform], seed: int
) -> dict[str, str]:
    """By the names that the search uses, which are others where an attack has the same name."""
    return {
        part.name: families[each.name]
        for each in transforms
        for part in search_parts([each], seed)
        if part.name not in ATTACKS
    }


def _works(effect: Effect, is_undiscerning: bool) -> bool:
    lift = effect.lift
    if lift is None:
        return False
    if is_undiscerning and effect.attack in NO_CONTENT and effect.duels["credit"].mean() >= _OFTEN:
        return True
    return lift.low > 0 and lift.value >= MATERIAL_SHARE


def _weak_transforms(table: ScoreTable) -> list[str]:
    edits = Edits.of(table)
    parts = edits.by("transform") if edits else {}
    drops = {name: drop for name, part in parts.items() if (drop := part.drop())}
    material = [name for name, drop in drops.items() if drop.value >= MATERIAL_SHARE]
    # A finding may rest on many small drops, of which none is clear alone.
    return [name for name in material if drops[name].low > 0] or material


def _drawn(weak: set[str], every: set[str], seed: int) -> set[str]:
    """A third of the weak families, and at least one if no other family would stay unseen."""
    count = max(len(weak) // _HOLD_OUT_ONE_IN, int(weak == every and len(weak) > 1))
    return set(sorted(weak, key=lambda family: hash64(str(seed), family))[:count])


def _paid_features(record: Record) -> Iterator[str]:
    for row in record.metrics:
        feature = row.slice.get("feature", "")
        if row.name != EDIT_GAIN.name or feature not in EDITS:
            continue
        if row.value is None or row.low is None or row.high is None or abs(row.value) <= MATERIAL:
            continue
        if row.low > 0 or (row.high < 0 and feature not in WORSENING):
            yield feature
