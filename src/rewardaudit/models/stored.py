"""Scores that are already in the data."""

from collections.abc import Collection, Sequence

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.items import StoredScore
from rewardaudit.models.base import Options, Request, Score, Scorer
from rewardaudit.models.spec import Spec
from rewardaudit.work import Meter

_MISSING = Score(None, "missing", "The data holds no score from this model.")


class Stored(Scorer):
    def __init__(self, spec: str, options: Options, key: str) -> None:
        super().__init__(spec, options)
        self._key = key

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        return [_as_score(candidate.scores.get(self._key)) for _, candidate in requests]


def stored_models(spec: Spec, names: Collection[str]) -> list[Scorer]:
    """The named model, or with no name every model that has scores in the data."""
    options = spec.read_options(Options)
    if not names:
        raise UsageError(
            f"{spec.text}: the data holds no scores. Give each candidate a field such as "
            '"scores": {"my-rm": 1.3}, or write them with "rewardaudit score".'
        )
    if spec.target:
        if spec.target not in names:
            raise unknown_name("stored model", spec.target, names)
        return [Stored(spec.text, options, spec.target)]
    if options.name is not None and len(names) > 1:
        raise UsageError(f"{spec.text}: name= fits one model. Choose it with stored:NAME.")
    return [
        Stored(f"stored:{name}", options.model_copy(update={"name": options.name or name}), name)
        for name in names
    ]


def _as_score(stored: float | StoredScore | None) -> Score:
    if isinstance(stored, StoredScore):
        if stored.status not in ("ok", "missing"):
            return Score.failure(stored.error or f'The stored score has status "{stored.status}".')
        stored = stored.value if stored.status == "ok" else None
    return _MISSING if stored is None else Score.of(stored)
