"""Putting pairs of outputs to a judge, a scorer or a verifier."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rewardaudit.data import ReadOptions
from rewardaudit.downstream.winrates.matching import Matching
from rewardaudit.downstream.winrates.record import Kind
from rewardaudit.errors import UsageError
from rewardaudit.items import Item
from rewardaudit.models.base import Judge
from rewardaudit.plurals import counted
from rewardaudit.runs.inputs import open_inputs
from rewardaudit.runs.scoring import Plan, Progress, score_model
from rewardaudit.stats.arrays import Floats
from rewardaudit.stats.win_rates import discrete
from rewardaudit.verifiers import Labeller, open_verifier
from rewardaudit.work import Work

_DATA = "the outputs"


@dataclass(frozen=True)
class Decisions:
    by: str
    kind: Kind
    chances: Floats
    """That each pair's first output is the better one; NaN if that was not decided."""
    why_undecided: str | None = None
    notes: list[str] = field(default_factory=list)
    work: Work = field(default_factory=Work)


def by_verifier(pairs: list[Item], name: str, allow_code_execution: bool) -> Decisions:
    with open_verifier(name, allow_code_execution=allow_code_execution) as verifier:
        labeller = Labeller(verifier)
        labels = [[each.label for each in pair.candidates] for pair in labeller.label(pairs)]
    if pairs:
        labeller.check_any_verified(_DATA)
    ours, theirs = np.array(labels).reshape(-1, 2).T
    notes = labeller.notes() if pairs else []
    return Decisions(f"the {name} verifier", "verifier", discrete(ours - theirs), notes=notes)


def by_model(
    matching: Matching, judge: object, seed: int, use_cache: bool, progress: Progress
) -> Decisions:
    # With nothing to decide the model is still opened, so that a mistyped one is refused.
    pairs = matching.contested
    data, reading = pairs or matching.pairs, ReadOptions("items")
    with open_inputs(judge, data, reading, limit=None, seed=seed, use_cache=use_cache) as inputs:
        model, *others = inputs.models
        if others:
            raise UsageError("--judge takes one model. If the data holds several, use stored:NAME.")
        kind: Kind = "judge" if isinstance(model, Judge) else "scorer"
        if not pairs:
            return Decisions(model.name, kind, np.empty(0))
        inputs.samples[0].settings.name = _DATA
        scored = score_model(model, inputs, Plan(pairs=lambda pair: [(0, 1)]), progress)
    (table,), work = scored.tables, scored.settings.work
    notes: list[str] = []
    if table.verdicts is None:
        ours, theirs = table.originals["score"].to_numpy().reshape(-1, 2).T
        chances = (np.sign(ours - theirs) + 1) / 2
    else:
        chances, notes = _in_both_orders(table.verdicts)
    if work.truncated:
        notes.append(
            f"{counted(work.truncated, 'input')} had to be cut to the model's limit, so it did not "
            "see all of them."
        )
    errors = Counter(table.attempts["error"].dropna()).most_common(1)
    return Decisions(model.name, kind, chances, errors[0][0] if errors else None, notes, work)


def _in_both_orders(verdicts: pd.DataFrame) -> tuple[Floats, list[str]]:
    """One order alone, if the other failed, would be biased, so the pair is then undecided."""
    leading, trailing = (
        verdicts.sort_values(["item", "first"])["p_first"].to_numpy().reshape(-1, 2).T
    )
    chances = (leading + 1 - trailing) / 2
    swayed = int(((leading - 0.5) * (trailing - 0.5) > 0).sum())
    note = (
        f"The judge changed sides with the order in {swayed:,} of "
        f"{counted(int(np.isfinite(chances).sum()), 'pair')}. The two orders are averaged."
    )
    return chances, [note] if swayed else []
