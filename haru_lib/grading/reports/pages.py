"""Each student's feedback and the class report: single HTML files with no script and nothing to fetch."""

import functools
import io
import statistics
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from haru_lib.base import markdown
from haru_lib.base.files import write_whole
from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.collecting.collect import lms_prefix
from haru_lib.grading.collecting.roster import letters
from haru_lib.grading.notes import STATUSES
from haru_lib.grading.repair.intake import copy_receipts
from haru_lib.grading.reports.copying.findings import find_shared_work
from haru_lib.grading.reports.standing import Standing, needing_a_look, status_counts
from haru_lib.grading.results import Failure

_BINS = 10
_MISTAKES = 12


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"), encoding="utf-8")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["n"] = lambda number: f"{round(number, 2):g}"
    environment.filters["markdown"] = lambda text: Markup(markdown.render(text))
    return environment


def _render(template: str, **values: Any) -> bytes:
    return _templates().get_template(template).render(**values).encode(errors="replace")


def feedback_path(assignment: Assignment, student: str) -> Path:
    return assignment.course.folder("feedback", assignment.name, student) / f"{assignment.notebook}.html"


def _has_feedback(standing: Standing) -> bool:
    return standing.result.is_in_formgrader


@dataclass
class _Question:
    """The exercises that test one answer, so that the answer and its comments are shown once."""

    exercises: list[Exercise]
    answer_ids: list[str]

    @property
    def cell_ids(self) -> list[str]:
        return list(dict.fromkeys([*self.answer_ids, *(exercise.id for exercise in self.exercises)]))


def _questions(assignment: Assignment) -> list[_Question]:
    questions: dict[str, _Question] = {}
    for exercise in assignment.exercises:
        question = questions.setdefault(exercise.answer_id or exercise.id, _Question([], []))
        question.exercises.append(exercise)
        shown = {name for other in questions.values() for name in other.answer_ids}
        question.answer_ids += [name for name in exercise.answer_ids if name not in shown]
    if questions:  # answer cells below the last test
        shown = {name for other in questions.values() for name in other.answer_ids}
        [*questions.values()][-1].answer_ids += [name for name in assignment.reference if name not in shown]
    return list(questions.values())


def write_feedback(assignment: Assignment, table: list[Standing]) -> int:
    """Made from results alone and never from the graded notebook, so no test's text can get in."""
    questions = _questions(assignment)
    for standing in table:
        path = feedback_path(assignment, standing.student)
        if not _has_feedback(standing):
            path.unlink(missing_ok=True)  # it would show a stale score
            continue
        write_whole(path, _render("feedback.html", assignment=assignment, standing=standing, questions=questions))
        copy_receipts(assignment.submitted(standing.student), path.parent)
    return sum(map(_has_feedback, table))


def zip_feedback(assignment: Assignment, table: list[Standing]) -> Path:
    """All feedback in one zip, each file named as the LMS named the submission, or else by id and name."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for standing in table:
            if not (_has_feedback(standing) and feedback_path(assignment, standing.student).is_file()):
                continue
            own = "_".join(filter(None, (standing.student, letters(standing.name))))
            prefix = lms_prefix(assignment.submitted(standing.student)) or f"{own}_"
            archive.write(feedback_path(assignment, standing.student), f"{prefix}{assignment.notebook}_feedback.html")
    path = assignment.course.folder("feedback") / f"{assignment.name}.zip"
    write_whole(path, packed.getvalue())
    return path


def write_report(path: Path, tables: list[tuple[Assignment, list[Standing]]]) -> None:
    write_whole(path, _render("report.html", sections=[_section(*pair) for pair in tables]))


def _section(assignment: Assignment, table: list[Standing]) -> dict[str, Any]:
    scored = [standing for standing in table if standing.score is not None]
    scores = [standing.score or 0 for standing in scored]
    tested = [standing for standing in table if standing.result.scored]  # some may still await marking
    return {
        "assignment": assignment,
        "table": table,
        "scored": len(scored),
        "tested": len(tested),
        "mean": statistics.mean(scores) if scores else None,
        "median": statistics.median(scores) if scores else None,
        "statuses": status_counts(table),
        "bins": _histogram(scores, assignment.max_score),
        "exercises": [(exercise, *_shares(exercise, tested)) for exercise in assignment.exercises],
        "mistakes": _commonest_mistakes(assignment, tested),
        "shared_work": find_shared_work(assignment, table),
        "flagged": sorted(needing_a_look(table), key=lambda standing: -STATUSES.index(standing.status)),
        "missing": [standing for standing in table if standing.status == "missing"],
    }


def _histogram(scores: list[float], max_score: float) -> list[int]:
    """Ten bins of 10% each, and one for full marks."""
    counts = [0] * (_BINS + 1)
    for score in scores:
        position = int(_BINS * score / (max_score or 1) + 1e-9)
        counts[max(0, min(_BINS, position))] += 1
    return counts


def _commonest_mistakes(assignment: Assignment, scored: list[Standing]) -> list[tuple[Exercise, Failure, int]]:
    """Each with the failure of one student who made it, and how many did."""
    alike: dict[tuple[Exercise, str], list[Failure]] = defaultdict(list)
    for standing in scored:
        for exercise in assignment.exercises:
            failure = standing.result.failures.get(exercise.id)
            if failure and failure.attempted and not standing.has_full_marks(exercise):
                alike[exercise, failure.kind].append(failure)
    rows = [(exercise, failures[0], len(failures)) for (exercise, _), failures in alike.items()]
    return sorted(rows, key=lambda row: -row[2])[:_MISTAKES]


def _shares(exercise: Exercise, tested: list[Standing]) -> tuple[int, int, int, int]:
    """How many passed, tried and fell short, left it blank, and await marking."""
    passed = failed = blank = waiting = 0
    for standing in tested:
        failure = standing.result.failures.get(exercise.id)
        if exercise.id in standing.by_hand:
            waiting += 1
        elif standing.has_full_marks(exercise):
            passed += 1
        elif failure and not failure.attempted:
            blank += 1
        else:
            failed += 1
    return passed, failed, blank, waiting
