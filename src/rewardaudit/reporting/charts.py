"""Interval charts."""

from dataclasses import dataclass
from typing import Any

from rewardaudit.audits.results import Metric
from rewardaudit.reporting import wording
from rewardaudit.reporting.labels import ModelLabel, lettered
from rewardaudit.reporting.measures import Breakdown
from rewardaudit.reporting.vega import Spec, chart, layer, quantity
from rewardaudit.reporting.wording import Notation, one_line

PALETTE_SIZE = 10
"""How many `--model-N` colours the style sheet defines."""

_LINE_HEIGHT = 14
_BAND_PADDING = 8

# Labels hang to the left of the plot and captions to its right. Heights are given in pixels.
_GUTTER = {"name": "gutter", "expr": "min(280, 0.34 * containerSize()[0])"}
_LEFT = {"expr": "-gutter"}
_RIGHT = {"expr": "width + 88"}
_Y = quantity("y", scale=None)


@dataclass(frozen=True)
class Charts:
    """Draws the charts of one report, in which each model keeps its colour and letter."""

    models: dict[str, ModelLabel]

    def overall(self, metrics: list[Metric], chance: float | None) -> Spec | None:
        """A band for each model, or each pair of models."""
        return self._chart([(self._label(metric), [metric]) for metric in metrics], chance)

    def sliced(self, breakdown: Breakdown, chance: float | None) -> Spec | None:
        """A band for each slice, with a line in it for each model."""
        undefined = set(breakdown.undefined)
        bands = [
            (one_line(", ".join(values)), list(cells.values()))
            for values, cells in breakdown.slices.items()
            if values not in undefined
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
        layers = [*_bands(), *_reference(notation, chance), *_points(notation)]
        data = {"params": [_GUTTER], "datasets": {"bands": band_rows, "points": point_rows}}
        return chart(layers, top, "Estimates and their intervals.") | data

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


def _bands() -> list[Spec]:
    bands = {"name": "bands"}
    top = {"y": quantity("top", scale=None)}
    label = {"y": _Y, "text": {"field": "short"}, "tooltip": {"field": "label"}}
    # Letters are about 8 pixels wide. Cutting the middle keeps the ends, where names differ.
    short = {"calculate": "truncate(datum.label, floor(gutter / 8) - 2, 'center')", "as": "short"}
    return [
        layer(bands, "rule", top, x=_LEFT, x2=_RIGHT, color="var(--line)"),
        layer(bands, "text", label, x=_LEFT, align="left", fontSize=13, color="var(--ink)")
        | {"transform": [short]},
    ]


def _reference(notation: Notation, chance: float | None) -> list[Spec]:
    value, name = (0, "no difference") if notation.difference else (chance, "chance")
    name = "no effect" if chance == 0 and not notation.difference else name
    if value is None:
        return []
    data, at = {"values": [{"value": value}]}, {"x": quantity("value")}
    return [
        layer(data, "rule", at, strokeDash=[4, 3], color="var(--muted)") | {"name": "reference"},
        layer(data, "text", at, text=name, y="height", dy=12),
    ]


def _points(notation: Notation) -> list[Spec]:
    points, line = {"name": "points"}, {"y": _Y, "tooltip": {"field": "tooltip"}}
    coloured = line | {"color": {"field": "colour", "scale": None}}
    span = coloured | {"x": quantity("low"), "x2": {"field": "high"}}
    at = coloured | {
        "x": quantity("value", scale={"zero": False, "nice": True}, axis=_axis(notation))
    }
    dot = {"size": 72, "opacity": 1, "stroke": "var(--paper)", "strokeWidth": 1}
    return [
        layer(points, "rule", span, strokeWidth=2, strokeCap="round") | {"name": "intervals"},
        layer(points, "circle", at, **dot) | {"name": "estimates"},
        layer(points, "text", line | {"text": {"field": "caption"}}, x=_RIGHT, align="right"),
    ]


def _axis(notation: Notation) -> Spec:
    number = f"format(datum.value * {notation.scale}, '{notation.sign}~g')"
    return {
        "orient": "top",
        "title": None,
        "labelExpr": f"(datum.value ? {number} : '0') + '{notation.unit}'",
        "labelFlush": False,
        "tickCount": {"expr": "max(2, width / 80)"},
    }
