"""Totals and letters, on made-up standings."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from haru_lib.grading.notes import Note
from haru_lib.grading.reports.standing import Standing
from haru_lib.grading.reports.term.sheet import Sheet
from haru_lib.grading.reports.term.trends import lasting_misconceptions, signs_of_falling_behind
from haru_lib.grading.results import Failure, Result
from haru_lib.grading.term import Term

MISSING, WAITING, EXCUSED = "missing", "not graded", "excused"
EXERCISE = SimpleNamespace(id="q", points=20)


def standing(student, score):
    section = student[0] if len(student) > 1 else ""
    if isinstance(score, str):
        note = Note(MISSING if score == EXCUSED else score)
        return Standing(student, "", Result([note]), section=section, exemption=score if score == EXCUSED else "")
    return Standing(student, "", Result([]), points={"q": score}, section=section)


def sheet(scores, weights=(), fixed=(), **rules):
    """Each assignment is out of 20."""
    names = [f"ps{number}" for number in range(len(next(iter(scores.values()))))]
    assignments = {f"ps{it}": {"weight": weight, "droppable": it not in fixed} for it, weight in enumerate(weights)}
    term = Term.model_validate({"version": 1, "timezone": "UTC", "assignments": assignments, **rules})
    tables = [
        (
            SimpleNamespace(name=name, max_score=20, exercises=[EXERCISE]),
            [standing(student, row[week]) for student, row in scores.items()],
        )
        for week, name in enumerate(names)
    ]
    return Sheet.of(SimpleNamespace(term=term), tables)


def totals(*args, **kwargs):
    return [record.total for record in sheet(*args, **kwargs).records]


def letters(scores, **rule):
    return [it.letter for it in sheet({name: [score] for name, score in scores.items()}, letters=rule).records]


def test_the_total_is_a_weighted_mean_with_its_working():
    found = sheet({"a": [18, 15], "b": [MISSING, 20], "c": [EXCUSED, 10], "d": [WAITING, 20]}, [10, 30])
    assert [(it.total, found.status(it)) for it in found.records] == [
        *[(78.75, "final"), (75, "final"), (50, "final")],
        (None, "incomplete"),
    ]
    assert found.records[0].working == "(10 × 18/20 + 30 × 15/20) ÷ 40 × 100"


def test_what_is_not_counted_is_said():
    found = sheet({"a": [20, 0]}, [10, None, 30])
    assert (found.records[0].total, found.status(found.records[0])) == (100, "so far")
    assert list(found.remarks()) == ["Totals are so far: not counted yet are ps2.", "No weight, so not counted: ps1."]


def test_a_half_is_rounded_up():
    assert totals({"a": [17.999]}) == [90]
    assert totals({"a": [0.201]}) == [1.01]


@pytest.mark.parametrize(
    ("scores", "weights", "fixed", "total"),
    [
        ([20, MISSING, 10], [1, 1, 1], [], 75),
        ([20, EXCUSED, 10], [1, 1, 1], [], 100),  # an excuse does not use up the drop
        ([10, 10, 20], [1, 3, 1], [], 75),  # of two alike, the heavier
        ([20, 16, 0], [1, 1, 1], [2], 60),  # dropping 16 would lower it
        ([4, EXCUSED, EXCUSED], [1, 1, 1], [], 20),
    ],
)
def test_dropping_the_lowest(scores, weights, fixed, total):
    assert totals({"a": scores}, weights, fixed, total={"drop_lowest": 1}) == [total]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9)), min_size=3, max_size=6), st.integers(1, 2))
def test_a_drop_never_lowers_a_total_and_the_working_gives_it(rows, drops):
    scores, weights = zip(*rows, strict=True)
    (record,) = sheet({"a": scores}, weights, [0], total={"drop_lowest": drops}).records
    assert record.total >= totals({"a": scores}, weights)[0]
    assert eval(record.working.replace("×", "*").replace("÷", "/")) == pytest.approx(record.total, abs=0.00501)


def test_cutoffs_follow_the_total_as_shown():
    scores = {"a": 17.9991, "b": 17.998, "c": 11.9, "d": WAITING}
    assert letters(scores, cutoffs={"B": 60, "A": 90}) == ["A", "B", "F", ""]


def test_a_quota_is_a_ceiling_and_equal_totals_get_one_letter():
    quota, scores = (
        {"A": 30, "B": 40, "C": 30},
        dict(zip("abcdefghij", [20, 19, 18, 18, 16, 15, 14, 13, 12, 2], strict=True)),
    )
    assert "".join(letters(scores, quota=quota)) == "AABBBBBCCC"
    assert "".join(letters(scores, quota=quota, ties="up", fail_below=40)) == "AAAABBBCCF"


def test_a_quota_waits_for_everyone_in_its_group():
    scores = {"1a": 20, "1b": 10, "2a": 9, "2b": 8, "3a": 20, "3b": WAITING}
    assert letters(scores, quota={"A": 50, "B": 50}, within="section") == ["A", "B", "A", "B", "", ""]
    assert set(letters(scores, quota={"A": 50, "B": 50})) == {""}


def test_signs_of_falling_behind():
    scores = {"a": [20, 20, 19], "b": [20, 20, MISSING], "c": [20, 14, 14], "d": [9, 9, 9], "e": [20, EXCUSED, WAITING]}
    assert [list(signs_of_falling_behind(record)) for record in sheet(scores).records] == [
        [],
        ["missing ps2", "fell from 100% to 50% in the last 2"],
        ["fell from 100% to 70% in the last 2"],
        ["averages 45%"],
        [],
    ]


def test_a_misconception_lasts_only_in_the_same_student():
    found = sheet({"a": [0, 0], "b": [0, 0], "c": [0, 20]})
    made = {"a": ["input-mutated"] * 2, "b": ["cut-mid-turn", "input-mutated"], "c": ["cut-mid-turn"] * 2}
    for record in found.records:
        for item, name in zip(record.items, made[record.student], strict=True):
            item.standing.result.failures["q"] = Failure("", misconception=name)
    (lasting,) = lasting_misconceptions(found.records)
    assert (lasting.failure.misconception, lasting.students, lasting.counts) == (
        "input-mutated",
        ["a"],
        {"ps0": 1, "ps1": 2},
    )
