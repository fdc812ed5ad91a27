"""`haru demo`: the whole cycle on a synthetic class, in a scratch folder."""

import copy
import functools
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from haru_lib.authoring.release import update_release
from haru_lib.base.folder import CONFIG_FILE, TEMPLATE, data_of, enclosing_course
from haru_lib.grading import GradingError, cycle, outputs
from haru_lib.grading.assignment import Assignment, grade_id, is_test
from haru_lib.grading.assignment.answers import bank_of, fill
from haru_lib.grading.assignment.synthetic import SyntheticClass
from haru_lib.grading.assignment.versions import notebook_bytes
from haru_lib.grading.course import Course
from haru_lib.grading.reports import feedback

_TOO_ALIKE = 0.6  # of two answers' lines
_STUDENTS = [
    (f"2026{number:04}", f"가상학생{syllable}") for number, syllable in enumerate("가나다라마바사아자차카타파", 1)
]
_CONFIG = """\
from pathlib import Path

from haru_lib.grading.config import configure

c = get_config()
configure(c, root=Path(__file__).parent)
c.Grading.partial_credit = True
c.Grading.added_cells_seconds = 3  # one synthetic student left an endless loop; do not wait long for it
"""
# Two students add this cell, each with other names. It solves no exercise, as students can read this file.
_PASSED_ON = """\
# 이력이 길어지면 눈으로 세기 힘들어서 역할마다 몇 개인지 막대로 그려 본다
# 처음에는 그래프 라이브러리를 쓰려 했는데 한글이 자꾸 깨져서 그냥 글자로 찍기로 했다
def {draw}({items}, {width}=30):
    {tally} = dict()
    for {item} in {items}:
        {tally}[{item}.role] = {tally}.get({item}.role, 0) + 1
    # 하나도 없을 때 0으로 나누다가 한참 헤맸으니 아래의 1은 절대 지우지 말 것
    {most} = max(list({tally}.values()) + [1])
    # 제일 많은 것이 맨 위에 오도록 거꾸로 돌리고 막대 길이는 거기에 맞추어 줄인다
    for {item} in sorted({tally}, key={tally}.get)[::-1]:
        print({item}.ljust(8), "#" * ({tally}[{item}] * {width} // {most}), {tally}[{item}])
    # 합계가 메시지 수와 다르면 어디선가 빠뜨린 것이니 다시 확인하자
    return sum({tally}.values()) == len({items})"""
_NAMES = (
    {"draw": "draw_roles", "items": "messages", "width": "width", "tally": "tally", "item": "each", "most": "most"},
    {"draw": "my_graph", "items": "data", "width": "w", "tally": "d", "item": "x", "most": "big"},
)


def run_demo(preferred: str = "") -> Path:
    """The class hands in the assignment `preferred`, or else the first that has an answer bank."""
    course = scratch_course(1, preferred)
    (name,) = course.assignments()
    assignment = Assignment(course, name)
    roster, download = course.root / "roster.csv", course.root / "moodle.zip"
    roster.write_text("학번,이름\n" + "".join(f"{id_},{who}\n" for id_, who in _STUDENTS), encoding="cp949")
    with zipfile.ZipFile(download, "w") as archive:
        for number, files in enumerate(_submissions(assignment)):
            for file_name, data in files.items():
                archive.writestr(f"{_STUDENTS[number][1]}_{500 + number}_assignsubmission_file_/{file_name}", data)

    print(f"A synthetic class of {len(_STUDENTS)} has handed in {name}. Everything is in {course.root}")
    print(f"\n$ haru roster {roster.name}")
    cycle.import_roster(course, roster)
    print(f"\n$ haru collect {download.name}")
    cycle.collect_download(course, download)
    print("\n$ haru grade", flush=True)
    cycle.grade(course)
    print("\n$ haru export grades.csv")
    outputs.export(course, course.root / "grades.csv")
    print(f"\nOne student's feedback: {feedback.feedback_path(assignment, _STUDENTS[2][0]).as_uri()}")
    print(f"Open the class report:  {(course.root / outputs.REPORT).as_uri()}")
    return course.root


def scratch_course(size: int, preferred: str = "") -> Course:
    """A copy of the first few assignments: from the course here, or else from the one in haru_lib."""
    sources = [root / "source" for root in (enclosing_course(), TEMPLATE) if root]
    banks = next(filter(None, (sorted(source.glob("*.answers.toml")) for source in sources)), None)
    if not banks:
        raise GradingError("the demo needs the instructor's source/ folder, which this copy does not have")
    named = {bank.name.removesuffix(".answers.toml"): bank for bank in banks}
    root = Path(tempfile.mkdtemp(prefix="haru-demo-"))
    for name in sorted(named, key=lambda name: name != preferred)[:size]:
        shutil.copytree(named[name].with_name(name), root / "source" / name)
        shutil.copy(named[name], root / "source")
        update_release(root / "source" / name, root / "release" / name)
    shutil.copytree(data_of(banks[0].parents[1]), root / "data")
    (root / CONFIG_FILE).write_text(_CONFIG, encoding="utf-8")
    return Course.open(root)


def _submissions(assignment: Assignment) -> Iterator[dict[str, bytes]]:
    """The files of each student but the last, who hands in nothing."""
    work = functools.partial(own_work, assignment, SyntheticClass(assignment))
    name = f"{assignment.notebook}.ipynb"
    notebooks = [work(*chances) for chances in ((1, 0), (0.8, 0.2), (0.5, 0.5), (0.4, 0.4), (0.3, 0.7), (0, 0))]
    for nb, names in zip(notebooks[3:5], _NAMES, strict=True):
        nb.cells.append(new_code_cell(_PASSED_ON.format(**names)))
    for nb in notebooks:
        yield {name: notebook_bytes(nb)}

    nb = work(1)  # a test cell pasted twice, which stops nbgrader on its own
    position = next(index for index, cell in enumerate(nb.cells) if is_test(cell))
    nb.cells.insert(position, copy.deepcopy(nb.cells[position]))
    yield {name: notebook_bytes(nb)}

    nb = work(0.8, 0.2)  # back from an editor that drops metadata, and renamed
    for cell in nb.cells:
        cell.metadata.clear()
    yield {"과제 최종.ipynb": notebook_bytes(nb)}

    nb = work(0.7, 0.3)  # downloaded twice, and worked on in the second copy
    yield {name: notebook_bytes(assignment.release), f"{assignment.notebook} (1).ipynb": notebook_bytes(nb)}

    for scratch in ("while True:\n    pass", "import os\nos._exit(0)"):
        nb = work(0.7, 0.3)
        nb.cells.insert(position, new_code_cell(scratch))
        yield {name: notebook_bytes(nb)}

    yield {name: notebook_bytes(work(1))[:2000]}  # the upload was cut short


def own_work(assignment: Assignment, students: SyntheticClass, right: float, wrong: float = 0) -> NotebookNode:
    """Without the reference's answers or slips in them, which the report would rightly take for copies."""
    nb, _ = students.notebook(right, wrong)
    drawn = {grade_id(cell): cell.source for cell in nb.cells}
    bank = bank_of(assignment.course.folder("source", assignment.name))
    for exercise, reference in assignment.reference.items():
        verdicts = {answer.code.strip("\n"): answer.verdict for answer in bank} | {reference: "right"}
        if (verdict := verdicts.get(drawn[exercise])) and _likeness(drawn[exercise], reference) > _TOO_ALIKE:
            others = [answer for answer in bank if (answer.exercise, answer.verdict) == (exercise, verdict)]
            others.sort(key=lambda answer: _likeness(answer.code, reference))
            nb = fill(nb, others[:1])
    return nb


def _likeness(code: str, other: str) -> float:
    return SequenceMatcher(a=code.splitlines(), b=other.splitlines()).ratio()
