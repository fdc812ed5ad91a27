"""`haru demo --term`: some weeks of a synthetic term, from term.toml to the final sheet, in a scratch folder."""

import random
from datetime import date, datetime, time, timedelta
from pathlib import Path

from haru_lib.authoring.demo import own_work, scratch_course
from haru_lib.base.files import write_whole
from haru_lib.grading import cycle, marking, outputs
from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.assignment.synthetic import SyntheticClass
from haru_lib.grading.assignment.versions import notebook_bytes
from haru_lib.grading.course import Course
from haru_lib.grading.reports.term.pages import PAGE, student_page
from haru_lib.grading.results import Result
from haru_lib.grading.term import TERM_FILE
from haru_lib.grading.term.times import stamp

# Those to whom something happens.
_LATE, _EXTENDED, _EXCUSED, _WITHDRAWN, _FADING = (f"2026{number:04}" for number in range(1, 6))
_TERM = """\
version = 1
timezone = "Asia/Seoul"

[late]
percent_per_day = 10

[total]
drop_lowest = 1

[letters]
quota = {{ A = 30, B = 40, C = 30 }}
within = "section"
fail_below = 40

{assignments}
[extensions]
"{extended}" = {{ {first} = {until:%Y-%m-%dT%H:%M:%S} }}

[excused]
"{excused}" = ["{first}"]

[withdrawn]
"{withdrawn}" = {left}
"""
_ASSIGNMENT = """\
[assignments.{name}]
opens = {opens:%Y-%m-%d}T09:00:00
due = {due:%Y-%m-%dT%H:%M:%S}
sections."02".due = {later:%Y-%m-%dT%H:%M:%S}
weight = {weight:g}
"""


def run_term_demo(size: int = 60, weeks: int = 4) -> Path:
    """Returns the scratch course."""
    course = scratch_course(weeks)
    names, root = course.assignments(), course.root
    sections = {f"2026{number:04}": f"0{2 - number % 2}" for number in range(1, size + 1)}
    rows = [f"{student},가상학생{int(student[4:])},{section}\n" for student, section in sections.items()]
    (root / "roster.csv").write_text("학번,이름,분반\n" + "".join(rows), encoding="cp949")
    (root / TERM_FILE).write_text(_term_file(names), encoding="utf-8")
    course = Course.open(root)
    _hand_in(course, sections)

    print(f"A synthetic class of {size} in two sections has handed in {len(names)} assignments, by {root / TERM_FILE}")
    print("\n$ haru roster roster.csv")
    cycle.import_roster(course, root / "roster.csv")
    print(f"\n$ haru grade    # {size * len(names)} notebooks, which takes a few minutes", flush=True)
    cycle.grade(course)
    appealed = _first_failed(Assignment(course, names[0]), _LATE)
    comment = "이의 신청을 받아들입니다."
    print(f'\n$ haru mark {_LATE} {names[0]} {appealed.id} {appealed.points:g} --comment "{comment}"')
    marking.mark(course, names[0], _LATE, appealed.id, appealed.points, comment)
    print("\n$ haru report")
    outputs.report(course)
    print("\n$ haru export grades.xlsx --format term")
    outputs.export(course, root / "grades.xlsx", form="term")
    print(f"\nWhy one student has their grade: {student_page(course, _LATE).as_uri()}")
    print(f"Open the term's report:          {(root / PAGE).as_uri()}")
    return root


def _first_failed(assignment: Assignment, student: str) -> Exercise:
    result = Result.load(assignment.autograded(student)) or Result([])
    return min(assignment.exercises, key=lambda exercise: exercise.id not in result.failures)


def _term_file(names: list[str]) -> str:
    """One assignment a week, the last of them due a week ago. The second section meets two days later."""
    dues = [datetime.combine(date.today() - timedelta(weeks=len(names) - it), time(23, 59)) for it in range(len(names))]
    weight = round(100 / len(names), 2)
    tables = [
        _ASSIGNMENT.format(name=name, opens=due - timedelta(7), due=due, later=due + timedelta(2), weight=weight)
        for name, due in zip(names, dues, strict=True)
    ]
    text = _TERM.format(
        assignments="\n".join(tables),
        first=names[0],
        extended=_EXTENDED,
        until=dues[0] + timedelta(5),
        excused=_EXCUSED,
        withdrawn=_WITHDRAWN,
        left=dues[0].date() + timedelta(3),
    )
    return text if len(names) > 1 else text.replace("drop_lowest = 1", "drop_lowest = 0")


def _hand_in(course: Course, sections: dict[str, str]) -> None:
    chance, term = random.Random(0), course.term
    assert term
    skills = {student: chance.triangular(0.35, 1, 0.95) for student in sections} | {_LATE: 0.6, _FADING: 1}
    for week, name in enumerate(course.assignments()):
        assignment = Assignment(course, name)
        writers = SyntheticClass(assignment, seed=week)
        for student, section in sections.items():
            if _is_absent(student, week, chance):
                continue
            right = skills[student] - (0.3 * week if student == _FADING else 0)
            folder = assignment.submitted(student)
            work = own_work(assignment, writers, max(right, 0.1), 0.8 * (1 - right))
            write_whole(folder / f"{assignment.notebook}.ipynb", notebook_bytes(work))
            is_late = (student in (_LATE, _EXTENDED) and week == 0) or chance.random() < 0.06
            minutes = chance.randrange(1500, 2800) if is_late else -chance.randrange(4000)
            stamp(folder, (term.due(name, section) or datetime.now(term.zone)) + timedelta(minutes=minutes))


def _is_absent(student: str, week: int, chance: random.Random) -> bool:
    if student == _WITHDRAWN:
        return week > 0
    if student == _EXCUSED:
        return week == 0
    return student not in (_LATE, _EXTENDED, _FADING) and chance.random() < 0.04
