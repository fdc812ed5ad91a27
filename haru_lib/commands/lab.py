"""Open the course in JupyterLab."""

import os
import shutil
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from haru_lib.course.folder import lessons


def copy_assignments(root: Path) -> list[Path]:
    """Copy to work/ each file of release/ that is not there yet. A student's file is never overwritten."""
    work = root / "work"
    present = {unicodedata.normalize("NFC", str(path)) for path in work.rglob("*")}
    copied = []
    for source in sorted((root / "release").glob("[!.]*/**/*")):
        target = work / source.relative_to(root / "release")
        is_new = unicodedata.normalize("NFC", str(target)) not in present
        if is_new and source.is_file() and ".ipynb_checkpoints" not in source.parts:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)  # not its mode: a read-only release must give a writable copy
            copied.append(target)
    return copied


def use_course_settings() -> None:
    """Korean menus unless the user has chosen others, and this environment's kernel before any other of its name."""
    defaults = str(Path(__file__).with_name("jupyter"))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, [os.environ.get("JUPYTER_CONFIG_PATH"), defaults]))
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"


def run_lab(root: Path, options: Sequence[str]) -> None:
    use_course_settings()
    os.chdir(root)  # nbgrader's pages look for their config in the working folder
    from jupyterlab.labapp import LabApp

    first = quote(lessons(root)[0].relative_to(root).as_posix())
    sys.argv = ["jupyter-lab", f"--LabApp.default_url=/lab/tree/{first}", *options]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in options:
        sys.argv.append("--allow-root")
    LabApp.launch_instance()  # type: ignore[no-untyped-call]
