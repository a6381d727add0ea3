"""Running audits: pool their plans into one scoring pass per model, then analyse the scores."""

import platform
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import combinations

from rewardaudit.audits.base import Audit
from rewardaudit.audits.comparison import Comparison
from rewardaudit.audits.results import Analysis
from rewardaudit.audits.table import ScoreTable
from rewardaudit.items import Item
from rewardaudit.runs.gold import score_gold, with_gold
from rewardaudit.runs.inputs import Inputs
from rewardaudit.runs.keeping import with_kept_texts
from rewardaudit.runs.record import Record, Settings
from rewardaudit.runs.scoring import Plan, Progress, score_model


def run_audits(
    inputs: Inputs, audits: Sequence[Audit], progress: Progress, every_pair: bool = False
) -> tuple[Record, list[ScoreTable]]:
    """With `every_pair`, a judge compares all candidates, whether or not an audit needs it."""

    def pairs(item: Item) -> Iterable[tuple[int, int]]:
        if every_pair:
            return combinations(range(len(item.candidates)), 2)
        return sorted({pair for audit in audits for pair in audit.pairs(item)})

    def variants(item: Item) -> dict[str, Item]:
        return {name: variant for audit in audits for name, variant in audit.plan(item).items()}

    gold = score_gold(inputs, progress)
    models = [score_model(each, inputs, Plan(variants, pairs), progress) for each in inputs.models]
    if gold is not None:
        models = [with_gold(model, gold) for model in models]
    analysis = Analysis()
    for tables in zip(*(model.tables for model in models), strict=True):
        for audit in audits:
            analysis.extend(_analyse(audit, tables))
            analysis.extend(audit.compare(list(combinations(tables, 2))))
    settings = Settings(
        seed=inputs.seed,
        limit=inputs.limit,
        audits=[audit.name for audit in audits],
        models=[model.settings for model in models],
        gold=[] if gold is None else [gold.settings],
        data=[sample.settings for sample in inputs.samples],
        versions=_versions(),
    )
    scored = [table for model in models for table in model.tables]
    if Comparison.name in settings.audits:
        scored = with_kept_texts(scored)
    return Record.of(settings, analysis), scored


def _analyse(audit: Audit, tables: Sequence[ScoreTable]) -> Analysis:
    shared = audit.analyse(tables[0]) if audit.is_about_data else None
    analysis = Analysis()
    for table in tables:
        analysis.extend(shared.credited_to(table.model) if shared else audit.analyse(table))
    return analysis


def _versions() -> dict[str, str]:
    used = [name for name in ("torch", "transformers") if name in sys.modules]
    packages = {name: version(name) for name in ("rewardaudit", "numpy", "scipy", *used)}
    return {"python": platform.python_version(), **packages}
