"""What this student has been given, kept in .haru/given.json, which is in no bundle."""

import functools
import json
import tomllib
from pathlib import Path
from typing import Any

from haru_lib.base.files import write_whole
from haru_lib.grading.updating.merge import History

RECORD = Path(".haru/given.json")
_VERSION = 1


class UpdateError(Exception):
    """Its message tells the student what to do."""


class Record:
    """Without the file, or with a damaged one, more cells count as the student's. None is lost for it."""

    def __init__(self, root: Path) -> None:
        self._path = root / RECORD
        try:
            self._saved = json.loads(self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            self._saved = {}
        if self._saved.get("version", _VERSION) > _VERSION:
            raise UpdateError(f"{root} 폴더는 더 새로운 하루가 쓰던 것입니다. 가장 최근에 받은 압축 파일을 푸세요.")
        self.files: dict[str, dict[str, Any]] = dict(self._saved.get("files", {}))  # by the path of the student's copy

    def checksum(self, name: str) -> str:
        return str(self.files.get(name, {}).get("checksum", ""))

    def history(self, name: str) -> History:
        if name not in self.files:
            return History(_before_records(), _before_records())
        return History(set(self.files[name]["last"]), {*self.files[name]["ever"], *_before_records()})

    def note(self, name: str, checksum: str, fingerprints: set[str]) -> None:
        ever = fingerprints.union(self.files.get(name, {}).get("ever", []))
        self.files[name] = {"checksum": checksum, "last": sorted(fingerprints), "ever": sorted(ever)}

    def save(self) -> None:
        document = {"version": _VERSION, "files": self.files}
        if document != self._saved:
            write_whole(self._path, json.dumps(document).encode())


@functools.cache
def _before_records() -> set[str]:
    """The cells of the release that kept no record, and whose release/ is overwritten before we can read it."""
    return set(tomllib.loads(Path(__file__).with_name("6f2ac6a.toml").read_text(encoding="utf-8"))["cells"].split())
