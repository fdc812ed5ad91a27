"""Which column of an LMS's gradebook is which assignment, and the scores that go into it."""

import re
from collections.abc import Mapping

from haru_lib.base.text import nfc, printable
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.collecting.roster import letters
from haru_lib.grading.notes import WITHDRAWN
from haru_lib.grading.reports.lms.download import Download, Row, number, written
from haru_lib.grading.reports.standing import Standing


def find_columns(download: Download, titles: Mapping[int, str], assignments: list[Assignment]) -> dict[str, int]:
    """By assignment. `titles` are those of the gradebook's graded items, by column."""
    found: dict[str, int] = {}
    for assignment in assignments:
        columns = _columns_of(assignment, titles)
        if len(columns) > 1 or set(columns) & set(found.values()):
            listed = ", ".join(printable(titles[column]) for column in columns)
            raise GradingError(f"which column is {assignment.name}'s alone: {listed}? {_advice(assignment)}")
        if columns:
            found[assignment.name] = columns[0]
    if unmatched := [assignment for assignment in assignments if assignment.name not in found]:
        listed = ", ".join(map(printable, titles.values())) or "none"
        said = f"no column for {', '.join(it.name for it in unmatched)}. The columns: {listed}. {_advice(unmatched[0])}"
        if not found:
            raise GradingError(f"{download.path} has {said}")
        download.remarks.append(f"Left out: {said}")
    return found


def _advice(assignment: Assignment) -> str:
    return f'Give its title in term.toml, as column = "..." under [assignments.{assignment.name}].'


def _columns_of(assignment: Assignment, titles: Mapping[int, str]) -> list[int]:
    """By its name or its title; failing that by how either begins, such as ps04 or 과제 4."""
    term = assignment.course.term
    stated = term.rules(assignment.name).column if term else ""
    wanted = {letters(stated)} if stated else {letters(assignment.name), letters(assignment.title)}
    if (exact := [column for column, title in titles.items() if letters(title) in wanted]) or stated:
        return exact
    beginnings = {_beginning(assignment.name), _beginning(assignment.title)} - {""}
    return [column for column, title in titles.items() if _beginning(title) in beginnings]


def _beginning(title: str) -> str:
    found = re.match(r"\W*([^\W\d_]+)[ _#-]*0*(\d+)(?![.-]?\d)", nfc(title))
    return (found[1] + found[2]).casefold() if found else ""


def fill_scores(
    download: Download,
    rows: Mapping[str, Row],
    column: int,
    assignment: Assignment,
    table: list[Standing],
    *,
    out_of: str = "",
    may_exceed: bool = True,
) -> None:
    """Work with no score keeps the downloaded value, as an empty cell would erase a grade."""
    most = number(out_of) or assignment.max_score
    if most != assignment.max_score:
        download.remarks.append(
            f"{assignment.name}: scaled from {assignment.max_score:g} to the LMS's {most:g} points."
        )
    absent, cut = [], []
    for standing in table:
        if standing.score is None or standing.exemption == WITHDRAWN:
            continue
        score = standing.score * most / (assignment.max_score or most or 1)
        if score > most and not may_exceed:
            score = most
            cut.append(standing.student)
        if standing.student in rows:
            download.fill(rows[standing.student], column, written(max(score, 0), like=out_of))
        else:
            absent.append(standing.student)
    if cut:
        download.remarks.append(f"{assignment.name}: cut to {most:g}, as the LMS skips more: {', '.join(cut)}.")
    if absent:
        download.remarks.append(f"{assignment.name}: have a score but no row: {', '.join(absent)}.")
