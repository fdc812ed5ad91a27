"""Turn notebooks that have run into pages for a reader who has no kernel."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from haru_lib.base.folder import LIBRARY
from haru_lib.base.text import nfc

STYLE = (LIBRARY / "views" / "style.css").read_text(encoding="utf-8")

_LINK = re.compile(r"\[([^\[\]]*)\]\((?!\w+:)([^()\s#]+\.(?:ipynb|md|py))(?:#cell-id=([\w-]+)|#[^()\s]*)?\)")
_NOTE = '<div class="haru"><div class="note info">{}</div></div>'
_WIDGET = _NOTE.format("위젯의 첫 화면입니다. 값을 바꿔 보려면 JupyterLab에서 이 셀을 실행하세요.")
_FRAMES = _NOTE.format("여기에 상담 창이 뜹니다. 서버가 필요하므로 JupyterLab에서 이 셀을 실행하세요.")
_FRONT = """# 하루: LLM 도구 호출과 대화 기억

쇼핑몰 상담원을 만들며 배우는 강의의 **읽기판**입니다.
셀마다 실행 결과를 함께 실었으니, "예측하세요"에서는 잠깐 멈추고 읽으세요.
코드를 실행하거나 과제를 풀려면 강사에게 받은 압축 파일을 쓰세요.

결과에 나오는 모델의 답은 따로 적혀 있지 않으면 규칙으로 움직이는 **시뮬레이터**의 것이고, 실제 Gemini의 답이 아닙니다.

```{{toctree}}
:maxdepth: 1

{}
```
"""


def front_page(names: Sequence[str]) -> str:
    return _FRONT.format("\n".join(names))


def make_readable(notebooks: Mapping[str, NotebookNode], hidden_folder: Path) -> None:
    """In place. `hidden_folder` is where they ran, which is no business of a reader's."""
    cells = [cell for notebook in notebooks.values() for cell in notebook.cells]
    linked = {found[3] for cell in cells for found in _LINK.finditer(cell.source)}
    for cell in cells:
        if cell.cell_type == "markdown":
            cell.source = _LINK.sub(lambda found: _link(found, notebooks), cell.source)
            _inline_attachments(cell)
        elif cell.cell_type == "code":
            cell.outputs = [each for output in cell.outputs for each in _for_a_reader(output, hidden_folder)]
    for notebook in notebooks.values():
        for position, cell in reversed(list(enumerate(notebook.cells))):
            if position and cell.get("id") in linked:
                notebook.cells.insert(position, new_markdown_cell(f'<div id="cell-{escape(cell.id)}"></div>'))


def _link(found: re.Match[str], notebooks: Mapping[str, NotebookNode]) -> str:
    """To another page. A link to an assignment, or to anything else that only the bundle has, is left as its words."""
    words, target, cell_id = found.groups()
    name = nfc(unquote(target)).removeprefix("./").removesuffix(".ipynb")
    if name not in notebooks:
        return words
    return f'<a href="{quote(name)}.html{f"#cell-{cell_id}" if cell_id else ""}">{words}</a>'


def _inline_attachments(cell: NotebookNode) -> None:
    for name, pictures in cell.pop("attachments", {}).items():
        for kind, data in pictures.items():
            cell.source = cell.source.replace(f"attachment:{name}", f"data:{kind};base64,{''.join(data.split())}")


def _for_a_reader(output: NotebookNode, hidden_folder: Path) -> list[NotebookNode]:
    if "text" in output:
        output.text = output.text.replace(str(hidden_folder), "…")
    html = output.get("data", {}).get("text/html", "").replace(f"<style>{STYLE}</style>", "")
    if 'class="gone ' in html:  # a widget's note that its kernel has stopped
        return []
    if 'class="chat-frame"' in html:
        return [_html(_FRAMES)]
    if 'class="first-view"' in html:
        return [_html(_WIDGET + html)]
    return [_html(html) if html else output]


def _html(html: str) -> NotebookNode:
    return NotebookNode(output_type="display_data", data=NotebookNode({"text/html": html}), metadata=NotebookNode())
