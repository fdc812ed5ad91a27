"""Where the course folder is, and where things are in it."""

import os
from pathlib import Path

CONFIG_FILE = "nbgrader_config.py"

LIBRARY = Path(__file__).parents[1]
# The course that came with this library. A wheel carries it in template/; a checkout or a bundle is the course.
TEMPLATE = LIBRARY / "template" if (LIBRARY / "template").is_dir() else LIBRARY.parent

_LESSONS, _SOURCES = "course/[0-9]*.ipynb", "source/[!.]*/*.ipynb"
# A students' bundle has no settings and no sources, and the demo has no lessons, so any one sign will do.
_SIGNS = (CONFIG_FILE, "data/cassettes", _LESSONS, _SOURCES)


def enclosing_course() -> Path | None:
    """The working folder if it is a course, or else the nearest above it that is."""
    return next(filter(_is_course, [Path.cwd(), *Path.cwd().parents]), None)


def course_root() -> Path | None:
    """The enclosing course. Outside any, the checkout or the bundle that this library lies in, if it does."""
    return enclosing_course() or (LIBRARY.parent if _is_course(LIBRARY.parent) else None)


def data_folder() -> Path:
    """The shop's files and the cassettes: in $HARU_DATA, or else in the enclosing course."""
    return Path(os.environ.get("HARU_DATA") or data_of(enclosing_course()))


def data_of(root: Path | None) -> Path:
    """A course without data of its own uses that which came with this library."""
    return root / "data" if root and (root / "data").is_dir() else TEMPLATE / "data"


def lessons(root: Path) -> list[Path]:
    return sorted(root.glob(_LESSONS))


def assignment_sources(root: Path) -> list[Path]:
    return sorted(root.glob(_SOURCES))


def _is_course(folder: Path) -> bool:
    try:
        return any(any(folder.glob(sign)) for sign in _SIGNS)
    except OSError:  # a folder above ours that we may not list
        return False
