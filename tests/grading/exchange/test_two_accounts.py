"""Assignment List in a browser, from a bundle, with the student and the instructor on different OS accounts."""

import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import nbformat

from haru_lib.grading.assignment.answers import fill, reference_answers
from tests.accounts import accounts, stop
from tests.grading.sample import REPO, haru, submit

NAME = "ps04_trim"
# Several commands in one process, which saves their start-up times.
COMMANDS = """
import sys
from haru_lib.cli import main
from nbgrader.apps import NbGraderApp

for program, *args in map(str.split, sys.argv[1:]):
    if program == "haru":
        assert main(args) == 0
    else:
        app = NbGraderApp.instance()
        app.initialize(args)
        app.subapp.start()
        type(app.subapp).clear_instance()
"""


def write_course(root, exchange):
    for name in (f"source/{NAME}", f"release/{NAME}", "data", "haru_lib"):
        shutil.copytree(REPO / name, root / name)
    (root / "course").mkdir()
    shutil.copy(REPO / "course" / "04_trim.ipynb", root / "course")
    config = (REPO / "nbgrader_config.py").read_text(encoding="utf-8")
    settings = f"c.Exchange.root = {str(exchange)!r}\nc.Grading.kernel = 'fork'\n"
    (root / "nbgrader_config.py").write_text(config + settings, encoding="utf-8")
    (root / "class.csv").write_text("학번,성명\n20260001,학생일\n20260002,학생이\n", encoding="utf-8")
    return root


def run(account, root, *commands):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    process = account.start("-c", COMMANDS, *commands, cwd=root, library=root, **pipes)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


@contextmanager
def lab(account, folder):
    """Yields a function that waits for the server and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [f"--port={port}", "--no-browser", "--ip=127.0.0.1", "--IdentityProvider.token="]
    options += ["--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    server = account.start("-m", "haru_lib", "lab", *options, cwd=folder, library=folder, stdin=subprocess.DEVNULL)

    def address():
        for _ in range(600):
            assert server.poll() is None
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/api", timeout=5).close()
                break
            except OSError:
                time.sleep(0.2)
        return f"http://127.0.0.1:{port}"

    try:
        yield address
    finally:
        stop(server)


def test_fetch_validate_submit_and_feedback(browser, tmp_path):
    from playwright.sync_api import expect

    with accounts(2) as (place, instructor, student):
        exchange = place / "exchange"
        exchange.mkdir()
        exchange.chmod(0o777)
        course, folder = write_course(instructor.home / "course", exchange), student.home / "haru"
        (course / "logins.csv").write_text(f"학번,login\n20260001,{student.name}\n", encoding="utf-8")
        term = f'version = 1\ntimezone = "Asia/Seoul"\n[assignments.{NAME}]\nopens = 2199-03-23T09:00:00\n'
        (course / "term.toml").write_text(term, encoding="utf-8")
        assert haru(course, "bundle") == 0  # before the assignment opens: without it, its cassette and its checks
        shutil.unpack_archive(course / "haru-students.zip", student.home)
        (course / "term.toml").write_text(term.replace("2199", "2020"), encoding="utf-8")
        assert haru(course, "roster", "class.csv") == 0
        submit(course, "20260002", (course / "release" / NAME / f"{NAME}.ipynb").read_bytes(), "lms.ipynb", NAME)
        instructor.take_home()
        student.take_home()

        with lab(student, folder) as address:
            run(instructor, course, f"nbgrader release_assignment {NAME}")
            page = browser.new_page(viewport={"width": 1200, "height": 700})
            page.set_default_timeout(90_000)
            page.goto(f"{address()}/lab")
            page.wait_for_function("window.jupyterapp?.commands.hasCommand('nbgrader:open-assignment-list')")
            page.evaluate(
                "jupyterapp.restored.then(() => {jupyterapp.commands.execute('nbgrader:open-assignment-list')})"
            )
            page.get_by_role("button", name="Fetch", exact=True).click()

            page.get_by_role("button", name="Submit").click()
            warning = page.locator("#submission-message")
            expect(warning).to_contain_text("답 셀이 모두 처음 그대로입니다", timeout=60_000)
            expect(warning).not_to_contain_text("Traceback")
            page.screenshot(path=tmp_path / "blank.png")
            page.locator(".jp-Dialog-footer button").click()
            assert list(exchange.glob("haru/inbound/*")) == []

            work = folder / "work" / NAME / f"{NAME}.ipynb"
            assert set(folder.rglob(work.name)) == {work, folder / "release" / NAME / work.name}
            answers = reference_answers(nbformat.read(course / "source" / NAME / work.name, 4))
            solved = fill(nbformat.read(work, 4), answers)
            solved.cells.pop()  # progress(fresh=True), which would run it all a second time
            nbformat.write(solved, work)
            page.locator("#fetched_assignments_list").get_by_text(NAME).first.click()
            page.locator("#fetched_assignments_list").get_by_role("button", name="Validate").click()
            page.get_by_text("Success! Your notebook passes all the tests.").wait_for()
            page.screenshot(path=tmp_path / "validated.png")
            page.locator(".jp-Dialog-footer button").click()
            page.get_by_role("button", name="Submit").click()
            page.locator("#submitted_assignments_list").get_by_text(NAME).wait_for()

            said = run(
                instructor, course, f"nbgrader collect {NAME}", "haru grade", f"nbgrader release_feedback {NAME}"
            )
            assert sorted(path.name for path in (course / "submitted").iterdir()) == ["20260001", "20260002"]
            (handed_in,) = exchange.glob("haru/inbound/*/timestamp.txt")
            assert (course / "submitted" / "20260001" / NAME / "timestamp.txt").read_bytes() == handed_in.read_bytes()
            assert "hand theirs back from feedback/: 20260002" in said
            assert len(list(exchange.glob("haru/feedback/*"))) == 1

            page.get_by_role("button", name="Fetch Feedback").click()
            page.get_by_text("view feedback").wait_for()
            page.screenshot(path=tmp_path / "feedback.png")
            (returned,) = work.parent.glob("feedback/*/*.html")
            assert returned.read_bytes() == (course / "feedback" / "20260001" / NAME / returned.name).read_bytes()
            assert "20점" in returned.read_text(encoding="utf-8")
