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
        own += [
            ("Excluded at import", *pair) for pair in excluded.str.split(":").str[0].value_counts().items()
        ]
        own += [("Usable", "", usable)]
        if len(selected) < usable:
            own.append(("Left out", "Outside the selection", usable - len(selected)))
        own.append(("Selected", "", len(selected)))
        if cohort.kind == "fundus":
            rejected = selected.loc[~selected["gradable"].astype(bool), "quality_reason"].astype("str")
            own += [("Not gradable", *pair) for pair in rejected.value_counts().items()]
            own.append(("Scored", "", len(selected) - len(rejected)))
        steps += [(cohort.name, *step) for step in own]
    return pd.DataFrame(steps, columns=["cohort", "step", "reason", "n_images"])
