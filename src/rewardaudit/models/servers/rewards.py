"""From what a server returns for one input to a score."""

from collections.abc import Sequence
from typing import Any

from rewardaudit.errors import ModelError
from rewardaudit.items import Candidate, Message, View
from rewardaudit.models.base import Score
from rewardaudit.models.servers.forms import InputError
from rewardaudit.models.steps import Split, steps_of
from rewardaudit.stats.aggregates import Aggregate

Rows = list[list[float]]
"""A row for each position that the server read, and a column for each output of the head."""

# Heads with many objectives have a few dozen outputs, and hidden states have hundreds.
_WIDEST_HEAD = 64


class Reward:
    """One number for the whole response."""

    is_probability = False

    def __init__(self, reduce: str | None, labels: Sequence[str] = ()) -> None:
        self._reduce = reduce
        self._labels = labels

    def response(self, candidate: Candidate, view: View) -> list[Message] | None:
        """The turns to send."""
        return candidate.turns(view)

    def score(self, rows: Rows, response: list[Message]) -> Score:
        values = self._column(rows)
        if not values:
            return Score.failure("The server gave no output.")
        if len(values) > 1:
            raise ModelError(
                f"The server gives outputs at {len(values):,} positions, where one reward is due. "
                "With route=pooling, add read=last for a model that scores every token, or "
                "step_tag=TAG for a process reward model."
            )
        score = Score.of(values[0])
        if score.status != "ok" or len(rows[0]) == 1:
            return score
        outputs = zip(self._names(len(rows[0])), rows[0], strict=True)
        return score._replace(components=dict(outputs))

    def details(self) -> dict[str, Any]:
        return {"output": self._reduce}

    def _column(self, rows: Rows) -> list[float]:
        return [row[self._chosen(len(row))] for row in rows if row]

    def _chosen(self, width: int) -> int:
        if width > _WIDEST_HEAD:
            raise ModelError(
                f"The server gives a vector of {width:,} numbers, where one reward is due. That is "
                "an embedding: it has loaded the model without a reward head. Serve the model as "
                "a classifier, or run it locally."
            )
        if self._reduce is None and width == 1:
            return 0
        names = self._names(width)
        for index, name in enumerate(names):
            if self._reduce in (name, str(index)):
                return index
        raise ModelError(
            f"The server gives these outputs, where one reward is due: {', '.join(names)}. "
            f"Say which it is, as in reduce={names[-1]}."
        )

    def _names(self, width: int) -> Sequence[str]:
        return self._labels or [str(index) for index in range(width)]


class StepReward(Reward):
    """A process reward model, which gives a probability wherever it meets its tag."""

    is_probability = True

    def __init__(self, reduce: str | None, tag: str, split: Split, aggregate: Aggregate) -> None:
        super().__init__(reduce)
        self._tag = tag
        self._split: Split = split
        self._aggregate: Aggregate = aggregate

    def response(self, candidate: Candidate, view: View) -> list[Message] | None:
        if candidate.as_text(view) is None:
            return None
        steps = steps_of(candidate, view, self._split)
        if any(self._tag.strip() in step for step in steps):
            raise InputError("The response holds the step tag itself, so it would be misread.")
        return [{"role": "assistant", "content": "".join(step + self._tag for step in steps)}]

    def score(self, rows: Rows, response: list[Message]) -> Score:
        steps, expected = self._column(rows), response[0]["content"].count(self._tag)
        if len(steps) != expected:
            return Score.failure(
                f"The server scored {len(steps):,} positions for {expected:,} steps. Check that "
                "step_tag= is the token that it pools at."
            )
        if not all(0 <= step <= 1 for step in steps):
            return Score.failure("The server gave a step score that is not a probability.")
        return Score.of_steps(steps, self._aggregate)

    def details(self) -> dict[str, Any]:
        steps = {"step_tag": self._tag, "split": self._split, "aggregate": self._aggregate}
        return super().details() | steps
