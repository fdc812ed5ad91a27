"""The term's report, and for each student a page in Korean on how their grade came about."""

from collections import Counter
from pathlib import Path
from statistics import mean, median
from urllib.parse import quote

from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.reports.rendering import render, write_page
from haru_lib.grading.reports.term import trends
from haru_lib.grading.reports.term.sheet import Sheet
from haru_lib.grading.reports.term.totals import Record

PAGE = "term.html"


def student_page(course: CourseFolder, student: str) -> Path:
    return course.folder("feedback", student=student) / PAGE


def write_student_pages(sheet: Sheet) -> None:
    for record in sheet.records:
        page = render("why.html", sheet=sheet, record=record, term=sheet.course.term)
        write_page(student_page(sheet.course, record.student), page)


def write_term_report(path: Path, sheet: Sheet) -> None:
    present = [record for record in sheet.records if not record.has_withdrawn]
    totals = [record.total for record in present if record.total is not None]
    signs = [(record, list(trends.signs_of_falling_behind(record))) for record in present]

    def link(record: Record) -> str:
        page = student_page(sheet.course, record.student)
        return quote(page.relative_to(path.parent).as_posix()) if page.is_relative_to(path.parent) else page.as_uri()

    page = render(
        "term.html",
        sheet=sheet,
        present=present,
        middle=(mean(totals), median(totals)) if totals else None,
        behind=[(record, reasons) for record, reasons in signs if reasons],
        lasting=trends.lasting_misconceptions(sheet.records),
        topics=trends.to_teach_again(sheet.tables),
        sections=sorted({record.section for record in present} - {""}),
        letters=Counter(it.letter for it in sorted(present, key=lambda it: -(it.total or 0)) if it.letter),
        link=link,
        trends=trends,
    )
    write_page(path, page)
