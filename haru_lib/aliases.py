"""Import paths of earlier releases, which notebooks and course folders still use.

A module that moves gets a row here, and no row is ever removed. New code imports from the new home.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Within haru_lib: the released path, and where it is now. A module that was split has several homes.
MOVED = {
    "checks.capstone": "chapters.ch10_capstone.scoring",
    "checks.capstone.judge": "chapters.ch10_capstone.scoring.judge",
    "checks.capstone.runner": "chapters.ch10_capstone.scoring.runner",
    "checks.capstone.scenario": "chapters.ch10_capstone.scoring.scenario",
    "checks.capstone.visible": "chapters.ch10_capstone.scoring.visible",
    "checks.formats": "chapters.ch09_other_sdks.formats",
    "checks.ps00": "chapters.ch00_start.checks",
    "checks.ps01": "chapters.ch01_tool_peek.checks",
    "checks.ps02": "chapters.ch02_manual_loop.checks",
    "checks.ps03": "chapters.ch03_multi_turn.checks",
    "checks.ps04": "chapters.ch04_trim.checks",
    "checks.ps05": "chapters.ch05_web_sessions.checks",
    "checks.ps06": "chapters.ch06_persistence.checks",
    "checks.ps07": "chapters.ch07_summary_memory.checks",
    "checks.ps08": "chapters.ch08_caching_and_cost.checks",
    "checks.ps09": "chapters.ch09_other_sdks.checks",
    "checks.ps10": "chapters.ch10_capstone.checks",
    "commands.student": "commands.lab commands.doctor",
    "course": "authoring",
    "course.doctor": "commands.doctor",
    "course.folder": "base.folder",
    "course.handout": "authoring.handout",
    "course.lab": "commands.lab",
    "course.record": "authoring.record",
    "course.run": "authoring.run",
    "course.trials": "authoring.trials",
    "course.verify": "authoring.verify",
    "grading.answers": "grading.assignment.answers",
    "grading.batch": "grading.nbgrader_glue.batch",
    "grading.collect": "grading.collecting.collect",
    "grading.demo": "authoring.demo",
    "grading.download": "grading.collecting.download",
    "grading.export": "grading.reports.export",
    "grading.files": "base.files base.text",
    "grading.hooks": "grading.nbgrader_glue.hooks",
    "grading.intake": "grading.repair.intake",
    "grading.matching": "grading.repair.matching",
    "grading.notebook_file": "grading.repair.notebook_file",
    "grading.owners": "grading.collecting.owners",
    "grading.pages": "grading.reports.pages grading.reports.feedback",
    "grading.release": "grading.assignment.versions authoring.release",
    "grading.roster": "grading.collecting.roster",
    "grading.settings": "grading.assignment.settings",
    "grading.standing": "grading.reports.standing",
    "grading.synthetic": "grading.assignment.synthetic",
    "grading.verdict": "grading.nbgrader_glue.verdict",
    "progress_report": "views.progress",
    "scorecard": "chapters.ch10_capstone.widget",
    "views.costs": "chapters.ch08_caching_and_cost.widget",
    "views.crash": "chapters.ch06_persistence.widget",
    "views.long_talk": "chapters.ch07_summary_memory.long_talk views.playback",
    "views.loop": "chapters.ch02_manual_loop.widget",
    "views.messages": "chapters.ch09_other_sdks.messages",
    "views.modes": "chapters.ch00_start.widget",
    "views.peek": "chapters.ch01_tool_peek.widget",
    "views.sdks": "chapters.ch09_other_sdks.widget",
    "views.summary": "chapters.ch07_summary_memory.widget",
    "views.threads": "chapters.ch03_multi_turn.widget",
    "views.trim": "chapters.ch04_trim.widget",
    "views.web": "chapters.ch05_web_sessions.widget views.tabs",
}


class Aliases:
    """Python's finder and loader for the paths in MOVED."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package == "haru_lib" and inner in MOVED:
            return ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc is slow to load
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty one."""

    def exec_module(self, module: ModuleType) -> None:
        homes = [import_module(f"haru_lib.{home}") for home in MOVED[module.__name__.partition(".")[2]].split()]
        if len(homes) == 1:
            sys.modules[module.__name__] = homes[0]  # the very module, so that both paths share classes and state
            return
        for home in reversed(homes):
            vars(module).update({name: value for name, value in vars(home).items() if not name.startswith("__")})
