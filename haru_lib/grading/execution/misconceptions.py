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
        failure = result and result.error_in_exec
        if isinstance(misconception := getattr(failure, "misconception", None), str):
            payload = {"source": _SOURCE, "id": misconception, "raised": explains_an_error(failure)}
            shell.payload_manager.write_payload(payload)

    shell.events.register("post_run_cell", report)


def explains_an_error(failure: BaseException) -> bool:
    """Whether the check failed while it handled an exception, other than a failure of its own."""
    cause = failure.__cause__ or failure.__context__
    return cause is not None and (not hasattr(cause, "misconception") or explains_an_error(cause))


def misconception_in(reply: Mapping[str, Any]) -> str | None:
    """None unless a check failed. Empty if that check gave no id."""
    payload = _payload_in(reply)
    return str(payload.get("id"))[:_MAX_CHARS] if payload else None


def raised_in(reply: Mapping[str, Any]) -> bool:
    """Whether a check failed because the answer raised."""
    return _payload_in(reply).get("raised") is True


def _payload_in(reply: Mapping[str, Any]) -> dict[str, Any]:
    payloads = reply.get("payload")
    for payload in payloads if isinstance(payloads, list) else []:
        if isinstance(payload, dict) and payload.get("source") == _SOURCE:
            return payload
    return {}
