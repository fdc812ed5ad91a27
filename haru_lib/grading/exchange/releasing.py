"""What the instructor puts into the exchange."""

import fnmatch
from collections import Counter
from pathlib import Path

from nbgrader.exchange import default
from nbgrader.utils import notebook_hash

from haru_lib.base.files import write_whole
from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.exchange import parcel
from haru_lib.grading.handing_out.holding import held_back

SECRET = "submission_secret.txt"


class ReleaseAssignment(default.ExchangeReleaseAssignment):  # type: ignore[misc]
    def init_src(self) -> None:
        name = Path(self.coursedir.assignment_id).name
        try:
            held = held_back(CourseFolder(self.coursedir, self.config))
        except GradingError as error:
            self.fail(str(error))
        if name in held:
            self.fail(f"{name} is held back {held[name]}")
        super().init_src()

    def do_copy(self, src: str, dest: str) -> None:
        super().do_copy(src, dest)
        parcel.pack(Path(self.coursedir.root), Path(dest))


class ReleaseFeedback(default.ExchangeReleaseFeedback):  # type: ignore[misc]
    """A page's name in the exchange comes from a secret that Submit made. Work from an LMS has none."""

    def copy_files(self) -> None:
        course, name = CourseFolder(self.coursedir, self.config), self.coursedir.assignment_id
        names = fnmatch.filter(course.assignments(), name)
        if not names:
            self.fail(f"source/ has no assignment {name!r}")
        for name in names:
            self._release(course, name)

    def _release(self, course: CourseFolder, name: str) -> None:
        secrets = {student: _secret(course, name, student) for student in course.students("feedback", name)}
        uses, left, count = Counter(secrets.values()), [], 0
        for student in course.selected_students("feedback", name):
            page, secret = min(course.folder("feedback", name, student).glob("*.html"), default=None), secrets[student]
            if page and secret and uses[secret] == 1:
                self._publish(page, secret, course.folder("submitted", name, student))
                count += 1
            elif page:
                left.append(student)
        self.log.info("%s: feedback released for %d students", name, count)
        if left:
            self.log.warning(
                "%d did not hand in through the exchange, so hand theirs back from feedback/: %s",
                *(len(left), ", ".join(left)),
            )

    def _publish(self, page: Path, secret: str, submitted: Path) -> None:
        """The student's side asks by the name of each notebook that it sent, which may have been renamed."""
        for stem in {page.stem, *(path.stem for path in submitted.glob("*.ipynb"))}:
            target = Path(self.dest_path, f"{notebook_hash(secret=secret, notebook_id=stem)}.html")
            write_whole(target, page.read_bytes())
            target.chmod(0o664 if self.coursedir.groupshared else 0o644)  # the folder cannot be listed


def _secret(course: CourseFolder, name: str, student: str) -> str:
    path = course.folder("feedback", name, student) / SECRET
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
