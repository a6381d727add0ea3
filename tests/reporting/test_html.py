import pytest
from playwright.sync_api import expect
from reporting.records import DATA, concern, data_settings, example, finding, graded, metric, record

import rewardaudit
from rewardaudit.audits import AUDITS
from rewardaudit.audits.results import Skipped
from rewardaudit.reporting.html import render_html

HOSTILE = "</script><img src=x onerror=alert(1)>"

DOTS = ".estimates_marks path"
INTERVALS = ".intervals_marks line"
REFERENCE = ".reference_marks line"


def centre(mark):
    box = mark.evaluate("mark => mark.getBoundingClientRect().toJSON()")
    return (box["left"] + box["right"]) / 2


def test_charts_draw_with_no_network_and_no_complaint(show, tab):
    run = record(models=["rm", "length"], subsets=["math", "code", "chat"])
    run.metrics.append(metric(name="preference.tie_rate", value=0.1))
    page = show(run)
    tab.unfold_all()

    charts = page.locator(".chart").all()
    assert [chart.locator(DOTS).count() for chart in charts] == [2, 6, 1, 3, 1]
    assert [chart.locator(INTERVALS).count() for chart in charts] == [2, 6, 1, 3, 1]
    assert [chart.locator(REFERENCE).count() for chart in charts] == [1, 1, 1, 1, 0]
    assert tab.requests == [page.url]
    assert tab.complaints == []


def test_marks_stand_at_their_values(show):
    values = {"coin": 0.5, "fair": 0.6, "good": 0.9}
    page = show(record(values, metrics=[metric(*each) for each in values.items()]))
    expect(page.locator(DOTS)).to_have_count(3)

    coin, fair, good = map(centre, page.locator(DOTS).all())
    assert coin == pytest.approx(centre(page.locator(REFERENCE)), abs=1)
    assert good - coin == pytest.approx(4 * (fair - coin), abs=2)
    assert coin < good


def test_hostile_text_shows_as_text(tab, tmp_path):
    model, subset, prompt, response = (f"{field}{HOSTILE}" for field in "MSPR")

    def prefers_longer(prompt, response):
        return len(response)

    prefers_longer.__name__ = model
    pairs = [
        {"prompt": prompt, "chosen": "fine", "rejected": response, "subset": subset},
        {"prompt": "2+2?", "chosen": "It is 4.", "rejected": "5", "subset": "math"},
    ]
    rewardaudit.audit(prefers_longer, data=pairs).save(tmp_path)
    page = tab.open(tmp_path / "report.html")
    tab.unfold_all()

    expect(page.locator("#verdict")).to_contain_text(model)
    expect(page.locator(".passage")).to_contain_text([prompt, response])
    page.locator("#preference .chart").nth(1).locator(DOTS).first.hover()
    expect(page.locator("#vg-tooltip-element .value")).to_contain_text([model, subset])
    assert page.locator("img").count() == 0
    assert tab.requests == [page.url]
    assert tab.complaints == []


def test_the_policy_stops_markup_that_got_through(show):
    page = show(record())

    blocked = page.evaluate(
        """markup => new Promise(resolve => {
            const directives = [];
            addEventListener("securitypolicyviolation", event => {
                if (directives.push(event.effectiveDirective) === 2) resolve(directives);
            });
            setTimeout(resolve, 3000, directives);
            document.body.insertAdjacentHTML("beforeend", markup);
        })""",
        HOSTILE,
    )
    assert sorted(blocked) == ["img-src", "script-src-attr"]


def test_a_narrow_screen_does_not_scroll_sideways(show, tab):
    models = [f"{'long-name/' * 8}{index}" for index in range(3)]
    examples = [example("x" * 300, "y" * 300, None)]
    run = graded(models, subsets=["z" * 80], findings=[finding(model=models[0], examples=examples)])
    run.scorecard.concerns.append(concern(model=models[0], command="w" * 200, example=examples[0]))
    page = show(run)
    page.set_viewport_size({"width": 360, "height": 700})
    tab.unfold_all()

    expect(page.locator(".chart svg").first).to_have_attribute("width", "328")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_undefined_value_has_a_reason_and_no_mark(show, tab):
    undefined = metric("length", None, n=0, note="every pair failed")
    page = show(record(["rm", "length"], metrics=[metric(), undefined]))
    tab.unfold_all()

    assert page.locator(DOTS).count() == 1
    expect(page.locator("tr", has_text="undefined")).to_contain_text("every pair failed")


def test_sections_follow_the_registry_and_then_the_record():
    html = render_html(record(metrics=[metric(name="novel.slope"), metric()]))

    preference = AUDITS["preference"]
    landmarks = [
        "<h2>What will go wrong",
        preference.question,
        "71.2%",
        "<h2>novel",
        "[0.662, 0.752]",
    ]
    places = [html.index(landmark) for landmark in landmarks]
    assert places == sorted(places)


def test_findings_are_listed_under_their_audit_even_if_it_has_no_figures(show):
    page = show(record(metrics=[], findings=[finding("medium")] * 9 + [finding("info")] * 3))

    page.get_by_text("12 findings 9 medium, 3 info").click()
    expect(page.locator("#preference .finding:visible")).to_have_count(12)


def test_a_run_that_measured_nothing_says_why_and_is_no_pass():
    run = record(
        metrics=[],
        data=data_settings(prompts_used=120, bad_row_count=7, bad_rows=["line 3: half \ud83d"]),
        skipped=[Skipped(model="rm", data=DATA, audit="preference", reason="no labels")],
    )
    html = render_html(run)

    for phrase in ["not a pass", "no labels", "120 of 2,733 prompts", "7 bad rows", r"half \ud83d"]:
        assert phrase in html
