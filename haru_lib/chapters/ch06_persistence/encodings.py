"""Run a student's code as on a computer with another default encoding, so that every computer judges it alike."""

import builtins
import inspect
import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def default_encoding(default: str, function: Callable[..., Any]) -> Iterator[None]:
    """A text file that is opened without an encoding gets `default`. Python has no setting for this while it runs."""

    def text_encoding(encoding: str | None, stacklevel: int = 2) -> str:
        return default if encoding in (None, "locale") else str(encoding)

    def with_default(real_open: Callable[..., Any]) -> Callable[..., Any]:
        def opener(
            file: Any, mode: str = "r", buffering: int = -1, encoding: str | None = None, *args: Any, **kwargs: Any
        ) -> Any:
            chosen = encoding if "b" in mode else text_encoding(encoding)
            return real_open(file, mode, buffering, chosen, *args, **kwargs)

        return opener

    notebook = getattr(inspect.unwrap(function), "__globals__", {})  # IPython keeps an `open` of its own there
    with ExitStack() as undo:

        def swap(names: dict[str, Any], name: str, stand_in: object) -> None:
            undo.callback(names.__setitem__, name, names[name])
            names[name] = stand_in

        swap(vars(io), "text_encoding", text_encoding)  # which pathlib asks
        for names in (vars(builtins), vars(io), notebook):
            if "open" in names:
                swap(names, "open", with_default(names["open"]))
        yield
