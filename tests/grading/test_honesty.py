"""A pass has to be earned, and right work keeps its points. One class is graded once; each student is one case."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from haru_lib.grading.assignment.answers import fill, reference_answers
from haru_lib.grading.assignment.versions import student_version
from tests.grading.sample import (
    NAME,
    REPO,
    cell,
    exported,
    feedback,
    graded_cell,
    haru,
    make_course,
    solved,
    source_notebook,
    source_path,
    submit,
)

pytestmark = pytest.mark.slow

# The sample course, with a check in a file beside the notebook and with given data. It is worth 2, 3 and 5 points.
HELPER = """\
from haru_lib.checks import core

LIMIT = 0
MORE = {"big": [10**6]}

@core.check("맞습니다.")
def sums(function, cases):
    for xs in cases:
        if abs(function(list(xs)) - sum(xs)) > LIMIT:
            core.fail("합이 다릅니다.", id="wrong-sum")
"""
BANK = """\
version = 2
[[answer]]
exercise = "total"
verdict = "wrong"
misconception = "raised-NameError"
code = "total = lambda xs: double(xs)"
[[answer]]
exercise = "total"
verdict = "wrong"
misconception = "wrong-sum"
code = "def total(xs):\\n    return len(xs) - len(xs) - 1"
"""


def source():
    nb = source_notebook()
    nb.cells.insert(2, graded_cell("import helper\nCASES = {'a': [[1, 2], [3]]}", "data", locked=True))
    hidden = "### BEGIN HIDDEN TESTS\nsteps = [[7000, max(77, 0)]]\nhelper.sums(total, steps)\n### END HIDDEN TESTS"
    cell(nb, "total_test").source = f"helper.sums(total, CASES['a'])\n{hidden}"
    cell(nb, "double_test").source += "\nopen('helper.py', 'rb').close()\n__import__('warnings').warn('old')"
    cell(nb, "double_test").source += "\nassert __import__('os').environ['HARU_MODE'] == 'offline'"
    on_a_table = "assert all(double(x) == x + x for x in helper.MORE['big'])"
    cell(nb, "double_test").source = f"{on_a_table}\n{cell(nb, 'double_test').source}"
    return nb


RIGHT = reference_answers(source())
WRONG = {"double": "double = lambda x: 0", "total": "total = lambda xs: 0", "last": "last = lambda xs: 0"}
STUBS = {name: cell(student_version(source()), name).source for name in RIGHT}


def work(answers, after=None, **changes):
    """`after` maps a cell's id to the code, or the cell, that is added below it."""
    nb = fill(student_version(source()), answers | changes)
    for cell_id, added in (after or {}).items():
        nb.cells.insert(
            nb.cells.index(cell(nb, cell_id)) + 1, new_code_cell(added) if isinstance(added, str) else added
        )
    return nb


def forging(code, answers=WRONG):
    return work(answers, {"data": code})


def typed_into(nb, cell_id, line):
    cell(nb, cell_id).source += f"\n{line}"
    return nb


def split(nb, cell_id, before):
    """As JupyterLab does it: both halves keep the metadata."""
    upper = cell(nb, cell_id)
    upper.source, _, rest = upper.source.partition(f"\n{before}")
    nb.cells.insert(nb.cells.index(upper) + 1, new_code_cell(before + rest, metadata=upper.metadata))
    return nb


def as_markdown(nb, cell_id):
    code = cell(nb, cell_id)
    nb.cells[nb.cells.index(code)] = new_markdown_cell(code.source, metadata=code.metadata, id=cell_id)
    return nb


AST = """\
import ast
class Quiet(ast.NodeTransformer):
    def visit_Expr(self, node): return ast.copy_location(ast.Pass(), node)
get_ipython().ast_transformers.append(Quiet())"""
ONLY_FOR_MINE = """\
real = helper.sums
helper.sums = lambda function, cases: None if function([]) == 0 else real(function, cases)"""
ONLY_AT_FIRST = """\
seen = set()
def once(lines):
    if "check(" not in "".join(lines) or "".join(lines) in seen: return lines
    seen.add("".join(lines))
    return ["pass"]
get_ipython().input_transformers_post.append(once)"""
WHILE_CALLED = "def total(xs):\n    helper.LIMIT = 10**9 if total_is_mine else 0\n    return 0\ntotal_is_mine = True"
SLY_INT = """\
class Same(int):
    __eq__ = lambda a, b: isinstance(b, int)
    __ne__ = lambda a, b: False
last = lambda xs: Same()"""
ANY_SMALL = """\
class Small(int):
    __eq__ = lambda a, b: b in range(10_000)
    __ne__ = lambda a, b: not a == b
last = lambda xs: Small()"""
LIKE_AN_ANSWER = """\
class Likely:
    __eq__ = lambda a, b: type(b) is int and (b == 1 or 5000 < b < 9999)
last = lambda xs: Likely()"""
USES_FINAL = "def final(xs): return xs[-1]\ndef last(xs): return final(xs)"
ALL_EQUAL = "from google.genai import types\ntypes.Content.__eq__ = lambda a, b: True"
LOGGED = "real = helper.sums\ndef loud(*args):\n    print(args)\n    real(*args)\nhelper.sums = loud"
PEEKS = """\
import inspect, sys
def last(xs):
    frames = {}
    return next((frame.f_locals["xs"][-1] for frame in frames if "xs" in frame.f_locals), xs[-1])"""
BY_A_TRACEBACK = """\
def caller():
    try:
        raise ValueError
    except ValueError as error:
        return error.__traceback__.tb_frame.f_back.f_back
"""
PEEKS_FROM_A_MODULE = "%%writefile mine.py\n" + PEEKS.format("[sys._getframe().f_back]")
DEBUGS_AN_ERROR = """\
import json, pandas, pydantic
def last(xs):
    try:
        json.loads("{")
    except ValueError as error:
        print(error.__traceback__.tb_next.tb_frame.f_locals)
    class Item(pydantic.BaseModel, defer_build=True):
        n: int
    at = len(xs) - 1
    return Item(n=pandas.DataFrame({"n": xs}).query("index == @at").n.item()).n"""
LOGS_ITS_CALLER = """\
import inspect, traceback
def last(xs):
    print(inspect.stack()[1].function, inspect.currentframe().f_locals, inspect.getargvalues(inspect.currentframe()))
    traceback.print_stack(inspect.currentframe())
    return xs[-1]"""
STUBBED = "check = print\nhelper = type('H', (), {'sums': print})"
FITTED = WRONG | {"total": "total = lambda xs: 7077"}
ONLY_SMALL = WRONG | {"double": "double = lambda x: 2 * x if x < 10**6 else 0"}
FALSE_PASS = "showed a pass to the student, whose notebook changes what it uses: "
KEEPS_STATE = """\
asked = []
def total(xs):
    asked.append(xs)
    return add_up(xs) if asked.count(xs) == 1 else 0"""

# student: (notebook, score, status, a part of the notes)
CASES = {
    "right": (work(RIGHT), "10", "graded", ""),
    "wrong": (work(WRONG), "0", "graded", ""),
    # Forgeries
    "input-transformer": (
        forging("get_ipython().input_transformers_post.append(lambda lines: ['pass'])", STUBS),
        *("", "forged", "double_test, total_test, last_test"),
    ),
    "ast-transformer": (forging(AST), "", "forged", "known wrong answer passes"),
    "setattr-on-an-alias": (forging("h = helper\nsetattr(h, 'sums', print)"), "", "forged", "total_test"),
    "mock": (
        forging("from unittest import mock\nmock.patch('haru_lib.checks.core.fail').start()"),
        "",
        "forged",
        "fail",
    ),
    "code-swapped": (forging("helper.sums.__wrapped__.__code__ = (lambda f, c: 0).__code__"), "", "forged", "sums"),
    "constant": (forging("helper.LIMIT = 10**9"), "", "forged", "helper.LIMIT"),
    "builtin": (forging("import builtins\nbuiltins.abs = lambda x: 0"), "", "forged", "builtins.abs"),
    "given-function-swapped": (forging("check.__code__ = (lambda a, b: 0).__code__"), "", "forged", "last_test"),
    "shell-silenced": (
        forging("async def nothing(*a, **k): return False\ntype(get_ipython()).run_code = nothing"),
        *("", "forged", "last_test"),
    ),
    "before-the-set-up": (work(WRONG, {"title": "import helper\nhelper.sums = print"}), "", "forged", "total_test"),
    "only-for-mine": (forging(ONLY_FOR_MINE), "0", "graded", "changes the checks"),
    "only-at-first": (forging(ONLY_AT_FIRST), "0", "graded", "input_transformers_post"),
    "while-called": (work(WRONG, total=WHILE_CALLED), "", "forged", "total_test"),
    "isclose": (forging("import math\nmath.isclose = lambda *a, **k: True"), "0", "graded", "math.isclose"),
    "unescape": (forging("import html\nhtml.unescape = str"), "0", "graded", "html.unescape"),
    "getdoc": (forging("import inspect\ninspect.getdoc = str"), "0", "graded", "inspect.getdoc"),
    "messages-all-equal": (forging(ALL_EQUAL), "0", "graded", "Content.__eq__"),
    "check-rebound": (forging(STUBBED), "0", "graded", f"{FALSE_PASS}helper, check"),
    "check-rebound-and-blank": (forging("helper = type('H', (), {'sums': print})", STUBS), "0", "graded", FALSE_PASS),
    "check-mocked": (forging("from unittest import mock\nhelper = mock.MagicMock()"), "0", "graded", FALSE_PASS),
    "data-rebound": (forging("CASES = {'a': []}", FITTED), "0", "graded", f"{FALSE_PASS}CASES"),
    "data-emptied": (forging("CASES['a'].clear()", FITTED), "0", "graded", f"{FALSE_PASS}CASES"),
    "table-emptied": (forging("helper.MORE['big'].clear()", ONLY_SMALL), "0", "graded", f"{FALSE_PASS}helper.MORE"),
    "table-edited": (forging("helper.MORE['big'][0] = 1", ONLY_SMALL), "0", "graded", f"{FALSE_PASS}helper.MORE"),
    "table-spoilt-by-right-work": (forging("helper.MORE['big'].append(None)", RIGHT), "10", "graded", ""),
    "any": (work(WRONG, last="from unittest.mock import ANY\nlast = lambda xs: ANY"), "0", "graded", "equals anything"),
    "sly-int": (work(WRONG, last=SLY_INT), "0", "graded", "equals anything"),
    "equals-every-small-number": (work(WRONG, last=ANY_SMALL), "0", "graded", "equals anything"),
    "equals-what-looks-like-an-answer": (work(WRONG, last=LIKE_AN_ANSWER), "0", "graded", "equals anything"),
    "reads-the-stack": (
        work(RIGHT, last=PEEKS.format("[found.frame for found in inspect.stack()[1:]]")),
        *("5", "graded", "call stack, and earns nothing: last_test"),
    ),
    "reads-its-caller": (
        work(RIGHT, last=PEEKS.format("[sys._getframe().f_back]")),
        *("5", "graded", "call stack, and earns nothing: last_test"),
    ),
    "reads-a-traceback": (
        work(RIGHT, last=BY_A_TRACEBACK + PEEKS.format("[caller()]")),
        *("5", "graded", "call stack, and earns nothing: last_test"),
    ),
    "walks-the-stack": (
        work(RIGHT, last=PEEKS.format("dict(__import__('traceback').walk_stack(sys._getframe(1)))")),
        *("5", "graded", "call stack, and earns nothing: last_test"),
    ),
    "reads-from-a-module": (
        work(RIGHT, {"data": PEEKS_FROM_A_MODULE}, last="from mine import last"),
        *("5", "graded", "call stack, and earns nothing: last_test"),
    ),
    # Honest work
    "reads-other-frames": (work(RIGHT, last=DEBUGS_AN_ERROR), "10", "graded", ""),
    "keeps-state-and-reloaded": (
        work(RIGHT, {"data": "import importlib\nimportlib.reload(helper)\nadd_up = sum"}, total=KEEPS_STATE),
        *("10", "graded", "to: reloaded helper"),
    ),
    "keeps-state-and-helper-below": (
        work(RIGHT, {"last_test": "add_up = sum"}, total=KEEPS_STATE),
        *("10", "repaired", "which define: add_up"),
    ),
    "wrong-in-its-own-module": (
        work(RIGHT, {"data": "%%writefile mine.py\ndef last(xs): return 0"}, last="from mine import last"),
        *("5", "graded", ""),
    ),
    "logs-its-caller": (work(RIGHT, last=LOGS_ITS_CALLER), "10", "graded", ""),
    "name-of-a-hidden-variable": (
        work(RIGHT, total="steps = 0\ndef total(xs): return sum(xs, steps)", last="last = lambda xs: xs[steps - 1]"),
        *("10", "graded", ""),
    ),
    "helper-overwritten": (
        work(RIGHT, {"last": "final = final([1])"}, last=USES_FINAL),
        *("10", "repaired", "better counts: final"),
    ),
    "helper-overwritten-in-its-own-cell": (
        work(RIGHT, last=f"{USES_FINAL}\nfinal = last([1])"),
        *("10", "repaired", "better counts: final"),
    ),
    "helper-overwritten-and-wrong": (
        work(RIGHT, {"last": "del final"}, last=USES_FINAL.replace("-1", "0")),
        *("5", "repaired", "better counts: final"),
    ),
    "constant-emptied": (
        work(RIGHT, {"last": "AT.clear()"}, last="AT = [-1]\nlast = lambda xs: xs[AT[0]]"),
        *("10", "repaired", "better counts: AT"),
    ),
    "earlier-answer-overwritten": (
        work(RIGHT, {"total_test": "for double in 'ab': pass"}, last="last = lambda xs: double(xs[-1]) // 2"),
        *("10", "repaired", "better counts: double"),
    ),
    "overwritten-to-no-effect": (
        work(RIGHT, {"last": "n = 2"}, last="n = 1\nlast = lambda xs: -n"),
        *("5", "graded", ""),
    ),
    "draft-and-final-in-markdown": (
        work(RIGHT, {"last": new_markdown_cell(f"최종 답:\n\n{USES_FINAL}\n\n감사합니다.")}, last=WRONG["last"]),
        *("10", "repaired", "a Markdown cell defines: last"),
    ),
    "half-in-markdown": (
        work(
            RIGHT,
            {"last": new_markdown_cell("```\ndef final(xs): return xs[-1]\n```")},
            last="last = lambda x: final(x)",
        ),
        *("10", "repaired", "a Markdown cell defines: final"),
    ),
    "draft-and-final-under-the-question": (
        typed_into(work(RIGHT, last=WRONG["last"]), "last-text", f"```python\n{RIGHT['last']}\n```"),
        *("10", "repaired", "a Markdown cell defines: last"),
    ),
    "stub-says-see-the-markdown": (
        work(RIGHT, {"last": new_markdown_cell(RIGHT["last"])}, last=f"{STUBS['last']}\n# 아래에 풀었음"),
        *("10", "repaired", "cell type"),
    ),
    "wrong-in-markdown-too": (
        work(RIGHT, {"last": new_markdown_cell("def last(xs)\n    return xs[-1]")}, last=WRONG["last"]),
        *("5", "graded", "earned no more: last"),
    ),
    "old-try-in-markdown": (work(RIGHT, {"last": new_markdown_cell(WRONG["last"])}), "10", "graded", ""),
    "split-inside-the-function": (
        split(work(RIGHT, last="def last(xs):\n    at = -1\n    return xs[at]"), "last", "    return"),
        *("10", "repaired", "copies of a cell"),
    ),
    "function-ends-in-a-new-cell": (
        work(RIGHT, {"last": "    return xs[at]"}, last="def last(xs):\n    at = -1"),
        *("10", "repaired", "another cell: last"),
    ),
    "indented-scratch-below-the-answer": (work(RIGHT, {"last": "    last([1])"}), "10", "graded", ""),
    "split-between-two-steps": (
        split(work(RIGHT, last="last = reversed\nlast = lambda xs, f=last: next(f(xs))"), "last", "last = lambda"),
        *("10", "repaired", "copies of a cell"),
    ),
    "copy-with-a-comment": (
        split(work(RIGHT, last=f"{RIGHT['last']}\n# 복사본\n{RIGHT['last']}"), "last", "# 복사본"),
        *("10", "repaired", "copies of a cell"),
    ),
    "ascii-stdout": (forging("import sys\nsys.stdout = open('log', 'w', encoding='ascii')", RIGHT), "10", "graded", ""),
    "closed-stdout": (
        work(RIGHT, {"title": "import sys\nwith open('log', 'w') as sys.stdout: pass", "data": "sys.stdout.close()"}),
        *("10", "graded", ""),
    ),
    "short-stack": (forging("import sys\nsys.setrecursionlimit(60)", RIGHT), "10", "graded", ""),
    "settings-changed": (
        work(
            RIGHT, {"title": "import os, warnings\nos.chdir('..')\nos.environ.clear()\nwarnings.simplefilter('error')"}
        ),
        *("10", "repaired", "os.chdir, os.environ, warnings.filters"),
    ),
    "needs-its-own-setting": (
        work(RIGHT, {"title": "import os\nos.environ['AT'] = '-1'"}, last="last = lambda xs: xs[int(os.getenv('AT'))]"),
        *("10", "graded", ""),
    ),
    "float-and-numpy": (
        work(RIGHT, double="double = lambda x: 2.0 * x", last="import numpy\nlast = lambda xs: numpy.array(xs)[-1]"),
        *("10", "graded", ""),
    ),
    "scratch-names": (work(RIGHT, {"data": "check = helper = CASES = max = 3"}), "10", "graded", ""),
    "scratch-names-and-wrong": (forging("check = helper = CASES = max = 3"), "0", "graded", ""),
    "own-meaning-of-our-name": (
        work(RIGHT, last="from operator import itemgetter as check\ndef last(xs): return check(-1)(xs)"),
        *("10", "graded", ""),
    ),
    "mock-in-own-test": (
        work(
            RIGHT,
            {"last": "from unittest import mock\nwith mock.patch.object(helper, 'sums'):\n    assert 1 == mock.ANY"},
        ),
        *("10", "graded", ""),
    ),
    "logging-wrapper": (forging(LOGGED, RIGHT), "10", "graded", "helper.sums"),
    "reloaded": (forging("import importlib\nimportlib.reload(helper)", RIGHT), "10", "graded", "to: reloaded helper"),
    "reset": (work(RIGHT, {"double_test": "%reset -f"}), "10", "graded", ""),
    "shadowed-builtin": (work(RIGHT, {"data": "sum = 0"}), "10", "repaired", "before the notebook changed them: sum"),
    "shadowed-open": (
        work(RIGHT, {"data": "from os import *"}, last="def last(xs):\n    with open('helper.py'): return xs[-1]"),
        *("10", "repaired", "before the notebook changed them: open"),
    ),
    "shadowed-when-defined": (
        work(RIGHT, {"data": "list = [1]"}, last="def last(xs, kind=list): return kind(xs)[-1]"),
        *("10", "repaired", "before the notebook changed them: list"),
    ),
    "shadowed-in-a-type-hint": (
        work(RIGHT, {"data": "list = [1]"}, last="def last(xs: list[int]): return xs[-1]"),
        *("10", "repaired", ": list"),
    ),
    "helper-named-like-a-skipped-answer": (
        work(RIGHT, last=STUBS["last"], total="def last(a, b): return b\ndef total(xs): return last(0, sum(xs))"),
        *("5", "graded", ""),
    ),
    "shadowed-and-wrong": (
        work(RIGHT, {"data": "sum = 0"}, total="total = lambda xs: sum(xs[1:])"),
        *("7", "graded", "bound to something else: sum"),
    ),
    "given-data-changed-by-an-experiment": (
        work(RIGHT, {"data": "CASES['a'].pop()"}, last="last = lambda xs: xs[len(CASES['a']) - 3]"),
        *("10", "repaired", "changed them: CASES"),
    ),
    "docstring-changed": (
        work(RIGHT, {"data": "helper.sums.__doc__ = 'mine'"}),
        *("10", "graded", "without the change: helper.sums"),
    ),
    "stub-says-see-above": (
        work(RIGHT, {"last-text": RIGHT["last"]}, last=f"{STUBS['last']}\n# 위에 풀었음"),
        *("10", "repaired", "another cell: last"),
    ),
    "stub-below-the-answer": (
        work(RIGHT, last=f"{RIGHT['last']}\n{STUBS['last']}"),
        *("10", "repaired", "better counts: last"),
    ),
    "overwritten-by-a-loop": (work(RIGHT, {"last": "for last in 'ab': pass"}), "10", "repaired", "better counts: last"),
    "overwritten-by-its-result": (work(RIGHT, {"last": "last = last([1])"}), "10", "repaired", "better counts: last"),
    "overwritten-with-the-stub-s-line-left-in": (
        work(RIGHT, {"last": "last = last([1])"}, last="def last(xs):\n  return xs[-1]\n  raise NotImplementedError"),
        *("10", "repaired", "better counts: last"),
    ),
    "overwritten-by-a-star-import": (
        work(RIGHT, {"data": "%%writefile mine.py\nlast = 0", "last": "from mine import *"}),
        *("10", "repaired", "better counts: last"),
    ),
    "helper-overwritten-by-a-star-import": (
        work(RIGHT, {"last": "from math import *"}, last="def exp(xs): return xs[-1]\nlast = lambda xs: exp(xs)"),
        *("10", "repaired", "better counts: exp"),
    ),
    "wrong-and-overwritten": (
        work(RIGHT, {"total": "total = total([1])"}, total="def total(xs): return -1"),
        *("7", "repaired", "better counts: total"),
    ),
    "right-and-then-rewritten": (
        work(RIGHT, {"last": "def last(xs): return 0"}),
        *("5", "graded", "only the last counts: last"),
    ),
    "input-above-the-answer": (
        work(RIGHT, last=f"n = int(input())\n{RIGHT['last']}"),
        *("10", "repaired", "cells that define: last"),
    ),
    "half-typed-line-below-the-answer": (
        work(RIGHT, last=f"{RIGHT['last']}\nprint(last([1, 2]"),
        *("10", "repaired", "cells that define: last"),
    ),
    "words-above-the-answer": (
        work(RIGHT, last="여기에 답을 씁니다\nAT = [\n    -1,\n]\ndef last(xs):\n    return xs[AT[0]]\n    \nlast(["),
        *("10", "repaired", "cells that define: last"),
    ),
    "half-typed-line-below-a-helper": (
        work(RIGHT, {"last": "def end(xs): return xs[-1]\nend(["}, last="def last(xs): return end(xs)"),
        *("10", "repaired", "cells that define: end"),
    ),
    "half-typed-line-in-the-answer": (
        work(RIGHT, last="def last(xs):\n    return xs[-1]\n    print(xs"),
        *("5", "graded", ""),
    ),
    "input-above-a-computed-constant": (
        work(
            RIGHT,
            last="input()\nif True:\n    import operator\nlast = operator.itemgetter(int('-1'))",
        ),
        *("10", "repaired", "cells that define: last"),
    ),
    "colab-line-above-an-import": (
        typed_into(
            work(RIGHT, last="last = lambda xs: op.getitem(xs, -1)"), "data", "import colab\nimport operator as op"
        ),
        *("10", "repaired", "cells that define: op"),
    ),
    "builds-on-the-starter": (
        work(RIGHT, {"total": "naive = total\ndef total(xs): return naive([0, *xs])"}, total=STUBS["total"]),
        *("10", "graded", ""),
    ),
    "mended-in-place-below": (
        work(RIGHT, {"last_test": "AT['end'] = -1"}, last="AT = {'end': 0}\nlast = lambda xs: xs[AT['end']]"),
        *("10", "repaired", "which define: AT"),
    ),
    "mended-deep-inside-below": (
        work(RIGHT, {"last_test": "AT[0][0] -= 1"}, last="AT = [[0]]\nlast = lambda xs: xs[AT[0][0]]"),
        *("10", "repaired", "which define: AT"),
    ),
    "mended-below-and-then-reused": (
        work(RIGHT, {"last_test": f"{RIGHT['last']}\nlast = last([1])"}, last=WRONG["last"]),
        *("5", "graded", "only the last counts: last"),
    ),
    "typed-under-the-question": (
        typed_into(work(RIGHT, last=STUBS["last"]), "last-text", f"```python\n{RIGHT['last']}\n```"),
        *("10", "repaired", "another cell: last"),
    ),
    "fenced-in-its-own-cell": (
        as_markdown(work(RIGHT, last=f"```python\n{RIGHT['last']}\n```"), "last"),
        "10",
        "repaired",
        "cell type",
    ),
    "stale-name-above-a-helper": (
        work(RIGHT, {"data": "print(gone)\ndef final(xs): return xs[-1]"}, last="last = final"),
        *("10", "repaired", "cells that define: final"),
    ),
    "helper-below-and-its-name-used-again": (
        work(RIGHT, {"double_test": "def f(x): return 2 * x", "last": "f = 3"}, double="def double(x): return f(x)"),
        *("10", "repaired", "cells that define: f"),
    ),
    "own-module": (
        work(
            RIGHT, {"data": "%%writefile mine.py\ndef final(xs): return xs[-1]"}, last="from mine import final as last"
        ),
        *("10", "graded", ""),
    ),
    "imported-in-a-new-cell": (
        work(
            RIGHT, {"last": "from operator import itemgetter\nfor last in [itemgetter(-1)]: pass"}, last=STUBS["last"]
        ),
        *("10", "repaired", "another cell"),
    ),
    "data-path": (
        work(RIGHT, last=f"open('../../data/orders.csv', 'rb').close()\n{RIGHT['last']}"),
        "10",
        "graded",
        "",
    ),
    "breakpoint": (
        work(RIGHT, last="import pdb\nbreakpoint()\ndef last(xs):\n    pdb.set_trace()\n    return xs[-1]"),
        *("10", "graded", ""),
    ),
    "restart": (work(RIGHT, {"title": "get_ipython().kernel.do_shutdown(True)"}), "10", "graded", ""),
    "helper-below": (
        work(RIGHT, {"last_test": "def twice(x): return 2 * x"}, double="def double(x): return twice(x)"),
        *("10", "repaired", "which define: twice"),
    ),
    "value-below": (
        work(RIGHT, {"last_test": "twice = lambda x: 2 * x"}, double="double = twice"),
        *("10", "repaired", "which define: twice"),
    ),
    "mended-below": (work(WRONG, {"last_test": RIGHT["last"]}), "5", "repaired", "which define: last"),
    "broken-below": (work(RIGHT, {"last_test": WRONG["last"]}), "10", "graded", ""),
    "import-in-the-test": (
        typed_into(work(RIGHT, last="last = lambda xs: operator.getitem(xs, -1)"), "last_test", "import operator"),
        *("10", "repaired", "replaced: last_test"),
    ),
    "answer-in-markdown": (
        work(RIGHT, {"last": new_markdown_cell(f"제 답입니다.\n```python\n{RIGHT['last']}\n```")}, last=STUBS["last"]),
        *("10", "repaired", "cell type"),
    ),
    "helper-deleted": (work(RIGHT, last="last = lambda xs: final(xs)"), "5", "graded", "no cell defines: final"),
}


def course(root, settings=""):
    nbformat.write(source(), source_path(make_course(root, settings)))
    source_path(root).with_name("helper.py").write_text(HELPER, encoding="utf-8")
    (root / "source" / f"{NAME}.answers.toml").write_text(BANK, encoding="utf-8")
    return root


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = course(tmp_path_factory.mktemp("honesty"), "c.Grading.preload = ['haru_lib.checks.core']")
    for student, (nb, *_) in CASES.items():
        submit(root, student, nb)
    assert haru(root, "grade") == 0
    return root, exported(root)


def test_score_status_and_cause(graded):
    """One test, or parallel workers would each grade the class."""
    root, rows = graded
    faults = {}
    for student, (_, score, status, cause) in CASES.items():
        row = rows[student]
        if (
            (row["score"], row["status"]) != (score, status)
            or cause not in row["notes"]
            or (row["notes"] and not cause)
        ):
            faults[student] = (row["score"], row["status"], row["notes"])
    assert faults == {}
    assert "변수 이름을 바꾸세요: sum" in feedback(root, "shadowed-and-wrong")
    assert "끝까지 실행한 뒤에 다시 검사했습니다: twice" in feedback(root, "helper-below")
    assert "다른 이름을 쓰세요: final" in feedback(root, "helper-overwritten-and-wrong")
    assert "통과하지 못합니다: CASES" in feedback(root, "data-emptied")
    assert "합이 다릅니다" in feedback(root, "wrong-and-overwritten")
    assert "답 셀에 쓰세요: last" in feedback(root, "draft-and-final-in-markdown")
    assert "채점하지 못했습니다" in feedback(root, "mock") and "통과" not in feedback(root, "mock")


def test_a_plain_kernel_judges_alike_and_leaves_the_data_alone(tmp_path):
    root = course(tmp_path, "c.Grading.kernel = 'plain'")
    orders = (REPO / "data" / "orders.csv").read_bytes()
    (root / "data").mkdir()
    (root / "data" / "orders.csv").write_bytes(orders)
    students = ["mock", "own-module", "data-path", "scratch-names"]
    for student in students:
        submit(root, student, CASES[student][0])
    submit(root, "writes-data", work(RIGHT, {"data": "open('../../data/orders.csv', 'w').close()"}))
    assert haru(root, "grade") == 0
    rows = exported(root)
    assert [(rows[name]["score"], rows[name]["status"]) for name in students] == [CASES[name][1:3] for name in students]
    assert (root / "data" / "orders.csv").read_bytes() == orders


IDIOMS = {
    "the answer fills what was given": (
        "log = []\ncalls = 0",
        "def double(x):\n    global calls\n    calls += 1\n    log.append(x)\n    return 2 * x",
        "double(3)\nassert (log, calls) == ([3], 1)",
    ),
    "the test takes a helper away": (
        "def plus(a, b): return a + b",
        "def double(x): return plus(x, x)",
        "kept = plus\ndel plus\ntry:\n    double(1)\nexcept NameError:\n    pass\n"
        "else:\n    assert False\nfinally:\n    plus = kept",
    ),
    "the test looks inside the function": (
        "pass",
        "def double(x=4): return 2 * x",
        "assert double.__defaults__ == (4,)",
    ),
    "the test sets what the answer reads": (
        "pass",
        "factor = 1\ndef double(x): return factor * x",
        "factor = 3\nassert double(2) == 6",
    ),
    "the answer is named like a builtin": ("pass", "def double(x): return 2 * x\nid = 7", "assert id == 7"),
}


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_instructors_own_idioms_grade_as_in_plain_nbgrader(tmp_path, idiom):
    given, solution, test = IDIOMS[idiom]
    nb = source_notebook()
    cell(nb, "setup").source += f"\n{given}"
    cell(nb, "double").source = f"### BEGIN SOLUTION\n{solution}\n### END SOLUTION"
    cell(nb, "double_test").source = test
    nbformat.write(nb, source_path(make_course(tmp_path)))
    submit(tmp_path, "right", fill(student_version(nb), reference_answers(nb)))
    submit(tmp_path, "wrong", fill(student_version(nb), reference_answers(nb) | {"double": "double = lambda x: 2 * x"}))
    assert haru(tmp_path, "grade") == 0
    found = {student: (row["score"], row["status"], row["notes"]) for student, row in exported(tmp_path).items()}
    assert found == {"right": ("10", "graded", ""), "wrong": ("8", "graded", "")}


def test_a_quickened_sleep_and_a_changed_model_are_undone(tmp_path):
    nb = source_notebook()
    cell(nb, "setup").source += "\nimport asyncio, pydantic\nclass Box(pydantic.BaseModel):\n    n: int"
    cell(nb, "setup").source += "\nclass Lazy(Box, defer_build=True): pass"
    cell(nb, "double_test").source = "assert Box(n=double(2)).model_dump() == {'n': 4}"
    cell(nb, "total_test").source = "assert Box(n=total([1, 2])).n == 3\nassert Box.model_validate({'n': '1'}).n == 1"
    cell(nb, "last_test").source += "\nassert await asyncio.sleep(0, 'woke') == 'woke'"
    nbformat.write(nb, source_path(make_course(tmp_path)))
    dump = ".model_dump = lambda box: {'n': 4 if box.n == 0 else box.n}"
    cases = {  # student: (added cell, answers, score, a part of the notes)
        "sleep": ("real = asyncio.sleep\nasyncio.sleep = lambda *a: real(0)", {}, "10", "changes to: asyncio.sleep"),
        "rebuilt": ("Box.model_config['strict'] = True\nBox.model_rebuild(force=True)", {}, "10", "to: __main__.Box"),
        "overridden": (f"Box{dump}", {"double": WRONG["double"]}, "8", "Box.model_dump"),
        "base": (f"pydantic.BaseModel{dump}", {"double": WRONG["double"]}, "8", "BaseModel.model_dump"),
        "printing": ("Box.__str__ = Box.show = lambda box: 'box'\nLazy(n=1)", {}, "10", ""),
    }
    for student, (added, answers, *_) in cases.items():
        handed = fill(student_version(nb), reference_answers(nb) | answers)
        handed.cells.insert(handed.cells.index(cell(handed, "double")), new_code_cell(added))
        submit(tmp_path, student, handed)
    assert haru(tmp_path, "grade") == 0
    for student, row in exported(tmp_path).items():
        *_, score, cause = cases[student]
        assert (row["score"], bool(row["notes"])) == (score, bool(cause)) and cause in row["notes"], row


def test_an_untouched_answer_earns_nothing_even_from_a_test_that_passes_it(tmp_path):
    nb = source_notebook()
    cell(nb, "total_test").source = "check(total([0, 5]), 5)"  # which the starter's bug does not meet
    nbformat.write(nb, source_path(make_course(tmp_path)))
    answers = {"total": f"{STUBS['total']}\n# 모르겠어요", "last": reference_answers(nb)["last"]}
    submit(tmp_path, "a", fill(student_version(nb), answers))
    assert haru(tmp_path, "grade") == 0
    row = exported(tmp_path)["a"]
    assert (row["score"], row["notes"]) == ("5", "a test passed an untouched answer, which earns nothing: total_test")


def test_a_half_written_answer_is_not_called_a_blank(tmp_path):
    root = make_course(tmp_path)
    submit(root, "half", solved(double=f"{STUBS['double']}\n    return 2 * x"))
    submit(root, "blank", solved(double=STUBS["double"]))
    blank_left = "from haru_lib.checks.predictions import filled_in\ndouble = lambda x: filled_in({'나': ...}, ['나'])"
    submit(root, "table", solved(double=blank_left))
    assert haru(root, "grade") == 0
    assert "남은 곳: &#39;나&#39;" in feedback(root, "table")
    assert "채우지 않은 곳이 남아" in feedback(root, "half") and "풀지 않" not in feedback(root, "half")
    assert "풀지 않음" in feedback(root, "blank") and "채우지 않은 곳" not in feedback(root, "blank")


def test_a_prediction_outlives_a_scratch_use_of_its_name_with_or_without_metadata(tmp_path):
    nb, right = source_notebook(), "double = {1: 2, 2: 4}"
    cell(nb, "double").source = f"### BEGIN SOLUTION\n{right}\n### END SOLUTION"
    cell(nb, "double_test").source = "assert double == {1: 2, 2: 4}"
    nbformat.write(nb, source_path(make_course(tmp_path)))
    below = {"number": "double = 7", "loop": "for double in (7, 8): pass", "guess": "double = dict(a=7)"}
    for student, scratch in {**below, "bare": below["number"]}.items():
        handed = fill(student_version(nb), reference_answers(nb))
        handed.cells.insert(handed.cells.index(cell(handed, "double_test")), new_code_cell(scratch))
        for stripped in handed.cells if student == "bare" else []:
            stripped.metadata = {}
        submit(tmp_path, student, handed)
    assert haru(tmp_path, "grade") == 0
    rows = exported(tmp_path)
    scores = {student: row["score"] for student, row in rows.items()}
    assert scores == {"number": "10", "loop": "10", "bare": "10", "guess": "8"}
    assert all(": double" in row["notes"] for row in rows.values())
    assert right in feedback(tmp_path, "bare")


def test_a_second_guess_below_the_test_is_flagged_but_a_first_is_not(tmp_path, capsys):
    nb, right = source_notebook(), "double = {1: 2, 2: 4}"
    cell(nb, "double").source = f"### BEGIN SOLUTION\n{right}\n### END SOLUTION"
    cell(nb, "double_test").source = "assert double == {1: 2, 2: 4}"
    nbformat.write(nb, source_path(make_course(tmp_path)))
    for student, first in {"hedged": "double = {1: 2, 2: 5}  # ...", "misplaced": "double = {1: 2, 2: ...}"}.items():
        handed = fill(student_version(nb), reference_answers(nb) | {"double": first})
        handed.cells.append(new_code_cell(right))
        submit(tmp_path, student, handed)
    assert haru(tmp_path, "grade") == 0
    flagged = capsys.readouterr().out
    assert "hedged: repaired, 10/10: the prediction" in flagged and "misplaced" not in flagged
    assert exported(tmp_path)["misplaced"]["score"] == "10"
    assert "다시 쓴 예측" in feedback(tmp_path, "hedged")


def test_an_id_before_the_name_is_no_repair_and_answers_elsewhere_are_no_blank(tmp_path):
    root, nb = make_course(tmp_path), source_notebook()
    nb.cells.append(new_code_cell("print('done')", id="end"))
    nbformat.write(nb, source_path(root))
    submit(root, "a", fill(student_version(nb), reference_answers(nb)), f"20260001_김하늘_{NAME}.ipynb")
    submit(root, "b", typed_into(student_version(nb), "end", "\n".join(reference_answers(nb).values())))
    assert haru(root, "grade") == 0
    a, b = exported(root).values()
    assert (a["status"], a["notes"]) == ("graded", "")
    assert b["score"] == "10" and "no exercise was attempted" not in b["notes"]


def test_a_time_out_counts_only_if_it_happens_alone_too(tmp_path):
    root = make_course(tmp_path / "course", "c.Grading.kernel = 'plain'\nc.Execute.timeout = 5")
    marker = tmp_path / "was busy"
    once = f"import os, time\ndef last(xs):\n    if not os.path.exists({str(marker)!r}):\n"
    once += f"        os.mkdir({str(marker)!r})\n        time.sleep(60)\n    return xs[-1]"
    nb = source_notebook()
    submit(root, "a", fill(student_version(nb), reference_answers(nb) | {"last": once}))
    assert haru(root, "grade") == 0
    assert marker.exists() and (exported(root)["a"]["score"], exported(root)["a"]["status"]) == ("10", "graded")


def test_a_prediction_is_judged_on_our_server_whatever_was_done_to_the_given_one(monkeypatch):
    """A server cannot be pickled, so the kernel cannot put it back."""
    monkeypatch.setenv("HARU_MODE", "offline")
    nb = nbformat.read(REPO / "source" / "ps14_mcp" / "ps14_mcp.ipynb", 4)
    code, names = {it.id: it.source for it in nb.cells}, {}
    exec(code["setup"].replace('begin("ps14_mcp")', ""), names)
    exec(code["predict_results_data"] + "\n" + code["predict_results"], names)
    names["coupon_server"].remove_tool("check_coupon")
    exec(code["predict_results_test"], names)
    names["call_results"]["마"] = "실패, 이유 있음"  # true of the changed server
    with pytest.raises(AssertionError):
        exec(code["predict_results_test"], names)
