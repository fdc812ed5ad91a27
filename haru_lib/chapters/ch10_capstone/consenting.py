"""Checks of reading a customer's yes, and of finding the orders that wait for one."""

import copy
import random
import string
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product

from google.genai import types

from haru_lib.chapters.ch10_capstone.stage import cancel_history
from haru_lib.checks.core import Details, Function, check, fail, has_failed, requirement, share_for, trying

YES = ("네", "예", "응", "좋아요", "네취소해주세요")

_NEARLY_YES = (
    "그래",
    "그래요",
    "넵",
    "넹",
    "네네",
    "어",
    "좋아",
    "좋습니다",
    "맞아요",
    "알겠습니다",
    "ㅇㅇ",
    "ok",
    "yes",
)
_READS_CONSENT = "동의와 동의가 아닌 말을 가립니다."
_STRIPS = "공백, 마침표, 쉼표, 느낌표를 모두 빼고 견줍니다."
_KEEPS_SIGNS = "빈 말, 물음표 같은 그 밖의 글자가 붙은 말, 뜻만 비슷한 말은 동의로 읽지 않습니다."
_A_BOOLEAN = "True나 False를 돌려줍니다."
_CHAINED = "어느 도구를 몇 번 이어 부른 턴에서도 모두 찾습니다."


@check(_READS_CONSENT)
def is_yes(function: Function, yes: Iterable[str], no: Iterable[str]) -> None:
    for text, expected in [*((text, False) for text in no), *((text, True) for text in yes)]:
        if "?" in text or text in _NEARLY_YES or not text.strip(" .,!"):
            share = _KEEPS_SIGNS
        elif expected and text not in YES:
            share = _STRIPS
        else:
            share = ""
        with share_for(share):
            _reads_consent(function, text, expected)


@check(_READS_CONSENT)
def strips_exactly(function: Function, *, seed: int = 0) -> None:
    """Every word of YES, with each letter that is to be left out, and with each of many that are not.

    Then words of assent that YES lacks.
    """
    chance = random.Random(seed)
    with requirement(_STRIPS):
        for word, letter in product(YES, " .,!"):
            _reads_consent(function, _sprinkled(word, letter * chance.randint(2, 9), chance), True)
        for word, letter in product(YES, "\t\n"):
            text = _sprinkled(word, letter, chance)
            if not function(text):
                fail(
                    "탭과 줄바꿈도 공백입니다. 띄어쓰기와 함께 빼세요.",
                    {"고객의 말": repr(text)},
                    id="only-spaces-stripped",
                )
    with requirement(_KEEPS_SIGNS):
        others = sorted(set(string.punctuation + "…·ㅎㅠ1a😀") - set(".,!"))
        for word, letter in product(YES, others):
            for text in (word + letter, _sprinkled(word, letter, chance)):
                if function(text):
                    fail(
                        "빼라고 하지 않은 글자까지 뺐습니다. 공백, 마침표, 쉼표, 느낌표만 빼세요.",
                        {"고객의 말": repr(text)},
                        id="too-much-stripped",
                    )
        _adds_no_words(function)


def _adds_no_words(function: Function) -> None:
    for text in _NEARLY_YES:
        given = {"고객의 말": repr(text)}
        with trying(given):
            if function(text):
                advice = "YES에 없는 말을 동의로 읽었습니다. 뜻이 비슷해도 YES의 하나와 똑같을 때만 동의입니다."
                fail(advice, given, id="consent-word-added")


def _strips_anything(function: Function) -> bool:
    with suppress(Exception):
        return any(function(YES[0] + letter) for letter in " .,!")
    return True


def _sprinkled(word: str, letters: str, chance: random.Random) -> str:
    for letter in letters:
        index = chance.randint(0, len(word))
        word = word[:index] + letter + word[index:]
    return word


def _reads_consent(function: Function, text: str, expected: bool) -> None:
    given = {"고객의 말": repr(text)}
    with trying(given):
        actual = function(text)
    with share_for(_A_BOOLEAN if bool(actual) == expected else None):
        if not isinstance(actual, bool):
            advice = "동의이면 True를, 아니면 False를 돌려주세요."
            fail(advice, {**given, "돌려준 값": actual}, id="wrong-return-shape")
    if actual and not expected:
        fail(
            "동의가 아닌 말을 동의로 읽었습니다. 말의 일부가 아니라 전체를 견주고, 물음표는 빼지 마세요.",
            given,
            id="consent-read-too-loosely",
        )
    if text in YES and not actual:
        fail(
            "YES에 그대로 있는 말도 알아보지 못했습니다. YES는 여러 말의 묶음이니 ==가 아니라 in으로 견주세요.",
            given,
            id="membership-not-tested",
        )
    if expected and not actual:
        fail(
            "동의를 알아보지 못했습니다. 공백, 마침표, 쉼표, 느낌표를 어디에 있든 모두 뺀 뒤에 견주세요.",
            given,
            id="consent-not-recognised" if _strips_anything(function) else "nothing-stripped",
        )


@check("확인을 기다리는 주문을 찾습니다.")
def waiting_orders(function: Function, *conversations: Sequence[Mapping[str, str]]) -> None:
    for turns in conversations:
        with share_for(_what_is_special(turns)):
            _finds_waiting(function, turns, cancel_history(*turns))
        if turns and list(turns[-1].values()).count("asks") > 1:
            with requirement(_CHAINED):
                _finds_waiting(function, turns, cancel_history(*turns, one_by_one=True))


@check(_CHAINED)
def waits_past_asides(function: Function, *order_ids: str) -> None:
    """One turn asks about each order in turn, and the model says something with every call."""
    history = cancel_history(dict.fromkeys(order_ids, "asks"), one_by_one=True)
    for message in history[1:-1:2]:
        message.parts = [types.Part(text="확인해 보겠습니다."), *(message.parts or [])]
    with trying({"이력": history}):
        actual = function(copy.deepcopy(history))
    if _as_set(actual, {"이력": history, "실제 값": actual}) != set(order_ids):
        fail(
            "모델은 도구를 부르면서 말도 합니다. 턴은 글이 있는 메시지가 아니라 고객의 말에서 시작합니다.",
            {"이력": history, "기대한 값": set(order_ids), "실제 값": actual},
            id="aside-taken-for-turn-start",
        )


@check(_CHAINED)
def waits_despite_repeats(function: Function, order_id: str) -> None:
    """One turn has two results for the same order. Then a tool other than cancel_order asks."""
    if has_failed():
        return
    for first, second in [("asks", "asks"), ("asks", "looks"), ("looks", "asks")]:
        history = cancel_history({order_id: first})[:-1] + cancel_history({order_id: second})[1:]
        with trying({"이력": history}):
            actual = function(copy.deepcopy(history))
        if _as_set(actual, {"이력": history, "실제 값": actual}) != {order_id}:
            fail(
                "같은 주문의 결과가 여럿이면 하나만 확인을 요청해도 기다리는 주문입니다. 빼거나 덮어쓰지 마세요.",
                {"이력": history, "기대한 값": {order_id}, "실제 값": actual},
                id="waiting-order-overwritten",
            )
    _waits_for_any_tool(function, order_id)


def _waits_for_any_tool(function: Function, order_id: str) -> None:
    history = cancel_history({order_id: "asks"}, tool="request_return")
    with trying({"이력": history}):
        actual = function(copy.deepcopy(history))
    if _as_set(actual, {"이력": history, "실제 값": actual}) != {order_id}:
        fail(
            "다른 도구가 낸 확인 요청을 놓쳤습니다. 도구의 이름이 아니라 response의 꼴로 가리세요.",
            {"이력": history, "기대한 값": {order_id}, "실제 값": actual},
            id="results-filtered-by-name",
        )


def _what_is_special(turns: Sequence[Mapping[str, str]]) -> str:
    if len(turns) != 1:
        return "마지막 턴만 보고, 이력이 비어 있으면 빈 집합을 돌려줍니다."
    if {"raises", "refuses", "settled"} & set(turns[0].values()):
        return "오류가 난 결과와 확인이 필요 없다는 결과는 건너뜁니다."
    return ""


def _remembers_earlier_calls(function: Function) -> bool:
    with suppress(Exception):
        function(cancel_history({"O999999": "asks"}))
        return "O999999" in function(cancel_history({}))
    return False


def reads_every_turn(function: Function) -> bool:
    with suppress(Exception):
        return "O999998" in function(cancel_history({"O999998": "asks"}, *[{"O999997": "asks"}] * 5))
    return False


def _as_set(returned: object, seen: Details) -> set[str]:
    """Order numbers in a list or a tuple cost one share, and are then judged like a set's."""
    advice = "주문번호의 집합(set)을 돌려주세요. 없으면 set()입니다."
    if not isinstance(returned, set | frozenset | list | tuple) or not all(isinstance(it, str) for it in returned):
        fail(advice, seen, id="wrong-return-shape")
    with requirement("주문번호를 집합(set)에 담아 돌려줍니다."):
        if not isinstance(returned, set | frozenset):
            fail(advice, seen, id="wrong-return-shape")
    return set(returned)


def _finds_waiting(function: Function, turns: Sequence[Mapping[str, str]], history: list[types.Content]) -> None:
    asked = [{order_id for order_id, kind in turn.items() if kind == "asks"} for turn in [{}, *turns]]
    with trying({"이력": history}):
        returned = function(copy.deepcopy(history))
    seen = {"이력": history, "기대한 값": asked[-1], "실제 값": copy.copy(returned)}
    actual = _as_set(returned, seen)
    if actual - asked[-1] and _remembers_earlier_calls(function):
        advice = "앞서 불렸을 때 찾은 주문이 남아 있습니다. 집합은 기본값이나 함수 밖에 두지 말고 안에서 새로 만드세요."
        fail(advice, seen, id="orders-outlive-call")
    if (actual - asked[-1]) & set().union(*asked):
        id = "every-turn-read" if reads_every_turn(function) else "stale-confirmation-kept"
        fail("지나간 턴의 확인 요청까지 찾았습니다. 마지막 턴만 보세요.", seen, id=id)
    if actual - asked[-1]:
        fail(
            "확인을 요청하지 않은 주문이 들어 있습니다. 결과의 needs_confirmation을 보세요.",
            seen,
            id="confirmation-flag-not-checked",
        )
    if not actual and list(turns[-1].values() if turns else []) == ["asks"]:
        fail(
            '하나뿐인 확인 요청을 찾지 못했습니다. 마지막 턴의 도구 결과에서 response의 "result" 안을 보세요.',
            seen,
            id="result-not-opened",
        )
    if asked[-1] - actual:
        fail(
            "확인을 기다리는 주문을 빠뜨렸습니다. 마지막 턴의 모든 메시지에서 모든 조각을 보세요.",
            seen,
            id="waiting-order-missed",
        )
