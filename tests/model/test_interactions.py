"""The Interactions API through the real SDK: offline, over HTTP, live, and from a cassette."""

import asyncio
import json
import re

import httpx2
import pytest
from google import genai

from haru_lib import GEMINI_MODEL, CassetteMiss, get_order_status, make_client
from haru_lib.model import Call, Cut, Fault, Origin, ScriptedModel, capture, client_for, origin_of, simulator_client
from haru_lib.model.client import connect_to
from haru_lib.model.interactions.store import InteractionStore, Stored
from haru_lib.model.interactions.transport import WithInteractions
from haru_lib.model.rules import ORPHAN_RESULT, WRONG_COUNT
from haru_lib.model.wire import Refusal, Reply

SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
TOOLS = [
    {"type": "function", "name": "get_order_status", "description": "주문 상태를 조회합니다.", "parameters": SCHEMA}
]
LOOK_UP = Call("get_order_status", {"order_id": "O001203"})
CLIENT = simulator_client()


def create(client, input, **options):
    return client.interactions.create(model=GEMINI_MODEL, input=input, **options)


def streamed(client, input, **options):
    *_, last = create(client, input, stream=True, **options)
    return client.interactions.get(last.interaction.id)


def streamed_async(client, input, **options):
    async def read():
        events = await client.aio.interactions.create(model=GEMINI_MODEL, input=input, stream=True, **options)
        last = [event async for event in events][-1]
        return await client.aio.interactions.get(last.interaction.id)

    return asyncio.run(read())


def created_async(client, input, **options):
    return asyncio.run(client.aio.interactions.create(model=GEMINI_MODEL, input=input, **options))


def results_for(interaction):
    calls = [step for step in interaction.steps if step.type == "function_call"]
    return [{"type": "function_result", "call_id": it.id, "result": get_order_status(**it.arguments)} for it in calls]


def tool_turn(client, send=create):
    first = send(client, "O001203이랑 O000533 상태 알려 주세요", tools=TOOLS)
    assert first.status == "requires_action" and len(results_for(first)) == 2
    last = send(client, results_for(first), tools=TOOLS, previous_interaction_id=first.id)
    assert last.status == "completed" and get_order_status("O000533")["status"] in last.output_text
    return last


def refused(status, message, function, *arguments, **options):
    with pytest.raises(Exception, match=re.escape(message)) as caught:
        function(*arguments, **options)
    assert caught.value.status_code == status


every_way = pytest.mark.parametrize("send", [create, created_async, streamed, streamed_async])


@every_way
def test_a_turn_with_parallel_calls(send):
    last = tool_turn(CLIENT, send)
    assert origin_of(last) == Origin.SIMULATOR
    assert last.usage.total_tokens == last.usage.total_input_tokens + last.usage.total_output_tokens > 0


def test_the_store_resends_the_messages_but_neither_system_text_nor_tools():
    model = ScriptedModel("하나", "둘", "셋")
    first = create(model.client, "1", system_instruction="지시", tools=TOOLS)
    with capture() as requests:
        create(model.client, "2", previous_interaction_id=first.id)
    create(model.client, "갈래", previous_interaction_id=first.id)
    said = [[message.parts[0].text for message in messages] for messages in model.sent]
    assert said == [["1"], ["1", "하나", "2"], ["1", "하나", "갈래"]]
    assert [(it.system, len(it.declarations)) for it in model.requests[:2]] == [("지시", 1), ("", 0)]
    (captured,) = requests
    assert (len(captured.contents), captured.interaction["previous_interaction_id"]) == (1, first.id)


def test_ids_repeat_on_a_rerun_but_keep_conversations_apart():
    def ids(*answers):
        client = ScriptedModel(*answers).client
        return [create(client, "같은 말").id for _ in answers]

    assert ids("네", "네") == ids("네", "네")
    assert len({*ids("네", "네"), *ids("아니요")}) == 3


def test_get_and_delete_from_another_client():
    first = create(CLIENT, "제 이름은 김하늘이에요")
    second = create(CLIENT, "고맙습니다", previous_interaction_id=first.id)
    other = make_client()
    assert other.interactions.get(first.id).steps == first.steps
    assert other.interactions.get(first.id, include_input=True).input[0].content[0].text == "제 이름은 김하늘이에요"
    other.interactions.delete(first.id)
    refused(404, "not found", CLIENT.interactions.get, first.id)
    refused(404, "not found", CLIENT.interactions.delete, first.id)
    assert "김하늘" in create(other, "제 이름 기억하세요?", previous_interaction_id=second.id).output_text


def test_without_storing_the_caller_resends_the_steps_with_their_signature():
    asked = [{"type": "user_input", "content": [{"type": "text", "text": "O001203 상태"}]}]
    first = create(CLIENT, asked, tools=TOOLS, store=False)
    refused(404, "store=False", create, CLIENT, "네", previous_interaction_id=first.id)
    assert [step.type for step in first.steps] == ["thought", "function_call"]
    assert create(CLIENT, [*asked, *first.steps, *results_for(first)], tools=TOOLS, store=False).status == "completed"
    refused(400, "thought_signature", create, CLIENT, [*asked, first.steps[1], *results_for(first)], tools=TOOLS)
    refused(400, ORPHAN_RESULT, create, CLIENT, results_for(first))
    refused(400, WRONG_COUNT, create, CLIENT, [*asked, *first.steps, *asked])


@pytest.mark.parametrize(
    ("result", "response"),
    [
        ({"result": "배송 중"}, {"result": "배송 중"}),
        ({"result": [{"type": "text", "text": '{"a": 1}'}]}, {"a": 1}),
        ({"result": "고장", "is_error": True}, {"error": "고장"}),
    ],
)
def test_forms_of_a_result(result, response):
    model = ScriptedModel(LOOK_UP, "끝")
    first = create(model.client, "질문")
    step = {"type": "function_result", "call_id": first.steps[-1].id, **result}
    create(model.client, [step], previous_interaction_id=first.id)
    assert model.sent[1][-1].parts[0].function_response.response == response


def test_a_stream_gives_text_in_pieces_and_arguments_as_deltas():
    model = ScriptedModel(["하나 둘 셋 넷 다섯", LOOK_UP])
    events = list(create(model.client, "질문", stream=True))
    deltas = [event.delta for event in events if event.event_type == "step.delta"]
    assert [delta.type for delta in deltas] == ["text", "text", "thought_signature", "arguments_delta"]
    assert (deltas[0].text + deltas[1].text, json.loads(deltas[3].arguments)) == ("하나 둘 셋 넷 다섯", LOOK_UP.args)
    for kind in ("step.start", "step.stop"):
        assert [event.index for event in events if event.event_type == kind] == [0, 1, 2]
    assert events[0].interaction.id == events[-1].interaction.id
    assert set(map(origin_of, events)) == {Origin.SCRIPT}


def test_a_piece_is_passed_on_before_the_next_has_come():
    def pieces():
        yield b'data: {"candidates": [{"content": {"parts": [{"text": "first"}]}}]}\n\n'
        pytest.fail("read ahead")

    headers = {"content-type": "text/event-stream", "x-haru-origin": "server"}
    inner = httpx2.MockTransport(lambda request: httpx2.Response(200, headers=headers, content=pieces()))
    with httpx2.Client(transport=WithInteractions(inner)) as http:
        body = {"model": "qwen3:4b", "input": "x", "stream": True}
        with http.stream("POST", "http://offline.invalid/v1/interactions", json=body) as response:
            assert any("first" in line for line in response.iter_lines())


def test_a_signed_text_and_a_call_without_an_id_go_back_whole():
    replies = [
        [{"text": "네", "thoughtSignature": "/w=="}],
        [{"functionCall": {"name": "f"}, "thoughtSignature": "/g=="}],
    ]
    requests = []

    def backend(request):
        requests.append(request)
        candidate = {"content": {"parts": replies[min(len(requests), 2) - 1]}, "finishReason": "STOP"}
        return Reply({"candidates": [candidate]}, Origin.SERVER)

    client = client_for(backend)
    first = create(client, "1")
    second = create(client, "2", previous_interaction_id=first.id)
    assert first.output_text == "네"
    result = {"type": "function_result", "call_id": second.steps[-1].id, "result": "x"}
    create(client, [result], previous_interaction_id=second.id)
    _, said, _, called, answered = [content["parts"][0] for content in requests[2].contents]
    assert (said, called["thoughtSignature"]) == (replies[0][0], "/g==")
    assert called["functionCall"]["id"] == answered["functionResponse"]["id"] != ""


@pytest.mark.parametrize("send", [create, streamed])
@pytest.mark.parametrize(
    ("reason", "status"), [("MAX_TOKENS", "incomplete"), ("MALFORMED_FUNCTION_CALL", "failed"), (None, "failed")]
)
def test_an_unfinished_reply_says_so_and_hands_out_no_call(send, reason, status):
    interaction = send(ScriptedModel(Cut(["환불 금액은 12,", LOOK_UP], reason)).client, "질문")
    assert (interaction.status, [step.type for step in interaction.steps]) == (status, ["model_output"])


def test_settings_and_structured_output_are_passed_on():
    model = ScriptedModel("{}")
    config = {"max_output_tokens": 9, "thinking_level": "low", "tool_choice": "any"}
    wanted = {"type": "text", "mime_type": "application/json", "schema": SCHEMA}
    create(model.client, "질문", generation_config=config, response_format=wanted, tools=TOOLS)
    assert model.requests[0].body["toolConfig"] == {"functionCallingConfig": {"mode": "ANY"}}
    assert model.requests[0].body["generationConfig"] == {
        "maxOutputTokens": 9,
        "thinkingConfig": {"thinkingLevel": "LOW"},
        "responseMimeType": "application/json",
        "responseJsonSchema": SCHEMA,
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"background": True}, "'background'"),
        ({"tools": [{"type": "google_search"}]}, "google_search"),
        ({"input": [{"type": "image", "uri": "a.png"}]}, "image"),
        ({"input": []}, "must not be empty"),
        ({"response_format": {"type": "audio"}}, "response_format"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with capture():
        refused(400, message, create, CLIENT, **{"input": "질문", **options})


def test_a_scripted_fault_reaches_the_caller_without_a_retry():
    refused(503, "high demand", create, ScriptedModel(Fault(503), "네").client, "질문")


@pytest.mark.parametrize("bounds", [{"max_interactions": 2}, {"max_bytes": 2500}])
def test_the_store_drops_what_was_used_longest_ago(bounds):
    store = InteractionStore(**bounds)
    for name in "abc":
        store.put(Stored({"id": name, "steps": ["x" * 1000]}, [], [], "script"))
        store.get("a")
    assert store.get("c").interaction["id"] == "c"
    with pytest.raises(Refusal, match="밀려난"):
        store.get("b")


@every_way
def test_over_http_live_recorded_and_replayed(upstream, tmp_path, send):
    upstream()
    tape = tmp_path / "tape.json"
    live, recorded = tool_turn(make_client("live"), send), tool_turn(make_client("record", tape), send)
    replayed = tool_turn(make_client("replay", tape), send)
    assert (replayed.id, replayed.steps, live.steps) == (recorded.id, recorded.steps, recorded.steps)
    assert (origin_of(live), origin_of(replayed)) == (Origin.SIMULATOR, Origin.SIMULATOR_CASSETTE)
    with pytest.raises(CassetteMiss):
        send(make_client("replay", tape), "다른 말")


def test_a_plain_client_and_live_errors(upstream):
    upstream()
    client = genai.Client()
    last = tool_turn(client)
    make_client("live").interactions.delete(last.id)
    with pytest.raises(Exception, match="not found") as caught:
        make_client("live").interactions.get(last.id)
    assert "GEMINI_MODEL" not in str(caught.value)


@pytest.mark.parametrize("mode", ["live", "record"])
def test_live_advice_comes_in_the_kind_of_error_that_interactions_has(upstream, tmp_path, mode):
    upstream(ScriptedModel(Fault(402)))
    refused(402, "결제 상태", create, make_client(mode, tmp_path / "tape.json"), "질문")


def with_one_value_replaced(value, new):
    yield new
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for changed in with_one_value_replaced(value[key], new):
                copy = value.copy()
                copy[key] = changed
                yield copy


STEPS = [
    {"type": "user_input", "content": [{"type": "text", "text": "질문"}]},
    {"type": "thought", "signature": "/w=="},
    {"type": "function_call", "id": "c", "name": "f", "arguments": {}},
    {"type": "function_result", "call_id": "c", "name": "f", "result": "x"},
]
CONFIG = {"stop_sequences": ["끝"], "thinking_level": "low", "tool_choice": {"allowed_tools": {"mode": "any"}}}
FORMAT = {"type": "text", "mime_type": "application/json", "schema": {}}
EMBED = {"content": {"parts": [{"text": "글"}]}, "taskType": "CLUSTERING", "outputDimensionality": 2}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("interactions", {"model": "m", "input": STEPS, "generation_config": CONFIG, "response_format": FORMAT}),
        ("interactions", {"model": "m", "input": "x", "tools": TOOLS, "previous_interaction_id": "", "stream": True}),
        ("models/gemini-embedding-2:batchEmbedContents", {"requests": [EMBED]}),
        ("models/gemini-embedding-2:embedContent", EMBED),
        ("openai/embeddings", {"model": "gemini-embedding-2", "input": ["글"], "dimensions": 2}),
        ("openai/chat/completions", {"model": "m", "messages": [{"role": "user", "content": "x"}], "stop": ["끝"]}),
    ],
)
def test_a_wrong_value_anywhere_is_answered_or_refused_and_crashes_nothing(path, body):
    transport, _, url = connect_to(ScriptedModel("네", repeat=True, limit=10_000))
    with httpx2.Client(transport=transport, base_url=f"{url}v1beta/") as http:
        assert http.post(path, json=body).status_code == 200
        for new in (None, 7, "", "../?#", [], [[]], {"a": 1}):
            for damaged in with_one_value_replaced(body, new):
                assert http.post(path, json=damaged).status_code in (200, 400, 404), damaged
