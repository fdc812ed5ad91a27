"""Shared fixtures. No test reaches beyond loopback, and none sees the developer's key, mode or .env."""

import gc
import ipaddress
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

import haru_lib.grading  # noqa: F401 - before nbformat, which it makes quicker to load
from tests.installs import free_port

ROOT = Path(__file__).parents[1]

gc.set_threshold(20_000)  # as the haru command does

settings.register_profile("haru", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("haru")

for name in list(os.environ):
    if name.startswith(("HARU_", "GEMINI_", "GOOGLE_", "NBGRADER_")) and not name.startswith("HARU_TEST_"):
        del os.environ[name]
# The environment wins over .env, in this process and in those that it starts.
os.environ.update(HARU_MODE="offline", GEMINI_MODEL="gemini-3.8-flash")
os.environ["PATH"] = str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]


# Whatever asks for one of these fixtures is slow without saying so.
SLOW_FIXTURES = {"browser", "jupyter_lab", "kernel", "postgres", "site", "haru_serve", "upstream"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out kernels, browsers, servers and other slow tests")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]
    # The slowest first and the many short ones last, so that parallel workers finish together.
    order = {"test_colab": -2, "test_installed": -1, "test_hub": -1, "test_graders": 1}
    items.sort(key=lambda item: order.get(item.path.stem, 0))


def is_slow(item):
    on_postgres = hasattr(item, "callspec") and item.callspec.params.get("store_url") == "postgresql"
    return bool(item.get_closest_marker("slow") or SLOW_FIXTURES.intersection(item.fixturenames) or on_postgres)


@pytest.fixture(autouse=True)
def quick_starts_nothing(request):
    """So that the quick tier stays quick."""
    start = subprocess.Popen.__init__

    def start_no_python(self, args, *others, **options):
        if str(Path(sys.executable).parent) in str(args):
            pytest.fail("this test starts a kernel or another Python: mark it `slow`")
        start(self, args, *others, **options)

    with pytest.MonkeyPatch.context() as patch:
        if not is_slow(request.node):
            patch.setattr(subprocess.Popen, "__init__", start_no_python)
        yield


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """Undo changes to the environment, and fail on a look-up of any host but this one."""
    real_lookup = socket.getaddrinfo

    def lookup(host, *args, **kwargs):
        assert host in (None, "localhost") or ipaddress.ip_address(host).is_loopback, f"a test looked up {host}"
        return real_lookup(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    before = os.environ.copy()
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def browser():
    """Chromium, through Playwright. Not shared: its event loop would break `asyncio.run` in other tests."""
    path = os.environ.get("HARU_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH, and HARU_TEST_CHROMIUM is not set")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def jupyter_lab(tmp_path):
    """`jupyter_lab(folder, env={...})` starts JupyterLab there and returns its URL. No token is needed."""

    @contextmanager
    def running(folder, env, command):
        port = free_port()
        home = tmp_path / f"jupyter-{port}"
        home.mkdir()
        folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR")
        env = {**os.environ, **{name: str(home / name) for name in folders}, **env}
        options = [f"--port={port}", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--IdentityProvider.token="]
        options += ["--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
        options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
        with open(home / "log", "wb") as log:
            server = subprocess.Popen([sys.executable, "-m", *command, *options], cwd=folder, env=env, stderr=log)
        try:
            url = f"http://127.0.0.1:{port}"
            for _ in range(600):
                assert server.poll() is None, (home / "log").read_text(encoding="utf-8")
                try:
                    urllib.request.urlopen(f"{url}/api", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield url
        finally:
            if server.poll() is None:
                for child in psutil.Process(server.pid).children(recursive=True):
                    child.kill()
            server.kill()
            server.wait()

    with ExitStack() as stack:
        yield lambda folder, env=None, command=("jupyterlab",): stack.enter_context(running(folder, env or {}, command))
