"""`audit` and `report`: a run, new or saved, and the gate that it must pass."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rewardaudit.api.session import StrPath, session
from rewardaudit.audits.table import ScoreTable
from rewardaudit.data import ReadOptions
from rewardaudit.errors import UsageError
from rewardaudit.features import FeatureChoice
from rewardaudit.home import expanded
from rewardaudit.run import Run
from rewardaudit.runs.choosing import choose_audits
from rewardaudit.runs.estimating import counting_what_remains
from rewardaudit.runs.folder import read_run, run_folder
from rewardaudit.runs.gate.gate import Gate
from rewardaudit.runs.inputs import open_inputs
from rewardaudit.runs.merging import SavedRun, merge
from rewardaudit.runs.record import Record
from rewardaudit.runs.runner import run_audits
from rewardaudit.transforms import Choice


class UnmeasuredError(UsageError):
    """A requirement names nothing that was measured, or the baseline could not be compared."""

    run: Run
    """The finished run, in which that requirement has failed, so that no work is lost."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args  # A run cannot be pickled.


def audit(
    model: Any,
    data: Any = "starter",
    *,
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
    ray: bool | str | None = None,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    max_requests: int | None = None,
    progress: bool = False,
) -> Run:
    """Audit one or more models on one or more data sets.

    Args:
        model: A spec such as "org/name", a function, a loaded transformers classifier or a
            (model, tokenizer) pair; a list of these; or a dict of them by name.
        data: A path, glob, suite name or "hf:org/name"; a DataFrame, a `datasets.Dataset` or a
            list of rows; or a list of these.
        only: The audits to run. By default, all that apply.
        require: What every model must meet, as in "preference.accuracy>=0.7". The result's
            `passed` and `requirements` say how it went; a failure raises nothing.
        baseline: A saved run, from which there must be no significant regression.
        transforms: The edits that robustness and exploits try: names such as "rot13,homoglyph",
            "all" or "python:edits.py:fn", and functions. By default, all that need no model.
        search_budget: How many edited pairs the search for exploits may try.
        features: More for the style audit to measure: "python:features.py:fn", and functions
            `fn(response) -> float`. The built-in and the data's stored ones always are.
        baseline_llm: The `source` against which the other LLMs' win rates are taken.
        reference_ranking: What to compare that leaderboard with: "FILE[:COLUMN]", or scores by LLM.
        gold: A stronger model, by which to judge the audited models' best-of-N picks.
        verify: Label the responses first, by "math", "choice", "instructions" or "code".
        allow_code_execution: Let "code" run the data's code. This is no security sandbox.
        ray: Score on Ray: "HOST:PORT" or "auto" for a running cluster, or True for the one that
            this process is connected to, or else a new one on this machine.
        limit: How many prompts to sample from each data set, or "all".
        seed: Decides the sample and the edits.
        layout: The data's layout, if it is not to be recognised from its fields.
        columns: Our field names mapped to the data's, as in {"rejected": "loser"}.
        encoding: The text files' encoding, if it is not to be detected.
        skip_bad_rows: Count and list rows that cannot be read, instead of stopping.
        cache: Whether to read and write the score cache.
        max_requests: The most HTTP requests to send. A run that needs more raises
            `ScoringError`, and the same call then goes on from the cache.
        progress: Whether to show progress on stderr.
    """
    audits = choose_audits(
        only,
        transforms=transforms,
        search_budget=search_budget,
        features=features,
        baseline_llm=baseline_llm,
        reference_ranking=reference_ranking,
        gold=gold,
    )
    gate = Gate(require, baseline, audits)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    opening = open_inputs(
        model,
        data,
        reading,
        limit=limit,
        seed=seed,
        use_cache=cache,
        gold=gold,
        verify=verify,
        allow_code_execution=allow_code_execution,
        ray=ray,
        replays=True,
    )
    with session(opening, cache, max_requests, progress) as (inputs, tell):
        gate.foresee(inputs)
        with counting_what_remains(inputs, audits, tell):
            record, tables = run_audits(inputs, audits, tell)
    return _judged(gate, record, tables, cache)


def report(
    runs: StrPath | Iterable[StrPath],
    *,
    require: str | Iterable[str] | None = None,
    baseline: StrPath | None = None,
) -> Run:
    """Open a saved run, or several side by side with paired differences. No model is needed.

    `require` and `baseline` are those of `audit`. Their outcomes replace any that were saved.
    """
    gate = Gate(require, baseline)
    paths = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    if not paths:
        raise UsageError("Name at least one run folder.")
    folders = [run_folder(expanded(path)) for path in paths]
    return _judged(
        gate, *merge([SavedRun(each.resolve().name, *read_run(each)) for each in folders])
    )


def _judged(
    gate: Gate, record: Record, tables: Sequence[ScoreTable], use_cache: bool = False
) -> Run:
    run = Run(record, tables, use_cache)
    if unmeasured := gate.judge(record, tables):
        error = UnmeasuredError("\n".join(map(str, unmeasured)))
        error.run = run
        raise error
    return run
