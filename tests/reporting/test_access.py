"""The page by keyboard, in the dark, on paper and to the colour-blind."""

from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect
from reporting.records import graded

from rewardaudit.reporting.charts import PALETTE_SIZE
from rewardaudit.runs.record import Record

# Machado, Oliveira and Fernandes (2009) at full severity, for linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
# Ottosson's Oklab, in which a distance of about 0.02 can just be seen.
TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]


def channels(page, name):
    code = page.evaluate("name => getComputedStyle(document.body).getPropertyValue(name)", name)
    return tuple(bytes.fromhex(code.removeprefix("#")))


def linear(page, name):
    rgb = np.array(channels(page, name)) / 255
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def distance(first, second, vision):
    a, b = (TO_OKLAB @ np.cbrt(TO_CONES @ (vision @ each).clip(0, 1)) for each in (first, second))
    return np.linalg.norm(a - b)


def contrast(first, second):
    darker, lighter = sorted(each @ [0.2126, 0.7152, 0.0722] + 0.05 for each in (first, second))
    return lighter / darker


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_stand_out_and_stay_apart_for_the_colour_blind(show, scheme):
    page = show(graded(["rm"]))
    page.emulate_media(color_scheme=scheme)
    colours = [linear(page, f"--model-{index}") for index in range(PALETTE_SIZE)]
    paper, panel = linear(page, "--paper"), linear(page, "--panel")

    for name, vision in VISIONS.items():
        assert min(distance(*pair, vision) for pair in combinations(colours, 2)) > 0.07, name
    assert min(contrast(colour, paper) for colour in colours) >= 3
    for text in ("ink", "muted", "link", "pass", "warn", "fail"):
        assert contrast(linear(page, f"--{text}"), panel) >= 4.5, text
    assert (paper.max() < 0.05) == (scheme == "dark")
    drawn = page.locator(".estimates_marks path")
    expect(drawn).to_have_css("fill", f"rgb{channels(page, '--model-0')}")


def test_every_control_is_reached_by_tab_and_shows_its_focus(show):
    page = show(graded(["rm", "other"]))
    controls = page.evaluate(
        """() => (window.unseen = new Set(
            [...document.querySelectorAll("a, button, select, input, summary")]
                .filter(one => one.checkVisibility()))).size"""
    )
    page.evaluate(
        """() => addEventListener("focusin", ({ target }) => {
            if (getComputedStyle(target).outlineStyle !== "none") unseen.delete(target);
        })"""
    )
    page.keyboard.press("Tab")
    expect(page.locator(".skip")).to_be_in_viewport(ratio=1)
    for _ in range(controls + page.locator("[tabindex='0']:visible").count()):
        page.keyboard.press("Tab")
    assert page.evaluate("() => [...unseen].map(one => one.outerHTML)") == []

    page.locator(".skip").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("nav a").first).to_be_focused()
    page.locator(".concern .to-examples").first.press("Enter")
    expect(page.locator(".case[open] > summary")).to_be_focused()


def test_paper_is_light_and_has_the_advice_but_no_controls(show):
    run = graded(["rm", "other"])
    run.rankings = Record.of(run.settings, run.analysis).rankings
    page = show(run)
    page.emulate_media(media="print", color_scheme="dark")
    page.evaluate("() => dispatchEvent(new Event('beforeprint'))")

    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator(".concern .advice").first).to_be_visible()
    expect(page.locator("#ranking table")).to_be_visible()
    expect(page.locator(":is(nav, button, select):visible")).to_have_count(0)
    page.evaluate("() => dispatchEvent(new Event('afterprint'))")
    expect(page.locator(".concern .advice").first).to_be_hidden()
