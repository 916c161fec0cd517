"""What became of every image, from the source to the selection."""

import pandas as pd

from cohortlens.cohorts.sample import Sample


def exclusion_flow(sample: Sample) -> pd.DataFrame:
    """A row for each cohort and step: `cohort`, `step`, `reason` and `n_images`.

    Reasons are cut to their kind, since their details can name files.
    """
    steps = []
    for cohort in sample.cohorts:
        excluded = cohort.rows.loc[cohort.rows["status"] != "ok", "reason"]
        usable = len(cohort.rows) - len(excluded)
        selected = sample.rows[sample.rows["cohort"] == cohort.name]
        own = [("Found or listed", "", len(cohort.rows))]
        own += _by_reason("Excluded at import", excluded.str.split(":").str[0])
        own += [("Usable", "", usable)]
        if len(selected) < usable:
            own.append(("Left out", "Outside the selection", usable - len(selected)))
        own.append(("Selected", "", len(selected)))
        if cohort.kind == "fundus":
            rejected = selected.loc[~selected["gradable"].astype(bool), "quality_reason"].astype("str")
            own += _by_reason("Not gradable", rejected)
            own.append(("Scored", "", len(selected) - len(rejected)))
        steps += [(cohort.name, *step) for step in own]
    return pd.DataFrame(steps, columns=["cohort", "step", "reason", "n_images"])


def _by_reason(step: str, reasons: pd.Series) -> list[tuple[str, str, int]]:
    return [(step, reason, count) for reason, count in reasons.value_counts().items()]
