from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohortlens.cohorts.describe import describe
from cohortlens.cohorts.grouping import as_groups, band
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection, parse_range
from cohortlens.cohorts.storage.columns import is_reserved
from cohortlens.errors import InputError


@pytest.fixture
def clinic(make_cohort):
    return make_cohort(
        "clinic",
        patient=["007", "007", "7", "8", "9", "10", "11", "12", "13", "14"],
        sex=["female", "female", "male", "male", None, "female", "male", "female", "male", "male"],
        view=["AP", "PA", "PA", "lateral", "AP", "PA", "PA", "AP", "PA", "PA"],
        age=[30, 31, 40, 59, 60, 75, np.nan, 20, 45, 66],
    )


def rows(*where):
    return select(Selection(("clinic",), where=where)).rows["row"].tolist()


def test_filters_are_or_within_an_attribute_and_and_across(clinic):
    assert rows("view=AP", "view=lateral") == [0, 3, 4, 7]
    assert rows("view=AP", "view=lateral", "age=30..59") == [0, 3]
    assert rows("Sex=FEMALE", "age=..30") == [0, 7]
    assert rows("sex=(missing)") == [4]
    assert rows("age=60+") == [4, 5, 9]


def test_lateral_views_are_left_out_until_asked_for(clinic):
    assert 3 not in rows()
    assert "lateral" in select(Selection(("clinic",))).notes[0]
    assert rows("view=*") == list(range(10))


@pytest.mark.parametrize("where", ["sex=femal", "gender=male", "age=old", "age=60..40", "sex"])
def test_a_filter_that_cannot_be_meant_is_refused(clinic, where):
    with pytest.raises(InputError):
        rows(where)


def test_the_first_image_of_a_patient_is_chosen_after_filtering(clinic):
    sample = select(Selection(("clinic",), where=("view=PA",)))
    assert sample.rows["row"].iloc[sample.first_of_each_patient()].tolist() == [1, 2, 5, 6, 8, 9]


def test_ids_belong_to_their_cohort_unless_shared(make_cohort):
    make_cohort("a", patient=["1", "2", None])
    make_cohort("b", patient=["2", "3", None])
    assert select(Selection(("a", "b"))).n_patients == 6
    assert select(Selection(("a", "b"), shared_patients=True)).n_patients == 5


def test_copies_tie_patients_into_one_unit(make_cohort):
    make_cohort("a", patient=["1", "1", "2", "3"], digest=["w", "x", "x", "y"])
    make_cohort("b", patient=["1", "2"], digest=["w", "z"])
    assert pd.factorize(select(Selection(("a", "b"))).units)[0].tolist() == [0, 0, 0, 1, 0, 2]


def test_an_attribute_that_is_text_in_one_cohort_is_text_in_all(make_cohort):
    first = make_cohort("a", grade=[1, 2])
    second = make_cohort("b", grade=["2", "severe"], site=["x", "y"])
    sample = select(Selection(("a", "b"), by="grade"))
    assert sample.groups().tolist() == ["1", "2", "2", "severe"]
    assert sample.groups("site").isna().tolist() == [True, True, False, False]
    assert np.array_equal(sample.counts(np.array([3, 0])), [second.counts[1], first.counts[0]])


def test_a_filter_never_moves_the_bands(clinic):
    sample = select(Selection(("clinic",), by="age", where=("age=40..70",)))
    assert sample.levels() == ("<40", "40–59", "60+")
    assert sample.groups().tolist() == ["40–59", "60+", "40–59", "60+"]


def test_an_id_column_is_not_offered_for_comparison(make_cohort):
    make_cohort("a", record=list("abcdef"), arm=list("xyxyxy"))
    assert select(Selection(("a",))).comparable() == ("arm",)


def test_a_description_counts_the_missing(clinic):
    levels = describe(select(Selection(("clinic",), by="sex"))).levels.set_index(
        ["group", "attribute", "level"]
    )
    assert levels.loc[("All", "age", "missing")].tolist() == [1, 1]
    assert levels.loc[("female", "age", "<40")].tolist() == [2, 3]
    assert levels.loc[("missing", "view", "AP")].tolist() == [1, 1]


numbers = st.floats(-1e6, 1e6).map(lambda value: round(value, 3))


@given(st.lists(numbers, min_size=1), st.lists(numbers, min_size=1, max_size=5))
def test_a_band_is_the_number_of_cuts_at_or_below_the_value(values, cuts):
    expected = [sum(cut <= value for cut in set(cuts)) for value in values]
    assert band(pd.Series(values), cuts).cat.codes.tolist() == expected


@given(st.lists(numbers, min_size=2, unique=True))
def test_any_varying_numbers_form_at_least_two_groups(values):
    assert as_groups(pd.Series(values)).nunique() >= 2


@given(numbers, numbers)
def test_a_range_reads_back(first, second):
    low, high = sorted([first, second])
    assert parse_range(f"{low}..{high}") == (low, high)


def test_a_blank_column_in_one_cohort_leaves_the_others_numbers_as_numbers(clinic, make_cohort):
    make_cohort("blank", age=[None, None])
    sample = select(Selection(("blank", "clinic"), by="age", where=("age=30..59",)))
    assert sample.values("age").tolist() == [30, 31, 40, 45]  # The 59 is a lateral view.
    assert sample.levels() == ("<40", "40–59", "60+")


def test_bands_stay_with_the_attribute_that_they_were_given_for(make_cohort):
    make_cohort("a", age=range(20, 80), dose=np.arange(60) / 10)
    sample = select(Selection(("a",), by="age", bands=(50.0,)))
    assert sample.compared_by("age").levels() == ("<50", "50+")
    assert sample.compared_by("dose").levels() == sample.levels("dose")


def test_a_selection_takes_lists_and_a_single_text():
    assert Selection("clinic", where="sex=male", bands=[40]) == Selection(
        ("clinic",), where=("sex=male",), bands=(40,)
    )


def test_no_attribute_can_take_the_name_of_a_measurement():
    from cohortlens.imaging.fundus.measure import FundusValues

    assert [field.name for field in fields(FundusValues) if not is_reserved(field.name)] == []
