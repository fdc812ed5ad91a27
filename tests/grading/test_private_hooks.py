"""Where we override nbgrader or ipykernel without a public hook. An override of what has moved would do nothing."""

import inspect

import pytest
from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel
from nbgrader.converters import Autograde, GenerateFeedback
from nbgrader.preprocessors import ClearSolutions, SaveCells

from haru_lib.grading.assignment.versions import ClearSolutionsKeepStarter
from haru_lib.grading.execution.kernel import CappedStream, ForkedKernel, GradingKernel, GuardedKernel
from haru_lib.grading.gradebook import SaveCellsKeepGrades

# Our class, the method that it overrides, and the method of theirs that must call it.
OVERRIDES = [
    (ClearSolutionsKeepStarter, "_replace_solution_region", ClearSolutions.preprocess_cell),
    (SaveCellsKeepGrades, "_create_notebook", SaveCells.preprocess),
    (ForkedKernel, "_try_bind_socket", IPKernelApp._bind_socket),
    (ForkedKernel, "init_connection_file", IPKernelApp.initialize),
    (ForkedKernel, "write_connection_file", IPKernelApp.initialize),
    (GradingKernel, "init_heartbeat", IPKernelApp.initialize),
    (GuardedKernel, "_publish_execute_input", Kernel.execute_request),
    (GuardedKernel, "_publish_status", Kernel.dispatch_shell),
]


@pytest.mark.parametrize(("ours", "name", "caller"), OVERRIDES, ids=[name for _, name, _ in OVERRIDES])
def test_an_overridden_method_is_still_called_with_the_same_arguments(ours, name, caller):
    theirs = getattr(ours.__base__, name)
    assert list(inspect.signature(vars(ours)[name]).parameters) == list(inspect.signature(theirs).parameters)
    assert f"self.{name}(" in inspect.getsource(caller)


def test_every_private_override_is_listed():
    classes = {CappedStream, *(ours for ours, _, _ in OVERRIDES)}
    methods = [(ours, name) for ours in classes for name, value in vars(ours).items() if inspect.isfunction(value)]
    private = {(ours, name) for ours, name in methods if name.startswith("_") and hasattr(ours.__base__, name)}
    assert private == {(ours, name) for ours, name, _ in OVERRIDES if name.startswith("_")}


@pytest.mark.parametrize("converter", [Autograde, GenerateFeedback])
def test_the_exporter_is_built_before_the_loop_that_it_replaces(converter):
    start = "".join(inspect.getsource(vars(kind)["start"]) for kind in converter.__mro__ if "start" in vars(kind))
    assert start.index("self.exporter_class(parent=self") < start.index("self.convert_notebooks()")


def test_the_pause_after_a_cell_is_still_a_setting():
    assert "_execute_sleep" in Kernel.class_traits(config=True)
