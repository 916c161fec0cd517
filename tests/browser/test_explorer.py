import base64
import io
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from cohortlens.cohorts.store import open_cohort

YELLOW = (255, 214, 10)


@pytest.fixture
def explorer(page, card, real_cohorts):
    real_cohorts("nih")
    page.goto("/xray?cohort=nih&by=view")
    for view in ("curves", "highlight", "anova", "image-curves", "age-and-sex"):
        card(view)
    expect(page.locator("canvas[data-shows]")).to_have_count(2)
    expect(page.locator(".gray-band")).to_have_count(3)
    page.wait_for_load_state("networkidle")
    return page


def films(page):
    """What each canvas shows, beside the gray values of the file itself."""
    for canvas in page.locator(".film canvas").all():
        shown = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
        row = int(re.search(r"/(\d+)\?", canvas.get_attribute("data-shows"))[1])
        yield (
            np.asarray(Image.open(io.BytesIO(shown)))[..., :3],
            np.asarray(Image.open(open_cohort("nih").path(row))),
        )


def assert_painted(page, low, high):
    for (shown, gray), share in zip(films(page), page.locator(".share").all(), strict=True):
        inside = (gray >= low) & (gray <= high)
        assert np.array_equal((shown == YELLOW).all(axis=2), inside)
        assert share.inner_text() == f"{100 * inside.sum() / (gray > 0).sum():.1f}%"


def address_gets(page, name, pattern):
    """Wait for a URL parameter to match, and return it."""
    expect(page).to_have_url(re.compile(f"[?&]{name}={pattern}(&|$)"))
    return parse_qs(urlsplit(page.url).query)[name][0]


def drag(page, element, start, end, button="left"):
    box = element.bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down(button=button)
    page.mouse.move(box["x"] + end * box["width"], box["y"] + box["height"] / 2, steps=6)
    page.mouse.up(button=button)


def test_dragging_paints_exactly_the_range_without_asking_the_server(explorer):
    page, requests = explorer, []
    page.on("request", lambda request: requests.append(request.url))

    drag(page, page.locator("#view-curves .nsewdrag"), 100 / 256, 140 / 256)
    address_gets(page, "gray", "100..140")
    assert_painted(page, 100, 140)
    assert all(np.array_equal(shown[gray < 100][:, 0], gray[gray < 100]) for shown, gray in films(page))

    drag(page, page.locator("#gray-slider [role=slider]").last, 0.5, 14)
    low, high = map(int, address_gets(page, "gray", "100..255").split(".."))
    assert_painted(page, low, high)

    drag(page, page.locator(".film").first, 0.7, 0.2, button="right")
    address_gets(page, "window", r"\d+..\d+")
    assert not any(np.array_equal(shown[gray < 100][:, 0], gray[gray < 100]) for shown, gray in films(page))
    assert_painted(page, low, high)

    preset = page.locator(".preset").first
    preset.click()
    assert_painted(page, *map(int, preset.inner_text().split("–")))

    page.get_by_label("Zoom in", exact=True).click()
    address_gets(page, "region", "0.1429")
    drag(page, page.locator(".film").first, 0.5, 0.4)
    address_gets(page, "region", r"0.21\d+")

    page.get_by_label("Highlight", exact=True).click()
    address_gets(page, "paint", "no")
    assert not any((shown == YELLOW).all(axis=2).any() for shown, _ in films(page))
    assert requests == []


def test_the_link_and_the_next_sample_keep_the_range(explorer):
    page = explorer
    drag(page, page.locator("#view-anova .nsewdrag"), 60 / 256, 90 / 256)
    address_gets(page, "gray", "60..90")
    canvas = page.locator(".film canvas").first
    first = canvas.get_attribute("data-shows")
    page.get_by_role("button", name="Next sample").click()
    expect(canvas).to_have_attribute("data-shows", re.compile(f"^(?!{re.escape(first)})."))
    second = canvas.get_attribute("data-shows")
    page.reload()
    expect(page.locator("canvas[data-shows]")).to_have_count(2)
    assert canvas.get_attribute("data-shows") == second
    assert_painted(page, 60, 90)


def test_filters_drive_every_card_and_the_back_button_undoes_them(explorer, card, choose, real_data):
    page = explorer
    table = pd.read_csv(real_data / "xray/nih/Data_Entry_2017.csv")
    women = table[table["Patient Gender"] == "F"]
    choose("Filters", "sex")
    choose("sex", f"female ({len(women)} images)")
    for view in ("curves", "anova", "age-and-sex"):
        expect(card(view).locator("footer")).to_contain_text(f"{women['Patient ID'].nunique()} patients")
    page.go_back()
    expect(card("curves").locator("footer")).to_contain_text("560 patients")
    expect(page.get_by_role("group", name="sex", exact=True)).not_to_contain_text("female")

    page.get_by_text("Difference", exact=True).click()
    choose("Reference", "AP")
    expect(card("curves")).to_contain_text("AP (reference)")
    page.goto("/xray?cohort=nih&where=age=200..300")
    expect(page.locator("#view-curves")).to_contain_text("No image passes these filters")


def test_a_click_on_a_line_shows_its_image(explorer, click_at):
    page = explorer
    page.get_by_role("group", name="Lines per group").get_by_role("spinbutton").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#view-image-curves .scatterlayer .trace")).to_have_count(2)
    with page.expect_download() as download:
        page.locator("#view-image-curves").get_by_text("Download").click()
        page.locator("#view-image-curves").get_by_role("link", name="CSV").click()
    line = pd.read_csv(download.value.path()).iloc[0]
    page.locator("#view-image-curves h2").click()
    click_at("image-curves", 120, line["ppi_120"])
    name = page.locator("#dialog-body img").get_attribute("alt")
    cohort = open_cohort("nih")
    counts = cohort.counts[cohort.rows.index[cohort.rows["image"] == name][0]]
    assert line["ppi_120"] == pytest.approx(100 * counts[120] / counts[1:].sum())


@pytest.mark.parametrize("chrome_on_server", [True, False])
def test_a_download_is_the_view_on_screen(explorer, chrome_on_server, monkeypatch):
    page = explorer
    if not chrome_on_server:
        monkeypatch.setenv("BROWSER_PATH", "/no/chrome/here")
    drag(page, page.locator("#view-curves .nsewdrag"), 100 / 256, 140 / 256)
    page.locator("#view-curves .js-plotly-plot").evaluate(
        "plot => Plotly.relayout(plot, {'xaxis.range': [95, 145]})"
    )
    menu = page.locator("#view-curves .download-menu")
    menu.locator("summary").click()
    with page.expect_download() as download:
        menu.get_by_role("link", name="SVG").click()
    svg = download.value.path().read_text()
    assert ">120</text>" in svg and ">200</text>" not in svg and "rgb(255, 214, 10)" in svg

    page.locator("#view-highlight h2").click()
    menu = page.locator("#view-highlight .download-menu")
    menu.locator("summary").click()
    with page.expect_download() as download:
        menu.get_by_role("link", name="PNG").click()
    picture = np.asarray(Image.open(download.value.path()).convert("RGB"))
    assert picture.shape[1] == pytest.approx(183 / 25.4 * 300, abs=2)
    assert (picture == YELLOW).all(axis=2).mean() > 0.05
    if not chrome_on_server:
        expect(menu).to_contain_text("plotly_get_chrome")
        page.problems[:] = [problem for problem in page.problems if "503" not in problem]
