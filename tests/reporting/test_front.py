"""The first screen: the answer, the scorecard, the gate and the foremost concerns."""

import pytest
from playwright.sync_api import expect
from reporting.records import DATA, concern, data_settings, example, graded, metric

from rewardaudit.audits.results import ShownResponse
from rewardaudit.reporting import excerpts
from rewardaudit.reporting.front import grounds, rows_by_data
from rewardaudit.reporting.markdown import render_markdown
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.scorecard import Mark

HOSTILE = "</code><img src=x onerror=alert(1)>'\""


def requirement(text, passed):
    return CheckedRequirement(
        requirement=text, model="rm", data=DATA, passed=passed, reason=f"So much for {text}"
    )


@pytest.mark.parametrize("size", [1, 3, 10])
def test_the_first_screen_holds_the_scorecard_and_the_worst_concern(show, size):
    run = graded(["rm", *(f"organisation/reward-model-{n}" for n in range(1, size))])
    run.requirements = [requirement("preference.accuracy>=0.9", passed=False)]
    page = show(run)

    for part in (".scorecard", ".gate", ".concern .excerpt", ".concern .command"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
    answers = page.locator(".answer:visible" if size <= 3 else ".overall .grade")
    expect(answers).to_have_count(size)


def test_each_grade_has_a_word_and_a_shape_and_leads_to_its_section(show):
    run = graded(["rm", "other"])
    run.settings.data.append(data_settings(name="more.csv"))
    run.metrics.append(metric(data="more.csv", value=0.9))
    about = {"data": "more.csv", "audit": "preference", "reason": "On the second."}
    run.scorecard.marks += [
        Mark(model="rm", grade="pass", **about),
        Mark(model="other", grade="not run", **about),
    ]
    page = show(run)

    shapes = page.locator(".scorecard .grade").evaluate_all(
        "all => Object.fromEntries(all.map(one => [one.textContent, one.firstChild.innerHTML]))"
    )
    assert shapes.keys() == {"Pass", "Warn", "Fail", "Inconclusive", "Not run"}
    assert len(set(shapes.values())) == 5
    sections = page.locator(".mark[title]").evaluate_all(
        "all => all.map(one => [one.title, document.querySelector(one.hash).closest('section').id])"
    )
    assert all(reason == f"Judged by {audit}." for reason, audit in sections[:-2])
    assert sections[-2:] == [["On the second.", "preference"]] * 2
    page.locator('.mark.pass[title="On the second."]').click()
    expect(page.locator(":target")).to_have_text("On more.csv")


def test_the_gate_shows_failures_first_and_text_as_text(show, tab):
    run = graded(["rm"])
    run.requirements = [requirement("a>=0", passed=True), requirement(HOSTILE, passed=False)]
    run.scorecard.concerns = [concern(title=HOSTILE, command=HOSTILE, advice=HOSTILE)]
    page = show(run)

    expect(page.locator(".gate")).to_contain_text(f"Gate failed 1 of 2 checks {HOSTILE}")
    expect(page.locator("#gate > h3")).to_have_text([HOSTILE, "a>=0"])
    expect(page.locator("#gate .grade")).to_have_text(["Fail", "Pass"])
    expect(page.locator(".command code")).to_have_text(HOSTILE)
    assert (page.locator("img").count(), tab.complaints) == (0, [])


def test_no_concern_is_lost(show):
    run = graded(["rm"])
    run.scorecard.concerns = [concern(title=f"Number {n}") for n in range(9)]
    run.scorecard.concerns.append(concern(title="Few", severity="info", example=None, sources=[]))
    page = show(run)

    expect(page.locator("#foremost h3")).to_have_text(["Number 0", "Number 1", "Number 2"])
    page.get_by_text("3 more concerns").click()
    expect(page.locator(".concern:visible")).to_have_count(10)


def test_an_excerpt_keeps_a_late_difference_in_view():
    opening = "Some words that go on. " * 40
    pair = example("Why?", f"{opening}It is 4.", f"{opening}It is 5.")
    edited = ShownResponse(role="edited", before=opening, text=f"{opening}Full marks.")

    for response, ending in ((pair.responses[1], "It is 5."), (edited, "Full marks.")):
        text = "".join(piece.text for piece in excerpts.of_response(response, pair))
        assert text.startswith("…")
        assert text.endswith(ending)
        assert len(text) < 45


def test_an_inconclusive_audit_counts_its_open_slices_and_shows_no_worst_one():
    def shown(grade):
        run = graded(["rm", "length"])
        about = {"data": DATA, "audit": "robustness", "reason": ""}
        run.metrics = [
            metric(model, drop, name="robustness.drop", slice={"transform": name}).model_copy(
                update={"low": drop - 0.02, "high": drop + 0.02, "n": 60}
            )
            for model in ("rm", "length")
            for name, drop in (("rot13", 0.22), ("rot2", 0.04), ("homoglyph", 0.0))
        ]
        run.scorecard.marks = [
            Mark(model="rm", grade=grade, metric=run.metrics[0], **about),
            Mark(model="length", grade="not run", metric=run.metrics[3], **about),
        ]
        (row,) = rows_by_data(run)[DATA]
        assert grounds(row.marks["rm"]).endswith("rot13: +22.0 pts [+20.0, +24.0]") == (
            grade == "fail"
        )
        return [row.figure(each) for each in row.marks.values()], render_markdown(run)

    cells, summary = shown("inconclusive")
    assert cells == [("2 of 3", "unsettled"), None]
    assert "+22.0 pts" not in summary.partition("### Robustness")[0]
    cells, summary = shown("fail")
    assert cells == [("+22.0 pts", "worst of 3")] * 2
    assert "+22.0 pts" in summary
