"""OS accounts for a test, with a Python that they can run."""

import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest


class Account:
    def __init__(self, name, place):
        self.name, self.home, self.python = name, place / name, place / "env" / "bin" / "python"
        self._variables = {
            "HOME": str(self.home),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "LD_LIBRARY_PATH": str(place / "base" / "lib"),
        }

    def take_home(self):
        subprocess.run(["chown", "-R", f"{self.name}:", self.home], check=True)

    def start(self, *args, cwd, library, **options):
        """Python, importing the haru_lib that lies in `library`."""
        env = self._variables | {"PYTHONPATH": str(library)}
        who = {"user": self.name, "group": self.name, "extra_groups": [], "umask": 0o077}
        return subprocess.Popen([self.python, *args], cwd=cwd, env=env, **who, **options)


@contextmanager
def accounts(count):
    """Yields a folder that all can enter, and the accounts. Nothing of them is left afterwards."""
    if not os.environ.get("HARU_TEST_ACCOUNTS"):
        pytest.skip("it creates OS accounts, and HARU_TEST_ACCOUNTS is not set")
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("creating OS accounts needs root on Linux")
    with ExitStack() as cleanup:
        place = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="haru-accounts-")))
        place.chmod(0o755)
        _share_python(place)
        made = [Account(f"haru{uuid.uuid4().hex[:8]}", place) for _ in range(count)]
        for account in made:
            options = ["--system", "--user-group", "--no-create-home", "--shell", "/usr/sbin/nologin"]
            subprocess.run(["useradd", *options, "--home-dir", account.home, account.name], check=True)
            cleanup.callback(subprocess.run, ["userdel", "--force", account.name], check=True)
            account.home.mkdir(mode=0o700)
        yield place, *made


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
    process.kill()
    process.wait()


def _share_python(place):
    """The tests' own Python may lie in a home folder that others cannot enter."""
    _share(Path(sys.base_prefix), place / "base", without={"site-packages", "test"})
    for name in (Path(sysconfig.get_path("purelib")).relative_to(sys.prefix), "share", "etc"):
        _share(Path(sys.prefix, name), place / "env" / name)
    python = place / "base" / Path(sys.executable).resolve().relative_to(Path(sys.base_prefix).resolve())
    (place / "env" / "bin").mkdir()
    (place / "env" / "bin" / "python").symlink_to(python)
    (place / "env" / "pyvenv.cfg").write_text(f"home = {python.parent}\n", encoding="utf-8")


def _share(folder, target, without=()):
    target.parent.mkdir(parents=True, exist_ok=True)
    if all(path.stat().st_mode & stat.S_IXOTH for path in [folder, *folder.resolve().parents]):
        target.symlink_to(folder)
    else:
        copy = os.link if folder.stat().st_dev == target.parent.stat().st_dev else shutil.copy2
        shutil.copytree(folder, target, symlinks=True, ignore=shutil.ignore_patterns(*without), copy_function=copy)
