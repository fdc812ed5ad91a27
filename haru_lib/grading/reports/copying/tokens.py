"""Python's tokens of any text. Each line is read alone, so an error spoils no other, and a class's lines repeat."""

import contextlib
import functools
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_LONGEST_LINE = 1000  # tokenize can take the square of a line's length
_LONG_QUOTE = re.compile("\"\"\"|'''")
_KINDS = {"NAME": "name", "NUMBER": "sign", "OP": "sign", "COMMENT": "comment", "STRING": "string"}
_KINDS["FSTRING_MIDDLE"] = "string"  # from Python 3.12


class Token(NamedTuple):
    kind: str  # one of the values of _KINDS
    text: str
    line: int  # from the start of its piece


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number and no indentation. The lines of a triple-quoted string stay together."""
    lines = enumerate(line.strip()[:_LONGEST_LINE] for line in text.split("\n"))
    for number, line in lines:
        piece = [line]
        quote = _LONG_QUOTE.search(line)
        if quote and line.count(quote[0]) % 2:
            for _, following in lines:
                piece.append(following)
                if quote[0] in following:
                    break
        if line:
            yield number, "\n".join(piece)


@functools.lru_cache(maxsize=16384)
def tokens(piece: str) -> tuple[Token, ...]:
    """As far as they can be read."""
    found = []
    errors = (tokenize.TokenError, SyntaxError, ValueError, SystemError)
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(*errors):
        for token in tokenize.generate_tokens(io.StringIO(piece).readline):
            if kind := _KINDS.get(tokenize.tok_name[token.type]):
                found.append(Token(kind, token.string, token.start[0] - 1))
    return tuple(found)
