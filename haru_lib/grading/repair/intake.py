"""From a folder in submitted/ to the notebook that is graded: the instructor's, with the student's work in it."""

import copy
import re
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from haru_lib.base.files import visible_files, write_if_changed
from haru_lib.base.text import printable
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.notes import Note
from haru_lib.grading.repair.matching import Match
from haru_lib.grading.repair.notebook_file import Unreadable, check_size, essence, read_cells
from haru_lib.grading.repair.prose import for_formgrader

MAX_NOTEBOOKS = 20
RECEIPTS = ("timestamp.txt", "submission_secret.txt")  # nbgrader's own files


def is_notebook(name: str) -> bool:
    """Browsers and mail programs add .json or .txt to the name."""
    return bool(re.search(r"\.ipynb( ?\(\d+\))?(\.json|\.txt)?$", name, re.IGNORECASE))


def copy_receipts(origin: Path, target: Path) -> None:
    """Formgrader compares the timestamps, and the exchange needs both files to return feedback."""
    for name in RECEIPTS:
        if (origin / name).is_file() and not (origin / name).is_symlink():
            write_if_changed(target / name, (origin / name).read_bytes())
        else:
            (target / name).unlink(missing_ok=True)


def read_submission(assignment: Assignment, folder: Path) -> tuple[NotebookNode | None, list[Note]]:
    """The rebuilt notebook, if there can be one, and what had to be done or went wrong."""
    notebooks, others = _sort_files(assignment, folder)
    if not notebooks:
        return None, [Note("unreadable", f"no notebook, only {', '.join(others)}") if others else Note("missing")]
    if len(notebooks) > MAX_NOTEBOOKS:
        return None, [Note("unreadable", f"{len(notebooks)} notebooks is over the limit of {MAX_NOTEBOOKS}")]

    pile = _Pile()
    for path, name in notebooks.items():
        pile.read(assignment, path, name)
    if not pile.can_be_graded:
        return None, [Note("unreadable", f"{name}: {cause}") for name, cause in (pile.broken | pile.foreign).items()]

    ranked = sorted(pile.readable, key=lambda it: (len(it.match.answers), it.modified, len(it.name)), reverse=True)
    best = ranked[0].match
    notes = best.notes + pile.notes(others) + _notes_on_the_choice(ranked, f"{assignment.notebook}.ipynb")
    if not best.answers and assignment.reference:
        notes.append(Note("blank"))
    return _rebuild(assignment, best), notes


def _sort_files(assignment: Assignment, folder: Path) -> tuple[dict[Path, str], list[str]]:
    """The notebooks with their names, and the names of the student's other files."""
    notebooks, others = {}, []
    for path in visible_files(folder):
        name = printable(path.relative_to(folder).as_posix())
        if is_notebook(path.name):
            notebooks[path] = name
        elif path.name not in RECEIPTS and name not in assignment.files:
            others.append(name)
    return notebooks, others


@dataclass(frozen=True)
class _Candidate:
    name: str
    modified: float
    match: Match


@dataclass
class _Pile:
    """One student's notebooks."""

    readable: list[_Candidate] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)  # the cause, by name
    foreign: dict[str, str] = field(default_factory=dict)  # sound, but of some other assignment

    def read(self, assignment: Assignment, path: Path, name: str) -> None:
        try:
            check_size(path.stat().st_size)
            cells, encoding = read_cells(path.read_bytes())
        except (Unreadable, OSError) as error:
            self.broken[name] = str(error)
            return
        try:
            match = Match(assignment, cells)
        except Unreadable as error:
            self.foreign[name] = str(error)
            return
        if encoding != "UTF-8":
            match.notes.append(Note("encoding", encoding))
        self.readable.append(_Candidate(name, path.stat().st_mtime, match))

    @property
    def can_be_graded(self) -> bool:
        """Beside a broken notebook, a blank one is not the student's work."""
        if self.broken:
            return any(candidate.match.answers for candidate in self.readable)
        return bool(self.readable)

    def notes(self, other_files: list[str]) -> list[Note]:
        notes = [Note("other unreadable", f"{name}: {cause}") for name, cause in self.broken.items()]
        return notes + [Note("other files", name) for name in [*other_files, *self.foreign]]


def _notes_on_the_choice(ranked: list[_Candidate], expected_name: str) -> list[Note]:
    best = ranked[0]
    if any(_answers(other.match) - _answers(best.match) for other in ranked):
        return [Note("two files", candidate.name) for candidate in ranked if candidate.match.answers]
    if len(ranked) > 1:
        return [Note("chosen", best.name)]
    is_as_asked = re.fullmatch(rf"([\w -]+[ _-])?{re.escape(expected_name)}", best.name)  # an id may stand in front
    return [] if is_as_asked else [Note("renamed", best.name)]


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
            nb.cells.append(_with_text(added, match.cells[index].source, match))
        if cell is None:
            break
        if slot in match.answers:
            _with_text(cell, match.answers[slot], match)
        elif cell.cell_type == "code" and not grade_id(cell) and slot in match.found:
            theirs = match.cells[match.found[slot]].source  # a cell to play with
            if essence(theirs) != essence(cell.source):
                cell.source, cell.metadata.haru_added = theirs, True
        nb.cells.append(cell)
    return nb


def _with_text(cell: NotebookNode, text: str, match: Match) -> NotebookNode:
    if cell.cell_type == "code":
        cell.source = text
        return cell
    cell.source, pictures = for_formgrader(text, match.pictures)
    if pictures:
        cell.attachments = nbformat.from_dict(cell.get("attachments", {}) | pictures)
    return cell
