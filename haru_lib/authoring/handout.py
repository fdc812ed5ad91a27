"""Copies of the course: a folder for an instructor, and a zip for students. Each lists what goes in."""

import filecmp
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from haru_lib.base.folder import LIBRARY, TEMPLATE

_FOR_INSTRUCTORS = ["course", "source", "release", "data", "docs", "autograded/README.md", "nbgrader_config.py"]
_FOR_EVERYONE = [".env.example", "README.ko.md", "LICENSE"]
_GITIGNORE = (
    ".env\n.ipynb_checkpoints/\n/work/\n/submitted/\n/autograded/\n/feedback/\n/gradebook.db*\n/data/cassettes/.live/\n"
)
_SECRET = re.compile(rb"### (BEGIN|END) (SOLUTION|HIDDEN TESTS)")
_TEST_TOOLS = re.compile(r"# Tests and checks\n(.+\n)*\n")


class HandoutError(Exception):
    pass


def init(folder: Path) -> tuple[list[Path], list[Path]]:
    """Write what `folder` lacks. Returns the files written, and those kept although they differ from ours."""
    if not (TEMPLATE / "source").is_dir():
        raise HandoutError("this is the students' copy of Haru, which has no assignments' sources")
    written, kept = [], []
    for source in _files(TEMPLATE, [*_FOR_INSTRUCTORS, *_FOR_EVERYONE]):
        target = folder / source.relative_to(TEMPLATE)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            written.append(shutil.copyfile(source, target))
        elif not filecmp.cmp(source, target, shallow=False):
            kept.append(target)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(_GITIGNORE, encoding="utf-8")
    return written, kept


def bundle(root: Path, target: Path) -> int:
    """Zip the lessons, the released assignments, the data and the library. Returns the number of files."""
    files = {path.relative_to(root): path.read_bytes() for path in _files(root, ["course", "release", "data"])}
    for path, data in files.items():
        if _SECRET.search(data) or path.match("*.answers.toml"):
            raise HandoutError(f"{path} holds solutions or hidden tests; move it to source/")
    for name in [*_FOR_EVERYONE, "start.py", "setup.py", "pyproject.toml"]:
        is_the_instructors = name in _FOR_EVERYONE and (root / name).is_file()
        files[Path(name)] = ((root if is_the_instructors else TEMPLATE) / name).read_bytes()
    files[Path("README.md")] = files.pop(Path("README.ko.md"))
    requirements = (TEMPLATE / "requirements.txt").read_text(encoding="utf-8")
    files[Path("requirements.txt")] = _TEST_TOOLS.sub("", requirements).encode()
    for path in _files(LIBRARY.parent, [LIBRARY.name]):
        if not path.is_relative_to(LIBRARY / "template"):
            files[path.relative_to(LIBRARY.parent)] = path.read_bytes()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        with zipfile.ZipFile(Path(scratch, "draft"), "w", zipfile.ZIP_DEFLATED) as archive:
            for path, data in sorted(files.items()):
                archive.writestr(f"haru/{path.as_posix()}", data)
        Path(scratch, "draft").replace(target)
    return len(files)


def _files(root: Path, names: list[str]) -> Iterator[Path]:
    """The named files, and the files in the named folders but for hidden ones, caches and a private recording."""
    for top in (root / name for name in names):
        for path in [top] if top.is_file() else sorted(top.rglob("*")):
            parts = path.relative_to(top).parts
            if path.is_file() and not any(part.startswith((".", "__pycache__", "my_recording.")) for part in parts):
                yield path
