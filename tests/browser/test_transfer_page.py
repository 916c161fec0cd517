import re

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from cohortlens.cohorts.store import save_cohort
from cohortlens.transfer.runs import list_runs

CAMERAS = "/transfer?cohort=neo&cohort=retcam"


def test_the_matrix_and_its_confusion_matrices_open_their_images(real_cohorts, page, card, click_at, choose):
    real_cohorts("neo", "retcam")
    page.goto(CAMERAS)
    matrix = card("transfer-matrix")
    expect(matrix.locator(".bartext")).to_have_count(8)
    expect(matrix).to_contain_text("combined")
    expect(card("transfer-differences")).to_contain_text("local patients")
    choose("Metric", "Sensitivity")
    expect(matrix.locator(".bartext").first).to_have_text(re.compile(r"^sens\. 0\.\d\d"))

    confusions = card("transfer-confusions")
    missed = re.match(r"\d+", confusions.locator(".bartext").nth(1).text_content())[0]
    click_at("transfer-confusions", 1, 0)
    expect(page.locator("#dialog-title")).to_have_text("neo → neo: false negatives")
    expect(page.locator("#dialog-body img")).to_have_count(int(missed))
    page.get_by_label("Close").click()
    expect(page.locator(".modal")).to_have_count(0)

    confusions.get_by_role("slider").press("Home")
    expect(confusions.locator(".sentence")).to_contain_text("Exploratory: at a threshold of 0,")
    expect(confusions.locator(".bartext").nth(1)).to_have_text(re.compile(r"^0 \(0%\)"))


def test_the_map_shows_images_on_hover_and_by_lasso(real_cohorts, page, card):
    real_cohorts("neo", "retcam")
    page.goto(f"{CAMERAS}&tab=map")
    view = card("embedding-map")
    expect(view).to_contain_text("tell neo from retcam with an AUROC of 1.00")
    expect(view.locator(".scatterlayer .point")).to_have_count(197)
    view.locator(".scatterlayer .point").last.hover(force=True)
    expect(page.locator("#map-preview")).to_have_attribute("src", re.compile(r"/image/retcam-\w+/\d+\?"))

    area = view.locator(".nsewdrag").bounding_box()
    left, top, right, bottom = (
        area["x"] + 3,
        area["y"] + 3,
        area["x"] + area["width"] - 3,
        area["y"] + area["height"] - 3,
    )
    page.mouse.move(left, bottom)
    page.mouse.down()
    for corner in ((left, top), (right, top), (right, bottom)):
        page.mouse.move(*corner, steps=4)
    page.mouse.up()
    expect(page.locator("#dialog-body")).to_contain_text("197 images of 197 patients")
    expect(page.locator("#dialog-body")).to_contain_text("neo (51%)")


def test_paper_mode_is_estimated_started_cancelled_and_resumed(page, card, tmp_path):
    names = [f"{index}.png" for index in range(20)]
    for index, name in enumerate(names):
        Image.new("RGB", (32, 32), (0, 10 * index, 0)).save(tmp_path / name)
    for cohort in "ab":
        save_cohort(
            cohort, "rop", pd.DataFrame({"image": names, "stage": np.arange(20) % 2.0}), roots=[tmp_path]
        )
    page.goto("/transfer?cohort=a&cohort=b&tab=training&mode=paper&backbone=mobilenetv3")
    expect(card("transfer-splits").locator(".sentence")).to_contain_text(
        re.compile(r"25 MobileNetV3-Small networks.*minute|hour")
    )
    assert list_runs() == []

    losses = page.locator("#view-transfer-losses")
    losses.get_by_role("button", name="Start").click()
    expect(losses.locator(".scatterlayer .js-line").first).to_be_attached()
    losses.get_by_role("button", name="Cancel").click()
    expect(losses).to_contain_text("carries on from its last finished epoch")

    page.get_by_role("button", name="Runs").click()
    page.get_by_role("link", name="Resume").click()
    expect(losses.get_by_role("button", name=re.compile("Resume|Start"))).to_be_visible()
    expect(losses).to_contain_text("carries on from its last finished epoch")

    page.get_by_role("button", name="Runs").click()
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted.")).to_be_visible()
    assert list_runs() == []
