"""The check of `make_chat`, which keeps a history for each customer and thread."""

from collections.abc import Sequence

from haru_lib.chapters.ch09_other_sdks.stage import on_new_threads
from haru_lib.chat import SYSTEM
from haru_lib.checks.core import Details, Function, check, fail, has_failed, requirement
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import AS_IS
from haru_lib.model import ScriptedModel
from haru_lib.model.wire import Request, text_of


@check("같은 대화 스레드의 앞선 대화를 기억하고, 답의 글을 돌려줍니다.")
def make_chat(function: Function, visits: Sequence[tuple[str, str]], *, new_threads: bool = False) -> None:
    """Each visit is a customer and a thread. With `new_threads`, each run of the check numbers the threads anew."""
    from haru_lib.model.langchain_sdk import make_langchain_model  # slow to load, and only this check needs it

    if new_threads:
        visits = on_new_threads(visits)
    model = ScriptedModel(*(f"답 {number}" for number in range(1, len(visits) + 1)))
    with stopping({}):
        chat = function(make_langchain_model(limited_client(model)))
    if not callable(chat):
        fail("make_chat은 chat 함수를 돌려줘야 합니다.", {"돌려준 값": chat}, id="function-not-returned")
    for number, (customer, thread) in enumerate(visits, 1):
        given = {"질문 1부터의 (고객, thread_id)": list(visits[:number])}
        with stopping(given):
            answer = chat(customer, thread, f"질문 {number}")
        if not model.requests:
            advice = "받은 model에 요청이 가지 않았습니다. 매개변수 model로 만든 에이전트에 질문을 보내세요."
            fail(advice, given, id="model-not-used")
        if answer != f"답 {number}":
            fail(
                "chat은 모델의 마지막 답을 문자열로 돌려줘야 합니다.",
                {**given, "돌려준 값": answer},
                id="answer-not-returned",
            )
        _own_thread_only(model.requests[-1], visits[:number], given)
        with requirement(AS_IS):
            if model.requests[-1].system != SYSTEM:
                fail("시스템 지시는 SYSTEM 그대로 두세요.", given, id="system-instruction-not-sent")


@check("make_chat을 또 불러도 먼저 만든 chat이 대화를 기억합니다.")
def outlasts_another_chat(function: Function) -> None:
    """The second chat is never asked, so the two may share a checkpointer."""
    from haru_lib.model.langchain_sdk import make_langchain_model  # slow to load, and only this check needs it

    if has_failed():
        return
    model, [visit] = ScriptedModel("답 1", "답 2"), on_new_threads([("C007", "가")])
    given = {"부른 순서": "chat = make_chat(model), chat(질문 1), make_chat(model), chat(질문 2)"}
    with stopping(given):
        langchain_model = make_langchain_model(limited_client(model))
        chat = function(langchain_model)
        chat(*visit, "질문 1")
        function(langchain_model)
        chat(*visit, "질문 2")
    sent = [text_of(content) for content in model.requests[-1].contents]
    if sent != ["질문 1", "답 1", "질문 2"]:
        fail(
            "make_chat을 또 부르자 먼저 만든 chat이 대화를 잊었습니다. "
            "함수 밖(global)의 에이전트나 체크포인터를 덮어쓰지 말고 make_chat의 지역 변수에 두세요.",
            {**given, "실제 요청": sent},
            id="state-shared-between-chats",
        )


def warm_up() -> None:
    """LangChain's Gemini client takes a second to load. Grading has it done once for all."""
    from haru_lib.model.langchain_sdk import make_langchain_model

    make_langchain_model(ScriptedModel("네.").client).invoke("안녕하세요")


def _tidied(visit: tuple[str, str]) -> tuple[str, str]:
    """Without the customer's letter, and the thread's case and white space."""
    customer, thread = visit
    return customer[1:], thread.strip().lower()


def _own_thread_only(request: Request, visits: Sequence[tuple[str, str]], given: Details) -> None:
    """`request` was sent for the last of `visits`."""
    customer, thread = visits[-1]
    sent = [text_of(content) for content in request.contents]
    expected, carried = [], []
    for number, visit in enumerate(visits[:-1], 1):
        if visit == (customer, thread):
            expected += [f"질문 {number}", f"답 {number}"]
        if f"질문 {number}" in sent:
            carried.append(visit)
    expected.append(f"질문 {len(visits)}")
    seen = {**given, "기대한 요청": expected, "실제 요청": sent}
    with requirement("다른 고객이나 다른 대화 스레드의 말은 싣지 않습니다."):
        if set(carried) - {visits[-1]} and set(map(_tidied, carried)) == {_tidied(visits[-1])}:
            advice = "이름이 비슷한 다른 대화가 요청에 실렸습니다. 고객 번호와 thread_id는 다듬지 말고 그대로 쓰세요."
            fail(advice, seen, id="similar-names-mixed")
        if any(other != customer for other, _ in carried):
            fail(
                "다른 고객의 대화가 요청에 실렸습니다. thread_id만으로는 고객을 가릴 수 없습니다. "
                "고객 번호도 줄이지 말고 함께 쓰세요.",
                seen,
                id="customers-mixed",
            )
        if any(other != thread for _, other in carried):
            fail("같은 고객의 다른 대화 스레드가 요청에 실렸습니다.", seen, id="threads-mixed")
    if set(expected) - set(sent):
        fail(
            "앞선 대화를 잊었습니다. 체크포인터가 질문마다 새로 만들어지지 않는지 보세요.",
            seen,
            id="earlier-turns-not-sent",
        )
    if sent != expected and set(carried) <= {(customer, thread)}:
        fail("요청에 군더더기가 실렸습니다. 체크포인터가 있으면 새 질문만 넘기세요.", seen, id="history-duplicated")
