"""What small models and their servers get wrong. None of it may be run as a call or shown as an answer."""

import socket
import threading

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from haru_lib import GEMINI_MODEL, ChatSession, get_order_status, make_client
from haru_lib.chat import TurnFailed, run_turn
from haru_lib.model import LocalError
from haru_lib.model.local.text import safe_to_show, without_thinking
from haru_lib.model.openai_sdk import make_openai_client
from tests.model.local.standin import MODEL, Raw, Stream, call, fault, says

ANSWER = "배송 중입니다."
ORDER = {"order_id": "O001203"}
WRITTEN = '{"name": "get_order_status", "arguments": {"order_id": "O001203"}}'

streamed_or_not = pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])


def turn(server, client, *replies, streams=False):
    """The turn, and the text that was shown on the way. Streamed text comes one character at a time."""
    server.script(*[Stream(list(it)) if streams and isinstance(it, str) else it for it in replies])
    shown = []
    done = run_turn(client, [], "제 주문은요?", [get_order_status], on_part=shown.append if streams else None)
    assert server.steps == []
    return done, "".join(part.text or "" for part in shown) if streams else done.answer


def calls_of(done):
    return [part.function_call for message in done.messages for part in message.parts if part.function_call]


@streamed_or_not
@pytest.mark.parametrize(
    "reply",
    [
        f"<think>비밀 {WRITTEN}</think>\n\n{ANSWER}",
        f"Okay, the user asks 주문.\n</think>\n\n{ANSWER}",
        f"<think></think>{ANSWER}<think>닫지 않은 비밀",
        "배송<thought>비밀</thought> 중입니다.\n",
        f"[THINK]비밀[/THINK]{ANSWER}",
        says(ANSWER, reasoning="비밀", reasoning_content="비밀"),
        says([{"type": "thinking", "thinking": "비밀"}, {"type": "text", "text": ANSWER}]),
    ],
)
def test_thinking_is_never_shown(server, client, reply, streams):
    done, shown = turn(server, client, reply, streams=streams)
    assert done.answer == shown == ANSWER


def test_unmarked_thinking_in_korean_is_taken_back_and_from_then_on_waited_for(server, client, caplog):
    reply = f"고객이 주문을 묻는다.</think>{ANSWER}"
    first, _ = turn(server, client, reply, streams=True)
    assert [part.text for part in first.messages[-1].parts] == [ANSWER] and "답이 아니었습니다" in caplog.text
    assert turn(server, make_client(), reply, streams=True)[1] == ANSWER


@given(st.lists(st.sampled_from(["가", " ", "<", "[", "<think>비밀</think>", "<b>", "`"]), max_size=8))
def test_what_a_stream_has_shown_starts_its_answer(pieces):
    text = "".join(pieces)
    for end in range(len(text)):
        assert without_thinking(text).startswith(safe_to_show(text[:end], has_tools=True))


@streamed_or_not
@pytest.mark.parametrize(
    "text",
    [
        "3 < 5 이고 [참고] <b>굵게</b> <",
        '예: {"name": "김하늘", "age": 3} 입니다',
        "get_order_status(번호)로 찾습니다.",
    ],
)
def test_an_answer_that_only_looks_odd_is_left_alone(server, client, text, streams):
    assert turn(server, client, text, streams=streams)[1] == text


@streamed_or_not
@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (says(None, call(), call()), 2),
        (says("", call(id="same"), call(id="same"), call(id="")), 3),
        (says(None, call(arguments=ORDER, id=7)), 1),
        (says(None, call(arguments='"{\\"order_id\\": \\"O001203\\"}"')), 1),
        (says(f"<tool_call>{WRITTEN}</tool_call>", call()), 1),
        (f"<tool_call>\n{WRITTEN}\n</tool_call>\n<tool_call>{WRITTEN}", 2),
        (f"<think>음</think>{WRITTEN}", 1),
        (f"```json\n{WRITTEN.replace('arguments', 'parameters')}\n```", 1),
        (f"[TOOL_CALLS][{WRITTEN}, {WRITTEN}]", 2),
        (f'[{{"type": "function", "function": {WRITTEN}}}]', 1),
    ],
)
def test_a_readable_call_is_run_under_an_id_of_its_own(server, client, reply, count, streams):
    done, shown = turn(server, client, reply, reply, ANSWER, streams=streams)
    assert [(it.name, it.args) for it in calls_of(done)] == [("get_order_status", ORDER)] * 2 * count
    assert len({it.id for it in calls_of(done)} - {None, ""}) == 2 * count
    assert shown == ANSWER


@pytest.mark.parametrize(
    "fragments",
    [
        [call(index=0, id="a"), call(index=0, id="b")],
        [call(index=0), call(index=0)],
        [call(), call()],
        [
            call(arguments="", index=0, id="a"),
            call(arguments='{"order_id"', index=1, id="b"),
            call(None, '{"order_id": "O001203"}', index=0),
            call(None, ': "O001203"}', index=1),
        ],
        [call(arguments='{"order_id"', index=0), call(arguments=': "O001203"}', index=0), call(index=1)],
    ],
)
def test_streamed_calls_are_told_apart(server, client, fragments):
    done, _ = turn(server, client, Stream([{"tool_calls": [it]} for it in fragments]), ANSWER, streams=True)
    assert [it.args for it in calls_of(done)] == [ORDER, ORDER]


UNUSABLE = [
    *(says(None, call(), call(arguments=bad)) for bad in ("{order_id: O1", '["O001203"]', "O1", '{"n": NaN}')),
    says(None, call(name="")),
    '<tool_call>{"name": "get_order_status", "argu',
    "{'name': 'get_order_status', 'arguments': {'order_id': 'O001203'}}",
    'get_order_status(order_id="O001203")',
    f"{WRITTEN} 처럼 호출하면 됩니다.",
    '{"name": "get_order_status", "description": "주문 조회"}',
    "<function=get_order_status><parameter=order_id>O001203",
    fault(500, "error parsing tool call: raw='context length', err=invalid character"),
    " \n",
    "<think>끝나지 않는 생각",
    says(None, reasoning="생각뿐"),
    Raw({"choices": []}),
]


@streamed_or_not
@pytest.mark.parametrize("reply", UNUSABLE)
def test_an_unusable_reply_is_asked_for_again(server, client, reply, streams):
    done, shown = turn(server, client, reply, says(None, call()), ANSWER, streams=streams)
    assert (shown, len(done.messages), len(calls_of(done))) == (ANSWER, 4, 1)
    first, again, after = (body["messages"] for body in server.bodies)
    assert again[: len(first)] == first and [it["role"] for it in again[len(first) :]] == ["assistant", "user"]
    assert again[-1] not in after


def test_words_streamed_before_a_broken_call_are_not_kept(server, client):
    done, _ = turn(server, client, "확인할게요. <tool_call>{", ANSWER, streams=True)
    assert done.answer == ANSWER


@pytest.mark.parametrize(("reply", "said"), [(UNUSABLE[0], "도구 호출을 쓰지 못했습니다"), ("", "빈 답")])
def test_three_unusable_replies_fail_the_turn_and_lose_nothing(server, reply, said, caplog):
    chat = ChatSession("t", verbose=False)
    server.script(reply, reply, reply, ANSWER)
    with pytest.raises(TurnFailed):
        chat.send("제 주문은요?")
    assert chat.history == [] and said in caplog.text
    assert chat.send("제 주문은요?") == ANSWER


def test_a_reply_cut_at_its_limit_is_not_asked_for_again(server, client):
    server.script(says("<think>생각하다가", finish="length"))
    reply = client.models.generate_content(model=GEMINI_MODEL, contents="안녕")
    assert (reply.text, reply.candidates[0].finish_reason, len(server.bodies)) == (None, "MAX_TOKENS", 1)


def test_a_tool_that_does_not_exist_gets_an_error_result(server, client):
    turn(server, client, WRITTEN.replace("get_order_status", "find_order"), ANSWER)
    assert "없는 도구" in server.bodies[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (fault(404, f"model '{MODEL}' not found"), f"`ollama pull {MODEL}`"),
        (fault(400, f"registry/{MODEL} does not support tools"), "도구 호출을 지원하지 않습니다"),
        (fault(500, "tools param requires --jinja flag"), "--jinja"),
        (fault(400, "request (900 tokens) exceeds the available context size (256 tokens)"), "setx OLLAMA_CONTEXT"),
        (fault(400, "This model's maximum context length is 4096 tokens"), "-c 16384"),
        (fault(401, "bad key local-secret"), "HARU_LOCAL_KEY"),
        (fault(500, "model requires more system memory"), "메모리"),
        (fault(400, "no"), "거절했습니다"),
        (Raw("<html>Bad Gateway: memory</html>", 502, "text/html"), "오류 502"),
        (Raw("<html>로그인</html>", 200, "text/html"), "HARU_LOCAL_URL"),
        (Raw("404 page not found", 404, "text/plain"), "HARU_LOCAL_URL"),
        (Raw("", 302), "HARU_LOCAL_URL"),
        (Raw({"status": "ok"}), "HARU_LOCAL_URL"),
        (Raw({"choices": "none"}), "HARU_LOCAL_URL"),
        (Raw([]), "HARU_LOCAL_URL"),
        (Stream(["환불 금액은 12,"], finish=None), "끊겼습니다"),
        (Stream(["환불 금액은 12,", {"error": {"message": "runner crashed"}}]), "답하지 못했습니다"),
        (Stream(["또" * 40_000] * 3), "끝내지 않고"),
    ],
)
def test_a_fault_of_the_server_gets_advice_through_either_sdk(server, monkeypatch, reply, advice):
    monkeypatch.setenv("HARU_LOCAL_KEY", "local-secret")
    streams = isinstance(reply, Stream)
    with pytest.raises(LocalError, match=advice) as caught:
        turn(server, make_client(), reply, streams=streams)
    assert "127.0.0.1" not in str(caught.value) and "<html>" not in str(caught.value)
    assert "local-secret" not in str(getattr(caught.value, "__notes__", ""))
    server.script(reply)
    messages = [{"role": "user", "content": "안녕"}]
    with pytest.raises(openai.APIError, match=advice):
        list(make_openai_client().chat.completions.create(model=GEMINI_MODEL, messages=messages, stream=streams))


def test_no_server(server, monkeypatch):
    with socket.socket() as unanswered:  # ours, and not listening
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HARU_LOCAL_URL", f"127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(LocalError, match="ollama serve"):
            ChatSession("t").send("안녕")


@pytest.mark.parametrize(
    ("setting", "config"), [("1", None), ("600", {"http_options": {"timeout": 50}})], ids=["setting", "the caller's"]
)
def test_a_timeout(server, monkeypatch, setting, config):
    monkeypatch.setenv("HARU_LOCAL_TIMEOUT", setting)
    client, over = make_client(), threading.Event()
    server.script(over)
    with pytest.raises(LocalError, match="HARU_LOCAL_TIMEOUT"):
        client.models.generate_content(model=GEMINI_MODEL, contents="안녕", config=config)
    over.set()


def as_ollama(server, window, probe):
    server.routes["/api/ps"] = Raw({"models": [{"name": MODEL, "context_length": window}]})
    server.routes["/api/chat"] = probe


def test_a_request_that_ollama_would_cut_is_refused(server):
    as_ollama(server, 1024, Raw({"error": "the input length exceeds the context length"}, 400))
    with pytest.raises(LocalError, match="1,024 토큰.*OLLAMA_CONTEXT_LENGTH"):
        ChatSession("t").send("안녕")
    assert server.bodies == []


@pytest.mark.parametrize(("window", "probes"), [(1024, 1), (16384, 0)])
def test_ollama_is_asked_first_only_when_the_request_might_not_fit(server, window, probes, caplog):
    as_ollama(server, window, Raw({"done": True}))
    server.script(ANSWER)
    assert ChatSession("t", verbose=False).send("안녕") == ANSWER
    assert server.paths.count("/api/chat") == probes and caplog.messages == []


@pytest.mark.parametrize(
    ("window", "question", "counts", "sign"),
    [
        (None, "안녕", [900, 940, 935], "늘지 않았습니다"),
        (None, "가나다 " * 900, [300], "300 토큰만"),
        (1024, "안녕", [1010], "거의 다 채웠습니다"),
    ],
)
def test_signs_of_a_cut_are_warned_of(server, caplog, window, question, counts, sign):
    if window:
        as_ollama(server, window, Raw({"done": True}))
    server.script(*(says(ANSWER, usage={"prompt_tokens": count}) for count in counts))
    chat = ChatSession("t", verbose=False)
    for _ in counts:
        chat.send(question)
    (warning,) = caplog.messages
    assert sign in warning and "OLLAMA_CONTEXT_LENGTH" in warning
