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
_CAPTION_WIDTH = 56


@dataclass(frozen=True)
class Charts:
    """Draws the charts of one report, in which each model keeps its colour and letter."""

    models: dict[str, ModelLabel]

    def overall(self, metrics: list[Metric], chance: float | None) -> Spec:
        """A band for each model, or each pair of models."""
        return self._chart([(self._label(metric), [metric]) for metric in metrics], chance)

    def sliced(self, breakdown: Breakdown, chance: float | None) -> Spec:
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
        return f"{letters}\u2002{self.models[metric.model].short(32)}"

    def _chart(self, bands: list[tuple[str, list[Metric]]], chance: float | None) -> Spec:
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

        at, name = (0, "no difference") if notation.difference else (chance, "chance")
        reference = [] if at is None else [{"value": at, "label": name}]
        datasets = {"bands": band_rows, "points": point_rows, "reference": reference}
        return _template(notation) | {"height": top, "datasets": datasets}

    def _point(self, metric: Metric, y: int, crowded: bool) -> dict[str, Any]:
        model = self.models[metric.model]
        estimate = wording.estimate(metric)
        tooltip = {
            "Model": metric.model,
            "Minus": metric.versus,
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


@cache
def _template(notation: Notation) -> Spec:
    """A chart without its data. Altair is slow, so it builds each kind only once."""
    y = alt.Y("y:Q", scale=None)
    x = alt.X("value:Q", scale=alt.Scale(zero=False, nice=True), axis=_axis(notation))
    colour = alt.Color("colour:N", scale=None)
    tooltip = alt.Tooltip("tooltip:N")
    left, right = alt.ExprRef("-gutter"), alt.ExprRef(f"width + {_CAPTION_WIDTH + 20}")

    bands = alt.Chart(alt.NamedData("bands"))
    points = alt.Chart(alt.NamedData("points"))
    reference = alt.Chart(alt.NamedData("reference")).encode(x=x)
    layers = [
        bands.mark_rule(x=left, x2=right, color="var(--line)", aria=False).encode(
            y=alt.Y("top:Q", scale=None)
        ),
        bands.mark_text(
            x=left, align="left", limit=alt.ExprRef("gutter - 16"), fontSize=13, color="var(--ink)"
        ).encode(y=y, text="label:N", tooltip=alt.Tooltip("label:N")),
        reference.mark_rule(strokeDash=[4, 3], color="var(--muted)").properties(name="reference"),
        reference.mark_text(y="height", dy=12, color="var(--muted)").encode(text="label:N"),
        points.mark_rule(strokeWidth=2, strokeCap="round")
        .encode(x="low:Q", x2="high:Q", y=y, color=colour, tooltip=tooltip)
        .properties(name="intervals"),
        points.mark_circle(size=72, opacity=1, stroke="var(--paper)", strokeWidth=1)
        .encode(x=x, y=y, color=colour, tooltip=tooltip)
        .properties(name="estimates"),
        points.mark_text(x=right, align="right", color="var(--muted)").encode(
            y=y, text="caption:N", tooltip=tooltip
        ),
    ]
    gutter = alt.param("gutter", expr="min(250, 0.32 * containerSize()[0])")
    chart = (
        alt.layer(*layers)
        .add_params(gutter)
        .properties(width="container", autosize="fit-x", padding=1, background="transparent")
        .configure(font="system-ui, sans-serif")
        .configure_view(stroke=None)
        .configure_text(fontSize=12)
    )
    spec: Spec = chart.to_dict(validate=False)
    return spec


def _axis(notation: Notation) -> alt.Axis:
    sign = "+" if notation.difference else ""
    label = f"format(datum.value * {100 if notation.share else 1}, '{sign}~g') + '{notation.unit}'"
    return alt.Axis(
        orient="top",
        title=None,
        labelExpr=label,
        labelColor="var(--muted)",
        labelFontSize=12,
        labelPadding=6,
        labelFlush=False,
        tickCount=alt.ExprRef("max(2, width / 100)"),
        ticks=False,
        domain=False,
        gridColor="var(--grid)",
    )
