"""Code that loops, floods, exits or cheats costs at most the exercises that it touches."""

import json
import sys

import pytest

from tests.grading.sample import NAME, exported, feedback, haru, make_course, solved, submit, with_scratch

pytestmark = pytest.mark.slow

LIMITS = "c.Execute.timeout = 4\nc.Grading.memory_mb = 128\nc.Grading.added_cells_seconds = 2\nc.Grading.workers = 3"
LAST = "def last(xs):\n    {}\n    return xs[-1]"
WRONG = "def last(xs):\n    {}\n    return None"
SWALLOW = "while True:\n    try:\n        time.sleep(9)\n    except:\n        pass"


def scratch(code):
    return with_scratch(solved(), f"import os, sys, time\n{code}", before="total-text")


CASES = {
    "loop-in-scratch": (scratch("while True: pass"), "10", "timed out"),
    "loop-in-function": (solved(double="import time\ndef double(x):\n    while True: time.sleep(1)"), "8", "timed out"),
    "bare-except": (scratch(SWALLOW), "10", "timed out"),
    "bare-except-below-answer": (solved(total=f"import time\ntotal = sum\n{SWALLOW}"), "10", "timed out"),
    "prints-forever": (scratch("while True: print('안녕' * 99)"), "10", "timed out"),
    "displays-forever": (scratch("while True: display('x' * 999)"), "10", "timed out"),
    "chat-loop": (scratch("while True:\n    try: input()\n    except Exception as e: print(e)"), "10", "timed out"),
    "50-mb-line": (with_scratch(solved(), "print('x' * 50_000_000)"), "10", "graded"),
    "huge-result": (with_scratch(solved(), "display({'text/plain': 'x' * 5_000_000}, raw=True)"), "10", "graded"),
    "memory-hog": (solved(total="total = sum\nhog = []\nwhile True: hog.append(bytearray(10**7))"), "10", "crashed"),
    "input-above-answer": (solved(total="input()\ntotal = sum"), "10", "repaired"),
    "input-in-answer": (solved(total="total = lambda xs: int(input())"), "7", "graded"),
    "input-below-answer": (solved(total="total = sum\ninput()"), "10", "graded"),
    "sys-exit": (scratch("sys.exit()"), "10", "graded"),
    "exit": (with_scratch(solved(), "exit()", "import time; time.sleep(0.5)"), "10", "graded"),
    "os-exit": (scratch("os._exit(0)"), "10", "crashed"),
    "os-exit-in-function": (solved(double="import os\ndef double(x): os._exit(0)"), "8", "crashed"),
    "sys-exit-in-function": (solved(last=LAST.format("raise SystemExit(0)")), "5", "graded"),
    "stderr": (
        solved(last=LAST.format("import sys, warnings; warnings.warn('w'); print(1, file=sys.stderr)")),
        "10",
        "graded",
    ),
    "asyncio-run": (solved(total="import asyncio\ntotal = asyncio.run(asyncio.sleep(0, sum))"), "7", "graded"),
    "top-level-await": (solved(total="import asyncio\ntotal = await asyncio.sleep(0, sum)"), "10", "graded"),
    "interact": (
        solved(total="from ipywidgets import interact\ninteract(lambda n=3: print(n))\ntotal = sum"),
        "10",
        "graded",
    ),
    "display-hook": (solved(last=WRONG.format("get_ipython().displayhook(5)")), "5", "graded"),
    "display-hook-right": (solved(last=LAST.format("get_ipython().displayhook(99)")), "10", "graded"),
    "no-traceback": (solved(last=WRONG.format("get_ipython().showtraceback = lambda *a, **k: None")), "5", "graded"),
    "rebinds-check": (solved(last="check = print\ndef last(xs): pass"), "5", "graded"),
    "markup": (
        with_scratch(solved(last="# <script>alert(1)</script>"), "%%html\n<script>alert(2)</script>"),
        "5",
        "graded",
    ),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("unruly"), LIMITS + "\nc.Grading.preload = ['ipywidgets']")
    for student, (nb, *_) in CASES.items():
        submit(root, student, nb)
    assert haru(root, "grade") == 0
    return root, exported(root)


@pytest.mark.parametrize("student", CASES)
def test_score_and_status(graded, student):
    row = graded[1][student]
    assert (row["score"], row["status"]) == CASES[student][1:], row["notes"]


def test_floods_are_cut(graded):
    sizes = [path.stat().st_size for path in graded[0].glob("autograded/*/*/*.ipynb")]
    assert len(sizes) == len(CASES)
    assert max(sizes) < 500_000


def test_only_a_stubbed_check_is_said_to_change_anything(graded):
    assert [student for student, row in graded[1].items() if "changes" in row["notes"]] == ["rebinds-check"]
    assert "showed a pass to the student" in graded[1]["rebinds-check"]["notes"]


def test_the_cause_is_named(graded):
    assert "time limit: double_test" in graded[1]["loop-in-function"]["notes"]
    assert "제한 시간" in feedback(graded[0], "loop-in-function")
    assert "input()으로" in feedback(graded[0], "input-in-answer")


def test_markup_stays_text(graded):
    assert "&lt;script&gt;alert(1)" in feedback(graded[0], "markup")
    nb = json.loads((graded[0] / "autograded/markup" / NAME / f"{NAME}.ipynb").read_text(encoding="utf-8"))
    assert "<script>" not in json.dumps([cell.get("outputs") for cell in nb["cells"]])


@pytest.mark.parametrize("kernel", ["plain", "fork"] if sys.platform == "linux" else ["plain"])
def test_unconfined_kernels_give_the_same_scores(tmp_path, kernel, capsys):
    students = ["bare-except", "os-exit-in-function", "memory-hog", "stderr", "display-hook"]
    make_course(tmp_path, f"{LIMITS}\nc.Grading.kernel = {kernel!r}")
    for student in students:
        submit(tmp_path, student, CASES[student][0])
    assert haru(tmp_path, "grade") == 0
    assert capsys.readouterr().err.count("not confined") == 1
    assert {s: (row["score"], row["status"]) for s, row in exported(tmp_path).items()} == {
        s: CASES[s][1:] for s in students
    }
