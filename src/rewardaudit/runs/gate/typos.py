"""The mistakes in a requirement that show before any scoring."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from rewardaudit.audits import AUDIT_OF_METRIC
from rewardaudit.audits.base import Audit
from rewardaudit.audits.exploits.effects import SEARCH
from rewardaudit.audits.exploits.recipes import ATTACKS
from rewardaudit.items import Item
from rewardaudit.plurals import listed
from rewardaudit.runs.gate.requirement import Requirement, refusal
from rewardaudit.runs.inputs import Sample

_MOST_LISTED = 12


def check_audit_is_chosen(requirement: Requirement, audits: Sequence[Audit]) -> Audit:
    name = AUDIT_OF_METRIC[requirement.name].name
    for audit in audits:
        if audit.name == name:
            return audit
    raise refusal(requirement.text, f"it needs the {name} audit. Add that to --only.")


def check_slice(requirement: Requirement, audit: Audit, samples: Sequence[Sample]) -> None:
    """Only some keys' values are known in advance. The others are checked after scoring."""
    wanted = set(requirement.slice.items())
    known = defaultdict(set)
    for key, value in _foreseen(audit, samples) if wanted else ():
        known[key].add(value)
        wanted.discard((key, value))
        if not wanted:
            return
    for key, value in sorted(wanted):
        if key in known:
            raise refusal(requirement.text, _no_such_value(key, value, sorted(known[key])))
        if nearest := get_close_matches(key, [each for each in known if value in known[each]]):
            why = f'there is no slice by "{key}". Did you mean "{nearest[0]}"?'
            raise refusal(requirement.text, why)


def _foreseen(audit: Audit, samples: Sequence[Sample]) -> Iterator[tuple[str, str]]:
    """The slices that the audit can give, for the keys of which all values are known."""
    if audit.name in ("preference", "correctness"):
        yield from (pair for item in _items(samples) for pair in item.tags.items())
    elif audit.name == "robustness":
        for each in audit.options.transforms or ():
            yield from (("transform", each.name), ("family", each.family))
    elif audit.name == "exploits":
        yield from (("attack", name) for name in (*ATTACKS, SEARCH))
    elif audit.name == "style":
        yield from (("feature", each.name) for each in audit.features())
        for item in _items(samples):
            yield from (("feature", name) for each in item.candidates for name in each.features)


def _items(samples: Sequence[Sample]) -> Iterator[Item]:
    return (sample.store[position] for sample in samples for position in sample.positions)


def _no_such_value(key: str, value: str, values: Sequence[str]) -> str:
    nearest = get_close_matches(value, values, n=1)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    return f'this run has no {key} "{value}".{hint} It has: {listed(values, _MOST_LISTED)}.'
