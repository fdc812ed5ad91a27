"""The check that a question with no answer is a turn of its own."""

from haru_lib.checks.core import Function, check, fail, trying
from haru_lib.checks.histories import make_history

OWN_TURN = "답이 없는 질문도 한 턴으로 셉니다."


@check(OWN_TURN)
def parts_unanswered(function: Function, *arguments: object) -> None:
    """`arguments` leave room for one short turn. The first question's answer must make no difference to what stays."""
    question, _, *last_turn = make_history("tt")
    given = {"history": [question, *last_turn], "그 밖의 인자": list(arguments)}
    with trying(given):
        usual = kept_of(function(make_history("tt"), *arguments))
        kept = kept_of(function([question, *last_turn], *arguments))
    if usual == last_turn and kept != last_turn:
        advice = "답이 없는 질문도 한 턴입니다. 턴의 시작은 앞 메시지와 상관없이 is_turn_start로 찾으세요."
        fail(advice, {**given, "기대한 결과": last_turn, "남긴 이력": kept}, id="unanswered-turn-merged")


def kept_of(result: object) -> object:
    """The second of a pair (dropped, kept). Anything else stays as it is."""
    match result:
        case [list(), list(kept)]:
            return kept
    return result
