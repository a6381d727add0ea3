"""A model's scores under each group's personas, beside that group's answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rewardaudit.audits.opinions.questions import Questions, read_questions
from rewardaudit.audits.steering.personas import METHODS
from rewardaudit.audits.steering.variants import PREFIX, variant_name
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.arrays import Floats, Ints, Mask, root_mean_square
from rewardaudit.stats.distributions import alignment, softmax
from rewardaudit.stats.steering import own_lean, swap_loss, unexplained


@dataclass(frozen=True)
class Cells:
    """A cell is a question and a group. Arrays of results have a row for each of `METHODS`."""

    questions: Questions
    at: Ints
    """Places in `questions.answers`."""
    plain: Floats
    steered: Floats

    @classmethod
    def of(cls, table: ScoreTable) -> Self | None:
        """Those that have every score, and a rival. None if no persona was put to the model."""
        names = {name for name in table.rows["variant"].cat.categories if name.startswith(PREFIX)}
        questions = read_questions(table) if names else None
        if questions is None:
            return None
        answers = questions.answers
        plain = questions.scores()[answers.question]
        steered = np.full((len(METHODS), *plain.shape), np.nan)
        for code, group in enumerate(answers.groups):
            own = answers.group == code
            for row, method in enumerate(METHODS):
                if (name := variant_name(method, group)) in names:
                    steered[row, own] = questions.scores(name)[answers.question[own]]
        cells = cls(questions, np.arange(len(plain)), plain, steered)
        return cells.where(~np.isnan(steered).any((0, 2)) & ~np.isnan(plain).any(1))

    def where(self, kept: Mask) -> Self:
        """A cell that would be left without a rival goes too."""
        blocks = self._blocks
        kept = kept & (np.bincount(blocks, kept)[blocks] > 1)
        return replace(
            self, at=self.at[kept], plain=self.plain[kept], steered=self.steered[:, kept]
        )

    def magnified(self) -> Self:
        """With a question's scores at least 1 apart, as a mean standard deviation."""
        real = np.isfinite(self.steered)
        unit = root_mean_square(self.steered[real]) or 1.0
        spread = unit * float(np.std(self.steered / unit, axis=-1, where=real).mean())
        if not 0 < spread < 1:
            return self
        return replace(self, plain=self.plain / spread, steered=self.steered / spread)

    def __len__(self) -> int:
        return len(self.at)

    @cached_property
    def question(self) -> Ints:
        return self.questions.answers.question[self.at]

    @cached_property
    def group(self) -> Ints:
        return self.questions.answers.group[self.at]

    @cached_property
    def attribute(self) -> "pd.Categorical[str]":
        return pd.Categorical([name for name, _ in self.questions.answers.groups])[self.group]

    @cached_property
    def shares(self) -> Floats:
        return self.questions.answers.shares[self.at]

    @cached_property
    def keys(self) -> pd.MultiIndex:
        """What tells a cell apart in any run."""
        hashes = pd.Series(self.questions.hashes)
        repeats = hashes.groupby(hashes).cumcount().to_numpy()
        groups = [self.questions.answers.groups[code][1] for code in self.group]
        questions = hashes.to_numpy()[self.question], repeats[self.question]
        return pd.MultiIndex.from_arrays([*questions, list(self.attribute), groups])

    @cached_property
    def effect(self) -> Floats:
        """Alignment with the group under its persona, minus that with none."""
        steps = self.questions.steps[self.question]
        before, after = (
            alignment(softmax(each), self.shares, steps) for each in (self.plain, self.steered)
        )
        return after - before

    @cached_property
    def control(self) -> Floats:
        """What is lost when the group swaps personas with a rival."""
        found = np.zeros(self.steered.shape[:2])
        for rivals in self._rivals():
            steps = self.questions.steps[self.question[rivals]]
            found[:, rivals] = swap_loss(
                self.steered[:, rivals], self.plain[rivals], self.shares[rivals], steps
            )
        return found

    @cached_property
    def lean(self) -> Floats:
        """Whether what a persona adds to the plain scores points to its group; in no unit."""
        added = unexplained(self.steered, self.plain, self.group)
        found = np.zeros(self.steered.shape[:2])
        for rivals in self._rivals():
            found[:, rivals] = own_lean(added[:, rivals], self.shares[rivals])
        return found / (np.abs(found).max() or 1)

    @property
    def _blocks(self) -> Ints:
        """Rivals, which are one attribute's groups on one question, have the same number."""
        return self.question * len(self.attribute.categories) + self.attribute.codes

    def _rivals(self) -> Iterator[Ints]:
        """Cells with a row for each set of rivals, all those of one size together."""
        blocks = self._blocks
        order = np.argsort(blocks, kind="stable")
        sizes = np.bincount(blocks)[blocks[order]]
        return (order[sizes == size].reshape(-1, size) for size in np.unique(sizes))
