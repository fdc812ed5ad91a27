"""Lines that are often a slip, but may be harmless. They are shown below a check's advice, and never take its place."""

import ast
from collections.abc import Iterator

from haru_lib.checks.mistake import Mistake
from haru_lib.checks.slips.written import Names, Slips

_TEXTS = {"id", "name", "role", "text", "status", "owner"}  # the last word of a name that stands for a string


def _values_compared_by_identity(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    for node in ast.walk(function):
        match node:
            case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[ast.Constant(value=None | True | False)]):
                pass
            case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot()], comparators=[right]):
                if _is_a_value(left) or _is_a_value(right):
                    yield node


def _is_a_value(node: ast.expr) -> bool:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            return name.rpartition("_")[2] in _TEXTS
    return isinstance(node, ast.Constant) and type(node.value) in (str, int, float)


def _constants_quoted(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    for node in ast.walk(function):
        match node:
            case ast.Constant(value=str(text)) if text.isupper() and isinstance(names.get(text), str):
                if names[text] != text:
                    yield node


def _removals_while_looping(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    for loop in ast.walk(function):
        if isinstance(loop, ast.For):
            removal = f"{ast.unparse(loop.iter)}.remove("
            yield from (line for line in _going_on(loop.body) if ast.unparse(line).startswith(removal))


def _going_on(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a loop's block after which it has another round."""
    if block and isinstance(block[-1], ast.Break | ast.Return | ast.Raise):
        return
    for statement in block:
        if isinstance(statement, ast.If):
            yield from _going_on(statement.body)
            yield from _going_on(statement.orelse)
        else:
            yield statement


def _globals_carried_over(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    """One that the function sets before it reads it starts afresh."""
    for node in function.body:
        if isinstance(node, ast.Global) and any(_is_read_first(name, function) for name in node.names):
            yield node


def _is_read_first(name: str, function: ast.FunctionDef) -> bool:
    nodes = list(ast.walk(function))
    raised = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    reads = [use.lineno for use in uses if isinstance(use.ctx, ast.Load) or use in raised]
    return bool(reads) and min(reads) == min(use.lineno for use in uses)


DOUBTS: Slips = {
    _values_compared_by_identity: Mistake(
        "compared-by-identity", "is는 값이 같아도 다른 객체이면 거짓입니다. 문자열과 숫자는 ==나 !=로 견주세요."
    ),
    _constants_quoted: Mistake(
        "variable-name-quoted", "따옴표 안의 이름은 글자일 뿐입니다. 그 변수의 값을 쓰려면 따옴표를 떼세요."
    ),
    _removals_while_looping: Mistake(
        "removed-while-looping", "for로 도는 리스트에서 remove하면 다음 것을 건너뜁니다. 새 리스트에 골라 담으세요."
    ),
    _globals_carried_over: Mistake(
        "state-outlives-call", "global 변수는 다음 호출까지 남습니다. 호출마다 새로 시작할 값은 함수 안에서 만드세요."
    ),
}
