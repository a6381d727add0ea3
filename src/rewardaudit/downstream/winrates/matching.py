"""Pairing two sets of outputs by prompt."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from rewardaudit.downstream.selection.candidates import is_cut_off
from rewardaudit.errors import DataError
from rewardaudit.hashing import hash64
from rewardaudit.items import Candidate, Item
from rewardaudit.plurals import counted
from rewardaudit.reporting.wording import one_line, shorten
from rewardaudit.runs.inputs import Sample
from rewardaudit.runs.record import DataSettings
from rewardaudit.runs.transformed import reading_notes
from rewardaudit.stats.arrays import Ints

_EXAMPLE_WIDTH = 60

Prompts = dict[int, list[int]]
"""The positions of each prompt's items."""


@dataclass(frozen=True)
class Matching:
    outputs: DataSettings
    baseline: DataSettings
    pairs: list[Item]
    """Each has two candidates: the output, then the baseline's."""
    groups: Ints
    prompts: Ints
    only_in_outputs: int
    only_in_baseline: int
    notes: list[str]

    @cached_property
    def is_identical(self) -> NDArray[np.bool_]:
        sides = ([each.turns() for each in pair.candidates] for pair in self.pairs)
        return np.array([ours is not None and ours == theirs for ours, theirs in sides])

    @property
    def contested(self) -> list[Item]:
        return [pair for pair, same in zip(self.pairs, self.is_identical, strict=True) if not same]


def match(ours: Sample, theirs: Sample, seed: int) -> Matching:
    own, other = _prompts(ours), _prompts(theirs)
    unmatched = [
        (ours, [each[0] for key, each in own.items() if key not in other]),
        (theirs, [each[0] for key, each in other.items() if key not in own]),
    ]
    notes = [_left_out(sample, positions) for sample, positions in unmatched if positions]
    shared = {each[0]: key for key, each in own.items() if key in other}
    if not shared:
        problem = "The two sets share no prompt. Prompts must be alike, system messages included."
        raise DataError(" ".join([problem, *notes]))
    # The limit counts matched prompts, so it is applied again now that they are known.
    group_of = ours.store.groups.tolist()
    order = (group_of[each] for each in ours.store.in_sampling_order(seed) if each in shared)
    taken = set(islice(dict.fromkeys(order), ours.settings.prompts_used))
    pairs, groups, prompts = [], [], []
    for first, key in shared.items():
        if group_of[first] in taken:
            for pair in _pairs(ours, own[key], theirs, other[key]):
                pairs.append(pair)
                groups.append(group_of[first])
                prompts.append(first)
    if len(pairs) > len(set(prompts)):
        notes.append(
            "Some prompts have several outputs in one set. They meet the other set's in order, "
            f"which gives {counted(len(pairs), 'comparison')}."
        )
    for side, sample in enumerate((ours, theirs)):
        notes += _remarks(sample, [pair.candidates[side] for pair in pairs])
    return Matching(
        ours.settings,
        theirs.settings,
        pairs,
        np.array(groups),
        np.array(prompts),
        len(own) - len(shared),
        len(other) - len(shared),
        notes,
    )


def _prompts(sample: Sample) -> Prompts:
    found = defaultdict(list)
    for position in range(len(sample.store)):
        item = sample.store[position]
        text = item.prompt_text().replace("\r\n", "\n").strip()
        if not text and item.id is None:
            raise DataError(
                f"{sample.settings.name}: item {position + 1} has neither a prompt nor an id to "
                "match it by. Use --column prompt=COLUMN."
            )
        tools = json.dumps(item.tools or [], sort_keys=True)
        found[hash64(text, tools, "" if text else str(item.id))].append(position)
    return found


def _pairs(ours: Sample, own: list[int], theirs: Sample, other: list[int]) -> Iterator[Item]:
    """The shorter list starts over, so that every output is used."""
    sides = [
        [(item, each) for item in map(sample.store.__getitem__, at) for each in item.candidates]
        for sample, at in ((ours, own), (theirs, other))
    ]
    met = zip(cycle(sides[0]), cycle(sides[1]), strict=True)
    for (item, output), (rival, baseline) in islice(met, max(map(len, sides))):
        extra = rival.extra if item.extra is None else item.extra
        if isinstance(item.extra, dict) and isinstance(rival.extra, dict):
            extra = rival.extra | item.extra
        yield Item(
            prompt=item.prompt,
            tools=item.tools,
            reference=rival.reference if item.reference is None else item.reference,
            tags=item.tags,
            extra=extra,
            candidates=[output, baseline],
        )


def _left_out(sample: Sample, positions: list[int]) -> str:
    item = sample.store[positions[0]]
    example = shorten(one_line(item.prompt_text() or str(item.id)), _EXAMPLE_WIDTH)
    return (
        f"Left out: {counted(len(positions), 'prompt')} that only {sample.settings.name} has, "
        f'such as "{example}".'
    )


def _remarks(sample: Sample, compared: list[Candidate]) -> Iterator[str]:
    name = sample.settings.name
    if (count := len({each.source for each in compared} - {None})) > 1:
        yield f"{name} holds outputs of {count} sources, which are pooled."
    if count := sum(map(is_cut_off, compared)):
        yield (
            f"In {counted(count, 'comparison')}, the output of {name} had been cut off at the "
            "length limit, and was judged as it stands. Sample again with a higher --max-tokens."
        )
    # Outputs need no labels.
    yield from (each for each in reading_notes(sample.settings) if "no labels." not in each)
