"""Checks of reading a judge's reply."""

from collections.abc import Mapping, Sequence
from itertools import product
from string import punctuation
from typing import NoReturn

from haru_lib.checks.core import Function, Mistake, check, fail, trying

_SUBSTRING = Mistake(
    "substring-taken-for-verdict", "in이나 endswith는 낱말의 일부만 맞아도 참입니다. 판정과 똑같은지 ==로 견주세요."
)
_WRONG_LINE = Mistake(
    "verdict-not-from-last-line", "판정은 마지막 줄에서만 읽으세요. 앞의 줄은 까닭이고, 거기에도 그 낱말이 나옵니다."
)
_NO_VERDICT = Mistake("verdict-not-returned", "CORRECT이면 True를, INCORRECT이면 False를 return하세요.")
_BLANK_LINE = Mistake("blank-last-line-read", "끝의 빈 줄은 마지막 줄이 아닙니다. 줄로 나누기 전에 strip()하세요.")
_CASE = Mistake("case-not-ignored", "소문자로 쓴 판정을 읽지 못했습니다. upper()로 맞춘 뒤에 견주세요.")
_DECORATION = Mistake(
    "decoration-not-stripped",
    "줄 앞뒤의 빈칸, 별표, 마침표를 떼세요. strip은 새 문자열을 돌려주므로 변수에 받아야 합니다.",
)
_MIXED = Mistake(
    "mixed-decoration-left",
    "빈칸, 별표, 마침표가 섞여 붙은 판정을 읽지 못했습니다. strip 한 번에 세 글자를 모두 주는지 확인하세요.",
)
_AS_TEXT = Mistake("verdict-as-text", "문자열을 돌려주었습니다. 따옴표 없는 True나 False를 return하세요.")
_NEVER_MATCHES = Mistake(
    "plain-verdict-unread",
    "꾸밈없는 판정에도 None이 나옵니다. return과 upper()의 괄호가 있는지, 견주는 양쪽의 대소문자가 같은지 보세요.",
)
_LAST_WORD = Mistake(
    "word-taken-for-line", "낱말 하나만 떼어 읽었습니다. splitlines()로 나눈 마지막 줄 전체를 견주세요."
)
_OVERSTRIPPED = Mistake(
    "too-much-stripped",
    "다른 글자가 섞인 줄을 판정으로 읽었습니다. 마지막 줄의 양 끝에서 빈칸, 별표, 마침표만 떼는지 확인하세요.",
)
_LINE_DROPPED = Mistake(
    "marks-only-line-dropped",
    "별표나 마침표뿐인 마지막 줄을 건너뛰고 그 앞 줄을 읽었습니다. 마지막 줄을 먼저 고르고, 그 줄에서만 꾸밈을 떼세요.",
)
_GUESSED = Mistake("unreadable-taken-for-verdict", "읽을 수 없는 판정은 False가 아니라 None입니다. 오답과 구별하세요.")


@check("마지막 줄의 판정을 읽습니다.")
def plain_verdicts(function: Function, cases: Mapping[str, bool]) -> None:
    for text, expected in cases.items():
        if (actual := _read(function, text)) is expected:
            continue
        if "\n" in text:
            _refuse(_WRONG_LINE, text, expected, actual)
        if isinstance(actual, str):
            _refuse(_AS_TEXT, text, expected, actual)
        if actual is None:
            _refuse(_NEVER_MATCHES, text, expected, actual)
        _refuse(_SUBSTRING if actual is True else _NO_VERDICT, text, expected, actual)


@check("빈 줄, 꾸밈, 대소문자에 흔들리지 않습니다.")
def decorated_verdicts(function: Function, cases: Mapping[str, bool]) -> None:
    for text, expected in cases.items():
        if (actual := _read(function, text)) is expected:
            continue
        if text.rstrip(" ").endswith("\n"):
            _refuse(_BLANK_LINE, text, expected, actual)
        if text != text.upper():
            _refuse(_CASE, text, expected, actual)
        marks = set(text.splitlines()[-1]) & set(" *.")
        _refuse(_MIXED if len(marks) > 1 else _DECORATION, text, expected, actual)


@check("읽을 수 없는 판정에는 None을 돌려줍니다.")
def unreadable_verdicts(function: Function, texts: Sequence[str | None]) -> None:
    for text in texts:
        if (actual := _read(function, text)) is None:
            continue
        _reads_whole_words(function)
        if isinstance(actual, bool) and _has_other_marks(function, str(text)):
            _refuse(_LINE_DROPPED if "\n" in str(text) else _OVERSTRIPPED, text, None, actual)
        _refuse(_why_passed(function, str(text)) if actual is True else _GUESSED, text, None, actual)


def any_reply(function: Function) -> None:
    """Each verdict under every short decoration, and with every mark or word that is no decoration."""
    verdicts = {"CORRECT": True, "INCORRECT": False}
    decorations = ["".join(marks) for count in (1, 2, 3) for marks in product(" *.", repeat=count)]
    frames = [*(f"{marks}{{}}" for marks in decorations), *(f"{{}}{marks}" for marks in decorations)]
    frames += ["... * {} * ...", "{}\n\n", "\n**{}**\n \n"]
    readable = {frame.format(word): meaning for frame in frames for word, meaning in verdicts.items()}
    decorated_verdicts(function, readable | {"cOrReCt": True, "InCorrect": False})
    for word, gap in product(verdicts, (" ", ": ", ". ", ", ", "**")):
        unreadable_verdicts(function, [f"판정{gap}{word}", f"{word}{gap}아마도"])
    marks = [mark for mark in punctuation if mark not in "*."]
    unreadable_verdicts(function, [text for mark in marks for text in (f"CORRECT{mark}", f"{mark} INCORRECT")])
    unreadable_verdicts(function, ["1. CORRECT", "IN CORRECT", "COR.RECT", "CORRECT\n***", "INCORRECT\n."])


def _reads_whole_words(function: Function) -> None:
    for text in ("CORRECTED", "NOTCORRECT"):
        if _read(function, text) is True:
            _refuse(_SUBSTRING, text, None, True)


def _has_other_marks(function: Function, text: str) -> bool:
    """Whether the text is a verdict but for its marks, and the function does not just take anything for one."""
    letters = "".join(filter(str.isalpha, text))
    return letters in ("CORRECT", "INCORRECT") and _read(function, f"{letters}ED") is None


def _why_passed(function: Function, text: str) -> Mistake:
    if "\n" in text:
        return _WRONG_LINE
    if " " in text and _read(function, text.replace(" ", "")) is None:
        return _LAST_WORD
    return _OVERSTRIPPED


def _read(function: Function, text: str | None) -> object:
    given = {"심판의 글": repr(text)}
    with trying(given):
        try:
            return function(text)
        except (AttributeError, IndexError, TypeError):
            if text and text.strip():
                raise
    fail(
        "글이 None이거나 비어 있으면 마지막 줄이 없습니다. 먼저 걸러서 None을 돌려주세요.",
        given,
        id="empty-reply-crashes",
    )


def _refuse(mistake: Mistake, text: str | None, expected: bool | None, actual: object) -> NoReturn:
    fail(mistake.advice, {"심판의 글": repr(text), "기대한 값": expected, "실제 값": repr(actual)}, id=mistake.id)
