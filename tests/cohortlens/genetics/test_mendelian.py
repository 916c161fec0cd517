import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from cohortlens.errors import InputError, NotEstimable
from cohortlens.genetics.mendelian import harmonise_files, mendelian_randomisation, read_harmonised
from cohortlens_app.cli import main

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def harmonised(size=12):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.05, 0.2, size) * rng.choice([-1, 1], size)
    numbers = {"beta_exposure": x, "se_exposure": 0.005, "se_outcome": rng.uniform(0.01, 0.03, size)}
    names = [f"rs{index}" for index in range(size)]
    return pd.DataFrame(
        {"variant": names, **numbers, "beta_outcome": rng.normal(0.5 * x, 0.05), "action": "kept"}
    )


def write(path, rows):
    """Rows of id, effect allele, other allele, frequency and beta, each on a chromosome of its own."""
    lines = ["rsid\tchromosome\tbase_pair_location\teffect_allele\tother_allele\teaf\tbeta\tstandard_error"]
    lines += [f"{name}\t{name[2:]}\t100\t{a}\t{b}\t{eaf}\t{beta}\t0.01" for name, a, b, eaf, beta in rows]
    path.write_text("\n".join(lines))
    return path


def test_analyze_gives_the_published_estimates(real_data, tmp_path):
    table = real_data / "reference/mr-ldl-chd.csv"
    assert main(["analyze", "mr", "--table", str(table), "--out", str(tmp_path)]) == 0
    found = pd.read_csv(tmp_path / "mr.csv", index_col="method")
    assert found["estimate"].round(3).to_dict() == {
        "ivw": 2.834,
        "weighted_median": 2.683,
        "weighted_mode": 2.946,
        "egger": 3.253,
    }
    ivw, egger = found.loc["ivw"], found.loc["egger"]
    assert [ivw["se"], ivw["i_squared"]] == pytest.approx([0.530, 0.729], abs=5e-4)
    assert list(egger[["se", "intercept", "intercept_se", "i_squared_gx"]]) == pytest.approx(
        [0.770, -0.011, 0.015, 0.919], abs=5e-4
    )
    assert [ivw["q"], egger["q"], round(ivw["mean_f"], 1)] == pytest.approx([99.53, 97.40, 28.0], abs=5e-3)


def test_regressions_match_weighted_least_squares():
    table = harmonised()
    result = mendelian_randomisation(table)
    methods = result.methods.set_index("method")[["estimate", "se"]]
    x, y = table["beta_exposure"].abs(), table["beta_outcome"] * np.sign(table["beta_exposure"])
    weights = table["se_outcome"] ** -2
    for method, design in [("ivw", x), ("egger", sm.add_constant(x))]:
        fit = sm.WLS(y, design, weights).fit()
        assert list(methods.loc[method]) == pytest.approx([fit.params.iloc[-1], fit.bse.iloc[-1]])
    assert result.variants["without"][0] == pytest.approx(
        sm.WLS(y[1:], x[1:], weights[1:]).fit().params.item()
    )


def test_median_and_mode_resist_a_wild_variant():
    table = harmonised()
    table["beta_outcome"] = table["beta_exposure"] * np.linspace(0.48, 0.52, 12)
    table.loc[0, ["beta_exposure", "beta_outcome"]] = [0.001, 0.9]
    estimates = mendelian_randomisation(table).methods.set_index("method")["estimate"]
    assert list(estimates[["weighted_median", "weighted_mode"]]) == pytest.approx([0.5, 0.5], abs=0.02)


def test_few_or_unusable_variants_are_explained():
    table = harmonised(2)
    table.loc[1, "se_outcome"] = 0
    result = mendelian_randomisation(table)
    assert result.methods["estimate"][0] == pytest.approx(
        table["beta_outcome"][0] / table["beta_exposure"][0]
    )
    assert result.methods["reason"][1:].str.contains("three").all()
    assert result.actions["action"][1].startswith("dropped")
    with pytest.raises(NotEstimable, match="No variant"):
        mendelian_randomisation(table[1:])


def test_reads_twosamplemr_tables_and_refuses_a_repeated_variant(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(
        "SNP;beta.exposure;se.exposure;beta.outcome;se.outcome;mr_keep\na;0,1;0,01;0,2;0,02;TRUE\nb;0,1;0,01;0,9;0,02;FALSE\n"
    )
    assert mendelian_randomisation(read_harmonised(path)).methods["estimate"][0] == pytest.approx(2)
    path.write_text(path.read_text().replace("\nb;", "\na;"))
    with pytest.raises(InputError, match="twice"):
        read_harmonised(path)


@given(
    alleles=st.permutations("ACGT"), swap=st.booleans(), flip=st.booleans(), eaf=st.sampled_from([0.2, 0.8])
)
def test_any_spelling_of_the_outcome_gives_the_same_effect(tmp_path_factory, alleles, swap, flip, eaf):
    folder, (a, b) = tmp_path_factory.mktemp("mr"), alleles[:2]
    exposure = write(folder / "exposure.tsv", [("rs1", a, b, eaf, 0.1)])
    a, b = (a.translate(COMPLEMENT), b.translate(COMPLEMENT)) if flip else (a.lower(), b.lower())
    row = ("rs1", b, a, 1 - eaf, -0.3) if swap else ("rs1", a, b, eaf, 0.3)
    assert harmonise_files(exposure, write(folder / "outcome.tsv", [row]))["beta_outcome"].item() == 0.3


def test_variants_that_cannot_be_aligned_are_dropped_with_their_reason(tmp_path):
    alleles = ["AT", "CG", "AC", "AC", "AC", "AT"]
    exposure = [
        (f"rs{n}", *pair, eaf, 0.1)
        for n, pair, eaf in zip(range(1, 7), alleles, [0.47, 0.2, 0.2, 0.2, 0.2, 0.46], strict=True)
    ]
    outcome = [
        ("rs1", *"AT", 0.4, 1),
        ("rs2", *"CG", "NA", 1),
        ("rs3", *"AG", 0.2, 1),
        ("rs5", *"AG", 0.1, 9),
        ("rs5", *"AC", 0.2, 1),
        ("rs6", *"AT", 0.46, 1),
    ]
    found = harmonise_files(
        write(tmp_path / "x.tsv", [*exposure, ("rs7", *"AC", 0.2, 0.01)]), write(tmp_path / "y.tsv", outcome)
    )
    for action, words in zip(
        found["action"],
        ["above 0.46", "no allele frequency", "differ", "not in", "kept", "kept"],
        strict=True,
    ):
        assert words in action
    assert found["beta_outcome"].dropna().tolist() == [1, 1]


def test_a_row_of_totals_is_no_variant(tmp_path):
    table = harmonised().drop(columns="action").set_index("variant")
    table.loc["Total"] = table.sum()
    table.to_csv(tmp_path / "totals.csv")
    result = mendelian_randomisation(read_harmonised(tmp_path / "totals.csv"))
    assert len(result.variants) == 12
    assert result.actions["action"].iloc[-1] == "dropped: a summary row"
