"""The four modes. `live` and `record` talk to a loopback server."""

import asyncio
import gzip
import json
import socket
import threading
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
from google import genai
from google.genai import errors

from haru_lib import GEMINI_MODEL, CassetteMiss, ChatSession, ask, make_client
from haru_lib.base import folder
from haru_lib.model import CassetteError, Fault, LiveError, Origin, ScriptedModel, live, origin_of, settings
from haru_lib.model.cassette import Cassette
from haru_lib.model.simulator import simulate
from haru_lib.model.wire import Reply, Request

KEY = "secret-key-123"


def say(client, text="안녕하세요"):
    return client.models.generate_content(model=GEMINI_MODEL, contents=text)


@pytest.fixture(autouse=True)
def no_env_file(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "LIBRARY", tmp_path / "haru_lib")  # away from the checkout's .env
    monkeypatch.setenv("HARU_CASSETTE_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(live, "time", type("Clock", (), {"sleep": waited.append}))
    return waited


def failing(code, message, *details, times=100):
    """A backend that fails `times` times, then answers."""
    seen = []

    def backend(request):
        seen.append(request)
        error = {"code": code, "message": message, "status": "INVALID_ARGUMENT", "details": details}
        return Reply({"error": error}, Origin.SCRIPT, code) if len(seen) <= times else simulate(request)

    return backend


def test_a_key_alone_does_not_go_live(upstream, monkeypatch):
    model = upstream(ScriptedModel("live"))
    monkeypatch.delenv("HARU_MODE")
    client = make_client()
    assert type(client) is genai.Client
    assert origin_of(say(client)) == Origin.SIMULATOR
    assert model.requests == []


@pytest.mark.parametrize("mode", ["live", "record"])
def test_grading_is_never_live(upstream, monkeypatch, mode):
    model = upstream(ScriptedModel("live"))
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert origin_of(say(make_client(mode))) == Origin.SIMULATOR
    assert (model.requests, settings.api_key()) == ([], None)


def test_offline_ignores_proxies_and_opens_no_socket_even_for_aio(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    client = make_client()
    reply = asyncio.run(client.aio.models.generate_content(model=GEMINI_MODEL, contents="안녕하세요"))
    assert reply.text == say(client).text
    assert client.models.count_tokens(model=GEMINI_MODEL, contents="안녕하세요").total_tokens > 0


def test_unknown_mode_lists_the_modes():
    with pytest.raises(ValueError, match="offline, replay, live, record"):
        make_client("online")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp949", "utf-16"])
def test_env_file_as_windows_saves_it(tmp_path, monkeypatch, encoding):
    (tmp_path / ".env").write_bytes('GEMINI_API_KEY = "abc" \r\n# 내 키\r\nHARU_MODE=Live\r\n'.encode(encoding))
    (tmp_path / "course").mkdir()
    monkeypatch.chdir(tmp_path / "course")
    assert (settings.api_key(), settings.current_mode()) == ("abc", "offline")  # the environment wins
    monkeypatch.delenv("HARU_MODE")
    assert settings.current_mode() == "live"


def test_missing_or_placeholder_key(monkeypatch):
    with pytest.raises(LiveError, match=r"API 키가 필요합니다.*\.env"):
        make_client("live")
    monkeypatch.setenv("GEMINI_API_KEY", "받은키")
    with pytest.raises(LiveError, match="한글"):
        make_client("live")


def test_live_honours_retry_info(upstream, waits):
    upstream(failing(429, "quota", {"@type": "RetryInfo", "retryDelay": "48s"}, times=2))
    assert say(make_client("live")).text
    assert waits == [48, 48]


def test_live_backs_off_on_503_then_gives_advice(upstream, waits):
    upstream(ScriptedModel(Fault(503), repeat=True))
    with pytest.raises(errors.ServerError, match="잠시 뒤에"):
        say(make_client("live"))
    assert waits == [1, 2, 4]


def test_live_retries_for_aio_too(upstream, monkeypatch):
    monkeypatch.setattr(live, "FIRST_WAIT_SECONDS", 0)
    upstream(ScriptedModel(Fault(503), Fault(429), "됐습니다"))
    client = make_client("live")
    assert asyncio.run(client.aio.models.generate_content(model=GEMINI_MODEL, contents="x")).text == "됐습니다"


@pytest.mark.parametrize(
    ("backend", "code", "advice"),
    [
        (failing(400, "API key not valid.", {"reason": "API_KEY_INVALID"}), 400, "API 키가 틀렸"),
        (failing(404, "This model is no longer available to new users."), 404, "GEMINI_MODEL="),
        (failing(429, "quota", {"violations": [{"quotaId": "RequestsPerDay"}]}), 429, "내일"),
        (failing(429, "quota", {"retryDelay": "3600s"}), 429, "사용 한도"),
        (failing(429, "requests, limit: 0, model: m", {"quotaId": "PerDay", "retryDelay": "9s"}), 429, "0이라서"),
        (failing(429, "quota", {"violations": [{"quotaValue": "0"}]}), 429, "0이라서"),
        (failing(402, "Payment required for this API key."), 402, "결제 상태"),
        (failing(429, "Your prepayment credits are depleted."), 429, "결제 상태"),
        (failing(400, "User location is not supported.", {"status": "FAILED_PRECONDITION"}), 400, "지역"),
    ],
)
def test_live_advice_comes_at_once_in_the_sdks_error_type(upstream, waits, backend, code, advice):
    upstream(backend)
    with pytest.raises(errors.ClientError, match=advice) as caught:
        ask("안녕하세요", client=make_client("live"))
    assert (caught.value.code, waits) == (code, [])
    assert KEY not in str(caught.value)


def test_live_timeout_and_no_connection(upstream, monkeypatch):
    upstream(lambda request: time.sleep(0.5) or simulate(request))
    monkeypatch.setattr(live, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(LiveError, match="제한 시간"):
        say(make_client("live"))
    monkeypatch.setattr(live, "TIMEOUT_SECONDS", 30)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(LiveError, match="연결하지 못했습니다"):
            say(make_client("live"))


def event(text, **fields):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, **fields}
    return f"data: {json.dumps({'candidates': [candidate]})}\r\n\r\n".encode()


FIRST, LAST = event('앞 "finishReason": "STOP"'), event("뒤", finishReason="STOP")
SSE = {"content-type": "text/event-stream"}


@pytest.fixture
def sending(monkeypatch):
    """`sending(body, headers)` starts a server that answers with exactly that, and hangs up."""
    with ExitStack() as stack:

        def start(body, headers):
            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    self.rfile.read(int(self.headers["content-length"]))
                    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                    self.wfile.write(f"HTTP/1.1 200 OK\r\nconnection: close\r\n{head}\r\n".encode() + body)

            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", f"http://127.0.0.1:{server.server_port}")
            monkeypatch.setenv("GEMINI_API_KEY", KEY)

        yield start


def stream(client):
    return [chunk.text for chunk in client.models.generate_content_stream(model=GEMINI_MODEL, contents="x")]


def stream_async(client):
    async def read():
        chunks = await client.aio.models.generate_content_stream(model=GEMINI_MODEL, contents="x")
        return [chunk.text async for chunk in chunks]

    return asyncio.run(read())


@pytest.mark.parametrize("mode", ["live", "record"])
@pytest.mark.parametrize("read", [stream, stream_async])
@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"%x\r\n%s\r\n" % (len(FIRST), FIRST), SSE | {"transfer-encoding": "chunked"}),
        (FIRST, SSE),
        (FIRST + LAST[:-6], SSE),
    ],
    ids=["broken", "between events", "inside the last event"],
)
@pytest.mark.slow
def test_a_stream_cut_short_is_told_and_never_recorded(sending, tmp_path, mode, read, body, headers):
    sending(body, headers)
    with pytest.raises(LiveError, match="받다가 연결이 끊겼습니다"):
        read(make_client(mode, "tape"))
    assert not (tmp_path / "tape.json").exists()


@pytest.mark.slow
def test_a_plain_reply_cut_short_is_told_too(sending):
    sending(b'{"candidates": [', {"content-type": "application/json", "content-length": "999"})
    with pytest.raises(LiveError, match="받다가 연결이 끊겼습니다"):
        say(make_client("live"))


@pytest.mark.parametrize("prefix", [b"", b"data: "])
@pytest.mark.slow
def test_an_error_inside_a_stream_is_raised_and_never_recorded(sending, tmp_path, prefix):
    sending(FIRST + prefix + b'{"error": {"code": 503, "message": "overloaded"}}\n\n', SSE)
    with pytest.raises(errors.ServerError, match="overloaded"):
        stream(make_client("record", "tape"))
    assert not (tmp_path / "tape.json").exists()


@pytest.mark.parametrize("read", [stream, stream_async])
@pytest.mark.slow
def test_a_packed_stream_arrives_whole(sending, read):
    sending(gzip.compress(FIRST + LAST), SSE | {"content-encoding": "gzip"})
    assert read(make_client("live"))[1:] == read(make_client("record", "tape"))[1:] == ["뒤"]


def test_events_are_read_as_the_standard_allows_them():
    content = b': ping\n\ndata: {"a":\ndata: 1}\r\n\r\nevent: x\n\ndata:{"b": 2}'
    response = httpx2.Response(200, headers=SSE | {"x-haru-origin": "server"}, content=content)
    assert Reply.from_http(response).body == [{"a": 1}, {"b": 2}]


def test_record_then_replay_in_any_order(upstream, tmp_path):
    upstream()
    questions = ["O001203 어디쯤이에요?", "O000533 상태는요?"]
    recorded = [ask(question, client=make_client("record", "tape")) for question in questions]
    text = (tmp_path / "tape.json").read_text(encoding="utf-8")
    assert questions[0] in text and KEY not in text
    assert json.loads(text).items() >= {"haru_cassette": 1, "recorded_from": "simulator"}.items()
    client = make_client("replay", "tape")
    assert [ask(question, client=client) for question in questions[::-1] * 2] == recorded[::-1] * 2


def test_record_keeps_the_answer_not_the_faults_and_does_not_ask_twice(upstream, waits, tmp_path):
    model = upstream(ScriptedModel(Fault(429), Fault(503), "첫 답", "둘째 답"))
    assert [say(make_client("record", "tape")).text for _ in range(2)] == ["첫 답", "첫 답"]
    assert (len(model.requests), len(Cassette(tmp_path / "tape.json").recordings())) == (3, 1)


def test_streams_are_live_recorded_and_replayed_chunk_by_chunk(upstream):
    upstream()
    modes = [make_client(mode, "tape") for mode in ("live", "record", "replay", "offline")]
    streams = [list(client.models.generate_content_stream(model=GEMINI_MODEL, contents="안녕")) for client in modes]
    assert len({tuple(chunk.text for chunk in stream) for stream in streams}) == 1
    assert len(streams[0]) > 1
    assert [origin_of(stream[0]) for stream in streams] == [Origin.SIMULATOR] * 2 + [Origin.SIMULATOR_CASSETTE] * 2


def test_a_miss_shows_the_first_difference_and_offline_falls_back(upstream):
    upstream()
    for question in ("전혀 다른 질문", "주문 O001203 상태"):
        say(make_client("record", "tape"), question)
    with pytest.raises(CassetteMiss, match=r"(?s)contents\[0\].parts\[0\].text.*O001204.*O001203"):
        say(make_client("replay", "tape"), "주문 O001204 상태")
    assert origin_of(say(make_client("offline", "tape"), "주문 O001204 상태")) == Origin.SIMULATOR
    with pytest.raises(CassetteMiss, match="absent.json"):
        say(make_client("replay", "absent"))


def test_a_cassette_never_mixes_sources(upstream, tmp_path):
    upstream()
    say(make_client("record", "tape"))
    before = (tmp_path / "tape.json").read_bytes()
    upstream(ScriptedModel("다른 출처"))
    with pytest.raises(CassetteError, match="섞을 수"):
        say(make_client("record", "tape"), "새 질문")
    assert (tmp_path / "tape.json").read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949", "utf-16"])
def test_a_cassette_resaved_by_an_editor_under_a_decomposed_name(upstream, tmp_path, encoding):
    upstream()
    answer = say(make_client("record", "tape")).text
    text = (tmp_path / "tape.json").read_text(encoding="utf-8").replace("\n", "\r\n")
    (tmp_path / unicodedata.normalize("NFD", "녹음.json")).write_bytes(text.encode(encoding))
    assert say(make_client("replay", "녹음")).text == answer


@pytest.mark.parametrize(
    ("text", "message"), [('{"haru_cassette": 1, "rec', "읽을 수 없습니다"), ('{"haru_cassette": 2}', "더 새로운")]
)
def test_a_damaged_or_newer_cassette_is_named(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text, encoding="utf-8")
    with pytest.raises(CassetteError, match=f"bad.json.*{message}"):
        say(make_client("replay", "bad"))


def test_threads_share_a_recording_client(upstream):
    upstream()

    def talk(client, customer):
        return ChatSession(customer, customer=customer, client=client, verbose=False).send("내 포인트 얼마야?")

    customers = [f"C{number:03}" for number in range(1, 9)]
    with ThreadPoolExecutor(8) as pool:
        recorded = list(pool.map(talk, [make_client("record", "tape")] * 8, customers))
    assert [talk(make_client("replay", "tape"), customer) for customer in customers] == recorded
    assert len(set(recorded)) == 8


def test_a_request_is_the_same_whichever_python_wrote_its_docstrings():
    def key(description):
        body = {"tools": [{"functionDeclarations": [{"name": "f", "description": description}]}]}
        return Request.parse("/v1/models/m:generateContent", json.dumps(body).encode()).key()

    assert key("조회합니다.\n\n    Args:\n        x: 번호\n    ") == key("조회합니다.\n\nArgs:\n    x: 번호")
