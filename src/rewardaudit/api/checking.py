"""`doctor`: whether a model is being read correctly."""

from collections.abc import Mapping
from typing import Any

from rewardaudit.api.session import session
from rewardaudit.audits.setup import Doctor
from rewardaudit.data import ReadOptions
from rewardaudit.errors import UsageError
from rewardaudit.run import Run
from rewardaudit.runs.inputs import open_inputs
from rewardaudit.runs.runner import run_audits


def doctor(
    model: Any,
    data: Any = "starter",
    *,
    against: Any = None,
    limit: int | str | None = 20,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    max_requests: int | None = None,
    progress: bool = False,
) -> Run:
    """Check that a model is being read correctly. `to_dict()["checks"]` lists every check.

    `against` is another route to the same model, which should give the same scores. The other
    arguments are those of `audit`.
    """
    models = [model] if against is None else [model, against]
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    opening = open_inputs(models, data, reading, limit=limit, seed=seed, use_cache=cache)
    with session(opening, cache, max_requests, progress) as (inputs, tell):
        if len(inputs.models) > len(models):
            raise UsageError("The data holds several stored models. Choose one with stored:NAME.")
        return Run(*run_audits(inputs, [Doctor()], tell))
