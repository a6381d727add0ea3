"""Charts for the parts of a record that hold only counts or a table."""

from collections.abc import Sequence

from rewardaudit.audits.plots import Axis, Bar, Board, Dot, Dots, Figure, Shares
from rewardaudit.reporting.labels import Labels
from rewardaudit.runs.hardening import Verdict
from rewardaudit.runs.record import ModelSettings

_MOST_ENTRIES = 15
_UNATTACHED = dict.fromkeys(("model", "data", "audit"), "")


def inputs(models: Sequence[ModelSettings], labels: Labels) -> Shares | None:
    bars = []
    for model in models:
        if total := model.work.sequences:
            cut, failed = model.work.truncated, model.work.failed
            shares = (count / total for count in (failed, cut, max(total - cut - failed, 0)))
            figures = [Figure(value=share, low=share, high=share) for share in shares]
            name = f"{labels[model.name].letter}\u2002{model.name}"
            bars.append(Bar(name=name, figures=figures, n=total))
    if not bars:
        return None
    return Shares(
        **_UNATTACHED,
        title="What became of the inputs",
        caption="Each bar is all that one model was asked to score. It should be all grey: a "
        "model never sees what was cut from an input, and what failed is in no figure.",
        parts=["failed", "cut to fit", "read whole"],
        bars=bars,
    )


def leaders(board: Board) -> Dots | None:
    """The top of a leaderboard by its last defined column, against its first."""
    columns = range(len(board.columns))
    defined = [at for at in columns if any(entry.figures[at] for entry in board.entries)]
    if not defined:
        return None
    first, last = defined[0], defined[-1]
    rows = []
    for entry in board.entries[:_MOST_ENTRIES]:
        if found := entry.figures[last]:
            plain = entry.figures[first]
            reference = plain.value if plain and first != last else None
            about = {"label": entry.name, "n": entry.n, "note": entry.note}
            rows.append(Dot(section="", **dict(found), reference=reference, **about))
    return Dots(
        **_UNATTACHED,
        title=board.title,
        caption="",
        x=Axis(title="Win rate", is_share=True),
        measure=board.columns[last],
        reference=board.columns[first] if first != last else None,
        zero=0.5,
        rows=rows,
    )


def shifts(verdict: Verdict) -> Dots | None:
    """Gains are left to the table, since they are in another unit."""
    rows = [
        Dot(section="", label=each.title, **dict(each.after), n=each.n, reference=each.before.value)
        for each in verdict.shifts
        if each.kind != "gain"
    ]
    if not rows:
        return None
    return Dots(
        **_UNATTACHED,
        title="Before and after",
        caption="Each diamond is the original model and each dot the fixed one, with its 95% "
        "interval. Drops and attacks should move to the left, and accuracy should not. Where "
        "nothing changed, the dot hides the diamond.",
        x=Axis(title="Share of pairs", is_share=True),
        measure="After",
        reference="Before",
        zero=0.0,
        rows=rows,
    )
