"""Bringing a student's folder up to date. Students read its messages, so they are Korean."""

import functools
import itertools
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from haru_lib.base.files import visible_files, write_whole
from haru_lib.base.text import nfc
from haru_lib.grading.handing_out.manifest import LESSONS, Manifest, checksum
from haru_lib.grading.repair.notebook_file import Unreadable
from haru_lib.grading.updating import cells
from haru_lib.grading.updating.merge import Merge, is_behind
from haru_lib.grading.updating.record import Record, UpdateError

BACKUPS = "backup"
NEWS = "업데이트 내용.txt"  # at the top: JupyterLab opens its folder too, and nobody should go on working in a backup


class Update:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.record = Record(root)
        self.copied: list[Path] = []
        self.lines: list[str] = []  # what to tell the student
        self.news: Path | None = None  # the same in a file, if anything was replaced
        try:
            self._manifest = Manifest.read(root)
        except ValueError:
            raise UpdateError("압축이 끝까지 풀리지 않았습니다. 받은 압축 파일을 이 폴더에 다시 푸세요.") from None

    def run(self) -> "Update":
        present = self.present()
        for original, name in self.originals():
            if name in present:
                self._try_to_update(original, name, present[name])
            else:
                self._copy(original, name)
        self.record.save()
        if self.news:
            self.lines.append(f"바꾸기 전의 파일은 {self._shown(self._backups)} 폴더에 보관했습니다.")
            self.lines.append("공부는 하던 대로 course 폴더와 work 폴더에서 이어 가세요.")
            for path in (self.news, self._backups / NEWS):
                write_whole(path, "\n".join([*self.lines, ""]).encode())
        return self

    def present(self) -> dict[str, Path]:
        """The student's files by name. macOS may have stored a name in another form."""
        paths = [*(self.root / "work").rglob("*"), *(self.root / "course").rglob("*")]
        return {self._shown(path): path for path in paths}

    def originals(self) -> Iterator[tuple[Path, str]]:
        """Each file that was handed out, with the name of the student's copy."""
        for path in visible_files(self.root / "release"):
            inner = path.relative_to(self.root / "release")
            if len(inner.parts) > 1:
                yield path, nfc(f"work/{inner.as_posix()}")
        for path in visible_files(self.root / LESSONS):
            yield path, nfc(f"course/{path.relative_to(self.root / LESSONS).as_posix()}")

    def back_up(self, name: str, data: bytes) -> str:
        """Returns where it is."""
        self.news = self.root / NEWS
        write_whole(self._backups / name, data)
        return self._shown(self._backups / name)

    @functools.cached_property
    def _backups(self) -> Path:
        now = f"{datetime.now():%Y-%m-%d_%H%M}"
        names = itertools.chain([now], (f"{now}_{number}" for number in itertools.count(2)))
        return next(self.root / BACKUPS / name for name in names if not (self.root / BACKUPS / name).exists())

    def _shown(self, path: Path) -> str:
        return nfc(path.relative_to(self.root).as_posix())

    def _copy(self, original: Path, name: str) -> None:
        data = original.read_bytes()
        write_whole(self.root / name, data)  # not its mode: a read-only release must give a writable copy
        self.copied.append(self.root / name)
        if self._is_the_instructors(original, data):
            self._note(name, data)

    def _is_the_instructors(self, original: Path, data: bytes) -> bool:
        return not self._manifest or self._manifest.files.get(self._shown(original)) == checksum(data)

    def _note(self, name: str, data: bytes) -> None:
        try:
            fingerprints = cells.fingerprints(cells.read_notebook(data)) if name.endswith(".ipynb") else set()
        except Unreadable:
            fingerprints = set()
        self.record.note(name, checksum(data), fingerprints)

    def _try_to_update(self, original: Path, name: str, path: Path) -> None:
        data = original.read_bytes()
        try:
            if self._is_the_instructors(original, data):
                self._update(name, path, data)
            else:
                self._rescue(original, name, data)
        except OSError as error:
            self.lines.append(f"{name}: 새 판으로 바꾸지 못했습니다({error}). 이 파일을 닫고 다시 실행하세요.")
        except Unreadable:
            if self.record.checksum(name) != checksum(data):
                self.lines.append(
                    f"{name}: 읽을 수 없어서 그대로 두었습니다. 이름을 바꾸고 다시 실행하면 새 판이 생깁니다."
                )

    def _rescue(self, original: Path, name: str, data: bytes) -> None:
        """What a student typed into release/ is no correction, and the next bundle will overwrite it."""
        shown = self._shown(original)
        if not self._manifest or shown not in self._manifest.files:
            return  # left by an earlier bundle
        kept = self.root / BACKUPS / f"release_{checksum(data)[:8]}" / original.name
        if not kept.exists():
            write_whole(kept, data)
        self.lines.append(
            f"{shown}: 원본이 고쳐져 있어서 {self._shown(kept)}에 복사해 두었습니다. "
            f"과제는 {name}에서 푸세요. 압축 파일을 다시 풀면 원본이 돌아옵니다."
        )

    def _update(self, name: str, path: Path, new: bytes) -> None:
        mine = path.read_bytes()
        is_news = self.record.checksum(name) != checksum(new)
        if mine != new and name.endswith(".ipynb"):
            self._update_notebook(name, path, mine, new, is_news)
        elif mine != new and is_news:
            self._replace_file(name, path, mine, new)
        if is_news:
            self._note(name, new)

    def _replace_file(self, name: str, path: Path, mine: bytes, new: bytes) -> None:
        kept = self.back_up(name, mine)
        write_whole(path, new)
        self.lines.append(f"{name}: 새 판으로 바꿨습니다.")
        if checksum(mine) != self.record.checksum(name):
            self.lines.append(f"  [확인] 이 파일을 고쳐 쓰고 있었다면 {kept}에서 그 내용을 옮기세요.")

    def _update_notebook(self, name: str, path: Path, data: bytes, new_data: bytes, is_news: bool) -> None:
        mine, new, history = cells.read_notebook(data), cells.read_notebook(new_data), self.record.history(name)
        if not is_news and not is_behind(mine, new, history):
            return
        merge = Merge(mine, new, history)
        if merge.notebook["cells"] == mine["cells"]:
            return
        self.back_up(name, data)
        write_whole(path, cells.notebook_bytes(merge.notebook))
        self.lines.append(f"{name}: 새 판으로 바꿨습니다. 내가 쓴 내용은 남아 있습니다.")
        for label, sections in (
            ("바뀐 곳", merge.corrected),
            ("[확인] 내가 고친 셀을 강사도 고쳤습니다. 노트북의 '업데이트 알림'을 읽으세요", merge.conflicts),
            ("[확인] 없어진 문제에 쓴 답은 채점하지 않는 셀로 남겼습니다. 그 자리", merge.orphans),
        ):
            if sections:
                self.lines.append(f"  {label}: {', '.join(f'「{title}」' for title in dict.fromkeys(sections))}")
