"""result.json: what the gradebook has no column for. The scores themselves live only in the gradebook."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from haru_lib.base.files import digest, named_digest, visible_files, write_whole
from haru_lib.grading import GradingError
from haru_lib.grading.notes import FOR_THE_INSTRUCTOR, KINDS, SCORED, STATUSES, Note
from haru_lib.grading.term.times import TIMESTAMP

VERSION = 2  # version 1 lacks some fields, and is read as it is
FILE_NAME = "result.json"


@dataclass(frozen=True)
class Failure:
    """Why a test failed, in Korean and fit for the student to read."""

    headline: str  # it never quotes an input
    detail: str = ""
    attempted: bool = True
    misconception: str = ""  # its id, unless the check gave none

    @property
    def kind(self) -> str:
        """The same for everyone who made this mistake."""
        return self.misconception or self.headline


@dataclass(frozen=True)
class Requirement:
    name: str
    state: Literal["met", "kept", "failed", "not judged"]  # kept: the starter met it already, so it earns nothing
    advice: str = ""
    is_grave: bool = False  # it failed by a mistake that misses the point of the exercise


@dataclass(frozen=True)
class Doubt:
    """A mark that was typed for another answer, or out of other points."""

    mark: float
    cause: str

    def stands(self, mark: float, is_unresolved: bool) -> bool:
        """Until the instructor types another mark, or presses Resolve in Formgrader."""
        return is_unresolved and mark == self.mark


@dataclass
class Result:
    notes: list[Note]
    failures: dict[str, Failure] = field(default_factory=dict)  # by the test's grade_id
    answers: dict[str, str] = field(default_factory=dict)  # by the solution cell's grade_id
    # Fingerprints of what was graded: the submitted folder, the assignment, and the library with its limits.
    work: str = ""
    source: str = ""
    tools: str = ""
    # By the grade_id of the cell that carries the points:
    points: dict[str, float] = field(default_factory=dict)  # what it was worth
    requirements: dict[str, list[Requirement]] = field(default_factory=dict)
    doubts: dict[str, Doubt] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return max((KINDS[note.kind].status for note in self.notes), key=STATUSES.index, default="graded")

    @property
    def scored(self) -> bool:
        return self.status in SCORED

    @property
    def is_in_formgrader(self) -> bool:
        return self.scored or self.status in FOR_THE_INSTRUCTOR

    @property
    def needs_look(self) -> bool:
        return any(KINDS[note.kind].needs_look for note in self.notes)

    @property
    def explanation(self) -> str:
        return "; ".join(note.english for note in self.notes)

    def is_of(self, submitted: Path, autograded: Path) -> bool:
        """Whether that work is what was graded. An older result's fingerprint covers timestamp.txt as it was then."""
        if self.work == work_digest(submitted):
            return True
        files = {path.relative_to(submitted): path for path in visible_files(submitted)}
        if (autograded / TIMESTAMP).is_file():
            files[Path(TIMESTAMP)] = autograded / TIMESTAMP
        return self.work == named_digest(dict(sorted(files.items())))

    def save(self, folder: Path) -> None:
        document = {"version": VERSION, "status": self.status, **asdict(self)}
        write_whole(folder / FILE_NAME, json.dumps(document, ensure_ascii=False, indent=1).encode(errors="replace"))

    @classmethod
    def load(cls, folder: Path) -> "Result | None":
        """None if there is none or it is damaged; either way the submission is graded again."""
        try:
            document = json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))
            if document["version"] > VERSION:
                raise GradingError(f"{folder / FILE_NAME} was written by a newer Haru; upgrade this one")
            notes = [Note(**note) for note in document["notes"]]
            failures = {name: Failure(**failure) for name, failure in document["failures"].items()}
            result = cls(notes, failures, *(document[key] for key in ("answers", "work", "source", "tools")))
            result.points = document.get("points", {})
            result.doubts = {name: Doubt(**doubt) for name, doubt in document.get("doubts", {}).items()}
            for name, listed in document.get("requirements", {}).items():
                result.requirements[name] = [Requirement(**requirement) for requirement in listed]
            return result
        except (OSError, ValueError, KeyError, TypeError):
            return None


def work_digest(folder: Path) -> str:
    """Without its time, which changes no cell's result."""
    return digest(folder, [path for path in visible_files(folder) if path != folder / TIMESTAMP])
