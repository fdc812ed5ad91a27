"""Checks that words pass through a function as they are. Each runs on tidy words too, so that no other slip counts."""

from collections.abc import Callable, Sequence

from haru_lib.chapters.ch01_tool_peek.stage import QUESTION, Message, watched_tools
from haru_lib.chat.describe import describe
from haru_lib.checks.core import CheckFailed, Function, check, fail, has_failed, trying
from haru_lib.model import Call, ScriptedModel

AS_IS = "받은 글을 다듬지 않고 그대로 전합니다."
_PADDING = " Ab {}\n"


@check(AS_IS)
def peeks_verbatim(function: Function) -> None:
    _keeps_words(lambda *arguments: function(*arguments)[1])

    def keeps(value: object) -> bool:
        call = Call("search_products", {"color": value})
        [(_, args)], _ = function(ScriptedModel(call).client, QUESTION, watched_tools()[0])
        return bool(args == call.args)

    if not has_failed() and not _holds(lambda: keeps(None)) and _holds(lambda: keeps("노랑")):
        advice = "값이 None인 인자도 빼거나 바꾸지 말고 call.args를 받은 그대로 담으세요."
        fail(advice, {"호출의 인자": {"color": None}}, id="arguments-dropped")


@check(AS_IS)
def asks_verbatim(function: Function) -> None:
    _keeps_words(lambda *arguments: function(*arguments, ["cancel_order"]))


@check(AS_IS)
def collects_verbatim(function: Function, order_ids: Sequence[str]) -> None:
    def collects(wanted: Sequence[str]) -> bool:
        calls: Message = [Call("get_order_status", {"order_id": order_id}) for order_id in wanted]
        return bool(function(ScriptedModel(calls).client, QUESTION, watched_tools()[0]) == list(wanted))

    tidy = ["O770", "O77", "77", "O780"]  # some are parts of others, as an empty one is
    if not _holds(lambda: collects(order_ids)) and _holds(lambda: collects(tidy)):
        advice = "order_id는 비어 있어도 받은 그대로 담으세요. strip이나 upper로 다듬지 않습니다."
        fail(advice, {"호출의 order_id": list(order_ids)}, id="order-id-changed")


def _keeps_words(ask: Function) -> None:
    """`ask` takes a client, a question and tools, and returns the model's words."""

    def keeps(question: str, answer: str) -> bool:
        model = ScriptedModel(answer, repeat=True, limit=6)
        result = ask(model.client, question, watched_tools()[0])
        return result == answer and all(describe(sent[0]) == question for sent in model.sent)

    question, answer = _PADDING.format("질문"), _PADDING.format("답")
    if _holds(lambda: keeps(question, answer)) or not _holds(lambda: keeps("질문", "답")):
        return
    advice = "question과 모델이 쓴 글은 strip이나 upper로 다듬지 말고 받은 그대로 전하세요."
    fail(advice, {"question": repr(question), "모델이 쓴 글": repr(answer)}, id="text-tidied")


def _holds(claim: Callable[[], bool]) -> bool:
    try:
        with trying():
            return claim()
    except CheckFailed:
        return False
