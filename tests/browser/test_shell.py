"""What every page shares: the selection panel, the keyboard, and saying what went wrong."""

import re

import pytest
from playwright.sync_api import expect


@pytest.fixture
def ward(make_cohort):
    return make_cohort("ward", age=[float(age) for age in range(20, 60)], sex=["female", "male"] * 20)


def test_a_link_to_a_deleted_cohort_says_so_and_shows_no_other(page, ward):
    page.goto("/report?cohort=gone&cohort=ward&tab=tables")
    expect(page.get_by_text("There is no cohort named 'gone'")).to_be_visible()
    page.wait_for_load_state("networkidle")
    assert "cohort=gone" in page.url
    page.get_by_role("link", name="Start again").click()
    expect(page).to_have_title("ward · Report · CohortLens")


def test_a_range_filter_shows_its_ends_and_takes_typed_ones(page, ward):
    page.goto("/report?cohort=ward&where=age%3D30..59")
    expect(page.get_by_label("age, min")).to_have_value("30")
    page.get_by_label("age, max").fill("39")
    page.keyboard.press("Enter")
    expect(page.locator("#selection-summary")).to_contain_text("10 images")


def test_the_keyboard_keeps_its_place_and_opens_a_marks_images(page, card, ward):
    page.goto("/xray?cohort=ward&by=sex")
    compare_by = page.get_by_role("group", name="Compare by").locator(".dash-dropdown")
    compare_by.press("Enter")
    page.locator(".dash-dropdown-content").get_by_label("age").press("Enter")
    expect(page.locator("#selection-summary")).to_contain_text("Patients by age")
    expect(compare_by).to_be_focused()

    page.go_back()
    expect(card("age-and-sex").locator(".legendtext")).to_have_text(["female", "male"])
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        card("age-and-sex").get_by_role("figure").press(key)
    expect(page.locator("#dialog-title")).to_have_text(re.compile("^male, age <"))
    page.locator(".tiles button").first.press("Enter")
    expect(page.locator("#dialog-body .pager")).to_contain_text("1 of ")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#dialog-body .pager")).to_contain_text("2 of ")
    page.go_forward()
    expect(page.locator("#dialog-body")).to_be_hidden()


def test_a_server_that_has_stopped_is_reported(page, ward):
    page.goto("/")
    expect(page.locator(".cohort-card")).to_be_visible()
    page.route(re.compile("_dash-update-component"), lambda route: route.abort())
    page.get_by_role("link", name="Add a cohort").click()
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    page.close()
    page.problems.clear()
