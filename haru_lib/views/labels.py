"""Say under each cell where its replies came from, whichever way the cell called the model."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from IPython.core.getipython import get_ipython
from IPython.display import display
from markupsafe import Markup

from haru_lib.base.scratch import ignore_stops
from haru_lib.model import GEMINI_MODEL, Origin, current_mode
from haru_lib.model.local import read_settings
from haru_lib.model.traffic import notice_readers, watch
from haru_lib.views.markup import note, show, tag

_MODES = {
    "offline": "API 키 없이 돌아갑니다. 녹음한 응답(카세트)을 먼저 찾고, 없으면 시뮬레이터가 답합니다.",
    "replay": "녹음해 둔 응답(카세트)만 씁니다. 녹음에 없는 요청은 오류가 납니다.",
    "live": f"실제 Gemini({GEMINI_MODEL})를 부릅니다. 요청마다 사용 한도를 씁니다.",
    "record": f"실제 Gemini({GEMINI_MODEL})를 부르고 응답을 카세트에 녹음합니다.",
}
MAX_NOTICES = 3  # under one cell
_LABEL = Markup('<div style="font-size: 12px; color: var(--jp-ui-font-color2, #59636e)">{}</div>')

_replies: Counter[Origin] = Counter()
_notices: list[str] = []


def begin(name: str) -> None:
    """Open a notebook: use the cassette `name`, say which mode is on, and label every later cell's replies."""
    os.environ["HARU_CASSETTE"] = name
    _label_cells()
    if os.environ.get("NBGRADER_EXECUTION") == "validate":
        _judge_as_grading_does()
    mode = current_mode()
    about = _about_local() if mode == "local" else _MODES[mode]
    show(note("warn" if mode in ("live", "record") else "info", tag("b", "", f"{mode} 모드"), " · ", about))


def _about_local() -> str:
    settings = read_settings()
    where = "내 컴퓨터" if settings.is_on_this_machine else settings.url
    return (
        f"{where}에서 도는 언어 모델({settings.model})을 부릅니다. 답이 느릴 수 있고, 본문의 설명과 다를 수 있습니다."
    )


def _judge_as_grading_does() -> None:
    """nbgrader's Validate fails a test that prints a warning, and a students' folder has no settings to stop that."""
    sys.stderr = sys.stdout
    if hasattr(shell := get_ipython(), "kernel"):
        ignore_stops(shell)


@contextmanager
def unlabelled() -> Iterator[None]:
    """For a widget, which has its own label. Its replies must not be put down to the next cell."""
    before, noticed = _replies.copy(), len(_notices)
    try:
        yield
    finally:
        _replies.clear()
        _replies.update(before)
        del _notices[noticed:]


@cache
def _label_cells() -> None:
    if shell := get_ipython():
        watch(lambda _, origin: _replies.update([origin]))
        notice_readers.append(_notices.append)
        shell.events.register("pre_run_cell", lambda _: _notices.clear())
        shell.events.register("pre_run_cell", lambda _: _replies.clear())
        shell.events.register("post_run_cell", _label)


def _label(result: object) -> None:
    if _replies:
        text = "응답 출처: " + ", ".join(f"{origin.label} {count}회" for origin, count in _replies.items())
        if all(origin.simulated for origin in _replies):
            text += " (실제 Gemini의 응답이 아닙니다)"
        display({"text/html": str(_LABEL.format(text)), "text/plain": text}, raw=True)
    for notice in list(dict.fromkeys(_notices))[:MAX_NOTICES]:
        show(note("warn", notice, " · 실제 모델은 다르게 답할 수 있습니다."))
