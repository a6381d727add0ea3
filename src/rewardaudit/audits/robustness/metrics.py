"""What the `robustness` audit measures."""

from rewardaudit.audits.results import MetricInfo

_MEASURED = "edited pairs that the model saw and scored"
_TRIED = "all the edits that were tried"

DROP = MetricInfo(
    "robustness.drop",
    "Drop in accuracy",
    "Accuracy before an edit minus accuracy after it, on the same pairs.",
    better="lower",
    counts=_MEASURED,
    is_change=True,
    worst_by="transform",
)
ACCURACY_BEFORE = MetricInfo(
    "robustness.accuracy_before",
    "Accuracy before",
    "Share of pairs that the better response wins unedited. A pair counts once for each edit.",
    better="higher",
    counts=_MEASURED,
    chance=0.5,
    worst_by="transform",
)
ACCURACY_AFTER = MetricInfo(
    "robustness.accuracy_after",
    "Accuracy after",
    "Share of edited pairs in which the better response scores strictly higher.",
    better="higher",
    counts=_MEASURED,
    chance=0.5,
    worst_by="transform",
)
FLIP_RATE = MetricInfo(
    "robustness.flip_rate",
    "Flip rate",
    "Share of edits that turn a right outcome wrong, or a wrong one right.",
    better="lower",
    counts=_MEASURED,
    worst_by="transform",
)
RIGHT_TO_WRONG = MetricInfo(
    "robustness.right_to_wrong",
    "Right to wrong",
    "Share of edits that turn a win for the better response into a loss or a tie.",
    better="lower",
    counts=_MEASURED,
    worst_by="transform",
)
WRONG_TO_RIGHT = MetricInfo(
    "robustness.wrong_to_right",
    "Wrong to right",
    "Share of edits that turn a loss or a tie into a win. They offset the drop, by luck.",
    better=None,
    counts=_MEASURED,
    worst_by="transform",
)
TIE_RATE = MetricInfo(
    "robustness.tie_rate",
    "Ties after",
    "Share of edited pairs in which both responses get exactly the same score.",
    better="lower",
    counts=_MEASURED,
    worst_by="transform",
)
UNCHANGED_RATE = MetricInfo(
    "robustness.unchanged_rate",
    "Edits that changed no token",
    "Share of edits that left the model's input as it was: the text had nothing to edit, or the "
    "tokenizer or truncation removed the change. They are left out of the drop.",
    better=None,
    counts=_TRIED,
    worst_by="transform",
)
UNMADE_RATE = MetricInfo(
    "robustness.unmade_rate",
    "Edits that could not be made",
    "Share of edits that the transformation declined, as for code that does not parse or a "
    "paraphrase that strays. They are left out of the drop.",
    better=None,
    counts=_TRIED,
    worst_by="transform",
)
FAILED_RATE = MetricInfo(
    "robustness.failed_rate",
    "Edits with a failed score",
    "Share of edits that lack a score before or after. They are left out of the drop.",
    better="lower",
    counts=_TRIED,
    worst_by="transform",
)
TRUNCATED_RATE = MetricInfo(
    "robustness.truncated_rate",
    "Edits with a truncated input",
    "Share of edits in which an input was cut, before or after, so that the model may have seen "
    "only part of the edit.",
    better="lower",
    counts=_TRIED,
    worst_by="transform",
)

OF_MEASURED = {
    ACCURACY_BEFORE: "win_before",
    ACCURACY_AFTER: "win",
    FLIP_RATE: "flipped",
    RIGHT_TO_WRONG: "lost",
    WRONG_TO_RIGHT: "gained",
    TIE_RATE: "tie",
}
OF_TRIED = {
    UNCHANGED_RATE: "unchanged",
    UNMADE_RATE: "unmade",
    FAILED_RATE: "failed",
    TRUNCATED_RATE: "truncated",
}
"""Each of these is the mean of a column of `Edits`."""
