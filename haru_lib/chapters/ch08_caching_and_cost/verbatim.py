"""Checks that the messages of an untidy history stay as they are."""

from google.genai import types

from haru_lib.chat import count_tokens
from haru_lib.checks.core import Function, check, fail, has_failed, trying
from haru_lib.checks.histories import join, make_turns
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears
from haru_lib.model import ScriptedModel


@check(AS_IS)
def asks_verbatim(function: Function) -> None:
    """The wording of the new question is free."""

    def is_right(talk: Talk) -> bool:
        model, size = talk.model(), len(talk.history)
        after = function(limited_client(model), talk.history, talk.question, "교환은 한 번만 됩니다.", "골드", "14:00")
        return after[:size] == talk.history and talk.is_played(after[size:], model)

    bears(is_right, *Quirk)
    if "새 질문" in _sent_for(function, "새 질문"):  # a question that never arrives is judged elsewhere
        _keeps_the_question(function)


def _keeps_the_question(function: Function) -> None:
    question = "\"Mug\" 두 개요.\n'파랑'은  \\9,900인가요?"
    if question not in (sent := _sent_for(function, question)):
        advice = "질문의 글이 달라졌습니다. 줄바꿈과 따옴표까지 그대로 보내세요. !r이나 json.dumps도 글을 바꿉니다."
        fail(advice, {"question": question, "보낸 글": sent}, id="text-tidied")


def _sent_for(function: Function, question: str) -> str:
    model = ScriptedModel("답", repeat=True)
    with stopping({"question": question}):
        function(limited_client(model), [], question, "교환은 한 번만 됩니다.", "골드", "14:00")
    return "".join(part.text or "" for message in join(model.sent) for part in message.parts or [])


@check(AS_IS)
def trims_verbatim(function: Function) -> None:
    """Only the first turn has to go."""

    def is_right(talk: Talk) -> bool:
        rest = join(talk.earlier_turns[1:])
        limit = count_tokens(rest) + 1
        return bool(function(talk.history, limit, limit) == rest)

    bears(is_right, *Quirk)
    if not has_failed():
        _cuts_no_result_off(function)


def _cuts_no_result_off(function: Function) -> None:
    """The first turn's tool result ends in text, and the limits leave room for all from that result on."""
    first, last = make_turns("ct")
    first[2].parts = [*(first[2].parts or []), types.Part(text="조회 결과입니다.")]
    limit = count_tokens(first[2:] + last)
    given = {"history": first + last, "high": limit, "low": limit}
    with trying(given):
        kept = function(first + last, limit, limit)
    if kept == first[2:] + last:
        advice = "글 조각이 함께 든 도구 결과를 턴의 시작으로 봤습니다. 턴은 split_turns로 나누세요."
        fail(advice, {**given, "돌려준 값": kept}, id="result-taken-for-turn-start")
