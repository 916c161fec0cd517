import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def eyes(make_cohort):
    """`eyes("a", scores, patient=..., eye=...)` stores colours whose RPS is `scores` minus their mean."""

    def make(name, scores, *, measures=None, **columns):
        scores = np.asarray(scores, float)
        colours = {"lab_l": 45 - scores / 2, "lab_a": 25 - 0.6 * scores, "lab_b": 35 - 0.8 * scores}
        return make_cohort(name, "fundus", measurements=pd.DataFrame(colours | (measures or {})), **columns)

    return make
