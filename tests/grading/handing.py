"""A small course that is handed out, for the tests of bundles, updates and the exchange."""

import shutil
import zipfile

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from haru_lib.grading.assignment.versions import notebook_bytes
from tests.grading.sample import NAME, cell, haru, make_course, source_notebook

EXAM = "ps02_exam"
LESSON = "course/01_sums.ipynb"
WORK = f"work/{NAME}/{NAME}.ipynb"
SOURCE = f"source/{NAME}/{NAME}.ipynb"


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else notebook_bytes(data))


def small_course(root, settings=""):
    """One lesson, one assignment, and an exam that uses the checks of chapter 9. All are released."""
    make_course(root, settings)
    lesson = [new_markdown_cell("# 1장", id="title"), new_markdown_cell("## 더하기\n\n틀린 설명", id="text")]
    lesson.append(new_code_cell("from haru_lib.chapters.ch09_other_sdks.messages import show_messages", id="try"))
    write(root / LESSON, new_notebook(cells=lesson))
    exam = source_notebook()
    cell(exam, "title").source = "# EXAM-MARK"
    cell(exam, "setup").source += "\nfrom haru_lib.chapters.ch09_other_sdks import checks as more"
    write(root / "source" / EXAM / f"{EXAM}.ipynb", exam)
    write(root / "data" / "cassettes" / f"{EXAM}.json", '"EXAM-MARK"')
    write(root / "data" / "cassettes" / f"{NAME}.json", "{}")
    assert haru(root, "release") == 0
    return root


def opens(root, year):
    rules = f"[assignments.{EXAM}]\nopens = {year}-03-23T09:00:00"
    write(root / "term.toml", f'version = 1\ntimezone = "Asia/Seoul"\n{rules}\n')


def bundled(root):
    assert haru(root, "bundle") == 0
    with zipfile.ZipFile(root / "haru-students.zip") as archive:
        return {name.removeprefix("haru/"): archive.read(name) for name in archive.namelist()}


def hand_out(root, place):
    """Release, bundle, and unzip over whatever is in `place`."""
    assert haru(root, "release") == haru(root, "bundle") == 0
    shutil.unpack_archive(root / "haru-students.zip", place)
    return place / "haru"


def edit(path, add=(), **sources):
    nb = nbformat.read(path, 4)
    for name, source in sources.items():
        cell(nb, name).source = source
    nb.cells += add
    write(path, nb)


def texts(path):
    nb = nbformat.read(path, 4)
    nbformat.validate(nb)
    return [each.source for each in nb.cells]
