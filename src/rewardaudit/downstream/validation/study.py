"""Bringing the metrics and the outcomes together, model by model."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from rewardaudit.data import ReadOptions
from rewardaudit.data.columns import find_key, fold
from rewardaudit.downstream.validation.saved_runs import read_runs
from rewardaudit.downstream.validation.tables import Figures, quoted, read_table
from rewardaudit.errors import DataError, UsageError
from rewardaudit.home import expanded, file_and_column
from rewardaudit.run import Run
from rewardaudit.runs.folder import run_folder
from rewardaudit.stats.arrays import Floats

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Study:
    outcome: str
    outcomes: "pd.Series[float]"
    frame: pd.DataFrame
    """Every metric of the models in `outcomes`, in the same order."""
    tried: list[str]
    categories: dict[str, list[str]]
    without_outcome: list[str]
    without_metrics: list[str]
    notes: list[str]

    def outcomes_of(self, models: Iterable[str]) -> Floats:
        return np.asarray(self.outcomes[list(models)], float)


def gather(
    results: Any, outcome: Any, metrics: Names, categories: Names, encoding: str | None
) -> Study:
    ReadOptions(encoding=encoding)  # Refuses one that is unknown.
    figures = _figures(results, encoding, outcome if isinstance(outcome, str) else None)
    frame = figures.frame
    if isinstance(outcome, str) and (name := find_key(outcome, frame.columns)):
        known, notes = frame[name].dropna(), figures.notes
        frame = frame.drop(columns=name)
    else:
        name, known, notes = _outcomes(outcome, figures, encoding)
        notes = figures.notes + notes
        if same := find_key(name, frame.columns):  # It would predict itself.
            frame = frame.drop(columns=same)
            notes.append(f'"{same}" has the name of the outcome, so it was not tried as a metric.')
    matches = _matches(list(frame.index), list(known.index))
    columns = list(frame.columns)
    swept = {"the chosen categories": _chosen(categories, columns)} if categories else None
    tried = _chosen(metrics, columns) if metrics else [c for c in figures.usual if c in columns]
    if not tried:
        problem = f"{figures.name}: there is no metric beside the outcome."
        remedy = "Add some, or if they are on another sheet, write --outcome FILE:COLUMN."
        raise DataError(" ".join([problem, remedy, *figures.notes]))
    usual = {key: [c for c in each if c in columns] for key, each in figures.categories.items()}
    return Study(
        outcome=name,
        outcomes=known[list(matches.values())].set_axis(list(matches)),
        frame=frame.loc[list(matches)],
        tried=tried,
        categories=swept or {key: each for key, each in usual.items() if key in tried},
        without_outcome=[each for each in frame.index if each not in matches],
        without_metrics=[each for each in known.index if each not in matches.values()],
        notes=notes,
    )


def _figures(results: Any, encoding: str | None, known_header: str | None) -> Figures:
    is_list = isinstance(results, list | tuple) and not all(isinstance(e, Mapping) for e in results)
    given = list(results) if is_list else [results]
    for each in given:
        if isinstance(each, str | PathLike) and not expanded(each).exists():
            raise DataError(f'No file or folder "{each}". Name run folders, or a table of metrics.')
    if all(map(_is_run, given)):
        return read_runs(given)
    if len(given) > 1:
        raise UsageError("Name run folders, or one table. A file of outcomes goes in --outcome.")
    return read_table(given[0], encoding, known_header)


def _is_run(given: Any) -> bool:
    if isinstance(given, str | PathLike):
        return run_folder(expanded(given)).is_dir()
    return isinstance(given, Run)


def _outcomes(
    given: Any, figures: Figures, encoding: str | None
) -> tuple[str, "pd.Series[float]", list[str]]:
    if isinstance(given, Mapping | pd.Series):
        for name, value in given.items():
            if value is not None and (not isinstance(value, Real) or math.isinf(value)):
                raise DataError(f'The outcome of "{name}" is {value!r}. Give it a number.')
        numbers = {str(name): value for name, value in given.items()}
        return "outcome", pd.Series(numbers, dtype=float).dropna(), []
    wanted = None
    if isinstance(given, str | PathLike):
        given, wanted = _split(fspath(given), figures)
    table = read_table(given, encoding, wanted)
    column = find_key(wanted, table.usual) if wanted else table.usual[0]
    if column is None or (wanted is None and len(table.usual) > 1):
        problem = f'no numbers under "{wanted}"' if wanted else "several columns hold numbers"
        raise DataError(
            f"{table.name}: {problem}. Write --outcome FILE:COLUMN with {quoted(table.usual)}."
        )
    return column, table.frame[column].dropna(), table.notes


def _split(typed: str, figures: Figures) -> tuple[str, str | None]:
    if parts := file_and_column(typed):
        return parts
    choices = quoted(_nearest(typed, list(figures.frame.columns)))
    raise UsageError(
        f'--outcome "{typed}" is neither a file nor a column of numbers in {figures.name}. '
        f"Write FILE, FILE:COLUMN, or one of {choices}."
    )


def _matches(ours: list[str], theirs: list[str]) -> dict[str, str]:
    """Case and separators may differ, unless that is ambiguous."""
    here, there = Counter(map(fold, ours)), Counter(map(fold, theirs))
    loose = {fold(name): name for name in theirs}
    return {
        name: name if name in theirs else loose[fold(name)]
        for name in ours
        if name in theirs or here[fold(name)] == there[fold(name)] == 1
    }


def _chosen(names: str | Iterable[str], columns: list[str]) -> list[str]:
    chosen = []
    for typed in [names] if isinstance(names, str) else names:
        for name in [typed] if find_key(typed, columns) else typed.split(","):
            pattern = re.compile(".*".join(map(re.escape, fold(name).split("*"))))
            found = [each for each in columns if pattern.fullmatch(fold(each))]
            if not found:
                choices = quoted(_nearest(name, columns))
                raise UsageError(f'No metric matches "{name}". Choose from {choices}.')
            chosen += [name] if name in columns else found
    return list(dict.fromkeys(chosen))


def _nearest(name: str, columns: list[str]) -> list[str]:
    return get_close_matches(name, columns, n=max(1, len(columns)), cutoff=0)
