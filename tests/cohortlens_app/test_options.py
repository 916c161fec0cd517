import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError
from cohortlens.imaging.fundus.gate import MOST_STRICT
from cohortlens_app.catalogue.index import analyses
from cohortlens_app.catalogue.options import fields_of, read_options, write_options
from cohortlens_app.catalogue.query import (
    SelectionOptions,
    format_query,
    parse_query,
    read_selection,
    write_selection,
)
from cohortlens_app.catalogue.xray_explorer import CurveOptions
from cohortlens_app.export.sizes import PrintOptions

words = st.text(st.characters(codec="utf-8"), min_size=1)


@given(
    st.builds(
        Selection,
        cohorts=st.lists(words, min_size=1).map(tuple),
        by=st.none() | words,
        where=st.lists(words.map("a={}".format), unique=True).map(tuple),
        bands=st.lists(st.floats(-1e9, 1e9)).map(tuple),
        shared_patients=st.booleans(),
        strictness=st.floats(0, MOST_STRICT),
    )
)
def test_any_selection_survives_its_url(selection):
    assert read_selection(parse_query(format_query(write_selection(selection)))) == selection


def test_display_options_stay_out_of_the_cache_key():
    options = read_options(CurveOptions, {"lines": ["3"], "paint": ["no"], "seed": ["4"], "other": ["x"]})
    assert write_options(options) == {"lines": ["3"], "paint": ["no"], "seed": ["4"]}
    assert write_options(options, display=False) == {"seed": ["4"]}


@pytest.mark.parametrize(
    ("name", "text"), [("lines", "0"), ("lines", "1.5"), ("region", "nan"), ("show", "both")]
)
def test_a_bad_option_is_refused_by_its_text(name, text):
    with pytest.raises(InputError, match=text):
        read_options(CurveOptions, {name: [text]})


def test_names_in_the_catalogue_do_not_clash():
    views = [view.name for analysis in analyses() for view in analysis.views]
    assert len(set(views)) == len(views)
    taken = {field.name for shared in (SelectionOptions, PrintOptions) for field in fields_of(shared)}
    taken |= {"cohort", "tab", "out", "format", "figure", "device"}
    for analysis in analyses():
        assert not taken & {field.name for field in fields_of(analysis.options)}, analysis.name
