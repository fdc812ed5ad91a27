"""`nbgrader collect`. Students write what lies in inbound/, names included, so only the OS says whose it is."""

import fnmatch
import os
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from nbgrader import api
from nbgrader.exchange import default
from nbgrader.utils import find_owner
from traitlets import Unicode

from haru_lib.base.files import visible_files
from haru_lib.base.text import printable
from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.attempts import Attempts, Incoming
from haru_lib.grading.collecting.origin import Origin
from haru_lib.grading.collecting.roster import STUDENT_ID, enrolled, has_roster, sections_of
from haru_lib.grading.exchange.logins import Logins
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.repair.intake import is_notebook
from haru_lib.grading.repair.matching import Match
from haru_lib.grading.repair.notebook_file import Unreadable, read_cells
from haru_lib.grading.term.times import TIMESTAMP, read_time

_CLOCKS_DIFFER = timedelta(minutes=10)


@dataclass(frozen=True)
class _Attempt:
    folder: Path
    time: datetime
    files: list[Path]


class Collect(default.ExchangeCollect):  # type: ignore[misc]
    login_pattern = Unicode("{id}", help="How a student's id gives the OS login, such as s{id}.").tag(config=True)

    def init_src(self) -> None:
        self.course = CourseFolder(self.coursedir, self.config)
        self.inbound = Path(self.root, self.coursedir.course_id, "inbound")
        if not os.access(self.inbound, os.R_OK | os.X_OK):
            self.fail(f"cannot read {self.inbound}; release an assignment first, from this account")

    def copy_files(self) -> None:
        self.refused: list[str] = []
        try:
            for name in fnmatch.filter(self.course.assignments(), self.coursedir.assignment_id) or self._as_named():
                self._collect(name)
        except GradingError as error:
            self.fail(str(error))
        if self.refused:
            self.fail("\n  ".join([f"Not collected, and left in {self.inbound} ({len(self.refused)}):", *self.refused]))

    def _as_named(self) -> list[str]:
        return self.course.assignments([self.coursedir.assignment_id])

    def _collect(self, name: str) -> None:
        with open_gradebook(self.course) as gradebook:
            roster = [person.id for person in enrolled(gradebook)] if has_roster(gradebook) else []
            sections = sections_of(gradebook)
            due = gradebook.db.query(api.Assignment.duedate).filter_by(name=name).scalar()
        assignment = Assignment(self.course, name)
        attempts = self._attempts(name, Logins(self.course.root, roster, self.login_pattern))
        students = sorted(fnmatch.filter(attempts, self.coursedir.student_id or "*"))
        self.log.info("%s: %d students have handed in", name, len(students))
        for student in students:
            kept = Attempts(self.course, name, student, sections.get(student, ""))
            self._file(self._wanted(attempts[student], due and due.replace(tzinfo=UTC)), kept, assignment)

    def _attempts(self, name: str, logins: Logins) -> dict[str, list[_Attempt]]:
        """By student. A folder is named LOGIN+ASSIGNMENT+TIME+RANDOM."""
        attempts = defaultdict(list)
        for folder in sorted(self.inbound.iterdir()):
            claimed, found, rest = folder.name.partition(f"+{name}+")
            if not found:
                continue
            try:
                attempt = _Attempt(folder, _time_in(rest), self._files(folder))
                attempts[self._sender(folder, claimed, logins)].append(attempt)
            except (GradingError, ValueError, OSError) as error:
                self.refused.append(printable(f"{folder.name}: {error}"))
        return attempts

    def _sender(self, folder: Path, claimed: str, logins: Logins) -> str:
        try:
            login = find_owner(folder) if self.check_owner else claimed
        except KeyError:
            raise GradingError("the account that owns it is gone") from None
        student = logins.student(login)
        if claimed not in (login, student):
            raise GradingError(f"it is named for {claimed}, but {login} handed it in")
        if student == login and not STUDENT_ID.fullmatch(student):
            raise GradingError(f"the login {login} cannot be an id")
        return student

    def _files(self, folder: Path) -> list[Path]:
        """Without links, which would be followed with the instructor's rights."""
        if folder.is_symlink() or not folder.is_dir():
            raise GradingError("it is not a folder")
        files = visible_files(folder)
        if folder / TIMESTAMP not in files:
            raise GradingError(f"it has no {TIMESTAMP}, so Submit has not finished")
        if any(path.stat().st_uid != folder.stat().st_uid or not os.access(path, os.R_OK) for path in files):
            raise GradingError("it holds a file of another account, or one that cannot be read")
        if sum(path.stat().st_size for path in files) > 1000 * self.coursedir.max_dir_size:
            raise GradingError(f"it is over CourseDirectory.max_dir_size, {self.coursedir.max_dir_size} kB")
        return files

    def _wanted(self, attempts: list[_Attempt], due: datetime | None) -> list[_Attempt]:
        if self.before_duedate and due:
            attempts = [attempt for attempt in attempts if attempt.time <= due] or attempts
        return sorted(attempts, key=lambda attempt: attempt.time)

    def _file(self, attempts: list[_Attempt], kept: Attempts, assignment: Assignment) -> None:
        """All are kept, and `Attempts` puts the one that counts in place."""
        known = [attempt.time for attempt in kept.all()]
        new = [attempt for attempt in attempts if attempt.time not in known]
        if new and known and not (self.update or self.before_duedate):
            self.log.warning("%s has other work in the exchange; --update collects it", kept.student)
            return
        for attempt in new:
            files = {path.relative_to(attempt.folder).as_posix(): path.read_bytes() for path in attempt.files}
            filed = kept.add(Incoming(files, attempt.time, Origin(blank=_is_blank(assignment, files))))
            self.log.info("Collected %s%s", filed.folder, "" if filed.counts else ", but another attempt counts")
            written = datetime.fromtimestamp(max(path.stat().st_ctime for path in attempt.files), UTC)
            if written > attempt.time + _CLOCKS_DIFFER:
                times = (f"{time:%Y-%m-%d %H:%M} UTC" for time in (attempt.time, written))
                self.log.warning("%s: it is dated %s, but its files last changed at %s", kept.student, *times)


def _is_blank(assignment: Assignment, files: dict[str, bytes]) -> bool:
    try:
        return not any(Match(assignment, read_cells(files[name])[0]).answers for name in filter(is_notebook, files))
    except Unreadable:
        return False  # grading reports it


def _time_in(text: str) -> datetime:
    return read_time(text.partition("+")[0], UTC)
