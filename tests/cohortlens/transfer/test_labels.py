import numpy as np
import pytest

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError, NotEstimable
from cohortlens.transfer.labels import read_label


@pytest.fixture
def read(make_cohort):
    """The label as a string: 1 positive, 0 negative, - left out."""

    def spelled(values, *, name="ill", kind="xray", where=(), **options):
        make_cohort("a", kind, **{name: values})
        label = read_label(select(Selection(("a",), where=where)), name, **options)
        return "".join(np.where(label.known, label.truth.astype(int).astype(str), "-"))

    return spelled


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([0, 1, np.nan], {}, "01-"),
        (["Yes", "No", "unknown"], {}, "10-"),
        (["pneumonia", "NORMAL"], {}, "10"),
        ([1, 0, -1, np.nan], {}, "10--"),
        ([1, 0, -1, np.nan], {"positive": ("1", "-1"), "blank_is_negative": True}, "1010"),
        ([1, np.nan], {"blank_is_negative": True}, "10"),
        ([1, -1], {"positive": ("1",)}, "10"),
        ([0, 1, 2, 4], {"positive": ("2..",)}, "0011"),
        (["Mass|Edema", "Edema", "No Finding"], {"positive": ("mass",)}, "100"),
        (["female", "male"], {"either_way": True}, "01"),
        ([0, 1, 3, 4, 5], {"name": "stage", "kind": "rop"}, "011--"),
        (["pneumonia", "NORMAL"], {"where": ("ill=pneumonia",)}, "1"),
    ],
)
def test_labels_are_read_as_people_write_them(read, values, options, expected):
    assert read(values, **options) == expected


@pytest.mark.parametrize("values", [[0, 1, 2], [1, 2], [1, -1], ["female", "male"]])
def test_the_positive_class_is_never_guessed(read, values):
    with pytest.raises(NotEstimable, match="count as positive"):
        read(values)


def test_a_misspelt_positive_value_is_refused(read):
    with pytest.raises(InputError, match="No image has ill 'mas'"):
        read(["mass", "edema"], positive=("mas",))


def test_treated_eyes_are_left_out_and_counted(make_cohort):
    make_cohort("a", "rop", stage=[0, 2, 2], treated=["no", "no", "yes"])
    label = read_label(select(Selection(("a",))))
    assert label.known.tolist() == [True, True, False]
    assert "treated eye" in label.notes[0]


def test_late_stages_are_never_negative_examples(make_cohort):
    make_cohort("infants", "rop", stage=[0, 1, 2, 3, 4, 5])
    sample = select(Selection(("infants",)))
    assert read_label(sample, "stage", positive=("2..3",)).known.tolist() == [True] * 4 + [False] * 2
    assert read_label(sample, "stage", positive=("3..",)).truth.tolist() == [False] * 3 + [True] * 3
