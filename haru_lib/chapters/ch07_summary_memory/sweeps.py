"""Checks of finding and pinning order ids, on inputs that are built from the expected result."""

import random
import string
from collections.abc import Iterator
from itertools import product

from haru_lib.chapters.ch07_summary_memory.pinning import MOVES_REPEATS, NEIGHBOURS, pinned_as
from haru_lib.checks.core import Function, check, fail, trying
from haru_lib.checks.histories import make_dialogue

_SIGNS = ["", *"가은 \n\t", *string.punctuation]
_PinCase = tuple[list[str], list[str], int, list[str]]  # pinned, mentioned, limit, expected


@check(NEIGHBOURS)
def finds_beside_any_letter(function: Function, one: str, other: str) -> None:
    """A way of writing that the function misses between plain spaces is left to the other checks."""
    reads_lower_case = _found(function, f"주문 {one.lower()} 확인") == [one]
    for written in (one, one.lower()):
        if _found(function, f"주문 {written} 확인") == [one]:
            for before, after, is_order_id in _surroundings():
                if reads_lower_case or not before.islower():  # to overlook lower case costs one share
                    _finds(function, before + written + after, [one] if is_order_id else [])
    if _found(function, f"{one} 주문과 {other}") == [one, other]:
        for between in _SIGNS:
            _finds(function, one + between + other, [one, other])
        for first in [*_SIGNS, *string.ascii_letters.replace("O", "").replace("o", "")]:
            _needs_the_letter(function, f"{one} {first}{other[1:]}", one)
        for digit in string.digits:
            _takes_any_digits(function, "O" + digit * 6)


def _takes_any_digits(function: Function, order_id: str) -> None:
    text = f"주문 {order_id} 확인"
    if (found := _found(function, text)) != [order_id]:
        fail(
            "O 뒤의 여섯 자리에는 어느 숫자든 올 수 있습니다. 0으로 시작하지 않는 번호도 찾으세요.",
            {"고객의 말": repr(text), "기대한 값": [order_id], "실제 값": found},
            id="digits-fixed",
        )


def _needs_the_letter(function: Function, text: str, expected: str) -> None:
    if (found := _found(function, text)) != [expected]:
        fail(
            "첫 글자는 영문자 O나 o뿐입니다. 정규 표현식의 [ ] 안에서는 쉼표와 |도 찾을 글자입니다.",
            {"고객의 말": repr(text), "기대한 값": [expected], "실제 값": found},
            id="other-letter-matched",
        )


def _surroundings() -> Iterator[tuple[str, str, bool]]:
    """What comes before and after, and whether an order id is still one between them."""
    for sign in _SIGNS:
        yield sign, sign, True
    for letter in string.ascii_letters:
        yield "", letter, True
        yield letter, "", False
    for digit in string.digits:
        yield digit, "", True
        yield "", digit, False


def _found(function: Function, text: str) -> object:
    with trying({"고객의 말": repr(text)}):
        return function(make_dialogue(text))


def _finds(function: Function, text: str, expected: list[str]) -> None:
    if (found := _found(function, text)) != expected:
        fail(
            "옆에 글자가 붙은 번호에서 틀렸습니다. 붙으면 안 되는 것은 바로 앞의 영문자와 바로 뒤의 숫자뿐입니다.",
            {"고객의 말": repr(text), "기대한 값": expected, "실제 값": found},
            id="neighbour-misjudged",
        )


@check(MOVES_REPEATS)
def pins_any_mentions(function: Function, *, seed: int = 0) -> None:
    """Ids come up again in many orders. A limit of 1, or one that `pinned` is over already, has a share of its own."""
    chance = random.Random(seed)
    cases = [case for stay, move, _ in product(range(4), range(5), range(4)) for case in _pin_cases(stay, move, chance)]
    for pinned, mentioned, limit, expected in sorted(cases, key=lambda case: len(case[0]) + len(case[1])):
        if limit >= max(2, len(pinned)):
            pinned_as(function, pinned, mentioned, limit, expected)


def _pin_cases(stay_count: int, move_count: int, chance: random.Random) -> Iterator[_PinCase]:
    """In the end the first id is followed by those that are not mentioned, and then by those that are."""
    first, *others = chance.sample(string.ascii_uppercase, 1 + stay_count + move_count)
    staying, moving = others[:stay_count], others[stay_count:]
    pinned = [first, *staying]
    for letter in chance.sample(moving, chance.randint(0, move_count)):
        pinned.insert(chance.randint(1, len(pinned)), letter)
    mentioned = [*chance.choices([first, *moving], k=chance.randint(0, 3)), *moving]
    if chance.random() < 0.3:
        mentioned.append(first)
    if pinned == [first] and chance.random() < 0.5:
        pinned, mentioned = [], [first, *mentioned]
    for dropped in range(len(others) + 1):
        expected = [first, *others[dropped:]]
        yield pinned, mentioned, len(expected), expected
    size = 1 + len(others)
    for limit in sorted({size + 1, size + 2, 2 * size}):
        yield pinned, mentioned, limit, [first, *others]
