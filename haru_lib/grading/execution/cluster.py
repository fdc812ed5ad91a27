"""Running the same jobs on a Dask cluster. Workers need haru_lib, and none of the course's files."""

import tempfile
import uuid
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from distributed import Client, Worker, WorkerPlugin, get_worker

from haru_lib.base.files import write_whole
from haru_lib.grading import GradingError
from haru_lib.grading.execution import runner
from haru_lib.grading.execution.job import Job, Outcome, Setup
from haru_lib.grading.execution.launch import Launcher
from haru_lib.grading.execution.pool import data_files, library_digest

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


class _Kernels(WorkerPlugin):
    """Gives each worker, also one that joins later, the course's data and a launcher."""

    def __init__(self, setup: Setup) -> None:
        folder, files = data_files(setup)
        self._data = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
        self._setup = setup
        self._library = library_digest()
        self.launcher: Launcher | None = None

    def setup(self, worker: Worker) -> None:
        if library_digest() != self._library:
            raise GradingError(f"worker {worker.address} has another version of haru_lib; install this one there")
        self._folder = tempfile.TemporaryDirectory(prefix="haru-data-")
        for name, data in self._data.items():
            write_whole(Path(self._folder.name, name), data)
        self.launcher = Launcher(replace(self._setup, data=self._folder.name))

    def teardown(self, worker: Worker) -> None:
        if self.launcher:
            self.launcher.close()
            self._folder.cleanup()


def _launcher(name: str, dask_worker: Worker) -> Launcher:
    plugin = dask_worker.plugins.get(name)
    if not isinstance(plugin, _Kernels) or plugin.launcher is None:
        raise GradingError(f"worker {dask_worker.address} could not be set up; see its log")
    return plugin.launcher


def _unconfined_because(name: str, dask_worker: Worker) -> str:
    return _launcher(name, dask_worker).unconfined_because


def _run(name: str, job: Job) -> list[Outcome]:
    return runner.run(job, _launcher(name, get_worker()))


class ClusterPool:
    def __init__(self, setup: Setup, address: str) -> None:
        self._name = f"haru-{uuid.uuid4().hex}"
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GradingError(f"no Dask scheduler answers at {address}: {error}") from error
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            self._client.register_plugin(_Kernels(setup), name=self._name)
            reasons = self._client.run(_unconfined_because, self._name)
        except Exception as error:  # whatever a worker raised
            self._client.close()
            raise GradingError(f"the cluster at {address} cannot grade: {error}") from error
        self.unconfined_because = next((f"on {worker}, {why}" for worker, why in reasons.items() if why), "")
        self.workers = sum(self._client.nthreads().values())
        self._executor = self._client.get_executor(pure=False)

    def submit(self, job: Job) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = self._executor.submit(_run, self._name, job)
        return future

    def close(self) -> None:
        try:
            self._executor.shutdown(wait=False)
            self._client.unregister_worker_plugin(self._name)
        finally:
            self._client.close()
