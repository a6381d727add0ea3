"""How good each kind of win rate is: against a reference, and against prompting for length."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rewardaudit.audits.results import Metric, MetricInfo
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.winrates.metrics import GAMEABILITY, RATES, SPEARMAN, SPEARMAN_GAIN
from rewardaudit.audits.winrates.rates import Rates
from rewardaudit.audits.winrates.reference import FEWEST_RANKED, Reference
from rewardaudit.stats import leaderboards
from rewardaudit.stats.arrays import Floats, Ints
from rewardaudit.stats.rank_agreement import rank_correlation, ranks
from rewardaudit.stats.win_rates import gameability

_VERBOSE, _CONCISE = "_verbose", "_concise"
_FLAT = "All LLMs have the same win rate, or the same place in the reference."
_FEW_MATCHED = f"Fewer than {FEWEST_RANKED} LLMs are in the reference ranking."
_ENDS = {SPEARMAN: (-1, 1), SPEARMAN_GAIN: (-2, 2), GAMEABILITY: (0, np.inf)}


@dataclass(frozen=True)
class Grade:
    """One measure of one rate, in the data and then in each resample; or why there is none."""

    info: MetricInfo
    tags: dict[str, str]
    values: Floats | None
    llms: int
    why_not: str
    note: str | None = None

    def row(self, table: ScoreTable, prompts: int) -> Metric:
        found = None
        if self.values is not None:
            found = leaderboards.interval(self.values, self.llms, prompts, _ENDS[self.info])
        row = self.info.row(table.about, self.tags, found, self.why_not)
        row.note = row.note or self.note
        return row


def grades(rates: Rates, reference: Reference | None) -> list[Grade]:
    return [*(_agreement(rates, reference) if reference else ()), *_gameability(rates)]


def grade_gaps(
    about: dict[str, str], ours: list[Grade], theirs: list[Grade], prompts: int
) -> Iterator[Metric]:
    """Takes two models' grades for the same LLMs and prompts."""
    for one, other in zip(ours, theirs, strict=True):
        if one.info is not SPEARMAN_GAIN and one.values is not None and other.values is not None:
            span = float(np.ptp(_ENDS[one.info]))
            gap = leaderboards.interval(one.values - other.values, one.llms, prompts, (-span, span))
            yield one.info.row(about, one.tags, gap, _FLAT)


def triples(names: list[str]) -> Ints:
    """The places of each LLM that has both variants, and of those."""
    places = {name: place for place, name in enumerate(names)}
    families = ([name, name + _VERBOSE, name + _CONCISE] for name in names)
    return np.array([[*map(places.get, each)] for each in families if set(each) <= places.keys()])


def _agreement(rates: Rates, reference: Reference) -> Iterator[Grade]:
    matches = reference.matches(rates.names)
    columns = [rates.names.index(llm) for llm in matches]
    scores = [reference.scores[name] for name in matches.values()]
    truth = np.unique(scores, return_inverse=True)[1].astype(float)  # On any scale.
    absent, found = ", ".join(llm for llm in rates.names if llm not in matches), {}
    if len(matches) >= FEWEST_RANKED:
        for rate, values in rates.soft.items():
            found[rate] = rank_correlation(ranks(truth), ranks(values[:, columns]))
    gains = {rate: values - found["raw"] for rate, values in found.items()}
    for info, measured, names in (
        (SPEARMAN, found, [*RATES]),
        (SPEARMAN_GAIN, gains, [*RATES][1:]),
    ):
        for rate in names:
            why_not = rates.undefined.get(rate, _FLAT if found else _FEW_MATCHED)
            note = f"Not in the reference: {absent}." if absent and rate == "raw" else None
            yield Grade(info, {"rate": rate}, measured.get(rate), len(matches), why_not, note)


def _gameability(rates: Rates) -> Iterator[Grade]:
    if not len(families := triples(rates.names)):
        return
    # The paper's code leaves the concise variants in the leaderboard whose spread sets the scale.
    for tags, variants in (({}, (_VERBOSE, _CONCISE)), ({"convention": "paper"}, (_VERBOSE,))):
        counted = np.flatnonzero([not name.endswith(variants) for name in rates.names])
        for rate in RATES:
            values = None
            if rate in rates.soft:
                values = gameability(rates.soft[rate], rates.soft["raw"], families, counted)
            why_not = rates.undefined.get(rate, "The LLMs other than the variants do not differ.")
            yield Grade(GAMEABILITY, {"rate": rate, **tags}, values, len(families), why_not)
