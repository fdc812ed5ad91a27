"""Hits, false alarms and time of the report's search for shared work, on a synthetic class. No kernel is started.

python benchmarks/copying.py accuracy [--first-seed N]
python benchmarks/copying.py speed
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from copying_class import EXERCISES, Student, Submission, padded, reformatted, renamed

from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.course import Course
from haru_lib.grading.reports.copying.findings import find_shared_work
from haru_lib.grading.reports.standing import Standing
from haru_lib.grading.results import Result

REPO = Path(__file__).parents[1]
NAME = "ps04_trim"
DISGUISES = {
    "verbatim": lambda text, chance: text,
    "renamed": renamed,
    "reformatted, no comments": lambda text, chance: reformatted(text),
    "all that, and lines inserted": lambda text, chance: padded(reformatted(renamed(text, chance)), chance),
}
PARTIAL = {"3 of 5 exercises": 3, "1 of 5 exercises": 1}
RING, REFERENCE = "ring of 4", "the reference"
KINDS = [*DISGUISES, *PARTIAL, RING, REFERENCE]


def scratch_assignment(root: Path) -> Assignment:
    shutil.copytree(REPO / "source" / NAME, root / "source" / NAME)
    shutil.copy(REPO / "source" / f"{NAME}.answers.toml", root / "source")
    shutil.copytree(REPO / "course", root / "course")
    return Assignment(Course.open(root), NAME)


def copied(work: Submission, disguise: str, chance: random.Random) -> Submission:
    return Submission({name: DISGUISES[disguise](text, chance) for name, text in work.answers.items()})


def plant(kind: str, assignment: Assignment, chance: random.Random) -> list[Submission]:
    """The source is any honest student who answered everything, however common the answers."""
    if kind == REFERENCE:
        return [Submission(dict(assignment.reference))]
    author = Student(chance)
    author.diligence = 1
    source = author.submission()
    if kind == RING:
        return [source, *(copied(source, disguise, chance) for disguise in list(DISGUISES)[:3])]
    if kind in PARTIAL:
        own = Student(chance).submission()
        own.answers |= {name: source.answers[name] for name in chance.sample(EXERCISES, PARTIAL[kind])}
        return [source, own]
    return [source, copied(source, kind, chance)]


def make_class(assignment: Assignment, size: int, kinds: list[str], seed: int):
    """The class's standings, and the ids in each planted group. The reference's id is empty."""
    chance = random.Random(f"{seed} {size} {kinds}")
    ids = [f"2026{number:04}" for number in chance.sample(range(size), size)]
    works, planted = {}, []
    for kind in kinds:
        group = {ids.pop(): work for work in plant(kind, assignment, chance)}
        works |= group
        planted.append((kind, {*group, ""} if kind == REFERENCE else set(group)))
    works |= {student: Student(chance).submission() for student in ids}
    return [hand_in(assignment, student, works[student]) for student in sorted(works)], planted


def hand_in(assignment: Assignment, student: str, work: Submission) -> Standing:
    """What grading would leave, but for the cells' outputs."""
    added = [{"cell_type": "code", "metadata": {"haru_added": True}, "source": text} for text in work.added]
    folder = assignment.autograded(student)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{NAME}.ipynb").write_text(json.dumps({"cells": [*assignment.master.cells, *added]}), encoding="utf-8")
    blanks = {grade_id(cell): cell.source for cell in assignment.release.cells}
    answers = {name: work.answers.get(name, blanks[name]) for name in assignment.reference}
    return Standing(student, "", Result([], answers=answers))


def judge(assignment: Assignment, size: int, kinds: list[str], seed: int) -> tuple[list[str], int]:
    """The kinds that were found whole, and how many links join works that were not planted together."""
    table, planted = make_class(assignment, size, kinds, seed)
    groups = [{work.student for work in group.members} for group in find_shared_work(assignment, table).groups]
    hits = [kind for kind, members in planted if any(members <= group for group in groups)]
    origin = {student: min(members) for _, members in planted for student in members}
    return hits, sum(len({origin.get(student, student) for student in group}) - 1 for group in groups)


def accuracy(assignment: Assignment, first_seed: int, rounds: int) -> None:
    """A class of 300 has two of every kind. A small one has one of one kind."""
    seeds = range(first_seed, first_seed + rounds)
    for size in (5, 20, 300):
        plantings = [KINDS * 2] if size == 300 else [[kind] for kind in KINDS for _ in range(2)]
        runs = [(kinds, seed * 100 + number) for seed in seeds for number, kinds in enumerate(plantings)]
        outcomes = [judge(assignment, size, kinds, seed) for kinds, seed in runs]
        hits = Counter(kind for found, _ in outcomes for kind in found)
        print(f"Class of {size}", *(f"  {kind}: {hits[kind]} of {2 * rounds}" for kind in KINDS), sep="\n")
        print(f"  false pairs in {len(runs)} classes with copies: {sum(false for _, false in outcomes)}")
        repeats = 1 if size == 300 else 10
        honest = [judge(assignment, size, [], seed * 100 + number)[1] for seed in seeds for number in range(repeats)]
        print(f"  false pairs in {len(honest)} honest classes: {sum(honest)}", flush=True)


def speed(assignment: Assignment) -> None:
    seconds = {}
    for size in (300, 1200):
        table, _ = make_class(assignment, size, KINDS * (size // 150), 0)
        times = []
        for _ in range(3):
            start = time.process_time()
            find_shared_work(assignment, table)
            times.append(time.process_time() - start)
        seconds[size] = min(times)
        print(f"{size}: {', '.join(f'{it:.2f}' for it in times)} s of processor time")
    print(f"Ratio of the best: {seconds[1200] / seconds[300]:.1f} (4 is linear, 16 the square)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("--first-seed", type=int, default=4000, help="the thresholds were set on lower seeds")
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        assignment = scratch_assignment(Path(folder))
        if args.what == "speed":
            speed(assignment)
        else:
            accuracy(assignment, args.first_seed, args.rounds)


if __name__ == "__main__":
    main()
