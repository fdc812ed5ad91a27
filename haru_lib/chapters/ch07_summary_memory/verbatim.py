"""Checks that summarising, folding and asking leave untidy conversations whole."""

from haru_lib.chat.describe import describe
from haru_lib.checks.core import Function, check, has_failed
from haru_lib.checks.histories import Messages
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears
from haru_lib.model import ScriptedModel


@check(AS_IS)
def summarises_verbatim(function: Function) -> None:
    """How the conversation is laid out in the request is free, so its white space may go."""

    def is_right(talk: Talk) -> bool:
        model = ScriptedModel(talk.answer)
        summary = function(limited_client(model, rules_of="gemini-3.5-flash"), "앞선 요약입니다.", talk.history, 100)
        sent = "\n".join(map(describe, model.sent[0]))
        return summary == talk.answer and all(describe(message).strip() in sent for message in talk.history)

    bears(is_right, Quirk.PADDING, Quirk.UNANSWERED)


@check(AS_IS)
def folds_verbatim(function: Function) -> None:
    def is_right(talk: Talk, keep: int = 1) -> bool:
        memory, turns = {"summary": "앞선 요약", "turns": talk.earlier_turns}, talk.earlier_turns
        folded: list[Messages] = []

        def write(summary: str, old_turns: list[Messages]) -> str:
            folded[:] = old_turns
            return "새 요약"

        function(memory, keep, write, 20)
        return folded == turns[:-keep] and memory["turns"] == turns[-keep:]

    bears(is_right, *Quirk)
    bears(lambda talk: is_right(talk, keep=len(talk.earlier_turns) - 2), Quirk.LENGTH)


@check(AS_IS)
def asks_verbatim(function: Function) -> None:
    if has_failed():
        return

    def is_right(talk: Talk) -> bool:
        model, size = talk.model(), len(talk.history)
        answer, after = function(limited_client(model), "", talk.history, talk.question)
        has_words = answer == talk.answer and describe(after[size]) == talk.question
        return has_words and after[:size] == talk.history and talk.is_played(after[size:], model)

    bears(is_right, *Quirk)
