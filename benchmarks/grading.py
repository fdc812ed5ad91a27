"""How fast `haru grade` is. Needs Linux with bubblewrap for the confined figures.

    python benchmarks/grading.py speed    whole command, against nbgrader with none of Haru's extensions
    python benchmarks/grading.py speed --assignment ps10_capstone --size 30
    python benchmarks/grading.py scale    time for each submission and peak memory, at 60 and at 600

Every run starts from a fresh folder, and must give each synthetic student the score that the answer bank says.
"""

import argparse
import contextlib
import os
import platform
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import psutil
from nbgrader.api import Gradebook

from haru_lib.base.files import write_whole
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.assignment.synthetic import SyntheticClass
from haru_lib.grading.assignment.versions import notebook_bytes
from haru_lib.grading.course import Course

REPO = Path(__file__).parents[1]
# Each student's chances of a right and of a wrong answer, repeated through the class.
MIX = [(1.0, 0.0)] * 4 + [(0.7, 0.3)] * 3 + [(0.4, 0.3)] * 2 + [(0.0, 0.0)]
STALL_SECONDS = 25
ENVIRONMENT = os.environ | {
    "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    "HARU_MODE": "offline",
}


@dataclass
class Run:
    seconds: float
    load: float
    peak_mb: float


def make_class(root: Path, name: str, size: int) -> dict[str, float]:
    """Write the submissions, and return the score that each is due."""
    shutil.copytree(REPO / "source" / name, root / "source" / name)
    shutil.copy(REPO / "source" / f"{name}.answers.toml", root / "source")
    students, due = SyntheticClass(Assignment(Course.open(root), name)), {}
    for number in range(size):
        nb, due[f"s{number:03}"] = students.notebook(*MIX[number % len(MIX)])
        write_whole(root / "submitted" / f"s{number:03}" / name / f"{name}.ipynb", notebook_bytes(nb))
    return due


def memory_mb(process: psutil.Process) -> float:
    """Of the whole process tree, with each shared page counted once."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            info = member.memory_full_info()
            total += getattr(info, "pss", info.uss)
    return total / 2**20


def measure(command: list[str], name: str, size: int, *, kernel: str = "sandbox", watch_memory: bool = False) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        root, is_ours = Path(folder), command[0] == "haru"
        if is_ours:
            settings = (REPO / "nbgrader_config.py").read_text(encoding="utf-8") + f"c.Grading.kernel = {kernel!r}\n"
            (root / "nbgrader_config.py").write_text(settings, encoding="utf-8")
        due = make_class(root, name, size)
        if not is_ours:  # not timed, although `haru grade` does the same work within its time
            subprocess.run(["nbgrader", "generate_assignment", name, "--quiet"], cwd=root, env=ENVIRONMENT, check=True)
        with (root / "log").open("wb") as log:
            peak, started = 0.0, time.perf_counter()
            process = psutil.Popen(command, cwd=root, env=ENVIRONMENT, stdout=log, stderr=log)
            while watch_memory and process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, memory_mb(process))
                time.sleep(0.2)
            status = process.wait()
            run = Run(time.perf_counter() - started, psutil.getloadavg()[0], peak)
        check(root, name, due, status)
        return run


def check(root: Path, name: str, due: dict[str, float], status: int) -> None:
    said = (root / "log").read_text(encoding="utf-8", errors="replace")
    if status or any(sign in said for sign in ("forged", "timed out", "Timeout waiting")):
        sys.exit(f"This run does not count:\n{said[-2000:]}")
    finished = sorted(path.stat().st_mtime for path in root.glob("autograded/*/*/*.ipynb"))
    if any(later - earlier > STALL_SECONDS for earlier, later in pairwise(finished)):
        sys.exit("This run does not count: a submission stalled.")
    with Gradebook(f"sqlite:///{root / 'gradebook.db'}") as gradebook:
        given = {work.student_id: round(work.score, 6) for work in gradebook.assignment_submissions(name)}
    if wrong := {student: (given.get(student), score) for student, score in due.items() if given.get(student) != score}:
        sys.exit(f"Wrong scores (given, due): {wrong}")


def speed(name: str, size: int, rounds: int) -> None:
    ours = {"haru grade": partial(measure, ["haru", "grade"])}
    others = {
        "haru grade --workers 1": partial(measure, ["haru", "grade", "--workers", "1"]),
        "haru grade, plain kernel": partial(measure, ["haru", "grade"], kernel="plain"),
    }
    theirs = {"nbgrader autograde, stock": partial(measure, ["nbgrader", "autograde", name])}
    runs: dict[str, list[Run]] = {label: [] for label in (*theirs, *ours, *others)}
    for turn in [ours, others, *[theirs, ours] * rounds]:  # before and after each stock run, to meet the same load
        for label, run in turn.items():
            runs[label].append(run(name, size))
    stock = statistics.median(run.seconds for run in runs["nbgrader autograde, stock"])
    print(f"| {size} submissions | Seconds, each run | Times as fast | Load |\n|---|---|---|---|")
    for label, found in runs.items():
        seconds, loads = (", ".join(f"{getattr(run, key):.1f}" for run in found) for key in ("seconds", "load"))
        print(f"| {label} | {seconds} | {stock / statistics.median(run.seconds for run in found):.1f} | {loads} |")


def scale(name: str, size: int) -> None:
    sizes = (size, 10 * size, size)
    runs = [measure(["haru", "grade"], name, count, watch_memory=True) for count in sizes]
    print("| Submissions | Seconds | Seconds each | Peak memory, MB | Load |\n|---|---|---|---|---|")
    for count, run in zip(sizes, runs, strict=True):
        print(f"| {count} | {run.seconds:.1f} | {run.seconds / count:.3f} | {run.peak_mb:.0f} | {run.load:.1f} |")
    before, large, after = runs
    time_ratio = large.seconds / 10 / min(before.seconds, after.seconds)
    memory_ratio = large.peak_mb / min(before.peak_mb, after.peak_mb)
    print(f"| Ratio to the better small run | | {time_ratio:.2f} | {memory_ratio:.2f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["speed", "scale"])
    parser.add_argument("--assignment", default="ps04_trim")
    parser.add_argument("--size", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=1, help="stock runs in `speed`")
    args = parser.parse_args()
    print(f"{args.assignment}; {os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    if args.benchmark == "speed":
        speed(args.assignment, args.size, args.rounds)
    else:
        scale(args.assignment, args.size)


if __name__ == "__main__":
    main()
