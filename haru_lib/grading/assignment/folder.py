"""Where a course keeps each step's work, as nbgrader's settings describe it."""

import contextlib
import difflib
import fnmatch
import functools
import os
from collections.abc import Sequence
from datetime import UTC, tzinfo
from pathlib import Path

from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from haru_lib.grading import GradingError
from haru_lib.grading.term import Term, read_term


class CourseFolder:
    def __init__(self, directory: CourseDirectory, config: Config) -> None:
        self.directory = directory
        self.config = config
        self.root = Path(directory.root)

    @functools.cached_property
    def term(self) -> Term | None:
        return read_term(self.root, self.assignments())

    @property
    def zone(self) -> tzinfo:
        """Of a time that names none."""
        return self.term.zone if self.term else UTC

    def folder(self, step: str, assignment: str = ".", student: str = ".") -> Path:
        """Where `step` (source, release, submitted, autograded or feedback) keeps this work."""
        return Path(self.directory.format_path(getattr(self.directory, f"{step}_directory"), student, assignment))

    def students(self, step: str, assignment: str) -> list[str]:
        """Everyone who has a folder for this assignment in `step`."""
        before, _, _ = str(self.folder(step, assignment, "<student>")).partition("<student>")
        names = os.listdir(before) if os.path.isdir(before) else []
        return sorted(n for n in names if not n.startswith(".") and self.folder(step, assignment, n).is_dir())

    def share(self) -> None:
        """With nbgrader's groupshared, let the group's other instructors change what grading has written."""
        if not self.directory.groupshared:
            return
        paths = [*self.root.glob("gradebook.db*"), *self.root.glob("*.html")]
        for step in ("submitted", "autograded", "feedback"):
            paths += [self.folder(step), *self.folder(step).rglob("*")]
        for path in paths:
            with contextlib.suppress(FileNotFoundError, PermissionError):  # another instructor's is shared already
                if not path.is_symlink():
                    path.chmod(path.stat().st_mode & 0o7777 | (0o2770 if path.is_dir() else 0o660))

    def handed_in(self) -> list[str]:
        """The assignments that anyone has handed in."""
        return [name for name in self.assignments() if self.students("submitted", name)]

    def senders(self) -> set[str]:
        """Everyone who has handed anything in."""
        return {student for name in self.assignments() for student in self.students("submitted", name)}

    def selected_students(self, step: str, assignment: str) -> list[str]:
        """Those of `students` that nbgrader's --student and student_id_exclude let through."""
        wanted, excluded = self.directory.student_id, self.directory.student_id_exclude.split(",")
        found = (student for student in self.students(step, assignment) if student not in excluded)
        return [student for student in found if student == wanted or fnmatch.fnmatchcase(student, wanted)]

    def assignments(self, wanted: Sequence[str] = ()) -> list[str]:
        """The names of the assignments in source/: all of them, or those `wanted`."""
        notebooks = self.folder("source").glob("*/*.ipynb")
        known = sorted({path.parent.name for path in notebooks if not path.parent.name.startswith(".")})
        names = [Path(name).name for name in wanted]  # the shell completes them as source/NAME/
        for name in names:
            if name not in known:
                close = difflib.get_close_matches(name, known, cutoff=0.4) or known
                raise GradingError(f"source/ has no assignment {name!r}. It has: {', '.join(close) or 'none'}")
        return names or known
