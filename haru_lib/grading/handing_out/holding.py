"""Which assignments students may not have yet."""

from datetime import UTC, datetime

from haru_lib.grading.assignment.folder import CourseFolder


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
