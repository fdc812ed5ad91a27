"""Slips in term.toml that no single value shows: names that the course lacks, and values that contradict each other."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from haru_lib.grading.term.rules import Letters, Term

Key = tuple[str | int, ...]


class Slip(NamedTuple):
    key: Key
    cause: str


def did_you_mean(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"; did you mean {close[0]}?" if close else ""


def contradictions(term: Term) -> Iterator[Slip]:
    yield from _in_dates(term)
    yield from _in_extensions(term)
    if term.letters:
        yield from _in_letters(term.letters)
    memberships = Counter(student for students in term.sections.values() for student in set(students))
    for section, students in term.sections.items():
        for student in students:
            if memberships[student] > 1:
                yield Slip(("sections", section), f"{student} is in two sections")
    counted = sum(rules.weight != 0 for rules in term.assignments.values())
    if term.total.drop_lowest and term.total.drop_lowest >= counted:
        yield Slip(("total", "drop_lowest"), f"that would drop all of the {counted} assignments")


def _in_dates(term: Term) -> Iterator[Slip]:
    for name, rules in term.assignments.items():
        dues = {("sections", section, "due"): dates.due for section, dates in rules.sections.items()}
        if rules.sections and not rules.due:
            yield Slip(("assignments", name), "give it a due time, for the sections that have none of their own")
        for key, due in [(("due",), rules.due), *dues.items()]:
            if due and rules.opens and due <= rules.opens:
                yield Slip(("assignments", name, *key), "it is due before it opens")


def _in_extensions(term: Term) -> Iterator[Slip]:
    for student, extensions in term.extensions.items():
        for name, until in extensions.items():
            rules = term.rules(name)
            if rules.due is None:
                yield Slip(("extensions", student, name), f"[assignments.{name}] has no due time to extend")
            elif until < min([rules.due, *(dates.due for dates in rules.sections.values())]):
                yield Slip(("extensions", student, name), f"it ends before the due time, {rules.due:%Y-%m-%d %H:%M}")


def _in_letters(letters: Letters) -> Iterator[Slip]:
    if bool(letters.cutoffs) == bool(letters.quota):
        yield Slip(("letters",), "give either cutoffs or quota")
    cutoffs = list(letters.cutoffs.values())
    if len(set(cutoffs)) < len(cutoffs):
        yield Slip(("letters", "cutoffs"), "two letters have the same cut-off")
    if letters.quota and round(sum(letters.quota.values()), 6) != 100:
        yield Slip(("letters", "quota"), f"the shares add up to {sum(letters.quota.values()):g}, not 100")


def unknown_assignments(term: Term, known: Collection[str]) -> Iterator[Slip]:
    named: list[tuple[Key, str]] = [(("assignments", name), name) for name in term.assignments]
    named += [(("extensions", student, name), name) for student, names in term.extensions.items() for name in names]
    named += [(("excused", student), name) for student, names in term.excused.items() for name in names]
    for key, name in named:
        if name not in known:
            yield Slip(key, f"source/ has no assignment {name}{did_you_mean(name, known)}")


def unknown_people(term: Term, students: Collection[str], sections: Collection[str]) -> Iterator[Slip]:
    """A mistyped id would quietly cost a student their extension."""
    tables = {"extensions": [*term.extensions], "excused": [*term.excused], "withdrawn": [*term.withdrawn]}
    named: list[tuple[Key, str]] = [((table, student), student) for table, ids in tables.items() for student in ids]
    named += [(("sections", section), student) for section, ids in term.sections.items() for student in ids]
    for key, student in named:
        if student not in students:
            yield Slip(key, f"{student} is not on the roster and has handed nothing in")
    known = {*sections, *term.sections} - {""}
    for name, rules in term.assignments.items():
        for section in rules.sections.keys() - known:
            listed = ", ".join(sorted(known)) or "none"
            yield Slip(("assignments", name, "sections", section), f"nobody is in that section; the sections: {listed}")
