"""PheWAS, the hand-over to a GWAS and back, and Mendelian randomisation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError
from cohortlens.genetics.gwas import Gwas, summarise_gwas
from cohortlens.genetics.handover import Handover, gwas_files
from cohortlens.genetics.harmonise import AMBIGUOUS_FREQUENCY
from cohortlens.genetics.mendelian import (
    Randomisation,
    harmonise_files,
    mendelian_randomisation,
    read_harmonised,
)
from cohortlens.genetics.phewas import Phewas, phewas
from cohortlens.progress import Progress
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import Option, Seed
from cohortlens_app.catalogue.pigment.associations import Covariates
from cohortlens_app.catalogue.pigment.wording import scoring_methods
from cohortlens_app.figures.genetics import gwas, mendelian, patients
from cohortlens_app.figures.text import listed


def _file(label: str, help: str) -> Option:
    """The tab places these controls itself."""
    return Option(label, help, unset="None yet", control="hidden")


@dataclass(frozen=True)
class PhewasOptions:
    diagnoses: Annotated[
        Path | None,
        _file("Diagnoses", "Rows of patient and code, or a column of 0 and 1 for each diagnosis."),
    ] = None
    adjust: Covariates = ()
    min_cases: Annotated[int, Option("Fewest cases", "Rarer diagnoses are not tested.", low=10)] = 200


@dataclass(frozen=True)
class HandoverOptions:
    adjust: Covariates = ()
    family: Annotated[
        Literal["patient", "zero"],
        Option(
            "Family id", "What the genotype files hold as FID.", names={"patient": "Patient id", "zero": "0"}
        ),
    ] = "patient"


@dataclass(frozen=True)
class GwasOptions:
    summary: Annotated[
        Path | None,
        _file("Summary statistics", "From REGENIE, PLINK 2, the GWAS Catalog or FinnGen; gzipped or not."),
    ] = None
    replication: Annotated[Path | None, _file("Replication", "A second study's summary statistics.")] = None
    window_kb: Annotated[
        int, Option("Lead window (kb)", "How far a lead variant reaches.", low=1, high=300_000)
    ] = 500
    cap: Annotated[float, Option("Top of the plot", "The largest -log10 p drawn.", low=10, display=True)] = (
        70.0
    )


@dataclass(frozen=True)
class MrOptions:
    exposure: Annotated[
        Path | None, _file("Exposure", "Summary statistics of the exposure, such as RPS.")
    ] = None
    outcome: Annotated[Path | None, _file("Outcome", "Summary statistics of the outcome.")] = None
    table: Annotated[
        Path | None,
        _file("Or a harmonised table", "With beta_exposure, se_exposure, beta_outcome and se_outcome."),
    ] = None
    clump_kb: Annotated[
        int, Option("Instrument spacing (kb)", "The least distance between instruments.", low=0, high=300_000)
    ] = 10_000
    seed: Seed = 0


def _phewas(sample: Sample, options: PhewasOptions, progress: Progress) -> Phewas:
    if options.diagnoses is None:
        raise InputError("Give a table of diagnoses with --diagnoses FILE.")
    return phewas(
        sample, options.diagnoses, adjust=options.adjust, min_cases=options.min_cases, progress=progress
    )


def _gwas(sample: Sample, options: GwasOptions, progress: Progress) -> Gwas:
    if options.summary is None:
        raise InputError("Give a file of summary statistics with --summary FILE.")
    return summarise_gwas(
        options.summary, replication=options.replication, window_kb=options.window_kb, progress=progress
    )


def _mr(sample: Sample, options: MrOptions, progress: Progress) -> Randomisation:
    if options.table and not (options.exposure or options.outcome):
        return mendelian_randomisation(read_harmonised(options.table), seed=options.seed)
    if options.exposure and options.outcome and not options.table:
        progress("Harmonising the exposure and the outcome", 0, 0)
        harmonised = harmonise_files(options.exposure, options.outcome, window_kb=options.clump_kb)
        return mendelian_randomisation(harmonised, seed=options.seed)
    raise InputError("Give either both an exposure and an outcome, or only a harmonised table.")


def _mr_methods(result: Randomisation, sample: Sample, options: MrOptions) -> str:
    instruments = (
        "Instruments came from a harmonised table."
        if options.table
        else "Instruments were the exposure's strongest variants with p < 5e-8 at least "
        f"{options.clump_kb:,} kb apart. Alleles and strands were harmonised, and palindromic variants with "
        f"a minor allele frequency above {AMBIGUOUS_FREQUENCY} dropped."
    )
    return (
        f"{instruments} With {len(result.variants):,} variants, the causal effect was estimated by "
        "inverse-variance weighting with multiplicative random effects, the weighted median (Bowden et al. "
        "2016), the weighted mode (Hartwig et al. 2017) and Egger regression (Bowden et al. 2015)."
    )


PHEWAS: Analysis[Phewas, PhewasOptions] = Analysis(
    name="phewas",
    summary="Logistic regression of each diagnosis on the pigment score.",
    kinds=("fundus",),
    options=PhewasOptions,
    compute=_phewas,
    views=(
        View(
            "phewas",
            "Diagnoses and pigment",
            lambda result, sample, options: patients.draw_phewas(result, sample),
            "Each triangle is a diagnosis, and the higher it stands the less chance explains its tie to the "
            "score. Those above the dotted line pass the correction for testing so many. Pigment goes with "
            "ancestry and with the camera, so an association is not a cause.",
        ),
    ),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} Each of {result.n_tests:,} diagnoses with at least {result.min_cases:,} "
        "cases was regressed on the standardised score by logistic regression (statsmodels), adjusted for "
        f"{listed(result.covariates) or 'nothing'}, with Bonferroni's correction."
    ),
    pace="short",
)

GWAS_FILES: Analysis[Handover, HandoverOptions] = Analysis(
    name="gwas-files",
    summary="Phenotype and covariate files for a GWAS in REGENIE or PLINK 2.",
    kinds=("fundus",),
    options=HandoverOptions,
    compute=lambda sample, options, progress: gwas_files(
        sample, adjust=options.adjust, family=options.family
    ),
    views=(
        View(
            "gwas-files",
            "Files for a GWAS",
            lambda result, sample, options: patients.draw_handover(result, sample),
            "Give these to REGENIE as --phenoFile and --covarFile, or to PLINK 2 as --pheno and --covar. "
            "Add the genetic principal components to the covariates first, or attach them to the cohort and "
            "choose them here.",
        ),
    ),
    files=lambda result, sample, options: result.files(),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} The score was standardised for the GWAS."
    ),
)

GWAS: Analysis[Gwas, GwasOptions] = Analysis(
    name="gwas",
    summary="Manhattan and QQ plots, lead variants and replication, from summary statistics.",
    kinds=(),
    options=GwasOptions,
    compute=_gwas,
    views=(
        View(
            "gwas",
            "Manhattan plot",
            lambda result, sample, options: gwas.draw_manhattan(result, cap=options.cap),
            "Each dot is a variant, in order along the genome. A tower above the dotted line is a region "
            "tied to the trait.",
        ),
        View(
            "gwas-qq",
            "QQ plot",
            lambda result, sample, options: gwas.draw_qq(result, cap=options.cap),
            "Dots should follow the line until the far end, where true signals lift them. An inflation "
            "factor well above 1 points to population structure, or to very many small effects.",
        ),
        View(
            "gwas-leads",
            "Lead variants by distance",
            lambda result, sample, options: gwas.draw_leads(result),
            "These are peaks, not conditionally independent signals: that takes genotypes and a tool such "
            "as GCTA-COJO.",
        ),
        View(
            "gwas-replication",
            "Discovery against replication",
            lambda result, sample, options: gwas.draw_replication(result),
            "Dots on the dotted line have the same effect in both studies. Expect them a little flatter, "
            "since discovery picks the variants whose effects chance has raised.",
        ),
    ),
    table=lambda result, sample, options: gwas.leads_table(result),
    methods=lambda result, sample, options: (
        f"Among {result.n_variants:,} variants, leads were chosen by distance: the strongest with p < 5e-8 "
        f"within {result.window_kb:,} kb. Genomic inflation is the median chi-squared over its expectation."
    ),
    pace="short",
)

MR: Analysis[Randomisation, MrOptions] = Analysis(
    name="mr",
    summary="Two-sample Mendelian randomisation.",
    kinds=(),
    options=MrOptions,
    compute=_mr,
    views=(
        View(
            "mr",
            "Mendelian randomisation",
            lambda result, sample, options: mendelian.draw_scatter(result),
            "If the exposure causes the outcome, variants that raise it more also move the outcome more, "
            "along a line through zero. That holds only if they reach the outcome in no other way.",
        ),
        View(
            "mr-methods",
            "Estimates and checks",
            lambda result, sample, options: mendelian.draw_methods(result),
            "The methods forgive different faults, so trust a result on which they agree. A large Q means "
            "that variants disagree, an intercept away from zero that they act directly on the outcome, and "
            "I²GX under 90% that Egger's slope is diluted.",
        ),
        View(
            "mr-forest",
            "Each variant alone",
            lambda result, sample, options: mendelian.draw_variants(result, column="ratio"),
            "Each row is the effect that one variant implies.",
        ),
        View(
            "mr-leave-one-out",
            "Leaving one variant out",
            lambda result, sample, options: mendelian.draw_variants(result, column="without"),
            "A row far from the dotted line names a variant on which the result depends.",
        ),
        View(
            "mr-harmonisation",
            "Harmonisation",
            lambda result, sample, options: mendelian.draw_actions(result),
            "Two studies may report a variant for opposite alleles or strands. The outcome's effect is "
            "turned to match.",
        ),
    ),
    table=lambda result, sample, options: mendelian.methods_table(result),
    methods=_mr_methods,
    pace="short",
)

ANALYSES = (PHEWAS, GWAS_FILES, GWAS, MR)
