"""`haru update`, with which `haru lab` also begins. Students run it, so it speaks Korean."""

import argparse
import sys
from datetime import datetime
from pathlib import Path

from haru_lib.commands import CommandError, Subparsers, require_course


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("update", help="bring work/ and the lessons up to date, keeping what was typed")
    parser.add_argument("earlier", type=Path, nargs="?", metavar="OLD_FOLDER", help="first copy the work from there")
    parser.set_defaults(run=_update)


def update_folder(root: Path, earlier: Path | None = None) -> Path | None:
    """Print what changed. Returns a file that says the same, if anything was replaced."""
    from haru_lib.grading.updating.earlier import bring_over
    from haru_lib.grading.updating.folder import Update
    from haru_lib.grading.updating.record import UpdateError

    try:
        update = Update(root)
        if earlier := earlier or _offer_a_folder_nearby(root):
            bring_over(update, earlier)
        update.run()
    except UpdateError as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(f"강의와 과제를 복사하지 못했습니다({error}). 폴더를 쓸 수 있는 곳으로 옮기세요.") from None
    if update.copied:
        print(f"새 파일 {len(update.copied)}개를 복사했습니다. 강의는 course 폴더에, 과제는 work 폴더에 있습니다.")
    for line in update.lines:
        print(line)
    return update.news


def _offer_a_folder_nearby(root: Path) -> Path | None:
    """At a bundle's first start. It asks, since on a shared computer the folder may be a classmate's."""
    from haru_lib.grading.handing_out.manifest import MANIFEST
    from haru_lib.grading.updating.earlier import folders_nearby, last_saved

    if (root / "course").exists() or (root / "work").exists() or not (root / MANIFEST).exists():
        return None
    for folder in folders_nearby(root)[:3]:
        time = datetime.fromtimestamp(last_saved(folder))
        print(f"전에 공부하던 폴더가 있습니다: {folder} ({time.month}월 {time.day}일 {time:%H:%M}에 저장)")
        if _agrees("내 폴더가 맞으면 답과 메모를 가져옵니다. 가져오려면 Enter, 아니면 n을 치고 Enter: "):
            return folder
        print(f'그 폴더의 답과 메모를 가져오려면 실행하세요: python start.py update "{folder}"')
    return None


def _agrees(question: str) -> bool:
    try:
        return sys.stdin.isatty() and input(question).strip().lower() in ("", "y", "yes", "ㅛ", "네", "예")
    except EOFError:
        return False


def _update(args: argparse.Namespace) -> int:
    from haru_lib.grading.updating.earlier import is_a_students_folder

    root, earlier = require_course(), None
    if args.earlier:
        earlier = next(filter(is_a_students_folder, [args.earlier, args.earlier / "haru"]), None)
        if not earlier or earlier.resolve() == root.resolve():
            raise CommandError(
                f"{args.earlier}은(는) 예전 폴더가 아닙니다. start.py와 work가 있는 예전 폴더를 적으세요."
            )
    update_folder(root, earlier and earlier.resolve())
    print("업데이트를 마쳤습니다.")
    return 0
