"""What nbgrader_config.py sets."""

import os
import sysconfig
from pathlib import Path

from sqlalchemy import URL
from traitlets.config import Config

from haru_lib.grading.assignment.versions import HIDING_STEPS, MASTER_STEPS
from haru_lib.grading.exchange.settings import configure_exchange
from haru_lib.grading.gradebook import SaveCellsKeepGrades
from haru_lib.grading.nbgrader_glue import hooks
from haru_lib.grading.nbgrader_glue.formgrader import TermZone
from haru_lib.grading.nbgrader_glue.preprocessors import PenaliseIfLate, SaveGrades
from haru_lib.grading.term import TERM_FILE


def configure(c: Config, root: str | Path) -> None:
    """Point nbgrader at the course in `root` and switch on Haru's extensions."""
    # nbgrader runs `alembic` from PATH when it creates a gradebook, and nobody activates the environment.
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", "")
    if scripts not in path.split(os.pathsep):
        os.environ["PATH"] = scripts + os.pathsep + path

    configure_exchange(c, root)
    database = Path(root).resolve() / "gradebook.db"
    if "%" in str(database) or "?" in str(database):  # nbgrader would put the path into a URL as it is
        c.CourseDirectory.db_url = URL.create("sqlite", database=str(database)).render_as_string()
    c.GenerateAssignment.preprocessors = [*MASTER_STEPS, SaveCellsKeepGrades, *HIDING_STEPS]
    c.Autograde.exporter_class = hooks.AutogradeLoop
    c.Autograde.sanitize_preprocessors = []  # intake rebuilds each notebook from the instructor's
    c.Autograde.autograde_preprocessors = [SaveGrades, PenaliseIfLate]
    c.GenerateFeedback.exporter_class = hooks.FeedbackLoop
    c.ExportApp.plugin_class = hooks.ExportWithStatus
    if Path(root, TERM_FILE).is_file():
        c.NbGraderAPI.timezone = TermZone(c)
