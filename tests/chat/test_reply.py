"""A reply with status 200 that the model did not finish is never run, shown as an answer, or stored."""

import pytest
from fastapi.testclient import TestClient
from google.genai import types

from haru_lib import ChatSession, ask, peek
from haru_lib.chat import EmptyReply, UnfinishedReply, drop_signatures, run_turn
from haru_lib.model import Call, Cut, Empty, Origin, ScriptedModel, client_for
from haru_lib.model.wire import Reply
from haru_lib.web import create_app

HALF = "환불 금액은 12,"
ABNORMAL = [reason.value for reason in types.FinishReason if reason != "STOP"]
CALL = {"functionCall": {"name": "refund", "args": {}}, "thoughtSignature": "/w=="}
streamed_or_not = pytest.mark.parametrize("on_part", [None, lambda part: None], ids=["whole", "streamed"])


def refund() -> None:
    pytest.fail("the tool was run")


def answering(*replies):
    """Each reply is a list of events, which a request that is not streamed gets as one."""
    waiting, requests = list(replies), []

    def backend(request):
        requests.append(request)
        events = waiting.pop(0)
        parts = [part for it in events for part in it["candidates"][0]["content"]["parts"]]
        whole = event(*parts, reason=events[-1]["candidates"][0]["finishReason"])
        return Reply(events if request.streams else whole, Origin.SCRIPT)

    return client_for(backend), requests


def event(*parts, reason=None):
    return {"candidates": [{"content": {"parts": list(parts)}, "finishReason": reason}]}


@streamed_or_not
def test_every_abnormal_reason_fails_the_turn_and_is_named(on_part):
    cuts = [Cut(said, reason) for reason in ABNORMAL for said in (HALF, [HALF, Call("refund")])]
    client = ScriptedModel(*cuts).client
    for cut in cuts:
        with pytest.raises(UnfinishedReply, match=cut.finish_reason):
            run_turn(client, [], "환불", [refund], on_part=on_part)


@pytest.mark.parametrize("function", [ask, peek])
@pytest.mark.parametrize("step", [Cut(Call("refund"), "MALFORMED_FUNCTION_CALL"), Cut(HALF), Empty("SAFETY")])
def test_ask_and_peek_fail_too(function, step):
    with pytest.raises(EmptyReply, match=step.finish_reason):
        function("환불", [refund], client=ScriptedModel(step).client)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([event({"text": HALF})], "끊겼습니다"),
        ([event(CALL)], "끊겼습니다"),
        ([event(CALL, reason="MALFORMED_FUNCTION_CALL"), event({"text": ""}, reason="STOP")], "도구 호출을"),
        ([event({"functionCall": {"args": {}}}, reason="STOP")], "도구 호출을"),
    ],
)
def test_odd_streams(events, message):
    with pytest.raises(EmptyReply, match=message):
        run_turn(answering(events)[0], [], "환불", [refund], on_part=lambda part: None)


@streamed_or_not
def test_a_blocked_question_names_its_reason(on_part):
    body = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
    client = client_for(lambda request: Reply([body] if request.streams else body, Origin.SCRIPT))
    with pytest.raises(EmptyReply, match="안전 정책.*PROHIBITED_CONTENT"):
        run_turn(client, [], "질문", [], on_part=on_part)


@streamed_or_not
def test_an_empty_part_goes_back_only_with_a_signature(on_part):
    signed = {"text": "", "thoughtSignature": "/v4="}
    calling = [event({"text": ""}, {}), event(CALL), event({"text": ""}), event(signed, reason="STOP")]
    client, requests = answering(calling, [event({"text": "끝"}, reason="STOP")])
    turn = run_turn(client, [], "환불", [], on_part=on_part)
    assert requests[1].contents[1] == {"role": "model", "parts": [CALL, signed]}
    assert [part.text for part in drop_signatures(turn.messages)[1].parts] == [None]


def test_a_session_stores_neither_half_an_answer_nor_half_a_summary():
    model = ScriptedModel("하나", Cut(HALF), "둘", Cut("고객은", "RECITATION"), "셋")
    chat = ChatSession("t", 1, client=model.client, verbose=False, summarize=True)
    chat.send("1")
    with pytest.raises(UnfinishedReply):
        chat.send("2")
    assert [chat.send("2"), chat.send("3")] == ["둘", "셋"]
    assert (chat.summary.text, type(chat.summary_error)) == ("", UnfinishedReply)
    stored = chat.store.load("t", "C007").messages
    assert [message.parts[0].text for message in stored] == ["1", "하나", "2", "둘", "3", "셋"]


def test_the_site_says_why_and_stores_nothing():
    app = create_app(client=ScriptedModel(Cut(HALF), repeat=True).client, secret="a secret for the tests alone")
    message = {"session_id": "web-1", "message": "환불"}
    with TestClient(app) as http:
        whole = http.post("/api/chat", json=message)
        assert whole.status_code == 502 and "잘렸습니다" in whole.json()["error"]
        last = http.post("/api/chat/stream", json=message).text.strip().split("\n\n")[-1]
        assert last.startswith("event: error") and "잘렸습니다" in last
        assert http.get("/api/history/web-1").json()["messages"] == []
