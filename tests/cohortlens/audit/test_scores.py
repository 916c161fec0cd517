import numpy as np
import pytest

from cohortlens.audit.scores import USED, read_scores
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError


@pytest.fixture
def read(make_cohort, tmp_path):
    def scores(text, *, cohorts=("a",), where=(), encoding="utf-8"):
        for name in cohorts:
            make_cohort(name, Mass=[0, 1, 0, 1], Edema=[1, 1, 0, 0], age=[30.5, 41.5, 52.5, 63.5])
        path = tmp_path / "scores.csv"
        path.write_text(text, encoding=encoding)
        return read_scores(select(Selection(cohorts, where=where)), path)

    return scores


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("image,score\n0000001.png,0.9\n0000000.png,0.25\n", "utf-8"),
        ("Datei;Wert\r\nC:\\scans\\0000001.PNG;0,9\r\nC:\\scans\\0000000.PNG;0,25\r\n", "utf-8-sig"),
        ("image\tscore\n1\t90%\n0\t25%\n", "utf-16"),
        (
            ",image,fold,age,y_true,y_pred,y_prob\n0,0000001,1,41.5,1,1,0.9\n1,0000000,2,30.5,0,0,0.25\n",
            "utf-8",
        ),
        ("image,prob_0,prob_1\n0000001.png,0.1,0.9\n0000000.png,0.75,0.25\n", "utf-8"),
        ("image,prob0,prob1\n0000001.png,0.1,0.9\n0000000.png,0.75,0.25\n", "utf-8"),
        ("image,class_0,class_1\n0000001.png,0.1,0.9\n0000000.png,0.75,0.25\n", "utf-8"),
        ("image,p_normal,p_abnormal\n0000001.png,0.1,0.9\n0000000.png,0.75,0.25\n", "utf-8"),
        ("image,label,score\n0000001.png,ill,0.9\n0000000.png,well,0.25\n", "utf-8"),
    ],
)
def test_tables_as_people_save_them_give_the_same_scores(read, text, encoding):
    first = next(iter(read(text, encoding=encoding).models.values()))
    np.testing.assert_array_equal(first, [0.25, 0.9, np.nan, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "image,mass_score,edema_score\n0,0.1,0.2\n1,0.3,0.4\n",
        "image,label,score\n0,Mass,0.1\n0,Edema,0.2\n1,Mass,0.3\n1,Edema,0.4\n",
        "image,model,score\n0,net mass,0.1\n0,net edema,0.2\n1,net mass,0.3\n1,net edema,0.4\n",
    ],
)
def test_several_models_are_read_wide_or_long_with_their_labels(read, text):
    scores = read(text)
    assert [values[:2].tolist() for values in scores.models.values()] == [[0.1, 0.3], [0.2, 0.4]]
    assert [label.attribute for label in scores.labels.values()] == ["Mass", "Edema"]


def test_a_long_table_keeps_each_of_its_score_columns(read):
    scores = read("image,model,score,calibrated\n0,a,0.1,0.5\n0,b,0.2,0.6\n")
    first = {name: values[0] for name, values in scores.models.items()}
    assert first == {"a score": 0.1, "b score": 0.2, "a calibrated": 0.5, "b calibrated": 0.6}


def test_every_row_has_a_fate(read):
    scores = read("image,score\n0,0.1\n0,0.1\n1,\n3,0.5\nlost.png,0.7\n", where=("age=..60",))
    assert dict(zip(scores.fates["row"], scores.fates["fate"], strict=True)) == {
        2: USED,
        3: "repeats an earlier row",
        4: "no score",
        5: "image outside the filters",
        6: "no image of this name",
    }


def test_a_cohort_column_tells_equal_names_apart(read):
    scores = read("cohort,image,score\nb,0000000.png,0.5\na,0000000.png,0.25\n", cohorts=("a", "b"))
    assert scores.models["score"][[0, 4]].tolist() == [0.25, 0.5]
    with pytest.raises(InputError, match="fits several images"):
        read("image,score\n0000000.png,0.5\n", cohorts=("a", "b"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,score\n0,0.1\n0,0.2\n", "different scores \\(rows 2 and 3\\)"),
        ("image,score\n0,0.1\n1,high\n", "Row 3.*'high'"),
        ("image,score\nother.png,0.1\n", "matches no image"),
        ("image,fold\n0,1\n", "no column of scores"),
        ("score\n0.1\n0.3\n", "column of image names"),
    ],
)
def test_an_unusable_table_is_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
