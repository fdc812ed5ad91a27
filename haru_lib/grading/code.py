"""What a cell's code defines and uses, read without running it."""

import ast
import contextlib
import functools
import re
import symtable
import textwrap
import threading
import warnings
from collections import defaultdict
from collections.abc import Collection, Sequence

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_LONGEST_UNREADABLE, _MOST_BLOCKS = 20_000, 40  # a cell that is not Python is parsed once for each pair of blocks
# Before Python 3.11.8, two threads in `ast.parse` can end in a SystemError. `catch_warnings` is not thread-safe either.
_PARSING = threading.RLock()


def parse(code: str) -> ast.Module | None:
    """The cell's syntax tree, magics and shell lines left out; None if it is not Python."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        for text in (code, re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", code)):
            try:
                return ast.parse(text)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
    return None


def defined_names(code: str) -> set[str]:
    """Names that the cell defines or assigns at its top level, even if it has a syntax error."""
    tree = parse(code)
    if tree is None:
        return {a or b for a, b in re.findall(r"(?m)^(?:(?:async def|def|class) +(\w+)|(\w+) *=)", code)}
    names = set()
    for statement in tree.body:
        if isinstance(statement, _DEFINITIONS):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            names |= {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return names


def _statements(code: str) -> list[ast.stmt]:
    tree = parse(code)
    return tree.body if tree else []


def _statements_run(code: str) -> list[ast.stmt]:
    """None of a cell that only writes them to a file."""
    return [] if re.match(r"\s*%%(write)?file\b", code) else _statements(code)


def _nodes(code: str) -> list[ast.AST]:
    return list(ast.walk(parse(code) or ast.Pass()))


def used_names(code: str) -> set[str]:
    return {node.id for node in _nodes(code) if isinstance(node, ast.Name)}


def _scope(code: str) -> symtable.SymbolTable:
    """Of a cell that is not Python, an empty one."""
    with (
        _PARSING,
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(SyntaxError, ValueError, RecursionError),
    ):
        return symtable.symtable(ast.unparse(parse(code) or ast.Pass()), "<cell>", "exec")
    return symtable.symtable("", "<cell>", "exec")


@functools.lru_cache(maxsize=1024)
def bound_names(code: str) -> frozenset[str]:
    """Every name that the cell binds in the notebook: imports, and definitions inside an `if` or a loop, too."""
    symbols = _scope(code).get_symbols()
    assigned = {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
    return frozenset(assigned | {symbol.get_name() for symbol in symbols if symbol.is_imported()})


@functools.lru_cache(maxsize=1024)
def global_names(code: str) -> frozenset[str]:
    """The notebook's names and the builtins that the cell or its functions read."""
    names, scopes = set(), [_scope(code)]
    while scopes:
        scope = scopes.pop()
        read = [symbol for symbol in scope.get_symbols() if symbol.is_referenced()]
        names |= {symbol.get_name() for symbol in read if symbol.is_global()}
        scopes += scope.get_children()
    return frozenset(names)


def reached_names(code: str, cells: Sequence[str]) -> set[str]:
    """The names that the cell reads, itself or through what the other cells define."""
    read_for: dict[str, set[str]] = defaultdict(set)
    for cell in cells:
        for name in bound_names(cell):
            read_for[name] |= global_names(cell)
    names, new = set[str](), set(global_names(code))
    while new:
        names |= new
        new = set[str]().union(*(read_for[name] for name in new)) - names
    return names


def statements(code: str) -> list[str]:
    """The cell's top-level statements, each as a text."""
    return [text for text, _ in _effects(code)]


@functools.lru_cache(maxsize=1024)
def changed_names(code: str) -> frozenset[str]:
    """Names that the cell binds, or changes in place: `guesses[2] = 1`, `guesses.update(...)`, `Thread.send = f`."""
    used_in_place = {node.value for node in _nodes(code) if isinstance(node, ast.Attribute)}
    return bound_names(code).union(assigned_into(code), (it.id for it in used_in_place if isinstance(it, ast.Name)))


def assigned_into(code: str) -> set[str]:
    """Names of which the cell assigns an item or an attribute, however deep: `counts["a"]["b"] += 1`."""
    names = set()
    for node in _nodes(code):
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            if isinstance(node, ast.Name):
                names.add(node.id)
    return names


def statements_on(code: str, name: str) -> dict[int, str]:
    """By their place in the cell, the top-level statements that bind the name or may change its value in place."""
    return {place: text for place, (text, names) in enumerate(_effects(code)) if name in names}


@functools.lru_cache(maxsize=1024)
def _effects(code: str) -> list[tuple[str, Collection[str]]]:
    effects: list[tuple[str, Collection[str]]] = []
    with contextlib.suppress(RecursionError):
        for statement in _statements_run(code):
            text = ast.unparse(statement)
            effects.append((text, {statement.name} if isinstance(statement, _DEFINITIONS) else changed_names(text)))
    return effects


def is_definition(statement: str) -> bool:
    return any(isinstance(node, _DEFINITIONS) for node in _statements(statement))


def is_stub(definition: str) -> bool:
    """It raises NotImplementedError, and not only below a `return`, where a finished answer may have left that line."""
    nodes = _nodes(definition)
    returns = [node.lineno for node in nodes if isinstance(node, ast.Return)]
    raises = [node for node in nodes if isinstance(node, ast.Raise)]
    stubs = [node.lineno for node in raises if "NotImplementedError" in used_names(ast.unparse(node))]
    return bool(stubs) and not any(line < min(stubs) for line in returns)


def is_end_of_a_function(code: str) -> bool:
    """It is indented and ends in a `return`, so it cannot run as a cell."""
    statements = _statements(textwrap.dedent(code))
    return parse(code) is None and bool(statements) and isinstance(statements[-1], ast.Return)


def is_table(code: str) -> bool:
    """It only assigns dictionaries that are written out, as a prediction does."""
    values = [node.value if isinstance(node, ast.Assign | ast.AugAssign) else None for node in _statements(code)]
    return bool(values) and all(isinstance(value, ast.Dict | ast.DictComp) for value in values)


def is_filled_in(code: str) -> bool:
    """It does something, and no `...` is left in it."""
    blanks = [node for node in _nodes(code) if isinstance(node, ast.Constant) and node.value is ...]
    return bool(_statements(code)) and not blanks


def is_scratch(statement: str) -> bool:
    """A loop, or the assignment of a single number or text."""
    match _statements(statement):
        case [ast.For() | ast.Assign(value=ast.Constant())]:
            return True
    return False


def is_same(code: str, other: str) -> bool:
    """Apart from comments and layout."""
    return _canonical(code) == _canonical(other)


@functools.lru_cache(maxsize=1024)
def _canonical(code: str) -> str:
    tree = parse(code)
    with contextlib.suppress(RecursionError):
        if tree and not re.search(r"(?m)^[ \t]*[%!]", code):
            return ast.dump(tree)
    return code


def parameter_counts(code: str) -> dict[str, int]:
    """Of each function that the cell defines, its positional parameters."""
    functions = [node for node in _statements(code) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return {function.name: len(function.args.posonlyargs + function.args.args) for function in functions}


def times_bound(code: str, name: str) -> int:
    """By how many of the cell's top-level statements."""
    if name not in bound_names(code):
        return 0
    return sum(name in bound_names(ast.unparse(statement)) for statement in _statements_run(code))


def builds_on(code: str, names: Collection[str]) -> bool:
    """Whether the cell needs the earlier value of one of these names, as `d = {**d, "a": 1}` does."""
    unbound = set(names)
    for statement in _statements(code):
        text = ast.unparse(statement)
        if any(it.is_referenced() and it.get_name() in unbound for it in _scope(text).get_symbols()):
            return True
        unbound -= bound_names(text)
    return False


def past_its_errors(code: str) -> str:
    """The cell, made to go on after a statement that fails."""
    skip = [ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])]
    with contextlib.suppress(RecursionError):
        return "\n".join(ast.unparse(ast.Try([statement], skip, [], [])) for statement in _statements(code))
    return ""


@functools.lru_cache(maxsize=64)
def without_unreadable_blocks(code: str) -> str:
    """The cell without the top-level statements that are not Python. Empty if it is Python, or is very long."""
    blocks = re.split(r"(?m)^(?=[^\s#])", code)
    if len(code) > _LONGEST_UNREADABLE or len(blocks) > _MOST_BLOCKS or parse(code):
        return ""
    kept, start = [], 0
    while start < len(blocks):
        # One statement may be several blocks, as with `else` or a closing bracket in the first column.
        end = next((end for end in range(len(blocks), start, -1) if parse("".join(blocks[start:end]))), start)
        kept += blocks[start:end]
        start = end + 1
    return "".join(kept)


def imports(code: str) -> list[str]:
    return [ast.unparse(statement) for statement in _statements(code) if isinstance(statement, _IMPORTS)]


def imports_everything(code: str) -> bool:
    """`from x import *` may bind any name."""
    return any(statement.endswith(" import *") for statement in imports(code))


def additions(code: str, original: str) -> str:
    """The imports, definitions and assignments that `code` has and `original` lacks."""
    kinds = (*_IMPORTS, *_DEFINITIONS, ast.Assign, ast.AnnAssign)
    with contextlib.suppress(RecursionError):
        known = set(map(ast.unparse, _statements(original)))
        found = [ast.unparse(statement) for statement in _statements(code) if isinstance(statement, kinds)]
        return "\n".join(statement for statement in found if statement not in known)
    return ""


def definitions(code: str) -> str:
    """The cell without the statements that do work: its imports, functions, classes and plain constants."""

    def harmless(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            return not any(isinstance(node, ast.Call | ast.comprehension | ast.BinOp) for node in ast.walk(statement))
        return isinstance(statement, _DEFINITIONS + _IMPORTS)

    try:
        return "\n".join(ast.unparse(statement) for statement in _statements(code) if harmless(statement))
    except RecursionError:
        return ""
