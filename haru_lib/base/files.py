"""Writing, listing and fingerprinting files."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

MB = 1024 * 1024
MAX_FILE_MB = 100


def write_whole(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that neither a reader nor Ctrl-C ever meets half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists() and not os.access(path, os.W_OK):
            path.chmod(0o644)  # nbgrader leaves files read-only, and Windows will not replace those
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_if_changed(path: Path, data: bytes) -> None:
    """Reading is much quicker, and of a term's thousands of files few change."""
    if not path.is_file() or path.read_bytes() != data:
        write_whole(path, data)


def visible_files(folder: Path) -> list[Path]:
    """Regular files below `folder`, without links, hidden files, checkpoints and caches."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.is_file() and not path.is_symlink())


def digest(folder: Path, paths: Iterable[Path]) -> str:
    """A fingerprint of these files' contents and of their names within `folder`."""
    return named_digest({path.relative_to(folder): path for path in paths})


def named_digest(files: Mapping[Path, Path]) -> str:
    """The same, for files that stand under other names than their own."""
    total = hashlib.sha256()
    for name, path in files.items():
        total.update(os.fsencode(name.as_posix()))
        try:
            if path.stat().st_size <= MAX_FILE_MB * MB:
                with path.open("rb") as file:
                    total.update(hashlib.file_digest(file, "sha256").digest())
        except OSError:
            total.update(b"unreadable")  # whoever needs the contents reports the cause
    return total.hexdigest()
