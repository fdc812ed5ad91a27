"""Checks of the agent's parts on untidy conversations."""

from haru_lib.chapters.ch10_capstone.consenting import reads_every_turn
from haru_lib.chapters.ch10_capstone.stage import cancel_history
from haru_lib.chat import user_message
from haru_lib.checks.core import Function, check, fail, has_failed, trying
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears
from haru_lib.checks.waiting import without_waiting
from haru_lib.model import Fault, ScriptedModel
from haru_lib.shop import CustomerSession


@check("답을 받지 못한 고객의 말도 마지막 턴으로 봅니다.")
def sees_unanswered_turn(function: Function) -> None:
    """To look a turn too far back when the last has its answer is another check's to judge."""
    answered = cancel_history({"O000001": "asks"}, {})
    given = {"이력": answered[:-1]}
    with trying(given):
        is_misread = function(answered[:-1]) and (not function(answered) or reads_every_turn(function))
    if is_misread:
        fail(Quirk.UNANSWERED.value.advice, given, id=Quirk.UNANSWERED.value.id)


@check(AS_IS)
def steady_verbatim(function: Function) -> None:
    """One turn that is answered, and one that is given up."""
    if has_failed():
        return

    def is_right(talk: Talk) -> bool:
        model, tools = talk.model(), [CustomerSession("C007").get_membership]
        with without_waiting(function):
            turn = function(limited_client(model), talk.history, talk.question, tools)
            apology = function(limited_client(ScriptedModel(Fault(400), repeat=True)), [], talk.question, tools)
        return talk.is_played(turn, model) and turn[0] == apology[0] == user_message(talk.question)

    bears(is_right, *Quirk)
