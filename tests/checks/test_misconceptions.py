"""Every failure that the course's checks raise names its misconception, so that reports need not read the advice."""

import ast
import re
from pathlib import Path

import pytest

import haru_lib
from haru_lib.checks import CheckFailed
from haru_lib.checks.runaway import Runaway, stopping

LIBRARY = Path(haru_lib.__file__).parent
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in LIBRARY.rglob("*.py")}


def calls_to(*names):
    """Each call with its place."""
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func).removeprefix("core.") in names:
                yield f"{path.relative_to(LIBRARY)}:{node.lineno}", node


def id_given_to(call):
    by_keyword = {keyword.arg: keyword.value for keyword in call.keywords}
    if ast.unparse(call.func) == "Mistake" and call.args:
        return call.args[0]
    return by_keyword.get("id")


def literals_in(expression):
    if isinstance(expression, ast.IfExp):
        return literals_in(expression.body) + literals_in(expression.orelse)
    return [expression.value] if isinstance(expression, ast.Constant) else []


def test_every_failure_is_given_an_id():
    calls = list(calls_to("fail"))
    assert calls
    assert [place for place, call in calls if id_given_to(call) is None] == []


def test_ids_are_short_and_in_kebab_case():
    ids = {id for _, call in calls_to("fail", "Mistake", "Runaway") for id in literals_in(id_given_to(call))}
    assert "input-mutated" in ids
    assert [id for id in ids if len(id) > 40 or not re.fullmatch("[a-z]+(-[a-z]+)*", id)] == []


@pytest.mark.parametrize(
    ("runaway", "misconception"),
    [(Runaway("조언"), "never-stops"), (Runaway("조언", id="too-many-tries"), "too-many-tries")],
)
def test_a_runaway_keeps_its_id(runaway, misconception):
    with pytest.raises(CheckFailed) as caught, stopping({}):
        raise runaway
    assert (str(caught.value), caught.value.misconception) == ("조언", misconception)
