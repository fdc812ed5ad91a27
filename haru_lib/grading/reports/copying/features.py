"""What a text can have in common with another.

code     Runs of tokens, two statements of one answer, and the whole answer; all with the variables' names left out.
typed    A statement, and the whole answer, with those names.
wording  Runs of words in comments, in prose, and within one string. Keys and labels in a row are no wording.
name     A name.
shape    All of the code, without the variables' names and without lines that do nothing.
"""

import builtins
import functools
import keyword
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from haru_lib.grading.reports.copying.tokens import pieces, tokens

Feature = tuple[str, ...]  # its kind, and then what it is made of
Features = dict[Feature, tuple[int, ...]]  # with the lines that it is on, from 0

CODE_RUN = 7  # tokens
WORD_RUN = 4
_SHORTEST_NAME = 3
_SHORTEST_STATEMENT = 4  # tokens
_REACH = 6  # how many of the statements after it a statement is paired with
_LANGUAGE = frozenset([*keyword.kwlist, *dir(builtins)])
_LAYOUT = frozenset("(),;")  # formatters add and remove these
_DEPTH = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_WORD = re.compile(r"\w+")
_NOT_TEXT = re.compile(r"^\w+(?=['\"])|\{[^{}]*\}")  # of a string: its prefix, and a field to be filled in

_Words = list[tuple[str, int]]  # each with its line


class _Piece(NamedTuple):
    shapes: list[str]
    typed: list[str]
    names: list[str]
    words: _Words  # of comments and docstrings
    strings: list[_Words]
    depth: int  # how many more brackets it opens than it closes


@dataclass
class _Statement:
    shapes: list[str]
    typed: list[str]
    lines: list[int]


def of_prose(text: str) -> Features:
    return _runs("wording", WORD_RUN, _words(text, 0))


def of_code(text: str, provided: frozenset[str], given: Container[Feature] = ()) -> Features:
    """Attributes, Python's own names and those `provided` are no variables. No `given` statement is combined."""
    found: Features = {}
    code: list[tuple[str, int]] = []
    words: _Words = []  # as one text, so that wrapping a comment anew changes nothing
    read = [(number, _read(piece, provided)) for number, piece in pieces(text)]
    for number, piece in read:
        code += [(shape, number) for shape in piece.shapes]
        words += _moved(piece.words, number)
        for string in piece.strings:
            found |= _runs("wording", WORD_RUN, _moved(string, number))
        for name in piece.names:
            found.setdefault(("name", name), (number,))
    found |= _runs("code", CODE_RUN, code) | _runs("wording", WORD_RUN, words)
    return found | _combinations(list(_statements(read, _SHORTEST_STATEMENT)), given) | _shape(read)


@functools.lru_cache(maxsize=16384)
def _read(piece: str, provided: frozenset[str]) -> _Piece:
    shapes, typed, names, words, depth = [], [], [], [], 0
    strings: list[_Words] = []
    previous = ""
    for kind, text, line in tokens(piece):
        if _is_a_note(kind, text):
            words += _words(text, line)
            continue
        if kind == "string":
            strings += _stretches(text, line)
            if previous:  # or else it may be a docstring
                shapes.append("<string>")
                typed.append("<string>")
            continue
        depth += _DEPTH.get(text, 0)
        if kind == "name" and previous != "." and text not in _LANGUAGE and text not in provided:
            shapes.append("<name>")
            typed.append(text)
            names.append(text)
        elif text not in _LAYOUT:
            shapes.append(text)
            typed.append(text)
        if text == "=" and names[-1:] == [previous]:
            names.pop()  # it may be a keyword argument; a variable counts where it is read
        previous = text
    return _Piece(shapes, typed, [name for name in names if len(name) >= _SHORTEST_NAME], words, strings, depth)


def _is_a_note(kind: str, text: str) -> bool:
    return kind == "comment" or (kind == "string" and text.endswith(('"""', "'''")))


def _stretches(string: str, line: int) -> list[_Words]:
    return [_words(stretch, line) for stretch in _NOT_TEXT.split(string)]


def _statements(read: list[tuple[int, _Piece]], shortest: int) -> Iterator[_Statement]:
    statement, depth = _Statement([], [], []), 0
    for number, piece in read:
        if piece.shapes:
            statement.shapes += piece.shapes
            statement.typed += piece.typed
            statement.lines.append(number)
        depth += piece.depth
        if depth <= 0:
            if len(statement.shapes) >= shortest:
                yield statement
            statement, depth = _Statement([], [], []), 0


def _combinations(statements: list[_Statement], given: Container[Feature]) -> Features:
    """In a large class every statement is common, and what is rare is the choice of several."""
    found: Features = {}
    shaped: dict[str, tuple[int, ...]] = {}
    typed: dict[str, tuple[int, ...]] = {}
    for statement in statements:
        shape, text, lines = " ".join(statement.shapes), " ".join(statement.typed), tuple(statement.lines)
        found["code", shape] = found["typed", text] = lines
        if ("code", shape) not in given:
            shaped[shape] = lines
        if ("typed", text) not in given:
            typed[text] = lines
    own = list(shaped.items())
    for position, (shape, lines) in enumerate(own, 1):
        for other, other_lines in own[position : position + _REACH]:
            found["code", shape, other] = lines + other_lines
    for kind, whole in (("code", shaped), ("typed", typed)):
        if len(whole) > 1:
            found[kind, "<whole>", "\n".join(sorted(whole))] = sum(whole.values(), ())
    return found


def _shape(read: list[tuple[int, _Piece]]) -> Features:
    statements = list(_statements(read, shortest=1))
    used = {word for statement in statements if not _sets_a_constant(statement) for word in statement.typed}
    working = [statement for statement in statements if not _does_nothing(statement, used)]
    if not working:
        return {}
    shapes = [shape for statement in working for shape in statement.shapes]
    return {("shape", " ".join(shapes)): tuple(line for statement in working for line in statement.lines)}


def _sets_a_constant(statement: _Statement) -> bool:
    shapes = statement.shapes
    return len(shapes) == 3 and shapes[:2] == ["<name>", "="] and shapes[2] != "<name>"


def _does_nothing(statement: _Statement, used: set[str]) -> bool:
    if statement.shapes[0] in ("pass", "print"):
        return True
    return _sets_a_constant(statement) and statement.typed[0] not in used


def _moved(words: _Words, lines: int) -> _Words:
    return [(word, line + lines) for word, line in words]


def _words(text: str, first_line: int) -> _Words:
    words = []
    for number, line in enumerate(text.casefold().split("\n"), first_line):
        words += [(word, number) for word in _WORD.findall(line)]
    return words


def _runs(kind: str, length: int, items: list[tuple[str, int]]) -> Features:
    texts, lines = [text for text, _ in items], [line for _, line in items]
    runs = zip([kind] * len(texts), *(texts[offset:] for offset in range(length)), strict=False)
    places = zip(*(lines[offset:] for offset in range(length)), strict=False)
    return dict(zip(runs, places, strict=True))
