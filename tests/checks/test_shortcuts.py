"""The SDK sends the same requests with its shortcuts as without."""

from contextlib import nullcontext

from google.genai import types

from haru_lib import ChatSession
from haru_lib.checks.shortcuts import sdk_shortcuts
from haru_lib.model import GEMINI_MODEL, Call, ScriptedModel, capture, simulator_client


def bodies(around):
    chat = ChatSession("same", client=simulator_client(), verbose=False)
    with around(), capture() as requests:
        for question in ("폼롤러 얼마예요?", "그거 재고 있어요?", "가장 최근 주문은 어떻게 됐나요?"):
            chat.send(question)
    return [request.body for request in requests]


def test_a_conversation_with_tools_is_sent_unchanged():
    plain = bodies(nullcontext)
    assert len(plain) > 3 and bodies(sdk_shortcuts) == plain


def test_the_warning_of_a_wrong_type_is_back_afterwards(caplog):
    def is_warned():
        caplog.clear()
        types.Part(function_call=types.FunctionResponse(name="other"))
        return "Type mismatch" in caplog.text

    with sdk_shortcuts():
        assert not is_warned()
    assert is_warned()


def interactions(around):
    model = ScriptedModel(Call("get_membership"), "골드입니다.")
    with around():
        replies = [model.client.interactions.create(model=GEMINI_MODEL, input=text) for text in ("등급은요?", "네?")]
    return [request.body for request in model.requests], [reply.model_dump()["steps"] for reply in replies]


def test_interactions_are_sent_and_read_unchanged():
    sent, read = interactions(nullcontext)
    assert len(sent) == 2 and read[0] != read[1]
    assert interactions(sdk_shortcuts) == (sent, read)


def test_a_tool_that_is_rewritten_under_its_name_is_declared_anew():
    def declared(tool):
        model = ScriptedModel("네")
        model.client.models.generate_content(model=GEMINI_MODEL, contents="재고", config={"tools": [tool]})
        return model.requests[0].body["tools"]

    def written(parameters, manual="재고를 셉니다."):
        names = {}
        exec(f"def stock({parameters}) -> int:\n    {manual!r}", names)
        return names["stock"]

    tools = [written(it) for it in ("size: int", "size: str", "color: str", "size: int = 1", "*, size: int = 2")]
    tools.append(written("size: int", "남은 수를 셉니다."))
    plain = list(map(declared, tools))
    with sdk_shortcuts():
        assert list(map(declared, tools * 2)) == plain * 2
    assert len(set(map(repr, plain))) == len(tools)
