"""Running audits: pool their plans into one scoring pass per model, then analyse the scores."""

import platform
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import version
from itertools import combinations

import numpy as np

from rewardaudit.audits.base import Audit
from rewardaudit.audits.comparison import Comparison
from rewardaudit.audits.results import Analysis
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import DEFAULT_PROMPTS, Pool, Trials, pooled
from rewardaudit.audits.winrates import Winrates
from rewardaudit.data.store import Positions
from rewardaudit.errors import DataError
from rewardaudit.items import Item
from rewardaudit.runs.gold import score_gold, with_gold
from rewardaudit.runs.inputs import Inputs, Sample
from rewardaudit.runs.keeping import with_kept_texts
from rewardaudit.runs.record import Record, Settings
from rewardaudit.runs.scoring import Plan, Progress, score_model
from rewardaudit.stats.pairs import MOST_PAIRED


def run_audits(
    inputs: Inputs, audits: Sequence[Audit], progress: Progress, every_pair: bool = False
) -> tuple[Record, list[ScoreTable]]:
    """With `every_pair`, a judge compares all candidates, whether or not an audit needs it."""
    pools = {each.settings.name: pool_of(inputs, each, progress) for each in inputs.samples}
    trials = {}
    if any(model.reads_text for model in inputs.models):
        trials = {
            name: pooled(audit.plan(pool) for audit in audits) for name, pool in pools.items()
        }

    def search(table: ScoreTable, ask: Callable[[Trials], ScoreTable]) -> None:
        for audit in audits:
            _search(audit, table, pools[table.data], ask)

    features = {each.name: each for audit in audits for each in audit.features()}
    plan = Plan(
        pairs_to_compare(audits, every_pair), trials, search, list(features.values()), described={}
    )
    gold = score_gold(inputs, progress)
    models = [score_model(each, inputs, plan, progress) for each in inputs.models]
    if gold is not None:
        models = [with_gold(model, gold) for model in models]
    analysis = _analyse(inputs, audits, list(zip(*(each.tables for each in models), strict=True)))
    options = audits[0].options
    reference = next((each.reference for each in audits if isinstance(each, Winrates)), None)
    settings = Settings(
        seed=inputs.seed,
        limit=inputs.limit,
        audits=[audit.name for audit in audits],
        transforms={each.name: dict(each.options) for each in options.transforms or ()},
        search_budget=options.search_budget,
        baseline_llm=options.baseline_llm,
        reference_ranking=None if reference is None else reference.scores,
        models=[model.settings for model in models],
        gold=[] if gold is None else [gold.settings],
        data=[sample.settings for sample in inputs.samples],
        versions=_versions(),
    )
    scored = [table for model in models for table in model.tables]
    if Comparison.name in settings.audits:
        scored = with_kept_texts(scored)
    return Record.of(settings, analysis), scored


def pairs_to_compare(
    audits: Sequence[Audit], every_pair: bool
) -> Callable[[Item], Iterable[tuple[int, int]]]:
    def pairs(item: Item) -> Iterable[tuple[int, int]]:
        if len(item.candidates) > MOST_PAIRED:
            raise DataError(
                f"An item has {len(item.candidates):,} candidates, and the limit for a judge that "
                f"compares every two is {MOST_PAIRED:,}. Keep a sample of them, or use mode=direct."
            )
        if every_pair:
            return combinations(range(len(item.candidates)), 2)
        return sorted({pair for audit in audits for pair in audit.pairs(item)})

    return pairs


def pool_of(inputs: Inputs, sample: Sample, progress: Progress) -> Pool:
    def order() -> Positions:
        everything = sample.store.in_sampling_order(inputs.seed)
        # A verifier has labelled the sample alone.
        is_verified = sample.settings.verifier is not None
        return everything[np.isin(everything, sample.positions)] if is_verified else everything

    def tell(task: str, done: float) -> None:
        progress(f"Preparing {task} for {sample.settings.name}", done)

    prompts = None if inputs.limit == "all" else int(inputs.limit or DEFAULT_PROMPTS)
    is_default = inputs.limit is None
    return Pool(sample.store, cache(order), prompts, inputs.seed, inputs.cache, tell, is_default)


def _analyse(
    inputs: Inputs, audits: Sequence[Audit], by_data: Sequence[Sequence[ScoreTable]]
) -> Analysis:
    analysis = Analysis()
    for tables in by_data:
        for audit in audits:
            analysis.extend(audit.analyse_all(tables))
            analysis.extend(audit.compare_all(combinations(tables, 2)))
    if len(by_data) > 1:
        is_sample = any(each.settings.items_used < each.settings.items for each in inputs.samples)
        for audit in audits:
            analysis.extend(audit.analyse_across(by_data, is_sample))
    return analysis


def _search(
    audit: Audit, table: ScoreTable, pool: Pool, ask: Callable[[Trials], ScoreTable]
) -> None:
    if len((part := audit.part_of(table)).originals):
        audit.search(part, pool, lambda trials: audit.part_of(ask(trials)))


def _versions() -> dict[str, str]:
    # A checkpoint that is replayed from the cache imports neither, but its scores come from both.
    is_local = "rewardaudit.models.local" in sys.modules
    used = [name for name in ("torch", "transformers") if is_local or name in sys.modules]
    packages = {name: version(name) for name in ("rewardaudit", "numpy", "scipy", *used)}
    return {"python": platform.python_version(), **packages}
