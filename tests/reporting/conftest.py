import shutil
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, sync_playwright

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
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (executable := next(found, None)):
        pytest.skip("needs Chromium or Chrome on PATH; on Debian: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET_FLAGS)


@pytest.fixture
def tab(browser):
    with browser.new_context(offline=True) as context:
        yield Tab(context.new_page())
