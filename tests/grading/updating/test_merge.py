"""Whatever the instructor and the student did to a notebook, the result has the correction and all that was typed."""

import copy
import json

import nbformat
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell

from haru_lib.grading.assignment.versions import student_version
from haru_lib.grading.updating import cells
from haru_lib.grading.updating.merge import MY_VERSION, NEW_STARTER, History, Merge, is_behind
from tests.grading.sample import blank, cell, source_notebook

BLANK = blank()
GIVEN = cells.fingerprints(BLANK)


def plain(nb):
    return json.loads(json.dumps(nb))


def merged(mine, new, known=GIVEN):
    merge = Merge(plain(mine), plain(new), History(known, known))
    nb = nbformat.from_dict(merge.notebook)
    nbformat.validate(nb)
    return merge, nb


def corrected(**replacements):
    nb = source_notebook()
    for name, (old, new) in replacements.items():
        cell(nb, name).source = cell(nb, name).source.replace(old, new)
    return student_version(nb)


def test_an_answer_stays_in_its_cell_under_a_notice_of_the_new_starter():
    mine = blank()
    cell(mine, "double").source = "def double(x):\n    return x + x"
    merge, nb = merged(mine, corrected(double=("double(x)", "double(x, y=0)"), last=("last(xs)", "last(items)")))
    notice = nb.cells[nb.cells.index(cell(nb, "double")) - 1].source
    assert NEW_STARTER in notice and "double(x, y=0)" in notice
    assert cell(nb, "double").source == cell(mine, "double").source
    assert "last(items)" in cell(nb, "last").source
    assert (merge.conflicts, merge.corrected[1:]) == (["문제 1. double 만들기"], ["문제 3. last 만들기"])


def test_a_given_cell_that_both_changed_is_corrected_and_the_students_does_not_run():
    mine = blank()
    cell(mine, "double_test").source += "\nprint('```')"
    _, nb = merged(mine, corrected(double_test=("(2), 4", "(3), 6")))
    notice = nb.cells[nb.cells.index(cell(nb, "double_test")) + 1]
    assert cell(nb, "double_test").source == "check(double(3), 6)"
    assert notice.cell_type == "markdown"
    assert f"{MY_VERSION}\n\n``````python\n{cell(mine, 'double_test').source}\n``````" in notice.source


def test_the_answer_to_a_removed_exercise_stays_as_a_plain_cell():
    mine, new = blank(), blank()
    cell(mine, "last").source = "last = max"
    del new.cells[-3:]
    merge, nb = merged(mine, new)
    assert (nb.cells[-1].source, nb.cells[-1].metadata, len(nb.cells)) == ("last = max", {}, len(new.cells) + 1)
    assert merge.orphans


def test_without_a_record_nbgraders_checksum_tells_what_is_untouched():
    new = corrected(double=("double(x)", "double(n)"), double_test=("(2), 4", "(3), 6"))
    assert merged(blank(), new, known=set())[1].cells == new.cells


def test_new_cell_ids_double_nothing():
    new = blank()
    cell(new, "title").source = "# 고친 제목"
    for each in new.cells:
        each.id += "-2"
    assert merged(blank(), new)[1].cells == new.cells


STEPS = st.lists(st.tuples(st.sampled_from(["edit", "add", "delete", "move", "copy"]), st.integers(0, 99)), max_size=6)


def changed(steps, who):
    nb = copy.deepcopy(BLANK)
    for number, (step, at) in enumerate(steps):
        at %= len(nb.cells)
        if step == "edit":
            nb.cells[at].source += f"\n<{who} {number}>"
            if who == "instructor" and "nbgrader" in nb.cells[at].metadata:
                nb.cells[at].metadata.nbgrader.checksum = f"new{number}"
        elif step == "add":
            nb.cells.insert(at, (new_code_cell, new_markdown_cell)[at % 2](f"<{who} {number}>", id=f"{who}{number}"))
        elif step == "delete":
            del nb.cells[at]
        elif step == "move":
            nb.cells.append(nb.cells.pop(at))
        elif who == "student":
            nb.cells.insert(at, nbformat.from_dict(plain(nb.cells[at]) | {"id": f"copy{number}"}))
    return nb


@given(STEPS, STEPS)
def test_nothing_typed_is_lost_and_a_second_start_finds_nothing_to_do(students, instructors):
    mine, new = changed(students, "student"), changed(instructors, "instructor")
    merge, nb = merged(mine, new)
    result = "\n".join(each.source for each in nb.cells)
    typed = [each.source for each in mine.cells if "<student" in each.source]
    corrections = [each.source for each in new.cells if "<instructor" in each.source]
    assert [text for text in typed + corrections if text not in result] == []
    ids = [each.id for each in new.cells]
    assert [each.id for each in nb.cells if each.id in ids] == ids
    now = cells.fingerprints(new)
    assert not is_behind(merge.notebook, plain(new), History(now, now | GIVEN))
