"""What a copy of the course is made from, for an instructor and for students alike."""

from collections.abc import Iterator
from pathlib import Path

FOR_EVERYONE = [".env.example", "README.ko.md", "LICENSE"]


class HandoutError(Exception):
    pass


def files_in(root: Path, names: list[str]) -> Iterator[Path]:
    """The named files, and the files in the named folders but for hidden ones, caches and a private recording."""
    for top in (root / name for name in names):
        for path in [top] if top.is_file() else sorted(top.rglob("*")):
            parts = path.relative_to(top).parts
            if path.is_file() and not any(part.startswith((".", "__pycache__", "my_recording.")) for part in parts):
                yield path
