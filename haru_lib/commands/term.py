"""The instructor's commands for a whole term: reports, exports, marking, and the next term."""

import argparse
from datetime import date
from pathlib import Path

from haru_lib.commands import Subparsers
from haru_lib.commands.grading import add_command, open_course


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "export", _export, "write the grades to a CSV file, a workbook or the LMS's file")
    parser.add_argument("file", type=Path, metavar="FILE", help="FILE.csv, or FILE.xlsx for a workbook")
    parser.add_argument("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all that were handed in")
    parser.add_argument(
        "--format",
        choices=["long", "term", "canvas", "moodle"],
        default="long",
        help="long: a row for each student and assignment (default); term: the final sheet; canvas, moodle: see --from",
    )
    parser.add_argument(
        "--from", dest="download", type=Path, metavar="DOWNLOAD", help="the LMS's file, to fill in a copy"
    )
    parser.add_argument("--section", default="", help="only this section's students")

    parser = add_command(subparsers, "report", _report, "write the reports and the feedback again, running no cell")
    parser.add_argument("--section", default="", help="reports of this section alone, in files of their own")

    parser = add_command(subparsers, "marking", _marking, "write a page with one grader's share of the answers")
    parser.add_argument("assignment", metavar="ASSIGNMENT")
    parser.add_argument("--section", default="", help="only this section's students")
    parser.add_argument(
        "--question", action="append", default=[], help="a number or a cell's ID; default: those unmarked"
    )
    parser.add_argument("--url", default="http://localhost:8888", help="where JupyterLab runs, for links to Formgrader")

    parser = add_command(subparsers, "mark", _mark, "give one answer a score by hand, as in Formgrader")
    parser.add_argument("student", metavar="STUDENT")
    parser.add_argument("assignment", metavar="ASSIGNMENT")
    parser.add_argument("question", metavar="QUESTION", help="its number, or a cell's ID")
    parser.add_argument("score", type=_score, metavar="SCORE", help="points, or `auto` for the automatic score again")
    parser.add_argument("--comment", default="", help="for the student, added to any earlier comment")

    parser = add_command(subparsers, "next-term", _next_term, "start next term from this one, without its students")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--starts", type=_day, metavar="YYYY-MM-DD", help="where term.toml's earliest date moves to")


def _score(text: str) -> float | None:
    try:
        return None if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError("must be a number, or auto") from None


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError("must be a date such as 2027-09-07") from None


def _export(args: argparse.Namespace) -> int:
    from haru_lib.grading import outputs

    options = {"form": args.format, "download": args.download, "section": args.section}
    outputs.export(open_course(), args.file, args.assignments, **options)
    return 0


def _report(args: argparse.Namespace) -> int:
    from haru_lib.grading import outputs

    outputs.report(open_course(), args.section)
    return 0


def _marking(args: argparse.Namespace) -> int:
    from haru_lib.grading import marking

    marking.share_out(open_course(), args.assignment, args.question, args.section, args.url)
    return 0


def _mark(args: argparse.Namespace) -> int:
    from haru_lib.grading import marking

    marking.mark(open_course(), args.assignment, args.student, args.question, args.score, args.comment)
    return 0


def _next_term(args: argparse.Namespace) -> int:
    from haru_lib.authoring.next_term import start_next_term

    days = start_next_term(open_course(), args.folder, args.starts)
    print(f"{args.folder} has this course's material, and no student, submission or key.")
    if days:
        weekdays = "" if days % 7 == 0 else " That is no whole number of weeks, so the weekdays have changed."
        print(f"The dates in its term.toml moved by {days} days; check them against holidays.{weekdays}")
    return 0
