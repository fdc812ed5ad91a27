"""`progress()` in a student's folder, which has course/, release/ and work/ but no source/."""

import os
import re
import shutil
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from nbformat.v4 import new_code_cell, new_markdown_cell
from traitlets.config import Config

from haru_lib import progress
from haru_lib.checks.runs import watch_cells
from haru_lib.commands.lab import copy_assignments
from haru_lib.grading.assignment.answers import reference_answers

ROOT = Path(__file__).parents[2]
NAME = "ps04_trim"
RIGHT = reference_answers(nbformat.read(ROOT / "source" / NAME / f"{NAME}.ipynb", 4))
WRONG = "def keep_recent(history, max_messages):\n    return []"


class Student:
    def __init__(self, shell, root):
        self.shell, self.root = shell, root
        self.path = root / "work" / NAME / f"{NAME}.ipynb"
        self.notebook = nbformat.read(self.path, 4)

    def cell(self, cell_id):
        return next(cell for cell in self.notebook.cells if cell.id == cell_id)

    def run(self, cell_id, source=None):
        with capture_output():
            self.shell.run_cell(self.cell(cell_id).source if source is None else source, cell_id=cell_id)

    def save(self, cell_id, source, seconds_from_now):
        self.cell(cell_id).source = source
        nbformat.write(self.notebook, self.path)
        os.utime(self.path, (time.time() + seconds_from_now,) * 2)

    def look(self):
        with capture_output() as seen:
            progress()
        assert seen.stdout == seen.stderr == ""
        (output,) = seen.outputs
        return output.data

    def row(self, number):
        return self.look()["text/plain"].splitlines()[number]


@pytest.fixture
def student(tmp_path, monkeypatch):
    root = tmp_path / "하루 수업"
    shutil.copytree(ROOT / "release" / NAME, root / "release" / NAME)
    (root / "course").mkdir()
    shutil.copy(ROOT / "course" / "04_trim.ipynb", root / "course")
    copy_assignments(root)
    monkeypatch.chdir(root / "work" / NAME)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    monkeypatch.setattr("haru_lib.views.labels._label_cells", lambda: None)  # it would outlive this shell
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    watch_cells()  # in a kernel, the first import of the checks does this
    student = Student(shell, root)
    student.run("setup")
    yield student
    InteractiveShell.clear_instance()


def test_tells_passed_from_failed_from_untried_with_no_test_cell_run(student):
    student.run("predict_cut")
    student.run("split_history", RIGHT["split_history"])
    student.run("keep_recent", WRONG)
    student.run("chat_with_record")  # the broken code, as it was handed out
    heading, *rows = student.look()["text/plain"].splitlines()
    assert heading == "7문제 가운데 1문제 통과"
    assert [row.split(" | ")[0] for row in rows] == ["아직", "아직", "통과", "다시 보기", "아직", "아직", "아직"]
    assert "한 턴을 더 남길 수" in rows[3]
    assert ["4장 「" in row for row in rows] == [True, True, False, True, True, True, True]


def test_a_check_that_passes_many_times_says_so_once_each_time_the_cell_is_run(student):
    student.run("keep_recent", RIGHT["keep_recent"])
    for _ in range(2):
        with capture_output() as seen:
            student.shell.run_cell("for limit in (2, 4): check.keep_recent(keep_recent, ['tt'], limits=[limit])")
        assert seen.stdout.count("✅") == 1


def test_links_lead_from_the_work_folder_to_the_lesson(student):
    links = [unquote(link) for link in re.findall(r'href="([^"]+)"', student.look()["text/html"])]
    assert "../../course/04_trim.ipynb#cell-id=by-turns" in links
    assert all(Path(link.partition("#")[0]).is_file() for link in links)


@pytest.mark.parametrize(
    ("changed", "remark"),
    [
        (WRONG, "한 턴을 더 남길 수"),
        ("def keep_recent(history, max_messages:", "SyntaxError"),
        (RIGHT["keep_recent"].replace("keep_recent", "renamed"), "정의가 사라졌습니다"),
        ("# 지웠습니다", "정의가 사라졌습니다"),
        ("def keep_recent(history, max_messages):\n    raise KeyboardInterrupt", "중단했습니다"),
    ],
)
def test_a_pass_does_not_outlive_its_answer(student, changed, remark):
    student.run("keep_recent", RIGHT["keep_recent"])
    student.run("keep_recent_test")
    assert student.row(4).startswith("통과")
    student.run("keep_recent", changed)
    assert student.row(4).startswith("다시 보기") and remark in student.row(4)


def test_a_skipped_data_cell_is_not_blamed_on_the_answer(student):
    student.run("repair_history", "def repair_history(history):\n    return missing")
    assert student.row(6).startswith("아직") and "답 셀 위에" in student.row(6)
    student.run("repair_history_data")
    assert student.row(6).startswith("다시 보기") and "NameError" in student.row(6)


def test_an_answer_moved_to_another_cell_still_counts(student):
    student.run("keep_recent", WRONG)
    student.run("keep_recent", "# 아래 셀로 옮겼습니다")
    student.run("my-own-cell", RIGHT["keep_recent"])
    assert student.row(4).startswith("통과")


def test_an_edit_that_was_saved_but_not_run_is_no_pass(student):
    student.run("keep_recent", RIGHT["keep_recent"])
    student.save("keep_recent", WRONG, seconds_from_now=-60)  # the file is merely behind
    assert student.row(4).startswith("통과")
    student.save("keep_recent", WRONG, seconds_from_now=60)
    assert "고친 뒤에 아직 실행하지" in student.row(4)


def test_runs_no_hidden_test_and_leaves_the_variables_alone(student):
    shutil.copytree(ROOT / "source" / NAME, student.root / "source" / NAME)
    student.run("predict_cut", 'cut_results = {2: "통과", 4: "거절", 5: "거절", 3: "거절"}')  # 3 is hidden, and wrong
    student.run("chat_with_record", RIGHT["chat_with_record"])
    student.run("mine", "questions = '내 것'")  # the last test cell sets this name too
    assert student.row(1).startswith("통과") and student.row(7).startswith("통과")
    assert student.shell.user_ns["questions"] == "내 것"


def test_does_nothing_under_grading(student, monkeypatch):
    student.run("keep_recent", "calls = []\ndef keep_recent(*args):\n    calls.append(args)")
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with capture_output() as seen:
        progress()
    assert (seen.outputs, seen.stdout, student.shell.user_ns["calls"]) == ([], "", [])


def test_says_what_is_wrong_instead_of_raising(student, monkeypatch):
    released = student.root / "release" / NAME / f"{NAME}.ipynb"
    released.write_text("{", encoding="utf-8")
    assert "노트북으로 읽을 수 없습니다" in student.row(0)
    released.unlink()
    assert "release 폴더" in student.row(0)
    monkeypatch.setenv("HARU_CASSETTE", "04_trim")
    assert "과제 노트북에서" in student.row(0)


def test_a_magic_in_a_test_cell(student):
    path = student.root / "release" / NAME / f"{NAME}.ipynb"
    path.write_text(path.read_text("utf-8").replace('"check.keep_recent(', '"%time check.keep_recent('), "utf-8")
    assert "%time" in path.read_text("utf-8")
    student.run("keep_recent", RIGHT["keep_recent"])
    assert student.row(4).startswith("통과")


def looked_afresh(student):
    nbformat.write(student.notebook, student.path)
    before = sorted(student.root.rglob("*"))
    with capture_output() as seen:
        progress(fresh=True)
    assert sorted(student.root.rglob("*")) == before
    return seen.outputs[0].data["text/plain"].splitlines()


def add_below(student, cell_id, new):
    student.notebook.cells.insert(student.notebook.cells.index(student.cell(cell_id)) + 1, new)


@pytest.mark.slow
def test_a_fresh_run_names_what_only_worked_out_of_order(student, monkeypatch):
    monkeypatch.setenv("HARU_MODE", "live")
    student.cell("predict_cut").source = f"breakpoint()\nopen('scratch.txt', 'w').close()\n{RIGHT['predict_cut']}"
    student.cell("predict_memory").source = f"open('../../data/orders.csv').close()\n{RIGHT['predict_memory']}"
    shutil.copytree(ROOT / "data", student.root / "data")
    student.cell(
        "split_history"
    ).source = "def split_history(history, max_turns):\n    return helper(history, max_turns)"
    add_below(student, "split_history_test", new_code_cell(RIGHT["split_history"].replace("split_history", "helper")))
    student.cell("keep_recent").source = WRONG
    add_below(student, "keep_recent_test", new_code_cell(RIGHT["keep_recent"]))
    add_below(student, "trim_to_budget", new_markdown_cell(RIGHT["trim_to_budget"]))
    add_below(student, "repair_history_data", new_code_cell(RIGHT["repair_history"]))
    add_below(student, "chat_with_record", new_code_cell("check = True"))
    heading, *rows = looked_afresh(student)
    assert heading == "7문제 가운데 2문제 통과"
    assert "helper 이름이 아직 없습니다" in rows[2]
    assert "keep_recent 답을 검사 셀 아래에서" in rows[3]
    assert "trim_to_budget 답이 마크다운 셀에" in rows[4]
    assert "repair_history 이름을 답 셀 밖에서도" in rows[5]
    assert "이름 check에 다른 값을" in rows[6]


@pytest.mark.slow
def test_a_fresh_run_has_a_time_limit(student, monkeypatch):
    monkeypatch.setattr("haru_lib.checks.fresh.ALL_SECONDS", 0)
    student.notebook.cells.insert(0, new_code_cell("while True: pass"))
    assert "「while True: pass」 셀이 1초 안에 끝나지 않거나" in looked_afresh(student)[1]


def test_a_blank_written_question_is_listed(student):
    marks = {"nbgrader": {"grade_id": "why", "grade": True, "solution": True, "points": 2}}
    student.notebook.cells += [
        new_markdown_cell("## 문제 8. 까닭"),
        new_markdown_cell("여기에 답을 쓰세요.", metadata=marks),
    ]
    for path in (student.root / "release" / NAME / f"{NAME}.ipynb", student.path):
        nbformat.write(student.notebook, path)
    assert student.row(8).startswith("아직 | 문제 8. 까닭 (서술형)")
    student.save(student.notebook.cells[-1].id, "제 생각입니다.", 0)
    assert student.row(8).startswith("썼음") and student.row(0) == "8문제 가운데 0문제 통과, 1문제 작성"
