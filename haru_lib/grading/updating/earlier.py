"""A bundle that was unzipped beside the student's folder, and not over it."""

import glob
from pathlib import Path

from haru_lib.base.files import visible_files, write_whole
from haru_lib.base.text import nfc
from haru_lib.grading.handing_out.manifest import checksum
from haru_lib.grading.repair.notebook_file import Unreadable
from haru_lib.grading.updating import cells
from haru_lib.grading.updating.folder import Update
from haru_lib.grading.updating.record import Record

# From the new folder: "haru 2" beside "haru", "haru-students (1)/haru" beside "haru-students/haru", or one inside.
_NEARBY = ("..", "../..", "../*", "../*/haru", "../../*", "../../*/haru")
_THE_BUNDLES = {"haru_lib", "haru_course.egg-info", "release", "data"}
_PRIVATE = (".env", "data/cassettes/my_recording.json")


def is_a_students_folder(folder: Path) -> bool:
    try:
        return (folder / "haru_lib").is_dir() and (folder / "work").is_dir() and not (folder / "source").exists()
    except OSError:  # someone else's
        return False


def folders_nearby(root: Path) -> list[Path]:
    """This user's, the one last worked in first."""
    paths = {(root / name).resolve() for pattern in _NEARBY for name in glob.glob(pattern, root_dir=root)}
    found = filter(is_a_students_folder, paths - {root.resolve()})
    return sorted((path for path in found if path.stat().st_uid == root.stat().st_uid), key=last_saved, reverse=True)


def last_saved(folder: Path) -> float:
    files = visible_files(folder / "work") + visible_files(folder / "course")
    return max((path.stat().st_mtime for path in files), default=0)


def bring_over(update: Update, earlier: Path) -> None:
    """Copy the student's files from `earlier`, which stays as it is. Work that is here already is never replaced."""
    record, present, count = Record(earlier), update.present(), 0
    for path in _students_files(earlier):
        name, data = nfc(path.relative_to(earlier).as_posix()), path.read_bytes()
        target = present.get(name, update.root / name)
        here = checksum(target.read_bytes()) if target.exists() else ""
        if here == checksum(data):
            continue
        if not here or _has_nothing_typed(update.record, name, target.read_bytes()):
            write_whole(target, data)
            update.record.files.pop(name, None)
            if name in record.files:
                update.record.files[name] = record.files[name]
            count += 1
        elif name in present and not _has_nothing_typed(record, name, data):
            kept = update.back_up(f"earlier/{name}", data)
            update.lines.append(f"[확인] {name}: 두 폴더에서 모두 고쳤습니다. 예전 폴더의 것은 {kept}에 두었습니다.")
    update.record.save()
    update.lines.append(f"{earlier}에서 파일 {count}개를 가져왔습니다. 이제부터는 {update.root}에서 공부하세요.")


def _has_nothing_typed(record: Record, name: str, data: bytes) -> bool:
    """A notebook that was only opened has been saved with other bytes."""
    try:
        typed_in = [cell for cell in cells.read_notebook(data)["cells"] if cells.wording(cell)]
    except Unreadable:
        return checksum(data) == record.checksum(name)
    return all(map(record.history(name).is_untouched, typed_in))


def _students_files(folder: Path) -> list[Path]:
    """Without any bundle that was unzipped inside it, such as the new one."""
    files = [path for path in visible_files(folder) if path.relative_to(folder).parts[0] not in _THE_BUNDLES]
    inner = {path.parents[1] for path in files if path.match("haru_lib/cli.py")}
    own = [path for path in files if inner.isdisjoint(path.parents)]
    return own + [folder / name for name in _PRIVATE if (folder / name).is_file()]
