"""A record as one page that needs no network."""

import base64
import hashlib
import json
from functools import cache
from importlib.metadata import version
from importlib.resources import files

import jinja2
from markupsafe import Markup

from rewardaudit.cache import Cache
from rewardaudit.hashing import digest
from rewardaudit.plurals import counted, listed
from rewardaudit.reporting import (
    diffs,
    dots,
    excerpts,
    front,
    hardening,
    overviews,
    plots,
    shares,
    wording,
)
from rewardaudit.reporting.browsing import Browser
from rewardaudit.reporting.charts import PALETTE_SIZE, Charts
from rewardaudit.reporting.contents import Contents
from rewardaudit.reporting.outline import Outline
from rewardaudit.reporting.vega import VEGA_LITE_VERSION, packed
from rewardaudit.runs.record import Record

_EXPORT = "window.vegaEmbed = vegaEmbed;"
_STYLE_SHEETS = ("theme", "page", "front", "examples", "charts", "print")
_SCRIPTS = ("page", "browser", "charts")
_NO_CACHE = Cache(None)


def render_html(record: Record, store: Cache = _NO_CACHE) -> str:
    """The whole report, with its styles, scripts and charts inside it."""
    outline = Outline.of(record)
    templates = _templates()
    templates.globals.update(
        wording=wording,
        plotting=plots,
        stacking=shares,
        dotting=dots,
        diffs=diffs,
        excerpts=excerpts,
        front=front,
        overviews=overviews,
        hardening=hardening,
        counted=counted,
        listed=listed,
        record=record,
        outline=outline,
        contents=Contents.of(record, outline),
        browser=Browser.of(outline, record.scorecard.concerns),
        models=outline.models,
        charts=Charts(outline.models),
        palette_size=PALETTE_SIZE,
    )
    return templates.get_template("report.html").render(_frame(store))


def render_page(template: str, **context: object) -> str:
    """A page other than a run's report, with its look, its charts and its security policy."""
    return _templates().get_template(template).render(_frame(_NO_CACHE) | context)


def _frame(store: Cache) -> dict[str, object]:
    style = "\n".join(_asset(f"{name}.css") for name in _STYLE_SHEETS)
    scripts = [_chart_runtime(store), *(_asset(f"{name}.js") for name in _SCRIPTS)]
    return {
        "policy": _security_policy(style, scripts),
        "style": Markup(style),
        "scripts": [Markup(script) for script in scripts],
    }


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(packed=packed, setting=_setting)
    return templates


def _printable(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.plain(str(value)) if is_text else value


def _setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def _chart_runtime(store: Cache) -> str:
    """Bundling it takes two seconds."""
    key = digest("chart runtime", version("vl-convert-python"), VEGA_LITE_VERSION, _EXPORT)
    if known := store.get([key]):
        return str(known[key])
    store.put({key: _bundled()})
    return _bundled()


@cache
def _bundled() -> str:
    import vl_convert  # Slow to import.

    return vl_convert.javascript_bundle(_EXPORT, VEGA_LITE_VERSION)


def _security_policy(style: str, scripts: list[str]) -> str:
    """Nothing may be fetched, and only our own style sheet and scripts may run."""
    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; "
        f"style-src {_digest(style)}; script-src {' '.join(map(_digest, scripts))}"
    )


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
