"""The chat site inside a notebook, in frames."""

import re
from importlib import import_module
from urllib.parse import urlsplit

from markupsafe import Markup

from haru_lib.base.hosting import hub_prefix, is_colab
from haru_lib.views.markup import columns, show, tag

_FRAME = Markup(
    '<iframe src="{}" class="chat-frame" title="하루 상담 창 {}" '
    'style="width: 100%; height: 520px; border: 1px solid var(--line); border-radius: 10px"></iframe>'
)
# A browser keeps a frame's login cookie only if the frame has the notebook's own host name. The frame is replaced,
# since with only its src changed, the page that it had begun to load can still win.
_SAME_HOST = Markup(
    "<script>if (location.hostname === 'localhost') for (const frame of document.querySelectorAll("
    "'.haru iframe[src^=\"http://127.0.0.1:\"]')) frame.replaceWith("
    "Object.assign(frame.cloneNode(), { src: frame.src.replace('127.0.0.1', 'localhost') }))</script>"
)
_NO_PROXY = tag("div", "soft", "404가 나오면 허브 관리자에게 jupyter-server-proxy를 설치해 달라고 하세요.")


def show_tabs(url: str, count: int = 2) -> None:
    """The site at `url`, `count` times side by side. Each frame is a page of its own, as a tab is."""
    if not isinstance(url, str) or not re.match(r"https?://", url) or count not in range(1, 5):
        raise ValueError("show_tabs(site.url)처럼 주소를 주세요. count는 1에서 4까지입니다.")
    address = urlsplit(url)
    path, port = f"{address.path.rstrip('/')}/", address.port
    is_ours = address.hostname == "127.0.0.1"
    if is_ours and is_colab():
        for _ in range(count):
            import_module("google.colab.output").serve_kernel_port_as_iframe(port, path=path, height="520")
    elif is_ours and hub_prefix():
        _show_frames(f"{hub_prefix()}proxy/{port}{path}", count, _NO_PROXY)
    else:
        _show_frames(url, count, _SAME_HOST)


def _show_frames(url: str, count: int, footer: Markup) -> None:
    link = Markup('<a href="{0}" target="_blank" rel="noopener">{0}</a>').format(url)
    frames = columns(*(_FRAME.format(url, number) for number in range(1, count + 1)))
    show(frames, tag("div", "soft", "창이 비어 있으면 이 셀을 다시 실행하거나 새 탭에서 여세요: ", link), footer)
