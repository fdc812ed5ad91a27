"""The `c.Grading` section of nbgrader_config.py."""

from traitlets import Bool, Enum, Float, Integer, List, Unicode
from traitlets.config import Configurable

from haru_lib.grading.execution.job import Setup


class Grading(Configurable):
    kernel = Enum(["auto", "sandbox", "sandbox-each", "fork", "plain"], Setup.kernel).tag(config=True)
    workers = Integer(0, min=0, help="0 means one for each core").tag(config=True)
    added_cells_seconds = Float(Setup.added_cells_seconds, min=0).tag(config=True)
    memory_mb = Integer(Setup.memory_mb, min=64).tag(config=True)
    disk_mb = Integer(Setup.disk_mb, min=1).tag(config=True)
    output_chars = Integer(Setup.output_chars, min=10_000).tag(config=True)
    partial_credit = Bool(False, help="Let an exercise's requirements earn points one by one").tag(config=True)
    preload = List(Unicode(), help="Modules to import once, besides those that the assignment imports").tag(config=True)
