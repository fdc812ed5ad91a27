"""result.json: what the gradebook has no column for. The scores themselves live only in the gradebook."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from haru_lib.base.files import digest, visible_files, write_whole
from haru_lib.grading import GradingError
from haru_lib.grading.notes import KINDS, SCORED, STATUSES, Note

VERSION = 2  # version 1 has no misconception ids, and is read as it is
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


@dataclass
class Result:
    notes: list[Note]
    failures: dict[str, Failure] = field(default_factory=dict)  # by the test's grade_id
    answers: dict[str, str] = field(default_factory=dict)  # by the solution cell's grade_id
    # Fingerprints of what was graded: the submitted folder, the assignment, and the library with its limits.
    work: str = ""
    source: str = ""
    tools: str = ""

    @property
    def status(self) -> str:
        return max((KINDS[note.kind].status for note in self.notes), key=STATUSES.index, default="graded")

    @property
    def scored(self) -> bool:
        return self.status in SCORED

    @property
    def needs_look(self) -> bool:
        return any(KINDS[note.kind].needs_look for note in self.notes)

    @property
    def explanation(self) -> str:
        return "; ".join(note.english for note in self.notes)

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
            return cls(notes, failures, *(document[key] for key in ("answers", "work", "source", "tools")))
        except (OSError, ValueError, KeyError, TypeError):
            return None


def work_digest(folder: Path) -> str:
    return digest(folder, visible_files(folder))
