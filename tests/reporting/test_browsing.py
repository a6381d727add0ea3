"""The example browser."""

from playwright.sync_api import expect
from reporting.records import DATA, example, finding, record

from rewardaudit.audits.results import Gallery
from rewardaudit.reporting.html import render_html

ODD_TAG = '"] math <b>'


def tagged(prompt, subset):
    return example(prompt, "a", "b").model_copy(update={"tags": {"subset": subset}})


def browsable():
    edit = tagged("edited", "code")
    edit.responses[0].before = "z"
    misses = [tagged(f"miss {n}", ODD_TAG if n < 3 else "code") for n in range(20)]
    return record(
        ["rm", "other"],
        findings=[
            finding(examples=misses[:2]),
            finding(model="other", audit="robustness", examples=[edit, tagged("odd", ODD_TAG)]),
        ],
        galleries=[
            Gallery(model="rm", data=DATA, audit="preference", title="Misses", examples=misses)
        ],
    )


def test_filters_combine_and_each_example_is_there_once(show, tab):
    page = show(browsable())
    shown, choose = page.locator(".case:visible > summary bdi"), page.select_option

    expect(page.get_by_role("status")).to_have_text("22 examples")
    page.get_by_text("Show more").click()
    expect(shown).to_have_count(22)
    choose("[name=tag]", label=f"subset: {ODD_TAG}")
    expect(shown).to_have_text(["miss 0", "miss 1", "odd", "miss 2"])
    choose("[name=audit]", label="robustness")
    expect(shown).to_have_text(["odd"])
    choose("[name=model]", label="rm")
    expect(page.get_by_role("status")).to_have_text("0 of 22 examples")
    page.get_by_text("Show all").click()
    page.fill("[name=text]", "MISS 17")
    expect(shown).to_have_text(["miss 17"])
    page.fill("[name=text]", "")
    page.check("[name=edited]")
    expect(shown).to_have_text(["edited"])
    assert tab.complaints == []


def test_a_finding_leads_to_its_own_examples(show):
    page = show(browsable())
    page.click("#robustness .findings summary")
    page.click("#robustness .to-examples")

    expect(page.locator(".case:visible .prompt .passage")).to_have_text(["edited", "odd"])
    expect(page.locator(".case:visible del")).to_be_in_viewport()


def test_the_page_stays_small_and_every_finding_keeps_an_example():
    def long(prompt):
        return example(prompt, "長" * 6000, "<" * 6000)

    findings = [finding(examples=[long(f"F{f}-{e}.") for e in range(10)]) for f in range(60)]
    html = render_html(record(findings=findings))

    assert len(html.encode()) < 10_000_000
    assert all(f"F{f}-0." in html for f in range(60))
    assert f"{600 - html.count('fold case')} more are only in" in html
