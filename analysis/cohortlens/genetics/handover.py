"""Write the phenotype and covariate files that REGENIE and PLINK 2 take."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError
from cohortlens.genetics.people import identified_people
from cohortlens.pigment.covariates import MISSING, Covariate


@dataclass(frozen=True)
class Handover:
    """Both tables start with `FID` and `IID`. `columns` describes the rest, and names no patient."""

    phenotype: pd.DataFrame
    covariates: pd.DataFrame
    columns: pd.DataFrame
    n_images: int
    notes: tuple[str, ...]

    def files(self) -> dict[str, bytes]:
        """The files by name. Without covariates there is no file for them, which the tools would refuse."""
        tables = {"phenotype.tsv": self.phenotype, "covariates.tsv": self.covariates}
        return {
            name: table.to_csv(
                sep="\t", index=False, na_rep="NA", lineterminator="\n", float_format="%.8g"
            ).encode()
            for name, table in tables.items()
            if table.shape[1] > 2
        }


def gwas_files(
    sample: Sample, *, adjust: Sequence[str] = (), family: Literal["patient", "zero"] = "patient"
) -> Handover:
    """Standardised RPS and covariates. `family` is what the genotype files hold as the family id."""
    people = identified_people(sample, adjust)
    if len(odd := people.ids[~people.ids.str.fullmatch(r"\w[\w.:@+/-]*")]):
        raise InputError(
            f"The patient id {odd.iloc[0]!r} cannot stand in a genotype file. An id starts with a letter or "
            "digit and has no spaces or quotes."
        )
    ids = pd.DataFrame({"FID": people.ids if family == "patient" else "0", "IID": people.ids})
    columns = {"RPS": people.scores}
    meanings = ["retinal pigment score, in standard deviations"]
    for covariate in people.covariates:
        for text, meaning, values in _numbers(covariate):
            name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")
            while not name[:1].isalpha() or name in (*columns, "FID", "IID"):
                name = f"x{name}"
            columns[name] = values
            meanings.append(meaning)
    table = pd.DataFrame(columns)
    notes = people.notes
    if incomplete := int(table.isna().any(axis=1).sum()):
        notes += (f"{incomplete:,} patients lack a covariate, so both tools will leave them out.",)
    described = pd.DataFrame(
        {"column": list(columns), "meaning": meanings, "n_missing": table.isna().sum().to_numpy()}
    )
    return Handover(
        phenotype=ids.join(table["RPS"]).reset_index(drop=True),
        covariates=ids.join(table.drop(columns="RPS")).reset_index(drop=True),
        columns=described,
        n_images=len(people.images),
        notes=notes,
    )


def _numbers(covariate: Covariate) -> list[tuple[str, str, pd.Series]]:
    """A name, a meaning and the values of each of a covariate's columns. Levels become 0 and 1."""
    name, values = covariate.name, covariate.values
    if covariate.is_number:
        return [(name, name, values)]
    return [
        (
            f"{name}_{level}",
            f"1 where {name} is {level}; the reference is {covariate.reference}",
            indicator.where(values != MISSING),
        )
        for level, indicator in covariate.columns().drop(columns=MISSING, errors="ignore").items()
    ]
