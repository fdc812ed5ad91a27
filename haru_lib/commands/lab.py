"""`haru lab`. Students run it, so it speaks Korean."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from haru_lib.base.folder import lessons
from haru_lib.commands import CommandError, Subparsers, require_course
from haru_lib.commands.update import update_folder


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("lab", help="open JupyterLab on the first lesson; other options go to JupyterLab")
    parser.set_defaults(run=_lab, passed_on=[])


def copy_assignments(root: Path) -> list[Path]:
    """Bring work/ and course/ up to date without a word. Returns the files that were not there yet."""
    from haru_lib.grading.updating.folder import Update

    return Update(root).run().copied


def use_course_settings() -> None:
    """Korean menus unless the user has chosen others, and this environment's kernel before any other of its name."""
    defaults = str(Path(__file__).with_name("jupyter"))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, [os.environ.get("JUPYTER_CONFIG_PATH"), defaults]))
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"


def run_lab(root: Path, options: Sequence[str], first: Path | None = None) -> None:
    use_course_settings()
    os.chdir(root)  # nbgrader's pages look for their config in the working folder
    from jupyterlab.labapp import LabApp

    from haru_lib.grading.exchange.page import use_plain_messages

    use_plain_messages()
    first = first or min(lessons(root), default=None)
    page = f"/lab/tree/{quote(first.relative_to(root).as_posix())}" if first else "/lab"
    sys.argv = ["jupyter-lab", f"--LabApp.default_url={page}", *options]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in options:
        sys.argv.append("--allow-root")
    LabApp.launch_instance()  # type: ignore[no-untyped-call]


def _lab(args: argparse.Namespace) -> int:
    root = require_course()
    news = update_folder(root)  # shown first, since the server's log soon pushes it off the terminal
    print("JupyterLab을 엽니다. 브라우저가 열리지 않으면 아래에 나오는 http:// 주소를 복사해서 여세요.")
    print("공부하는 동안 이 창을 닫지 마세요. 끝낼 때는 Ctrl+C를 두 번 누릅니다.", flush=True)
    try:
        run_lab(root, args.passed_on, news)
    except SystemExit as stop:
        if stop.code:
            raise CommandError(
                "JupyterLab을 시작하지 못했습니다. 포트가 이미 쓰이고 있다면 `python start.py lab --port 8899`처럼 "
                "다른 번호를 주세요. 그 밖의 원인은 `python start.py doctor`로 찾을 수 있습니다."
            ) from None
    return 0
