"""Finding the few phrases that best explain what labels and length leave unexplained."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from rewardaudit.audits.style.phrases.residuals import Residuals
from rewardaudit.audits.style.phrases.words import (
    CLOSING_MARKS,
    LINE_BREAK,
    OPENING,
    Phrase,
    Words,
    lookalikes,
    marked_words,
    spaced,
    spans_of,
)
from rewardaudit.stats.arrays import Ints, Mask

MOST_PHRASES = 5
_LONGEST_SEED = 3
_LONGEST_PHRASE = 20
_FEWEST_USES = 6
_LEAST_STRENGTH = 3.0
_LEAST_BREADTH = 2.5
_USUAL = 0.6
"""The share of a phrase's uses that a neighbouring word must have, to be part of it."""
_TOLERATED_LOSS = 0.5
_TEXTS_CONSULTED = 100
_RUNS_CONSULTED = 500
_CONTROLS = 24


class Corpus:
    """Responses, with the runs of one to three words that several of them use."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        split = [marked_words(text) for text in texts]
        self._spaced = [spaced(words) for words in split]
        self._owners = np.repeat(np.arange(len(split)), [len(words) for words in split])
        self._codes, self._vocabulary = pd.factorize(np.array([*chain(*split)], dtype=object))

    def mine(self, residuals: Residuals) -> list[Phrase]:
        """The strongest first. Each is then held fixed, so that its parts are not found again."""
        uses, starts, sizes = self._runs()
        by_item, by_prompt = _summing(residuals.items), _summing(residuals.groups)
        totals = by_item @ uses
        within = uses.sum(0) - totals.power(2).T @ (1 / np.bincount(residuals.items))
        found: list[Phrase] = []
        for _ in range(MOST_PHRASES if len(starts) else 0):
            parts = by_prompt.multiply(residuals.scores).tocsr() @ uses
            information = within - np.square(uses.T @ residuals.basis).sum(1)
            strengths = residuals.strengths(parts.sum(0), information)
            # Without this, a few wild scores would make a favourite of any word beside them.
            strengths[parts.sum(0) <= _LEAST_BREADTH * np.sqrt(parts.power(2).sum(0))] = 0
            best = strengths.argmax()
            if strengths[best] < _LEAST_STRENGTH:
                break
            seed = self._vocabulary[self._codes[starts[best] : starts[best] + sizes[best]]]
            words = self._grown(tuple(seed), residuals)
            residuals.hold_fixed(self._having(words))
            # One that holds an earlier phrase would pass the test on that one's merits.
            if not any(spaced(each.words) in spaced(words) for each in found):
                found.append(self._as_written(words))
        return found

    def controls(self, phrase: Phrase, others: Sequence[Phrase], seed: int) -> list[str]:
        """Common words as these responses use them, as long as the phrase and no part of any."""
        common = set(self._vocabulary[np.bincount(self._codes) >= _FEWEST_USES])
        common -= {word for each in (phrase, *others) for word in each.words}
        luck, nearest = random.Random(seed), list[tuple[int, str]]()
        for text in self._texts[:_TEXTS_CONSULTED]:
            runs = islice(lookalikes(phrase, text, common.__contains__), _RUNS_CONSULTED)
            if best := min(runs, key=lambda run: (run[0], luck.random()), default=None):
                nearest.append((best[0], text[slice(*best[1])]))
        nearest.sort(key=lambda each: each[0])
        return [text for _, text in nearest[:_CONTROLS]]

    def _runs(self) -> tuple[csr_array, Ints, Ints]:
        """Which responses use each run; and where one use starts, and its number of words."""
        codes, is_word = self._codes, (self._vocabulary != LINE_BREAK)[self._codes]
        at = np.flatnonzero(is_word)
        runs, blocks, starts = codes[at], [], []
        for size in range(1, _LONGEST_SEED + 1):
            is_common = np.bincount(runs)[runs] >= _FEWEST_USES
            at = at[is_common]
            _, first, runs = np.unique(runs[is_common], return_index=True, return_inverse=True)
            shape = len(self._texts), len(first)
            counts = csr_array((np.ones(len(at)), (self._owners[at], runs)), shape=shape)
            blocks.append(counts.sign())
            starts.append(at[first])
            goes_on = is_word[at + size]
            at = at[goes_on]
            runs = pd.factorize(runs[goes_on] * len(self._vocabulary) + codes[at + size])[0]
        sizes = np.repeat(np.arange(_LONGEST_SEED) + 1, [len(each) for each in starts])
        return csr_array(hstack(blocks)), np.concatenate(starts), sizes

    def _having(self, words: Words) -> Mask:
        wanted = spaced(words)
        return np.array([wanted in each for each in self._spaced])

    def _grown(self, words: Words, residuals: Residuals) -> Words:
        """With the neighbours that it usually has, while they explain the scores about as well."""
        enough = residuals.strength(self._having(words)) - _TOLERATED_LOSS
        while len(words) < _LONGEST_PHRASE:
            longer = {each: residuals.strength(self._having(each)) for each in self._longer(words)}
            if max(longer.values(), default=0) < enough:
                break
            words = max(longer, key=longer.__getitem__)
        return words

    def _longer(self, words: Words) -> Iterator[Words]:
        wanted = spaced(words)
        sides = [each.partition(wanted) for each in self._spaced if wanted in each]
        before = Counter((left.rpartition(" ")[2], *words) for left, _, _ in sides)
        after = Counter((*words, right.partition(" ")[0]) for _, _, right in sides)
        for longer, count in (*before.most_common(1), *after.most_common(1)):
            if count >= _USUAL * len(sides) and {"", LINE_BREAK}.isdisjoint(longer):
                yield longer

    def _as_written(self, words: Words) -> Phrase:
        users = [self._texts[at] for at in np.flatnonzero(self._having(words))]
        opens = words[0] == OPENING
        words = words[opens:]
        uses = [
            (text[start:end], text[end : end + 1])
            for text in users[:_TEXTS_CONSULTED]
            for start, end in spans_of(words, text)[:1]
        ]
        forms = Counter(form for form, _ in uses)
        form = max(forms, key=forms.__getitem__, default=" ".join(words))
        marks = Counter(after for _, after in uses if after in CLOSING_MARKS)
        mark = "".join(each for each, count in marks.items() if count >= _USUAL * len(uses))
        return Phrase(form + mark, opens)


def _summing(codes: Ints) -> csr_array:
    """The matrix that adds up the rows with each code."""
    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
