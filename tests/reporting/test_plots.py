import pytest
from playwright.sync_api import expect
from reporting.records import DATA, record

from rewardaudit.audits.plots import Axis, Cell, Curves, HeatMap, Line, Marker, Point, Scatter

HOSTILE = "</script><img src=x onerror=alert(1)>'\"{{"
ABOUT = {"model": "rm", "data": DATA, "audit": "preference", "caption": HOSTILE}
AXES = {"x": Axis(title=HOSTILE), "y": Axis(title="Share", is_share=True)}


@pytest.fixture
def show(show, tab):
    def unfolded(*plots):
        page = show(record(metrics=[], plots=list(plots)))
        tab.unfold_all()
        return page

    return unfolded


def centres(marks):
    boxes = marks.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
    return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]


def test_a_curve_stands_at_its_values_and_shows_text_as_text(show, tab):
    points = [Point(x=x, y=y, low=y - 0.1, high=y + 0.1) for x, y in [(0, 0.2), (1, 0.8), (4, 0.5)]]
    lines = [Line(name=HOSTILE, points=points)]
    markers = [Marker(x=1, label=HOSTILE)]
    page = show(Curves(**ABOUT, **AXES, title=HOSTILE, lines=lines, markers=markers))

    (x0, y0), (x1, y1), (x2, y2) = centres(page.locator(".mark-symbol path"))
    assert x2 - x0 == pytest.approx(4 * (x1 - x0), abs=2)
    assert y0 - y1 == pytest.approx(2 * (y0 - y2), abs=2)
    assert y1 < y0
    expect(page.locator(".legend")).to_contain_text(HOSTILE)
    expect(page.locator(".role-axis-title").first).to_have_text(HOSTILE)
    assert (page.locator("img").count(), tab.complaints) == (0, [])


def test_a_scatter_plot_names_its_points(show, tab):
    points = [Point(x=0.1, y=0.3, label="small"), Point(x=0.6, y=0.5, label="large")]
    page = show(Scatter(**ABOUT, **AXES, title="Ratings", points=points))

    expect(page.locator(".mark-text.role-mark text")).to_have_text(["small", "large"])
    assert tab.complaints == []


def test_a_heat_map_shades_by_distance_from_neutral(show):
    values = {("a", "x"): 0.9, ("a", "y"): 0.5, ("b", "y"): 0.26}
    cells = [Cell(row=row, column=column, value=v, n=9) for (row, column), v in values.items()]
    titles = {"title": "Styles", "row_title": "Right", "column_title": "Wrong"}
    page = show(HeatMap(**ABOUT, **titles, cells=cells, neutral=0.5, better="higher"))

    shaded = page.locator(".heat td[class]")
    expect(shaded).to_have_text(["90.0%", "50.0%", "26.0%"])
    expect(shaded).to_have_class(["good-5", "bad-0", "bad-3"])


def test_plots_side_by_side_share_a_scale_and_markers_keep_apart(show):
    def plot(model, top, markers):
        line = Line(name="Picks", points=[Point(x=0, y=0.2), Point(x=4, y=top)])
        about = ABOUT | {"model": model}
        return Curves(**about, **AXES, title="Best of N", lines=[line], markers=markers)

    peaks = [Marker(x=x, label=f"Peak at N = {x}") for x in (1, 1.1)]
    page = show(plot("rm", 0.8, peaks), plot("rm", 0.5, []))

    (_, y0), (_, y1), (_, y2), (_, y3) = centres(page.locator(".mark-symbol path"))
    assert y0 - y1 == pytest.approx(2 * (y2 - y3), abs=2)
    (_, first), (_, second) = centres(page.locator(".mark-text.role-mark text"))
    assert abs(first - second) >= 12
