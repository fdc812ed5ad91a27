"""Set Haru up and run it: `python start.py [ARGS]` is `haru ARGS`, by default `haru lab`; `test` runs the tests.

Standard library only, and in syntax that an old Python 3 can parse, so that it can say that it is too old.
"""

import hashlib
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "haru-install.json"
OLDEST_PYTHON = (3, 11)
MANIFEST = "release/.bundle.json"

OLD_PYTHON = """하루에는 Python 3.11 이상이 필요합니다. 지금 실행한 것은 {}.{}입니다.
https://www.python.org/downloads/ 에서 새 Python을 설치하고 다시 실행하세요.
이미 설치했다면 Windows에서는 `py -3 start.py`, macOS와 Linux에서는 `python3 start.py`로 실행해 보세요."""
NO_VENV = """가상 환경(.venv 폴더)을 만들지 못했습니다. 이 폴더에 파일을 쓸 수 있는지 확인하세요.
Ubuntu나 Debian이라면 `sudo apt install python3-venv`를 먼저 실행하세요."""
INSTALL_FAILED = """
패키지를 설치하지 못했습니다. 인터넷 연결과 디스크의 빈 공간(약 1GB)을 확인하고 같은 명령을 다시 실행하세요.
Windows에서 경로가 너무 길다는 오류가 보이면 이 폴더를 C:\\haru처럼 짧은 곳으로 옮기세요.
그래도 안 되면 .venv 폴더를 지우고 다시 실행하세요. work 폴더의 과제는 그대로 남습니다."""
INTERRUPTED = "\n설치를 멈췄습니다. 같은 명령을 다시 실행하면 이어서 설치합니다."
NOT_INSTALLED = """This course folder is from `haru init`, and the Python that made it no longer has Haru.
Install Haru (docs/teaching.md), and run `haru init .` here: it overwrites nothing.
이 폴더에는 하루가 설치되어 있지 않습니다. 학생은 강사에게 haru-students.zip을 받으세요."""


def read_stamp() -> "dict[str, str]":
    try:
        return dict(json.loads(STAMP.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


def write_stamp(packages: str) -> None:
    STAMP.write_text(json.dumps({"folder": str(ROOT), "packages": packages}), encoding="utf-8")


def wanted_packages() -> str:
    files = [ROOT / "requirements.txt", ROOT / "pyproject.toml"]
    if not files[0].exists():
        sys.exit("start.py 옆에 requirements.txt가 없습니다. 압축 파일을 모두 푼 다음 그 폴더에서 실행하세요.")
    return hashlib.sha256(b"".join(path.read_bytes() for path in files if path.exists())).hexdigest()


def runs(python: Path, code: str) -> bool:
    try:
        return subprocess.call([str(python), "-c", code], stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def venv_runs(code: str) -> bool:
    return runs(PYTHON, code)


def python_with_haru() -> Path:
    """For a folder from `haru init`, which has no library of its own: the Python that made it, or else this one."""
    note = ROOT / ".haru" / "python.txt"
    noted = [note.read_text(encoding="utf-8")] if note.is_file() else []
    for python in map(Path, [*noted, sys.executable]):
        if runs(python, "import haru_lib"):
            return python
    sys.exit(NOT_INSTALLED)


def set_old_modules_aside() -> None:
    """Unzipping removes nothing, and a module that an earlier bundle left would be loaded in place of its successor."""
    try:
        current = json.loads((ROOT / MANIFEST).read_text(encoding="utf-8"))["files"]
    except (OSError, ValueError):
        return  # not a bundle, or one whose damage `haru update` reports
    if (ROOT / "source").is_dir():
        return  # an instructor's folder
    for path in list(ROOT.glob("haru_lib/**/*.py")):
        name = path.relative_to(ROOT).as_posix()
        if name not in current and not name.startswith("haru_lib/chapters/"):  # work/ may still use a chapter
            (ROOT / ".haru" / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(ROOT / ".haru" / name)


def own_python() -> Path:
    try:
        set_old_modules_aside()
        prepare()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    return PYTHON


def prepare() -> None:
    """Make .venv match requirements.txt. The stamp is written last, so an interrupted install is done again."""
    stamp, packages = read_stamp(), wanted_packages()
    moved = stamp.get("folder", str(ROOT)) != str(ROOT)  # a virtual environment holds absolute paths
    if not moved and stamp.get("packages") == packages and venv_runs(""):
        return
    if stamp.get("packages") == "":
        print("지난번 설치가 끝나지 않았습니다. 이어서 설치합니다.", flush=True)
    else:
        print("필요한 패키지를 설치합니다. 처음 한 번은 몇 분 걸리고 인터넷이 필요합니다.", flush=True)
    is_sound = not moved and venv_runs(f"import pip, sys; assert sys.version_info >= {OLDEST_PYTHON}")
    base_python = getattr(sys, "_base_executable", sys.executable)  # this script may be running in .venv itself
    if not is_sound and subprocess.call([base_python, "-m", "venv", "--clear", str(VENV)]):
        sys.exit(NO_VENV)
    write_stamp("")
    pip = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", "-r", "requirements.txt"]
    if subprocess.call(pip, cwd=str(ROOT), stdout=sys.stderr):
        sys.exit(INSTALL_FAILED)
    write_stamp(packages)


def main(args: "list[str]") -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    if sys.version_info[:2] < OLDEST_PYTHON:
        sys.exit(OLD_PYTHON.format(*sys.version_info))
    is_test = args[:1] == ["test"]
    if is_test and not (ROOT / "tests").is_dir():
        sys.exit("이 폴더에는 테스트가 없습니다. 설치를 점검하려면 `python start.py doctor`를 실행하세요.")
    is_from_init = (ROOT / "source").is_dir() and not (ROOT / "haru_lib").is_dir()
    python = str(python_with_haru() if is_from_init else own_python())
    if args[:1] == ["doctor"] and (ROOT / MANIFEST).is_file() and not (ROOT / "course").is_dir():
        subprocess.call([python, "-m", "haru_lib", "update"])  # a bundle's lessons appear at its first start
    command = ["pytest", "-n", "auto", *args[1:]] if is_test else ["haru_lib", *(args or ["lab"])]
    child = subprocess.Popen([python, "-m", *command], cwd=str(ROOT) if is_test else None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child too, and is its to answer
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
