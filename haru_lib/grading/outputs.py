"""What the commands that run no cell write and print: reports, feedback and exports."""

from collections.abc import Sequence
from pathlib import Path

from nbgrader import api

from haru_lib.base.text import printable
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.roster import enrolled, letters
from haru_lib.grading.dates import follow_term
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.notes import AWAITS_MARKING, FOR_THE_INSTRUCTOR, KEPT_APART
from haru_lib.grading.reports import feedback, pages
from haru_lib.grading.reports.export import grade_table, write_grades
from haru_lib.grading.reports.lms.canvas import fill_canvas
from haru_lib.grading.reports.lms.moodle import fill_moodle
from haru_lib.grading.reports.spreadsheet import save, write_table
from haru_lib.grading.reports.standing import Standing, in_section, standings, summary
from haru_lib.grading.reports.term.pages import PAGE, write_student_pages, write_term_report
from haru_lib.grading.reports.term.sheet import Sheet, read_sheet

REPORT = "report.html"

_FILLERS = {"canvas": fill_canvas, "moodle": fill_moodle}


def check_term(course: CourseFolder) -> None:
    if course.term:
        with open_gradebook(course) as gradebook:
            follow_term(gradebook, course)


def write_pages(course: CourseFolder, reported: Sequence[str], just_graded: Sequence[str]) -> None:
    """After grading. The term's pages come too if the course has a term.toml."""
    with open_gradebook(course) as gradebook:
        follow_term(gradebook, course)
        sheet = read_sheet(course, gradebook) if course.term and course.handed_in() else None
        known = {assignment.name: (assignment, table) for assignment, table in sheet.tables} if sheet else {}
        tables = [known.get(name) or _table(gradebook, Assignment(course, name)) for name in reported]
    for assignment, table in tables:
        if assignment.name in just_graded:
            feedback.write_feedback(assignment, table)
            print(*summary(assignment, table), f"Feedback: {feedback.zip_feedback(assignment, table)}", sep="\n")
    pages.write_report(course.root / REPORT, tables)
    print(f"Class report: {course.root / REPORT}")
    if sheet:
        write_student_pages(sheet)
        _write_term_report(course.root / PAGE, sheet)


def _table(gradebook: api.Gradebook, assignment: Assignment) -> tuple[Assignment, list[Standing]]:
    return assignment, standings(gradebook, assignment)


def report(course: CourseFolder, section: str = "") -> None:
    """Every page anew; or for one section, its two reports alone."""
    with open_gradebook(course) as gradebook:
        follow_term(gradebook, course)
        sheet = read_sheet(course, gradebook)
    write_student_pages(sheet)
    if section:
        sheet = sheet.of_section(section)
    else:
        for assignment, table in sheet.tables:
            feedback.write_feedback(assignment, table)
            feedback.zip_feedback(assignment, table)
    class_report, term_report = (course.root / named_for(name, section) for name in (REPORT, PAGE))
    pages.write_report(class_report, sheet.tables)
    print(f"Class report: {class_report}")
    _write_term_report(term_report, sheet)
    course.share()


def named_for(name: str, *parts: str) -> str:
    """report.html, or report-01.html for a part of the class."""
    return "-".join([Path(name).stem, *map(letters, filter(None, parts))]) + Path(name).suffix


def _write_term_report(path: Path, sheet: Sheet) -> None:
    write_term_report(path, sheet)
    print(f"Term report: {path}", *(f"  {remark}" for remark in sheet.remarks()), sep="\n")


def export(
    course: CourseFolder,
    path: Path,
    wanted: Sequence[str] = (),
    *,
    form: str = "long",
    download: Path | None = None,
    section: str = "",
) -> None:
    _check_target(course, path, form, download)
    with open_gradebook(course) as gradebook:
        follow_term(gradebook, course)
        if form == "long":
            return _export_long(course, gradebook, path, wanted, section)
        sheet, people = read_sheet(course, gradebook, wanted), enrolled(gradebook)
    sheet = sheet.of_section(section) if section else sheet
    if download:
        filled = _FILLERS[form](download, sheet.tables, people)
        save(path, filled.to_bytes())
        print(f"{path}: {filled.filled} scores filled in; everything else is as in {download.name}")
        print(*map(printable, filled.remarks), sep="\n", end="\n" if filled.remarks else "")
        everyone = [standing for _, table in sheet.tables for standing in table]
        if unscored := sum(it.score is None and not it.exemption for it in everyone):
            print(f"{unscored} have no score, and keep the downloaded value")
        if missing := sum(it.status == "missing" for it in everyone):
            print(f"{missing} of those are missing, and count as 0 in Haru's own total; report.html names them")
        _say_what_waits(everyone)
    else:
        write_table(path, {"Grades": sheet.rows(), "Assignments": sheet.key()})
        print(f"{path}: {len(sheet.records)} students", *sheet.remarks(), sep="\n")


def _check_target(course: CourseFolder, path: Path, form: str, download: Path | None) -> None:
    if form in _FILLERS and download is None:
        raise GradingError(f"--format {form} fills in a copy of the LMS's own file; name that with --from")
    if download and form not in _FILLERS:
        raise GradingError("--from goes with --format canvas or --format moodle")
    if download and path.exists() and path.samefile(download):
        raise GradingError(f"{download} is never overwritten; give the export another name")
    if download and path.suffix.lower() != ".csv":
        raise GradingError(f"the LMS imports a CSV file; name it {path.stem}.csv")
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise GradingError(f"the export is a CSV file or a workbook; name it {path.stem}.csv or {path.stem}.xlsx")
    for handed_out in (course.folder("source"), course.folder("release"), course.root / "course", course.root / "data"):
        if path.resolve().is_relative_to(handed_out.resolve()):
            raise GradingError(f"what is in {handed_out} goes to students; write the grades somewhere else")


def _export_long(
    course: CourseFolder, gradebook: api.Gradebook, path: Path, wanted: Sequence[str], section: str
) -> None:
    table = grade_table(course, gradebook, wanted)
    if not table:
        raise GradingError("nothing to export: submitted/ is empty")
    if section:
        members = {standing.student for standing in in_section([standing for _, standing in table], section)}
        table = [(assignment, standing) for assignment, standing in table if standing.student in members]
    write_grades(path, table)
    print(f"{path}: {len(table)} rows, {sum(standing.score is None for _, standing in table)} of them without a score")
    _say_what_waits([standing for _, standing in table])


def _say_what_waits(table: list[Standing]) -> None:
    if waiting := sum(standing.status == "not graded" for standing in table):
        print(f"{waiting} of those are waiting for `haru grade`")
    if waiting := sum(standing.status == KEPT_APART for standing in table):
        print(f"{waiting} of those are waiting for you to accept or delete their work in submitted/.apart/")
    if waiting := sum(standing.status in (AWAITS_MARKING, *FOR_THE_INSTRUCTOR) for standing in table):
        print(f"{waiting} of those are waiting for you in Formgrader")
