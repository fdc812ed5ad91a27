"""Run a student's code as on a computer with another default encoding, so that every computer judges it alike."""

import builtins
import inspect
import io
import locale
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from haru_lib.checks.core import Function


@contextmanager
def default_encoding(default: str, function: Function) -> Iterator[None]:
    """A text file that is opened without an encoding gets `default`. Python has no setting for this while it runs.

    pathlib, `codecs.open`, `os.fdopen` and `tempfile` all end in one of the names that are swapped here.
    """

    def text_encoding(encoding: str | None, stacklevel: int = 2) -> str:
        return default if encoding in (None, "locale") else str(encoding)

    def with_default(real_open: Function) -> Function:
        def opener(
            file: Any, mode: str = "r", buffering: int = -1, encoding: str | None = None, *args: Any, **kwargs: Any
        ) -> Any:
            chosen = encoding if "b" in mode else text_encoding(encoding)
            return real_open(file, mode, buffering, chosen, *args, **kwargs)

        return opener

    class TextIOWrapper(io.TextIOWrapper):
        def __init__(self, buffer: Any, encoding: str | None = None, *args: Any, **kwargs: Any) -> None:
            super().__init__(buffer, text_encoding(encoding), *args, **kwargs)

    notebook = getattr(inspect.unwrap(function), "__globals__", {})
    stand_ins: dict[int, object] = {
        id(io.open): with_default(io.open),
        id(io.text_encoding): text_encoding,
        id(io.TextIOWrapper): TextIOWrapper,
        id(locale.getencoding): lambda: default,
        id(locale.getpreferredencoding): lambda do_setlocale=True: default,
    }
    if getattr(notebook.get("open"), "__wrapped__", None) is io.open:  # IPython keeps one of its own there
        stand_ins[id(notebook["open"])] = with_default(notebook["open"])
    with ExitStack() as undo:
        for names in (vars(builtins), vars(io), vars(locale), notebook):
            for name, value in list(names.items()):  # by value, since `from io import …` may give it any name
                if id(value) in stand_ins:
                    undo.callback(names.__setitem__, name, value)
                    names[name] = stand_ins[id(value)]
        yield
