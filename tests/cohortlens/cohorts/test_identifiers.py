import numpy as np
import pytest

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection

PERSON = np.arange(144) // 6
GROUPS = {"sex": np.where(PERSON % 2, "female", "male"), "arm": np.where(PERSON < 12, "x", "y")}


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("chart", [f"X{number}" for number in PERSON]),
        ("folder", [f"name {number}" for number in PERSON]),
        ("insurance", 4_000_000 + 17 * PERSON),
        ("Surname", np.where(PERSON < 5, "a", "b")),
        ("seen", np.where(PERSON < 5, "1950-03-17", "1961-04-02")),
        ("masks", np.where(PERSON < 5, "/home/a", "/home/b")),
        ("partner", [f"P{row}" if row in (0, 6, 12) else None for row in range(144)]),
    ],
)
def test_nothing_is_compared_unasked_by_what_could_name_a_person(make_cohort, name, values, has_ids):
    make_cohort("a", patient=PERSON.astype(str) if has_ids else None, **GROUPS, **{name: values})
    sample = select(Selection(("a",)))
    assert sample.comparable() == ("sex", "arm")
    assert select(Selection(("a",), by=name)).groups().nunique() > 1


def test_many_real_groups_are_still_compared_without_patient_ids(make_cohort):
    make_cohort("a", **GROUPS, finding=[f"d{row % 11}" for row in range(144)])
    assert "finding" in select(Selection(("a",))).comparable()
    make_cohort("small", group=list("ABCD") * 3)
    assert select(Selection(("small",))).by == "group"


def test_pooled_cohorts_share_columns_and_values_in_any_letter_case(make_cohort):
    make_cohort("a", Smoker=["Yes", "No"])
    make_cohort("b", smoker=["no", "yes", "former"])
    groups = select(Selection(("a", "b"), by="smoker")).groups()
    assert groups.tolist() == ["Yes", "No", "No", "Yes", "former"]
