"""A submission as it is compared: its answers and added cells, less what was given."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from haru_lib.base.text import nfc
from haru_lib.grading import code
from haru_lib.grading.assignment import Assignment, grade_id
from haru_lib.grading.repair.prose import as_typed
from haru_lib.grading.reports.copying import features
from haru_lib.grading.reports.copying.features import Feature, Features
from haru_lib.grading.reports.copying.given import Given, cells_in

# No grade_id has a space.
ADDED_CODE, ADDED_TEXT = "added code", "added text"
ADDED = (ADDED_CODE, ADDED_TEXT)
CELL_CHARS = 10_000
ADDED_CHARS = 20_000  # of each of the two kinds


@dataclass
class Work:
    student: str  # empty for the reference solution
    name: str
    texts: dict[str, str] = field(default_factory=dict)  # by part: a solution cell's grade_id, or one of ADDED
    parts: dict[Feature, str] = field(default_factory=dict)  # where each feature first appears
    shapes: dict[str, Feature] = field(default_factory=dict)  # of each answer in code, given or not
    is_cut: bool = False

    @property
    def is_reference(self) -> bool:
        return not self.student


class Reader:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._given = Given(assignment)
        self._starters = {grade_id(cell): cell.source for cell in assignment.release.cells}
        self._written = {grade_id(cell) for cell in assignment.release.cells if cell.cell_type != "code"}
        self._written.add(ADDED_TEXT)
        self._predictions = {part for part, text in assignment.reference.items() if code.is_table(text)}
        self._seen: dict[tuple[str, str], tuple[list[Feature], Feature | None]] = {}

    def submission(self, student: str, name: str, answers: Mapping[str, str]) -> Work:
        work = Work(student, name)
        for part, text in answers.items():
            if text != self._starters.get(part):
                self._add(work, part, text, CELL_CHARS)
        for part, cells in self._added_cells(student):
            self._add(work, part, "\n\n".join(cell[:CELL_CHARS] for cell in cells), ADDED_CHARS)
            if any(len(cell) > CELL_CHARS for cell in cells):
                work.is_cut = True
        return work

    def reference(self) -> Work:
        work = Work("", "")
        for part, text in self._assignment.reference.items():
            self._add(work, part, text, CELL_CHARS)
        return work

    def features(self, part: str, text: str) -> Features:
        if part in self._written:
            return features.of_prose(text)
        found = features.of_code(text, self._given.provided, self._given.features)
        if part in self._predictions:  # students who think alike write the same values, right or wrong
            return {feature: lines for feature, lines in found.items() if feature[0] == "wording"}
        return found

    def _add(self, work: Work, part: str, text: str, most: int) -> None:
        if len(text) > most:
            work.is_cut = True
        text = nfc(text[:most])
        if not text.strip():
            return
        work.texts[part] = text
        if (part, text) not in self._seen:
            found = self.features(part, text)
            shape = next((feature for feature in found if feature[0] == "shape"), None)
            self._seen[part, text] = [it for it in found if it not in self._given.features], shape
        own, shape = self._seen[part, text]
        work.parts = dict.fromkeys(own, part) | work.parts
        if shape and part not in ADDED:
            work.shapes[part] = shape

    def _added_cells(self, student: str) -> Iterator[tuple[str, list[str]]]:
        try:
            data = (self._assignment.autograded(student) / f"{self._assignment.notebook}.ipynb").read_bytes()
        except OSError:
            return
        if b"haru_added" not in data:
            return
        added = [cell for cell in cells_in(data) if cell.get("metadata", {}).get("haru_added")]
        yield ADDED_CODE, [cell["source"] for cell in added if cell.get("cell_type") == "code"]
        yield ADDED_TEXT, [as_typed(cell["source"]) for cell in added if cell.get("cell_type") != "code"]
