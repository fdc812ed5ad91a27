"""`haru verify` finds what it should. That the shipped course holds is in test_notebooks and test_graders."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from haru_lib.authoring.trials import trials
from haru_lib.authoring.verify import lesson_faults, verify
from tests.grading.sample import graded_cell

CHECK = """\
from haru_lib.checks import core

@core.check("통과")
def doubles(function, x):
    if function(x) != 2 * x:
        core.fail("두 배가 아닙니다.")"""
SOLUTION = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"


def assignment(folder, test, answer="", check=CHECK):
    path = folder / "source" / "ps" / "ps.ipynb"
    path.parent.mkdir(parents=True)
    cells = [graded_cell(check, "setup", locked=True), graded_cell(SOLUTION, "double", solution=True)]
    nbformat.write(new_notebook(cells=[*cells, graded_cell(test, "double_test", grade=True, points=1)]), path)
    bank = f"[[answer]]\n{answer}" if answer else ""
    (folder / "source" / "ps.answers.toml").write_text(f"version = 1\n{bank}", encoding="utf-8")
    return path


def answer(verdict, body, advice="", exercise="double"):
    return f'exercise = "{exercise}"\nverdict = "{verdict}"\nadvice = "{advice}"\ncode = "double = lambda x: {body}"'


@pytest.mark.parametrize(
    ("test", "entry", "fault"),
    [
        ("doubles(double, 2)", answer("wrong", "x * x", "두 배"), "wrong answer 1: it passes"),
        ("doubles(double, 3)", answer("wrong", "x * x", "제곱"), "wrong answer 1: its advice lacks '제곱'"),
        ("doubles(double, 3)", answer("right", "x * x"), "right answer 1: it is refused: 두 배가"),
        ("doubles(double, 3)", answer("right", "2 * x", exercise="typo"), "right answer 1: there is no solution cell"),
        ("doubles(double, 3)", answer("right", "("), "right answer 1: the answer or a set-up cell raises SyntaxError"),
        ("assert double(3) == 6", "", "blank: a test raises NotImplementedError instead of giving advice"),
        ("pass", "", "blank: it passes"),
    ],
)
def test_a_grader_that_misjudges(tmp_path, test, entry, fault):
    found = [f"{trial.label}: {trial.fault()}" for trial in trials(assignment(tmp_path, test, entry)) if trial.fault()]
    assert len(found) == 1 and found[0].startswith(fault)


def test_a_check_may_live_beside_the_notebook_and_a_damaged_notebook_is_named(tmp_path):
    sound = assignment(tmp_path, "doubles(double, 3)", answer("wrong", "x * x", "두 배"), "from mine import doubles")
    sound.with_name("mine.py").write_text(CHECK, encoding="utf-8")
    damaged = tmp_path / "course" / "01.ipynb"
    damaged.parent.mkdir()
    damaged.write_text("{", encoding="utf-8")
    found = dict(verify([sound, damaged], tmp_path))
    assert found[sound] == [] and str(damaged) in found[damaged][0]


def test_a_lessons_claims_and_its_first_error():
    shown = [new_output("display_data", {"text/html": "<style>b {}</style><b>가격</b>\n13,500원"})]
    claims = {"haru": {"shows": ["가격 13,?500", "12,900", "("], "lacks": ["원", "style"]}}
    error = [new_output("error", ename="CassetteMiss", evalue="녹음되지 않은 요청")]
    cells = [new_markdown_cell("## 1. 가격"), new_code_cell(id="price", outputs=shown, metadata=claims)]
    cells += [new_code_cell(id=name, outputs=error) for name in ("first", "second")]
    faults = [fault.split("\n")[0].partition(" (")[0] for fault in lesson_faults(new_notebook(cells=cells))]
    assert faults == [
        "cell price under “1. 가격” no longer shows '12,900':",
        "cell price under “1. 가격”: '(' is not a regular expression",
        "cell price under “1. 가격” now shows '원':",
        "cell first under “1. 가격” raises CassetteMiss: 녹음되지 않은 요청",
    ]
