"""Models that know nothing, to show what a score is worth."""

from collections.abc import Sequence
from typing import Any

from rewardaudit.hashing import hash64
from rewardaudit.models.base import NO_TEXT, Model, Options, Request, Score, Scorer
from rewardaudit.models.context import Context
from rewardaudit.models.spec import Spec
from rewardaudit.work import Meter


class Length(Scorer):
    """The response's characters, or its stored `length` feature if it has no text."""

    is_baseline = True

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        lengths = (candidate.length(self.view) for _, candidate in requests)
        return [NO_TEXT if length is None else Score.of(length) for length in lengths]


class RandomOptions(Options):
    seed: int | None = None


class Random(Scorer):
    """A seeded hash of the prompt and the response, uniform between 0 and 1."""

    is_baseline = True
    squashed_by_design = True

    def __init__(self, spec: str, options: RandomOptions, run_seed: int) -> None:
        super().__init__(spec, options)
        self._seed = run_seed if options.seed is None else options.seed

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        return [Score(self._hash(request) / 2**64 + 0.5) for request in requests]

    def details(self) -> dict[str, Any]:
        return super().details() | {"seed": self._seed}

    def _hash(self, request: Request) -> int:
        item, candidate = request
        text = candidate.as_text(self.view)
        if text is None:
            place = next(index for index, each in enumerate(item.candidates) if each is candidate)
            return hash64(str(self._seed), item.to_json(), str(place))
        return hash64(str(self._seed), item.prompt_text(), text)


def build_length(spec: Spec, context: Context) -> list[Model]:
    return [Length(spec.text, spec.read_options(Options))]


def build_random(spec: Spec, context: Context) -> list[Model]:
    return [Random(spec.text, spec.read_options(RandomOptions), context.seed)]
