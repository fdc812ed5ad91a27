"""A private PostgreSQL cluster on loopback, thrown away after the tests."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from filelock import FileLock


def find_binaries():
    """Debian keeps the server's programs off PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(path).resolve().parent for path in found if path), None)


@contextmanager
def cluster(binaries):
    """Yields the URL of its first database."""
    user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # the server refuses to run as root
    password = secrets.token_hex()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="haru-postgres-") as folder:

        def run(program, *args):
            subprocess.run([binaries / program, "-D", "data", *args], cwd=folder, user=user, check=True, timeout=120)

        Path(folder, "password").write_text(password, encoding="utf-8")
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run("initdb", "-U", "haru", "--auth=scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        with open(Path(folder, "data", "postgresql.conf"), "a", encoding="utf-8") as settings:
            settings.write(f"port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
        run("pg_ctl", "-s", "-w", "-l", "log", "start")
        try:
            yield f"postgresql://haru:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-s", "-w", "-m", "immediate", "stop")


@pytest.fixture(scope="module")
def postgres():
    pytest.importorskip("psycopg")
    binaries = find_binaries()
    if not binaries:
        pytest.skip("PostgreSQL's server programs (initdb, pg_ctl) are not installed")
    with cluster(binaries) as url:
        yield url


@pytest.fixture
def store_url(request, tmp_path):
    """An empty store of the kind that the test is parametrised with."""
    if request.param != "postgresql":
        folder = tmp_path / "대화 기록"
        return {"memory": "memory", "jsonl": f"jsonl:{folder}", "sqlite": f"sqlite:///{folder}/chat.db"}[request.param]
    url = request.getfixturevalue("postgres")
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("DROP TABLE IF EXISTS haru_turns")
    return url


@contextmanager
def locked(url, sqlite_statement="BEGIN EXCLUSIVE"):
    """Hold the store's lock, as another program would."""
    kind, _, place = url.partition(":")
    with ExitStack() as stack:
        if kind == "jsonl":
            for digit in "0123456789abcdef":
                stack.enter_context(FileLock(Path(place, ".locks", digit)))
        elif kind == "sqlite":
            connection = sqlite3.connect(place.removeprefix("///"), isolation_level=None)
            stack.enter_context(closing(connection)).executescript(sqlite_statement)
        else:
            import psycopg

            stack.enter_context(psycopg.connect(url)).execute("LOCK TABLE haru_turns")
        yield


def on(*kinds):
    return pytest.mark.parametrize("store_url", kinds or ("memory", "jsonl", "sqlite", "postgresql"), indirect=True)
