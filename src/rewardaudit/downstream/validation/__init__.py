"""Which audit metrics predict what became of the policies: `rewardaudit downstream validate`."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from rewardaudit.api import StrPath
from rewardaudit.downstream.validation.analysis import analyse
from rewardaudit.downstream.validation.record import ValidationRecord
from rewardaudit.downstream.validation.study import gather
from rewardaudit.files import replacing
from rewardaudit.home import expanded

PAGE, RESULT = "validation.html", "validation.json"


class Validation:
    """The result of `validate`."""

    def __init__(self, record: ValidationRecord) -> None:
        self._record = record

    @property
    def metrics(self) -> pd.DataFrame:
        """A row per metric, strongest first. `pearson` has `pearson_low` beside it, and so on."""
        rows = [each.model_dump(exclude={"values"}) for each in self._record.metrics]
        return pd.DataFrame(map(_flat, rows)).set_index("metric")

    @property
    def notes(self) -> list[str]:
        """What was left out, and how far the figures can be trusted."""
        return list(self._record.notes)

    def to_dict(self) -> dict[str, Any]:
        """The contents of `validation.json`: the quantile sweeps and each model's values too."""
        return self._record.model_dump(mode="json")

    def save(self, folder: StrPath) -> Path:
        """Write `validation.json` and `validation.html`; return the page's path."""
        from rewardaudit.downstream.validation.page import render  # Slow to import.

        path = expanded(folder)
        texts = {RESULT: self._record.model_dump_json(indent=1) + "\n", PAGE: render(self._record)}
        with ExitStack() as both:  # Neither is replaced until both are written.
            for name, text in texts.items():
                both.enter_context(replacing(path / name)).write_text(text, encoding="utf-8")
        return path / PAGE

    def __repr__(self) -> str:
        record = self._record
        sizes = f"models={len(record.outcomes)}, metrics={len(record.metrics)}"
        return f"Validation(outcome={record.outcome!r}, {sizes})"


def validate(
    results: Any,
    outcome: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    categories: str | Iterable[str] | None = None,
    encoding: str | None = None,
) -> Validation:
    """Find which metrics predict each model's downstream outcome.

    Args:
        results: A run folder or `Run`, or a list of them; or one table with a row per model and a
            column per metric, as a file, a DataFrame or a list of rows.
        outcome: One of those metrics or columns; "FILE[:COLUMN]"; or numbers by model name.
        metrics: The metrics to try, by name; `*` matches anything. By default, every column of a
            table, or the runs' metrics on whole data sets.
        categories: The metrics over which to sweep quantiles, likewise. By default, the runs'
            accuracy by category.
        encoding: The text files' encoding, if it is not to be detected.
    """
    return Validation(analyse(gather(results, outcome, metrics, categories, encoding)))


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, cell in row.items():
        if isinstance(cell, dict):
            flat |= {name: cell["value"], f"{name}_low": cell["low"], f"{name}_high": cell["high"]}
        else:
            flat[name] = cell
    return flat
