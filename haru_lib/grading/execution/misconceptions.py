"""Carry a failed check's misconception out of the kernel, in the payload of the cell's reply.

A reply gives an error's name and message only, and the message is advice that may be reworded. This module is an
IPython extension.
"""

from collections.abc import Mapping
from typing import Any

_SOURCE = "haru-misconception"
_MAX_CHARS = 100


def load_ipython_extension(shell: Any) -> None:
    def report(result: Any) -> None:
        misconception = getattr(result and result.error_in_exec, "misconception", None)
        if isinstance(misconception, str):
            shell.payload_manager.write_payload({"source": _SOURCE, "id": misconception})

    shell.events.register("post_run_cell", report)


def misconception_in(reply: Mapping[str, Any]) -> str | None:
    """None unless a check failed. Empty if that check gave no id."""
    payloads = reply.get("payload")
    for payload in payloads if isinstance(payloads, list) else []:
        if isinstance(payload, dict) and payload.get("source") == _SOURCE:
            return str(payload.get("id"))[:_MAX_CHARS]
    return None
