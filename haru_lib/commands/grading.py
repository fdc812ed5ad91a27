"""The instructor's commands."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from haru_lib.base.folder import enclosing_course
from haru_lib.commands import CommandError, Subparsers
from haru_lib.grading import GradingError

if TYPE_CHECKING:
    from haru_lib.grading.course import Course


def add_command(
    subparsers: Subparsers, name: str, action: Callable[[argparse.Namespace], int], summary: str
) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=lambda args: _run(action, args))
    return parser


def register(subparsers: Subparsers) -> None:
    add = functools.partial(add_command, subparsers)

    parser = add("release", _release, "regenerate release/ from source/")
    parser.add_argument("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if release/ is stale")

    parser = add("roster", _roster, "import the class list from a CSV or .xlsx file")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--section", metavar="NAME", help="put everyone in the file into this section")

    parser = add("collect", _collect, "fill submitted/ from an LMS download, or give collected work its times")
    parser.add_argument("download", type=Path, metavar="ZIP_OR_DIR", help="or one notebook, or Moodle's worksheet")
    parser.add_argument("--assignment", help="for files that do not show which assignment they are")
    parser.add_argument("--worksheet", type=Path, metavar="FILE", help="Moodle's grading worksheet, for hand-in times")
    parser.add_argument("--student", metavar="ID", help="whose work it is, such as a notebook that came by email")
    parser.add_argument("--at", metavar="TIME", help='when that student handed it in, such as "2027-03-30 21:10"')
    parser.add_argument("--attempt", type=_positive, metavar="N", help="which of several attempts --at is about")
    parser.add_argument("--accept", action="store_true", help="take notebooks of an earlier assignment too")

    parser = add("grade", _grade, "grade submitted/, and write the feedback and the class report")
    parser.add_argument("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all that were handed in")
    parser.add_argument("--force", action="store_true", help="grade unchanged submissions too")
    parser.add_argument("--workers", type=_positive, metavar="N", help="default: one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the notebooks on this Dask cluster")

    parser = add("demo", _demo, "grade a synthetic class in a scratch folder")
    parser.add_argument("--term", action="store_true", help="a term of 60 students in two sections, to its final sheet")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1 up")
    return int(text)


def _run(action: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    """At the course's top, where paths in nbgrader_config.py start. Paths that were typed start where they were typed.

    Outside any course it never turns to the checkout, as `lab` does: that would grade another class than was meant.
    """
    top = enclosing_course() or Path.cwd()
    if top != Path.cwd():
        vars(args).update({name: value.absolute() for name, value in vars(args).items() if isinstance(value, Path)})
    try:
        with contextlib.chdir(top):
            return action(args)
    except (GradingError, OSError) as error:
        raise CommandError(str(error)) from error


def open_course() -> "Course":
    from haru_lib.grading.course import Course

    return Course.open(Path.cwd())


def _release(args: argparse.Namespace) -> int:
    from haru_lib.authoring.release import release_assignments

    stale = release_assignments(open_course(), args.assignments, check=args.check)
    return int(stale and args.check)


def _roster(args: argparse.Namespace) -> int:
    from haru_lib.grading import cycle

    cycle.import_roster(open_course(), args.file, args.section)
    return 0


def _collect(args: argparse.Namespace) -> int:
    from haru_lib.grading import cycle
    from haru_lib.grading.collecting.collect import Stated

    stated = Stated(args.student, args.at, args.worksheet, args.accept, args.attempt)
    return 0 if cycle.collect_download(open_course(), args.download, args.assignment, stated) else 1


def _grade(args: argparse.Namespace) -> int:
    from haru_lib.grading import cycle

    course = open_course()
    if args.workers:
        course.config.Grading.workers = args.workers
    try:
        cycle.grade(course, args.assignments, force=args.force, scheduler=args.scheduler)
    except KeyboardInterrupt:
        print("\nStopped. Finished grades are kept; `haru grade` goes on from here.", file=sys.stderr)
        raise
    return 0


def _demo(args: argparse.Namespace) -> int:
    from haru_lib.authoring.demo import run_demo
    from haru_lib.authoring.demo_term import run_term_demo

    if args.term:
        run_term_demo()
    else:
        run_demo(preferred="ps04_trim")
    return 0
