"""Canvas's gradebook: Grades, Export, and afterwards Import."""

import re
from pathlib import Path

from haru_lib.grading.collecting.collect import lms_prefix
from haru_lib.grading.collecting.naming import user_in
from haru_lib.grading.collecting.roster import Person, letters
from haru_lib.grading.notes import EXCUSED
from haru_lib.grading.reports.lms.columns import fill_scores, find_columns
from haru_lib.grading.reports.lms.download import Directory, Download, Row, owners, read_download
from haru_lib.grading.reports.term.totals import Tables

_ITEM = re.compile(r"(.*) \(\d+\)", re.DOTALL)  # totals have no number


def fill_canvas(path: Path, tables: Tables, people: list[Person]) -> Download:
    download = read_download(path, _is_header, "a Canvas gradebook, with Student, ID and Section among its headings")
    titles = {column: found[1] for column, it in enumerate(download.header) if (found := _ITEM.fullmatch(it.strip()))}
    columns = find_columns(download, titles, [assignment for assignment, _ in tables])
    rows = _rows_by_student(download, tables, people)
    possible = next((row for row in download.rows if letters(row[0]) == "pointspossible"), None)
    for assignment, table in tables:
        if (column := columns.get(assignment.name)) is None:
            continue
        counted = [standing for standing in table if standing.exemption != EXCUSED]
        fill_scores(download, rows, column, assignment, counted, out_of=possible[column] if possible else "")
        for standing in table:
            if standing.exemption == EXCUSED and standing.student in rows:
                download.fill(rows[standing.student], column, "EX")
    return download


def _is_header(cells: set[str]) -> bool:
    return {"id", "section"} <= cells and not cells.isdisjoint({"student", "lastname"})


def _rows_by_student(download: Download, tables: Tables, people: list[Person]) -> dict[str, Row]:
    """Never by name."""
    directory = Directory()
    for person in people:
        directory.add(person.id, id=person.id, account=person.lms_id)
        directory.add(person.id, id=person.email)
    for assignment, table in tables:
        for standing in table:
            prefix = lms_prefix(assignment.submitted(standing.student))
            directory.add(standing.student, id=standing.student, account=user_in(prefix, "canvas"))
    candidates = {}
    for position, row in enumerate(download.rows):
        ids = [("id", download.value(row, heading)) for heading in ("SIS User ID", "SIS Login ID")]
        candidates[position] = directory.find([("account", download.value(row, "ID")), *ids])
    return owners(download, candidates)
