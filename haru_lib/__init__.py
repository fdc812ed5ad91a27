"""Haru: the library behind the lessons.

Names load on first use, so that the `haru` command and nbgrader's config do not wait for the SDK and pandas.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from haru_lib.aliases import Aliases

if TYPE_CHECKING:
    from haru_lib.chat import SYSTEM, ChatSession, ask, is_turn_start, peek, trim
    from haru_lib.model import GEMINI_MODEL, CassetteMiss, make_client
    from haru_lib.shop import CustomerSession, get_order_status

__all__ = [
    "GEMINI_MODEL",
    "SYSTEM",
    "CassetteMiss",
    "ChatSession",
    "CustomerSession",
    "ask",
    "get_order_status",
    "is_turn_start",
    "make_client",
    "peek",
    "progress",
    "trim",
]

sys.meta_path.insert(0, Aliases())


def progress(*, fresh: bool = False) -> None:
    """이 과제에서 지금까지 통과한 문제와, 나머지 문제마다 다시 읽을 곳을 보여 줍니다.

    fresh=True이면 저장된 노트북을 새 커널에서 처음부터 실행해 봅니다. 제출하기 전에 쓰세요.
    """
    from haru_lib.base.settings import is_grading

    if not is_grading():
        from haru_lib.views.progress import show_progress  # it loads IPython and the widgets

        show_progress(fresh=fresh)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for package in ("model", "shop", "chat"):
            module = import_module(f"haru_lib.{package}")
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module 'haru_lib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
