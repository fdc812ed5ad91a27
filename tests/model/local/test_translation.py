"""What goes to the server, and what comes back, when the model behaves."""

import asyncio
import copy
import enum
import itertools
import json
import pickle
import threading

import pydantic
import pytest
from google.genai import errors, types

from haru_lib import GEMINI_MODEL, ChatSession, ask, get_order_status, make_client
from haru_lib.chat import manual_config, run_turn, user_message
from haru_lib.model import LocalError, Origin, current_mode, origin_of
from haru_lib.model.local import read_settings
from haru_lib.model.openai_sdk import make_openai_client
from tests.model.local.standin import MODEL, Raw, Stream, call, fault, says, standing_in

TOOLS = [get_order_status]
MANUAL = {"automatic_function_calling": {"disable": True}}


def generate(client, contents="안녕하세요", **config):
    return client.models.generate_content(model=GEMINI_MODEL, contents=contents, config={**MANUAL, **config})


def test_text_options_usage_and_origin(server, client):
    details = {"prompt_tokens_details": {"cached_tokens": 20}, "completion_tokens_details": {"reasoning_tokens": 3}}
    server.script(says("네", finish="length", usage={"prompt_tokens": 30, "completion_tokens": 7, **details}))
    options = {"temperature": 0, "top_p": 0.5, "seed": 1}
    reply = generate(client, system_instruction="지시", max_output_tokens=7, stop_sequences=["끝"], **options)
    messages = [{"role": "system", "content": "지시"}, {"role": "user", "content": "안녕하세요"}]
    assert server.bodies == [
        {"model": MODEL, "messages": messages, "max_tokens": 7, "stop": ["끝"], "stream": False, **options}
    ]
    assert (reply.text, reply.candidates[0].finish_reason, reply.model_version) == ("네", "MAX_TOKENS", MODEL)
    assert reply.usage_metadata.model_dump(exclude_none=True) == {
        "prompt_token_count": 30,
        "cached_content_token_count": 20,
        "candidates_token_count": 4,
        "thoughts_token_count": 3,
        "total_token_count": 37,
    }
    origin = origin_of(reply)
    assert (origin.source, origin.label, origin.simulated) == (Origin.LOCAL, f"로컬 모델({MODEL})", False)
    assert pickle.loads(pickle.dumps(origin)) == copy.deepcopy(origin) == origin


@pytest.mark.parametrize(
    ("reported", "shown"), [("C:\\모델\\하루 4b.gguf", "하루 4b.gguf"), ("org/m:q4", "org/m:q4"), (None, MODEL)]
)
def test_a_reply_names_the_model_that_gave_it(server, client, reported, shown):
    server.script(Raw({**says("네").body, "model": reported}))
    assert origin_of(generate(client)).model == shown


def test_a_conversation_with_tools_and_the_sdks_own_loop(server):
    chat = ChatSession("t", verbose=False)
    assert "원" in chat.send("텀블러랑 우산 얼마예요?")
    assert [message["role"] for message in server.bodies[-1]["messages"]][1:] == ["user", "assistant", "tool", "tool"]
    assert "텀블러" in server.bodies[-1]["messages"][-2]["content"]  # Hangul, not \u escapes
    assert MODEL in str(chat.usage[0]) and not chat.usage[0].estimated
    assert "O001203" in ask("O001203 주문 상태 알려 주세요")


def test_results_are_put_in_the_order_of_their_calls(server, client):
    def parts(kind, field, *ids):
        return [{kind: {"name": "f", "id": it, field: {"n": it}}, "thought_signature": b"s"} for it in ids]

    server.script("네")
    calls = {"role": "model", "parts": parts("function_call", "args", "a", None, "c")}
    results = {"role": "user", "parts": [*parts("function_response", "response", "c", None, "a"), {"text": "또"}]}
    generate(client, [user_message("하나"), user_message("둘"), calls, results])
    first, asked, *answered, last = server.bodies[0]["messages"]
    assert (first["content"], last["content"]) == ("하나\n\n둘", "또")
    assert [(it["id"], it["function"]["arguments"]) for it in asked["tool_calls"]] == [
        (it["tool_call_id"], it["content"]) for it in answered
    ]


def test_geminis_rules_hold_and_nothing_is_sent(server, client):
    server.script(says(None, call()), "네")
    question, asked, result, _ = run_turn(client, [], "주문?", TOOLS).messages
    unsigned = types.Content(role="model", parts=[types.Part(function_call=asked.parts[0].function_call)])
    for contents, complaint in [([result], "function response turn"), ([question, unsigned, result], "signature")]:
        with pytest.raises(errors.ClientError, match=f"{complaint}.*Gemini의 규칙"):
            generate(client, contents)
    assert len(server.bodies) == 2


def test_both_ways_of_declaring_give_plain_json_schema(server, client):
    by_hand = {
        "type": "OBJECT",
        "properties": {
            "type": {"type": "STRING", "enum": ["A"], "nullable": True},
            "some_items": {"type": "ARRAY", "items": {"any_of": [{"type": "INTEGER"}]}, "min_items": 1},
        },
    }
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/N"}}}
    referring = {"properties": {"a": {"$ref": "#/$defs/A", "description": "가"}}, "$defs": {"A": {"type": "string"}}}
    declarations = [
        {"name": "a", "parameters": by_hand},
        {"name": "b", "parameters_json_schema": referring},
        {"name": "c"},
        {"name": "d", "parameters_json_schema": {"$ref": "#/$defs/N", "$defs": {"N": node}}},
    ]
    server.script("네")
    generate(client, tools=[{"function_declarations": declarations}])
    a, b, c, d = (tool["function"]["parameters"] for tool in server.bodies[0]["tools"])
    assert a["properties"] == {
        "type": {"type": ["string", "null"], "enum": ["A", None]},
        "some_items": {"type": "array", "items": {"anyOf": [{"type": "integer"}]}, "minItems": 1},
    }
    assert b == {"type": "object", "properties": {"a": {"type": "string", "description": "가"}}}
    assert c == {"type": "object", "properties": {}}
    assert d == {**node, "$defs": {"N": node}}


def test_tool_modes_hold_though_the_server_ignores_them(server, client, caplog):
    def cancel(order_id: str) -> None:
        """취소"""

    def under(**calling):
        return generate(client, tools=[*TOOLS, cancel], tool_config={"function_calling_config": calling})

    server.script("글", says(None, call("cancel")), says(None, call()))
    assert under(mode="ANY", allowed_function_names=["get_order_status"]).function_calls[0].name == "get_order_status"
    assert (len(server.bodies[0]["tools"]), server.bodies[0]["tool_choice"]) == (1, "required")
    server.script(says(None, call()), "글")
    assert under(mode="NONE").text == "글" and "tools" not in server.bodies[-1]
    server.script("글", "글", "글")
    assert under(mode="ANY").text == "글" and "ANY" in caplog.text


class Kind(enum.Enum):
    REFUND = "환불"


class Ticket(pydantic.BaseModel):
    kind: Kind
    note: str | None = pydantic.Field(None, description="덧붙일 말")


@pytest.mark.parametrize(
    "replies",
    [
        ['{"kind": "환불"}'],
        ['<think>음</think>```json\n{"kind": "환불"}\n```'],
        ["환불입니다", '{"kind": "환불", "note": "</think> <tool_call>"}'],
    ],
)
def test_structured_output(server, client, replies):
    server.script(*replies)
    assert generate(client, response_mime_type="application/json", response_schema=Ticket).parsed.kind is Kind.REFUND
    schema = server.bodies[0]["response_format"]["json_schema"]["schema"]
    assert (schema["type"], schema["properties"]["note"]["type"]) == ("object", ["string", "null"])
    assert "덧붙일 말" in server.bodies[0]["messages"][0]["content"]


def test_an_enum_comes_without_its_quotes(server, client):
    server.script('"환불"')
    assert generate(client, response_mime_type="text/x.enum", response_schema=Kind).parsed is Kind.REFUND


def test_with_tools_the_schema_is_imposed_once_no_tool_is_called(server, client):
    config = {"tools": TOOLS, "response_mime_type": "application/json", "response_schema": Ticket}
    server.script(says(None, call()), "환불 문의입니다", '{"kind": "환불"}')
    assert generate(client, **config).function_calls
    assert generate(client, **config).parsed == Ticket(kind=Kind.REFUND)
    assert [("tools" in it, "response_format" in it) for it in server.bodies] == [(True, False)] * 2 + [(False, True)]


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"candidate_count": 2}, "candidateCount"),
        ({"tools": [{"google_search": {}}]}, "googleSearch"),
        ({"response_modalities": ["IMAGE"]}, "IMAGE"),
        ({"cached_content": "x"}, "cachedContent"),
        ({"response_schema": Ticket}, "response_mime_type"),
        ({"contents": types.Part.from_bytes(data=b"x", mime_type="image/png")}, "그림"),
        ({"tools": [{"function_declarations": [{"name": "f", "parameters_json_schema": {"$defs": 3}}]}]}, "스키마"),
    ],
)
def test_what_cannot_be_done_is_refused(server, client, config, named):
    with pytest.raises(errors.ClientError, match=named):
        generate(client, **config)
    assert server.bodies == []


def test_what_is_left_out_or_estimated_is_announced_once(server, client, caplog):
    server.script(says("네", usage=None), says("네", usage=None))
    for _ in range(2):
        reply = generate(client, top_k=3, thinking_config={"thinking_level": "LOW"})
    assert reply.usage_metadata.prompt_token_count > 0
    assert client.models.count_tokens(model=GEMINI_MODEL, contents="안녕하세요").total_tokens > 0
    client.models.generate_content(model="llama3.2:1b", contents="안녕하세요")
    options, usage, counting, name = caplog.messages
    assert "topK, thinkingLevel" in options and "추정" in usage and "count_tokens" in counting and MODEL in name


def test_a_stream_comes_piece_by_piece_sync_and_async(server, client):
    async def in_a_task(gate):
        seen = []
        async for chunk in await client.aio.models.generate_content_stream(model=GEMINI_MODEL, contents="안녕"):
            seen.append(chunk)
            gate.set()
        return seen

    def plainly(gate):
        return [gate.set() or it for it in client.models.generate_content_stream(model=GEMINI_MODEL, contents="안녕")]

    for read in (plainly, lambda gate: asyncio.run(in_a_task(gate))):
        gate = threading.Event()  # the server sends the rest only once the first piece has been read
        server.script(Stream(["안녕", gate, "하세요", ",\u2028하루입니다"]))
        chunks = read(gate)
        assert [chunk.text for chunk in chunks] == ["안녕", "하세요", ",\u2028하루입니다", None]
        assert [chunk.candidates[0].finish_reason for chunk in chunks] == [None, None, None, "STOP"]
        assert (chunks[-1].usage_metadata.total_token_count, origin_of(chunks[0]).model) == (37, MODEL)


def test_leaving_a_stream_hangs_up_on_the_model(server, client):
    server.script(Stream(itertools.chain(["가"], itertools.repeat({"reasoning": "음"}))))
    stream = client.models.generate_content_stream(model=GEMINI_MODEL, contents="안녕")
    next(stream)
    stream.close()
    assert server.reader_left.wait(30)


def test_embeddings(server, client, caplog):
    config = {"output_dimensionality": 2, "task_type": "RETRIEVAL_QUERY"}
    data = [{"embedding": [0, 1], "index": 1}, {"embedding": [1, 0], "index": 0}]
    server.script(Raw({"data": data}), Raw({"data": data[:1]}), Raw({"data": [{"embedding": [1, 2, 3]}] * 2}))

    def embed(contents=("가", "나")):
        return client.models.embed_content(model="gemini-embedding-001", contents=list(contents), config=config)

    assert [it.values for it in embed().embeddings] == [[1, 0], [0, 1]]
    assert server.bodies == [{"model": read_settings().embedding_model, "input": ["가", "나"], "dimensions": 2}]
    assert "taskType" in caplog.text
    with pytest.raises(LocalError, match="벡터 1개"):
        embed()
    for contents, complaint in [("가나", "3차원"), ("가" * 101, "at most 100"), (" ", "빈 글")]:
        with pytest.raises(errors.ClientError, match=complaint):
            embed(contents)


def test_the_list_of_models_is_the_servers(client):
    assert [model.name for model in client.models.list()] == [f"models/{MODEL}"]


def test_the_openai_client(server):
    completions = make_openai_client().chat.completions
    asked = {"model": GEMINI_MODEL, "messages": [{"role": "user", "content": "안녕"}]}
    tools = [{"type": "function", "function": {"name": "get_order_status", "parameters": {"type": "object"}}}]
    server.script(
        Stream(["확인", "합니다", {"tool_calls": [call(index=0)]}, {"tool_calls": [call(index=0)]}]),
        "<think>음</think>끝",
        '{"kind": "환불", "note": null}',
    )
    with completions.stream(**asked, tools=tools, stream_options={"include_usage": True}) as stream:
        whole = stream.get_final_completion()
    message = whole.choices[0].message
    assert (message.role, message.content, whole.usage.total_tokens) == ("assistant", "확인합니다", 37)
    assert (whole.model, whole.choices[0].finish_reason) == (MODEL, "tool_calls")
    assert [json.loads(it.function.arguments) for it in message.tool_calls] == [{"order_id": "O001203"}] * 2
    results = [{"role": "tool", "tool_call_id": it.id, "content": "{}"} for it in message.tool_calls]
    history = [*asked["messages"], message.model_dump(exclude_none=True), *results]
    assert completions.create(model=GEMINI_MODEL, messages=history, top_p=0.5).choices[0].message.content == "끝"
    assert server.bodies[-1]["top_p"] == 0.5
    assert completions.parse(**asked, response_format=Ticket).choices[0].message.parsed.kind is Kind.REFUND
    assert server.bodies[-1]["response_format"]["json_schema"]["schema"]["properties"]["kind"]["enum"] == ["환불"]


def test_the_openai_clients_embeddings_and_own_options(server, caplog):
    client = make_openai_client()
    reply = client.embeddings.create(model="gemini-embedding-001", input=["가", "나다"], dimensions=3)
    assert ([len(it.embedding) for it in reply.data], reply.model) == ([3, 3], read_settings().embedding_model)
    server.script("네")
    options = {"reasoning_effort": "low", "frequency_penalty": 0.5}
    client.chat.completions.create(model=GEMINI_MODEL, messages=[{"role": "user", "content": "안녕"}], **options)
    assert options.items() <= server.bodies[-1].items() and caplog.messages == []


def test_interactions(server, client):
    tools = [{"type": "function", "name": "get_order_status", "parameters": {"type": "object"}}]
    server.script(says(None, call()), Stream(["생각", "</think>", "배송 중"]), fault(404, "model not found"))
    first = client.interactions.create(model=GEMINI_MODEL, input="주문?", tools=tools)
    assert (first.status, origin_of(first).model) == ("requires_action", MODEL)
    result = {"type": "function_result", "call_id": first.steps[-1].id, "name": "get_order_status", "result": "배송"}
    asked = {"model": GEMINI_MODEL, "previous_interaction_id": first.id, "input": [result], "tools": tools}
    *_, last = client.interactions.create(**asked, stream=True)
    assert client.interactions.get(last.interaction.id).output_text == "배송 중"
    assert [message["role"] for message in server.bodies[1]["messages"]] == ["user", "assistant", "tool"]
    with pytest.raises(Exception, match="ollama pull"):  # the SDK keeps the classes of these errors private
        client.interactions.create(model=GEMINI_MODEL, input="안녕")


def test_only_the_local_key_is_sent_and_no_proxy_takes_loopback(server, monkeypatch):
    with standing_in() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("GEMINI_API_KEY", "gemini-secret")
        generate(make_client())
        assert "authorization" not in str(server.headers).lower()
        monkeypatch.setenv("HARU_LOCAL_KEY", "local-secret")
        make_client().models.generate_content(model=GEMINI_MODEL, contents="안녕", config=manual_config(TOOLS))
    assert server.headers[-1]["authorization"] == "Bearer local-secret"
    assert "gemini-secret" not in str([server.headers, server.bodies, server.paths]) and proxy.paths == []


def test_grading_is_never_local(server, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert current_mode("local") == "offline"
    assert origin_of(generate(make_client("local"))).simulated and server.paths == []


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("http://127.0.0.1:1", "http://127.0.0.1:1/v1"),
        ("http://127.0.0.1:1/v1/", "http://127.0.0.1:1/v1"),
        ("localhost:1/", "http://localhost:1/v1"),
        ("http://[::1]:1/llm", "http://[::1]:1/llm/v1"),
        ("https://localhost/api/chat/completions", "https://localhost/api"),
        ("http://localhost:1/v1beta/openai/", "http://localhost:1/v1beta/openai"),
    ],
)
def test_addresses(monkeypatch, written, url):
    monkeypatch.setenv("HARU_LOCAL_URL", written)
    assert (read_settings().url, read_settings().is_on_this_machine) == (url, True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("URL", url) for url in ("ftp://localhost", "http://", "localhost:포트", "http://a:b@localhost", "내 서버")],
        ("URL", "localhost:99999"),
        ("KEY", "내 키"),
        ("TIMEOUT", "0"),
        ("TIMEOUT", "10분"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"HARU_LOCAL_{name}", value)
    with pytest.raises(LocalError, match=f"HARU_LOCAL_{name}"):
        read_settings()
