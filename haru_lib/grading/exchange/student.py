"""Assignment List's buttons, all on the one copy in work/. Students read these messages, so they are Korean."""

from pathlib import Path
from typing import Any

from nbgrader.exchange import abc, default

from haru_lib.base.files import digest, visible_files, write_whole
from haru_lib.grading.exchange import parcel
from haru_lib.grading.handing_out.manifest import Manifest
from haru_lib.grading.repair.notebook_file import Unreadable
from haru_lib.grading.updating import cells
from haru_lib.grading.updating.folder import Update
from haru_lib.grading.updating.record import Record

_WARNED = Path(".haru/warned.txt")


class _InWork(abc.Exchange):  # type: ignore[misc]
    """Not through the setting `assignment_dir`: with it, Assignment List would look for its config in work/."""

    @property
    def folder(self) -> Path:
        return Path(self.coursedir.root)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.coursedir:  # the page first makes a List without one, only to ask where the config is
            self.assignment_dir, self.path_includes_course = str(self.folder / "work"), False


class List(_InWork, default.ExchangeList):  # type: ignore[misc]
    def parse_assignments(self) -> list[dict[str, Any]]:
        """A corrected assignment has its Fetch button again."""
        assignments: list[dict[str, Any]] = super().parse_assignments()
        manifest = Manifest.read(self.folder)
        for entry in assignments:
            outbound = Path(self.root, entry["course_id"], "outbound", entry["assignment_id"])
            if manifest and entry["status"] == "fetched" and parcel.news(self.folder, outbound, manifest):
                entry.update(status="released", path=str(outbound))
        return assignments


class Fetch(_InWork, default.ExchangeFetchAssignment):  # type: ignore[misc]
    def init_dest(self) -> None:
        self.replace_missing_files = True
        super().init_dest()

    def copy_files(self) -> None:
        if manifest := Manifest.read(self.folder):
            parcel.unpack(self.folder, Path(self.src_path), manifest)
            for line in Update(self.folder).run().lines:
                self.log.warning("%s", line)
        else:
            super().copy_files()  # in the instructor's folder, whose release/ is not ours to write


class Submit(_InWork, default.ExchangeSubmit):  # type: ignore[misc]
    def copy_files(self) -> None:
        """The page can show a refusal but not a warning, so a doubtful submission takes a second press."""
        work, warned = Path(self.src_path), self.folder / _WARNED
        state = digest(self.folder, visible_files(work)).encode()
        was_warned = warned.is_file() and warned.read_bytes() == state
        if not was_warned and (doubt := self._doubt(work)):
            write_whole(warned, state)
            self.fail(f"제출하지 않았습니다. {doubt}\n그래도 이대로 내려면 Submit을 한 번 더 누르세요.")
        warned.unlink(missing_ok=True)
        super().copy_files()

    def _doubt(self, work: Path) -> str:
        record, answers = Record(self.folder), []
        notebooks = sorted(work.glob("[!.]*.ipynb"))
        for path in notebooks:
            try:
                notebook = cells.read_notebook(path.read_bytes())
            except Unreadable:
                return f"work/{work.name}/{path.name} 파일이 망가져서 읽을 수 없습니다."
            history = record.history(f"work/{work.name}/{path.name}")
            written_in = list(filter(cells.is_answer, notebook["cells"])) or notebook["cells"]
            answers += [cell for cell in written_in if not history.is_untouched(cell)]
        if not notebooks:
            return f"work/{work.name} 폴더에 노트북이 없습니다."
        if not answers:
            return (
                f"답 셀이 모두 처음 그대로입니다.\nwork/{work.name} 폴더의 노트북에 답을 쓰고 저장(Ctrl+S)했는지 "
                "확인하세요."
            )
        return ""


class FetchFeedback(_InWork, default.ExchangeFetchFeedback):  # type: ignore[misc]
    pass
