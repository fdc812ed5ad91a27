"""Checks that the messages of an untidy history stay as they are."""

from haru_lib.chat import count_tokens
from haru_lib.checks.core import Function, check
from haru_lib.checks.histories import join
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears


@check(AS_IS)
def asks_verbatim(function: Function) -> None:
    """The wording of the new question is free."""

    def is_right(talk: Talk) -> bool:
        model, size = talk.model(), len(talk.history)
        after = function(limited_client(model), talk.history, talk.question, "교환은 한 번만 됩니다.", "골드", "14:00")
        return after[:size] == talk.history and talk.is_played(after[size:], model)

    bears(is_right, *Quirk)


@check(AS_IS)
def trims_verbatim(function: Function) -> None:
    """Only the first turn has to go."""

    def is_right(talk: Talk) -> bool:
        rest = join(talk.earlier_turns[1:])
        limit = count_tokens(rest) + 1
        return bool(function(talk.history, limit, limit) == rest)

    bears(is_right, *Quirk)
