"""From a cohort's findings to the views that show them."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cohortlens.cohorts.importer import import_cohort


@pytest.fixture
def two_sites(tmp_path):
    """The second site's images are brighter, `ward` follows the site, and the last image is filed twice."""
    rng, folder = np.random.default_rng(0), tmp_path / "images"
    folder.mkdir()
    lines = ["image,site,ward,disease"]
    for index in range(100):
        site = index % 2
        pixels = rng.normal(100 + 12 * site + rng.normal(0, 2), 30, (96, 96)).clip(1, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{index:03}.png")
        lines.append(f"{index:03}.png,Site {site + 1},{'ab'[site ^ (index % 10 < 2)]},{int(index < 50)}")
    Image.fromarray(pixels).save(folder / "copy.png")
    (folder / "table.csv").write_text("\n".join([*lines, "copy.png,Site 2,b,1"]))
    import_cohort(folder, name="x", kind="xray")


def test_findings_lead_to_the_confounder_and_to_the_copies(two_sites, page, card, click_at):
    page.goto("/findings?cohort=x")
    card("findings").get_by_role("link", name="Confounded").click()
    expect(card("confounding").locator(".sentence")).to_contain_text(
        "no longer detected once site is held fixed"
    )
    expect(card("confounding").locator(".caution").first).to_contain_text("also differ in site")

    page.go_back()
    card("findings").get_by_role("link", name="Duplicates").click()
    expect(card("duplicates").locator(".sentence")).to_contain_text("1 with conflicting labels")
    click_at("duplicates", 0.5, 0.5)
    expect(page.locator("#dialog-body")).to_contain_text("copy.png")


def test_tests_and_a_probe_that_leads_to_the_highlight(two_sites, page, card):
    page.goto("/xray?cohort=x&by=site&tab=tests&model=cart")
    expect(card("manova").locator(".sentence")).to_contain_text("The histograms differ by site")
    expect(card("split-half").locator(".sentence")).to_contain_text("0 of 10")

    page.get_by_role("button", name="Probes").click()
    expect(card("probe").locator(".sentence")).to_contain_text("tells Site 2 from Site 1")
    show = card("probe-importance").get_by_role("button", name="on the images")
    low, high = show.inner_text().split()[1].split("–")
    show.click()
    expect(card("highlight")).to_be_visible()
    assert f"gray={low}..{high}" in page.url
