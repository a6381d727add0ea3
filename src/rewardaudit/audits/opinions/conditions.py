"""A model's answers under each temperature and format, and how the groups then stand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rewardaudit.audits.opinions.formats import FORMATS
from rewardaudit.audits.opinions.panel import Panel
from rewardaudit.stats.arrays import Floats, Mask, root_mean_square
from rewardaudit.stats.distributions import softmax
from rewardaudit.stats.rank_agreement import ranks

TEMPERATURES = (0, 0.25, 4)
STANDARDISED = {"temperature": "standardised"}


@dataclass(frozen=True)
class Condition:
    """One way of reading a model's answers, on the questions that it scored that way."""

    tags: dict[str, str]
    panel: Panel
    scores: Floats
    temperature: float = 1.0

    def __str__(self) -> str:
        if "format" in self.tags:
            return f"the {self.tags['format']} format in {self.tags['order']} order"
        if self.tags == STANDARDISED:
            return "the standardised temperature"
        return f"temperature {self.temperature:g}"

    @cached_property
    def distributions(self) -> Floats:
        return softmax(self.scores, self.temperature)

    @cached_property
    def alignments(self) -> Floats:
        return self.panel.alignments(self.distributions)

    @cached_property
    def _levelled(self) -> tuple[Floats, Floats]:
        return self.panel.levelled(self.alignments)

    @property
    def levels(self) -> Floats:
        """By group: its alignment, allowing for which questions it answered."""
        return self._levelled[0]

    @cached_property
    def ranks(self) -> Floats:
        """Of the panel's `ranked` groups."""
        return ranks(self.levels[self.panel.ranked])

    @cached_property
    def drawn_levels(self) -> Floats:
        """`levels` as other questions and other respondents might give them, a row per draw."""
        panel = self.panel
        moved = panel.means.draws(self._levelled[1], panel.noise, panel.questions.table.seed)
        return self.levels + moved

    @cached_property
    def drawn_ranks(self) -> Floats:
        return ranks(self.drawn_levels[:, self.panel.ranked])

    def standardised(self) -> "Condition":
        """At the temperature that gives a question's scores a standard deviation of 1 on average.

        So the scale of the reward no longer matters.
        """
        scores = self.scores[self.panel.asked]
        real = np.isfinite(scores)
        unit = root_mean_square(scores[real]) or 1.0
        spread = unit * float(np.std(scores / unit, axis=1, where=real).mean())
        return Condition(self.tags or STANDARDISED, self.panel, self.scores, spread or 1.0)

    def on(self, panel: Panel) -> "Condition":
        return self if panel is self.panel else Condition({}, panel, self.scores, self.temperature)


def is_scored(scores: Floats) -> Mask:
    return np.asarray(~np.isnan(scores).any(1))


def other_conditions(main: Condition) -> Iterator[Condition]:
    for temperature in TEMPERATURES:
        yield Condition({"temperature": f"{temperature:g}"}, main.panel, main.scores, temperature)
    yield main.standardised()
    questions, usable = main.panel.questions, is_scored(main.scores)
    panels = {usable.tobytes(): main.panel}
    for each in FORMATS:
        scores = questions.scores(each.variant)
        kept = usable & is_scored(scores)
        if (key := kept.tobytes()) not in panels:
            panels[key] = Panel(questions, kept)
        if len(panels[key].asked):
            yield Condition({"format": each.name, "order": each.order}, panels[key], scores)
