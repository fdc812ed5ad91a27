"""A folder with one file for each thread and one line for each turn. Files only grow, and are read from the end."""

import codecs
import hashlib
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from haru_lib.base.text import NotText, decode
from haru_lib.chat.stores.base import Store, check_follows
from haru_lib.chat.stores.record import MAX_RECORD_BYTES, Record, StoreError, Unreadable
from haru_lib.chat.stores.waiting import Deadline

_BLOCK = 16_384


class JsonlStore(Store):
    """Several processes may share the folder. A turn is on the disk before `append` returns."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).expanduser().absolute()
        self._locks = {digit: threading.Lock() for digit in "0123456789abcdef"}
        try:
            (self._folder / ".locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"{self._folder}을(를) 저장 폴더로 쓸 수 없습니다: {error.strerror}") from error

    def path(self, thread_id: str) -> Path:
        """A readable start and a hash. No id can leave the folder, and "A" and "a" stay apart on Windows too."""
        readable = re.sub(r"[^a-z0-9-]+", "_", thread_id.lower())[:24]
        return self._folder / f"{readable}-{hashlib.sha256(thread_id.encode('utf-8')).hexdigest()[:32]}.jsonl"

    def _last(self, thread_id: str, count: int | None) -> list[Record]:
        path = self.path(thread_id)
        with self._alone_with(path):
            if not path.exists():
                return []
            with open(path, "rb") as file:
                return _read(file, thread_id, count)[0]

    def _add(self, record: Record) -> None:
        path, line = self.path(record.thread_id), record.encode() + b"\n"
        with self._alone_with(path), open(path, "a+b", buffering=0) as file:
            newest, end = _read(file, record.thread_id, 1)
            check_follows(record, newest)
            file.seek(max(end - 1, 0))
            if end and file.read(1) != b"\n":  # an editor took the last line break away
                line = b"\n" + line
            if torn := file.read():  # never acknowledged, but kept for a person to look at
                with open(path.with_suffix(".torn"), "ab") as aside:
                    aside.write(torn + b"\n")
                file.truncate(end)
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
                if not end:
                    _sync_folder(self._folder)
            except BaseException:
                file.truncate(end)
                raise

    @contextmanager
    def _alone_with(self, path: Path) -> Iterator[None]:
        """Keep out other Python threads, then other processes. The system frees a killed process's lock."""
        from filelock import FileLock, Timeout  # here, so that a lesson without files does not wait for it

        digit, deadline = path.stem[-1], Deadline(f"{path} 파일")
        try:
            with (
                deadline.holding(self._locks[digit]),
                FileLock(self._folder / ".locks" / digit).acquire(deadline.seconds_left(), poll_interval=0.002),
            ):
                yield
        except Timeout:
            raise deadline.missed() from None
        except OSError as error:
            raise StoreError(f"{path} 파일을 읽거나 쓸 수 없습니다: {error.strerror}") from error


def _read(file: BinaryIO, thread_id: str, count: int | None) -> tuple[list[Record], int]:
    """The last `count` records, and the position where the file's whole lines end."""
    records: list[Record] = []
    file.seek(0)
    if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        raise _fault(file, 0, "UTF-16으로 저장됐습니다. UTF-8로 다시 저장하세요.")
    end = file.seek(0, os.SEEK_END)
    for start, line in _lines_backwards(file):
        if b"\r" in line.strip():
            raise _fault(file, start, "줄바꿈이 CR입니다. LF나 CRLF로 다시 저장하세요.")
        try:
            record = _decode(line)
        except StoreError as error:
            if isinstance(error, Unreadable) and not line.endswith(b"\n"):  # a crash cut the last line short
                end = start
                continue
            raise _fault(file, start, str(error)) from None
        if record.thread_id != thread_id:
            raise _fault(file, start, "다른 대화 스레드의 턴입니다.")
        if records and record.number != records[-1].number - 1:
            raise _fault(file, start, f"{record.number}번 턴 다음에 {records[-1].number}번 턴이 옵니다.")
        records.append(record)
        if len(records) == count:
            break
    return records[::-1], end


def _lines_backwards(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its position, from the last to the first."""
    position, pending = file.seek(0, os.SEEK_END), b""
    while position or pending:
        cut = pending.rfind(b"\n", 0, len(pending) - 1) + 1
        if cut or not position:
            pending, line = pending[:cut], pending[cut:]
            if line.removeprefix(codecs.BOM_UTF8).strip():
                yield position + cut, line
        elif len(pending) > 2 * MAX_RECORD_BYTES:
            raise StoreError(f"{file.name} 파일에 한 턴의 한도({MAX_RECORD_BYTES:,}바이트)보다 긴 줄이 있습니다.")
        else:
            size = min(_BLOCK, position)
            position = file.seek(position - size)
            pending = file.read(size) + pending


def _decode(line: bytes) -> Record:
    """We write UTF-8, but Notepad may have saved the file again with a BOM or in CP949."""
    try:
        return Record.decode(decode(line)[0])
    except NotText:
        raise Unreadable("글자를 읽을 수 없습니다. UTF-8로 저장하세요.") from None


def _fault(file: BinaryIO, position: int, cause: str) -> StoreError:
    file.seek(0)
    blocks = (file.read(min(_BLOCK, position - done)) for done in range(0, position, _BLOCK))
    number = 1 + sum(block.count(b"\n") for block in blocks)
    return StoreError(f"{file.name} 파일의 {number}번째 줄: {cause} 파일은 그대로 두었습니다.")


def _sync_folder(folder: Path) -> None:
    """A new file's name must reach the disk too. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
