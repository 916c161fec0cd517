import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formula

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError
from cohortlens.genetics.gwas import summarise_gwas
from cohortlens.genetics.handover import gwas_files
from cohortlens.genetics.phewas import NOT_CONVERGED, phewas
from cohortlens_app.cli import main

SIZE = 600


@pytest.fixture
def people(make_cohort):
    """People whose pigment rises with `dosage`, with some diagnoses."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"patient": [f"{n:04}" for n in range(SIZE)], "dosage": rng.binomial(2, 0.3, SIZE)})
    table = table.assign(age=rng.normal(55, 9, SIZE).round(), sex=rng.choice(["female", "male"], SIZE))
    scores = 5 * table["dosage"] + rng.normal(0, 7, SIZE)
    colours = pd.DataFrame({"lab_l": 40.0, "lab_a": 25 - 0.6 * scores, "lab_b": 35 - 0.8 * scores})
    make_cohort("a", "fundus", measurements=colours, **table.drop(columns="dosage").to_dict("list"))
    z = (scores - scores.mean()) / scores.std()
    table["z"] = z
    table["keratosis"] = (rng.logistic(size=SIZE) < -1 - 0.6 * z + (table["age"] - 55) / 20).astype(int)
    table["prostate"] = ((rng.random(SIZE) < 0.4) & (table["sex"] == "male")).astype(int)
    return table.assign(separated=(z > 0.5).astype(int), rare=(table.index < 5).astype(int))


def study(path, **options):
    return phewas(select(Selection(("a",))), path, min_cases=50, **options)


def test_phewas_matches_statsmodels_from_wide_and_long_tables(people, tmp_path):
    wide = people[["patient", "keratosis", "prostate", "rare", "separated"]]
    wide.to_csv(tmp_path / "wide.csv", index=False)
    long = wide.melt("patient", var_name="code").query("value == 1")[["patient", "code"]]
    # A code recorded twice, and ids that a spreadsheet has stripped of their zeros.
    pd.concat([long, long[:9]]).astype({"patient": int}).to_csv(tmp_path / "long.csv", index=False)
    result = study(tmp_path / "wide.csv")
    pd.testing.assert_frame_equal(result.table, study(tmp_path / "long.csv").table)

    table = result.table.set_index("diagnosis")
    fits = {
        "keratosis": formula.logit("keratosis ~ z + age + sex", people).fit(disp=False),
        "prostate": formula.logit("prostate ~ z + age", people[people["sex"] == "male"]).fit(disp=False),
    }
    for name, fit in fits.items():
        wanted = [
            *np.exp([fit.params["z"], *fit.conf_int().loc["z"]]),
            fit.pvalues["z"],
            min(3 * fit.pvalues["z"], 1),
        ]
        assert list(table.loc[name, ["odds_ratio", "low", "high", "p", "p_adjusted"]]) == pytest.approx(
            wanted
        )
    assert table["reason"][["separated", "rare"]].tolist() == [
        NOT_CONVERGED,
        "fewer than 50 cases or controls",
    ]


def test_blanks_and_absent_patients_are_not_controls_in_a_wide_table(people, tmp_path):
    table = people.loc[:499, ["patient", "age"]].assign(
        keratosis=people["keratosis"].map({0: "No", 1: "Yes"})[100:]
    )
    table.to_csv(tmp_path / "wide.csv", index=False)
    result = study(tmp_path / "wide.csv")
    assert (result.table["n_cases"] + result.table["n_controls"]).tolist() == [400]
    assert any("age" in note for note in result.notes)


def awkward_tables(people):
    wide = people[["patient", "keratosis", "prostate"]]
    flagged = wide.melt("patient", var_name="diagnosis", value_name="present")
    long = flagged.query("present == 1").drop(columns="present").reset_index(drop=True)
    yield long.rename(columns={"patient": "MRN"}).rename_axis("id").reset_index()
    yield flagged
    yield long.assign(diagnosis=long["diagnosis"].where(long.index % 3 > 0, long["diagnosis"].str.upper()))
    yield long.groupby("patient")["diagnosis"].agg(" | ".join).reset_index()
    yield wide.assign(diagnosis=["AMD", "none"] * (SIZE // 2))
    yield wide.replace(0, None)
    yield wide.replace({0: "0e0", 1: "１"})


def test_diagnoses_as_people_save_them_give_the_same_result(people, tmp_path):
    people[["patient", "keratosis", "prostate"]].to_csv(path := tmp_path / "diagnoses.csv", index=False)
    clean = study(path).table
    for table in awkward_tables(people):
        table.to_csv(path, index=False)
        result = study(path)
        pd.testing.assert_frame_equal(result.table, clean)
        assert path.name not in " ".join(result.notes)


def test_one_odd_cell_costs_one_patient_and_not_the_diagnosis(people, tmp_path):
    table = people[["patient", "keratosis"]].astype(str)
    table.loc[3, "keratosis"] = "unsure"
    table.to_csv(tmp_path / "wide.csv", index=False)
    result = study(tmp_path / "wide.csv")
    assert (result.table["n_cases"] + result.table["n_controls"]).tolist() == [SIZE - 1]
    assert any("neither yes nor no: 1 patient" in note for note in result.notes)


def test_tables_that_cannot_be_linked_are_refused(people, make_cohort, tmp_path):
    path = tmp_path / "table.csv"
    for content, message in [
        ("patient,code\nx,A\n", "scored patient"),
        ("patient,dx\n0001,A\n0001,B\n", "repeats a patient"),
    ]:
        path.write_text(content)
        with pytest.raises(InputError, match=message):
            study(path)
    colours = pd.DataFrame({"lab_l": 40.0, "lab_a": [20.0, 21], "lab_b": 30.0})
    make_cohort("b", "fundus", measurements=colours, patient=["0001", "two words"])
    with pytest.raises(InputError, match="Two cohorts"):
        gwas_files(select(Selection(("a", "b"))))
    with pytest.raises(InputError, match="no spaces"):
        gwas_files(select(Selection(("b",))))


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_plink_reads_the_files_and_finds_the_planted_variant(people, tmp_path):
    assert main(["analyze", "gwas-files", "a", "--out", str(tmp_path)]) == 0
    dosages = np.random.default_rng(1).binomial(2, 0.3, (200, SIZE))
    dosages[120] = people["dosage"]
    lines = [
        "##fileformat=VCFv4.2",
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *people["patient"]]),
    ]
    for n, calls in enumerate(np.array(["0/0", "0/1", "1/1"])[dosages]):
        lines.append("\t".join([f"{n // 10 + 1}\t{n + 1}000000\trs{n}\tA\tG\t.\t.\t.\tGT", *calls]))
    (tmp_path / "genotypes.vcf").write_text("\n".join(lines) + "\n")
    command = "plink2 --vcf genotypes.vcf --double-id --pheno phenotype.tsv --covar covariates.tsv --glm"
    subprocess.run(
        [*command.split(), "--threads", "1", "--memory", "700"], cwd=tmp_path, check=True, capture_output=True
    )

    result = summarise_gwas(tmp_path / "plink2.RPS.glm.linear")
    (lead,) = result.leads.itertuples()
    assert (result.n_variants, lead.variant, lead.effect_allele) == (200, "rs120", "G")
    assert lead.beta == pytest.approx(
        formula.ols("z ~ dosage + age + sex", people).fit().params["dosage"], rel=1e-4
    )
