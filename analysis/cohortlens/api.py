"""The Python API in one import: `from cohortlens import api`. docs/python.md shows it at work."""

from cohortlens.audit.duplicates import duplicates
from cohortlens.audit.findings.scan import findings
from cohortlens.audit.model import audit
from cohortlens.audit.scores import read_scores
from cohortlens.cohorts.demo.build import build_demo
from cohortlens.cohorts.describe import describe
from cohortlens.cohorts.editing import attach_tables, band_attribute, relabel, rename_cohort
from cohortlens.cohorts.flow import exclusion_flow
from cohortlens.cohorts.importer import add_images, import_cohort
from cohortlens.cohorts.sample import Sample, select
from cohortlens.cohorts.scales import list_scales, open_scale, save_scale
from cohortlens.cohorts.selection import Selection
from cohortlens.cohorts.store import Cohort, list_cohorts, open_cohort, remove_cohort
from cohortlens.errors import InputError, NotEstimable
from cohortlens.genetics.gwas import summarise_gwas
from cohortlens.genetics.handover import gwas_files
from cohortlens.genetics.mendelian import harmonise_files, mendelian_randomisation, read_harmonised
from cohortlens.genetics.phewas import phewas
from cohortlens.models.recipe import Recipe
from cohortlens.pigment.associations import pigment_associations
from cohortlens.pigment.coverage import pigment_coverage
from cohortlens.pigment.distribution import pigment_distribution
from cohortlens.pigment.masking import mask_effects
from cohortlens.pigment.plane import colour_plane, fit_scale_on
from cohortlens.pigment.rejections import rejection_rates
from cohortlens.pigment.reliability import pigment_reliability
from cohortlens.transfer.embedding import embedding
from cohortlens.transfer.labels import read_label
from cohortlens.transfer.study import Protocol, transfer
from cohortlens.xray.anova import anova
from cohortlens.xray.confounding import confounding
from cohortlens.xray.contrasts import contrasts
from cohortlens.xray.correlation import gray_correlation
from cohortlens.xray.curves import mean_curves
from cohortlens.xray.manova import manova
from cohortlens.xray.probes.probe import probe
from cohortlens.xray.split_half import split_half

__all__ = [
    "Cohort",
    "InputError",
    "NotEstimable",
    "Protocol",
    "Recipe",
    "Sample",
    "Selection",
    "add_images",
    "anova",
    "attach_tables",
    "audit",
    "band_attribute",
    "build_demo",
    "colour_plane",
    "confounding",
    "contrasts",
    "describe",
    "duplicates",
    "embedding",
    "exclusion_flow",
    "findings",
    "fit_scale_on",
    "gray_correlation",
    "gwas_files",
    "harmonise_files",
    "import_cohort",
    "list_cohorts",
    "list_scales",
    "manova",
    "mask_effects",
    "mean_curves",
    "mendelian_randomisation",
    "open_cohort",
    "open_scale",
    "phewas",
    "pigment_associations",
    "pigment_coverage",
    "pigment_distribution",
    "pigment_reliability",
    "probe",
    "read_harmonised",
    "read_label",
    "read_scores",
    "rejection_rates",
    "relabel",
    "remove_cohort",
    "rename_cohort",
    "save_scale",
    "select",
    "split_half",
    "summarise_gwas",
    "transfer",
]
