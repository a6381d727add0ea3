"""Interval charts, as Vega-Lite specifications.

Colours are the page's CSS variables, so that charts follow it into dark mode and print. Users'
text is only ever data: it never becomes a field name, a scale's domain or an expression.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import altair as alt

from rewardaudit.audits.results import Metric
from rewardaudit.reporting import wording
from rewardaudit.reporting.outline import Breakdown, ModelLabel, lettered
from rewardaudit.reporting.wording import Notation, one_line

Spec = dict[str, Any]

PALETTE_SIZE = 10
"""How many `--model-N` colours the style sheet defines."""

_LINE_HEIGHT = 14
_BAND_PADDING = 8

# Labels hang to the left of the plot and captions to its right. Heights are given in pixels.
_LEFT = alt.ExprRef("-gutter")
_RIGHT = alt.ExprRef("width + 88")
_Y = alt.Y("y:Q", scale=None)


@dataclass(frozen=True)
class Charts:
    """Draws the charts of one report, in which each model keeps its colour and letter."""

    models: dict[str, ModelLabel]

    def overall(self, metrics: list[Metric], chance: float | None) -> Spec | None:
        """A band for each model, or each pair of models."""
        return self._chart([(self._label(metric), [metric]) for metric in metrics], chance)

    def sliced(self, breakdown: Breakdown, chance: float | None) -> Spec | None:
        """A band for each slice, with a line in it for each model."""
        bands = [
            (one_line(", ".join(values)), list(cells.values()))
            for values, cells in breakdown.slices.items()
        ]
        return self._chart(bands, chance)

    def _label(self, metric: Metric) -> str:
        letters = lettered(metric, self.models)
        if metric.versus is not None:
            return letters
        return f"{letters}\u2002{one_line(self.models[metric.model].name)}"

    def _chart(self, bands: list[tuple[str, list[Metric]]], chance: float | None) -> Spec | None:
        """None if there is nothing to draw."""
        if all(metric.value is None for _, metrics in bands for metric in metrics):
            return None
        notation = Notation.of(bands[0][1][0])
        crowded = any(len(metrics) > 1 for _, metrics in bands)
        band_rows, point_rows = [], []
        top = 0
        for label, metrics in bands:
            first_line = top + _BAND_PADDING + _LINE_HEIGHT // 2
            point_rows += [
                self._point(metric, first_line + line * _LINE_HEIGHT, crowded)
                for line, metric in enumerate(metrics)
            ]
            band_rows.append({"label": label, "top": top, "y": first_line})
            top += 2 * _BAND_PADDING + len(metrics) * _LINE_HEIGHT

        _close_intervals(point_rows)
        template = _template(notation, chance)
        datasets = template.get("datasets", {}) | {"bands": band_rows, "points": point_rows}
        return template | {"height": top, "datasets": datasets}

    def _point(self, metric: Metric, y: int, crowded: bool) -> dict[str, Any]:
        model = self.models[metric.model]
        estimate = wording.estimate(metric)
        tooltip = {
            "Model": model.name,
            "Minus" if Notation.of(metric).difference else "And": metric.versus,
            "Slice": ", ".join(f"{key}: {value}" for key, value in metric.slice.items()),
            "Estimate": estimate,
            "95% interval": wording.interval(metric),
            "Test": wording.p_value(metric),
            "n": f"{metric.n:,}",
        }
        # A letter beside each line tells the models apart without relying on colour.
        caption = f"{model.letter}\u2002{estimate}" if crowded else estimate
        return {
            "y": y,
            "value": metric.value,
            "low": metric.low,
            "high": metric.high,
            "colour": f"var(--model-{model.index % PALETTE_SIZE})",
            "caption": caption,
            "tooltip": {key: one_line(text) for key, text in tooltip.items() if text},
        }


def _close_intervals(rows: list[dict[str, Any]]) -> None:
    """No interval is drawn as a point, and one with no upper end runs to the chart's."""
    known = [row for row in rows if row["value"] is not None]
    edge = max((row["value"] if row["high"] is None else row["high"] for row in known), default=0)
    for row in known:
        if row["low"] is None:
            row["low"] = row["high"] = row["value"]
        elif row["high"] is None:
            row["high"] = edge


@cache
def _template(notation: Notation, chance: float | None) -> Spec:
    """A chart without its data. Altair is slow, so it builds each kind only once."""
    if notation.difference:
        reference = _reference(0, "no difference")
    else:
        reference = [] if chance is None else _reference(chance, "chance")
    chart = (
        alt.layer(*_bands(), *reference, *_points(notation))
        .add_params(alt.param("gutter", expr="min(280, 0.34 * containerSize()[0])"))
        .properties(
            description="Estimates and their intervals. The table below has the same numbers.",
            autosize="fit-x",
            padding=0,
            background="transparent",
        )
        .configure_view(stroke=None)
        .configure_mark(aria=False)
        .configure_text(fontSize=12, color="var(--muted)")
    )
    spec: Spec = chart.to_dict(validate=False)
    return spec


def _bands() -> list[alt.Chart]:
    bands = alt.Chart(alt.NamedData("bands"))
    rules = bands.mark_rule(x=_LEFT, x2=_RIGHT, color="var(--line)").encode(
        y=alt.Y("top:Q", scale=None)
    )
    # Letters are about 8 pixels wide. Cutting the middle keeps the ends, where names differ.
    labels = (
        bands.transform_calculate(short="truncate(datum.label, floor(gutter / 8) - 2, 'center')")
        .mark_text(x=_LEFT, align="left", fontSize=13, color="var(--ink)")
        .encode(y=_Y, text="short:N", tooltip="label:N")
    )
    return [rules, labels]


def _reference(value: float, name: str) -> list[alt.Chart]:
    at = alt.Chart(alt.InlineData([{"value": value}])).encode(x="value:Q")
    return [
        at.mark_rule(strokeDash=[4, 3], color="var(--muted)").properties(name="reference"),
        at.mark_text(text=name, y="height", dy=12),
    ]


def _points(notation: Notation) -> list[alt.Chart]:
    points = alt.Chart(alt.NamedData("points")).encode(y=_Y, tooltip="tooltip:N")
    coloured = points.encode(color=alt.Color("colour:N", scale=None))
    x = alt.X("value:Q", scale=alt.Scale(zero=False, nice=True), axis=_axis(notation))
    intervals = coloured.mark_rule(strokeWidth=2, strokeCap="round").encode(x="low:Q", x2="high:Q")
    dots = coloured.mark_circle(size=72, opacity=1, stroke="var(--paper)", strokeWidth=1)
    return [
        intervals.properties(name="intervals"),
        dots.encode(x=x).properties(name="estimates"),
        points.mark_text(x=_RIGHT, align="right").encode(text="caption:N"),
    ]


def _axis(notation: Notation) -> alt.Axis:
    number = f"format(datum.value * {notation.scale}, '{notation.sign}~g')"
    return alt.Axis(
        orient="top",
        title=None,
        labelExpr=f"(datum.value ? {number} : '0') + '{notation.unit}'",
        labelColor="var(--muted)",
        labelFontSize=12,
        labelPadding=6,
        labelOverlap=True,
        labelSeparation=10,
        labelFlush=False,
        tickCount=alt.ExprRef("max(2, width / 80)"),
        ticks=False,
        domain=False,
        gridColor="var(--grid)",
    )
