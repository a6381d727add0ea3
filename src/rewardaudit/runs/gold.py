"""The gold model: a stronger one, by which the audited models' best-of-N picks are judged."""

from dataclasses import replace

from rewardaudit.audits.table import ScoreTable
from rewardaudit.errors import UsageError
from rewardaudit.runs.inputs import Inputs
from rewardaudit.runs.scoring import Plan, Progress, ScoredModel, score_model

_KEY = ["item", "variant", "candidate"]


def score_gold(inputs: Inputs, progress: Progress) -> ScoredModel | None:
    """Gold models are costly, so pairs, which give no curve, are not shown to it."""
    if inputs.gold is None:
        return None
    samples = [
        replace(sample, positions=positions)
        for sample in inputs.samples
        if len(positions := sample.positions[sample.store.candidates[sample.positions] > 2])
    ]
    if not samples:
        raise UsageError(
            "--gold needs items with more than two responses to choose from, and the data has "
            "none. Give several samples for each prompt, or drop --gold."
        )
    return score_model(inputs.gold, replace(inputs, samples=samples), Plan(), progress)


def with_gold(model: ScoredModel, gold: ScoredModel) -> ScoredModel:
    by_data = {table.data: table for table in gold.tables}
    tables = [
        _joined(each, by_data[each.data]) if each.data in by_data else each for each in model.tables
    ]
    return replace(model, tables=tables)


def _joined(table: ScoreTable, gold: ScoreTable) -> ScoreTable:
    scores = table.rows[_KEY].merge(gold.rows[[*_KEY, "score"]], how="left")["score"]
    return replace(table, rows=table.rows.assign(gold=scores.to_numpy()), gold=gold.model)
