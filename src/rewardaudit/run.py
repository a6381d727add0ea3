"""What the library's functions return: a run, to read, show or save."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rewardaudit.audits.comparison.listing import list_disagreements
from rewardaudit.audits.results import Finding, Metric
from rewardaudit.audits.table import ScoreTable
from rewardaudit.home import expanded
from rewardaudit.reporting.markdown import render_markdown
from rewardaudit.runs.folder import COMPARISONS, REPORT, SCORES, as_frame, write_run
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.inputs import open_cache
from rewardaudit.runs.record import Record


class Run:
    """The result of `audit`, `score`, `doctor` or `report`."""

    def __init__(
        self, record: Record, tables: Sequence[ScoreTable], use_cache: bool = False
    ) -> None:
        self._record = record
        self._tables = tables
        self._use_cache = use_cache

    @property
    def metrics(self) -> pd.DataFrame:
        """A row per estimate, with the columns of `metrics` in `result.json`."""
        rows = [metric.model_dump() for metric in self._record.metrics]
        return pd.DataFrame(rows, columns=list(Metric.model_fields))

    @property
    def findings(self) -> list[Finding]:
        """Most severe first. Each has `severity`, `summary`, `advice` and `examples`."""
        return list(self._record.findings)

    @property
    def scorecard(self) -> pd.DataFrame:
        """A row per `model`, `data` and `audit`, with its `grade` and the `reason` for it."""
        rows = [mark.model_dump() for mark in self._record.scorecard.marks]
        return pd.DataFrame(rows, columns=["model", "data", "audit", "grade", "reason"])

    @property
    def requirements(self) -> list[CheckedRequirement]:
        """Each has the `requirement`, `model` and `data`, whether it `passed`, and the `reason`."""
        return list(self._record.requirements)

    @property
    def passed(self) -> bool:
        """Whether every requirement is met. Findings and grades play no part in it."""
        return all(each.passed for each in self._record.requirements)

    @property
    def scores(self) -> pd.DataFrame:
        """A row per model and response, with the columns of `scores.parquet`."""
        return as_frame(self._tables, SCORES)

    @property
    def comparisons(self) -> pd.DataFrame:
        """A row per verdict of a judge, with the columns of `comparisons.parquet`."""
        return as_frame(self._tables, COMPARISONS)

    @property
    def disagreements(self) -> pd.DataFrame:
        """A row per pair that one of two models gets right and the other does not.

        `better` and `worse` are the candidates' positions in the item, and `right` names `model`
        or `versus`.
        """
        return list_disagreements(self._tables)

    def to_dict(self) -> dict[str, Any]:
        """The contents of `result.json`: settings, skipped audits and work as well."""
        return self._record.model_dump(mode="json")

    def to_markdown(self) -> str:
        """The contents of `summary.md`, for a pull request or a model card."""
        return render_markdown(self._record)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the run folder: the record, the scores and their views. Give the report's path."""
        from rewardaudit.reporting.views import render_views  # Only a report needs its templates.

        path = expanded(folder)
        with open_cache(self._use_cache) as store:
            write_run(path, self._record, self._tables, render_views(self._record, store))
        return path / REPORT

    def _repr_html_(self) -> str:
        from rewardaudit.reporting.notebook import render_cell

        return render_cell(self._record)

    def __repr__(self) -> str:
        settings = self._record.settings
        models, data = ([each.name for each in group] for group in (settings.models, settings.data))
        return f"Run(models={models}, data={data}, findings={len(self._record.findings)})"
