"""Read GWAS summary statistics in pieces: REGENIE, PLINK 2, the GWAS Catalog and FinnGen."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from cohortlens.errors import InputError

HEADERS = {
    "variant": ("hm_rsid", "rsid", "rsids", "id", "snp", "variant", "variant_id"),
    "chromosome": ("hm_chrom", "chromosome", "chrom", "chr"),
    "position": ("hm_pos", "base_pair_location", "genpos", "pos", "position", "bp"),
    "effect_allele": ("hm_effect_allele", "effect_allele", "allele1", "a1", "alt"),
    "other_allele": ("hm_other_allele", "other_allele", "allele0", "omitted", "a2", "ref"),
    "alternative": ("alt",),
    "eaf": ("hm_effect_allele_frequency", "effect_allele_frequency", "a1freq", "a1_freq", "af_alt", "eaf"),
    "beta": ("hm_beta", "beta"),
    "odds_ratio": ("hm_odds_ratio", "odds_ratio", "or"),
    "se": ("standard_error", "se", "sebeta", "log(or)_se"),
    "log_p": ("neg_log_10_p_value", "neg_log10_p", "log10_p", "log10p", "mlogp"),
    "p": ("p_value", "pval", "p"),
    "gene": ("nearest_genes", "nearest_gene", "gene"),
    "test": ("test",),
}
"""What each column may be called, first choice first. The Catalog's harmonised `hm_` columns go together."""

CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y", "MT")
_CHROMOSOME_NUMBERS = {name: number for number, name in enumerate(CHROMOSOMES, start=1)}
_CHROMOSOME_NUMBERS |= {"23": 23, "24": 24, "25": 23, "XY": 23, "PAR1": 23, "PAR2": 23, "26": 25, "M": 25}
_NUMBERS = ("position", "eaf", "beta", "odds_ratio", "se", "log_p")
_TEXTS = ("variant", "effect_allele", "other_allele", "gene")
_NOT_GIVEN = ["", ".", "NA", "#NA", "nan", "NaN", "N/A"]
_BLOCK_BYTES = 4 * 1024**2


def read_summary(path: Path) -> Iterator[pd.DataFrame]:
    """Yield the additive tests of a file, gzipped or not, some thousands of variants at a time.

    Columns: `variant`, `effect_allele`, `other_allele` and `gene` as text; `chromosome` (from 1, or 0 if
    unknown), `position`, `eaf`, `beta`, `se` and `log_p`, which is -log10 p. What a file lacks is missing.
    """
    compression = "gzip" if path.suffix.lower() in (".gz", ".bgz") else None
    try:
        with pa.input_stream(path, compression=compression) as stream:
            header = stream.read(65536).decode("utf-8-sig", errors="replace").partition("\n")[0].rstrip("\r")
        separator = next((mark for mark in "\t,;" if mark in header), " ")
        columns = _find_columns([name.strip('"') for name in header.split(separator)], path)
        types = {name: pa.float64() if role in _NUMBERS else pa.string() for role, name in columns.items()}
        options = csv.ConvertOptions(
            include_columns=list(types), column_types=types, null_values=_NOT_GIVEN, strings_can_be_null=True
        )
        with pa.input_stream(path, compression=compression) as stream:
            blocks = csv.ReadOptions(block_size=_BLOCK_BYTES)
            parsing = csv.ParseOptions(
                delimiter=separator, invalid_row_handler=lambda row: "error" if row.text.strip() else "skip"
            )
            batch = None
            for batch in csv.open_csv(stream, blocks, parsing, options):
                yield _tidy(pa.table({role: batch[name] for role, name in columns.items()}).to_pandas())
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as summary statistics: {str(error)[:200]}") from error
    if batch is None:
        raise InputError(f"{path.name} has no rows below its header.")


def _find_columns(header: list[str], path: Path) -> dict[str, str]:
    spelling = {name.strip().lower().removeprefix("#"): name for name in header}
    if "hm_effect_allele" in spelling:
        # The columns as submitted may refer to the other allele.
        spelling = {name: column for name, column in spelling.items() if f"hm_{name}" not in spelling}
    columns = {
        role: spelling[found]
        for role, names in HEADERS.items()
        if (found := next((name for name in names if name in spelling), None))
    }
    has_effect = "se" in columns and ("beta" in columns or "odds_ratio" in columns)
    if not (has_effect or "p" in columns or "log_p" in columns):
        raise InputError(
            f"{path.name} has no column of p-values, nor effects with standard errors. It should be a "
            "REGENIE, PLINK 2, GWAS Catalog or FinnGen file, but its first line is: "
            f"{' '.join(header)[:120]!r}."
        )
    return columns


def _tidy(rows: pd.DataFrame) -> pd.DataFrame:
    if "test" in rows:
        # Both tools also write a row for each covariate or interaction.
        rows = rows[rows["test"] == "ADD"]
    numbers = rows.reindex(columns=_NUMBERS).astype(float)
    texts = rows.reindex(columns=[*_TEXTS, "alternative", "chromosome"]).astype("str")
    # PLINK's tested allele A1 is REF in some rows, and ALT is then the other one.
    other = texts["other_allele"].mask(texts["other_allele"] == texts["effect_allele"], texts["alternative"])
    beta = numbers["beta"].fillna(np.log(numbers["odds_ratio"].where(numbers["odds_ratio"] > 0)))
    se = numbers["se"].where(numbers["se"] > 0)
    return texts[list(_TEXTS)].assign(
        other_allele=other,
        chromosome=_chromosome_numbers(texts["chromosome"]),
        position=numbers["position"].where(numbers["position"].between(0, 2**31 - 1)),
        eaf=numbers["eaf"].where(numbers["eaf"].between(0, 1)),
        beta=beta.where(np.isfinite(beta)),
        se=se,
        log_p=_log_p(rows, numbers["log_p"].abs(), beta / se),
    )


def _chromosome_numbers(names: pd.Series) -> NDArray[np.int8]:
    codes, distinct = pd.factorize(names)
    numbers = [_CHROMOSOME_NUMBERS.get(name.upper().removeprefix("CHR").lstrip("0"), 0) for name in distinct]
    return np.asarray(np.take([*numbers, 0], codes), np.int8)


def _log_p(rows: pd.DataFrame, given: pd.Series, z: pd.Series) -> pd.Series:
    """-log10 p as the file gives it, else from its p-value, else from the effect and its standard error."""
    log_p = given.where(np.isfinite(given))
    if "p" in rows and log_p.hasnans:
        text = rows["p"].astype("str")
        p = pd.Series(pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False), text.index)
        log_p = log_p.fillna(0 - np.log10(p.where(p.between(1e-300, 1))))
        # A float ends near 1e-308, so smaller values are read as digits and exponent.
        if len(tiny := text[p.between(0, 1e-300)]):
            parts = tiny.str.extract(r"^([\d.]+)[eE](-\d+)$").astype(float)
            log_p = log_p.fillna(-np.log10(parts[0].where(parts[0] > 0)) - parts[1])
        z = z.where(p.isna() | (p == 0))
    z = z[log_p.isna() & np.isfinite(z)]
    return log_p.fillna(log_p_of(z))


def log_p_of(z: pd.Series) -> pd.Series:
    """The two-sided -log10 p of z-scores, also where p itself is too small for a float."""
    from scipy.special import log_ndtr

    return -(log_ndtr(-z.abs()) + math.log(2)) / math.log(10)


def variant_names(variants: pd.DataFrame) -> pd.Series:
    """Each variant's id, or its place where it has none."""
    chromosome = variants["chromosome"].map(dict(enumerate(CHROMOSOMES, start=1))).astype("str")
    place = chromosome + ":" + variants["position"].astype("Int64").astype("str")
    return variants["variant"].fillna(place).fillna("unnamed")
