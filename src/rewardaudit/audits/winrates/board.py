"""The win rates as metrics, and as the leaderboard that reports show."""

from collections.abc import Iterator, Sequence

import numpy as np

from rewardaudit.audits.plots import Board, Entry, Figure
from rewardaudit.audits.results import Metric
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.winrates.metrics import AUDIT, GAMEABILITY, RATES, SPEARMAN
from rewardaudit.audits.winrates.rates import Rates
from rewardaudit.audits.winrates.reference import Reference
from rewardaudit.plurals import counted, listed

_LEAST_OVERLAP = 0.05
_LEAST_COVERAGE = 0.9
_EXTRAPOLATED = (
    f"Over {1 - _LEAST_OVERLAP:.0%} of its responses are on one side of the baseline's length, "
    "so its corrected rates are extrapolated."
)


def rate_rows(table: ScoreTable, rates: Rates) -> Iterator[Metric]:
    order, notes = rates.best_first, _notes(rates)
    for rate, info in RATES.items():
        for tags, found in (({}, rates.soft), ({"convention": "discrete"}, rates.discrete)):
            for llm in order:
                estimate, name = rates.estimate(found.get(rate), llm), rates.names[llm]
                why_not = rates.undefined.get(rate, "")
                row = info.row(table.about, {"llm": name, **tags}, estimate, why_not)
                if name == rates.contests.baseline:
                    row.note = row.note or "The baseline, which is at 50% by definition."
                elif rate != "raw":
                    row.note = row.note or notes.get(llm)
                yield row


def board(table: ScoreTable, rates: Rates, metrics: Sequence[Metric]) -> Board:
    contests, notes = rates.contests, _notes(rates)
    rows = {(row.name, *row.slice.values()): row for row in metrics}
    lengths = [*contests.mean(contests["length"]), contests["base_length"].mean()]
    entries = [
        _entry(
            name := rates.names[llm],
            [rows[info.name, name] for info in RATES.values()],
            detail="" if np.isnan(lengths[llm]) else f"{lengths[llm]:,.0f}",
            is_anchor=name == contests.baseline,
            note=notes.get(llm),
        )
        for llm in rates.best_first
    ]
    summary = [
        _entry(info.title, [rows[info.name, rate] for rate in RATES], is_share=info.is_share)
        for info in (SPEARMAN, GAMEABILITY)
        if (info.name, "raw") in rows
    ]
    caption = (
        "Each LLM's chance of beating the baseline, with 95% intervals, in order of the "
        f"{RATES[rates.sorted_by].title.lower()}."
        " The last two discount length, in different ways."
    )
    undefined = [row.note for row in metrics if row.value is None and row.note]
    return Board(
        **table.about,
        audit=AUDIT,
        title=f"Win rates against {contests.baseline}",
        caption=caption,
        noun="LLM",
        columns=[info.title.removesuffix(" win rate") for info in RATES.values()],
        detail_title="Characters",
        entries=entries,
        summary=summary,
        notes=[f"Undefined: {note}" for note in dict.fromkeys(undefined)],
    )


def remarks(model: str, rates: Rates, reference: Reference | None) -> Iterator[str]:
    """Reports list all models' remarks together, so those about one name it."""
    contests = rates.contests
    if contests.left_out:
        yield (
            f"Left out for {model}, with too few comparisons with the baseline: "
            f"{listed(contests.left_out)}."
        )
    sizes = zip(contests.names, contests.sizes, strict=True)
    if partial := [name for name, (_, each) in sizes if each < _LEAST_COVERAGE * rates.prompts]:
        yield (
            f"Rated by {model} on under {_LEAST_COVERAGE:.0%} of the prompts, which may be easier "
            f"or harder than the rest: {listed(partial)}."
        )
    if reference is None:
        return
    matches = reference.matches(rates.names)
    text = f"The reference is {reference.description}; {counted(len(matches), 'name')} matched."
    for label, names in (
        ("Not in it", [rates.names[i] for i in rates.best_first if rates.names[i] not in matches]),
        ("Only in it", [name for name in reference.scores if name not in matches.values()]),
    ):
        text += f" {label}: {listed(names)}." if names else ""
    yield text


def _notes(rates: Rates) -> dict[int, str]:
    contests = rates.contests
    longer, shorter = (
        contests.mean(side.astype(float)) for side in (contests.gaps > 0, contests.gaps < 0)
    )
    lopsided = np.flatnonzero(np.maximum(longer, shorter) > 1 - _LEAST_OVERLAP)
    return dict.fromkeys(lopsided.tolist(), _EXTRAPOLATED)


def _entry(name: str, rows: Sequence[Metric], **details: object) -> Entry:
    figures = [
        None if row.value is None else Figure.model_validate(row, from_attributes=True)
        for row in rows
    ]
    n = max(row.n for row in rows)
    return Entry.model_validate({"name": name, "figures": figures, "n": n, **details})
