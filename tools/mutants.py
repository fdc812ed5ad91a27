"""Find what an assignment's checks miss, by making one small change at a time to each reference answer.

    python tools/mutants.py ps04_trim [EXERCISE ...]

It prints each mutant that passes every test, or every visible one. Such a mutant is either equivalent to the reference
under the exercise's text, or a wrong answer: then make a visible test catch it, and add it to the answer bank.
"""

import ast
import copy
import difflib
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from haru_lib.authoring.trials import CannotTry, Trial, trial_kernel, trials
from haru_lib.base.kernel import Kernel, KernelLost

SECONDS = 10
SWAPS: dict[type, list[type]] = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.Eq],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.Eq],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Break: [ast.Continue],
    ast.Continue: [ast.Break],
}
OTHER_NAMES = {"any": "all", "all": "any", "min": "max", "max": "min", "ValueError": "Exception"}
WITHOUT_EMPTY = "{{key: value for key, value in ({}).items() if value}}"
DROPPED = (ast.Expr, ast.Assign, ast.AugAssign, ast.Raise, ast.Delete, ast.Return, ast.Break, ast.Continue)


def changed_values(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Name(name) if name in OTHER_NAMES:
            yield ast.Name(OTHER_NAMES[name])
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.BoolOp(values=values):
            yield from values
        case ast.BinOp(left=left, right=right) | ast.IfExp(body=left, orelse=right):
            yield from (left, right)
        case ast.Subscript(value=value, slice=ast.Slice(), ctx=ast.Load()):
            yield value


def changed_calls(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Call):
        return
    if node.args:  # as if the call had been forgotten: list(x), trim(x, n)
        yield node.args[0]
    if isinstance(node.func, ast.Attribute) and not node.args:  # x.strip(), x.copy()
        yield node.func.value
    for keyword in node.keywords:
        yield ast.Call(node.func, node.args, [other for other in node.keywords if other is not keyword])


def changed_statements(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Expr(ast.Constant()):
            return  # a docstring
        case ast.If(body=body, orelse=orelse):
            yield from (ast.If(ast.Constant(value), body, orelse) for value in (True, False))
        case ast.With(body=body) | ast.Try(body=body):
            yield ast.If(ast.Constant(True), body, [])
        case ast.For(iter=items) | ast.comprehension(iter=items):
            first_only = copy.copy(node)
            first_only.iter = written("list({})[:1]", items)
            yield first_only
        case ast.ExceptHandler(name=name, body=body):
            yield ast.ExceptHandler(ast.Name("Exception"), name, body)
    if isinstance(node, DROPPED):
        yield ast.Pass()


def habits(node: ast.AST) -> Iterator[ast.AST]:
    """What a beginner writes that is right on tidy input alone."""
    match node:
        case ast.Compare(left, [ast.Eq()], [right]):
            yield written("({}) is ({})", left, right)
        case ast.Compare(left, [ast.NotEq()], [right]):
            yield written("({}) is not ({})", left, right)
        case ast.Compare(left, [ast.Is()], [ast.Constant(None)]):
            yield written("not ({})", left)
        case ast.Compare(left, [ast.IsNot()], [ast.Constant(None)]):
            yield left
        case ast.Compare(left, [ast.NotIn()], [right]):
            yield written("({1}) and ({0}) not in ({1})", left, right)
        case ast.Attribute(ast.Name("response") | ast.Call() as response, "text"):
            yield written("{}.candidates[0].content.parts[0].text", response)
        case ast.Attribute(ast.Name("response") as response, "function_calls"):
            yield written("{0}.candidates[0].content.parts[-1].function_call and {0}.function_calls or []", response)
        case ast.Call(function, arguments, [ast.keyword(None, named)]):
            yield ast.Call(function, [*arguments, ast.Starred(written("({}).values()", named))], [])
            yield ast.Call(function, arguments, [ast.keyword(None, written(WITHOUT_EMPTY, named))])
        case ast.Call(ast.Name("str"), [ast.Name("error") as error]):
            yield written("{}.args[0]", error)
        case ast.Call(ast.Name("isinstance"), [value, kind]):
            yield written("type({}) is ({})", value, kind)


def written(template: str, *parts: ast.expr) -> ast.expr:
    return ast.parse(template.format(*map(ast.unparse, parts)), mode="eval").body


def mutants(code: str) -> list[str]:
    tree, found = ast.parse(code), {}
    for parent in list(ast.walk(tree)):
        for field, value in ast.iter_fields(parent):
            children = value if isinstance(value, list) else [value]
            for position, node in enumerate(children):
                swapped = [kind() for kind in SWAPS.get(type(node), [])]
                changed = [*changed_values(node), *changed_calls(node), *changed_statements(node), *habits(node)]
                for other in [*swapped, *changed]:
                    others = [*children[:position], other, *children[position + 1 :]]
                    setattr(parent, field, others if isinstance(value, list) else other)
                    found[ast.unparse(ast.fix_missing_locations(tree))] = None
                setattr(parent, field, value)
    return [mutant for mutant in found if mutant != ast.unparse(tree)]


def fate(trial: Trial, kernel: Kernel) -> str:
    try:
        failed = [ran for ran in trial.run(kernel, SECONDS) if ran.error]
    except CannotTry:
        return "caught"
    if not failed:
        return "SURVIVES"
    return "HIDDEN ONLY" if all(ran.in_hidden for ran in failed) else "caught"


def main(name: str, exercises: list[str]) -> None:
    source = Path(__file__).parents[1] / "source" / name / f"{name}.ipynb"
    references = {trial.exercise: trial for trial in trials(source) if trial.label == "reference"}
    with ExitStack() as cleanup:
        kernel = cleanup.enter_context(trial_kernel(source.parent))
        for exercise in exercises or references:
            reference, fates = references[exercise], Counter[str]()
            original = ast.unparse(ast.parse(reference.code)).splitlines()
            for mutant in mutants(reference.code):
                try:
                    outcome = fate(replace(reference, code=mutant), kernel)
                except KernelLost:
                    cleanup.close()
                    kernel, outcome = cleanup.enter_context(trial_kernel(source.parent)), "caught"
                fates[outcome] += 1
                if outcome != "caught":
                    lines = list(difflib.unified_diff(original, mutant.splitlines(), n=0, lineterm=""))[2:]
                    print(f"{exercise}: {outcome}", *lines, sep="\n    ", flush=True)
            print(f"== {exercise}: {dict(fates)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
