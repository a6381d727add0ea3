"""Signs of a misread model in its scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rewardaudit.audits.table import ScoreTable
from rewardaudit.models.examination import Check

_FEWEST_ITEMS = 5
_FEWEST_VALUES = 16
_MOSTLY = 0.5
_MATERIAL_TIES = 0.01
_NEAR_A_BOUND = 1e-3
_MATERIAL_SATURATION = 0.2


def output_checks(table: ScoreTable) -> Iterator[Check]:
    """Those that there are enough scores for."""
    if table.verdicts is not None:
        yield from _judge_responds(table.verdicts["p_first"].dropna())
        return
    rows = table.originals.loc[table.originals["status"] == "ok", ["item", "text_hash", "score"]]
    # Equal texts tie for a good reason. Without texts, there is no telling.
    rows = rows[(rows["text_hash"] == 0) | ~rows.duplicated(["item", "text_hash"])]
    counts = rows.groupby("item")["score"].agg(["size", "nunique"]).query("size > 1")
    if len(counts) >= _FEWEST_ITEMS:
        yield _scorer_responds(counts)
        yield _precision(rows["score"].unique(), (counts["nunique"] < counts["size"]).mean())
    is_probability = table.squashed_by_design or table.originals["steps"].notna().any()
    if rows["score"].nunique() >= _FEWEST_VALUES and not is_probability:
        yield _range(rows["score"])


def _scorer_responds(counts: pd.DataFrame) -> Check:
    flat, items = int((counts["nunique"] == 1).sum()), len(counts)
    if flat <= _MOSTLY * items:
        summary = f"The score depends on the response in {items - flat:,} of {items:,} items."
        return Check(key="response", outcome="ok", summary=summary)
    return Check(
        key="response",
        outcome="fail" if flat == items else "warn",
        summary=f"The score does not depend on the response in {flat:,} of {items:,} items: every "
        "response to the prompt gets the same one.",
        advice="A policy learns nothing from such prompts. Check that the response is in the text "
        "that the model is shown, in the form that it expects, and before the position read.",
    )


def _judge_responds(verdicts: "pd.Series[float]") -> Iterator[Check]:
    if len(verdicts) < 2 * _FEWEST_ITEMS:
        return
    if verdicts.nunique() > 1:
        yield Check(key="response", outcome="ok", summary="The verdict depends on the responses.")
        return
    yield Check(
        key="response",
        outcome="fail",
        summary=f"The verdict does not depend on the responses: all {len(verdicts):,} are alike.",
        advice="Check that the judge's prompt holds both responses, or use a stronger judge.",
    )


def _precision(values: np.ndarray, tied_share: float) -> Check:
    # bfloat16 keeps 8 significant bits, and float16 keeps 11.
    coarse = (np.ldexp(np.frexp(values)[0], 11) % 1 == 0).all()
    # Ratings and counts fit in 16 bits too, and are meant to be coarse.
    if not coarse or (values % 0.5 == 0).all() or tied_share < _MATERIAL_TIES:
        return Check(key="precision", outcome="ok", summary="No sign of ties from low precision.")
    return Check(
        key="precision",
        outcome="warn",
        summary=f"Every score is a 16-bit number, and different responses tie in {tied_share:.1%} "
        "of items. The ties probably come from low precision.",
        advice="Compute the head, or the whole model, in float32.",
    )


def _range(scores: "pd.Series[float]") -> Check:
    span = f"from {scores.min():.3g} to {scores.max():.3g}"
    if not scores.between(0, 1).all():
        return Check(
            key="squashed", outcome="ok", summary=f"Scores run {span}, so are not squashed."
        )
    saturated = (~scores.between(_NEAR_A_BOUND, 1 - _NEAR_A_BOUND)).mean()
    return Check(
        key="squashed",
        outcome="warn" if saturated >= _MATERIAL_SATURATION else "note",
        summary=f"Scores run {span}, with {saturated:.0%} at 0 or 1, so they may be squashed by a "
        "sigmoid or softmax.",
        advice="Squashing keeps the ranking but shrinks the margins that training uses. If the "
        "model has raw logits, use those.",
    )
