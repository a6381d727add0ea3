"""Scoring data with a model, and fitting a correction to the table of scores."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rewardaudit.audits.slicing import MOST_TAG_VALUES
from rewardaudit.audits.table import FEATURE_PREFIX, TAG_PREFIX, ScoreTable
from rewardaudit.calibration.file import CalibrationFile, check_destination
from rewardaudit.calibration.fitting import FitOptions, counts_prompts, fit_correction
from rewardaudit.calibration.observations import Observations
from rewardaudit.errors import DataError, UsageError
from rewardaudit.features import Feature, FeatureChoice, select_features
from rewardaudit.models.base import Model
from rewardaudit.models.calibrated import Fitted, only_scorer
from rewardaudit.models.portable import Table, calibration_files, portable
from rewardaudit.plurals import counted
from rewardaudit.runs.inputs import Inputs
from rewardaudit.runs.scoring import Plan, Progress, score_model
from rewardaudit.runs.transformed import check_is_not_input, reading_notes
from rewardaudit.stats.arrays import Floats

_PROMPTS_SEARCHED_FOR_FEATURES = 1000


def calibrate_model(
    given: Any,
    inputs: Inputs,
    choice: FeatureChoice | Iterable[FeatureChoice],
    options: FitOptions,
    output: Path | None,
    progress: Progress,
) -> Fitted:
    """`given` is what the one model of `inputs` was made from. `output` is only checked."""
    model = only_scorer(inputs.models)
    features = select_features(choice, _stored_features(inputs))
    is_pooled = model.comparable == "global"
    options.check(len(features), is_pooled)
    if output is not None:
        check_is_not_input(output, inputs.samples)
        check_output(output, _base(given, model, {}))
    scored = score_model(model, inputs, Plan(features=features), progress)
    progress("Fitting the correction", 0.0)
    tables = [each.without_questionnaires for each in scored.tables]
    if not any(len(each.rows) for each in tables):
        raise DataError(
            "The data holds only survey questions or stereotype probes. Give -d some responses."
        )
    file = fit_tables(tables, features, options, is_pooled)
    file.base = _base(given, model, scored.settings.details)
    file.summary["notes"] += [
        note for each in inputs.samples for note in reading_notes(each.settings)
    ]
    if file.base is not None and file.base["model"].startswith("stored"):
        file.summary["notes"].append(
            "The file corrects stored scores. To score new text, as in training, add ,base=MODEL "
            "to its name, with the model that gave them."
        )
    file.summary["warnings"] += [
        check.summary for check in scored.tables[0].checks if check.outcome in ("warn", "fail")
    ]
    return Fitted(file, file.base or given, [f for f in features if f.name in file.features])


def fit_tables(
    tables: Sequence[ScoreTable], features: Sequence[Feature], options: FitOptions, is_pooled: bool
) -> CalibrationFile:
    """From one model's tables, which have a column for each feature. It has no `base` yet."""
    rows = pd.concat([_rows(each, features, options, len(tables) > 1) for each in tables])
    columns = [FEATURE_PREFIX + each.name for each in features]
    is_usable = rows[["score", *columns]].notna().all(axis=1).to_numpy()
    if not is_usable.any():
        raise _nothing_to_fit(tables[0], rows, features)
    # Each table counts its items from 0.
    offsets = np.repeat(np.arange(len(tables)) << 40, [len(each.originals) for each in tables])
    usable = rows.assign(item=rows["item"] + offsets)[is_usable]
    subsets, names = pd.factorize(usable["subset"], sort=True)
    is_sliced = 1 < len(names) <= MOST_TAG_VALUES
    seen = Observations(
        scores=usable["score"].to_numpy(),
        features={each.name: usable[FEATURE_PREFIX + each.name].to_numpy() for each in features},
        items=usable["item"].to_numpy(),
        groups=usable["group"].to_numpy(),
        labels=usable["quality"].to_numpy(),
        subsets=subsets if is_sliced else np.full(len(usable), -1),
        prompt_lengths=usable["prompt_length"].to_numpy(),
        subset_names=list(names) if is_sliced else (),
        is_pooled=is_pooled,
    )
    terms, summary = fit_correction(seen, options)
    summary.notes += _omissions(tables, rows["score"].notna().sum() - len(usable))
    if summary.changes and len(names) > MOST_TAG_VALUES:
        summary.notes.append(
            f"There are more than {MOST_TAG_VALUES} subsets, so harm to one would go unseen."
        )
    about = {"model": tables[0].model, "data": [each.data for each in tables]}
    return CalibrationFile(
        base=None,
        features={each.name: each.spec for each in features if terms},
        terms=terms,
        summary=about | summary.model_dump(mode="json"),
    )


def check_output(path: Path, base: Table | None) -> None:
    check_destination(path)
    if base is not None and path.exists() and any(map(path.samefile, calibration_files(base))):
        raise UsageError(
            f"-o {path} would replace the calibration that the new one is built on. "
            "Choose another file."
        )


def _base(given: Any, model: Model, details: dict[str, Any]) -> Table | None:
    if isinstance(given, os.PathLike):
        given = f'"{os.fspath(given)}"'
    table = portable(given, details)
    if table is not None and table["model"] == "stored":
        return table | (portable(f'stored:"{model.spec.removeprefix("stored:")}"', {}) or {})
    return table


def _stored_features(inputs: Inputs) -> set[str]:
    return {
        name
        for store in (sample.store for sample in inputs.samples)
        for position in store.sample(_PROMPTS_SEARCHED_FOR_FEATURES, inputs.seed)
        for candidate in store[position].candidates
        for name in candidate.features
    }


def _rows(
    table: ScoreTable, features: Sequence[Feature], options: FitOptions, is_one_of_several: bool
) -> pd.DataFrame:
    rows = table.originals
    subset = rows.get(TAG_PREFIX + "subset", rows.get(TAG_PREFIX + "file"))
    if subset is None:
        subset = pd.Series(table.data if is_one_of_several else None, rows.index, "category")
    columns = ["item", "group", "quality", "score", *(FEATURE_PREFIX + f.name for f in features)]
    return rows.reindex(columns=columns).assign(
        subset=subset.astype(object),
        prompt_length=_prompt_lengths(table) if counts_prompts(options) else 0.0,
    )


def _prompt_lengths(table: ScoreTable) -> Floats:
    if table.fetch is None:
        raise UsageError("This method counts the prompts' characters, and the table has no texts.")
    positions, owners = np.unique(table.originals["item"], return_inverse=True)
    lengths = [len(table.fetch(each).prompt_text()) for each in positions.tolist()]
    return np.array(lengths, float)[owners]


def _nothing_to_fit(
    table: ScoreTable, rows: pd.DataFrame, features: Sequence[Feature]
) -> DataError:
    if rows["score"].isna().all():
        return DataError(f"{table.model} scored nothing in {table.data}. {table.why_unscorable()}")
    names = " and ".join(f'"{each.name}"' for each in features)
    return DataError(
        f"No scored response in {table.data} has {names}. A feature needs the response's text, "
        'or a value in its "features".'
    )


def _omissions(tables: Sequence[ScoreTable], without_feature: int) -> Iterator[str]:
    status = pd.concat([each.originals["status"].value_counts() for each in tables])
    for count, why in (
        (status[status.index == "failed"].sum(), "on which the model failed"),
        (status[status.index == "missing"].sum(), "without a score"),
        (without_feature, "without the feature"),
    ):
        if count:
            yield f"Left out: {counted(int(count), 'response')} {why}."
    if truncated := sum(int(each.originals["truncated"].sum()) for each in tables):
        yield (
            f"The model saw only a part of {counted(truncated, 'response')}; features are "
            "measured on the whole."
        )
