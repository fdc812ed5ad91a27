"""The real openai SDK on the chat-completions route: in process, over a socket, live, and from a cassette."""

import json
import os
import re
import subprocess
import sys

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from haru_lib import GEMINI_MODEL, SYSTEM, CassetteMiss, CustomerSession
from haru_lib.chapters.ch09_other_sdks.formats import gemini_history, openai_history
from haru_lib.model import Call, Cut, Empty, Fault, ScriptedModel, capture, rules
from haru_lib.model.caching import PrefixCache
from haru_lib.model.openai_sdk import make_openai_client, openai_client_for
from haru_lib.model.server import serving
from haru_lib.model.simulator import simulate
from haru_lib.shop.policy import POLICY

SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
SEARCH = {"name": "search_products", "description": "상품을 이름으로 검색해 가격을 조회합니다.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": SEARCH}]
OPENING = {"role": "system", "content": SYSTEM}
QUESTION = {"role": "user", "content": "텀블러랑 우산 얼마예요?"}
THANKS = {"role": "user", "content": "고맙습니다"}

simulator = openai_client_for(simulate)


def create(client, messages, **options):
    return client.chat.completions.create(model=GEMINI_MODEL, messages=messages, tools=TOOLS, **options)


def whole(client, messages):
    return create(client, messages).choices[0].message


def streamed(client, messages):
    with client.chat.completions.stream(model=GEMINI_MODEL, messages=messages, tools=TOOLS) as stream:
        return stream.get_final_completion().choices[0].message


def tool_turn(client, reply_to=whole):
    """System, question, two calls, two results, answer."""
    calls = reply_to(client, [OPENING, QUESTION])
    messages = [OPENING, QUESTION, calls.to_dict()]
    for call in calls.tool_calls:
        result = CustomerSession("C007").search_products(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
    return [*messages, reply_to(client, messages).to_dict()]


def assert_answered(messages):
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "tool", "assistant"]
    assert "19,900원" in messages[-1]["content"] and "16,900원" in messages[-1]["content"]


@pytest.mark.parametrize("reply_to", [whole, streamed])
def test_a_turn_with_parallel_calls(reply_to):
    assert_answered(tool_turn(simulator, reply_to))


def test_remembers_only_what_is_sent_again():
    asked = [OPENING, {"role": "user", "content": "제 이름은 김하늘이에요"}, {"role": "assistant", "content": "네."}]
    again = {"role": "user", "content": "제 이름 기억하세요?"}
    assert "김하늘" in whole(simulator, [*asked, again]).content
    assert "김하늘" not in whole(simulator, [OPENING, again]).content


@given(st.text("tcprhm", max_size=5))
def test_the_model_reads_the_same_conversation_in_both_formats(shape):
    model = ScriptedModel("네")
    create(openai_client_for(model), [*openai_history(shape, "지시"), THANKS])
    assert (model.requests[0].system, model.sent[0][:-1]) == ("지시", gemini_history(shape))


def test_a_stream_comes_in_pieces_and_ends_with_usage_if_asked():
    messages = tool_turn(simulator)[:-1]
    complete = create(simulator, messages)
    *pieces, last = create(simulator, messages, stream=True, stream_options={"include_usage": True})
    assert len(pieces) > 1
    assert "".join(piece.choices[0].delta.content or "" for piece in pieces) == complete.choices[0].message.content
    assert [piece.choices[0].finish_reason for piece in pieces] == [None] * (len(pieces) - 1) + ["stop"]
    assert (last.choices, last.usage) == ([], complete.usage)
    assert all(piece.choices for piece in create(simulator, messages, stream=True))


def test_cached_tokens_are_part_of_the_prompt_tokens():
    client, messages = openai_client_for(PrefixCache()), [{"role": "system", "content": POLICY}, THANKS]
    first = create(client, messages).usage
    second = create(client, [*messages, {"role": "assistant", "content": "네."}, THANKS]).usage
    assert first.prompt_tokens_details.cached_tokens == 0
    assert second.prompt_tokens_details.cached_tokens == first.prompt_tokens < second.prompt_tokens
    assert second.total_tokens == second.prompt_tokens + second.completion_tokens


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("네", "stop"),
        (Call("f"), "tool_calls"),
        (Empty("MAX_TOKENS"), "length"),
        (Empty("SAFETY"), "content_filter"),
        (Cut(Call("f")), "length"),
        (Cut("반", "RECITATION"), "content_filter"),
        (Cut(Call("f"), "MALFORMED_FUNCTION_CALL"), "malformed_function_call"),
    ],
)
def test_finish_reasons(step, reason):
    assert create(openai_client_for(ScriptedModel(step)), [THANKS]).choices[0].finish_reason == reason


def test_tool_choice():
    assert create(simulator, [QUESTION], tool_choice="none").choices[0].message.tool_calls is None
    assert create(simulator, [THANKS], tool_choice="required").choices[0].message.tool_calls


def test_options_become_geminis_settings():
    model = ScriptedModel('{"query": "우산"}끝 뒤', "{}")
    wanted = {"type": "json_schema", "json_schema": {"name": "search", "schema": SCHEMA, "strict": True}}
    reply = create(openai_client_for(model), [THANKS], response_format=wanted, stop="끝", n=1, user="C007")
    create(openai_client_for(model), [THANKS], response_format={"type": "json_object"})
    assert reply.choices[0].message.content == '{"query": "우산"}'
    assert [request.body["generationConfig"] for request in model.requests] == [
        {"responseMimeType": "application/json", "responseJsonSchema": SCHEMA, "stopSequences": ["끝"]},
        {"responseMimeType": "application/json"},
    ]


@pytest.mark.parametrize(
    "option", [{"n": 2}, {"logprobs": True}, {"parallel_tool_calls": False}, {"response_format": {"type": "xml"}}]
)
def test_an_option_that_cannot_be_honoured_is_refused_by_name(option):
    with pytest.raises(openai.BadRequestError, match=next(iter(option))):
        create(simulator, [THANKS], **option)


def unsigned(message):
    return {**message, "tool_calls": [{**call, "extra_content": None} for call in message["tool_calls"]]}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda m: [m[0], *m[3:], THANKS], rules.ORPHAN_RESULT),
        (lambda m: [m[0], *m[2:], THANKS], rules.MISPLACED_CALL),
        (lambda m: m[:4], rules.WRONG_COUNT),
        (lambda m: [*m[:4], {**m[4], "tool_call_id": "other"}], rules.WRONG_PARTNER),
        (lambda m: [*m[:2], unsigned(m[2]), *m[3:5]], "thought_signature"),
        (lambda m: [*m[:4], {**m[4], "content": {"price": 1}}], "messages[4].content"),
        (lambda m: [*m[:5], {**m[5], "role": "model"}, THANKS], "messages[5].role"),
        (lambda m: [{"role": "user", "content": [{"type": "image_url"}]}], "only text parts"),
        (lambda m: m[:1], "contents is not specified"),
    ],
)
def test_a_broken_history_is_refused_with_its_cause(damage, cause, stream):
    with capture(), pytest.raises(openai.BadRequestError, match=re.escape(cause)):
        create(simulator, damage(tool_turn(simulator)), stream=stream)


def test_a_finished_turn_needs_no_signature():
    messages = tool_turn(simulator)
    assert whole(simulator, [*messages[:2], unsigned(messages[2]), *messages[3:], THANKS]).content


def test_a_fault_reaches_the_caller_without_a_retry():
    model = ScriptedModel(Fault(429), "네")
    with pytest.raises(openai.RateLimitError):
        create(openai_client_for(model), [THANKS])
    assert len(model.requests) == 1


def test_the_responses_api_is_not_served():
    with pytest.raises(openai.NotFoundError, match="offline"):
        simulator.responses.create(model=GEMINI_MODEL, input="안녕하세요")


@pytest.mark.slow
def test_a_plain_client_on_haru_simulate():
    command = [sys.executable, "-m", "haru_lib", "simulate", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with openai.OpenAI(base_url=f"{url}/v1beta/openai/", api_key="any") as client:
                messages = tool_turn(client)
                assert messages == tool_turn(simulator)
                assert_answered(tool_turn(client, streamed))
                with pytest.raises(openai.BadRequestError, match=rules.WRONG_COUNT):
                    create(client, messages[:4])
        finally:
            server.kill()


@pytest.mark.parametrize("reply_to", [whole, streamed])
@pytest.mark.slow
def test_records_from_geminis_address_and_replays_without_it(tmp_path, reply_to):
    cassette = tmp_path / "chat.json"
    with serving() as url:
        os.environ.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY="secret-key")
        os.environ.update(OPENAI_BASE_URL=f"{url}/elsewhere", OPENAI_API_KEY="other-key")
        client = make_openai_client("record", cassette)
        recorded = tool_turn(client, reply_to)
    assert client.api_key == "secret-key" and "secret-key" not in cassette.read_text(encoding="utf-8")
    assert_answered(recorded)
    assert tool_turn(make_openai_client("replay", cassette), reply_to) == recorded
    with pytest.raises(CassetteMiss):
        create(make_openai_client("replay", cassette), [THANKS])
    assert whole(make_openai_client("offline", cassette), [THANKS]).content


@pytest.mark.slow
def test_a_live_error_keeps_the_sdks_type_and_gains_advice():
    with serving(ScriptedModel(Fault(404))) as url:
        os.environ.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY="key")
        with pytest.raises(openai.NotFoundError, match="이름이 틀렸습니다"):
            create(make_openai_client("live"), [THANKS])
