"""`haru release`: release/ follows source/."""

from pathlib import Path

from traitlets.config import Config

from haru_lib.base.files import visible_files, write_whole
from haru_lib.grading.assignment.versions import (
    HIDING_STEPS,
    MASTER_STEPS,
    apply_steps,
    notebook_bytes,
    read_source,
    refuse_autotests,
)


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
