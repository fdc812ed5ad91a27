"""Single HTML files with no script and nothing to fetch."""

import functools
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from haru_lib.base import markdown
from haru_lib.base.files import write_if_changed
from haru_lib.grading.reports.lateness import spelt


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"), encoding="utf-8")
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["n"] = lambda number: f"{round(float(number), 2):g}"
    environment.filters["time"] = spelt
    environment.filters["markdown"] = lambda text: Markup(markdown.render(text))
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def write_page(path: Path, page: str) -> None:
    write_if_changed(path, page.encode(errors="replace"))
