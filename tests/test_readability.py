"""Two things that make a function hard to follow, and that a program can see."""

import ast
from pathlib import Path

from radon.complexity import cc_visit_ast
from radon.visitors import Function

ROOT = Path(__file__).parents[1]
MOST_PATHS = 15
SOURCES = [
    ROOT / "start.py",
    *(path for top in ("haru_lib", "tools", "benchmarks") for path in (ROOT / top).rglob("*.py")),
]
TREES = {path.relative_to(ROOT).as_posix(): ast.parse(path.read_text(encoding="utf-8")) for path in SOURCES}


def functions(blocks):
    for block in blocks:
        if isinstance(block, Function):
            yield block
            yield from functions(block.closures)


def is_a_condition(node):
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") in ("bool", "any", "all", "isinstance")
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Not | ast.And)


def test_no_function_has_too_many_paths():
    found = [(name, function) for name, tree in TREES.items() for function in functions(cc_visit_ast(tree))]
    assert len(found) > 500
    assert [(name, it.name, it.complexity) for name, it in found if it.complexity > MOST_PATHS] == []


def test_no_condition_is_used_as_a_number():
    found = []
    for name, tree in TREES.items():
        for node in ast.walk(tree):
            is_arithmetic = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Add | ast.Sub)
            if is_arithmetic and (is_a_condition(node.left) or is_a_condition(node.right)):
                found.append(f"{name}:{node.lineno}")
    assert found == []
