"""The class report shows shared work, and leaves honest work alone."""

import json
import random
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from haru_lib.grading.assignment import Assignment
from haru_lib.grading.course import Course
from haru_lib.grading.reports import pages
from haru_lib.grading.reports.copying import findings
from haru_lib.grading.reports.standing import Standing
from haru_lib.grading.results import Result
from tests.grading import sample
from tests.grading.sample import NAME

HONEST = {
    "double": ["return 2 * x", "return x + x", "y = x * 2\n    return y"],
    "total": ["return sum(xs)", "s = 0\n    for x in xs:\n        s += x\n    return s"],
    "last": ["return xs[-1]", "return xs[len(xs) - 1]", "return list(reversed(xs))[0]"],
}
ODD = {
    "double": """\
def double(x):
    halves = divmod(abs(x) * 4, 2)
    if halves[1] != 0 or x is None:
        raise ArithmeticError(repr(halves))
    direction = -1 if x < 0 else +1
    while direction ** 2 > 1:
        direction //= 2
    return [halves[0] * direction for _ in range(3)].pop()""",
    "total": """\
def total(xs):
    pile = sorted(xs, key=abs, reverse=True)
    while len(pile) >= 2:
        pile = [pile[0] + pile[-1]] + pile[1:-1]
        assert isinstance(pile, list) and pile
    try:
        return next(iter(pile))
    except StopIteration:
        return int(False)""",
    "last": """\
def last(xs):
    lookup = {place: thing for place, thing in enumerate(xs, 10)}
    biggest = max(lookup.keys(), default=None)
    for place in set(lookup) - {biggest}:
        del lookup[place]
    if not len(lookup) == 1:
        raise LookupError(biggest)
    return lookup.popitem()[1]""",
}
REMARK = (
    "처음에는 반복문으로 풀었다가 틀려서 조교님께 여쭤보고 부호를 따로 떼어 내는 쪽으로 바꾸었는데 왜 되는지는 "
    "아직도 잘 모르겠고 시험 전에 꼭 다시 볼 것 그리고 빈 리스트가 들어오는 경우는 문제에 없어서 일단 그냥 두었지만 "
    "나중에 시간이 나면 예외를 던지도록 고쳐 보고 친구가 말한 재귀 풀이와 속도도 한번 견주어 보고 싶다"
)


def disguised(answers):
    def disguise(text):
        for number, name in enumerate(["halves", "direction", "pile", "lookup", "place", "thing", "biggest"]):
            text = text.replace(name, f"v{number}")
        lines = text.replace(", ", ",\n            ").replace("for v4,\n            ", "for v4, ").split("\n")
        return "\n".join([lines[0], "    # my own work", "    unused = 0", *lines[1:]])

    return {name: disguise(text) for name, text in answers.items()}


class Class:
    def __init__(self, root):
        self.root = sample.make_course(root)
        self.source = sample.source_notebook()

    @property
    def assignment(self):
        nbformat.write(self.source, sample.source_path(self.root))
        return Assignment(Course.open(self.root), NAME)

    def table(self, size, planted):
        chance = random.Random(0)
        works = dict(planted)
        for number in range(size - len(planted)):
            works[f"honest{number}"] = {
                name: f"def {name}({'x' if name == 'double' else 'xs'}):\n    {chance.choice(bodies)}"
                for name, bodies in HONEST.items()
            }
        return [Standing(student, "", Result([], answers=answers)) for student, answers in works.items()]

    def find(self, size=30, **planted):
        return findings.find_shared_work(self.assignment, self.table(size, planted))

    def groups(self, size=30, **planted):
        return [[work.student for work in group.members] for group in self.find(size, **planted).groups]

    def page(self, size=30, **planted):
        pages.write_report(self.root / "report.html", [(self.assignment, self.table(size, planted))])
        return (self.root / "report.html").read_text(encoding="utf-8")

    def add_cells(self, student, kind, *texts):
        cells = [{"cell_type": kind, "metadata": {"haru_added": True}, "source": text} for text in texts]
        path = self.root / "autograded" / student / NAME / f"{NAME}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({"cells": cells}), encoding="utf-8")


@pytest.fixture
def course(tmp_path):
    return Class(tmp_path)


@pytest.mark.parametrize("size", [0, 1, 2, 5, 20, 300])
def test_an_honest_class_is_left_alone(course, size):
    assert "Nothing stands out" in course.page(size)


@pytest.mark.parametrize("size", [2, 5, 20, 300])
def test_a_copy_is_found(course, size):
    assert course.groups(size, a=ODD, b=ODD) == [["a", "b"]]


def test_other_names_layout_comments_and_a_new_line_hide_nothing(course):
    assert course.groups(100, a=ODD, b=disguised(ODD)) == [["a", "b"]]


def test_one_short_rare_answer_is_a_coincidence(course):
    answers = {"total": "def total(xs):\n    return xs[0] + total(xs[1:]) if xs else 0"}
    assert course.groups(300, a=answers, b=answers) == []


def test_a_ring_is_one_group(course):
    (group,) = course.find(100, a=ODD, b=ODD, c=ODD, d=ODD, e=ODD).groups
    assert ([work.student for work in group.members], len(group.comparisons)) == (list("abcde"), 3)


def test_what_much_of_the_class_wrote_is_not_rare(course):
    assert course.groups(30, **{f"s{number}": ODD for number in range(10)}) == []


@pytest.mark.parametrize("place", ["starter", "hint", "lesson", "bank"])
def test_what_was_given_is_not_rare(course, place):
    text = "\n".join(ODD.values())
    if place == "starter":
        course.source.cells.append(new_code_cell(text))
    elif place == "hint":
        course.source.cells.append(new_markdown_cell(f"<details>\n\n```python\n{text}\n```\n</details>"))
    elif place == "lesson":
        (course.root / "course").mkdir()
        nbformat.write(new_notebook(cells=[new_code_cell(text)]), course.root / "course" / "01_sums.ipynb")
    else:
        bank = f"version = 2\n[[answer]]\nexercise = 'last'\nverdict = 'right'\ncode = '''{text}'''"
        (course.root / "source" / f"{NAME}.answers.toml").write_text(bank, encoding="utf-8")
    assert course.groups(a=ODD, b=ODD) == []


def test_code_moved_to_an_added_cell_is_found(course):
    course.add_cells("b", "code", *ODD.values())
    assert course.groups(a=ODD, b={"last": "pass"}) == [["a", "b"]]


def test_a_comment_is_found_though_wrapped_anew(course):
    wrapped = REMARK.replace("고 ", "고\n# ")
    assert course.groups(a={"last": f"# {REMARK}"}, b={"last": f"# {wrapped}"}) == [["a", "b"]]


def test_a_written_answer_is_found(course):
    meta = {"grade": True, "solution": True, "locked": False, "schema_version": 3, "grade_id": "why", "points": 1}
    course.source.cells.append(new_markdown_cell("까닭", metadata={"nbgrader": meta}))
    assert course.groups(a={"why": REMARK}, b={"why": f"제 생각에는 {REMARK}"}) == [["a", "b"]]


def test_the_reference_needs_its_wording_or_names(course):
    for name, text in ODD.items():
        sample.cell(course.source, name).source = f"### BEGIN SOLUTION\n{text}\n### END SOLUTION"
    assert course.groups(100, a=disguised(ODD)) == []
    assert course.groups(100, a=ODD) == [["a", ""]]
    assert "only this student of 100 wrote this" in course.page(100, a=ODD)


def test_the_references_names_in_other_code_are_no_copy(course):
    for name, text in ODD.items():
        sample.cell(course.source, name).source = f"### BEGIN SOLUTION\n{text}\n### END SOLUTION"
    assert course.groups(100, a={name: f"{text} or None" for name, text in ODD.items()}) == []


def test_labels_and_keys_in_a_row_are_no_wording(course):
    labels = {"last": "\n".join(f"say({word!r})" for word in REMARK.split())}
    fields = {"last": 'say(f"' + " ".join(f"{{{word}}}" for word in REMARK.split()) + '")'}
    sentence = {"last": f"say({REMARK!r})"}
    assert course.groups(a=labels, b=labels) == course.groups(a=fields, b=sentence) == []
    assert course.groups(a=sentence, b=sentence) == [["a", "b"]]


def test_equal_predictions_are_no_copy_but_their_comments_are(course):
    tables = {name: f"{name} = {dict(enumerate(range(len(name), 900, 7)))}" for name in ODD}
    for name, text in tables.items():
        sample.cell(course.source, name).source = f"### BEGIN SOLUTION\n{text}\n### END SOLUTION"
    assert course.groups(100, a=tables, b=tables) == []
    explained = tables | {"last": f"{tables['last']}\n# {REMARK}"}
    assert course.groups(100, a=explained, b=explained) == [["a", "b"]]


def test_a_bank_of_slips_in_the_reference_does_not_hide_it(course):
    bank = ["version = 2"]
    for name, text in ODD.items():
        sample.cell(course.source, name).source = f"### BEGIN SOLUTION\n{text}\n### END SOLUTION"
        slip = text.replace("return", "return not")
        bank.append(f"[[answer]]\nexercise = '{name}'\nverdict = 'wrong'\nmisconception = 'slip'\ncode = '''{slip}'''")
    (course.root / "source" / f"{NAME}.answers.toml").write_text("\n".join(bank), encoding="utf-8")
    assert course.groups(100, a=ODD) == [["a", ""]]


def test_the_page_marks_the_shared_lines_and_keeps_them_text(course):
    answers = ODD | {"last": ODD["last"] + "  # </td><script>alert(1)</script>\n# \ud800 alone"}
    page = course.page(**{"<b>a": answers, "b": ODD})
    marked = re.findall(r'<tr class="same"><td>\d+</td><td>(.*?)</td>', page)
    assert "    return lookup.popitem()[1]" in marked and "only these 2 of 30 wrote this" in page
    assert "alone" in page and not any("alone" in line for line in marked)
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>a" not in page


@pytest.mark.parametrize(
    "text",
    ["def f(:\n\t  x = '\n )]", "%%time\n!ls $HOME\nx?", '"""open\n' * 3, "\0\r\f\\", "(" * 10**6, "'\\" * 500_000],
    ids=range(6),
)
def test_what_is_not_python_spoils_nothing_else(course, text):
    course.add_cells("a", "code", text)
    answers = ODD | {"last": f"{ODD['last']}\n{text}"}
    assert course.groups(a=answers, b=answers) == [["a", "b"]]
    page = course.page(a=answers, b=answers)
    assert len(page) < 50_000
    assert ("Too long to be compared to the end: a, b." in page) == (len(text) > 10_000)


def test_groups_beyond_the_cap_are_named(course):
    essays = [" ".join(f"w{pair}x{word}" for word in range(80)) for pair in range(findings.MOST_COMPARISONS + 2)]
    planted = {f"{side}{pair}": {"last": f"# {text}"} for pair, text in enumerate(essays) for side in "ab"}
    page = course.page(100, **planted)
    assert page.count('<div class="sides">') == findings.MOST_COMPARISONS
    assert "to keep this page small: 2" in page and "a31 · b31" in page


def varied(*choices, name="v"):
    """Five answers, each written in the chosen one of many ways."""
    return {
        f"q{number}": f"def q{number}({name}):\n    {name}2 = {name}[{choice}] * {number}\n    return {name}2"
        for number, choice in enumerate(choices)
    }


@pytest.fixture
def varied_class():
    """No answer is rare: each has about 17 writers."""
    chance = random.Random(1)
    return {f"s{number}": varied(*(chance.randrange(1, 19) for _ in range(5))) for number in range(300)}


def test_fairly_common_answers_all_alike_are_found_under_other_names(course, varied_class):
    copy = {
        part: text.replace("\n", "\n    debug = False\n    print(other)\n", 1)
        for part, text in varied(1, 2, 3, 4, 5, name="other").items()
    }
    planted = varied_class | {"a": varied(1, 2, 3, 4, 5), "b": copy}
    assert course.groups(len(planted), **planted) == [["a", "b"]]
    assert "The whole answer, apart from names" in course.page(len(planted), **planted)


def test_fairly_common_answers_partly_alike_are_a_coincidence(course, varied_class):
    planted = varied_class | {"a": varied(1, 2, 3, 4, 5), "b": varied(1, 2, 3, 4, 6)}
    assert course.groups(len(planted), **planted) == []


def test_the_same_common_answers_are_listed_only_with_words_that_nobody_else_wrote(course):
    def common(remark, total=HONEST["total"][0]):
        return {
            "double": f"def double(x):\n    return 2 * x  # {remark}",
            "total": f"def total(xs):\n    {total}",
            "last": "def last(xs):\n    return xs[-1]",
        }

    own = "믿는 글 모아두는 바구니 같은 것임"
    assert course.groups(a=common(own), b=common(own)) == [["a", "b"]]
    assert own in course.page(a=common(own), b=common(own))
    assert course.groups(a=common("두 배로 만들어 돌려준다"), b=common("두 배로 만들어 돌려준다")) == []
    assert course.groups(a=common(own), b=common(own), c=common(own, HONEST["total"][1])) == []
