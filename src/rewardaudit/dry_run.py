"""The library's counterpart of `--dry-run`."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from rewardaudit.api import StrPath
from rewardaudit.costs import Forecast
from rewardaudit.data import ReadOptions
from rewardaudit.engine.unfetched import leaving_weights_on_the_hub
from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.features import FeatureChoice
from rewardaudit.llm.cap import capped
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.runs.choosing import choose_audits
from rewardaudit.runs.estimating import estimate_audits
from rewardaudit.runs.estimating.record import Amounts, Costing
from rewardaudit.runs.estimating.stand_ins import label_by_turns
from rewardaudit.runs.gate.gate import Gate
from rewardaudit.runs.inputs import open_inputs
from rewardaudit.transforms import Choice
from rewardaudit.verifiers import open_verifier

_COMMANDS = ("audit", "score")


class Estimate:
    """The result of `estimate`."""

    def __init__(self, costing: Costing) -> None:
        self._costing = costing

    @property
    def rows(self) -> pd.DataFrame:
        """A row per model and part of the work. `kind` is "planned" or "at most"."""
        columns = ["model", "part", "kind", *Amounts.model_fields]
        return pd.DataFrame([row.model_dump() for row in self._costing.rows], columns=columns)

    @property
    def notes(self) -> list[str]:
        """What was assumed, and what was left out."""
        return list(self._costing.notes)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the planned `total` and the sum `at_most` as well."""
        return self._costing.model_dump(mode="json")

    def __repr__(self) -> str:
        return f"Estimate({', '.join(f'{name}={value}' for name, value in self._costing.total)})"


def estimate(
    model: Any,
    data: Any = "starter",
    *,
    command: str = "audit",
    only: str | Iterable[str] | None = None,
    require: str | Iterable[str] | None = None,
    baseline: StrPath | None = None,
    transforms: Choice | Iterable[Choice] | None = None,
    search_budget: int | None = None,
    features: FeatureChoice | Iterable[FeatureChoice] | None = None,
    baseline_llm: str | None = None,
    reference_ranking: StrPath | Mapping[str, float] | None = None,
    gold: Any = None,
    verify: str | None = None,
    allow_code_execution: bool = False,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    progress: bool = False,
) -> Estimate:
    """Count the sequences, tokens, requests and time of a run, without scoring or sending anything.

    `command` is "audit" or "score". The other arguments are those of `audit`.
    """
    if command not in _COMMANDS:
        raise unknown_name("command", command, _COMMANDS)
    if command == "score" and only is not None:
        raise UsageError('"score" runs no audits. Leave out only=.')
    audits = choose_audits(
        [] if command == "score" else only,
        transforms=transforms,
        search_budget=search_budget,
        features=features,
        baseline_llm=baseline_llm,
        reference_ranking=reference_ranking,
        gold=gold,
    )
    if verify is not None:
        open_verifier(verify, allow_code_execution=allow_code_execution)
    gate = Gate(require, baseline, audits)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    forecast = Forecast(keeps=cache)
    with (
        capped(0, use_cache=True),  # Whatever a model does, no request can leave.
        leaving_weights_on_the_hub(),
        showing_progress(progress) as tell,
        open_inputs(
            model, data, reading, limit=limit, seed=seed, use_cache=cache, gold=gold
        ) as inputs,
    ):
        gate.foresee(inputs)
        if verify is not None:
            for sample in inputs.samples:
                label_by_turns(sample, verify, forecast)
        return Estimate(estimate_audits(inputs, audits, forecast, tell, command == "score"))
