import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cohortlens.errors import InputError
from cohortlens.genetics.gwas import lead_variants, summarise_gwas
from cohortlens.genetics.summary import read_summary
from cohortlens_app.figures.genetics.parts import p_text

# One variant on chromosome X: allele T raises the trait by 0.5, with p = 2.5e-400.
FILES = {
    "regenie": "CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ INFO N TEST BETA SE CHISQ LOG10P EXTRA\n"
    "23 100 rs1 C T 0.3 1 500 ADD 0.5 0.01 1800 399.60206 NA\n23 100 rs1 C T 0.3 1 500 ADD-INT_SNP 9 1 1 1 "
    "NA\n",
    "plink": "#CHROM\tPOS\tID\tREF\tALT\tA1\tTEST\tOBS_CT\tBETA\tSE\tT_STAT\tP\tERRCODE\n"
    "X\t100\trs1\tT\tC\tT\tADD\t500\t0.5\t0.01\t50\t2.5e-400\t.\nX\t100\trs1\tT\tC\tT\tage\t500\t9\t1\t9\t0.5\t.\n",
    "plink-logistic": "#CHROM\tPOS\tID\tREF\tALT\tA1\tOMITTED\tTEST\tOR\tLOG(OR)_SE\tP\r\n"
    "chrX\t100\trs1\tC\tT\tT\tC\tADD\t1.648721\t0.01\t2.5E-400\r\n",
    "catalog": "chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta"
    "\tstandard_error\tp_value\trsid\n23\t100\tT\tC\t0.5\t0.01\t2.5e-400\trs1\n",
    "harmonised": "hm_rsid\thm_chrom\thm_pos\thm_other_allele\thm_effect_allele\thm_beta"
    "\teffect_allele\tother_allele\tbeta\tstandard_error\tp_value\nrs1\tX\t100\tC\tT\t0.5\tC\tT\t-0.5\t0.01\t2.5e-400\n",
    "finngen": "#chrom\tpos\tref\talt\trsids\tnearest_genes\tpval\tmlogp\tbeta\tsebeta\taf_alt\n"
    "23\t100\tC\tT\trs1\tGENE1\t0\t399.60206\t0.5\t0.01\t0.3\n",
    "spreadsheet": '\ufeff"SNP","CHR","BP","A1","A2","BETA","SE","P"\n'
    '"rs1","X",100,"T","C",0.5,0.01,2.5e-400\n',
}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("tool", FILES)
def test_every_format_reads_as_the_same_variant(tmp_path, tool, zipped):
    path, content = tmp_path / f"file.{'gz' if zipped else 'txt'}", FILES[tool].encode()
    # Two members, as bgzip writes.
    path.write_bytes(gzip.compress(content[:20]) + gzip.compress(content[20:]) if zipped else content)
    (row,) = pd.concat(read_summary(path)).itertuples()
    assert (row.variant, row.chromosome, row.position, row.effect_allele, row.other_allele) == (
        "rs1",
        23,
        100,
        "T",
        "C",
    )
    assert (row.beta, row.se) == pytest.approx((0.5, 0.01))
    assert p_text(row.log_p) == "2.5e-400"


def test_a_p_of_zero_is_recovered_and_unusable_rows_are_counted(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text("chr pos beta se p\n1 5 0.5 0.01 0\n1 6 NA NA NA\nUn_gl1 7 0.1 1 0.9\n2 8 0.1 1 7\n")
    result = summarise_gwas(path)
    assert (result.n_variants, result.n_unusable) == (1, 3)
    assert result.leads["log_p"].item() == pytest.approx(-(stats.norm.logsf(50) + np.log(2)) / np.log(10))
    assert result.leads["variant"].item() == "1:5"


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"a,b\n1,2\n",
        b"chr pos p\n",
        b"chr pos p\n1 2 small\n",
        b"chr pos p\n1 2 0.1\n1 2",
        b"\x00\xff" * 99,
    ],
)
def test_other_files_are_refused_by_name(tmp_path, content):
    (tmp_path / "odd.txt").write_bytes(content)
    with pytest.raises(InputError, match=r"odd\.txt"):
        summarise_gwas(tmp_path / "odd.txt")


def test_inflation_thinning_and_replication(tmp_path):
    rng = np.random.default_rng(0)
    z = rng.normal(0, 1.05, 110_000)
    planted = np.arange(6) * 10_000 + 77
    z[planted], z[planted + 1] = [40, -9, 12, 8, -20, 7], 6
    table = pd.DataFrame(
        {"chr": np.repeat(range(1, 23), 5000), "pos": np.tile(np.arange(5000) * 20_000, 22), "beta": z / 100}
    )
    table = table.assign(se=0.01, a1="A", a2="G")
    table.to_csv(tmp_path / "discovery.csv", index=False)
    second = table.loc[planted[:5]].assign(a1="G", a2="A", beta=[-0.38, 0.1, -0.01, 0.09, 0.22])
    second.to_csv(tmp_path / "second.csv", index=False)

    result = summarise_gwas(tmp_path / "discovery.csv", replication=tmp_path / "second.csv")
    assert result.inflation == pytest.approx(np.median(z**2) / stats.chi2.median(1))
    assert result.leads["beta"].tolist() == pytest.approx(z[planted] / 100)
    assert result.leads["n_significant"].tolist() == [2] * 6
    assert len(result.points) < 8000
    assert set(result.leads["log_p"]) <= set(result.points["log_p"])
    assert result.replication.variants["replicated"].tolist() == [True, True, False, False, True, False]
    assert result.replication.correlation.value == pytest.approx(
        stats.pearsonr(z[planted[:5]], -second["beta"]).statistic
    )


@given(
    st.lists(st.tuples(st.integers(1, 2), st.integers(0, 9000), st.floats(8, 99)), min_size=1, max_size=30)
)
def test_leads_are_apart_and_every_variant_has_a_stronger_lead_nearby(rows):
    variants = pd.DataFrame(rows, columns=["chromosome", "position", "log_p"])
    leads = lead_variants(variants, window_kb=2)
    assert leads["n_significant"].sum() == len(variants)
    assert not (leads.groupby("chromosome")["position"].diff() <= 2000).any()
    for chromosome, position, log_p in rows:
        near = (leads["chromosome"] == chromosome) & ((leads["position"] - position).abs() <= 2000)
        assert leads["log_p"][near].max() >= log_p


def test_stray_spaces_are_passed_over_and_a_bare_header_is_refused(tmp_path):
    path = tmp_path / "typed.tsv"
    path.write_text("chromosome \t position\tp_value \n1\t100\t0.01\n  \n2\t200\t0.1\n")
    assert pd.concat(read_summary(path))["log_p"].tolist() == pytest.approx([2, 1])
    path.write_text("chromosome\tposition\tp_value\n")
    with pytest.raises(InputError, match="no rows"):
        list(read_summary(path))
