"""Findings about a model's predictions: groups in which it does worse."""

from pathlib import Path

from cohortlens.audit.findings.finding import SCAN_ALPHA, Finding
from cohortlens.audit.model import audit
from cohortlens.audit.scores import read_scores
from cohortlens.cohorts.sample import Sample
from cohortlens.progress import Progress
from cohortlens.transfer.labels import Label
from cohortlens.xray.acquisition import whose

MOST_MODELS = 5
_WORDS = {"sensitivity": "finds {:.0%} of the cases", "specificity": "clears {:.0%} of the images without it"}


def model_findings(
    sample: Sample, predictions: Path, label: Label, *, seed: int, progress: Progress
) -> list[Finding]:
    """Gaps in sensitivity or specificity at the default threshold, corrected over models and groups."""
    scores = read_scores(sample, predictions)
    models = [name for name in scores.models if scores.labels.get(name, label).attribute == label.attribute][
        :MOST_MODELS
    ]
    findings = []
    for model in models:
        table = audit(sample, scores, model=model, label=label, seed=seed, progress=progress).table
        by_group = table.set_index(["attribute", "group"])
        for metric, words in _WORDS.items():
            clear = table[table[f"{metric}_p_adjusted"] * len(models) * len(_WORDS) <= SCAN_ALPHA]
            for attribute, rows in clear.groupby("attribute", sort=False):
                row = rows.loc[rows[f"{metric}_gap"].abs().idxmax()]
                (low, worse), (high, better) = sorted(
                    (by_group.at[(attribute, group), metric], group)
                    for group in (row["group"], row["reference"])
                )
                text = (
                    f"For {label.title}, {model} {words.format(low)} among patients "
                    f"{whose(attribute, worse)}, against {high:.0%} among those {whose(attribute, better)}."
                )
                findings.append(
                    Finding(
                        topic="model",
                        text=text,
                        strength=high - low,
                        attribute=attribute,
                        model=model,
                        metric=metric,
                    )
                )
    return findings
