"""What a cell's code defines and uses, read without running it."""

import ast
import re
import warnings

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


def parse(code: str) -> ast.Module | None:
    """The cell's syntax tree, magics and shell lines left out; None if it is not Python."""
    with warnings.catch_warnings(action="ignore"):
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


def _nodes(code: str) -> list[ast.AST]:
    return list(ast.walk(parse(code) or ast.Pass()))


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def used_names(code: str) -> set[str]:
    return {node.id for node in _nodes(code) if isinstance(node, ast.Name)}


def called_names(code: str) -> set[str]:
    """The first name of each call that stands as a statement: `checks` for `checks.trim(trim)`."""
    statements = [node.value for node in _nodes(code) if isinstance(node, ast.Expr)]
    return {_root(node.func) for node in statements if isinstance(node, ast.Call)} - {""}


def patched_names(code: str) -> set[str]:
    """Objects whose attributes the cell sets: `checks` for `checks.trim = print`."""
    nodes = _nodes(code)
    stores = [node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)]
    calls = [
        node.args[0] for node in nodes if isinstance(node, ast.Call) and _root(node.func) == "setattr" and node.args
    ]
    return {_root(node) for node in (*stores, *calls)}


def imports(code: str) -> list[str]:
    return [ast.unparse(statement) for statement in _statements(code) if isinstance(statement, _IMPORTS)]


def imports_of(code: str, names: set[str]) -> list[str]:
    """The cell's imports, cut down to those that bind one of `names`."""
    statements = [statement for statement in _statements(code) if isinstance(statement, _IMPORTS)]
    for statement in statements:
        statement.names = [alias for alias in statement.names if (alias.asname or alias.name.split(".")[0]) in names]
    return [ast.unparse(statement) for statement in statements if statement.names]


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
