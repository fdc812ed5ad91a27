"""The class report: one section for each assignment."""

import hashlib
import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from haru_lib.grading.assignment import Assignment, Exercise
from haru_lib.grading.execution.pool import library_digest
from haru_lib.grading.notes import STATUSES
from haru_lib.grading.reports.copying.findings import find_shared_work
from haru_lib.grading.reports.rendering import render, write_page
from haru_lib.grading.reports.standing import Standing, needing_a_look, status_counts, without_a_time
from haru_lib.grading.results import Failure

_BINS = 10
_MISTAKES = 12


def write_report(path: Path, tables: Sequence[tuple[Assignment, list[Standing]]]) -> None:
    write_page(path, render("report.html", sections=[_section(*pair) for pair in tables]))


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
        "shared_work": _shared_work(assignment, table),
        "untimed": without_a_time(table),
        "flagged": sorted(needing_a_look(table), key=lambda standing: -STATUSES.index(standing.status)),
        "missing": [standing for standing in table if standing.status == "missing"],
    }


def _shared_work(assignment: Assignment, table: list[Standing]) -> Markup:
    """That part of the page, kept until the work or the library changes: the search is most of a report's time."""
    compared = [(it.student, it.name, it.result.work, it.result.source) for it in table if it.result.answers]
    key = hashlib.sha256(json.dumps([library_digest(), compared]).encode()).hexdigest()
    kept = assignment.course.folder("autograded") / ".shared-work" / f"{assignment.name}.html"
    heading, _, page = kept.read_text(encoding="utf-8").partition("\n") if kept.is_file() else ("", "", "")
    if heading != key:
        page = render("copying.html", found=find_shared_work(assignment, table))
        write_page(kept, f"{key}\n{page}")
    return Markup(page)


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
