"""Put pinned packages into an environment with uv."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from haru_lib.installing.pins import Pin
from haru_lib.installing.steps import Steps

LOG = "install.log"
BASE_PYTHON = Path(getattr(sys, "_base_executable", sys.executable))  # this may be running in .venv itself


def runs(python: Path, *arguments: object) -> bool:
    nowhere = subprocess.DEVNULL
    try:
        return subprocess.call([python, *map(str, arguments)], stdout=nowhere, stderr=nowhere) == 0
    except OSError:
        return False


@cache
def base_lends_its_pip() -> bool:
    """An older pip cannot install into another environment, or cannot run on Python 3.12."""
    return runs(BASE_PYTHON, "-c", "import pip; assert [*map(int, pip.__version__.split('.')[:2])] >= [23, 2]")


def pip_for(python: Path) -> list[str]:
    """Its own, or else that of the Python on which it is built. Empty if neither has one."""
    if runs(python, "-c", "import pip"):
        return [str(python), "-m", "pip"]
    if base_lends_its_pip():
        return [str(BASE_PYTHON), "-m", "pip", "--python", str(python)]
    return []


def install(steps: Steps, python: Path, pins: Iterable[Pin], downloads: Path, options: Sequence[object] = ()) -> None:
    """Wheels only: a laptop has no compiler, and an older wheel of a package that we do not pin will do."""
    run_uv(steps, python, downloads, ["--only-binary=:all:", *options, *(pin.exact() for pin in pins)])


def run_uv(steps: Steps, python: Path, downloads: Path, arguments: Sequence[object]) -> None:
    settings = {"UV_CACHE_DIR": str(downloads), **index_of(python)}
    if os.name == "nt":
        settings["UV_LINK_MODE"] = "copy"  # OneDrive refuses hard links
    steps.run([python, "-m", "uv", "pip", "install", "--system-certs", "--python", python, *arguments], settings)


def drop(downloads: Path) -> None:
    """It served to resume an interrupted install."""
    shutil.rmtree(downloads, ignore_errors=True)


@cache
def index_of(python: Path) -> dict[str, str]:
    """uv reads none of pip's settings, yet a campus network may reach only the mirror that they name."""
    if os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or not (pip := pip_for(python)):
        return {}
    listed = subprocess.run([*pip, "config", "list"], capture_output=True).stdout
    found = re.search(r"(?m)^[\w:]+\.index-url='(.+)'", listed.decode(errors="replace"))  # the environment's is first
    return {"UV_DEFAULT_INDEX": found[1]} if found else {}
