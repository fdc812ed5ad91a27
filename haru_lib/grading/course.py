"""A course, opened with the settings that nbgrader would read."""

from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from haru_lib.base.folder import CONFIG_FILE
from haru_lib.grading import GradingError
from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.config import configure


class Course(CourseFolder):
    @classmethod
    def open(cls, root: Path) -> "Course":
        """The course in `root`, with the settings that the `nbgrader` command would have there."""
        config = Config()
        configure(config, root)
        for folder in [*reversed(jupyter_config_path()), str(root)]:
            if Path(folder, CONFIG_FILE).is_file():
                try:
                    config.merge(PyFileConfigLoader(CONFIG_FILE, path=folder).load_config())
                except Exception as error:  # the file is the instructor's own code
                    raise GradingError(f"{Path(folder, CONFIG_FILE)}: {type(error).__name__}: {error}") from error
        course = cls(CourseDirectory(config=config), config)
        if not course.folder("source").is_dir():
            raise GradingError(f"{course.root} is not a course folder: it has no source/. Run this in the course.")
        return course
