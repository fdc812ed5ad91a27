"""Checks of finding tools in a list that comes in pages. A list is given as its pages, each a list of names."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from mcp import Client
from mcp.server import MCPMessage, MCPServer, SendNext
from mcp.types import Tool

from haru_lib.chapters.ch14_mcp.paging import in_pages
from haru_lib.chapters.ch14_mcp.running import run
from haru_lib.chapters.ch14_mcp.stage import awaited, staging
from haru_lib.checks.core import CheckFailed, Details, Function, Mistake, check, fail, requirement, share_for
from haru_lib.checks.runaway import PATIENCE, Runaway

Pages = Sequence[Sequence[str]]

_MANY_PAGES = 10
_DESCRIPTION = "연습용 도구입니다."
_AS_NAMED = "names에 적힌 바로 그 도구를 그 순서대로 돌려줍니다."
_PAST_EMPTY = "페이지가 비었거나 많아도 중간에 멈추지 않습니다."
_REPORTS = "끝까지 없는 도구는 ValueError로 알립니다."
_NO_MORE_REQUESTS = "다 찾으면 더 요청하지 않습니다."

_FIRST_ONLY = Mistake("first-page-only", "첫 페이지만 읽었습니다. next_cursor가 있으면 다음 페이지를 달라고 하세요.")
_GAVE_UP = Mistake("pages-left-unread", "읽지 않은 페이지가 남았습니다. 목록의 끝은 next_cursor가 None일 때뿐입니다.")
_LOST = Mistake("page-dropped", "받은 페이지의 도구가 빠졌습니다. 첫 페이지와 마지막 페이지의 도구도 모으고 있나요?")


class _Search:
    """One run of the student's function, on a real client."""

    def __init__(self, pages: Pages, names: Sequence[str], first_cursor: str | None = None) -> None:
        self.pages, self.names, self.first_cursor = pages, list(names), first_cursor
        self.cursors: list[object] = []  # that it sent
        self.seen: Details = {"서버의 페이지": pages, "names": self.names}

    def pages_needed(self) -> int:
        return max(number for number, page in enumerate(self.pages, 1) if set(page) & set(self.names))

    def run(self, find: Function) -> Any:
        """What it returns, or the ValueError that it raises."""
        server = _server_with(tuple(name for page in self.pages for name in page))
        paged = in_pages(server, *map(len, self.pages[:-1]), first_cursor=self.first_cursor)

        async def main() -> Any:
            async with Client(paged, middleware=[self._count]) as client:
                try:
                    returned = await awaited(find(client, list(self.names)))
                except ValueError as error:
                    return error
                except KeyError as error:
                    self._refuse_as_a_report(error)
                    raise
            if isinstance(returned, ValueError):
                fail("ValueError를 return했습니다. 예외는 raise로 내세요.", self.seen, id="error-returned")
            return returned

        with staging(self.seen):
            return run(main)

    def found(self, find: Function) -> list[str]:
        """The names of the tools that it returns, once they are the right ones in any order."""
        tools = self.run(find)
        if isinstance(tools, ValueError):
            self._missed({"오류": f"ValueError: {tools}"})
        if tools is None and 1 < len(self.cursors) < self.pages_needed():
            self._missed({"돌려준 값": tools})
        if not isinstance(tools, list | tuple) or not all(isinstance(tool, Tool) for tool in tools):
            advice = "page.tools에 들어 있던 도구 객체를 리스트 하나에 담아 돌려주세요."
            fail(advice, {**self.seen, "돌려준 값": tools}, id="not-a-list-of-tools")
        names = [tool.name for tool in tools]
        if set(self.names) - set(names) and set(names) - set(self.names):
            advice = "names에 없는 도구를 대신 돌려주었습니다. 이름의 일부가 아니라 전체가 같은지 보세요."
            fail(advice, {**self.seen, "돌려준 도구": names}, id="name-matched-in-part")
        if set(self.names) - set(names):
            self._missed({"돌려준 도구": names})
        if len(names) != len(self.names):
            fail("names에 있는 도구만 한 번씩 돌려주세요.", {**self.seen, "돌려준 도구": names}, id="unwanted-tools")
        if any(tool.description != _DESCRIPTION for tool in tools):
            fail(
                "도구를 새로 만들지 말고, page.tools에 들어 있던 객체를 그대로 담으세요.", self.seen, id="tool-rebuilt"
            )
        return names

    def _refuse_as_a_report(self, error: KeyError) -> None:
        """Fails if `error` stands where the ValueError is due: it names a tool that no page has."""
        absent = set(self.names).difference(*self.pages)
        if any(name in str(error) for name in absent):
            advice = "못 찾은 이름은 KeyError가 아니라 ValueError로 알립니다. 그 이름을 모두 모아 오류의 글에 넣으세요."
            fail(advice, {**self.seen, "오류": f"KeyError: {error}"}, id="missing-tool-as-key-error")

    def _missed(self, outcome: Details) -> None:
        read = len(set(self.cursors))
        mistake = _LOST if read >= self.pages_needed() else _FIRST_ONLY if read <= 1 else _GAVE_UP
        fail(mistake.advice, {**self.seen, "읽은 페이지 수": read, **outcome}, id=mistake.id)

    async def _count(self, message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
        if message.method == "tools/list":
            self.cursors.append(message.params.get("cursor"))
        if len(self.cursors) > PATIENCE and not any(self.cursors):
            raise Runaway("첫 페이지만 계속 받고 있습니다. next_cursor를 cursor=로 넘기세요.", id="cursor-not-passed")
        if len(self.cursors) > PATIENCE + len(self.pages) * len(self.names):
            raise Runaway("같은 페이지를 되풀이해 받습니다. 커서를 매번 새로 받고, None이면 멈추세요.")
        return await call_next(message)


@check("뒤 페이지에 있는 도구도 찾습니다.")
def finds_tools(find: Function, pages: Pages, names: Sequence[str]) -> None:
    has_lookalikes = any(name != other and name in other for name in names for page in pages for other in page)
    with share_for(_AS_NAMED if has_lookalikes else None), share_for(_PAST_EMPTY if len(pages) > _MANY_PAGES else None):
        _finds(find, pages, names)


def _finds(find: Function, pages: Pages, names: Sequence[str]) -> None:
    search = _Search(pages, names)
    found = search.found(find)
    with requirement(_AS_NAMED):
        if found != list(names):
            advice = "서버가 준 순서가 아니라 names의 순서대로 돌려주세요."
            fail(advice, {**search.seen, "돌려준 도구": found}, id="server-order-kept")
    with requirement(_NO_MORE_REQUESTS):
        if len(search.cursors) > search.pages_needed():
            counts = {"필요한 요청": search.pages_needed(), "보낸 요청": len(search.cursors)}
            advice = "목록을 필요한 것보다 많이 요청했습니다. 페이지는 한 번씩만 받고, 다 찾았으면 멈추세요."
            fail(advice, {**search.seen, **counts}, id="needless-pages" if _stops_early(find) else "never-stops-early")


@check(_PAST_EMPTY)
def passes_empty_pages(find: Function, pages: Pages, names: Sequence[str]) -> None:
    _Search(pages, names).found(find)


@check(_PAST_EMPTY)
def passes_empty_cursor(find: Function, pages: Pages, names: Sequence[str]) -> None:
    """The first page's cursor is the empty string."""
    search = _Search(pages, names, first_cursor="")
    try:
        search.found(find)
    except CheckFailed:
        if "" in search.cursors:
            raise
        advice = "빈 문자열도 커서입니다. 끝인지는 if not cursor 대신 is None으로 보고, 커서는 받은 그대로 넘기세요."
        fail(advice, {**search.seen, "첫 페이지의 next_cursor": ""}, id="empty-cursor-taken-for-end")


@check(_REPORTS)
def reports_missing(
    find: Function, pages: Pages, names: Sequence[str], *, missing: Sequence[str], found: Sequence[str] = ()
) -> None:
    """The error must name each of `missing` and none of `found`, so those must be no part of another word."""
    search = _Search(pages, names)
    outcome = search.run(find)
    if not isinstance(outcome, ValueError):
        if isinstance(outcome, list) and any(getattr(tool, "name", None) in missing for tool in outcome):
            advice = "이 서버에 없는 도구를 돌려주었습니다. 앞선 호출에서 모은 도구가 남아 있지 않은지 확인하세요."
            fail(advice, search.seen, id="tools-outlive-call")
        advice = "없는 도구를 말없이 빼면 아무도 모릅니다. 목록이 끝났는데 못 찾았으면 ValueError를 내세요."
        fail(advice, search.seen, id="missing-tool-ignored")
    if not all(name in str(outcome) for name in missing):
        advice = "ValueError의 글에 못 찾은 이름을 모두 넣으세요."
        fail(advice, {**search.seen, "오류의 글": str(outcome)}, id="missing-tool-not-named")
    if any(name in str(outcome) for name in found):
        advice = "ValueError의 글에 찾은 이름까지 들어 있습니다. 어느 페이지에서도 못 찾은 이름만 넣으세요."
        fail(advice, {**search.seen, "오류의 글": str(outcome)}, id="found-tool-named")
    with requirement(_NO_MORE_REQUESTS):
        if len(search.cursors) > len(pages):
            advice = "같은 페이지를 다시 요청했습니다. 받은 도구를 모아 두고, 페이지는 한 번씩만 받으세요."
            fail(advice, {**search.seen, "보낸 요청": len(search.cursors)}, id="needless-pages")


@check(_REPORTS)
def reports_from_any_page(find: Function) -> None:
    """Three servers have a page for each of the same tools, and each lacks another one. Then many are missing."""
    names = ["wrap_gift", "ship_box", "pay_bill"]
    for gone in names:
        found = [name for name in names if name != gone]
        pages = [[name if name in found else "other"] for name in names]
        reports_missing(find, pages, names, missing=[gone], found=found)
    absent = [f"absent_{letter}" for letter in "uvwxyz"]
    reports_missing(find, [["a"]], absent, missing=absent)


@cache
def _server_with(names: tuple[str, ...]) -> MCPServer:
    server = MCPServer("연습", log_level=None)
    for name in names:
        server.add_tool(lambda: "", name=name, description=_DESCRIPTION)
    return server


def _stops_early(find: Function) -> bool:
    pages = [["a"], ["b"], ["c"], ["d"]]
    search = _Search(pages, ["a"])
    search.run(find)
    return len(search.cursors) < len(pages)
