"""The exchange's settings, for the instructor's nbgrader_config.py and for the one in a bundle."""

import os
from pathlib import Path

from traitlets.config import Config

_STUDENTS_CONFIG = '''\
"""Assignment List와 Validate의 설정입니다. 새 압축 파일을 풀면 덮어쓰이므로 고치지 마세요."""

from pathlib import Path

from haru_lib.grading.exchange.settings import configure_exchange

c = get_config()  # noqa: F821
configure_exchange(c, root=Path(__file__).parent)
'''


def configure_exchange(c: Config, root: str | Path) -> None:
    """All that a student's folder needs. The classes go by name, so that they load only when they are used."""
    c.CourseDirectory.root = str(Path(root).resolve())
    c.CourseDirectory.course_id = "haru"
    c.ExchangeFactory.list = "haru_lib.grading.exchange.student.List"
    c.ExchangeFactory.fetch_assignment = "haru_lib.grading.exchange.student.Fetch"
    c.ExchangeFactory.submit = "haru_lib.grading.exchange.student.Submit"
    c.ExchangeFactory.fetch_feedback = "haru_lib.grading.exchange.student.FetchFeedback"
    c.ExchangeFactory.release_assignment = "haru_lib.grading.exchange.releasing.ReleaseAssignment"
    c.ExchangeFactory.release_feedback = "haru_lib.grading.exchange.releasing.ReleaseFeedback"
    c.ExchangeFactory.collect = "haru_lib.grading.exchange.inbound.Collect"
    # Validate runs nbgrader's own kernel, and would call a cell failed because a library printed a warning.
    c.Execute.extra_arguments = ["--IPKernelApp.exec_lines=__import__('sys').stderr = __import__('sys').stdout"]


def students_config(config: Config) -> str:
    """Written anew and never copied: the instructor's file may hold a database's password."""
    lines = [f"c.CourseDirectory.course_id = {config.CourseDirectory.course_id!r}"]
    if root := exchange_root(config):
        lines.append(f"c.Exchange.root = {root!r}")
    return _STUDENTS_CONFIG + "\n".join([*lines, ""])


def exchange_root(config: Config) -> str:
    """Empty unless the instructor has set one."""
    return os.path.abspath(config.Exchange.root) if "root" in config.Exchange else ""
