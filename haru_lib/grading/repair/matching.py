"""Which of a student's cells is which of the instructor's.

Evidence is used from strongest to weakest: the grade_id, unchanged text, the cell id, the names that a cell defines,
and its place before a test. What remains is the student's own.
"""

from collections import Counter
from dataclasses import replace

from nbgrader.utils import is_grade, is_solution

from haru_lib.grading.assignment import Assignment, grade_id, is_test
from haru_lib.grading.code import (
    additions,
    bound_names,
    builds_on,
    defined_names,
    global_names,
    is_end_of_a_function,
    is_same,
    parameter_counts,
    parse,
)
from haru_lib.grading.notes import Note
from haru_lib.grading.repair.notebook_file import Cell, Unreadable, essence
from haru_lib.grading.repair.prose import Pictures, code_in


class Match:
    """A `slot` is a position in the instructor's notebook, an `index` one in the student's."""

    def __init__(self, assignment: Assignment, cells: list[Cell]) -> None:
        self.cells = list(cells)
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

        for slot in range(len(self._slots)):
            if slot not in self._names:
                self._find_given_cell(slot)
        for slot in self._names:
            self._find_marked_answer(slot)
        for slot in self._names:
            if slot not in self.answers or self._is_only_commented(slot):
                self._find_stray_answer(slot)
        for slot in self._names:
            self._search_the_prose(slot)
        self._check_it_is_this_assignment()
        self._drop_leftovers()
        self._note_what_is_missing_or_out_of_order()

    def _note(self, kind: str, slot: int) -> None:
        self.notes.append(Note(kind, self._ids[slot]))

    def _take(self, slot: int, index: int) -> None:
        self.found[slot] = index
        self.own.discard(index)
        if slot in self._names and self._texts[index] not in self._blanks:
            cell = self.cells[index]
            is_code_as_prose = self._slots[slot].cell_type == "code" and cell.kind != "code"
            self.answers[slot] = code_in(cell.source) if is_code_as_prose else cell.source
        if self._ids[slot] and self.cells[index].kind != self._slots[slot].cell_type:
            self._note("cell type", slot)

    def _marked(self, slot: int) -> list[int]:
        if not self._ids[slot]:
            return []
        return [index for index, cell in enumerate(self.cells) if cell.grade_id == self._ids[slot]]

    def _same_id(self, slot: int) -> list[int]:
        known = set(self._ids) - {""}
        unmarked = [index for index in sorted(self.own) if self.cells[index].grade_id not in known]
        return [index for index in unmarked if self.cells[index].id == self._slots[slot].get("id")]

    def _same_kind(self, slot: int, indices: list[int]) -> list[int]:
        return [index for index in indices if self.cells[index].kind == self._slots[slot].cell_type]

    def _same_text(self, slot: int, indices: list[int]) -> list[int]:
        return [index for index in indices if self._texts[index] == self._released[slot]]

    def _defines(self, index: int, slot: int) -> bool:
        if self._texts[index] in self._blanks:
            return False
        source = self.cells[index].source
        if is_same(source, self._slots[slot].source):
            return False
        return bool(self._names[slot] & (defined_names(source) | bound_names(source)))

    def _answers_anything(self, index: int) -> bool:
        return any(self._defines(index, slot) for slot in self._names)

    def _find_given_cell(self, slot: int) -> None:
        copies = self._copies_of_given(slot)
        if not copies:
            return
        self._take(slot, copies[0])
        self.own.difference_update(copies)
        if self._ids[slot]:
            self._note_changes_to_given(slot, copies)

    def _copies_of_given(self, slot: int) -> list[int]:
        if marked := self._marked(slot):
            return marked
        # Repeated prose says nothing about where we are.
        is_telling = self._ids[slot] or self._released.count(self._released[slot]) == 1
        if is_telling and (unchanged := self._same_text(slot, sorted(self.own))):
            return unchanged
        return [] if is_test(self._slots[slot]) else self._same_kind(slot, self._same_id(slot))[:1]

    def _note_changes_to_given(self, slot: int, copies: list[int]) -> None:
        marked = self._marked(slot)
        if not marked:
            self.notes.append(Note("metadata"))
        if len(marked) > 1:
            self._note("duplicated", slot)
        for index in copies:
            if self._texts[index] != self._released[slot]:
                self._note("edited", slot)
                self._keep_what_was_typed_into(slot, index)

    def _keep_what_was_typed_into(self, slot: int, index: int) -> None:
        """An import added to the set-up cell, or an answer or a helper typed into a test cell, still counts."""
        cell = self.cells[index]
        if not is_test(self._slots[slot]) or self._answers_anything(index):
            self.own.add(index)
        elif added := additions(cell.source, self._slots[slot].source):
            self.cells[index], self._texts[index] = replace(cell, source=added), added
            self.own.add(index)

    def _section(self, slot: int) -> range:
        """The indices between the given cells that stand on either side of this solution cell."""
        given = sorted(set(self.found) - set(self._names))
        code = [other for other in given if self._slots[other].cell_type == "code"]
        before = [self.found[other] for other in given if other < slot]
        after = [self.found[other] for other in code if other > slot]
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
        if self._goes_on_below(copies[-1]):
            self._note("moved", slot)
            copies = [*copies, copies[-1] + 1]
        copies = self._rejoined(copies)
        filled = [index for index in copies if self._texts[index] not in self._blanks]
        rivals = [index for index in filled if self._defines(index, slot)] if len(filled) > 1 else filled
        if self._disagree(slot, rivals):
            self._note("two answers", slot)
        chosen = self._last_before_test(slot, rivals or filled or copies)
        self._take(slot, chosen)
        self.own -= {index for index in copies if self._texts[index] == self._texts[chosen]}

    def _goes_on_below(self, index: int) -> bool:
        """The next cell is a new one, and holds the end of this one's function."""
        if index + 1 not in self.own:
            return False
        upper, lower = self.cells[index], self.cells[index + 1]
        if lower.grade_id or not upper.kind == lower.kind == "code":
            return False
        return is_end_of_a_function(lower.source) and bool(parse(f"{upper.source}\n{lower.source}"))

    def _rejoined(self, copies: list[int]) -> list[int]:
        """A cell that was split inside a function or a bracket is one again."""
        for index in reversed(copies[1:]):
            upper, lower = self.cells[index - 1], self.cells[index]
            whole = f"{upper.source}\n{lower.source}"
            is_cut = not (parse(upper.source) and parse(lower.source))
            if index - 1 in copies and upper.kind == lower.kind == "code" and is_cut and parse(whole):
                self.cells[index - 1], self._texts[index - 1] = replace(upper, source=whole), essence(whole)
                self.own.discard(index)
                copies = [other for other in copies if other != index]
        return copies

    def _disagree(self, slot: int, rivals: list[int]) -> bool:
        """The halves of a split cell do not: each defines other names, or builds on the one before."""
        sources = list({self._texts[index]: self.cells[index].source for index in rivals}.values())
        defined: set[str] = set()
        for place, source in enumerate(sources):
            if any(is_same(source, earlier) for earlier in sources[:place]):
                continue
            names = self._names[slot] & (defined_names(source) | bound_names(source))
            if names & defined and not builds_on(source, names & defined):
                return True
            defined |= names
        return False

    def _is_only_commented(self, slot: int) -> bool:
        """As in a stub that says "# see above"."""
        return self._slots[slot].cell_type == "code" and is_same(self.answers[slot], self._slots[slot].source)

    def _find_stray_answer(self, slot: int) -> None:
        """The solution cell is unmarked, gone or untouched: look for its answer elsewhere."""
        section, is_shared = self._section(slot), self._shares_a_name(slot)
        free = self._same_kind(slot, sorted(self.own))
        nearby = [index for index in free if index in section]
        searched = nearby if is_shared else free
        candidates = [index for index in searched if self._defines(index, slot)]
        if self._needs_its_starter(slot, candidates):
            return
        if not candidates and not is_shared and self._take_from_another_answer(slot):
            return
        if not candidates and slot not in self.found:
            candidates = self._by_place(slot, nearby)[:1]
        if candidates:
            has_metadata = any(cell.grade_id for cell in self.cells)
            self.notes.append(Note("moved", self._ids[slot]) if has_metadata else Note("metadata"))
            self._take(slot, self._likeliest(slot, candidates))

    def _likeliest(self, slot: int, candidates: list[int]) -> int:
        """The cell with the answer's id, rather than a scratch cell below it that uses one of its names."""
        its_own = [index for index in self._same_id(slot) if index in candidates]
        return self._last_before_test(slot, its_own or candidates)

    def _needs_its_starter(self, slot: int, candidates: list[int]) -> bool:
        """Then the starter stays, and the cell that builds on it runs where it stands."""
        return slot in self.found and any(builds_on(self.cells[it].source, self._names[slot]) for it in candidates)

    def _shares_a_name(self, slot: int) -> bool:
        others = [names for other, names in self._names.items() if other != slot]
        return any(self._names[slot] & names for names in others)

    def _take_from_another_answer(self, slot: int) -> bool:
        """Several answers may have been written in one cell."""
        for other, text in self.answers.items():
            if other != slot and self._defines(self.found[other], slot) and not self._is_its_helper(text, slot):
                self.answers[slot] = text
                self.found.setdefault(slot, self.found[other])
                self._note("moved", slot)
                return True
        return False

    def _is_its_helper(self, answer: str, slot: int) -> bool:
        """The answer calls a function that has this exercise's name, but other parameters."""
        asked, written = parameter_counts(self._slots[slot].source), parameter_counts(answer)
        return any(written[name] != asked[name] for name in asked.keys() & written.keys() & global_names(answer))

    def _by_place(self, slot: int, nearby: list[int]) -> list[int]:
        """With no name to go by: the untouched stub, the cell's id, or what stands between its two neighbours."""
        if known := self._same_text(slot, nearby) or self._same_id(slot):
            return known
        if slot - 1 in self.found and slot + 1 in self.found:
            return [index for index in nearby if not self._answers_anything(index)]
        return []

    def _search_the_prose(self, slot: int) -> None:
        if slot in self.answers and not self._is_only_commented(slot):
            self._keep_code_under_the_question(slot)
        elif not is_grade(self._slots[slot]):
            self._find_code_in_prose(slot)
        elif slot not in self.answers:
            self._find_written_answer(slot)

    def _find_code_in_prose(self, slot: int) -> None:
        """An answer typed into a new cell that was then made Markdown, or into a cell of prose."""
        if self._slots[slot].cell_type != "code":
            return
        for index in sorted(self.own, reverse=True):
            cell = self.cells[index]
            if cell.kind != "code" and self._names[slot] & bound_names(code_in(cell.source)):
                self.cells[index] = replace(cell, source=code_in(cell.source))
                self._take(slot, index)
                return
        for below in range(1, slot + 1):  # or typed under the question, in its own cell
            for typed in map(code_in, self._added_to_the_question(below)):
                if self._names[slot] & bound_names(typed):
                    self.answers[slot] = typed
                    self._note("moved", slot)

    def _keep_code_under_the_question(self, slot: int) -> None:
        """As a Markdown cell of the student's, which is tried if the answer in its own cell fails."""
        for below in range(1, slot + 1):
            for typed in self._added_to_the_question(below):
                if self._names[slot] & defined_names(code_in(typed)):
                    index = self.found[below - 1]
                    self.cells[index] = replace(self.cells[index], source=typed)
                    self.own.add(index)

    def _find_written_answer(self, slot: int) -> None:
        """The placeholder is untouched, but there is text in new cells next to it, or in the question's own cell."""
        if slot not in self.found:
            return
        first = last = self.found[slot]
        while first - 1 in self.own:
            first -= 1
        while last + 1 in self.own:
            last += 1
        beside = [index for index in range(first, last + 1) if self._texts[index] not in self._blanks]
        texts = [*self._added_to_the_question(slot), *(self.cells[index].source for index in beside)]
        if texts:
            self.answers[slot] = "\n\n".join(texts)
            self.own -= set(self._same_kind(slot, beside))
            self._note("moved", slot)

    def _added_to_the_question(self, slot: int) -> list[str]:
        question = slot - 1
        if question not in self.found or question in self._names or self._slots[question].cell_type != "markdown":
            return []
        theirs = self._texts[self.found[question]]
        added = theirs.removeprefix(self._released[question]).strip()
        return [added] if added and added != theirs else []

    def _is_unknown(self, cell: Cell) -> bool:
        return bool(cell.grade_id) and cell.grade_id not in self._ids

    def _check_it_is_this_assignment(self) -> None:
        unknown = list(filter(self._is_unknown, self.cells))
        tests = sum(is_test(self._slots[slot]) for slot in self.found)
        answers = sum(map(self._recognised, self._names.keys() & self.found.keys()))
        known, foreign = max(tests, answers), sum(cell.is_test for cell in unknown)
        if self._names and (not known or foreign > 2 * known):
            raise Unreadable("not a notebook of this assignment: its exercises are not in it")
        self.notes += [Note("older", cell.grade_id) for cell in unknown]

    def _drop_leftovers(self) -> None:
        """A leftover stub would undo the answer above it. Nor are repeated prose and old tests the student's own."""
        ours = self._blanks | {text for text, count in Counter(self._released).items() if count > 1}
        for index, cell in enumerate(self.cells):
            if self._texts[index] in ours or (cell.is_test and self._is_unknown(cell)):
                self.own.discard(index)

    def _note_what_is_missing_or_out_of_order(self) -> None:
        for slot, name in enumerate(self._ids):
            if name and slot not in self.found:
                self._note("no answer" if slot in self._names else "restored", slot)
        order = [self.found[slot] for slot in sorted(self.found) if self._marked(slot)]
        if order != sorted(order) and not any(note.kind == "moved" for note in self.notes):
            self.notes.append(Note("reordered"))

    def _recognised(self, slot: int) -> bool:
        return bool(self._marked(slot)) or self._defines(self.found[slot], slot)

    @property
    def pictures(self) -> Pictures:
        return {name: picture for cell in self.cells for name, picture in cell.pictures.items()}

    def place(self, index: int) -> int:
        """The slot before which an added cell goes: the earliest that either of its neighbours asks for."""
        slots = {found: slot for slot, found in sorted(self.found.items(), reverse=True)}
        before = max((i for i in slots if i < index), default=None)
        after = min((i for i in slots if i >= index), default=None)
        return min(0 if before is None else slots[before] + 1, len(self._slots) if after is None else slots[after])
