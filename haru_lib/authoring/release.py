"""`haru release`: release/ follows source/, but for what is held back."""

from collections.abc import Sequence
from pathlib import Path

from traitlets.config import Config

from haru_lib.base.files import visible_files, write_whole
from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.assignment.versions import (
    HIDING_STEPS,
    MASTER_STEPS,
    apply_steps,
    notebook_bytes,
    read_source,
    refuse_autotests,
)
from haru_lib.grading.exchange.settings import exchange_root
from haru_lib.grading.handing_out.holding import (
    held_back,
    is_released,
    opening_time,
    remember_the_released,
    was_ever_released,
)


def release_assignments(course: CourseFolder, wanted: Sequence[str] = (), *, check: bool = False) -> bool:
    """Print what became of each. True if any was stale."""
    # A course without release/ has yet to release anything, so nothing was taken out of it.
    left_out = _taken_out(course) if course.folder("release").is_dir() and not wanted else []
    held_before, names, stale = held_back(course), course.assignments(wanted), False
    for name in names:
        if name in left_out:
            continue
        changed = _update(course, name, check=check)
        stale |= bool(changed)
        outcome = "stale; run `haru release`" if check else "written"
        print(f"{name}: {outcome} ({changed})" if changed else f"{name}: up to date")
    for name in sorted(held_before.keys() - held_back(course).keys()):
        print(f"{name} was not in release/, and goes into the next bundle")
    if not check:
        remember_the_released(course)
    say_what_is_held_back(course, names)
    return stale


def refuse_a_stale_release(course: CourseFolder) -> None:
    for name in sorted(set(course.assignments()) - held_back(course).keys()):
        if changed := _update(course, name, check=True):
            raise GradingError(f"release/{name} is stale ({changed}); run `haru release {name}` first")


def say_what_is_held_back(course: CourseFolder, names: Sequence[str]) -> None:
    root = exchange_root(course.config)
    for name, until in held_back(course).items():
        if name not in names:
            continue
        print(f"{name}: held back {until}")
        if root and Path(root, course.directory.course_id, "outbound", name).is_dir():
            print(f"  But students can fetch it from the exchange. Take it out with `nbgrader list {name} --remove`.")


def _taken_out(course: CourseFolder) -> list[str]:
    """And those that have yet to open."""
    absent = [name for name in held_back(course) if not is_released(course, name)]
    return [name for name in absent if was_ever_released(course, name) or opening_time(course, name)]


def _update(course: CourseFolder, name: str, *, check: bool) -> str:
    changed = update_release(course.folder("source", name), course.folder("release", name), course.config, check=check)
    return ", ".join(path.name for path in changed)


def update_release(source: Path, release: Path, config: Config | None = None, *, check: bool = False) -> list[Path]:
    """Make the folder `release` follow `source`; return the files that differed. With `check`, write nothing."""
    wanted = {release / path.relative_to(source): _released(path, config) for path in visible_files(source)}
    changed = [path for path, data in wanted.items() if not _holds(path, data)]
    surplus = [path for path in visible_files(release) if path not in wanted]
    if not check:
        for path in changed:
            write_whole(path, wanted[path])
        for path in surplus:
            path.unlink()
    return changed + surplus


def _released(path: Path, config: Config | None) -> bytes:
    if path.suffix == ".ipynb":
        master = read_source(path, MASTER_STEPS, config)
        refuse_autotests(master, path)
        return notebook_bytes(apply_steps(master, HIDING_STEPS, config))
    return path.read_bytes()


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data
