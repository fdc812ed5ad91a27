"""The check of where a server prints. It runs in memory, and listens on both streams."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from unittest.mock import patch

from mcp.server import MCPServer

from haru_lib.chapters.ch14_mcp.stage import call_once, first_text, server_from, slip_in, staging, value_in
from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for
from haru_lib.shop import CustomerSession

TOOL = "get_status"

_NOTHING_LOST = "운영자가 읽을 글은 모두 표준 오류에만, 실패한 이유는 도구의 결과에 남습니다."
_CHANGED = Mistake("tool-changed", "도구의 결과가 달라졌습니다. 글을 쓰는 곳만 바꾸세요.")


@check("도구는 그대로 움직이고, 표준 출력에 쓰던 줄을 고쳤습니다.")
def quiet_server(make: Function, customer_id: str, statuses: Mapping[str, str | None]) -> None:
    """`statuses` has each order's status, or None for one that must not be found."""
    with staging({"고객": customer_id}):  # around the calls too, so that logging set up with the server lasts
        with _listening() as (out, err):
            server = server_from(make, customer_id)
            _kept_stdout(out)
        _nothing_on(out, "서버를 만들 때", "stdout-at-start")
        _answers_quietly(server, customer_id, statuses, err.getvalue(), out.getvalue())


def _answers_quietly(
    server: MCPServer, customer_id: str, statuses: Mapping[str, str | None], at_start: str, out_at_start: str
) -> None:
    logs = [("서버를 만들 때", f"{customer_id} 고객의 서버를 켭니다", at_start)]
    false_alarms = []
    for order_id, status in [*statuses.items()] * 2:  # a call that comes again is logged again
        when = f"{TOOL}({order_id!r})을 부를 때"
        with staging({"언제": when}) as logged, _listening() as (out, err):
            result = call_once(server, TOOL, {"order_id": order_id})
            _kept_stdout(out)
        if status:
            is_same = value_in(result) == {"status": status}
        else:
            reason = CustomerSession(customer_id).get_order_status(order_id)["error"]
            is_same = result.is_error and reason in first_text(result)
        if logged or not is_same:
            seen: Details = {"언제": when, "받은 값": value_in(result), "서버의 로그": "\n".join(logged)}
            mistake = slip_in("\n".join(logged)) or _CHANGED
            with share_for(None if status else _NOTHING_LOST):
                fail(mistake.advice, seen, id=mistake.id)
        _nothing_on(out, when, "stdout-in-tool", out_at_start)
        logs.append((when, f"조회: {order_id}", err.getvalue()))
        if not status:
            logs.append((when, "찾지 못함", err.getvalue()))
        elif "찾지 못함" in err.getvalue():
            false_alarms.append(when)
    lost = "log-lost" if any(written for _, _, written in logs) else "nothing-logged"
    with requirement(_NOTHING_LOST):
        for when, words, written in logs:
            if _unspaced(words) not in _unspaced(written):
                advice = "운영자가 읽을 글이 사라졌거나 바뀌었습니다. 내용은 그대로 두고 표준 오류로 보내세요."
                fail(advice, {"언제": when, "있어야 할 말": words, "표준 오류": written}, id=lost)
        if false_alarms:
            fail('찾은 주문에도 "찾지 못함"을 남겼습니다.', {"언제": false_alarms[0]}, id="success-logged-as-failure")


def _unspaced(text: str) -> str:
    return "".join(text.split())


@contextmanager
def _listening() -> Iterator[tuple[StringIO, StringIO]]:
    """Also to code that took hold of a stream earlier, as a logging handler does.

    `sys.stderr` stays the same object, so a handler made during one listening is still heard in the next.
    Under Validate the two streams are one object, and what is written to it then counts as stderr.
    """
    out, err, write = StringIO(), StringIO(), os.write

    def write_bytes(descriptor: int, data: bytes) -> int:
        if descriptor not in (1, 2):
            return write(descriptor, data)
        (out if descriptor == 1 else err).write(data.decode(errors="replace"))
        return len(data)

    with (
        patch.object(os, "write", write_bytes),
        patch.multiple(sys, __stdout__=out, __stderr__=sys.stderr),
        patch.object(sys.stdout, "write", out.write),
        patch.object(sys.stderr, "write", err.write),
        redirect_stdout(out),
    ):
        yield out, err


def _kept_stdout(out: StringIO) -> None:
    if sys.stdout is not out:
        fail("sys.stdout을 바꾸면 MCP 메시지도 엉뚱한 곳으로 갑니다. 글을 쓰는 줄마다 고치세요.", id="stdout-replaced")


def _nothing_on(out: StringIO, when: str, id: str, earlier: str = "") -> None:
    """One line that was overlooked costs a share. More, with those written `earlier`, fail the main requirement."""
    written = out.getvalue()
    if not written:
        return
    lines = [*earlier.splitlines(), *written.splitlines()]
    with share_for(_NOTHING_LOST if len(lines) == 1 else None):
        if repr(sys.stderr) in written:
            fail("file=을 빠뜨려서 sys.stderr까지 글로 찍혔습니다. file=sys.stderr로 적으세요.", id="file-not-named")
        advice = "표준 출력에 쓰는 줄이 남았습니다. stdio에서는 MCP 메시지가 다니는 길입니다."
        fail(advice, {"언제": when, "표준 출력": repr(written)}, id=id)
