"""What a widget needs in the browser: its folds stay open across redraws, and it says so when its kernel has gone."""

from typing import Any

import ipywidgets as widgets
from IPython.display import display

from haru_lib.base.hosting import is_colab
from haru_lib.views.markup import note, page, tag

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
GONE = (
    "이 위젯은 꺼져 있습니다. 노트북을 다시 열었거나 커널을 다시 시작했을 때 생기는 일이고, 고장이 아닙니다. "
    "첫 코드 셀부터 이 셀까지 다시 실행하면 켜집니다."
)

# A redraw replaces all of the view but its outermost element, so that one remembers which folds the reader opened.
# A fold goes by its summary, and by how many above it have the same. A <script> put in this way would not run.
KEEP_FOLDS = """<style onload="
const view = this.parentNode, opened = view.haruOpened ??= {}, seen = {};
for (const fold of view.querySelectorAll('details')) {
  const summary = fold.firstElementChild.textContent, key = (seen[summary] = (seen[summary] ?? 0) + 1) + summary;
  fold.open = Boolean(opened[key]);
  fold.ontoggle = () => { opened[key] = fold.open };
}"></style>"""


def first_view(html: str) -> dict[str, object]:
    """For a reader that shows no widgets."""
    return {
        "text/html": f'<div class="first-view">{html}</div>',
        "text/plain": "위젯은 JupyterLab에서 이 셀을 실행하면 보입니다.",
    }


def live_view(widget: Any, html: str) -> dict[str, object]:
    """Written out, since Colab's ipywidgets 7 has no method for it. Colab gets no HTML that it might prefer."""
    model = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {WIDGET_VIEW: model, **({} if is_colab() else first_view(html))}


def show_live(widget: Any, html: str = "") -> None:
    """The widget, and under it a note that only a living widget hides. Jupyter's own is "model not found"."""
    name = f"gone-{widget.model_id}"
    hiding = widgets.HTML(f"<style>.{name} {{ display: none }}</style>", layout={"display": "none"})
    both = widgets.Box([hiding, widget], layout={"display": "block"})
    display(live_view(both, html), raw=True)
    display({"text/html": page(tag("div", f"gone {name}", note("warn", GONE))), "text/plain": ""}, raw=True)
