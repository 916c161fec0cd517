"""A real server and a real browser. Every test fails on a console error or a request to another host."""

import os
import shutil
import threading

import psutil
import pytest
import waitress
from playwright.sync_api import expect, sync_playwright

from cohortlens_app.jobs.control import cancel
from cohortlens_app.jobs.state import active_jobs
from cohortlens_app.web.app import create_app

PATIENCE_MS = int(os.environ.get("COHORTLENS_TEST_PATIENCE_MS", 120_000))
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def dashboard():
    """The address of a server that reads whichever data folder the running test has chosen."""
    server = waitress.create_server(create_app().server, host="127.0.0.1", port=0, threads=8)
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://127.0.0.1:{server.effective_port}"


@pytest.fixture(scope="module")
def browser():
    # Playwright keeps an event loop running in this thread, so it must not outlive the browser tests.
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser, dashboard, data_folder):
    """A laptop-sized page. `page.problems` lists what would fail the test."""
    context = browser.new_context(base_url=dashboard, viewport={"width": 1366, "height": 768})
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    page.problems = problems = []
    own = (f"{dashboard}/", f"blob:{dashboard}/", "data:")
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    context.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    yield page
    context.close()
    for job, state in active_jobs():
        # Parallel workers share the folders of real cohorts: leave their jobs, and no mark of a cancel.
        if job.folder.is_relative_to(data_folder) or state.process() in psutil.Process().children():
            cancel(job)
            shutil.rmtree(job.folder, ignore_errors=True)
    assert problems == []


@pytest.fixture
def card(page):
    """`card("anova")` waits until that card shows its result, and returns it."""

    def wait(view):
        found = page.locator(f"#view-{view}")
        expect(found.locator(".sentence")).to_be_visible()
        return found

    return wait


@pytest.fixture
def click_at(page):
    """`click_at("anova", x, y)` clicks a card's figure at data coordinates (a category by its index)."""

    def click(view, x, y):
        area = page.locator(f"#view-{view} .nsewdrag").first
        area.scroll_into_view_if_needed()
        (left, right), (bottom, top) = page.locator(f"#view-{view} .js-plotly-plot").evaluate(
            "plot => [plot._fullLayout.xaxis.range, plot._fullLayout.yaxis.range]"
        )
        box = area.bounding_box()
        page.mouse.move(
            box["x"] + box["width"] * (x - left) / (right - left),
            box["y"] + box["height"] * (top - y) / (top - bottom),
            steps=3,
        )
        # Plotly reports a click on whatever it last found under the pointer.
        page.wait_for_timeout(300)
        page.mouse.down()
        page.mouse.up()

    return click


@pytest.fixture
def choose(page):
    """`choose("Compare by", "view")` picks an entry of a labelled dropdown."""

    def pick(control, entry):
        page.get_by_role("group", name=control, exact=True).locator(".dash-dropdown").click()
        page.locator(".dash-dropdown-content").get_by_text(entry, exact=True).click()
        page.keyboard.press("Escape")

    return pick
