"""What a text can have in common with another: runs of code, runs of words, and names."""

import builtins
import contextlib
import keyword
import re
import tokenize
import warnings
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["code", "wording", "name"]
Feature = tuple[str, ...]  # its kind, and then its tokens or words
Features = dict[Feature, list[tuple[int, int]]]  # with the first and last line of each occurrence, from 0

CODE_RUN = 7  # tokens
WORD_RUN = 4
_SHORTEST_NAME = 3
_LONGEST_LINE = 1000  # tokenize can take the square of a line's length
_LANGUAGE = frozenset([*keyword.kwlist, *dir(builtins)])
_LAYOUT = frozenset("(),;")  # formatters add and remove these
_STRINGS = {tokenize.STRING, getattr(tokenize, "FSTRING_MIDDLE", tokenize.STRING)}
_WORD = re.compile(r"\w+")


class _Token(NamedTuple):
    type: int
    text: str
    line: int


def of_prose(text: str) -> Features:
    found: Features = {}
    _add_runs(found, "wording", WORD_RUN, _words(text, 0))
    return found


def of_code(text: str, provided: frozenset[str]) -> Features:
    """Every name but attributes, Python's own and those `provided` is alike in a run, so renaming changes no run."""
    found: Features = {}
    code: list[tuple[str, int]] = []
    comments: list[tuple[str, int]] = []  # as one text, so that wrapping them anew changes nothing
    previous = _Token(tokenize.NEWLINE, "", 0)
    for token in _tokens(text):
        if token.type == tokenize.COMMENT:
            comments += _words(token.text, token.line)
            continue
        if token.type in _STRINGS:
            _add_runs(found, "wording", WORD_RUN, _words(token.text, token.line))
        if _is_own_name(token, previous, provided):
            code.append(("<name>", token.line))
            if len(token.text) >= _SHORTEST_NAME:
                found.setdefault(("name", token.text), []).append((token.line, token.line))
        elif shape := _shape(token, previous):
            code.append((shape, token.line))
        previous = token
    _add_runs(found, "code", CODE_RUN, code)
    _add_runs(found, "wording", WORD_RUN, comments)
    return found


def _is_own_name(token: _Token, previous: _Token, provided: frozenset[str]) -> bool:
    if token.type != tokenize.NAME or previous.text == ".":
        return False
    return token.text not in _LANGUAGE and token.text not in provided


def _shape(token: _Token, previous: _Token) -> str:
    """What stands for the token in a run of code; nothing for layout and docstrings."""
    if token.type in _STRINGS:
        return "" if previous.type in (tokenize.NEWLINE, *_STRINGS) else "<string>"
    if token.type in (tokenize.NAME, tokenize.NUMBER, tokenize.OP) and token.text not in _LAYOUT:
        return token.text
    return ""


def _tokens(text: str) -> list[_Token]:
    """After an error it goes on with the next line. Indentation is dropped, so none is wrong."""
    lines = [line.strip()[:_LONGEST_LINE] + "\n" for line in text.split("\n")]
    unread = iter(lines)
    done = 0

    def next_line() -> str:
        nonlocal done
        done += 1
        return next(unread, "")

    tokens = []
    with warnings.catch_warnings(action="ignore"):
        while done < len(lines):
            first = done
            with contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
                for token in tokenize.generate_tokens(next_line):
                    if token.type != tokenize.NL:
                        tokens.append(_Token(token.type, token.string, first + token.start[0] - 1))
    return tokens


def _words(text: str, first_line: int) -> list[tuple[str, int]]:
    words = []
    for number, line in enumerate(text.casefold().split("\n"), first_line):
        words += [(word, number) for word in _WORD.findall(line)]
    return words


def _add_runs(found: Features, kind: Kind, length: int, items: list[tuple[str, int]]) -> None:
    for run, lines in _runs(length, items):
        found.setdefault((kind, *run), []).append(lines)


def _runs(length: int, items: list[tuple[str, int]]) -> Iterator[tuple[tuple[str, ...], tuple[int, int]]]:
    texts, lines = [text for text, _ in items], [line for _, line in items]
    runs = zip(*(texts[offset:] for offset in range(length)), strict=False)
    return zip(runs, zip(lines, lines[length - 1 :], strict=False), strict=True)
