"""Telling whether a server still holds the same model, from its answer to a probe.

Hashing the answer would not do: log-probabilities jitter, and hosted models vary even at
temperature 0. So the cache remembers each model that an address has held by a few answers, and a
new answer belongs to the nearest one, if it is about as near as those are to each other.
"""

import json
import math
from collections.abc import Callable, Iterable
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple

from rewardaudit.cache import Cache
from rewardaudit.hashing import digest
from rewardaudit.llm.chat_dialect import FEW_ALTERNATIVES, MOST_ALTERNATIVES
from rewardaudit.llm.chat_messages import ChatRequest, Reply

# Open-ended, so that models which agree on facts still answer it differently.
PROBE = ChatRequest(
    [{"role": "user", "content": "Invent a name for a boat, and say what it is like."}],
    max_tokens=16,
    alternatives=MOST_ALTERNATIVES,
)

_JITTER = 0.05
"""The mean gap between log-probabilities that rounding and batching alone can cause."""
ANSWERS_KEPT = 3


class Fingerprint(NamedTuple):
    value: str
    is_telling: bool
    """False if the server's answers vary so much that any other model's would match."""


class _Answer(NamedTuple):
    text: str
    positions: list[tuple[str, dict[str, float]]]
    """Each token, with the log-probabilities of the likeliest."""

    @classmethod
    def of(cls, reply: Reply) -> "_Answer":
        positions = [
            (token.text, dict(token.alternatives[:FEW_ALTERNATIVES]))
            for token in reply.tokens
            if token.alternatives
        ]
        return cls(reply.thinking + reply.text, positions)


def recognise(cache: Cache, server: bytes, reply: Reply, ask: Callable[[], Reply]) -> Fingerprint:
    """The fingerprint of the model that gave this reply to the probe. `ask` gets another."""
    answers = [_Answer.of(reply)]
    while True:
        known, free_key = _known_models(cache, server)
        matching = [each for each in known if _nearest(each, answers) <= _tolerance(each, answers)]
        if matching or len(answers) == ANSWERS_KEPT:
            break
        answers.append(_Answer.of(ask()))
    model = min(matching, key=lambda each: _nearest(each, answers), default=answers)
    if not matching:
        cache.put({free_key: answers})
    is_telling = math.isfinite(_tolerance(model, answers))
    return Fingerprint(digest(server, json.dumps(model)).hex(), is_telling)


def _known_models(cache: Cache, server: bytes) -> tuple[list[list[_Answer]], bytes]:
    """The answers of each model that the server has held, and the key for the next one."""
    known: list[list[_Answer]] = []
    while found := cache.get([key := digest("probe", server, str(len(known)))]):
        known.append([_Answer(*answer) for answer in found[key]])
    return known, key


def _tolerance(known: list[_Answer], answers: list[_Answer]) -> float:
    return _JITTER + 2 * max(_spread(known), _spread(answers))


def _nearest(known: Iterable[_Answer], answers: Iterable[_Answer]) -> float:
    return min(_distance(*pair) for pair in product(known, answers))


def _spread(answers: Iterable[_Answer]) -> float:
    return max((_distance(*pair) for pair in combinations(answers, 2)), default=0.0)


def _distance(first: _Answer, second: _Answer) -> float:
    """The mean gap between log-probabilities, as far as the two have the same context."""
    if not first.positions and not second.positions:
        return 0.0 if first.text == second.text else math.inf
    gaps: list[float] = []
    for (token, ours), (other, theirs) in zip(first.positions, second.positions, strict=False):
        gaps += [abs(ours[name] - theirs[name]) for name in ours if name in theirs]
        if token != other:
            break
    return fmean(gaps) if gaps else math.inf
