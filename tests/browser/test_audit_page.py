import pandas as pd
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score


def test_uploaded_predictions_are_audited_by_sex_age_and_pigment(
    real_cohorts, real_data, page, card, click_at, choose
):
    real_cohorts("odir")
    predictions = real_data / "tables" / "odir-predictions.csv"
    truth = pd.read_csv(real_data / "fundus" / "odir" / "metadata.csv")
    truth["score"] = (
        truth["image"].str.removeprefix("images/").map(pd.read_csv(predictions, index_col="image")["score"])
    )

    page.goto("/audit?cohort=odir&by=sex")
    expect(page.locator("#view-audit-gaps")).to_contain_text("Give a table")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload…").click()
    chooser.value.set_files(predictions)
    gaps = card("audit-gaps")
    expect(gaps.locator(".sentence")).to_contain_text(
        f"AUROC for retinopathy is {roc_auc_score(truth['retinopathy'], truth['score']):.2f}"
    )
    for group in ("female (136)", "60+ (146)", "Q5 ("):
        expect(gaps).to_contain_text(group)

    choose("Cross with", "age")
    expect(gaps).to_contain_text("female, 60+")
    expect(card("audit-confusions").locator(".bartext")).to_have_count(24)
    click_at("audit-confusions", 1, 1)
    young = truth.query("sex == 'female' and age < 40 and retinopathy == 0 and score < 0.5")
    expect(page.locator("#dialog-body")).to_contain_text(
        f"{len(young)} images of {young['person'].nunique()} patients"
    )
    page.get_by_label("Close").click()
    expect(page.locator(".modal")).to_have_count(0)

    page.get_by_role("button", name="Patients needed").click()
    expect(card("audit-precision")).to_contain_text("need more patients")
    page.get_by_role("button", name="Matching").click()
    expect(card("audit-rows")).to_contain_text("600 of 600 rows match")
