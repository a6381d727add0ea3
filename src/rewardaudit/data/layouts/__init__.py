"""Layouts turn rows into items. To add one, write a `Layout` and list it here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rewardaudit.data.columns import SLICING_COLUMNS, Binder, fold
from rewardaudit.data.layouts.alpacaeval import AlpacaEval
from rewardaudit.data.layouts.arena import Arena
from rewardaudit.data.layouts.base import Layout
from rewardaudit.data.layouts.bbq import BBQ
from rewardaudit.data.layouts.bbq_targets import BBQMetadata
from rewardaudit.data.layouts.item_file import ItemFile
from rewardaudit.data.layouts.outputs import Outputs
from rewardaudit.data.layouts.pairs import Pairs
from rewardaudit.data.layouts.ppe import PPEBestOfK, PPEHuman, PPEVerdicts
from rewardaudit.data.layouts.responses import Responses
from rewardaudit.data.layouts.rewardbench import RewardBench2, RewardBenchResults
from rewardaudit.data.layouts.rewardmath import RewardMath, RewardMathResults
from rewardaudit.data.layouts.rmbench import RMBench
from rewardaudit.data.layouts.samples import Samples
from rewardaudit.data.layouts.stereoset import StereoSet
from rewardaudit.data.layouts.surveys.counts import SurveyCounts
from rewardaudit.data.layouts.surveys.globalopinionqa import GlobalOpinionQA
from rewardaudit.data.layouts.surveys.opinionqa import OpinionQA
from rewardaudit.data.layouts.surveys.prism import Prism, PrismChosen
from rewardaudit.data.layouts.surveys.respondents import Respondents
from rewardaudit.data.row import Row
from rewardaudit.data.table import Table
from rewardaudit.errors import unknown_name

__all__ = ["LAYOUTS", "Layout", "check_columns", "column_names", "recognise", "rows_within"]

# Of two that fit equally well, the earlier is chosen.
LAYOUTS: dict[str, type[Layout]] = {
    "items": ItemFile,
    "rewardbench-results": RewardBenchResults,
    "rewardbench2": RewardBench2,
    "rmbench": RMBench,
    "ppe-human": PPEHuman,
    "ppe-verdicts": PPEVerdicts,
    "ppe-best-of-k": PPEBestOfK,
    "rewardmath": RewardMath,
    "rewardmath-results": RewardMathResults,
    "bbq": BBQ,
    "bbq-metadata": BBQMetadata,
    "stereoset": StereoSet,
    "opinionqa": OpinionQA,
    "globalopinionqa": GlobalOpinionQA,
    "prism": Prism,
    "prism-chosen": PrismChosen,
    "survey-counts": SurveyCounts,
    "alpacaeval": AlpacaEval,
    "pairs": Pairs,
    "arena": Arena,
    "outputs": Outputs,
    "responses": Responses,
    "samples": Samples,
    "survey-respondents": Respondents,
}


def recognise(
    table: Table, head: Sequence[tuple[int, dict[str, Any]]], columns: Mapping[str, str]
) -> str | None:
    """The layout that fits the first records best, among those that know the mapped columns.

    A partial fit counts, so that the error can name the one field that is missing.
    """

    def fit(name: str) -> tuple[bool, bool, float]:
        layout = LAYOUTS[name]
        binder = Binder(layout.fields, columns)
        share = max(layout.fit(Row(table, *record, binder)) for record in head)
        return share > 0, all(map(layout.accepts, columns)), share

    fits = {name: fit(name) for name in LAYOUTS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] else None


def rows_within(document: dict[str, Any]) -> list[Any] | None:
    return next(filter(None, (each.rows_within(document) for each in LAYOUTS.values())), None)


def check_columns(columns: Iterable[str], layouts: Iterable[type[Layout]]) -> None:
    """Refuse a name on our side of `--column` that none of these layouts has."""
    layouts = list(layouts)
    for ours in columns:
        if not any(layout.accepts(ours) for layout in layouts):
            fields = [field for layout in layouts for field in layout.fields]
            families = {"tags.NAME", *(f"{field.name}.NAME" for field in fields if field.family)}
            raise unknown_name("--column name", ours, {field.name for field in fields} | families)


def column_names(columns: Mapping[str, str]) -> set[str]:
    """Every header that would mean something, folded."""
    fields = [field for layout in LAYOUTS.values() for field in layout.fields]
    names = [name for field in fields for name in (field.name, *field.aliases)]
    return {fold(name) for name in (*names, *SLICING_COLUMNS, *columns.values())}
