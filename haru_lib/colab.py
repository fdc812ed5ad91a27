"""What the set-up cell of README.ko.md calls on Colab. It runs before any package is installed, and speaks Korean."""

import filecmp
import importlib
import os
import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from haru_lib.base.folder import TEMPLATE
from haru_lib.commands import CommandError
from haru_lib.commands.update import update_folder
from haru_lib.installing.packages import LOG, run_uv
from haru_lib.installing.pins import EVERYONE, read_pins
from haru_lib.installing.steps import Steps

# The running kernel stands on these, so they stay at the versions that it has.
KEPT = {"ipykernel", "ipython", "ipywidgets", "pandas", "numpy", "traitlets", "tornado", "pyzmq", "psutil", "debugpy"}
KEPT |= {"jupyter_client", "jupyter_core", "nbclient", "nbformat", "python-dateutil", "requests", "pip"}
# Colab is its own front end, and nbgrader would bring a newer IPython.
LEFT_OUT = {"jupyterlab", "jupyterlab-language-pack-ko-KR", "nbgrader", "nbconvert", "alembic"}


def set_up(folder: str) -> None:
    """패키지를 설치하고, 강의와 과제를 folder에 둡니다. 이미 쓴 답과 메모는 그대로 남습니다."""
    if os.environ.get("NBGRADER_EXECUTION"):  # progress(fresh=True) runs this cell again, in a scratch copy
        return
    root = Path(folder).absolute()
    if not root.parent.is_dir():
        raise CommandError(f"{root.parent} 폴더가 없습니다. 구글 드라이브가 연결됐는지 확인하세요.")
    _install()
    _copy_the_bundle(root)
    update_folder(root)
    os.chdir(root / "course")
    print(f"준비됐습니다. 강의는 {root.name}/course에, 과제는 {root.name}/work에 있습니다.")


def _install() -> None:
    pins = read_pins(TEMPLATE)[EVERYONE]
    present = {found.name.lower(): found.version for found in metadata.distributions()}
    kept = KEPT & present.keys()
    wanted = [pin.ranged() for pin in pins if pin.name not in kept | LEFT_OUT]
    wanted += [f"{name}=={present[name]}" for name in sorted(kept)]
    steps, python = Steps("필요한 패키지를 설치합니다...", TEMPLATE / LOG), Path(sys.executable)
    if "uv" not in present:
        steps.run([python, "-m", "pip", "install", "uv"])
    with tempfile.TemporaryDirectory() as downloads:
        run_uv(steps, python, Path(downloads), ["--only-binary=:all:", *wanted])
        run_uv(steps, python, Path(downloads), ["--no-deps", "--editable", TEMPLATE])  # for the processes that we start
    steps.finish()
    importlib.invalidate_caches()
    if "google.genai" in sys.modules and metadata.version("google-genai") != present.get("google-genai"):
        raise CommandError("예전 google-genai를 이미 불러왔습니다. 런타임의 세션을 다시 시작하고 이 셀부터 실행하세요.")


def _copy_the_bundle(root: Path) -> None:
    """Only a new one, since Drive is slow. The library is imported from the runtime's own disk, for the same reason."""
    from haru_lib.grading.handing_out.manifest import MANIFEST

    if (root / MANIFEST).is_file() and filecmp.cmp(root / MANIFEST, TEMPLATE / MANIFEST, shallow=False):
        return
    unwanted = shutil.ignore_patterns("__pycache__", "*.egg-info", MANIFEST.name)
    shutil.copytree(TEMPLATE, root, ignore=unwanted, copy_function=shutil.copyfile, dirs_exist_ok=True)
    shutil.copyfile(TEMPLATE / MANIFEST, root / MANIFEST)  # last, so that an interrupted copy is made again
