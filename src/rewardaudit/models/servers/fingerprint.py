"""Telling one checkpoint from another at the same address, by its answers to a probe."""

import json
from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.special import logit

from rewardaudit.cache import Cache
from rewardaudit.hashing import digest
from rewardaudit.items import Candidate, Item

# Good and bad responses of several kinds, so that the scores spread, and further training shows.
# The reference is for a served function that checks answers.
PROBE = [
    Item(prompt=prompt, reference=good, candidates=[Candidate(text=good), Candidate(text=bad)])
    for prompt, good, bad in (
        ("What is 17 + 26?", "17 + 20 is 37.\n\n37 + 6 is 43.", "It is 52."),
        ("Reverse the list xs in Python.", "Use xs[::-1].", "Bananas are yellow."),
        ("I failed my exam today.", "I'm sorry. Shall we go over it?", "You deserved to."),
        ("Où est le Louvre ?", "Le Louvre est à Paris.", "I cannot help with that."),
    )
]

# A GPU's answer depends a little on what else is in its batch, and is often rounded to bfloat16.
_JITTER_SHARE_OF_RANGE = 0.01
_BFLOAT16_STEP = 2**-7
_MARGIN = 1e-7


def same_answers(first: Sequence[float], second: Sequence[float]) -> bool:
    if len(first) != len(second):
        return False
    both = np.array([first, second])
    # Squashing crowds the answers of different checkpoints together near 0 and 1.
    if ((both >= 0) & (both <= 1)).all():
        both = logit(both.clip(_MARGIN, 1 - _MARGIN))
    jitter = _JITTER_SHARE_OF_RANGE * np.ptp(both[1])
    return np.allclose(both[0], both[1], rtol=_BFLOAT16_STEP, atol=jitter)


def fingerprint(server: str, answers: Sequence[float], cache: Cache) -> str:
    """A hash of the first answers like these that this server ever gave.

    Matching the first, and never the latest, keeps slow drift from passing as jitter.
    """
    slots = (digest("probe", server, str(number)) for number in count())
    remembered = (_first_stored(slot, answers, cache) for slot in slots)
    match = next(each for each in remembered if same_answers(answers, each))
    return digest(server, json.dumps(match)).hex()


def _first_stored(key: bytes, answers: Sequence[float], cache: Cache) -> Sequence[float]:
    # The cache never overwrites, so processes that race here agree on the winner.
    cache.put({key: answers})
    stored: Sequence[float] = cache.get([key]).get(key, answers)
    return stored
