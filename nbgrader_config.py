"""nbgrader's settings for this course. Put your own below; docs/grading.md lists them."""

from pathlib import Path

from haru_lib.grading.config import configure

c = get_config()  # noqa: F821
configure(c, root=Path(__file__).parent)

c.Grading.partial_credit = True
