""".origin.json, beside each attempt: what is known of it besides its files and its time."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from haru_lib.base.files import write_whole
from haru_lib.grading import GradingError

ORIGIN = ".origin.json"
VERSION = 2  # version 1 has only lms_prefix


@dataclass(frozen=True)
class Origin:
    lms_prefix: str = ""  # of Moodle or Canvas, which know a feedback file by it
    box: str = ""  # where in the LMS it was handed in
    serial: int = 0  # the LMS's own order of uploads: Canvas's file number, or the digits of the time that it gave
    late: bool = False  # Canvas's mark, which has no time
    blank: bool = False  # it holds no answer
    by_hand: bool = False  # the instructor named its student or its time
    order: int | None = None  # in which the attempts were collected

    def save(self, folder: Path) -> None:
        write_whole(folder / ORIGIN, json.dumps({"version": VERSION, **asdict(self)}, ensure_ascii=False).encode())

    @classmethod
    def load(cls, folder: Path) -> "Origin":
        """Empty for work that was put there by hand or by nbgrader."""
        try:
            document = json.loads((folder / ORIGIN).read_text(encoding="utf-8"))
            if document["version"] > VERSION:
                raise GradingError(f"{folder / ORIGIN} was written by a newer Haru; upgrade this one")
            return _READER.validate_python(document)
        except (OSError, ValueError, KeyError, TypeError):
            return cls()


_READER = TypeAdapter(Origin)


def is_marked_late(folder: Path) -> bool:
    """Whether Canvas called the work in this folder of submitted/ late. It does not say by how much."""
    return Origin.load(folder).late
