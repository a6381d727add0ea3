"""What all charts share, as Vega-Lite specifications.

Colours are the page's CSS variables, so that charts follow it into dark mode and print. Users'
text is only ever data: it never becomes a field name, a scale's domain or an expression.
"""

import base64
import json
import zlib
from typing import Any

Spec = dict[str, Any]

VEGA_LITE_VERSION = "6.4"

_AXIS = {
    **dict.fromkeys(("labelColor", "titleColor"), "var(--muted)"),
    **dict.fromkeys(("labelFontSize", "titleFontSize"), 12),
    **dict.fromkeys(("ticks", "domain"), False),
    "titleFontWeight": "normal",
    "labelPadding": 6,
    "labelOverlap": True,
    "labelSeparation": 10,
    "tickCount": 6,
    "gridColor": "var(--grid)",
}


def packed(spec: Spec) -> str:
    """A page has hundreds of charts, and as JSON they would be most of its size."""
    text = json.dumps(spec, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode())).decode()


def layer(data: Spec, mark: str, encoding: Spec, **style: Any) -> Spec:
    return {"data": data, "mark": {"type": mark, **style}, "encoding": encoding}


def quantity(field: str, **options: Any) -> Spec:
    return {"field": field, "type": "quantitative", **options}


def chart(layers: list[Spec], height: int, description: str) -> Spec:
    return {
        "description": f"{description} The table below has the same numbers.",
        "layer": layers,
        "height": height,
        "autosize": "fit-x",
        "padding": 0,
        "background": "transparent",
        "config": {
            "view": {"stroke": None},
            "mark": {"aria": False},
            "text": {"fontSize": 12, "color": "var(--muted)"},
            "axis": _AXIS,
        },
    }
