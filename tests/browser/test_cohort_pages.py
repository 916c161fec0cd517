"""Adding, browsing and editing a cohort in a real browser."""

import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cohortlens.cohorts.importing import uploads
from cohortlens.cohorts.store import list_cohorts, open_cohort
from cohortlens_app.jobs.state import SLOTS, jobs_folder

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(autouse=True)
def no_precomputing():
    """Keep the results that follow an import waiting in their queue: other tests cover them."""
    from filelock import FileLock

    assert SLOTS["background"] == 1
    with FileLock(jobs_folder() / "background-0.lock"):
        yield


def send(page, button, paths):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(paths)


def test_a_zip_of_nih_ends_on_its_x_ray_page(page, real_data, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "nih"), "zip", real_data / "xray/nih")
    page.goto("/")
    page.get_by_role("link", name="Add a cohort").click()
    offsets = []

    def lose_the_second_chunk(route):
        offsets.append(int(route.request.url.rpartition("/")[2]))
        route.abort() if len(offsets) == 2 else route.continue_()

    page.route("**/uploads/*/*", lose_the_second_chunk)
    send(page, "Choose files", archive)
    expect(page.locator("#add-outcome")).to_contain_text("828 images of 560 patients")
    assert offsets[:3] == [0, 8 * 1024**2, 8 * 1024**2]
    page.problems.remove("Failed to load resource: net::ERR_FAILED")
    expect(page.get_by_text("828 of 828 rows match files")).to_be_visible()
    expect(page.locator(".samples img")).to_have_count(8)
    page.get_by_role("button", name="Import", exact=True).click()
    page.wait_for_url("**/xray?cohort=nih*")
    expect(page.locator(".sentence").first).to_be_visible()
    assert open_cohort("nih").manifest.n_images == 828 and not uploads.waiting_uploads()


def test_correcting_a_preview_then_browsing_and_editing(page, choose, tmp_path):
    folder = tmp_path / "clinic"
    folder.mkdir()
    rows = ["Datei;Nr;Alter;Ort"]
    for index in range(30):
        Image.fromarray(np.random.default_rng(index).integers(0, 255, (20, 40), np.uint8)).save(
            folder / f"{index:02}.png"
        )
        rows.append(f"{index:02}.png;{index // 2:03};{20 + index},5;{(MARKUP, 'Nord', 'Süd')[index % 3]}")
    (folder / "Liste.csv").write_text("\n".join(rows), "cp1252")
    (folder / "broken.png").write_text("text")

    page.goto("/add")
    send(page, "Choose a folder", folder)
    expect(page.locator("#add-outcome")).to_contain_text("no patient ids")
    choose("Nr", "Patient id")
    expect(page.locator("#add-outcome")).to_contain_text("31 images of 16 patients")
    page.fill("#add-name", MARKUP)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#import-status")).to_contain_text(
        "31 images found: 30 ok (15 patients), 1 excluded."
    )

    page.get_by_role("link", name="See the ledger").click()
    expect(page.locator("#rows-table")).to_contain_text("broken.png")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_role("link", name="Images", exact=True).click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#rows-place")).to_have_text("26–31 of 31")
    page.fill("#rows-search", "süd")
    expect(page.locator("#rows-place")).to_have_text("1–10 of 10")

    page.get_by_role("link", name="Edit", exact=True).click()
    choose("Attribute", "Ort")
    page.get_by_label("Süd").fill("Nord")
    page.get_by_role("button", name="Relabel").click()
    expect(page.locator("#edit-message")).to_have_text("Relabelled Ort.")
    choose("Attribute", "Alter")
    page.get_by_placeholder("40 60").fill("30, 40")
    page.get_by_role("button", name="Band").click()
    expect(page.locator("#edit-message")).to_contain_text("Added Alter_band: <30, 30 to <40, 40+")
    assert open_cohort(MARKUP).rows["Ort"].value_counts().to_dict() == {"Nord": 20, MARKUP: 10}

    page.on(
        "dialog",
        lambda dialog: dialog.accept() if dialog.type == "confirm" else page.problems.append(dialog.message),
    )
    page.get_by_role("button", name="Delete this cohort").click()
    expect(page.get_by_text("No cohorts yet")).to_be_visible()
    assert list_cohorts() == [] and len(list(folder.iterdir())) == 32
