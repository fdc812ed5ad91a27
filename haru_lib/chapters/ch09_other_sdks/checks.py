"""Checks for the assignment of chapter 9. Histories are given as shapes: see `formats`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product

from google.genai import types

from haru_lib.chapters.ch09_other_sdks.conversions import (
    JSON_VALUES,
    OPTIONAL_PARTS,
    PARALLEL,
    SYSTEM_KEPT,
    same_gemini_history,
    same_openai_history,
)
from haru_lib.chapters.ch09_other_sdks.formats import (
    ASIDE,
    TOOL_NAMES,
    Lookup,
    Message,
    gemini_history,
    openai_history,
    openai_turns,
    steps_of,
)
from haru_lib.chapters.ch09_other_sdks.stage import (
    agent,
    agent_answer,
    as_dicts,
    call_with_copy,
    declaration,
    limited_openai_client,
    listing,
    look_up,
    on_new_threads,
    parsed,
)
from haru_lib.chapters.ch09_other_sdks.wording import reworded_chat, reworded_gemini
from haru_lib.chat import SYSTEM
from haru_lib.checks.core import Details, Function, check, fail, is_recording, replay_backend, requirement, share_for
from haru_lib.checks.histories import make_turn_in_parts
from haru_lib.checks.predictions import whole_numbers
from haru_lib.checks.repeats import tells_repeats_apart as tells_repeats_apart
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.openai_sdk import make_openai_client
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Request, text_of
from haru_lib.shop import CustomerSession

CASSETTE = "ps09_other_sdks"

_AGENTS = ("ask_order_agent", "ask_product_agent")
_BY_HAND_OFFS = {0: "하위 에이전트를 부르지 않으면 모델의 글로 답합니다.", 1: ""}
_SEVERAL_AGENTS = "하위 에이전트가 여럿이면 모두 부르고 답을 차례대로 잇습니다."

_REFUSES = "짝 없는 도구 결과에는 ValueError를 냅니다."


@check("예측이 맞았습니다.")
def count_prediction(predictions: Mapping[str, object], shapes: Sequence[str]) -> None:
    for shape, predicted in whole_numbers(predictions, shapes).items():
        actual, given = len(openai_history(shape)), {f'"{shape}"의 예측': predicted}
        if predicted < actual:
            fail(
                "빠뜨린 메시지가 있습니다. 시스템 지시와 도구 결과가 어디에 담기는지 보세요.",
                given,
                id="messages-undercounted",
            )
        if predicted > actual:
            fail(
                "나뉘지 않는 메시지를 나눠 셌습니다. 모델의 메시지 하나는 옮겨도 하나입니다.",
                given,
                id="messages-overcounted",
            )


@check("OpenAI 형식으로 바르게 옮깁니다.")
def to_openai(function: Function, shapes: Iterable[str], system: str, *, seed: int | None = None) -> None:
    """A `seed` rewords the histories: see `wording`."""
    for shape in shapes:
        with share_for(_what_is_special(shape)):
            history = reworded_gemini(gemini_history(shape), seed)
            given = {"history": history}
            actual = as_dicts(call_with_copy(function, given, history, system), given)
            expected = [*openai_history("", system), *reworded_chat(openai_history(shape, None), seed)]
            same_openai_history(actual, expected, given)
            if "m" in shape:
                _put_text_last(history)
                same_openai_history(as_dicts(call_with_copy(function, given, history, system), given), expected, given)


@check(OPTIONAL_PARTS)
def joins_text_parts(function: Function, question: Sequence[str], answer: Sequence[str]) -> None:
    history = make_turn_in_parts(question, answer)
    given = {"고객의 조각": question, "모델의 조각": answer}
    texts = [message.get("content") for message in as_dicts(call_with_copy(function, given, history, "규정"), given)]
    if not all(piece in str(texts) for piece in [*question, *answer]):
        fail("글 조각이 여럿이면 모두 이어서 담으세요.", {**given, "content": texts}, id="text-part-lost")


def _put_text_last(history: list[types.Content]) -> None:
    for message in history:
        message.parts = sorted(message.parts or [], key=lambda part: bool(part.text))


def _what_is_special(shape: str) -> str:
    if set(shape) & set("prw"):
        return PARALLEL
    if "j" in shape:
        return JSON_VALUES
    return OPTIONAL_PARTS if "m" in shape else ""


@check("Gemini 형식으로 바르게 옮깁니다.")
def to_gemini(
    function: Function,
    shapes: Iterable[str],
    systems: Sequence[str | None],
    *,
    seed: int | None = None,
    in_call_order: bool = False,
    enveloped: bool = False,
) -> None:
    """Results keep the order they came in, unless `in_call_order`. If `enveloped`, each goes under "result"."""
    for shape, system in product(shapes, systems):
        messages = [*openai_history("", system), *reworded_chat(openai_history(shape, None), seed)]
        expected = reworded_gemini(gemini_history(shape, in_call_order=in_call_order), seed)
        if enveloped:
            _envelop(expected)
        with share_for(_what_is_special(shape.replace("p", ""))):  # to gather results is the heart of this exercise
            _converts(function, messages, system, expected)


def _envelop(history: list[types.Content]) -> None:
    for message in history:
        for part in message.parts or []:
            if result := part.function_response:
                result.response = {"result": result.response}


def _converts(function: Function, messages: list[Message], system: str | None, expected: list[types.Content]) -> None:
    given = {"messages": listing(messages)}
    result = call_with_copy(function, given, messages)
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], list)):
        fail(
            "시스템 지시와 이력을 (system, history)로 돌려주세요.",
            {**given, "돌려준 값": result},
            id="wrong-return-shape",
        )
    history = result[1]
    if not all(isinstance(message, types.Content) for message in history):
        fail(
            "history는 types.Content의 리스트여야 합니다.",
            {**given, "실제 history": history},
            id="messages-not-converted",
        )
    with requirement(SYSTEM_KEPT):
        if result[0] != system:
            fail(
                "system은 시스템 지시의 글이고, 없으면 None입니다.",
                {**given, "실제 system": repr(result[0])},
                id="system-instruction-lost",
            )
    same_gemini_history(history, expected, given)


@check(_REFUSES)
def refuses_orphan(function: Function, shape: str) -> None:
    """The last message that holds calls is taken out."""
    messages = openai_history(shape)
    del messages[max(index for index, message in enumerate(messages) if "tool_calls" in message)]
    _refuses(function, messages)


@check(_REFUSES)
def refuses_early_result(function: Function) -> None:
    system, question, call, result, answer = openai_history("c")
    _refuses(function, [system, question, result, call, answer])


def _refuses(function: Function, messages: list[Message]) -> None:
    given = {"messages": listing(messages)}
    try:
        function(messages)
    except ValueError:
        return
    except KeyError:
        given["대신 난 오류"] = "KeyError"
    fail("tool_call_id에 맞는 호출이 그보다 앞에 없으면 ValueError를 내야 합니다.", given, id="bad-input-not-refused")


@check("시스템 지시와 최근 턴을 남깁니다.")
def trim_chat(
    function: Function,
    shapes: Iterable[str],
    limits: Sequence[int],
    system_counts: Sequence[int],
    *,
    seed: int | None = None,
) -> None:
    cases = [(case, _edges(*case)) for case in product(system_counts, shapes, limits)]
    unmet: set[str] = set()
    # Cases at several edges come last, and are left out after a slip at one of them, which would else cost twice.
    for case, edges in sorted(cases, key=lambda it: len(it[1]) > 1):
        if unmet.intersection(edges):
            continue
        unmet.update(edges[:1])
        with share_for(edges[0] if edges else ""):
            _trims(function, *case, seed)
            unmet.difference_update(edges)


def _edges(count: int, shape: str, limit: int) -> list[str]:
    edges = []
    if count != 1:
        edges.append("시스템 지시가 없거나 여럿이어도 맞게 남깁니다.")
    if limit == 0:
        edges.append("max_turns가 0이면 시스템 지시만 남깁니다.")
    if limit >= len(shape):
        edges.append("자를 턴이 없으면 전부 남깁니다.")
    return edges


def _trims(function: Function, count: int, shape: str, limit: int, seed: int | None) -> None:
    system = reworded_chat([{"role": "system", "content": f"지시 {number}"} for number in range(1, count + 1)], seed)
    turns = [reworded_chat(turn, seed) for turn in openai_turns(shape)]
    messages = [*system, *(message for turn in turns for message in turn)]
    given = {"messages": listing(messages), "max_turns": limit}
    kept = as_dicts(call_with_copy(function, given, messages, limit), given)
    recent = [message for turn in turns[max(0, len(shape) - limit) :] for message in turn]
    seen = {**given, "기대한 결과": listing([*system, *recent]), "실제 결과": listing(kept)}
    if kept[:count] != system:
        fail("맨 앞의 시스템 지시를 모두 남겨야 합니다.", seen, id="system-instruction-lost")
    rest = kept[count:]
    _starts_a_turn(rest, seen)
    if not count and rest != recent and rest == [*messages[:1], *recent]:
        fail(
            "첫 메시지가 시스템 지시가 아닐 수도 있습니다. role을 확인하세요.",
            seen,
            id="first-message-taken-for-system",
        )
    if rest and limit == 0:
        fail(
            "max_turns가 0이면 시스템 지시만 남깁니다. -0은 0과 같다는 점을 조심하세요.",
            seen,
            id="minus-zero-slice",
        )
    if rest != recent:
        fail("남긴 턴이 다릅니다. 최근 max_turns턴을 남기고, 모자라면 전부 남기세요.", seen, id="turns-miscounted")


def _starts_a_turn(rest: list[Message], seen: Details) -> None:
    """`rest` is what was kept after the system messages."""
    if any(message["role"] == "system" for message in rest):
        fail(
            "시스템 지시가 두 번 들어갔습니다. 자를 것이 없을 때를 살펴보세요.",
            seen,
            id="system-instruction-duplicated",
        )
    if rest and rest[0]["role"] != "user":
        fail('턴의 중간을 잘랐습니다. 턴은 "user" 메시지에서 시작합니다.', seen, id="cut-mid-turn")


@check("도구 루프가 끝까지 돕니다.")
def chat_turn(function: Function, shape: str) -> None:
    history = openai_history("")
    declarations = [declaration(name, "주문을 조회합니다.", "order_id") for name in TOOL_NAMES]
    for number, kind in enumerate(shape, 1):
        steps = steps_of(kind, number)
        model, lookups = _model_calling(steps, kind == "m", f"답 {number}"), [it for step in steps for it in step]
        ran: list[tuple[str, object]] = []
        functions = {name: partial(look_up, ran, name) for name in TOOL_NAMES}
        given = {"messages": listing(history), "모델이 할 호출": [[it.name for it in step] for step in steps]}
        call = partial(function, limited_openai_client(model))
        with share_for("" if kind == "m" else _what_is_special(kind)):
            new = as_dicts(call_with_copy(call, given, history, f"질문 {number}", declarations, functions), given)
            if ran != [(it.name, it.order_id) for it in lookups]:
                fail(
                    "호출마다 그 인자를 풀어서 도구를 한 번씩 실행하세요.",
                    {**given, "실행한 도구": ran},
                    id="calls-not-run-once-each",
                )
            _whole_turn_returned(new, history, number, model, lookups, {**given, "돌려준 이력": listing(new)})
            history = new


def _model_calling(steps: list[list[Lookup]], chatty: bool, answer: str) -> ScriptedModel:
    script: list[Step] = []
    for step in steps:
        calls = [Call(it.name, it.args) for it in step]
        script.append([ASIDE, *calls] if chatty else [*calls])
    return ScriptedModel(*script, answer)


def _whole_turn_returned(
    new: list[Message], history: list[Message], number: int, model: ScriptedModel, lookups: list[Lookup], seen: Details
) -> None:
    sent = (model.requests[-1].chat or {}).get("messages") if model.requests else None
    if new[: len(history) + 1] != [*history, {"role": "user", "content": f"질문 {number}"}] or not sent:
        fail("받은 이력과 새 질문으로 시작하는 이력을 모델에 보내고, 또 돌려주세요.", seen, id="request-incomplete")
    if new[:-1] != sent or (new[-1]["role"], new[-1].get("content")) != ("assistant", f"답 {number}"):
        fail(
            "돌려준 이력에는 마지막 요청의 메시지 전부와 모델의 답이 있어야 합니다.",
            seen,
            id="messages-not-all-returned",
        )
    results = [parsed(message["content"]) for message in new[len(history) :] if message["role"] == "tool"]
    with requirement("도구 결과를 JSON 문자열로 보냅니다."):
        if results != [it.result for it in lookups]:
            fail(
                "도구가 돌려준 값을 그대로 json.dumps로 바꿔 보내세요. str()은 JSON이 아닙니다.",
                seen,
                id="result-not-json",
            )


@check("녹음된 대화를 그대로 재생합니다.")
def recorded_chat(function: Function, questions: Sequence[str]) -> None:
    client = (
        make_openai_client("record", CASSETTE) if is_recording() else limited_openai_client(replay_backend(CASSETTE))
    )
    declarations = [declaration("search_products", "상품을 이름으로 검색해 가격과 재고를 조회합니다.", "query")]
    functions = {"search_products": CustomerSession("C007").search_products}
    history = openai_history("", SYSTEM)
    for question in questions:
        given = {"질문": question}
        history = as_dicts(
            call_with_copy(partial(function, client), given, history, question, declarations, functions), given
        )
    if [message["content"] for message in history if message["role"] == "user"] != list(questions):
        fail("돌려준 이력에 질문이 한 번씩 있어야 합니다.", {"돌려준 이력": listing(history)}, id="replay-differs")


@check("하위 에이전트에게 넘기고 새 이력을 돌려줍니다.")
def supervise(function: Function, turns: Sequence[Sequence[str]]) -> None:
    """Each turn lists the hand-off tools that the model calls in it."""
    history: list[Message] = []
    for number, names in enumerate(turns, 1):
        asked = {"role": "user", "content": f"질문 {number}"}
        handed = [(name, f"고쳐 쓴 질문 {number}-{index}") for index, name in enumerate(names, 1)]
        calls: list[str | Call] = [Call(name, {"question": text}) for name, text in handed]
        model = ScriptedModel(calls or f"슈퍼바이저의 답 {number}")
        heard: list[tuple[str, str, object]] = []
        agents = {name: partial(agent, heard, name) for name in _AGENTS}
        given = {"history": listing(history), "question": asked["content"], "모델이 할 호출": handed}
        answer = "\n".join(agent_answer(text) for _, text in handed) or f"슈퍼바이저의 답 {number}"
        expected = [*history, asked, {"role": "assistant", "content": answer}]
        with share_for(_BY_HAND_OFFS.get(len(names), _SEVERAL_AGENTS)):
            new = as_dicts(
                call_with_copy(
                    partial(function, limited_openai_client(model)), given, history, asked["content"], agents
                ),
                given,
            )
            _supervisor_was_asked(model.requests, [*history, asked], set(agents), given)
            _handed_off(heard, handed, history, given)
            _same_new_history(new, expected, given)
        history = expected


@check("글과 함께 온 호출도 하위 에이전트에게 넘깁니다.")
def chatty_hand_off(function: Function, name: str, aside: str) -> None:
    """The model says `aside` as it calls the hand-off tool `name`."""
    client = limited_openai_client(ScriptedModel([aside, Call(name, {"question": "고쳐 쓴 질문"})]))
    agents = {name: partial(agent, [], name) for name in _AGENTS}
    given = {"모델의 글": aside, "모델이 할 호출": name}
    new = as_dicts(call_with_copy(partial(function, client), given, [], "질문", agents), given)
    if not new or new[-1].get("content") != agent_answer("고쳐 쓴 질문"):
        fail(
            "모델은 도구를 부르면서 말도 합니다. content가 아니라 tool_calls로 가리고, 하위 에이전트의 답만 담으세요.",
            {**given, "실제 결과": listing(new)},
            id="aside-taken-for-answer",
        )


def _supervisor_was_asked(requests: list[Request], messages: list[Message], agents: set[str], given: Details) -> None:
    sent = requests[0].chat if requests else None
    if not sent or sent["messages"] != [{"role": "system", "content": SYSTEM}, *messages]:
        fail("요청에는 시스템 지시, history, 새 질문을 차례로 실으세요.", given, id="request-incomplete")
    if {declared["name"] for declared in requests[0].declarations} != agents:
        fail("요청에 tools=HANDOFFS를 주세요.", given, id="tools-not-declared")


def _handed_off(
    heard: list[tuple[str, str, object]], handed: list[tuple[str, str]], history: list[Message], given: Details
) -> None:
    """`heard` holds each agent that was called, with the question and the history that it got."""
    if [name for name, _, _ in heard] != [name for name, _ in handed]:
        fail(
            "모델이 부른 하위 에이전트를 모두 차례대로 한 번씩 부르세요.",
            {**given, "부른 하위 에이전트": [it[0] for it in heard]},
            id="calls-not-run-once-each",
        )
    if [(name, text) for name, text, _ in heard] != handed:
        fail(
            "하위 에이전트에게는 호출의 question 인자를 넘기세요.",
            {**given, "넘긴 질문": [it[1] for it in heard]},
            id="wrong-question-handed-off",
        )
    with requirement("하위 에이전트에게 받은 history를 그대로 보여 줍니다."):
        if any(shown != history for _, _, shown in heard):
            fail(
                "하위 에이전트에게는 받은 history를 그대로 보여 주세요. 새 질문은 따로 넘깁니다.",
                given,
                id="wrong-history-handed-off",
            )


def _same_new_history(new: list[Message], expected: list[Message], given: Details) -> None:
    seen = {**given, "기대한 결과": listing(expected), "실제 결과": listing(new)}
    if new[:-1] != expected[:-1]:
        fail("새 이력은 history, 고객이 한 말 그대로, 답으로만 이루어집니다.", seen, id="hand-off-kept-in-history")
    if new[-1]["role"] != "assistant":
        fail('OpenAI 형식에서 답의 role은 "assistant"입니다.', seen, id="wrong-role")
    if {name: value for name, value in new[-1].items() if value is not None} != expected[-1]:
        fail(
            "마지막 메시지는 하위 에이전트의 답을 줄바꿈으로 이은 것이고, 하위 에이전트가 없으면 모델의 글입니다.",
            seen,
            id="answer-not-returned",
        )


@check("대화 스레드마다 따로 기억합니다.")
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
        if answer != f"답 {number}":
            fail(
                "chat은 모델의 마지막 답을 문자열로 돌려줘야 합니다.",
                {**given, "돌려준 값": answer},
                id="answer-not-returned",
            )
        _own_thread_only(model.requests[-1], visits[:number], given)
        if model.requests[-1].system != SYSTEM:
            fail("시스템 지시는 SYSTEM 그대로 두세요.", given, id="system-instruction-not-sent")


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
