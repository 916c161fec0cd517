import json
import re
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage import data

from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.scales import list_scales


@pytest.fixture
def clinic(tmp_path):
    """Both eyes of eight people, darker one by one. The last photograph is out of focus."""
    retina = cv2.resize(data.retina(), (448, 448), interpolation=cv2.INTER_AREA)
    folder, lines = tmp_path / "clinic", ["image,patient,eye,site"]
    folder.mkdir()
    for index in range(16):
        pixels = (retina * [1 - index / 30, 1 - index / 60, 1]).astype(np.uint8)
        Image.fromarray(cv2.blur(pixels, (15, 15)) if index == 15 else pixels).save(
            folder / f"{index}.jpg", quality=95
        )
        lines.append(
            f"{index}.jpg,p{index // 2},{['left', 'right'][index % 2]},{'Light' if index < 6 else 'Dark'}"
        )
    (folder / "table.csv").write_text("\n".join(lines))
    import_cohort(folder, name="Clinic", kind="fundus")


def test_gallery_masks_gate_and_scales(clinic, page, card, click_at):
    page.goto("/pigment?cohort=Clinic&by=site")
    expect(card("pigment")).to_contain_text("1 of 16 photographs fail the quality gate")
    gallery = card("pigment-gallery")
    expect(gallery).to_contain_text("Light has none in Q3, Q4 and Q5")
    scores = gallery.locator(".annotation-text", has_text="RPS")
    expect(scores).to_have_count(5)
    before = scores.first.text_content()
    page.get_by_role("button", name="Reshuffle").click()
    expect(scores.first).not_to_have_text(before)

    click_at("pigment-gallery", 4.5, 0.5)
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile(r"RPS .* \(Q5\)"))
    expect(dialog.get_by_alt_text(re.compile("with its overlay")).first).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Quality", exact=True).click()
    expect(card("quality-rejected")).to_contain_text("blurred or hazy")
    page.get_by_role("button", name="Keep all").click()
    expect(card("quality-rejected")).to_contain_text("rejects no photograph")

    page.get_by_role("button", name="Scale", exact=True).click()
    card("scale")
    page.get_by_placeholder("Name", exact=True).fill("Ours")
    page.get_by_role("button", name="Fit on this selection").click()
    expect(page).to_have_url(re.compile("scale=Ours"))
    expect(card("scale")).to_contain_text("Scale: Ours (16 photographs)")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export", exact=True).click()
    exported = json.loads(Path(download.value.path()).read_text()) | {"name": "Theirs"}
    file = {"name": "theirs.json", "mimeType": "application/json", "buffer": json.dumps(exported).encode()}
    page.locator("#scale-file input").set_input_files(file)
    expect(card("scale")).to_contain_text("Scale: Theirs")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#scale-list")).not_to_contain_text("Ours")
    assert [scale.name for scale in list_scales()] == ["Theirs"]


def test_genetics_is_an_invitation_until_a_file_is_added(make_cohort, page, card, tmp_path):
    colours = pd.DataFrame({"lab_l": 40.0, "lab_a": np.arange(8.0) + 20, "lab_b": 30.0})
    make_cohort(
        "Colours", "fundus", measurements=colours, patient=list("abcdefgh"), sex=["female", "male"] * 4
    )
    page.goto("/pigment?cohort=Colours&tab=genetics")
    expect(page.get_by_text("Genotypes never come here")).to_be_visible()
    expect(page.locator(".card-content")).to_have_count(0)

    page.get_by_role("button", name="Prepare files for a GWAS").click()
    with page.expect_download() as download:
        card("gwas-files").get_by_role("button", name="Download the files").click()
    assert (
        zipfile.ZipFile(download.value.path())
        .read("covariates.tsv")
        .startswith(b"FID\tIID\tsex_male\na\ta\t0\n")
    )

    table = tmp_path / "harmonised.csv"
    table.write_text(
        "beta_exposure,se_exposure,beta_outcome,se_outcome\n0.1,0.01,0.2,0.02\n0.2,0.01,0.4,0.02\n"
    )
    with page.expect_file_chooser() as chooser:
        page.get_by_role("group", name="Or a harmonised table").get_by_role("button", name="Upload…").click()
    chooser.value.set_files(table)
    expect(card("mr")).to_contain_text("changes the outcome by 2.00")
    expect(card("mr")).to_contain_text("2 variants")
