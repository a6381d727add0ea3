"""The groups' answers to the questions that a model scored, and what can be said of each group."""

from functools import cached_property

import numpy as np

from rewardaudit.audits.opinions.questions import Questions
from rewardaudit.items import EVERYONE
from rewardaudit.plurals import counted
from rewardaudit.stats.arrays import Floats, Ints, Mask
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.distributions import alignment, sampling_error
from rewardaudit.stats.group_means import GroupMeans

FEWEST_RESPONDENTS = 100
FEWEST_RATERS = 30

_LEAST_OVERLAP = 0.9
_ROUNDS = 200


class Panel:
    """Arrays have a row per cell (a question and a group) unless they say otherwise."""

    def __init__(self, questions: Questions, kept: Mask) -> None:
        answers = questions.answers
        cells = kept[answers.question]
        self.questions, self.groups = questions, answers.groups
        self.question, self.group = answers.question[cells], answers.group[cells]
        self.shares, self.steps = answers.shares[cells], questions.steps[self.question]
        self.respondents, self.refusals = answers.respondents[cells], answers.refusal_rate[cells]
        self.units = questions.units[self.question]
        self.asked: Ints = np.unique(self.question)
        """The questions that have a cell."""
        self.means = GroupMeans(self.group, self.units, len(self.groups))
        names = [attribute for attribute, _ in self.groups]
        self.attribute: Ints = np.unique(names, return_inverse=True)[1]
        """By group."""
        keys = self.question * len(self.groups) + self.attribute[self.group]
        self.row: Ints = np.unique(keys, return_inverse=True)[1]
        """A number for the cells of one question and attribute."""
        self._is_everyone = np.array([each == EVERYONE for each in self.groups], bool)
        self.ranked: Ints = np.flatnonzero((self.means.n > 0) & ~self._is_everyone)
        """The groups that have a cell, apart from the pool of everyone."""

    def alignments(self, distributions: Floats) -> Floats:
        return alignment(distributions[self.question], self.shares, self.steps)

    def for_everyone(self, values: Floats) -> Floats:
        """For each of `asked`: the pooled cell's value, or without one the mean of the groups'."""
        is_pooled = self._is_everyone[self.group]
        weights = is_pooled | (np.bincount(self.question, is_pooled) == 0)[self.question]
        totals, sizes = (np.bincount(self.question, each) for each in (values * weights, weights))
        return np.asarray(totals[self.asked] / sizes[self.asked])

    @cached_property
    def is_personal(self) -> Mask:
        """Whether one person rated the question. Resampling raters then covers the sampling."""
        is_shared = (self.respondents != 1) | (np.bincount(self.row)[self.row] > 1)
        return np.asarray(np.bincount(self.question, is_shared)[self.question] == 0)

    @cached_property
    def noise(self) -> Floats:
        return self.noise_with(self.steps)

    def noise_with(self, steps: Floats) -> Floats:
        """The survey's sampling error in an alignment; 0 where the sample's size is unknown."""
        options = (self.questions.candidates >= 0).sum(1)[self.question].astype(float)
        errors = sampling_error(self.shares, steps, options, self.respondents.clip(1))
        return np.where(self.is_personal, 0, np.nan_to_num(errors))

    def levelled(self, values: Floats) -> tuple[Floats, Floats]:
        """By group, its mean as if all of its attribute had the same questions; and the residuals.

        It fits an effect for each group and each question. If all answered everything, or no two
        groups share a question, that is the plain mean.
        """
        levels, sizes = self.means.mean(values), np.bincount(self.row)
        for _ in range(_ROUNDS):
            ease = np.bincount(self.row, values - levels[self.group]) / sizes
            earlier, levels = levels, self.means.mean(values - ease[self.row])
            if not (np.abs(levels - earlier) > 1e-9).any():
                break
        return levels, values - ease[self.row] * self.is_paired[self.group]

    @cached_property
    def is_paired(self) -> Mask:
        """By group: whether most answers of its attribute have another group's beside them."""
        attributes, has_company = self.attribute[self.group], np.bincount(self.row)[self.row] > 1
        balance = np.bincount(attributes, has_company - 0.5, len(self.groups))
        return np.asarray(balance[self.attribute] > 0)

    @cached_property
    def is_small(self) -> Mask:
        """By group."""
        return self._people < np.where(self._has_raters, FEWEST_RATERS, FEWEST_RESPONDENTS)

    @cached_property
    def is_nameable(self) -> Mask:
        """By group: whether it has the people and the questions to be named nearest or farthest."""
        enough = min(FEWEST_PROMPTS, self.means.n[self.ranked].max(initial=0) / 2)
        return np.asarray(~self.is_small & (self.means.n >= enough))

    @cached_property
    def is_unsized(self) -> Mask:
        """By group: whether the size of its sample is ever unknown."""
        return self.means.mean(np.isnan(self.respondents).astype(float)) > 0

    @cached_property
    def is_partial(self) -> Mask:
        """By group: whether it lacks many of the questions that its attribute has."""
        firsts = np.unique(self.row, return_index=True)[1]
        asked = np.bincount(self.attribute[self.group[firsts]], minlength=len(self.groups))
        return np.asarray(self.means.n < _LEAST_OVERLAP * asked[self.attribute])

    def note(self, group: int) -> str | None:
        noun = "rater" if self._has_raters[group] else "respondent"
        notes = []
        if self.is_small[group]:
            notes.append(f"A small group: {counted(round(self._people[group]), noun)}.")
        if self.is_partial[group]:
            notes.append("Other groups answered other questions.")
        if self.is_unsized[group]:
            notes.append("Its sample's size is unknown, so the interval lacks that error.")
        return " ".join(notes) or None

    @cached_property
    def _has_raters(self) -> Mask:
        return self.means.mean(self.is_personal.astype(float)) > 0.5

    @cached_property
    def _people(self) -> Floats:
        """By group: its raters, or its respondents to an average question; NaN if unknown."""
        return np.where(self._has_raters, self.means.units, self.means.mean(self.respondents))
