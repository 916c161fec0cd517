import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formula
from statsmodels.stats.anova import anova_lm

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError, NotEstimable
from cohortlens.pigment.associations import pigment_associations

MODEL = "z ~ C(site, Treatment('north')) + I(age / 10) + C(skin, Treatment('fair')) + C(grade)"


@pytest.fixture
def people(eyes):
    """300 people with two eyes each, and their table as a statistician would prepare it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "site": rng.choice(["north", "south", "west"], 300, p=[0.5, 0.3, 0.2]),
            "skin": rng.choice(["fair", "olive", "brown", "Missing"], 300, p=[0.4, 0.25, 0.25, 0.1]),
            "grade": rng.integers(0, 4, 300),
        }
    )
    south = table["site"] == "south"
    table["age"] = rng.normal(55, 11, 300) + 8 * south
    scores = 4 * (table["skin"] == "brown") + 0.2 * table["age"] * south + table["grade"]
    scores = scores.to_numpy()[:, None] + rng.normal(0, 4, (300, 2))
    columns = table.replace("Missing", None).loc[table.index.repeat(2)].to_dict("list")
    eyes(
        "a", scores.ravel(), patient=table.index.repeat(2).astype(str), eye=["left", "right"] * 300, **columns
    )
    table["rps"] = scores.mean(axis=1) - scores.mean()
    return table.assign(z=table["rps"] / table["rps"].std())


def fit(*cohorts, by="site", adjust=("age", "skin", "grade"), **options):
    return pigment_associations(select(Selection(cohorts or ("a",), by=by)), adjust=adjust, **options)


def test_coefficients_match_a_formula_fit(people):
    result, wanted = fit(), formula.ols(MODEL, people).fit()
    effects = result.effects.set_index("level")
    for level in ("south", "west", "olive", "Missing", "3", "per 10"):
        (term,) = wanted.params.filter(like="age" if level == "per 10" else f"[T.{level}]").index
        found = effects.loc[level, ["estimate", "low", "high", "p"]].tolist()
        assert found == pytest.approx(
            [wanted.params[term], *wanted.conf_int().loc[term], wanted.pvalues[term]]
        )
    assert (result.n_patients, result.r_squared) == (300, pytest.approx(wanted.rsquared))
    assert effects.loc["north", "reason"] == "reference"


def test_terms_trends_and_interactions_match_nested_fits(people):
    tests = fit(trends={"skin": ["fair", "olive", "brown"]}).tests.set_index("covariate")
    full = formula.ols(MODEL, people).fit()
    assert tests.loc["skin", "p"] == pytest.approx(anova_lm(full, typ=2)["PR(>F)"].filter(like="skin").item())
    interacting = formula.ols(f"{MODEL} + C(site, Treatment('north')):I(age / 10)", people).fit()
    assert tests.loc["age", "p_interaction"] == pytest.approx(interacting.compare_f_test(full)[1])
    graded = formula.ols(MODEL.replace("C(grade)", "grade"), people).fit()
    assert tests.loc["grade", "p_trend"] == pytest.approx(graded.pvalues["grade"])
    people["tone"] = people["skin"].map({"fair": 0, "olive": 1, "brown": 2, "Missing": 0})
    toned = formula.ols("z ~ site + age + tone + I(skin == 'Missing') + C(grade)", people).fit()
    assert tests.loc["skin", "p_trend"] == pytest.approx(toned.pvalues["tone"])


def test_gvif_matches_fox_and_monettes_determinants(people):
    model = formula.ols(MODEL, people)
    correlation = np.corrcoef(model.exog[:, 1:].T)
    for row in fit().tests.itertuples():
        own = np.array([row.covariate in name for name in model.exog_names[1:]])
        parts = [np.linalg.det(correlation[np.ix_(part, part)]) for part in (own, ~own)]
        assert row.gvif == pytest.approx(np.prod(parts) / np.linalg.det(correlation))
        assert row.gsif == pytest.approx(row.gvif ** (1 / (2 * own.sum())))


def test_strata_and_decile_means_match_their_own_fits(people):
    result = fit()
    south = formula.ols("z ~ I(age / 10) + skin + C(grade)", people[people["site"] == "south"]).fit()
    found = result.strata.query("group == 'south' and covariate == 'age'")["estimate"].item()
    assert found == pytest.approx(south.params["I(age / 10)"])
    people["decile"] = pd.qcut(people["age"], 10, labels=False)
    deciles = formula.ols("rps ~ C(decile) + site + skin + C(grade)", people).fit()
    wanted = [deciles.predict(people.assign(decile=decile)).mean() for decile in range(10)]
    assert result.means.query("group == 'All' and covariate == 'age'")["mean"].tolist() == pytest.approx(
        wanted
    )


def test_quintiles_of_a_number_get_a_trend(people):
    result = fit(quintiles=["age"])
    assert result.effects.query("covariate == 'age'")["n_patients"].tolist() == [60] * 5
    assert result.tests.set_index("covariate")["p_trend"].notna()["age"]


def test_an_effect_that_another_covariate_hides_is_not_estimated(eyes):
    rng = np.random.default_rng(0)
    eyes("a", rng.normal(size=40), device=["x"] * 40, age=rng.normal(50, 12, 40))
    eyes("b", rng.normal(size=30) + 5, device=["y"] * 30, age=[np.nan] * 6 + list(rng.normal(50, 12, 24)))
    result = fit("a", "b", by="cohort", adjust=["device", "age"])
    effects = result.effects.set_index("level")
    assert effects.loc[["b", "y"], "estimate"].isna().all()
    assert "told apart" in effects.loc["b", "reason"]
    assert effects.query("covariate == 'age'")["estimate"].notna().tolist() == [True, True]
    assert (result.n_patients, result.tests["gvif"][0]) == (70, np.inf)


def test_small_levels_and_patients_whose_eyes_differ_stay_in_the_table(eyes):
    disease = [0, 0] * 10 + [0, 1] * 8 + [1, 1] * 2
    eyes(
        "a",
        np.random.default_rng(0).normal(size=40),
        patient=np.repeat(range(20), 2).astype(str),
        disease=disease,
    )
    effects = fit(by="disease", adjust=()).effects
    assert effects["level"].tolist() == ["0", "1", "Varies within patient"]
    assert effects["n_patients"].tolist() == [10, 2, 8]
    assert effects["p"].notna().tolist() == [False, False, True]


def test_questions_without_an_answer_are_refused(people, eyes):
    with pytest.raises(InputError, match="itself"):
        fit(adjust=["rps_quintile"])
    with pytest.raises(InputError, match="no level 'pale'"):
        fit(trends={"skin": ["pale", "olive", "brown"]})
    eyes("few", [1, 2, 4], site=list("xyx"))
    with pytest.raises(NotEstimable, match="too few"):
        fit("few", adjust=())
