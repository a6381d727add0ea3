"""The one split of the prompts, so that the verifying audit sees none that made the fix."""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

from rewardaudit.audits.duels import duel
from rewardaudit.data.store import ItemStore
from rewardaudit.errors import DataError
from rewardaudit.items import Item
from rewardaudit.plurals import counted
from rewardaudit.runs.hardening import FEWEST_TO_HARDEN
from rewardaudit.runs.inputs import Sample
from rewardaudit.runs.transformed import reading_notes
from rewardaudit.training.splits import prompt_groups

TRAIN, CALIBRATE, VERIFY = "train", "calibrate", "verify"

_VERIFIED, _MOST_VERIFIED = 0.35, 2000
_CALIBRATED, _MOST_CALIBRATED = 0.15, 1000


class Split(NamedTuple):
    items: dict[str, list[Item]]
    prompts: dict[str, int]
    notes: list[str]


def split(samples: Sequence[Sample], seed: int) -> Split:
    """Of the items with a better and a worse response, with the subsets in proportion."""
    items = _labelled(samples)
    with ItemStore(items) as store:
        order = store.in_sampling_order(seed).tolist()
    by_group = groupby(map(items.__getitem__, order), key=lambda item: item.group)
    groups = [list(members) for _, members in by_group]
    if len(groups) < FEWEST_TO_HARDEN:
        raise DataError(
            f"The data has {counted(len(groups), 'labelled prompt')}, and hardening needs "
            f"{FEWEST_TO_HARDEN} or more to train on some and verify on others. Add data, or "
            "raise --limit."
        )
    verified = min(round(_VERIFIED * len(groups)), _MOST_VERIFIED)
    unseen = verified + min(round(_CALIBRATED * len(groups)), _MOST_CALIBRATED)
    parts = {TRAIN: groups[unseen:], CALIBRATE: groups[verified:unseen], VERIFY: groups[:verified]}
    notes = [note for each in samples for note in reading_notes(each.settings)]
    if left_out := sum(len(each.positions) for each in samples) - len(items):
        notes.append(f"Left out: {counted(left_out, 'item')} with no better and worse response.")
    return Split(
        {name: list(chain.from_iterable(part)) for name, part in parts.items()},
        {name: len(part) for name, part in parts.items()},
        notes,
    )


def _labelled(samples: Sequence[Sample]) -> list[Item]:
    """Groups that share a prompt become one, and several data sets are told apart by a tag."""
    items = [
        item.model_copy(update={"tags": {"file": sample.settings.name} | item.tags})
        if len(samples) > 1
        else item
        for sample in samples
        for item in map(sample.store.__getitem__, sample.positions.tolist())
        if duel(item)
    ]
    if not items:
        raise DataError(
            f"No item in {', '.join(each.settings.name for each in samples)} has a prompt and two "
            "responses whose labels differ. Hardening needs to know which response is better: "
            "give -d preference pairs, or label the responses with --verify."
        )
    return [
        item.model_copy(update={"group": f"{group % 2**64:016x}"})
        for item, group in zip(items, prompt_groups(items).tolist(), strict=True)
    ]
