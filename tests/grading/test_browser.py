"""nbgrader's own pages, in a real browser, through an exchange that the test sets up."""

import json
import sys

import nbformat
import pytest

from tests.grading.sample import NAME, haru, make_course, run, solved


@pytest.mark.skipif(sys.platform == "win32", reason="nbgrader's exchange does not run on Windows")
def test_a_student_submits_through_assignment_list_and_formgrader_shows_the_grade(tmp_path, browser, jupyter_lab):
    from playwright.sync_api import expect

    (tmp_path / "exchange").mkdir()
    (tmp_path / "exchange").chmod(0o777)
    settings = f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\nc.Exchange.cache = {str(tmp_path / 'cache')!r}"
    root = make_course(tmp_path / "course", settings)
    assert haru(root, "release") == 0
    run(root, "nbgrader", "release_assignment", NAME)
    url = jupyter_lab(root)
    page = browser.new_page(viewport={"width": 1300, "height": 800})
    page.route(lambda address: not address.startswith(url), lambda route: route.abort())  # Formgrader's MathJax
    page.set_default_timeout(60_000)

    page.goto(f"{url}/lab")
    page.wait_for_function("window.jupyterapp?.commands.hasCommand('nbgrader:open-assignment-list')")
    page.evaluate("jupyterapp.restored.then(() => { jupyterapp.commands.execute('nbgrader:open-assignment-list') })")
    page.get_by_role("button", name="Fetch", exact=True).click()
    page.locator("#fetched_assignments_list").get_by_text(NAME).first.click()
    # Right for the visible tests, wrong for one hidden test.
    nbformat.write(solved(last="def last(xs):\n    return xs[0]"), root / "work" / NAME / f"{NAME}.ipynb")
    page.locator("#fetched_assignments_list").get_by_role("button", name="Validate").click()
    page.get_by_text("Success! Your notebook passes all the tests.").wait_for()
    page.locator(".jp-Dialog-footer button").click()
    page.get_by_role("button", name="Submit").click()
    page.locator("#submitted_assignments_list").get_by_text(NAME).wait_for()

    page.goto(f"{url}/formgrader")
    page.locator("td.collect a").click()
    page.locator("#success-modal").wait_for()
    (student,) = (path.name for path in (root / "submitted").iterdir())
    page.goto(f"{url}/formgrader/manage_submissions/{NAME}")
    page.locator("td.autograde a").click()
    expect(page.locator("td.score")).to_have_text("5 / 10", timeout=60_000)
    result = json.loads((root / "autograded" / student / NAME / "result.json").read_text(encoding="utf-8"))
    assert (result["status"], result["notes"]) == ("graded", [])

    page.goto(f"{url}/formgrader/gradebook/{NAME}/{NAME}")
    page.goto(url + page.get_by_role("link", name="Submission #1").get_attribute("href"))
    expect(page.locator("body")).to_contain_text("기대한 값: 9753")

    page.goto(f"{url}/formgrader/manage_submissions/{NAME}")
    for step in ("generate-feedback", "release-feedback"):
        page.locator(f"td.{step} a").click()
        page.locator("#success-modal").wait_for()
        page.reload()
    (returned,) = tmp_path.glob("exchange/haru/feedback/*.html")
    assert "5점" in returned.read_text(encoding="utf-8")
