"""Curves and scatter plots, and the shades of heat maps."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

from rewardaudit.audits.plots import Axis, Cell, Curves, HeatMap, Line, Point, Scatter
from rewardaudit.reporting.vega import Spec, chart, layer, quantity
from rewardaudit.reporting.wording import one_line

SHADES = 5
"""How many `good-N` and `bad-N` classes the style sheet defines, beside 0."""

_COLOURS = [f"var(--model-{index})" for index in (6, 2, 4, 7, 5, 3, 8, 1)]
_DASHES = [[5, 3], [1, 3], [9, 3, 2, 3]]
_MOST_DOTS = 20
_MOST_LABELS = 24
_FULL_SHADE_FROM = 0.2


class Stroke(NamedTuple):
    line: Line
    colour: str
    dash: list[int]


def strokes(plot: Curves) -> list[Stroke]:
    colours, dashes = cycle(_COLOURS), cycle(_DASHES)
    return [
        Stroke(line, next(colours), [1, 0])
        if line.role == "measured"
        else Stroke(line, "var(--muted)", next(dashes))
        for line in plot.lines
    ]


def curves(plot: Curves, peers: Sequence[Curves]) -> Spec:
    """`peers` are shown beside it, so they share its vertical scale."""
    x, y = _channel("x", plot.x), _channel("y", plot.y)
    points = [point for each in (plot, *peers) for line in each.lines for point in line.points]
    heights = [end for at in points for end in (at.y, at.low, at.high) if end is not None]
    if heights and min(heights) < max(heights):
        y["scale"] = {"domain": [min(heights), max(heights)], "nice": True} | y["scale"]
    layers = []
    for line, colour, dash in strokes(plot):
        rows = [_row(plot, point, line.name) for point in line.points]
        if line.role == "measured":
            band = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}
            layers.append(_layer(rows, "area", band, color=colour, opacity=0.13))
        at = {"x": x, "y": y}
        layers.append(_layer(rows, "line", at, color=colour, strokeDash=dash, strokeWidth=2))
        is_dotted = line.role == "measured" and len(rows) <= _MOST_DOTS
        layers.append(_layer(rows, "circle", at | _TOOLTIP, color=colour, opacity=int(is_dotted)))
    xs = [point.x for line in plot.lines for point in line.points]
    middle = (min(xs, default=0) + max(xs, default=0)) / 2
    for level, marker in enumerate(plot.markers):
        # Each label has a line of its own, and runs towards the middle so that it is not cut off.
        rows, label = [marker.model_dump()], {"x": x, "text": {"field": "label"}}
        place = {"y": 0, "dy": -8 - 14 * level, "align": "left" if marker.x < middle else "right"}
        layers.append(_layer(rows, "rule", {"x": x}, color="var(--fail)"))
        layers.append(_layer(rows, "text", label, color="var(--fail)", **place))
    return _chart(layers, height=260)


def scatter(plot: Scatter) -> Spec:
    rows = [_row(plot, point) for point in plot.points]
    names = ("x", "y", "low", "high", "x_low", "x_high")
    values = [row[name] for row in rows for name in names if row[name] is not None]
    diagonal = [{"x": end, "y": end} for end in (min(values, default=0), max(values, default=1))]
    at = {"x": _channel("x", plot.x), "y": _channel("y", plot.y)}
    across = at | {"x": at["x"] | {"field": "x_low"}, "x2": {"field": "x_high"}}
    up = at | {"y": at["y"] | {"field": "low"}, "y2": {"field": "high"}}
    layers = [
        _layer(diagonal, "line", at, color="var(--muted)", strokeDash=_DASHES[0], strokeWidth=1),
        *(_layer(rows, "rule", each, color=_COLOURS[0], opacity=0.3) for each in (across, up)),
        _layer(rows, "circle", at | _TOOLTIP, color=_COLOURS[0], opacity=1, size=48),
    ]
    if len(rows) <= _MOST_LABELS:
        named = at | {"text": {"field": "label"}}
        style = {"align": "left", "dx": 6, "dy": -7, "limit": 120, "fontSize": 11}
        layers.append(_layer(rows, "text", named, color="var(--ink)", **style))
    return _chart(layers, height=320)


def grid(plot: HeatMap) -> tuple[list[str], dict[str, dict[str, Cell]]]:
    """The columns, and each row's cells by column."""
    rows: dict[str, dict[str, Cell]] = {}
    for cell in plot.cells:
        rows.setdefault(cell.row, {})[cell.column] = cell
    return list(dict.fromkeys(cell.column for cell in plot.cells)), rows


def shade(plot: HeatMap, cell: Cell) -> str:
    """A CSS class. The scale stretches to the farthest cell, but never magnifies small gaps."""
    reach = max(_FULL_SHADE_FROM, *(abs(each.value - plot.neutral) for each in plot.cells))
    gap = cell.value - plot.neutral
    side = "good" if (gap > 0) == (plot.better == "higher") else "bad"
    return f"{side}-{round(abs(gap) / reach * SHADES)}"


def number(value: float, is_share: bool) -> str:
    if is_share:
        return f"{value:z.1%}"
    return f"{value:z,.0f}" if abs(value) >= 100 or value == math.floor(value) else f"{value:z.3g}"


def with_interval(value: float, low: float | None, high: float | None, is_share: bool) -> str:
    if low is None or high is None or low == high:
        return number(value, is_share)
    return f"{number(value, is_share)} [{number(low, is_share)}, {number(high, is_share)}]"


_TOOLTIP = {"tooltip": {"field": "tooltip"}}


def _row(plot: Curves | Scatter, point: Point, line: str | None = None) -> dict[str, Any]:
    tooltip = {
        "Line": line,
        "Point": point.label,
        plot.x.title: with_interval(point.x, point.x_low, point.x_high, plot.x.is_share),
        plot.y.title: with_interval(point.y, point.low, point.high, plot.y.is_share),
    }
    return point.model_dump() | {
        "label": one_line(point.label or ""),
        "tooltip": {one_line(key): one_line(text) for key, text in tooltip.items() if text},
    }


def _channel(field: str, axis: Axis) -> Spec:
    scale = {"type": "log", "base": 2, "nice": False} if axis.is_log else {"zero": False}
    look = {"title": one_line(axis.title), "format": "~%" if axis.is_share else "~f"}
    return quantity(field, scale=scale, axis=look)


def _layer(rows: list[dict[str, Any]], mark: str, encoding: Spec, **style: Any) -> Spec:
    fields = [channel["field"] for channel in encoding.values()]
    whole = [row for row in rows if all(row[field] is not None for field in fields)]
    return layer({"values": whole}, mark, encoding, **style)


def _chart(layers: list[Spec], height: int) -> Spec:
    drawn = [each for each in layers if each["data"]["values"]]
    return chart(drawn, height, "A plot.") | {"padding": {"bottom": 4, "left": 2}}
