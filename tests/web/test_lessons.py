"""The lessons' frames after Run All, in JupyterLab."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.lab import command, run_all, scroll_to

ROOT = Path(__file__).parents[2]
RUNS = int(os.environ.get("HARU_TEST_RUNS", "1"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lesson", "cell_id", "count"),
    [("05_web_sessions", "real-site", 2), ("06_persistence", "site-run", 1), ("10_capstone", "tabs", 2)],
)
def test_the_frames_work_after_run_all(jupyter_lab, browser, tmp_path, lesson, cell_id, count):
    course = tmp_path / "course"
    course.mkdir()
    shutil.copy(ROOT / "course" / f"{lesson}.ipynb", course)
    url = jupyter_lab(course, env={"PYTHONPATH": str(ROOT)})
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.goto(f"{url}/lab/tree/{lesson}.ipynb")
    dead = []
    for run in range(RUNS):
        assert run_all(page) == []
        scroll_to(page, cell_id)
        expect(page.locator(".haru iframe")).to_have_count(count, timeout=30_000)
        try:
            for number in range(count):
                frame = page.frame_locator(".haru iframe").nth(number)
                expect(frame.locator(".suggestions")).to_be_visible(timeout=10_000)
                expect(frame.locator(".app")).to_have_css("display", "grid")
        except AssertionError:
            dead.append(run)
        command(page, "notebook:clear-all-cell-outputs")
    assert dead == []
