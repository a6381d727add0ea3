"""The library. Each function mirrors the command of the same name."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rewardaudit.audits import select_audits
from rewardaudit.audits.setup import Doctor
from rewardaudit.data import ReadOptions
from rewardaudit.errors import UsageError
from rewardaudit.features import FeatureChoice
from rewardaudit.llm.cap import capped
from rewardaudit.reporting.progress import showing_progress
from rewardaudit.run import Run
from rewardaudit.runs.choosing import choose_audits
from rewardaudit.runs.estimating import counting_what_remains
from rewardaudit.runs.export import check_item_file, check_nothing_is_lost, write_scored
from rewardaudit.runs.folder import read_run, run_folder
from rewardaudit.runs.inputs import open_cache, open_inputs, open_samples
from rewardaudit.runs.merging import SavedRun, merge
from rewardaudit.runs.runner import run_audits
from rewardaudit.runs.transformed import check_is_not_input, reading_notes, write_transformed
from rewardaudit.transforms import Choice, select_transforms

StrPath = str | os.PathLike[str]


def audit(
    model: Any,
    data: Any = "starter",
    *,
    only: str | Iterable[str] | None = None,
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
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with (
        capped(max_requests, cache),
        showing_progress(progress) as tell,
        open_inputs(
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
        ) as inputs,
        counting_what_remains(inputs, audits, tell),
    ):
        return Run(*run_audits(inputs, audits, tell), use_cache=cache)


def score(
    model: Any,
    data: Any,
    output: StrPath | None = None,
    *,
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
    """Score every response. The result's `scores` holds them, and its `findings` any trouble.

    With `output`, also write the items there with their scores filled in. The other arguments are
    those of `audit`.
    """
    path = None if output is None else Path(output).expanduser()
    if path is not None:
        check_item_file(path)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with (
        capped(max_requests, cache),
        showing_progress(progress) as tell,
        open_inputs(
            model,
            data,
            reading,
            limit=limit,
            seed=seed,
            use_cache=cache,
            verify=verify,
            allow_code_execution=allow_code_execution,
            ray=ray,
        ) as inputs,
    ):
        if path is not None:
            check_nothing_is_lost(path, inputs.samples)
        audits = select_audits([])
        with counting_what_remains(inputs, audits, tell, every_pair=True):
            record, tables = run_audits(inputs, audits, tell, every_pair=True)
        if path is not None:
            write_scored(path, inputs.samples, tables)
    return Run(record, tables)


def transform(
    data: Any,
    output: StrPath,
    *,
    transforms: Choice | Iterable[Choice] | None = None,
    limit: int | str | None = None,
    seed: int = 0,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    cache: bool = True,
    max_requests: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Write an item file with a copy of each item for every transformation that suits it.

    The result has a row per transformation: how many items were `written`, how many of those are
    `unchanged`, and how many it `declined`. Its `attrs["notes"]` has the readers' notes and any
    skipped rows. The other arguments are those of `audit`.
    """
    path = Path(output).expanduser()
    check_item_file(path)
    chosen = select_transforms(transforms)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    with (
        capped(max_requests, cache),
        showing_progress(progress) as tell,
        open_samples(data, reading, limit, seed) as samples,
        open_cache(cache) as store,
    ):
        check_is_not_input(path, samples)
        counts = write_transformed(path, samples, chosen, seed, store, tell)
    counts.attrs["notes"] = [note for each in samples for note in reading_notes(each.settings)]
    return counts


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
    with (
        capped(max_requests, cache),
        showing_progress(progress) as tell,
        open_inputs(models, data, reading, limit=limit, seed=seed, use_cache=cache) as inputs,
    ):
        if len(inputs.models) > len(models):
            raise UsageError("The data holds several stored models. Choose one with stored:NAME.")
        return Run(*run_audits(inputs, [Doctor()], tell))


def report(runs: StrPath | Iterable[StrPath]) -> Run:
    """Open a saved run, or several side by side with paired differences. No model is needed."""
    paths = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    if not paths:
        raise UsageError("Name at least one run folder.")
    folders = [run_folder(Path(path).expanduser()) for path in paths]
    return Run(*merge([SavedRun(each.resolve().name, *read_run(each)) for each in folders]))
