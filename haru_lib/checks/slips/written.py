"""Lines that Python runs without complaint, and that cannot do what they were written for."""

import ast
import inspect
import linecache
import re
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType

from haru_lib.checks.mistake import Mistake
from haru_lib.checks.slips.raised import NOT_CALLED

Names = Mapping[str, object]  # the globals that a function can see
Slips = Mapping[Callable[[ast.FunctionDef, Names], Iterator[ast.expr | ast.stmt]], Mistake]  # by what finds each

_METHODS = {"strip", "upper", "lower", "isdigit", "locked", "acquire", "exists", "is_file"}
_RETURN_A_COPY = {"sorted", "trim", "trim_for_sending", "drop_signatures"}
_CHANGE_IN_PLACE = {"append", "extend", "sort"}
_FILL = {"append", "extend", "add", "update", "setdefault"}
_EMPTY = {"[]", "{}", "list()", "dict()", "set()"}


def slip_written_in(answer: object, slips: Slips) -> tuple[Mistake, str] | None:
    """The first slip in a student's function or class, with its line. None also if the source cannot be had."""
    members = vars(answer).values() if inspect.isclass(answer) else [answer]
    for function in members:
        if inspect.isfunction(function) and (found := _slip_in(function, slips)):
            return found
    return None


def _slip_in(function: FunctionType, slips: Slips) -> tuple[Mistake, str] | None:
    lines = linecache.getlines(function.__code__.co_filename)
    try:
        cell = ast.parse("".join(lines))
    except (SyntaxError, ValueError):
        return None
    for definition in _with_helpers(cell, function.__code__.co_firstlineno):
        own = _own_names(definition)
        names = {name: value for name, value in function.__globals__.items() if name not in own}
        for find, mistake in slips.items():
            for node in find(definition, names):
                return mistake, lines[node.lineno - 1].strip()
    return None


def _with_helpers(cell: ast.Module, line: int) -> list[ast.FunctionDef]:
    """The function defined at `line`, and those of its cell that it uses. Another cell has a check of its own."""
    found = [node for node in ast.walk(cell) if isinstance(node, ast.FunctionDef) and node.lineno == line]
    helpers = {node.name: node for node in cell.body if isinstance(node, ast.FunctionDef)}
    for definition in found:
        found += [helpers.pop(name) for name in sorted(_names(definition, ast.Load)) if name in helpers]
    return found


def _names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def _own_names(function: ast.FunctionDef) -> set[str]:
    return _names(function, ast.Store) | {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}


def _returns_in_first_round(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    for loop in ast.walk(function):
        if not isinstance(loop, ast.For) or _gives_up_on_an_error(loop):
            continue
        if not any(isinstance(node, ast.Continue) for node in ast.walk(loop)):
            yield from _closing_returns(loop.body)[-1:]


def _gives_up_on_an_error(loop: ast.For) -> bool:
    """A loop that should try again, but whose `except` leaves it. Its return is not to blame."""
    match loop:
        case ast.For(iter=ast.Call(func=ast.Name(id="range")), body=[*_, ast.Try(handlers=[handler]), ast.Return()]):
            return isinstance(handler.body[-1], ast.Raise | ast.Break)
    return False


def _returns_in_first_try(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    """In a loop that tries again, that return belongs where it is. The `except` is what should not reach it."""
    returns = list(_returns_in_first_round(function, names))
    for loop in ast.walk(function):
        match loop:
            case ast.For(iter=ast.Call(func=ast.Name(id="range")), body=[*before, last]) if last in returns:
                for statement in before:
                    yield from _ends_that_fall_through(statement)


def _ends_that_fall_through(statement: ast.stmt) -> list[ast.stmt]:
    """Of each `except`, in a `try` whose success is returned only after it."""
    if not isinstance(statement, ast.Try) or _closing_returns(statement.orelse or statement.body):
        return []
    ends = [handler.body[-1] for handler in statement.handlers]
    return [end for end in ends if not isinstance(end, ast.Return | ast.Raise)]


def _closing_returns(block: list[ast.stmt]) -> list[ast.Return]:
    """Empty unless every way through the block ends in one."""
    match block:
        case [*_, ast.Return() as last]:
            return [last]
        case [*_, ast.If(body=body, orelse=orelse)] if _closing_returns(body):
            return _closing_returns(orelse)
    return []


def _emptied_each_round(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    """A loop starts afresh what is read after it."""
    for place, loop in enumerate(function.body):
        if not isinstance(loop, ast.For):
            continue
        gathered = _names(ast.Module(function.body[place + 1 :], []), ast.Load)
        for statement in loop.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.List(elts=[]) | ast.Dict(keys=[])):
                    if name in gathered:
                        yield statement
            gathered -= _names(statement, ast.Load)


def _defaults_filled(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    kept = _filled(function) - _names(function, ast.Store)  # one that is assigned anew may be a copy by then
    for parameter, default in zip(function.args.args[::-1], function.args.defaults[::-1], strict=False):
        if parameter.arg in kept and ast.unparse(default) in _EMPTY:
            yield default


def _filled(function: ast.FunctionDef) -> set[str]:
    """The names of the lists, sets and dictionaries that it puts something into."""
    filled = set()
    for node in ast.walk(function):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method)) if method in _FILL:
                filled.add(name)
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                filled.add(name)
    return filled


def _uncalled(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    """A method that is a whole statement, or a function that is a whole condition."""
    for node in ast.walk(function):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Attribute):
            yield node.value
        for test in _tests_of(node):
            yield from (part for part in _conditions(test) if _is_a_function(part, names))


def _tests_of(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        return [node.test]
    return node.ifs if isinstance(node, ast.comprehension) else []


def _conditions(test: ast.expr) -> list[ast.expr]:
    match test:
        case ast.BoolOp(values=values):
            return [part for value in values for part in _conditions(value)]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _conditions(operand)
    return [test]


def _is_a_function(node: ast.expr, names: Names) -> bool:
    if isinstance(node, ast.Name):
        return inspect.isfunction(names.get(node.id))
    return isinstance(node, ast.Attribute) and node.attr in _METHODS


def _names_unquoted(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    for node in ast.walk(function):
        match node:
            case ast.Compare(left=ast.Attribute(attr="name"), comparators=[other]) if _is_a_function(other, names):
                yield other


def _calls_taken_for_names(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    """What is handed to `run_tool` is a call, which equals no string."""
    nodes = list(ast.walk(function))
    runs = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "run_tool"]
    calls = {ast.unparse(argument) for run in runs for argument in run.args[:1]}
    for node in nodes:
        match node:
            case ast.Compare(left=ast.Name(id=name), comparators=[ast.Constant(value=str())]) if name in calls:
                yield node


def _unfilled_strings(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    nodes = list(ast.walk(function))
    if any(isinstance(node, ast.Attribute) and node.attr in ("format", "format_map", "replace") for node in nodes):
        return  # it may fill them later
    docstrings = [node.value for node in nodes if isinstance(node, ast.Expr)]
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            blanks = re.findall(r"\{(\w+)[}.\[]", node.value)
            if _own_names(function).intersection(blanks):
                yield node


def _copies_thrown_away(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    for node in ast.walk(function):
        match node:
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if name in _RETURN_A_COPY:
                yield node
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="strip" | "upper" | "lower"))):
                yield node
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="replace"), args=[_, ast.Constant()])):
                yield node


def _nones_kept(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    for node in ast.walk(function):
        if isinstance(node, ast.Assign | ast.Return):
            match node.value:
                case ast.Call(func=ast.Attribute(attr=method), args=[] | [_]) if method in _CHANGE_IN_PLACE:
                    yield node


def _bare_alternatives(function: ast.FunctionDef, names: Names) -> Iterator[ast.expr]:
    for node in ast.walk(function):
        match node:
            case ast.BoolOp(op=ast.Or(), values=[ast.Compare(), *_, ast.Constant(value=value)]) if value:
                yield node


def _settings_unused(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    unused = {"config", "system"} - _names(function, ast.Load)
    for node in ast.walk(function):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name in unused:
                yield node


def _never_true(function: ast.FunctionDef, names: Names) -> Iterator[ast.stmt]:
    returned = {ast.unparse(node) for node in ast.walk(function) if isinstance(node, ast.Return)}
    if returned == {"return False"} and not _closing_returns(function.body):
        yield function


SLIPS: Slips = {
    _returns_in_first_try: Mistake(
        "continue-missing",
        "except가 끝나면 그 아래의 return으로 내려가서 다시 시도하지 못합니다. except 안에서 continue하세요.",
    ),
    _returns_in_first_round: Mistake(
        "return-inside-loop",
        "return이 반복문 안에 있어서 첫 바퀴에 함수가 끝납니다. 다 돈 뒤에 할 일은 for와 같은 깊이로 내어 쓰세요.",
    ),
    _emptied_each_round: Mistake(
        "emptied-inside-loop", "모으던 것을 바퀴마다 비웁니다. 빈 리스트나 딕셔너리는 반복문 앞에서 한 번만 만드세요."
    ),
    _defaults_filled: Mistake(
        "default-list-filled",
        "기본값인 리스트, 집합, 딕셔너리는 한 번만 만들어져 다음 호출까지 남습니다. 함수 안에서 새로 만드세요.",
    ),
    _uncalled: NOT_CALLED,
    _names_unquoted: Mistake(
        "function-taken-for-name", "호출의 name은 문자열이어서 함수와 같을 수 없습니다. 이름에 따옴표를 치세요."
    ),
    _calls_taken_for_names: Mistake(
        "call-taken-for-name", "도구 호출은 문자열과 같을 수 없습니다. 호출의 이름은 call.name으로 꺼내 견주세요."
    ),
    _unfilled_strings: Mistake(
        "f-prefix-missing", '문자열의 {변수}가 값으로 바뀌지 않고 글자 그대로 남습니다. f"..."처럼 앞에 f를 붙이세요.'
    ),
    _copies_thrown_away: Mistake(
        "result-discarded",
        "새 값을 돌려주는 함수를 부르고 그 값을 버렸습니다. 원래 값은 그대로이니 변수에 받아 쓰세요.",
    ),
    _nones_kept: Mistake(
        "in-place-result-used",
        "append, extend, sort는 리스트를 고치고 None을 돌려줍니다. 그 값을 변수에 넣거나 return하지 마세요.",
    ),
    _bare_alternatives: Mistake(
        "or-without-comparison", "x == a or b는 언제나 참입니다. or의 양쪽에 비교를 다 적거나 x in (a, b)로 쓰세요."
    ),
    _settings_unused: Mistake(
        "config-not-sent", "설정이나 시스템 지시를 변수에 만들어 놓고 쓰지 않았습니다. 필요한 곳에 넘기세요."
    ),
    _never_true: Mistake(
        "true-not-returned", "False만 돌려주는 함수가 있습니다. 끝까지 가면 None이 되니 마지막에 return True를 쓰세요."
    ),
}
