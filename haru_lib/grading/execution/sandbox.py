"""What a kernel may see: its environment variables everywhere, and its files under bubblewrap."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

from haru_lib.base.folder import LIBRARY, data_of
from haru_lib.grading.execution.job import Setup

# An allow-list, since a key can hide under any name. Windows cannot start Python without the last five.
_INHERITED = ("LANG", "TZ", "LD_LIBRARY_PATH", "SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "SYSTEMDRIVE")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_ETC = ("alternatives", "fonts", "hosts", "ld.so.cache", "localtime", "mime.types", "ssl/certs", "pki/tls/certs")
_PYTHON = ("bin", "lib", "lib64", "share", "ssl", "pyvenv.cfg")


def environment(setup: Setup) -> dict[str, str]:
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    system_path = os.environ.get("PATH", "") if sys.platform == "win32" else os.defpath
    variables |= {
        "PATH": os.path.dirname(sys.executable) + os.pathsep + system_path,
        "HARU_MODE": "offline",
        "HARU_DATA": setup.data or str(data_of(None)),
        "NBGRADER_EXECUTION": "autograde",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",  # a regrade gives the same score
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "PIP_NO_INDEX": "1",
    }
    if LIBRARY.parent.name != "site-packages":
        variables["PYTHONPATH"] = str(LIBRARY.parent)
    return variables


def home_variables(home: str) -> dict[str, str]:
    """Send everything that a program saves by default, `%pip install` included, to the scratch folder."""
    names = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP")
    return dict.fromkeys(names, home) | {
        "IPYTHONDIR": os.path.join(home, ".ipython"),
        "PIP_TARGET": os.path.join(home, ".packages"),
    }


def bubblewrap(setup: Setup, *, writable: bool = False) -> list[str]:
    """The start of a command that runs without a network and sees only the system, Python, haru_lib and data/."""
    shown = _shown(setup)
    hidden = _hidden(setup, shown)
    mounts = {path: ["--ro-bind", str(path), str(path)] for path in shown}
    mounts |= {path: ["--tmpfs", str(path)] for path in hidden}

    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    command += ["--cap-drop", "ALL", "--new-session", "--as-pid-1", "--proc", "/proc", "--dev", "/dev"]
    for folder in ("/tmp", "/dev/shm"):
        command += ["--size", str(setup.disk_mb << 20), "--tmpfs", folder] if writable else ["--dir", folder]
    for path in sorted(mounts):  # a folder before what lies in it
        command += mounts[path]
    for path in (*hidden, Path("/dev"), Path("/")):
        command += ["--remount-ro", str(path)]
    # Every HTTP client parses all root certificates as it is built. Without a network, one will do.
    certificate = next(Path("/etc/ssl/certs").glob("????????.0"), Path("/")).resolve()
    if certificate.is_relative_to("/usr") and certificate.is_file():
        command += ["--setenv", "SSL_CERT_FILE", str(certificate)]
    return [*command, "--chdir", "/"]


def _shown(setup: Setup) -> list[Path]:
    paths = [Path(path) for path in (*_SYSTEM, *site.getsitepackages())] + [Path("/etc", name) for name in _ETC]
    paths += [Path(prefix, name) for prefix in {sys.prefix, sys.base_prefix} for name in _PYTHON]
    paths += [*_link_folders(Path(sys.executable)), LIBRARY, Path(setup.data or data_of(None))]
    return [path for path in dict.fromkeys(paths) if path.exists()]


def _hidden(setup: Setup, shown: list[Path]) -> list[Path]:
    """Where a private folder would appear inside one that is shown. A wheel has the instructor's material there."""
    private = [Path(path).resolve() for path in setup.private] + [path.parent for path in LIBRARY.glob("*/source")]
    hidden = []
    for visible in shown:
        for path in private:
            if path.is_dir() and path.is_relative_to(visible.resolve()):
                hidden.append(visible / path.relative_to(visible.resolve()))
    return hidden


def _link_folders(path: Path) -> list[Path]:
    """Each installation that the interpreter's chain of links passes through."""
    folders = []
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent / path.readlink()))
        if path.parent.name == "bin":
            folders += [path.parent, path.parent.with_name("lib")]
    return folders


def obstacle(setup: Setup, *, nested: bool) -> str:
    """Why the sandbox (with `nested`, and namespaces inside it) does not work here; empty if it does."""
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    code = "from haru_lib.grading.execution.namespaces import isolate; isolate(1)" if nested else "import haru_lib"
    command = [*bubblewrap(setup, writable=not nested), sys.executable, "-P", "-c", code]
    trial = subprocess.run(command, env=environment(setup), capture_output=True, encoding="utf-8", errors="replace")
    return f"bubblewrap fails here ({trial.stderr.strip()[-200:]})" if trial.returncode else ""
