"""Small file helpers that every step shares."""

import hashlib
import os
import unicodedata
import uuid
from collections.abc import Iterable
from pathlib import Path

MB = 1024 * 1024
MAX_FILE_MB = 100


def nfc(text: str) -> str:
    """macOS splits Hangul syllables into their letters; join them again."""
    return unicodedata.normalize("NFC", text)


def decode(data: bytes) -> tuple[str, str]:
    """The text of a file saved on a Korean computer, and the name of its encoding."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16"), "UTF-16"
    if data[1:2] == b"\0":
        return data.decode("utf-16-le"), "UTF-16"
    if data.startswith(b"\xef\xbb\xbf"):
        return data.decode("utf-8-sig"), "UTF-8 with BOM"
    try:
        return data.decode("utf-8"), "UTF-8"
    except UnicodeDecodeError:
        return data.decode("cp949"), "CP949"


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


def visible_files(folder: Path) -> list[Path]:
    """Regular files below `folder`, without links, hidden files, checkpoints and caches."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.is_file() and not path.is_symlink())


def digest(folder: Path, paths: Iterable[Path]) -> str:
    """A fingerprint of these files' contents and of their names within `folder`."""
    total = hashlib.sha256()
    for path in paths:
        total.update(os.fsencode(path.relative_to(folder).as_posix()))
        try:
            if path.stat().st_size <= MAX_FILE_MB * MB:
                with path.open("rb") as file:
                    total.update(hashlib.file_digest(file, "sha256").digest())
        except OSError:
            total.update(b"unreadable")  # whoever needs the contents reports the cause
    return total.hexdigest()


def printable(text: str) -> str:
    """Text that a student chose, without what would steer a terminal or cannot be saved as UTF-8."""
    return "".join(letter if letter.isprintable() else "?" for letter in nfc(text))
