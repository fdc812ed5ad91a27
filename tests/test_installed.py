"""Haru outside the checkout: from a wheel, from a git URL, and from the students' zip.

These install packages, so they need the package index and run only with HARU_TEST_INSTALL=1.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from haru_lib.authoring.wheels import choose_kit, download
from haru_lib.installing.pins import read_pins
from haru_lib.installing.platforms import this_platform, this_python
from tests.installs import BIN, NEEDS_THE_INDEX, run, server

ROOT = Path(__file__).parents[1]
START = (getattr(sys, "_base_executable", sys.executable), "start.py")  # a Python without Haru

pytestmark = NEEDS_THE_INDEX


def opens_the_first_lesson(*command, cwd):
    with server(*command, "lab", "--no-browser", "--ip=127.0.0.1", "--IdentityProvider.token=", cwd=cwd) as fetch:
        assert "/lab/tree/course/00_start.ipynb" in fetch("/")[0]
    assert (cwd / "work" / "ps04_trim" / "ps04_trim.ipynb").is_file()
    assert (cwd / "course" / "primer.ipynb").is_file() and (cwd / "course" / "glossary.ipynb").is_file()


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The checkout's files in a repository of their own, with the checkout's environment off PATH."""
    copy = tmp_path / "repository"
    for name in run("git", "-c", "core.quotepath=off", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Copy", cwd=copy)
    others = [folder for folder in os.environ["PATH"].split(os.pathsep) if Path(folder) != Path(sys.executable).parent]
    monkeypatch.setenv("PATH", os.pathsep.join(others))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_into_an_empty_environment(repository, tmp_path, source):
    uv = (sys.executable, "-m", "uv", "--quiet")
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*uv, "build", "--out-dir", tmp_path / "dist", repository)  # through an sdist, so MANIFEST.in is tested too
        (package,) = (tmp_path / "dist").glob("*.whl")
    run(*uv, "venv", "--python", sys.executable, tmp_path / "env")
    run(*uv, "pip", "install", "--python", tmp_path / "env", package)
    shutil.rmtree(repository)
    haru, course = tmp_path / "env" / BIN / "haru", tmp_path / "우리 강의"

    run(haru, "init", course, cwd=tmp_path)
    assert "[문제]" not in run(*START, "doctor", cwd=course)
    opens_the_first_lesson(haru, cwd=course)
    run(haru, "bundle", cwd=course)
    with zipfile.ZipFile(course / "haru-students.zip") as archive:
        assert [name for name in archive.namelist() if "/template/" in name or "/source/" in name] == []
    if source == "git":  # for the rest, it is enough that the same files were installed
        installed = next((tmp_path / "env").rglob("site-packages/haru_lib"))
        tracked = run("git", "-c", "core.quotepath=off", "ls-files", cwd=ROOT / "haru_lib").splitlines()
        assert [name for name in tracked if not (installed / name).is_file()] == []
        return
    assert "class report" in run(haru, "demo", cwd=course)
    products = course / "data" / "products.csv"  # the course folder's data is used, not the wheel's
    products.write_text(products.read_text(encoding="utf-8").replace(",12900,", ",13500,"), encoding="utf-8")
    with server(haru, "serve", cwd=course) as fetch:
        assert "하루" in fetch("/")[1]
        reply = fetch("/api/chat", {"session_id": "web-installed", "message": "손목 보호대 얼마예요?"})[1]
        assert "13,500원" in json.loads(reply)["answer"]


def unzipped(repository, folder, *options):
    run(sys.executable, "-m", "haru_lib", "bundle", repository.parent / "students.zip", *options, cwd=repository)
    shutil.rmtree(repository)
    shutil.unpack_archive(repository.parent / "students.zip", folder)
    return folder / "haru"


def test_a_student_unzips_and_starts(repository, tmp_path):
    folder = unzipped(repository, tmp_path / "바탕 화면" / "하루 강의")
    said = run(*START, "doctor", cwd=folder)
    assert said.startswith("필요한 패키지를 설치합니다... 끝났습니다.\n새 파일") and "모두 정상입니다" in said
    unneeded = ("pytest", "psycopg", "dask", "rfc3987_syntax")
    assert [path.name for name in unneeded for path in folder.glob(f".venv/**/site-packages/{name}-*")] == []
    opens_the_first_lesson(*START, cwd=folder)
    run(folder / ".venv" / BIN / "jupyter-execute", "--inplace", "course/04_trim.ipynb", cwd=folder)
    assert "가격은 12,900원" in (folder / "course" / "04_trim.ipynb").read_text(encoding="utf-8")
    run(*START, "add", "postgres", cwd=folder)
    run(folder / ".venv" / BIN / "python", "-c", "import psycopg")


def test_a_bundle_with_wheels_installs_with_the_network_cut(repository, tmp_path):
    cut = ("unshare", "--map-root-user", "--net")
    if not shutil.which("unshare") or subprocess.run([*cut, "true"], capture_output=True).returncode:
        pytest.skip("the network cannot be cut here: `unshare --net` does not work")
    folder = unzipped(repository, tmp_path / "하루 강의", "--offline", this_platform(), "--python", this_python())
    assert list(folder.glob("release/.wheels/haru*")) == []  # our own wheel holds the solutions
    assert "모두 정상입니다" in run(*cut, *START, "doctor", cwd=folder)
    refused = subprocess.run([*cut, *START, "add", "postgres"], cwd=folder, capture_output=True, encoding="utf-8")
    assert refused.returncode == 1 and "인터넷에 연결되지 않습니다" in refused.stderr


def test_wheels_for_windows_are_all_that_windows_needs(tmp_path):
    download(choose_kit("windows", ["3.13"]), tmp_path)
    assert list(tmp_path.glob("pywin32-*-win_amd64.whl"))
    options = ["--dry-run", "--no-index", "--find-links", tmp_path, "--target", tmp_path / "nowhere"]
    options += ["--python-platform=windows", "--python-version=3.13", "--python", sys.executable]
    run(sys.executable, "-m", "uv", "pip", "install", *options, *(pin.exact() for pin in read_pins(ROOT)[""]))
