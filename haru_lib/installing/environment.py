"""The .venv of a checkout or a bundle, kept in step with its pins."""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from haru_lib.installing.kit import WHEELS, read_kit
from haru_lib.installing.packages import (
    BASE_PYTHON,
    LOG,
    base_lends_its_pip,
    drop,
    index_of,
    install,
    pip_for,
    run_uv,
    runs,
)
from haru_lib.installing.pins import EVERYONE, read_pins
from haru_lib.installing.steps import Steps

_SERVER_IMPORTS = "nbgrader.apps"
_KERNEL_IMPORTS = "ipykernel.kernelapp, ipykernel.debugger, haru_lib.views, haru_lib.chat"


class Environment:
    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / ".venv"
        self.python = self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self._stamp = self.folder / "haru-install.json"
        self._downloads = self.folder / "downloads"

    def prepare(self, needed: Iterable[str] = ()) -> None:
        """With these parts and those that it had. The stamp is written last, so an interrupted install is resumed."""
        stamp, pins = self._read_stamp(), read_pins(self.root)
        moved = stamp.get("folder", str(self.root)) != str(self.root)  # a virtual environment holds absolute paths
        had = set() if moved else set(stamp.get("parts", []))
        parts = sorted({*needed, *had} & pins.keys())
        is_current = not moved and stamp.get("packages") == self._digest() and self._runs("")
        if is_current and had.issuperset(parts):
            return
        source = self._source(needs_index=bool(parts))
        resumed = stamp.get("packages") == ""
        steps = Steps("지난번 설치를 이어서 합니다..." if resumed else "필요한 패키지를 설치합니다...", self.root / LOG)
        if moved or not self._runs("import sys; assert sys.version_info >= (3, 11)") or not pip_for(self.python):
            self._make_afresh(steps)
        if not is_current:  # a part that cannot be had leaves the rest in working order
            self._write_stamp("", had)
        uv = next(pin for pin in pins[EVERYONE] if pin.name == "uv")
        self._fetch_uv(steps, [*source, uv.exact()])
        wanted = [pin for part in [EVERYONE, *parts] for pin in pins[part]]
        install(steps, self.python, wanted, self._downloads, [*source, *self._compiling(), "--project", self.root])
        self._warm_up()
        run_uv(steps, self.python, self._downloads, [*source, "--no-deps", "--editable", self.root])
        drop(self._downloads)
        self._write_stamp(self._digest(), parts)
        steps.finish()

    def _make_afresh(self, steps: Steps) -> None:
        """uv brings pip along in a moment, where venv takes seconds. But some pip has to fetch uv."""
        lightly = ["--without-pip"] if base_lends_its_pip() else []
        steps.run([BASE_PYTHON, "-m", "venv", "--clear", *lightly, self.folder])

    def _fetch_uv(self, steps: Steps, arguments: list[str]) -> None:
        with ThreadPoolExecutor() as meanwhile:
            meanwhile.submit(index_of, self.python)  # it remembers its answer, for uv
            steps.run([*pip_for(self.python), "install", "--disable-pip-version-check", "--retries=2", *arguments])

    def _source(self, needs_index: bool) -> list[str]:
        """The options that pip and uv share for using a bundle's own wheels."""
        kit = read_kit(self.root)
        if not kit or needs_index:
            return []
        if misfit := kit.misfit(self.root):
            print(misfit, "인터넷에서 받습니다.", flush=True)
            return []
        return ["--no-index", f"--find-links={self.root / WHEELS}"]

    def _compiling(self) -> list[str]:
        """A student's Python compiles what it imports. The grading sandbox could not keep that, being read-only."""
        return ["--compile-bytecode"] if sys.platform == "linux" and (self.root / "source").is_dir() else []

    def _warm_up(self) -> None:
        """Have what the server and the first cell import compiled on other cores. Nothing waits for it."""
        nowhere = subprocess.DEVNULL
        for modules in (_SERVER_IMPORTS, _KERNEL_IMPORTS):
            command = [str(self.python), "-c", f"import {modules}"]
            with contextlib.suppress(OSError):
                subprocess.Popen(command, cwd=self.root, stdin=nowhere, stdout=nowhere, stderr=nowhere)

    def _digest(self) -> str:
        files = [*sorted(self.root.glob("requirements*.txt")), self.root / "pyproject.toml"]
        return hashlib.sha256(b"".join(path.read_bytes() for path in files if path.exists())).hexdigest()

    def _runs(self, code: str) -> bool:
        return runs(self.python, "-c", code)

    def _read_stamp(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._stamp.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _write_stamp(self, packages: str, parts: Iterable[str]) -> None:
        stamp = {"folder": str(self.root), "packages": packages, "parts": sorted(parts)}
        self._stamp.write_text(json.dumps(stamp), encoding="utf-8")
