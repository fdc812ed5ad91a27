"""Imports everything once, then forks a kernel for each request (Linux only). It never sees a student's code."""

import contextlib
import gc
import json
import os
import signal
import socket
import sys
import tempfile
import traceback
from typing import Any

import zmq

from haru_lib.grading.execution import kernel, namespaces

# What a kernel would otherwise import while it starts or shows its first error.
_KERNEL_IMPORTS = (
    "import ipykernel.debugger, IPython.core.completerlib, IPython.core.debugger, IPython.core.oinspect",
    "import haru_lib.grading.execution.workplace, importlib.readers, tornado.platform.asyncio",
    "import IPython.extensions.storemagic, faulthandler, pdb, psutil, resource, pygments.formatters.terminal256",
)
# A module may have slow first-use work that every kernel would repeat. If it offers that as `warm_up`, it is done here.
_WARM_UP = """
import sys
for name, module in list(sys.modules.items()):
    if name.startswith("haru_lib.") and "warm_up" in vars(module):
        module.warm_up()
"""


def main() -> None:
    requests = socket.socket(fileno=int(sys.argv[1]))
    for statement in (*_KERNEL_IMPORTS, *sys.argv[2:], _WARM_UP):
        with contextlib.suppress(Exception):  # the notebook's own cell will report it
            exec(statement, {})
    gc.freeze()  # a child's collector would otherwise touch, and so copy, every inherited page
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 65536, 3)
        if not message:  # the grader has finished, or died
            os._exit(0)
        if os.fork() == 0:
            requests.close()
            try:
                _become_kernel(json.loads(message), *descriptors)
            except BaseException:
                with contextlib.suppress(OSError):
                    os.write(descriptors[0], traceback.format_exc().encode())
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)


def _become_kernel(request: dict[str, Any], report: int, shell: int, iopub: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if request["isolate"]:
        namespaces.isolate(request["limits"]["disk_mb"])
    else:
        namespaces.die_with_parent()
    os.setsid()
    os.write(report, b"!")  # Linux attaches our process id, as the grader knows it
    os.close(report)
    os.dup2(1, 2)  # the parent's log is not for students to write to

    os.makedirs(request["home"], exist_ok=True)
    os.chdir(request["home"])
    os.environ.update(request["environment"])
    tempfile.tempdir = None
    if "numpy.random" in sys.modules:  # or every student would draw the same numbers
        sys.modules["numpy.random"].seed()
    if "pandas" in sys.modules:  # imported outside IPython, it took this for a terminal
        sys.modules["pandas"].set_option("display.max_columns", 20)

    app = kernel.ForkedKernel.instance(transport="ipc")
    app.listeners = {zmq.ROUTER: shell, zmq.XPUB: iopub}
    app.session.key = request["key"].encode()
    kernel.serve(app, **request["limits"])


if __name__ == "__main__":
    main()
