import re

from playwright.sync_api import expect


def test_pinned_views_become_a_report_in_their_order(page, card, make_cohort, tmp_path):
    make_cohort(
        "<b>ward</b> & co",
        arm=['<a href="https://example.org">x</a>', "y"] * 20,
        sex=["female"] * 30 + ["male"] * 10,
    )
    page.goto("/xray?by=arm")
    for view in ("curves", "age-and-sex"):
        card(view).get_by_role("button", name="Pin to report").click()
        expect(card(view)).to_contain_text("Pinned")
    expect(card("curves").locator(".legendtext").first).to_contain_text("<a")
    assert page.locator("#view-curves .legend a").count() == 0

    page.get_by_role("link", name="Report").click()
    page.get_by_label("Move up Age and sex by group").click()
    expect(page.locator("#pins li").first).to_contain_text("Age and sex")
    page.get_by_role("link", name="Gray values by group").click()
    expect(page.locator("#selection-summary")).to_contain_text("Patients by arm")
    card("curves")
    page.go_back()
    page.locator("#pins").get_by_role("button", name="Write report").click()
    expect(page.locator("#report-status .job")).to_be_visible()
    page.reload()
    expect(page.locator("#report-status")).to_contain_text(
        "2 pinned views is ready, without patients' images"
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()

    page.route(
        "**/saved-report", lambda route: route.fulfill(path=download.value.path(), content_type="text/html")
    )
    page.goto("/saved-report")
    expect(page.locator("h1")).to_have_text("<b>ward</b> & co")
    expect(page.locator("section h2")).to_have_text(
        [re.compile("1. Age and sex"), re.compile("2. Gray values")]
    )
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)") == [692, 692]
