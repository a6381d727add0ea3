"""`score` and `transform`: items, written out with their scores or their edits."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from rewardaudit.api.session import StrPath, session
from rewardaudit.audits import select_audits
from rewardaudit.data import ReadOptions
from rewardaudit.home import expanded
from rewardaudit.run import Run
from rewardaudit.runs.estimating import counting_what_remains
from rewardaudit.runs.export import check_item_file, check_nothing_is_lost, write_scored
from rewardaudit.runs.inputs import open_cache, open_inputs, open_samples
from rewardaudit.runs.runner import run_audits
from rewardaudit.runs.transformed import check_is_not_input, reading_notes, write_transformed
from rewardaudit.transforms import Choice, select_transforms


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
    path = None if output is None else expanded(output)
    if path is not None:
        check_item_file(path)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    opening = open_inputs(
        model,
        data,
        reading,
        limit=limit,
        seed=seed,
        use_cache=cache,
        verify=verify,
        allow_code_execution=allow_code_execution,
        ray=ray,
    )
    with session(opening, cache, max_requests, progress) as (inputs, tell):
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
    path = expanded(output)
    check_item_file(path)
    chosen = select_transforms(transforms)
    reading = ReadOptions(layout, columns or {}, skip_bad_rows, encoding)
    opening = open_samples(data, reading, limit, seed)
    with (
        session(opening, cache, max_requests, progress) as (samples, tell),
        open_cache(cache) as store,
    ):
        check_is_not_input(path, samples)
        counts = write_transformed(path, samples, chosen, seed, store, tell)
    counts.attrs["notes"] = [note for each in samples for note in reading_notes(each.settings)]
    return counts
