import shutil
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, sync_playwright

from rewardaudit.reporting.html import render_html

QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@dataclass
class Tab:
    """A browser tab that notes every request and complaint."""

    page: Page
    requests: list[str] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)

    def open(self, path):
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.goto(path.as_uri())
        return self.page

    def unfold_all(self):
        self.page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        for chart in self.page.locator(".chart").all():
            chart.locator("svg").wait_for()


@pytest.fixture(scope="module")
def window():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (executable := next(found, None)):
        pytest.skip("needs Chromium or Chrome on PATH; on Debian: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET_FLAGS)
        context = browser.new_context(offline=True)
        context.new_page()  # It keeps the window open, which is slow to make.
        yield context


@pytest.fixture
def tab(window):
    with window.new_page() as page:
        yield Tab(page)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a record's report, on a laptop's screen."""

    def show(run):
        path = tmp_path / "report.html"
        path.write_text(render_html(run), encoding="utf-8")
        tab.page.set_viewport_size({"width": 1280, "height": 800})
        return tab.open(path)

    return show
