"""Whether margins can be read as probabilities."""

import numpy as np

from rewardaudit.audits.plots import Axis, Curves, Line, Point
from rewardaudit.audits.results import Analysis, Skipped
from rewardaudit.audits.style.contrasts import Contrasts
from rewardaudit.audits.style.excess import FEWEST_PAIRS
from rewardaudit.audits.style.metrics import AUDIT, CALIBRATION_ERROR, TEMPERATURE
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.reliability import Reliability, held_out_logits, reliability, temperature
from rewardaudit.stats.win_rates import margins_of

_TOO_FEW = (
    f"Reading margins as probabilities needs {FEWEST_PAIRS} pairs and {FEWEST_PROMPTS} prompts."
)
_NO_MARGINS = (
    "Margins were not read as probabilities: the model only says which response wins, not by "
    "how much."
)
_NO_FIT = "No temperature fits a model that is almost never wrong, or is no better than chance."


def confidence(pairs: Contrasts) -> Analysis:
    table, about = pairs.table, pairs.table.about
    if table.is_baseline:
        return Analysis()
    if reason := _why_not(pairs):
        return Analysis(skipped=[Skipped(**about, audit=AUDIT, reason=reason)])
    logits = pairs.margins
    if table.verdicts is not None:
        logits = margins_of(logits + 0.5)
    given = reliability(logits, pairs.groups, table.seed)
    held_out = held_out_logits(logits, pairs.groups, table.seed)
    fitted = None if held_out is None else reliability(held_out, pairs.groups, table.seed)
    plot = Curves(
        **about,
        audit=AUDIT,
        title="Margins as probabilities",
        caption="Pairs are binned by the size of the margin. Below the diagonal the model is "
        "overconfident, and above it underconfident."
        + (" The temperature was fitted on other prompts." if fitted else ""),
        x=Axis(title="Stated chance of being right", is_share=True),
        y=Axis(title="Right", is_share=True),
        lines=[
            _line("As given", given),
            *([_line("With a fitted temperature", fitted)] if fitted else []),
            Line(name="Calibrated", role="reference", points=[Point(x=p, y=p) for p in (0.5, 1)]),
        ],
    )
    metrics = [
        CALIBRATION_ERROR.row(about, {}, given.error, ""),
        CALIBRATION_ERROR.row(
            about, {"temperature": "fitted"}, fitted.error if fitted else None, _NO_FIT
        ),
        TEMPERATURE.row(about, {}, temperature(logits, pairs.groups), _NO_FIT),
    ]
    return Analysis(metrics=metrics, plots=[plot])


def _why_not(pairs: Contrasts) -> str | None:
    if len(pairs) < FEWEST_PAIRS or pairs.prompts < FEWEST_PROMPTS:
        return _TOO_FEW
    if (verdicts := pairs.table.verdicts) is not None:
        return _NO_MARGINS if verdicts["p_first"].dropna().isin([0, 0.5, 1]).all() else None
    sizes = np.abs(pairs.margins[pairs.margins != 0])
    return None if len(sizes) and np.ptp(sizes) > 1e-9 * sizes.max() else _NO_MARGINS


def _line(name: str, found: Reliability) -> Line:
    points = [Point(x=x, y=y.value, low=y.low, high=y.high) for x, y in found.bins]
    return Line(name=name, points=points)
