"""The files in an LMS download, a zip or a folder. Nothing is unpacked to disk, so no name can point anywhere."""

import functools
import io
import re
import stat
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from haru_lib.base.files import MAX_FILE_MB, MB, visible_files
from haru_lib.base.text import NotText, decode, printable
from haru_lib.grading import GradingError
from haru_lib.grading.repair.notebook_file import Unreadable, check_size

MAX_FILES = 20_000
MAX_TOTAL_MB = 10_000
_MAX_IN_STUDENT_ZIP = 200
_UTF8_NAME = 0x800
_LITTER = re.compile(r"(?i)(eh)?thumbs\.db|desktop\.ini|Icon\??|~\$.*|.*:Zone\.Identifier")  # of Windows and macOS


@dataclass(frozen=True)
class Entry:
    path: str  # within the download, with / between folders
    size: int
    modified: float
    load: Callable[[], bytes]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def read(self) -> bytes:
        check_size(self.size)
        try:
            return self.load()
        except Exception as error:  # each way of compressing has errors of its own
            raise Unreadable(
                "it needs a password" if "password" in str(error) else f"cannot unpack it: {error}"
            ) from error


def read_download(path: Path, cleanup: ExitStack) -> list[Entry]:
    """Every file, those in students' own zips included. They can be read until `cleanup` closes."""
    if path.is_dir():
        entries = [_on_disk(file, path) for file in visible_files(path)]
    elif path.is_file() and ".ipynb" in path.name.lower() and not zipfile.is_zipfile(path):
        entries = [_on_disk(path, path.parent)]
    else:
        try:
            entries = list(_in_zip(cleanup.enter_context(zipfile.ZipFile(path))))
        except (zipfile.BadZipFile, ValueError) as error:
            raise GradingError(f"{path} is not a zip, or its download was cut short") from error
    _check_limits(path, entries)
    entries = [inner for entry in entries if not _LITTER.fullmatch(entry.name) for inner in _opened(entry)]
    _check_limits(path, entries)
    return entries


def _check_limits(path: Path, entries: list[Entry]) -> None:
    if len(entries) > MAX_FILES or sum(e.size for e in entries if e.size <= MAX_FILE_MB * MB) > MAX_TOTAL_MB * MB:
        raise GradingError(f"{path} is over the limit of {MAX_FILES:,} files or {MAX_TOTAL_MB:,} MB unpacked")


def _on_disk(file: Path, folder: Path) -> Entry:
    facts = file.stat()
    name = _readable(str(file.relative_to(folder)).encode(errors="surrogateescape"))  # as `unzip` leaves CP949
    return Entry(name, facts.st_size, facts.st_mtime, file.read_bytes)


def _readable(name: bytes) -> str:
    try:
        text, _ = decode(name)
    except NotText:
        text = name.decode("ascii", errors="replace")  # a student's number may still be in it
    return printable(" ".join(text.replace("\\", "/").split()))


def _in_zip(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for info in archive.infolist():
        plain = not info.flag_bits & _UTF8_NAME and info.filename == info.orig_filename
        path = _readable(info.filename.encode("cp437" if plain else "utf-8"))
        hidden = any(part.startswith((".", "__")) and part.strip(".") for part in path.split("/"))
        if path.endswith("/") or hidden or stat.S_ISLNK(info.external_attr >> 16):
            continue
        try:
            modified = datetime(*info.date_time).timestamp()
        except ValueError:
            modified = 0
        yield Entry(path, info.file_size, modified, functools.partial(_read, archive, info))


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as file:
        return file.read(info.file_size + 1)  # never more than it declared


def _opened(entry: Entry) -> list[Entry]:
    """The notebooks in a student's own zip; any other file as it is."""
    if not entry.name.lower().endswith(".zip"):
        return [entry]

    def contents() -> list[Entry]:
        return [inner for inner in _in_zip(zipfile.ZipFile(io.BytesIO(entry.read()))) if ".ipynb" in inner.name.lower()]

    def load(position: int) -> bytes:  # opened anew, so that 300 zips are never in memory together
        return contents()[position].read()

    try:
        inside = contents()
    except (Unreadable, zipfile.BadZipFile, ValueError, NotImplementedError):
        return [entry]
    if not 0 < len(inside) <= _MAX_IN_STUDENT_ZIP:
        return [entry]
    return [
        Entry(f"{entry.path}/{inner.path}", inner.size, entry.modified, functools.partial(load, position))
        for position, inner in enumerate(inside)
    ]
