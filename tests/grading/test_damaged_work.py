"""Notebooks as students really hand them in. One class is graded once; each student is one case."""

import copy
import json
import unicodedata

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from haru_lib.grading.assignment.versions import notebook_bytes
from tests.grading.sample import (
    NAME,
    blank,
    cell,
    exported,
    feedback,
    haru,
    make_course,
    run,
    scores,
    solved,
    submit,
    with_scratch,
)

pytestmark = pytest.mark.slow

FILE = f"{NAME}.ipynb"
WRONG_LAST = "def last(xs):\n    return xs[0]"  # passes the visible test only
RIGHT_LAST = "def last(xs):\n    return xs[-1]"


def without(nb, *ids):
    nb.cells = [c for c in nb.cells if c.get("id") not in ids]
    return nb


def pasted(nb, cell_id, source=None, at=None):
    twin = copy.deepcopy(cell(nb, cell_id))
    twin.source = twin.source if source is None else source
    nb.cells.insert(nb.cells.index(cell(nb, cell_id)) + 1 if at is None else at, twin)
    return nb


def changed(nb, cell_id, **fields):
    cell(nb, cell_id).update(nbformat.from_dict(fields))
    return nb


def stripped(nb):
    nb.metadata.clear()
    for c in nb.cells:
        c.metadata.clear()
    return without_ids(nb)


def without_ids(nb):
    nb.nbformat_minor = 0
    for c in nb.cells:
        c.pop("id", None)
    return nb


def retyped(nb, cell_id):
    nb.cells[nb.cells.index(cell(nb, cell_id))] = new_code_cell(cell(nb, cell_id).source)
    return nb


def backwards(nb):
    nb.cells.reverse()
    return nb


def older(nb):
    for cell_id, old in (("last", "q3"), ("last_test", "q3_test")):
        cell(nb, cell_id).metadata.nbgrader.grade_id = old
    cell(nb, "setup").source = "import haru_lib"
    return nb


def other_kernel(nb):
    nb.metadata.kernelspec = {"name": "conda-env-mine", "display_name": "mine", "language": "python"}
    return nb


def tagged(nb):
    cell(nb, "last_test").metadata.update(tags=["skip-execution", "raises-exception"])
    cell(nb, "last_test").metadata.nbgrader.points = 100
    return nb


def helper_moved_up():
    nb = with_scratch(solved(last="last = make_last()"), "def make_last(): return lambda xs: xs[-1]", before="last")
    nb.cells = nb.cells[-3:] + nb.cells[:-3]
    return nb


def text(nb):
    return notebook_bytes(nb).decode()


def only_last_blank():
    return solved(last=cell(blank(), "last").source)


# student: (files, score, status, a part of the explanation)
CASES = {
    "right": (solved(), "10", "graded", ""),
    "partly": (solved(last=WRONG_LAST), "5", "graded", ""),
    "blank": (blank(), "0", "graded", "no exercise was attempted"),
    "solution-pasted": (pasted(solved(), "last"), "10", "repaired", "copies of a cell: last"),
    "test-pasted": (pasted(solved(), "last_test"), "10", "repaired", "copies of a cell: last_test"),
    "stub-pasted-below": (pasted(solved(), "last", cell(blank(), "last").source), "10", "repaired", "copies"),
    "answer-in-the-copy": (pasted(only_last_blank(), "last", RIGHT_LAST, at=0), "10", "repaired", "copies"),
    "copy-used-for-another": (pasted(only_last_blank(), "total", RIGHT_LAST), "10", "repaired", "another cell: last"),
    "two-answers": (pasted(solved(last=WRONG_LAST), "last", RIGHT_LAST), "10", "ambiguous", "different answers"),
    "test-deleted": (without(solved(), "last_test", "setup"), "10", "repaired", "put back: setup, last_test"),
    "test-deleted-wrong": (without(solved(last=WRONG_LAST), "last_test"), "5", "repaired", "put back"),
    "answer-deleted": (without(solved(), "last"), "5", "repaired", "no answer cell found for: last"),
    "test-retyped": (retyped(solved(), "last_test"), "10", "repaired", "metadata"),
    "answer-retyped": (retyped(solved(), "last"), "10", "repaired", "another cell: last"),
    "answer-above-stub": (with_scratch(only_last_blank(), RIGHT_LAST, before="last"), "10", "repaired", "another cell"),
    "answers-in-one-cell": (
        changed(only_last_blank(), "total", source=f"total = sum\n{RIGHT_LAST}"),
        *("10", "repaired", "another cell: last"),
    ),
    "test-edited": (changed(solved(last=WRONG_LAST), "last_test", source="pass"), "5", "repaired", "replaced"),
    "import-in-setup": (
        changed(solved(last="last = operator.itemgetter(-1)"), "setup", source="import operator"),
        *("10", "repaired", "replaced: setup"),
    ),
    "test-as-markdown": (changed(solved(), "last_test", cell_type="markdown"), "10", "repaired", "cell type"),
    "answer-as-raw": (changed(solved(), "last", cell_type="raw"), "10", "repaired", "cell type"),
    "other-kernel": (other_kernel(solved()), "10", "graded", ""),
    "no-cell-ids": (without_ids(solved()), "10", "graded", ""),
    "reordered": (backwards(solved()), "10", "repaired", "back in order"),
    "reordered-with-helper": (helper_moved_up(), "10", "repaired", "back in order"),
    "older-release": (older(solved()), "10", "repaired", "another release"),
    "stripped": (stripped(solved()), "10", "repaired", "without grading metadata"),
    "stripped-backwards": (stripped(backwards(solved())), "10", "repaired", "without grading metadata"),
    "stripped-partly": (stripped(only_last_blank()), "5", "repaired", "without grading metadata"),
    "stripped-syntax-error": (stripped(solved(last="def last(xs)\n  return")), "5", "repaired", "metadata"),
    "skip-tag": (tagged(solved(last=WRONG_LAST)), "5", "graded", ""),
    "renamed": ({f"{NAME} (1).ipynb": solved()}, "10", "repaired", f"{NAME} (1).ipynb"),
    "nfd-name": ({unicodedata.normalize("NFD", "과제.ipynb"): solved()}, "10", "repaired", "과제.ipynb"),
    "json-suffix": ({f"sub/{FILE}.json": solved()}, "10", "repaired", ".json"),
    "beside-blank": ({f"{NAME} (1).ipynb": solved(), FILE: blank()}, "10", "repaired", "(1).ipynb holds every"),
    "two-files": (
        {"a.ipynb": solved(), "b.ipynb": changed(blank(), "last", source=WRONG_LAST)},
        "10",
        "ambiguous",
        "a.ipynb, b",
    ),
    "bom": (text(solved()).encode("utf-8-sig"), "10", "repaired", "BOM"),
    "cp949": (text(solved()).encode("cp949"), "10", "repaired", "CP949"),
    "utf16": (text(solved()).encode("utf-16"), "10", "repaired", "UTF-16"),
    "crlf": (text(solved()).replace('\\n",', '\\r\\n",').replace("\n", "\r\n").encode(), "10", "graded", ""),
    "own-module": ({FILE: solved(last=WRONG_LAST), "haru_lib.py": b"raise SystemExit"}, "5", "graded", "not used"),
    "own-package": (
        {FILE: solved(), "haru_lib/core.py": b"", "haru_lib/__init__.py": b"1/0"},
        "10",
        "graded",
        "not used",
    ),
    "bad-timestamp": ({FILE: solved(), "timestamp.txt": b"soon"}, "10", "graded", "not a date"),
    "truncated": (notebook_bytes(solved())[:900], "", "unreadable", "cut short"),
    "truncated-beside-blank": ({FILE: blank(), "b.ipynb": b'{"cells": ['}, "", "unreadable", "b.ipynb"),
    "empty-file": (b"", "", "unreadable", "empty"),
    "web-page": (b"<!DOCTYPE html>", "", "unreadable", "web page"),
    "too-many-cells": (json.dumps({"cells": [{"source": "1"}] * 501}).encode(), "", "unreadable", "limit of 500"),
    "other-notebook": (
        new_notebook(cells=[new_markdown_cell("# 1장"), new_code_cell("1")]),
        "",
        "unreadable",
        "not a notebook of this",
    ),
    "only-a-pdf": ({"과제.pdf": b"%PDF"}, "", "unreadable", "only 과제.pdf"),
    "empty-folder": ({}, "", "missing", "nothing was handed in"),
}


def contents(root):
    return {path: path.read_bytes() for path in (root / "submitted").rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("damaged"))
    for student, (work, *_) in CASES.items():
        (root / "submitted" / student / NAME).mkdir(parents=True)
        for name, data in (work if type(work) is dict else {FILE: work}).items():
            submit(root, student, data, name)
    before = contents(root)
    assert haru(root, "grade") == 0
    assert contents(root) == before
    return root, exported(root)


@pytest.mark.parametrize("student", CASES)
def test_score_status_and_cause(graded, student):
    row, (_, score, status, cause) = graded[1][student], CASES[student]
    assert (row["score"], row["status"]) == (score, status), row["notes"]
    assert cause in row["notes"] if cause else not row["notes"]


def test_every_graded_notebook_is_valid(graded):
    notebooks = list(graded[0].glob("autograded/*/*/*.ipynb"))
    assert len(notebooks) == sum(case[2] != "missing" for case in CASES.values())
    for path in notebooks:
        nbformat.validate(json.loads(path.read_text(encoding="utf-8")))


def test_the_student_is_told_in_korean(graded):
    assert "채점 정보가 지워진 셀" in feedback(graded[0], "stripped")
    assert "SyntaxError" in feedback(graded[0], "stripped-syntax-error")
    assert "채점하지 못했습니다" in feedback(graded[0], "truncated")


def test_plain_nbgrader_gives_the_same_scores(graded):
    root, _ = graded
    ours = scores(root)
    (root / "gradebook.db").unlink()
    assert scores(root)["right"] == ("", "not graded")
    log = run(root, "nbgrader", "autograde", NAME)
    assert scores(root) == ours
    assert "truncated: unreadable, no score" in log
