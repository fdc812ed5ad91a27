"""Which of a student's cells is which of the instructor's.

Evidence is used from strongest to weakest: the grade_id, unchanged text, the cell id, the names that a cell defines,
and its place before a test. What remains is the student's own.
"""

from collections import Counter

from nbgrader.utils import is_solution

from haru_lib.grading.assignment import Assignment, grade_id, is_test
from haru_lib.grading.code import defined_names
from haru_lib.grading.notes import Note
from haru_lib.grading.repair.notebook_file import Cell, Unreadable, essence


class Match:
    """A `slot` is a position in the instructor's notebook, an `index` one in the student's."""

    def __init__(self, assignment: Assignment, cells: list[Cell]) -> None:
        self.cells = cells
        self.notes: list[Note] = []
        self.found: dict[int, int] = {}  # index by slot
        self.answers: dict[int, str] = {}  # text by slot, for solution cells that were changed
        self.own = set(range(len(cells)))  # the student's added cells, in the end

        self._slots = assignment.release.cells
        self._ids = [grade_id(cell) for cell in self._slots]
        self._released = [essence(cell.source) for cell in self._slots]
        self._texts = [essence(cell.source) for cell in cells]
        self._names = {s: assignment.answer_names[self._ids[s]] for s, c in enumerate(self._slots) if is_solution(c)}
        self._blanks = {self._released[slot] for slot in self._names} | {""}

        self._find_given_cells()
        for slot in self._names:
            self._find_marked_answer(slot)
        for slot in self._names:
            if slot not in self.answers:
                self._find_stray_answer(slot)
        self._finish()

    def _note(self, kind: str, slot: int) -> None:
        self.notes.append(Note(kind, self._ids[slot]))

    def _take(self, slot: int, index: int) -> None:
        self.found[slot] = index
        self.own.discard(index)
        if slot in self._names and self._texts[index] not in self._blanks:
            self.answers[slot] = self.cells[index].source
        if self._ids[slot] and self.cells[index].kind != self._slots[slot].cell_type:
            self._note("cell type", slot)

    def _marked(self, slot: int) -> list[int]:
        return [i for i, cell in enumerate(self.cells) if self._ids[slot] and cell.grade_id == self._ids[slot]]

    def _same_id(self, slot: int) -> list[int]:
        return [
            i
            for i in sorted(self.own)
            if self.cells[i].id == self._slots[slot].get("id") and not self.cells[i].grade_id
        ]

    def _defines(self, index: int, slot: int) -> bool:
        return self._texts[index] not in self._blanks and bool(
            self._names[slot] & defined_names(self.cells[index].source)
        )

    def _find_given_cells(self) -> None:
        for slot, given in enumerate(self._slots):
            if slot in self._names:
                continue
            marked = self._marked(slot)
            same_text = [i for i in sorted(self.own) if self._texts[i] == self._released[slot]]
            if not self._ids[slot] and self._released.count(self._released[slot]) > 1:
                same_text = []  # repeated prose says nothing about where we are
            copies = marked or same_text
            if not copies and not is_test(given):
                copies = [i for i in self._same_id(slot) if self.cells[i].kind == given.cell_type][:1]
            if not copies:
                continue
            self._take(slot, copies[0])
            self.own.difference_update(copies)
            if not self._ids[slot]:
                continue
            if not marked:
                self.notes.append(Note("metadata"))
            if len(marked) > 1:
                self._note("duplicated", slot)
            for index in copies:
                if self._texts[index] != self._released[slot]:
                    self._note("edited", slot)
                    # An import added to the set-up cell, or an answer typed into a test cell, still counts.
                    if not is_test(given) or any(self._defines(index, answer) for answer in self._names):
                        self.own.add(index)

    def _section(self, slot: int) -> range:
        """The indices between the given cells that stand on either side of this solution cell."""
        given = {s: index for s, index in self.found.items() if s not in self._names}
        before = [given[s] for s in sorted(given) if s < slot]
        after = [given[s] for s in sorted(given) if s > slot and self._slots[s].cell_type == "code"]
        return range(before[-1] + 1 if before else 0, after[0] if after else len(self.cells))

    def _last_before_test(self, slot: int, indices: list[int]) -> int:
        """Of rival answers, the one that the test would meet if the notebook ran from top to bottom."""
        return ([index for index in indices if index < self._section(slot).stop] or indices)[-1]

    def _find_marked_answer(self, slot: int) -> None:
        copies = self._marked(slot)
        if not copies:
            return
        if len(copies) > 1:
            self._note("duplicated", slot)
        filled = [index for index in copies if self._texts[index] not in self._blanks]
        rivals = [index for index in filled if self._defines(index, slot)] if len(filled) > 1 else filled
        if len({self._texts[index] for index in rivals}) > 1:
            self._note("two answers", slot)
        chosen = self._last_before_test(slot, rivals or filled or copies)
        self._take(slot, chosen)
        self.own -= {index for index in copies if self._texts[index] == self._texts[chosen]}

    def _find_stray_answer(self, slot: int) -> None:
        """The solution cell is unmarked, gone or untouched: look for its answer elsewhere."""
        section = self._section(slot)
        shared = any(self._names[slot] & names for other, names in self._names.items() if other != slot)
        free = [i for i in sorted(self.own) if self.cells[i].kind == self._slots[slot].cell_type]
        nearby = [index for index in free if index in section]
        candidates = [index for index in (nearby if shared else free) if self._defines(index, slot)]
        if not candidates and not shared:  # several answers written in one cell
            for other, text in self.answers.items():
                if self._defines(self.found[other], slot):
                    self.answers[slot] = text
                    self.found.setdefault(slot, self.found[other])
                    self._note("moved", slot)
                    return
        if not candidates and slot not in self.found:
            blanks = [index for index in nearby if self._texts[index] == self._released[slot]]
            framed = slot - 1 in self.found and slot + 1 in self.found
            unclaimed = [i for i in nearby if framed and not any(self._defines(i, other) for other in self._names)]
            candidates = (blanks or self._same_id(slot) or unclaimed)[:1]
        if candidates:
            marked = any(cell.grade_id for cell in self.cells)
            self.notes.append(Note("moved", self._ids[slot]) if marked else Note("metadata"))
            self._take(slot, self._last_before_test(slot, candidates))

    def _finish(self) -> None:
        unknown = [cell for cell in self.cells if cell.grade_id and cell.grade_id not in self._ids]
        tests = sum(is_test(self._slots[slot]) for slot in self.found)
        known = max(tests, sum(slot in self.found and self._recognised(slot) for slot in self._names))
        if self._names and (not known or sum(cell.is_test for cell in unknown) > 2 * known):
            raise Unreadable("not a notebook of this assignment: its exercises are not in it")
        self.notes += [Note("older", cell.grade_id) for cell in unknown]

        # A leftover stub would undo the answer above it.
        repeated = {text for text, count in Counter(self._released).items() if count > 1}
        self.own -= {
            i
            for i in self.own
            if self._texts[i] in self._blanks | repeated or self.cells[i] in unknown and self.cells[i].is_test
        }
        for slot, name in enumerate(self._ids):
            if name and slot not in self.found:
                self._note("no answer" if slot in self._names else "restored", slot)
        order = [self.found[slot] for slot in sorted(self.found) if self._ids[slot] and self._marked(slot)]
        if order != sorted(order) and not any(note.kind == "moved" for note in self.notes):
            self.notes.append(Note("reordered"))

    def _recognised(self, slot: int) -> bool:
        return bool(self._marked(slot)) or self._defines(self.found[slot], slot)

    def place(self, index: int) -> int:
        """The slot before which an added cell goes: the earliest that either of its neighbours asks for."""
        slots = {found: slot for slot, found in sorted(self.found.items(), reverse=True)}
        before = max((i for i in slots if i < index), default=None)
        after = min((i for i in slots if i >= index), default=None)
        return min(0 if before is None else slots[before] + 1, len(self._slots) if after is None else slots[after])
