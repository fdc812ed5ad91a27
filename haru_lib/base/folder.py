"""Where things are in a course folder."""

from pathlib import Path

CONFIG_FILE = "nbgrader_config.py"


def course_root() -> Path | None:
    """The working folder or the nearest above it that has lessons; else the checkout that this library is in."""
    candidates = [Path.cwd(), *Path.cwd().parents, Path(__file__).parents[2]]
    return next((folder for folder in candidates if lessons(folder)), None)


def lessons(root: Path) -> list[Path]:
    return sorted(root.glob("course/[0-9]*.ipynb"))


def assignment_sources(root: Path) -> list[Path]:
    return sorted(root.glob("source/[!.]*/*.ipynb"))
