"""Which assignments students may not have yet."""

import json
from datetime import UTC, datetime

from haru_lib.base.files import write_whole
from haru_lib.base.folder import LIBRARY
from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder

_RECORD = ".released.json"


def opening_time(course: CourseFolder, name: str) -> datetime | None:
    return course.term.rules(name).opens if course.term else None


def held_back(course: CourseFolder) -> dict[str, str]:
    """Until when, in words, by assignment. `opens` decides; one without it is held back by not being in release/."""
    held = {}
    for name in course.assignments():
        opens = opening_time(course, name)
        if opens and opens > datetime.now(UTC):
            held[name] = f"until {opens:%Y-%m-%d %H:%M} {opens.tzinfo}"
        elif not opens and not is_released(course, name):
            held[name] = f"until you run `haru release {name}`, since it is not in release/"
    return held


def is_released(course: CourseFolder, name: str) -> bool:
    return any(course.folder("release", name).glob("[!.]*.ipynb"))


def was_ever_released(course: CourseFolder, name: str) -> bool:
    """So that one which was taken out of release/ can be told from a new one. Haru's own come released."""
    return _is_ours(name) or name in _remembered(course)


def remember_the_released(course: CourseFolder) -> None:
    known = _remembered(course)
    if new := {name for name in course.assignments() if is_released(course, name) and not _is_ours(name)} - known:
        write_whole(
            course.folder("source") / _RECORD, json.dumps({"version": 1, "names": sorted(known | new)}).encode()
        )


def _is_ours(name: str) -> bool:
    return name.startswith("ps") and (LIBRARY / "chapters" / f"ch{name.removeprefix('ps')}").is_dir()


def _remembered(course: CourseFolder) -> set[str]:
    path = course.folder("source") / _RECORD
    try:
        return set(json.loads(path.read_bytes())["names"]) if path.exists() else set()
    except (ValueError, KeyError, TypeError):
        raise GradingError(f"{path} is damaged. Delete it, and hold assignments back again afterwards.") from None
