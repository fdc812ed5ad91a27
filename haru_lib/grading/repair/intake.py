"""From a folder in submitted/ to the notebook that is graded: the instructor's, with the student's work in it."""

import copy
import re
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from haru_lib.base.files import visible_files, write_whole
from haru_lib.base.text import printable
from haru_lib.grading import code
from haru_lib.grading.assignment import Assignment, grade_id, is_test
from haru_lib.grading.execution.job import Job, Step
from haru_lib.grading.notes import Note
from haru_lib.grading.repair.matching import Match
from haru_lib.grading.repair.notebook_file import Unreadable, check_size, essence, read_cells

MAX_NOTEBOOKS = 20
RECEIPTS = ("timestamp.txt", "submission_secret.txt")  # nbgrader's own files


def is_notebook(name: str) -> bool:
    """Browsers and mail programs add .json or .txt to the name."""
    return bool(re.search(r"\.ipynb( ?\(\d+\))?(\.json|\.txt)?$", name, re.IGNORECASE))


def copy_receipts(origin: Path, target: Path) -> None:
    """Formgrader compares the timestamps, and the exchange needs both files to return feedback."""
    for name in RECEIPTS:
        if (origin / name).is_file() and not (origin / name).is_symlink():
            write_whole(target / name, (origin / name).read_bytes())
        else:
            (target / name).unlink(missing_ok=True)


def read_submission(assignment: Assignment, folder: Path) -> tuple[NotebookNode | None, list[Note]]:
    """The rebuilt notebook, if there can be one, and what had to be done or went wrong."""
    files = {
        path: printable(path.relative_to(folder).as_posix())
        for path in visible_files(folder)
        if path.name not in RECEIPTS
    }
    notebooks = [path for path in files if is_notebook(path.name)]
    others = [name for path, name in files.items() if path not in notebooks and name not in assignment.files]
    if not notebooks:
        return None, [Note("unreadable", f"no notebook, only {', '.join(others)}") if others else Note("missing")]
    if len(notebooks) > MAX_NOTEBOOKS:
        return None, [Note("unreadable", f"{len(notebooks)} notebooks is over the limit of {MAX_NOTEBOOKS}")]

    matches: dict[Path, Match] = {}
    broken: list[str] = []
    foreign: list[str] = []  # readable, but of some other assignment
    for path in notebooks:
        cells = None
        try:
            check_size(path.stat().st_size)
            cells, encoding = read_cells(path.read_bytes())
            matches[path] = Match(assignment, cells)
        except (Unreadable, OSError) as error:
            (broken if cells is None else foreign).append(f"{files[path]}: {error}")
            continue
        if encoding != "UTF-8":
            matches[path].notes.append(Note("encoding", encoding))
    if not matches or (broken and not any(match.answers for match in matches.values())):
        return None, [Note("unreadable", cause) for cause in broken + foreign]

    ranked = sorted(matches, key=lambda p: (len(matches[p].answers), p.stat().st_mtime, len(p.name)), reverse=True)
    best = matches[ranked[0]]
    notes = best.notes + [Note("other unreadable", cause) for cause in broken]
    notes += [
        Note("other files", name) for name in others + [files[p] for p in notebooks if foreign and p not in matches]
    ]
    if any(_answers(matches[path]) - _answers(best) for path in ranked):
        notes += [Note("two files", files[path]) for path in ranked if matches[path].answers]
    elif len(ranked) > 1:
        notes.append(Note("chosen", files[ranked[0]]))
    elif files[ranked[0]] != f"{assignment.notebook}.ipynb":
        notes.append(Note("renamed", files[ranked[0]]))
    if not best.answers and assignment.reference:
        notes.append(Note("blank"))
    nb = _rebuild(assignment, best)
    return nb, notes + _signs_of_tampering(assignment, nb)


def _signs_of_tampering(assignment: Assignment, nb: NotebookNode) -> list[Note]:
    """Tests share a process with the student's code. That cannot be prevented, but the plain cases can be shown."""
    rebound: set[str] = set()
    for cell in (cell for cell in nb.cells if cell.cell_type == "code" and not is_test(cell)):
        if not any(name in cell.source for name in assignment.checker_names):
            continue
        if is_solution(cell) or cell.metadata.get("haru_added"):
            rebound |= code.defined_names(cell.source) | code.patched_names(cell.source)
        elif rebound:
            rebound -= code.defined_names(cell.source)  # the instructor's cell puts these back
    return [Note("tampering", name) for name in sorted(rebound & assignment.checker_names)]


def _answers(match: Match) -> set[tuple[int, str]]:
    return {(slot, essence(text)) for slot, text in match.answers.items()}


def _rebuild(assignment: Assignment, match: Match) -> NotebookNode:
    nb = copy.deepcopy(assignment.master)
    given, nb.cells = nb.cells, []
    places = {index: match.place(index) for index in sorted(match.own)}
    for slot, cell in enumerate([*given, None]):
        for index in (index for index, place in places.items() if place == slot):
            added = NotebookNode(cell_type="markdown", metadata=NotebookNode(haru_added=True), source="")
            if match.cells[index].kind == "code":
                added.update(cell_type="code", outputs=[], execution_count=None)
            if nb.nbformat_minor >= 5:
                added.id = f"haru-added-{index}"
            nb.cells.append(_with_text(added, match.cells[index].source))
        if cell is None:
            break
        if slot in match.answers:
            _with_text(cell, match.answers[slot])
        elif cell.cell_type == "code" and not grade_id(cell) and slot in match.found:
            theirs = match.cells[match.found[slot]].source  # a cell to play with
            if essence(theirs) != essence(cell.source):
                cell.source, cell.metadata.haru_added = theirs, True
        nb.cells.append(cell)
    return nb


def _with_text(cell: NotebookNode, text: str) -> NotebookNode:
    # Formgrader renders Markdown, and any script in it would run with the instructor's rights.
    cell.source = text if cell.cell_type == "code" else text.replace("<", "&lt;")
    return cell


@dataclass
class Runnable:
    """A notebook's code cells, and the job that runs them."""

    cells: list[NotebookNode]
    job: Job

    @classmethod
    def of(cls, assignment: Assignment, nb: NotebookNode) -> "Runnable":
        def step(cell: NotebookNode) -> Step:
            if is_test(cell):
                return assignment.test_steps[grade_id(cell)]
            return Step(
                "answer" if is_solution(cell) else "added" if cell.metadata.get("haru_added") else "given", cell.source
            )

        cells = [cell for cell in nb.cells if cell.cell_type == "code"]
        return cls(cells, Job([step(cell) for cell in cells], assignment.files))
