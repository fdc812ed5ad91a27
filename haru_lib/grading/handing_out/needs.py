"""What a notebook needs from outside its folder: its cassette, and code in haru_lib/chapters/."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from haru_lib.aliases import MOVED
from haru_lib.base.folder import LIBRARY
from haru_lib.grading.repair.notebook_file import Unreadable, read_cells

CASSETTES, CHAPTERS = Path("data/cassettes"), Path("haru_lib/chapters")

# Patterns and not a parser, since a starter need not parse, and a folded answer has its imports in Markdown.
_DOTTED = re.compile(r"\bharu_lib(?:\.\w+)+")
_FROM = re.compile(r"\bfrom (haru_lib[\w.]*) import (\([^)]*\)|.*)")
_BEGIN = re.compile(r"""\bbegin\(\s*["']([\w-]+)["']""")


def needs(root: Path, files: Iterable[Path]) -> dict[Path, Path]:
    """The files that these notebooks and modules need, each under its path in a student's folder."""
    found: dict[Path, Path] = {}
    waiting, seen = list(files), set()
    while waiting:
        path = waiting.pop()
        if path in seen or path.suffix not in (".ipynb", ".py"):
            continue
        seen.add(path)
        text = _text(path)
        if path.suffix == ".ipynb":
            cassettes = [CASSETTES / f"{name}.json" for name in (path.stem, *_BEGIN.findall(text))]
            found |= {cassette: root / cassette for cassette in cassettes if (root / cassette).is_file()}
        for file in _chapter_files(text):
            found[file.relative_to(LIBRARY.parent)] = file
            waiting.append(file)
    return found


def _text(path: Path) -> str:
    if path.suffix == ".py":
        return path.read_text(encoding="utf-8", errors="replace")
    try:
        return "\n".join(cell.source for cell in read_cells(path.read_bytes())[0])
    except Unreadable:
        return ""  # it cannot run, so it needs nothing


def _chapter_files(text: str) -> Iterator[Path]:
    for dotted in _mentions(text):
        parts = dotted.split(".")
        if parts[0] != "chapters":
            continue
        for depth in range(2, len(parts) + 1):
            place = LIBRARY.joinpath(*parts[:depth])
            yield from filter(Path.is_file, [place / "__init__.py", place.with_suffix(".py")])
            yield from (figure for figure in place.glob("[!._]*.*") if figure.suffix != ".py")


def _mentions(text: str) -> set[str]:
    """Dotted names within haru_lib, with the present home of each that has moved."""
    names = set(_DOTTED.findall(text))
    for package, imported in _FROM.findall(text):
        names.update(f"{package}.{word}" for word in re.findall(r"\w+", imported))
    names = {name.removeprefix("haru_lib.") for name in names}
    for old, homes in MOVED.items():
        if any(f"{name}.".startswith(f"{old}.") for name in names):
            names.update(homes.split())
    return names
