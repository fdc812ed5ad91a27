"""Formgrader shows term.toml's dates, in its zone, as soon as the file is saved."""

import logging
from pathlib import Path
from typing import Any

from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.config.loader import DeferredConfig

from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.dates import follow_term
from haru_lib.grading.gradebook import open_gradebook
from haru_lib.grading.term import TERM_FILE

_zones: dict[tuple[Path, int], str] = {}  # by the file, and when it was saved


class TermZone(DeferredConfig):
    """A value for NbGraderAPI.timezone. Formgrader has no hook before a page, but it reads this setting for each."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def __deepcopy__(self, memo: object) -> "TermZone":
        return self

    def get_value(self, trait: Any) -> str:
        course = CourseFolder(CourseDirectory(config=self._config), self._config)
        path = course.root / TERM_FILE
        try:
            saved = path, path.stat().st_mtime_ns
            if saved not in _zones:
                with open_gradebook(course) as gradebook:
                    follow_term(gradebook, course)
                _zones[saved] = str(course.zone)
        except (GradingError, OSError) as error:  # the marking goes on; every haru command refuses the file
            logging.getLogger("haru").warning("%s", error)
            return "UTC"
        return _zones[saved]
