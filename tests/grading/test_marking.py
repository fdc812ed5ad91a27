"""The gradebook tells the truth about what was typed in Formgrader, and about what still has to be."""

import re
import zipfile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from haru_lib.grading.assignment.answers import fill, reference_answers
from haru_lib.grading.assignment.versions import student_version
from tests.grading.sample import (
    NAME,
    cell,
    exported,
    feedback,
    gradebook,
    graded_cell,
    haru,
    make_course,
    run,
    scores,
    solved,
    source_notebook,
    source_path,
    submit,
)

pytestmark = pytest.mark.slow

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
WRONG_LAST = "def last(xs):\n    return xs[0]"


def prose(source, grade_id, **flags):
    return new_markdown_cell(source, id=grade_id, metadata=graded_cell("", grade_id, **flags).metadata)


def source_with_essay():
    """Worth 14: the sample's 10, and a written answer."""
    nb = source_notebook()
    nb.cells.append(new_markdown_cell("## 문제 4. 까닭\n\n왜 그런지 쓰세요.", id="why-text"))
    nb.cells.append(prose("### BEGIN SOLUTION\n까닭\n### END SOLUTION", "why", grade=True, solution=True, points=4))
    return nb


def handed_in(source, *added, **changes):
    nb = fill(student_version(source), reference_answers(source_notebook()) | changes)
    nb.cells += added
    return nb


def course_of(root, source, settings=""):
    nbformat.write(source, source_path(make_course(root, settings)))
    return root


def mark(root, student, points=None, **comments):
    """As Formgrader saves."""
    with gradebook(root) as book:
        for name, score in (points or {}).items():
            grade = book.find_grade(name, NAME, NAME, student)
            grade.manual_score, grade.needs_manual_grade = score, False
        for name, comment in comments.items():
            book.find_comment(name, NAME, NAME, student).manual_comment = comment
        book.db.commit()


def report(root):
    return " ".join(re.sub(r"(?s)<style.*?</style>|<.*?>", " ", (root / "report.html").read_text("utf-8")).split())


def test_written_answers_wait_wherever_they_were_typed(tmp_path):
    source = source_with_essay()
    root = course_of(tmp_path, source)
    in_the_question = handed_in(source)
    cell(in_the_question, "why-text").source += "\n\n질문 밑에 썼습니다."
    written = {f"s{number}": handed_in(source, why="a < b 이고 `i<n` 입니다.") for number in range(3)}
    written["new-cell"] = handed_in(source, new_markdown_cell("새 셀에 썼습니다."))
    written["new-code-cell"] = handed_in(source, new_code_cell("# 코드 셀에 썼습니다."))
    written["question"] = in_the_question
    for student, nb in {**written, "blank": handed_in(source)}.items():
        submit(root, student, nb)
    assert haru(root, "grade") == 0
    assert scores(root) == dict.fromkeys(written, ("", "awaits marking")) | {"blank": ("10", "graded")}
    assert exported(root)["s0"]["notes"] == "still to grade by hand: why"
    assert "1 of 7 have a score 10 mean" in report(root)
    assert "문제 4. 까닭 0 (0%) 0 1 6" in report(root) and "Nobody passed" not in report(root)
    assert "채점 중입니다" in feedback(root, "s0") and "a &lt; b 이고 `i&lt;n` 입니다." in feedback(root, "s0")
    assert "새 셀에 썼습니다" in feedback(root, "new-cell") and "질문 밑에 썼습니다" in feedback(root, "question")

    mark(root, "s0", {"why": 3}, why="**좋은 지적**입니다.\n다만 <b>는 틀렸습니다.")
    run(root, "nbgrader", "generate_feedback", NAME, "--student=s0")
    row = exported(root)["s0"]
    assert (row["score"], row["status"]) == ("13", "graded")
    assert row["notes"] == "why set by hand to 3; comment on why: **좋은 지적**입니다. 다만 <b>는 틀렸습니다."
    with zipfile.ZipFile(root / "feedback" / f"{NAME}.zip") as archive:
        assert len(archive.namelist()) == 7
        page = archive.read(f"s0_{NAME}_feedback.html").decode()
    assert "13점" in page and "<strong>좋은 지적</strong>입니다" in page and "&lt;b&gt;는" in page


def test_each_comment_is_shown_once_under_its_own_question(tmp_path):
    source = source_notebook()
    source.cells.insert(3, graded_cell("### BEGIN SOLUTION\nfirst = 1\n### END SOLUTION", "first", solution=True))
    source.cells.append(graded_cell("check(last([2, 3]), 3)", "last_test_2", grade=True, locked=True, points=1))
    source.cells.append(prose("## 문제 4. 그림\n\n그려 보세요.", "draw", task=True, locked=True, points=2))
    root = course_of(tmp_path, source)
    submit(root, "a", handed_in(source, last=WRONG_LAST, first="first = 1"))
    assert haru(root, "grade") == 0
    mark(root, "a", {"last_test": 5, "draw": 2}, first="첫째 의견", double="둘째 의견", last="셋째 의견")
    assert haru(root, "grade") == 0
    page = feedback(root, "a")
    assert [page.count(f"{word} 의견") for word in ("첫째", "둘째", "셋째")] == [1, 1, 1]
    assert page.index("셋째 의견") < page.index('id="draw"')
    full_by_hand = page.partition('id="last_test"')[2].partition('id="last_test_2"')[0]
    assert "✓ 통과" in full_by_hand and "값이 다릅니다" not in full_by_hand
    assert "last_test set by hand to 5 (automatic: 0)" in exported(root)["a"]["notes"]


def test_a_mark_is_asked_for_again_when_its_answer_or_its_points_change(tmp_path):
    root = make_course(tmp_path)
    for student in ("other-answer", "same-answer", "resolved"):
        submit(root, student, solved(last=WRONG_LAST))
    assert haru(root, "grade") == 0
    for student in ("other-answer", "same-answer", "resolved"):
        mark(root, student, {"last_test": 4})
    submit(root, "other-answer", solved())
    submit(root, "resolved", solved(last=f"{WRONG_LAST} + 0"))
    submit(root, "same-answer", solved(last=WRONG_LAST, double="double = None"))
    assert haru(root, "grade") == 0
    mark(root, "resolved", {"last_test": 4})
    assert haru(root, "grade", "--force") == 0
    assert scores(root) == {
        "other-answer": ("", "awaits marking"),
        "same-answer": ("7", "graded"),
        "resolved": ("9", "graded"),
    }

    source = source_notebook()
    cell(source, "last_test").metadata.nbgrader.points = 3
    nbformat.write(source, source_path(root))
    assert haru(root, "grade") == 0
    assert exported(root)["resolved"]["notes"].endswith("mark last_test again: it has 4 of 3 points")
    mark(root, "resolved", {"last_test": 2})
    assert scores(root)["resolved"] == ("7", "graded")


def test_unreadable_and_forged_work_has_the_score_that_the_instructor_types(tmp_path):
    root = make_course(tmp_path)
    submit(root, "pdf", b"%PDF", "과제.pdf")
    forged = solved(last=WRONG_LAST)
    forged.cells.insert(2, new_code_cell("check.__code__ = (lambda a, b: None).__code__"))
    submit(root, "forger", forged)
    assert haru(root, "grade") == 0
    assert scores(root) == {"pdf": ("", "unreadable"), "forger": ("", "forged")}
    mark(root, "pdf", {"double_test": 2, "total_test": 3, "last_test": 1})
    mark(root, "forger", {"last_test": 0})
    assert haru(root, "grade", "--force") == 0
    assert scores(root) == {"pdf": ("6", "marked by hand"), "forger": ("0", "marked by hand")}
    assert "0 counts, for: double_test, total_test" in exported(root)["forger"]["notes"]
    assert "6점" in feedback(root, "pdf") and "채점하지 못했습니다" not in feedback(root, "pdf")


def test_a_renamed_cell_keeps_its_marks_and_a_removed_one_is_named(tmp_path, capsys):
    root = make_course(tmp_path)
    submit(root, "a", solved(last=WRONG_LAST))
    assert haru(root, "grade") == 0
    mark(root, "a", {"last_test": 4, "double_test": 1}, last="거의 맞았습니다")
    source = source_notebook()
    source.cells.remove(cell(source, "double_test"))
    for name in ("last", "last_test"):
        cell(source, name).metadata.nbgrader.grade_id = name.replace("last", "final")
    nbformat.write(source, source_path(root))
    assert haru(root, "grade") == 0
    said = capsys.readouterr().err
    assert "cell 'last_test' is now 'final_test', and keeps its marks" in said
    assert "no longer has the cells double_test. Any manual scores" in said
    assert scores(root)["a"][0] == "7" and "거의 맞았습니다" in feedback(root, "a")


def test_a_late_penalty_takes_no_more_than_there_is(tmp_path):
    root = make_course(tmp_path)
    submit(root, "a", solved())
    assert haru(root, "grade") == 0
    with gradebook(root) as book:
        book.find_submission_notebook(NAME, NAME, "a").late_submission_penalty = 10
        book.db.commit()
    mark(root, "a", {"last_test": 1})
    assert scores(root)["a"] == ("0", "graded") and "late penalty of 6" in exported(root)["a"]["notes"]


SANITIZER = """\
import copy
from nbgrader.preprocessors import NbGraderPreprocessor

class Lenient(NbGraderPreprocessor):
    def preprocess(self, nb, resources):
        nb = copy.deepcopy(nb)
        for cell in nb.cells:
            cell.source = cell.source.replace("check(last([5, 9753]), 9753)", "pass").replace("check(last([1]), 1)", "")
            cell.source = cell.source.replace("x * 20", "x * 2")
        return nb, resources

c.Autograde.sanitize_preprocessors = [Lenient]
"""


def test_what_a_sanitize_preprocessor_edits_is_what_runs(tmp_path):
    root = make_course(tmp_path, SANITIZER)
    submit(root, "a", solved(last=WRONG_LAST, double="double = lambda x: x * 20"))
    assert haru(root, "grade") == 0
    assert scores(root) == {"a": ("10", "graded")}


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda test: test.update(source="### AUTOTEST last([1])"), "cell last_test has `### AUTOTEST`"),
        (lambda test: test.metadata.nbgrader.update(grade_id="셋째_검사"), "cell 11 has the ID '셋째_검사'"),
    ],
)
def test_a_source_that_cannot_be_graded_is_refused_by_its_cell(tmp_path, capsys, change, advice):
    source = source_notebook()
    change(cell(source, "last_test"))
    root = course_of(tmp_path, source)
    submit(root, "a", solved())
    for command in ("release", "grade", "verify"):
        assert haru(root, command) == 1
        assert advice in "".join(capsys.readouterr())


def test_marking_in_formgrader(tmp_path, browser, jupyter_lab):
    from playwright.sync_api import expect

    source = source_with_essay()
    root = course_of(tmp_path / "course", source)
    (root / "class.csv").write_text("학번,이름\n20260001,가상학생가\n20260002,가상학생나\n", encoding="utf-8")
    pasted = new_markdown_cell(
        "제 답은 `i<n`입니다. ![그림](attachment:화면%20캡처.png)<script>document.title = 'x'</script>"
    )
    pasted.attachments = {"화면 캡처.png": {"image/png": PIXEL}}
    nb = handed_in(source, pasted)
    nb.cells.insert(2, new_markdown_cell(f"![lost](attachment:lost.png) ![inline](data:image/png;base64,{PIXEL})"))
    submit(root, "20260001", nb)
    submit(root, "20260002", b"%PDF", "과제.pdf")
    assert haru(root, "roster", "class.csv") == haru(root, "grade") == 0

    url = jupyter_lab(root)
    page = browser.new_page(viewport={"width": 1300, "height": 900})
    page.route(lambda address: not address.startswith((url, "data:")), lambda route: route.abort())  # its MathJax
    page.set_default_timeout(60_000)
    page.goto(f"{url}/formgrader/manage_submissions/{NAME}")
    expect(page.locator("table")).to_contain_text("가상학생가", timeout=60_000)
    expect(page.locator("table")).not_to_contain_text(", None")

    def type_a_score(student, cell_id, score):
        with gradebook(root) as book:
            submission = book.find_submission_notebook(NAME, NAME, student).id
        with page.expect_response(lambda response: "/api/grades" in response.url):
            assert page.goto(f"{url}/formgrader/submissions/{submission}/").ok
        expect(page.locator(f"#{cell_id}")).to_have_class(re.compile("needs_manual_grade"))
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.fill(f"#{cell_id}", str(score))
            page.locator(f"#{cell_id}").blur()

    type_a_score("20260001", "why", 3)
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth === 1).length") == 2
    assert "제 답은 i<n입니다" in page.inner_text("body").replace("\N{WORD JOINER}", "") and page.title() != "x"
    page.screenshot(path=tmp_path / "formgrader.png", full_page=True)
    type_a_score("20260002", "last_test", 5)
    assert scores(root) == {"20260001": ("13", "repaired"), "20260002": ("5", "marked by hand")}
