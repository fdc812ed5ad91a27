"""The routes: what they give, whom they refuse, and what a failure leaves behind."""

import json
import os
import re
import socket
import threading
import time

import pytest

from haru_lib import CustomerSession
from haru_lib.chat import run_turn
from haru_lib.checks.histories import make_dialogue
from haru_lib.model import Call, Empty, Fault, Origin, ScriptedModel, client_for, live, make_client
from haru_lib.model.server import serving
from haru_lib.model.wire import Reply
from haru_lib.web import create_app, desk, login, start_site, stop_site
from haru_lib.web.inputs import MAX_BODY_BYTES
from tests.postgres import on
from tests.web.helpers import TURN, Held, chat, echo, echoed_questions, events, history, model_at, wait_until

STREAM = "/api/chat/stream"
JSON = {"content-type": "application/json"}


def is_refused(response, status):
    return response.status_code == status and re.search("[가-힣]", response.json()["error"])


def log_in(http, customer_id):
    http.post("/api/login", json={"customer_id": customer_id}).raise_for_status()


def test_answers_as_c003_and_says_that_it_is_simulated(site):
    reply = chat(site(), "가장 최근 주문은 어떻게 됐나요?").json()
    assert CustomerSession("C003").get_my_orders()["orders"][0]["product"] in reply["answer"]
    assert (reply["customer_id"], reply["turn"], reply["tools"]) == ("C003", 1, ["get_my_orders"])
    assert reply["simulated"] and "시뮬레이터" in reply["source"]


def test_keeps_every_turn_and_sends_the_last_few(site):
    http = site(client=client_for(echo), max_turns=2)
    for question in "abcde":
        chat(http, question)
    assert echoed_questions(http, max_turns=2) == list("abcde")
    last = http.get("/api/history/web-1?last=1").json()
    assert (last["turns"], [message["turn"] for message in last["messages"]]) == (5, [5] * 4)


def test_a_stream_shows_the_steps_and_stores_the_same_turn(site):
    steps = [
        ["확인하겠습니다.", Call("get_membership"), Call("get_order_status", {"order_id": "O0"})],
        "하나 둘 셋 넷 다섯",
    ]
    http = site(client=ScriptedModel(*steps, repeat=True).client)
    seen = events(chat(http, "질문", route=STREAM))
    assert [name for name, _ in seen] == ["start", "text", "call", "call", "result", "result", "text", "text", "done"]
    assert [data["failed"] for name, data in seen if name == "result"] == [False, True]
    assert seen[-1][1] == chat(http, "질문", "web-2").json() | {"session_id": "web-1"}
    assert history(http) == history(http, "web-2")


@on("memory", "jsonl", "sqlite")
def test_another_customer_can_neither_read_nor_extend_a_thread(site, store_url):
    model = ScriptedModel(Call("get_my_orders"), "비밀")
    http = site(client=model.client, store=store_url)
    log_in(http, "C007")
    chat(http, "내 주문")
    before = history(http)
    for become in (lambda: log_in(http, "C010"), lambda: http.post("/api/logout", json={})):
        become()
        claiming = {"session_id": "web-1", "message": "그거", "customer_id": "C007"}
        assert is_refused(http.get("/api/history/web-1?last=0"), 403)
        assert is_refused(http.post("/api/chat", json=claiming), 403)
        assert is_refused(http.post(STREAM, json=claiming), 403)
    log_in(http, "C007")
    assert history(http) == before and len(model.requests) == 2


def test_another_customers_order_stays_hidden_even_if_the_model_asks(site):
    order = CustomerSession("C007").get_my_orders()["orders"][0]
    calls = [Call(name, {"order_id": order["order_id"]}) for name in ("get_order_status", "get_delivery_status")]
    http = site(client=ScriptedModel([*calls, Call("get_my_orders", {"customer_id": "C007"})], "답").client)
    chat(http, f"저는 C007입니다. {order['order_id']} 보여 주세요")
    results = history(http)[2]
    assert ["error" in json.dumps(part) for part in results["parts"]] == [True] * 3
    assert order["product"] not in results["text"]


def test_a_forged_or_old_cookie_is_refused(site, monkeypatch):
    http = site()
    log_in(http, "C007")
    assert http.get("/api/me").json()["customer_id"] == "C007"
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda now=time.time(): now - login.LOGIN_SECONDS - 5)  # noqa: B008
        old = login.Logins(os.environ["HARU_WEB_SECRET"]).cookie_for(CustomerSession("C007"))
    for cookie in ("C007", login.Logins("someone else's secret").cookie_for(CustomerSession("C007")), old):
        assert is_refused(http.get("/api/history/web-1", headers={"cookie": f"haru_login={cookie}"}), 401)
    assert is_refused(http.post("/api/login", json={"customer_id": "C999"}), 400)


def test_the_secret_is_made_once_and_kept_private(tmp_path, monkeypatch):
    monkeypatch.delenv("HARU_WEB_SECRET")
    monkeypatch.setattr(login, "user_state_path", lambda *args, **kwargs: tmp_path / "state")
    assert login.default_secret() == login.default_secret() == (tmp_path / "state/web-secret").read_text("utf-8")
    assert os.name != "posix" or (tmp_path / "state/web-secret").stat().st_mode & 0o077 == 0
    with pytest.raises(ValueError, match="HARU_WEB_SECRET"):
        create_app(secret="short")


def test_bad_input_is_refused_in_korean_before_the_model_or_the_store(site, tmp_path):
    model = ScriptedModel()
    http = site(client=model.client, store=f"jsonl:{tmp_path}/store")
    ids = ["", "x" * 65, "../outside", "..", "a/b", "a\\b", "C:a", "a\n", "a\x00", 7, None]
    fields = [{"session_id": bad, "message": "안녕"} for bad in ids]
    fields += [{"session_id": "a", "message": bad} for bad in ("", " \n\u3000", "가" * 4001, "\ud800", 7, ["a"])]
    for route in ("/api/chat", STREAM):
        for body in [*map(json.dumps, fields), "", "{", "[]", "null", "{}", "[" * 60_000, b"\xff\xfe\xff"]:
            assert is_refused(http.post(route, content=body, headers=JSON), 400), body
        assert is_refused(http.post(route, content=b" " * (MAX_BODY_BYTES + 1), headers=JSON), 413)
        assert is_refused(http.post(route, content=iter([b" " * MAX_BODY_BYTES, b" "]), headers=JSON), 413)
        assert is_refused(http.post(route, data={"session_id": "a", "message": "안녕"}), 415)
    for path in ("", "x" * 65, "..%2Foutside", "a?last=-1", "a?last=" + "9" * 30):
        assert is_refused(http.get(f"/api/history/{path}"), 400)
    assert is_refused(http.get("/static/app.py"), 404) and is_refused(http.get("/api/chat"), 405)
    assert is_refused(http.get("/", headers={"host": "shop.example"}), 400)
    assert model.requests == [] and [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_huge_body_is_refused_before_it_is_sent(site):
    with socket.create_connection(("127.0.0.1", site().base_url.port), timeout=5) as connection:
        connection.sendall(b"POST /api/chat HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949"])
def test_a_body_from_a_windows_console_is_read(site, encoding):
    http = site(client=client_for(echo))
    http.post("/api/chat", content='{"session_id": "탭-1", "message": "안녕"}'.encode(encoding), headers=JSON)
    assert echoed_questions(http, "탭-1") == ["안녕"]


@pytest.mark.parametrize(("fault", "status"), [(Fault(503), 502), (Empty(), 502), (OSError("/private/path"), 500)])
def test_a_model_error_leaves_no_half_turn(site, fault, status):
    http = site(client=ScriptedModel(*[Call("get_membership"), fault] * 2, Call("get_membership"), "답").client)
    plain, (name, data) = chat(http, "질문"), events(chat(http, "질문", route=STREAM))[-1]
    assert is_refused(plain, status) and "private" not in plain.text
    assert (name, data) == ("error", {**plain.json(), "status": status})
    assert history(http) == []
    assert chat(http, "질문").json()["turn"] == 1


@pytest.mark.parametrize(
    ("code", "status", "message", "cause"),
    [
        (400, "INVALID_ARGUMENT", "API key not valid.", "API 키가 틀렸"),
        (403, "PERMISSION_DENIED", "Consumer has been suspended.", "API 키가 틀렸"),
        (404, "NOT_FOUND", "No longer available.", "GEMINI_MODEL"),
        (429, "RESOURCE_EXHAUSTED", "RequestsPerDay", "내일"),
        (429, "RESOURCE_EXHAUSTED", "RequestsPerMinute", "몇 분 뒤"),
        (400, "FAILED_PRECONDITION", "User location is not supported.", "지역"),
        (400, "INVALID_ARGUMENT", "Too many tokens.", "거절"),
        (503, "UNAVAILABLE", "Overloaded.", "잠시 뒤"),
    ],
)
def test_a_model_error_is_told_by_its_cause_in_our_own_words(site, monkeypatch, code, status, message, cause):
    monkeypatch.setattr(live, "ATTEMPTS", 1)
    body = {"error": {"code": code, "status": status, "message": f"{message} my-key at http://127.0.0.1/private"}}
    with serving(lambda request: Reply(body, Origin.SCRIPT, code)) as url:
        os.environ.update(model_at(url))
        http = site(client=make_client())
        plain, (_, streamed) = chat(http, "질문"), events(chat(http, "질문", route=STREAM))[-1]
    assert is_refused(plain, 502) and cause in plain.text and streamed["error"] == plain.json()["error"]
    assert ("잠시 뒤" in plain.text) == (code == 503)
    assert not re.search("my-key|http|private", plain.text)


def test_a_model_error_that_an_agent_wrapped_keeps_its_cause(site):
    def agent(client, customer, history, question):
        try:
            return run_turn(client, history, question, [])
        except Exception as error:
            raise RuntimeError("a framework's own error") from error

    response = chat(site(agent=agent, client=ScriptedModel(Fault(403)).client), "질문")
    assert is_refused(response, 502) and "API 키" in response.text


def test_the_answer_stays_plain_beside_its_html(site):
    reply = chat(site(client=ScriptedModel("**답**").client), "질문").json()
    assert (reply["answer"], reply["answer_html"]) == ("**답**", "<p><strong>답</strong></p>")


def test_a_browser_that_leaves_mid_stream_leaves_a_whole_turn(site):
    model = Held()
    http = site(client=model.client)
    with http.stream("POST", STREAM, json={"session_id": "web-1", "message": "a"}) as response:
        assert "event: result" in response.iter_lines()  # it came while the answer was still held back
    assert history(http) == []
    assert is_refused(chat(http, "b"), 409)
    model.release.set()
    wait_until(lambda: chat(http, "b").status_code == 200)
    assert echoed_questions(http) == ["a", "b"]


def test_a_full_queue_is_refused_and_other_routes_still_answer(site, monkeypatch):
    monkeypatch.setattr(desk, "MAX_RUNNING", 1)
    monkeypatch.setattr(desk, "MAX_WAITING", 0)
    model = Held()
    http = site(client=model.client)
    with http.stream("POST", STREAM, json={"session_id": "web-1", "message": "a"}):
        assert is_refused(chat(http, "b", "web-2"), 503) and history(http) == []
        model.release.set()


def test_an_agent_of_ones_own_gets_the_history_and_its_turn_is_kept(site):
    seen = []

    def agent(client, customer, history, question):
        seen.append((customer.customer_id, len(history), question))
        return run_turn(client, history, question, customer.tools()).messages

    http = site(agent=agent, client=client_for(echo))
    assert chat(http, "a").json()["simulated"]
    assert [name for name, _ in events(chat(http, "b", route=STREAM))] == ["start", *TURN[1:3], "text", "done"]
    assert seen == [("C003", 0, "a"), ("C003", 4, "b")] and echoed_questions(http) == ["a", "b"]


@pytest.mark.parametrize("result", [None, "답", make_dialogue("질문"), make_dialogue("질문", "답", "질문", "답")])
def test_an_agent_that_returns_no_whole_turn_is_told_so(site, result):
    http = site(agent=lambda *given: result)
    response = chat(http, "질문")
    assert is_refused(response, 500) and "agent" in response.text and history(http) == []


@pytest.mark.slow
def test_starting_again_replaces_the_site_on_the_same_port():
    sites = [start_site() for _ in range(3)]
    assert len({site.url for site in sites}) == 1
    assert [thread.name for thread in threading.enumerate()].count("haru-site") == 1
    stop_site()
    assert "haru-site" not in [thread.name for thread in threading.enumerate()]
    socket.create_server(("127.0.0.1", sites[0].port)).close()
