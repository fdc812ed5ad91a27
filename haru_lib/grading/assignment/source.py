"""One assignment as the instructor wrote it: the yardstick for every submission."""

import functools
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode
from nbgrader import preprocessors, utils

from haru_lib.base.files import digest
from haru_lib.base.rereading import sections_to_reread
from haru_lib.base.scratch import supporting_files
from haru_lib.grading import GradingError, code
from haru_lib.grading.assignment.answers import answer_of, reference_answers
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.assignment.settings import Grading
from haru_lib.grading.assignment.versions import HIDING_STEPS, MASTER_STEPS, apply_steps, read_source
from haru_lib.grading.execution.job import Setup, Step


def grade_id(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def is_test(cell: NotebookNode) -> bool:
    return bool(cell.cell_type == "code" and utils.is_grade(cell) and not utils.is_solution(cell))


def is_graded(cell: NotebookNode) -> bool:
    return bool(utils.is_grade(cell) or utils.is_task(cell))


def _can_sway_a_score(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" or is_graded(cell)


@dataclass(frozen=True)
class Exercise:
    """A cell that carries points, and the answer that earns them."""

    id: str
    title: str
    points: float
    answer_id: str  # empty for a task, which has no answer cell
    answer_ids: tuple[str, ...] = ()  # with any other answer cells that stand between it and the exercise before
    is_tested: bool = True  # and not marked by hand


class Assignment:
    def __init__(self, course: CourseFolder, name: str) -> None:
        self.course = course
        self.name = name
        folder = course.folder("source", name)
        notebooks = sorted(folder.glob("[!.]*.ipynb"))
        if len(notebooks) != 1:
            raise GradingError(f"{folder} has {len(notebooks)} notebooks. Give each assignment a folder of its own.")
        self.notebook = notebooks[0].stem
        self.source = read_source(notebooks[0], [], course.config)
        self.master = read_source(notebooks[0], MASTER_STEPS, course.config)  # with stubs and hidden tests
        self.release = apply_steps(self.master, HIDING_STEPS, course.config)
        self.reference = reference_answers(self.source)
        self.files = supporting_files(folder)
        self.exercises = list(_exercises(self.master))
        heading = re.search(
            r"(?m)^# +(.+)", "\n".join(c.source for c in self.master.cells[:1] if c.cell_type == "markdown")
        )
        self.title = heading[1].replace("`", "").strip() if heading else name
        self.partial_credit = bool(Grading(config=course.config).partial_credit)
        self.max_score = sum(exercise.points for exercise in self.exercises)

        # Mending a typo in the prose changes no score, so it makes no grade stale.
        graded = [(cell.source, cell.metadata.get("nbgrader")) for cell in filter(_can_sway_a_score, self.master.cells)]
        self.digest = hashlib.sha256(
            (json.dumps(graded, sort_keys=True) + digest(folder, map(folder.joinpath, self.files))).encode()
        ).hexdigest()

    @functools.cached_property
    def answer_names(self) -> dict[str, set[str]]:
        """By solution cell, the names that show a cell to be its answer: those that the tests ask for."""
        tested = {name for cell in self.master.cells if is_test(cell) for name in code.used_names(cell.source)}
        defined = {name: code.defined_names(solution) for name, solution in self.reference.items()}
        return {name: names & tested or names for name, names in defined.items()}

    @functools.cached_property
    def rereading(self) -> dict[str, list[tuple[int, str]]]:
        """By exercise, the lesson sections that the text of its question names."""
        found: dict[str, list[tuple[int, str]]] = {}
        named: list[tuple[int, str]] = []
        for cell in self.master.cells:
            if cell.cell_type == "markdown" and re.match(r"\s*#{1,2} ", cell.source):
                named = []
            if cell.cell_type == "markdown":
                named = named + sections_to_reread(cell.source)
            if is_graded(cell):
                found[grade_id(cell)] = named
        return found

    def test_step(self, cell: NotebookNode) -> Step:
        """A test cut where its hidden part begins, so that feedback knows which advice it may quote."""
        return cut_test(cell.source, self._hidden_marker)

    @functools.cached_property
    def _hidden_marker(self) -> str:
        return str(preprocessors.ClearHiddenTests(config=self.course.config).begin_test_delimeter)

    @functools.cached_property
    def setup(self) -> Setup:
        settings = Grading(config=self.course.config)
        timeout = preprocessors.Execute(config=self.course.config).timeout
        statements = [
            line for cell in self.release.cells if cell.cell_type == "code" for line in code.imports(cell.source)
        ]
        data = self.course.root / "data"
        return Setup(
            kernel=settings.kernel or "auto",
            cell_seconds=timeout if timeout and timeout > 0 else float("inf"),
            added_cells_seconds=settings.added_cells_seconds,
            memory_mb=settings.memory_mb,
            disk_mb=settings.disk_mb,
            output_chars=settings.output_chars,
            preload=(*dict.fromkeys(statements), *(f"import {module}" for module in settings.preload)),
            data=str(data) if data.is_dir() else "",
            private=(str(self.course.root),),
        )

    def submitted(self, student: str) -> Path:
        return self.course.folder("submitted", self.name, student)

    def autograded(self, student: str) -> Path:
        return self.course.folder("autograded", self.name, student)


@functools.cache
def cut_test(test: str, marker: str = "BEGIN HIDDEN TESTS") -> Step:
    found = re.search(f"(?m)^.*{re.escape(marker)}", test)
    cut = found.start() if found else len(test)
    if not (code.parse(test[:cut]) and code.parse(test[cut:])):
        cut = 0  # the hidden part lies inside a block
    return Step("test", test[:cut], test[cut:])


def _exercises(master: NotebookNode) -> Iterable[Exercise]:
    title = latest = ""
    unclaimed: list[str] = []
    titles_by_answer: dict[str, list[str]] = defaultdict(list)
    solutions = {grade_id(cell) for cell in master.cells if utils.is_solution(cell)}
    for cell in master.cells:
        name = grade_id(cell)
        if cell.cell_type == "markdown" and (heading := re.match(r"\s*#{1,2} +(.+)", cell.source)):
            title = heading[1].replace("`", "").strip()
        if name in solutions:
            latest = name
            unclaimed.append(name)
        if not is_graded(cell):
            continue
        points = float(cell.metadata.nbgrader.points)
        if utils.is_task(cell):
            yield Exercise(name, title or name, points, "", is_tested=False)
        elif name in solutions:
            yield Exercise(name, title or name, points, name, (unclaimed.pop(),), is_tested=False)
        else:
            answer = answer_of(name) if answer_of(name) in solutions else latest
            answers = tuple(dict.fromkeys(filter(None, [*unclaimed, answer])))
            titles = titles_by_answer[answer]
            titles.append(title or _untitled(name, answer, titles))
            yield Exercise(name, titles[-1], points, answer, answers)
            unclaimed = []
        title = ""


def _untitled(test: str, answer: str, earlier: list[str]) -> str:
    """A test with no heading of its own is numbered after the answer's first."""
    return f"{earlier[0]} ({len(earlier) + 1})" if answer and earlier else test
