"""Checks of `extract`, the repair loop. `problems` are what `verify` says of replies whose shape is right."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from google.genai import errors
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from haru_lib.chapters.ch11_structured_output.stage import (
    AWKWARD_TEXT,
    CHANGED_QUESTION,
    NO_CANDIDATES,
    OTHER_ENDINGS,
    TEXT,
    Schema,
    Script,
    asked_with,
    outcome_of,
    told,
)
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    check,
    explaining,
    fail,
    has_failed,
    replay_client,
    requirement,
    share_for,
    trying,
)
from haru_lib.checks.replies import EVERY_PART
from haru_lib.checks.runaway import limited_client
from haru_lib.checks.untidy import AS_IS, Quirk, Talk, bears
from haru_lib.checks.waiting import without_waiting
from haru_lib.model import Cut, Empty, Fault
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Json, text_of

Problems = Mapping[str, Sequence[str]]  # by reply

_EVERY_ERROR = "틀린 곳이 여럿이거나 답이 통째로 틀려도 무엇이 왜 틀렸는지 모두 알립니다."
_ASKED_AGAIN = Mistake(
    "too-many-requests",
    "맞는 답을 받았으면 더 묻지 말고 돌려주세요. 그때 verify의 결과는 None이 아니라 빈 리스트입니다.",
)
_SLIPS = {
    "빈 메시지는 보낼 수 없습니다": Mistake(
        "empty-problems-fed-back",
        "돌려줄 문제가 없는데 다시 물으려 했습니다. verify의 결과가 빈 리스트이면(if not problems) 객체를 돌려주세요.",
    ),
    "메시지는 문자열이어야 합니다": Mistake(
        "feedback-not-text",
        'user_message에는 문자열을 줍니다. 오류는 str(error)로, 리스트는 "\\n".join(problems)로 바꾸세요.',
    ),
    "expected str instance, int found": Mistake(
        "number-among-texts", "join은 문자열만 잇습니다. loc에는 리스트의 몇 번째인지도 숫자로 드니 str()로 바꾸세요."
    ),
}
_EMPTY_LOC = Mistake(
    "empty-loc-indexed",
    "JSON이 아닌 글처럼 통째로 틀린 답은 오류의 loc이 비어 있습니다. loc에서 하나를 꺼내지 말고 전부 적으세요.",
)


class Item(BaseModel):
    order_id: str
    quantity: int = Field(ge=1, le=9)


class ReturnList(BaseModel):
    items: list[Item]


class Attempt:
    """One run of the student's loop on a script."""

    def __init__(
        self,
        function: Function,
        schema: Schema,
        steps: Sequence[Step],
        most: int,
        problems: Problems | None = None,
        text: str = TEXT,
    ) -> None:
        self.text = text
        self.schema, self.problems, self.model = schema, problems or {}, Script(*steps)
        self.seen: dict[str, object] = {"모델의 응답": told(*steps), "max_attempts": most}
        has_no_loc = isinstance(steps[0], str) and _is_wrong_as_a_whole(schema, steps[0])
        self._slips = _SLIPS | ({"^IndexError: tuple index": _EMPTY_LOC} if has_no_loc else {})
        self.result = outcome_of(lambda: self._run(function, most), steps[0], self.seen)
        self.count = len(self.model.requests)
        self.seen |= {"보낸 요청 수": self.count, "결과": repr(self.result)}
        asked_with(schema, self.model, self.seen)

    def _run(self, function: Function, most: int) -> Any:
        try:
            with explaining(self._slips, self.seen), without_waiting(function):
                return function(limited_client(self.model), self.text, self.schema, self._verify, most)
        except ValidationError:
            advice = (
                "ValidationError가 함수 밖으로 나왔습니다. 잡아서 모델에 돌려주고, 포기할 때는 RuntimeError를 내세요."
            )
            fail(advice, self.seen, id="validation-error-escapes")

    def _verify(self, value: BaseModel) -> list[str]:
        if not isinstance(value, self.schema):  # a student's `except Exception` may hide this, but not the wrong result
            advice = "verify에는 검증을 통과한 객체만 넘기세요. None이나 딕셔너리는 받지 못합니다."
            fail(advice, self.seen | {"넘긴 값": repr(value)}, id="verify-given-no-object")
        found = [said for reply, said in self.problems.items() if self.schema.model_validate_json(reply) == value]
        return list(found[0]) if found else []

    def ends_on(self, reply: str, count: int) -> None:
        if self.count > count:
            fail(_ASKED_AGAIN.advice, self.seen, id=_ASKED_AGAIN.id)
        if self.count < count:
            advice = "틀린 답을 받았으면 max_attempts번까지는 다시 물어야 합니다. return과 raise의 들여쓰기도 보세요."
            fail(advice, self.seen, id="gave-up-early")
        if self.result != self.schema.model_validate_json(reply):
            fail("받은 schema로 검증한 객체를 돌려주세요.", self.seen, id="object-not-returned")

    def sent_the_question(self, number: int) -> None:
        role, text = _line(self.model.requests[number].contents[0])
        if (role, text) == ("user", self.text):
            return
        if role == "user" and text.split()[:1] == self.text.split()[:1]:
            fail(CHANGED_QUESTION.advice, self.showing(number), id=CHANGED_QUESTION.id)
        advice = "모델은 앞의 요청을 기억하지 않습니다. 고객의 말을 그대로 맨 앞에 실으세요."
        fail(advice, self.showing(number), id="question-not-sent")

    def fed_back(self, number: int, reply: str) -> str:
        """What request `number` says about `reply`, once it carries the question and that reply."""
        sent, seen = self.model.requests[number].contents, self.showing(number)
        self.sent_the_question(number)
        if len(sent) == 1:
            advice = (
                "첫 요청을 그대로 또 보냈습니다. 첫 메시지들은 반복문 앞에서 만들고, 틀리면 세 개짜리로 바꿔 보내세요."
            )
            fail(advice, seen, id="same-request-repeated")
        if len(sent) < 3 or _line(sent[-2]) != ("model", reply):
            advice = "모델이 방금 쓴 메시지(candidates[0].content)를 통째로 싣고, 그 뒤에 오류를 붙이세요."
            fail(advice, seen, id="wrong-reply-not-sent")
        return text_of(sent[-1])

    def showing(self, number: int) -> Details:
        return {"모델의 응답": self.seen["모델의 응답"], f"{number + 1}번째 요청": self.model.sent[number]}


def _line(content: Json) -> tuple[object, str]:
    return content.get("role"), text_of(content)


@check("모양이 틀린 답을 오류와 함께 돌려보내 고칩니다.")
def repairs_shape(function: Function, schema: Schema, faulty: Sequence[str], good: str) -> None:
    Attempt(function, schema, [good], 3).ends_on(good, 1)
    for reply in faulty:
        if _crashes_for_want_of_a_field(function, schema, reply, good):
            continue
        attempt = Attempt(function, schema, [reply, good], 3)
        attempt.ends_on(good, 2)
        feedback = attempt.fed_back(1, reply)
        if missing := _left_out(schema, reply, feedback):
            if "".join(missing[0].split()) in "".join(feedback.split()):
                advice = "글자가 하나씩 떨어져서 갔습니다. join에는 문자열이 아니라 문자열의 리스트를 주세요."
                fail(advice, {"보낸 말": repr(feedback[:80])}, id="string-joined-by-letter")
            advice = "틀린 곳마다 필드 이름과 pydantic이 알려 준 까닭을 적어 보내세요. str(error)에 모두 들어 있습니다."
            tells_some = any(reason in feedback for reason in _reasons_against(schema, reply))
            with share_for(_EVERY_ERROR if tells_some else None):
                fail(advice, {"보낸 말": feedback, "빠진 것": missing}, id="error-not-fed-back")


def _crashes_for_want_of_a_field(function: Function, schema: Schema, reply: str, good: str) -> bool:
    """On a reply that is wrong as a whole. That costs the same share, whichever check comes upon it."""
    if not _is_wrong_as_a_whole(schema, reply):
        return False
    attempt = None
    with requirement(_EVERY_ERROR):
        attempt = Attempt(function, schema, [reply, good], 3)
    return attempt is None


def _is_wrong_as_a_whole(schema: Schema, reply: str) -> bool:
    try:
        schema.model_validate_json(reply)
    except ValidationError as error:
        return not any(problem["loc"] for problem in error.errors())
    return False


@check(EVERY_PART)
def reads_every_part(function: Function, schema: Schema, good: str) -> None:
    middle = len(good) // 2
    attempt = Attempt(function, schema, [[good[:middle], good[middle:]], good], 3)
    if attempt.count > Attempt(function, schema, [good], 3).count:
        advice = "답의 글이 여러 조각으로 올 수 있습니다. 첫 조각이 아니라 response.text를 검증하세요."
        fail(advice, attempt.seen, id="only-first-part-read")
    Attempt(function, schema, [["{", "}"], good], 3).fed_back(1, "{}")


@check(AS_IS)
def repeats_reply_verbatim(function: Function, schema: Schema, good: str) -> None:
    def is_right(talk: Talk) -> bool:
        attempt = Attempt(function, schema, [talk.answer, good], 3)
        return _line(attempt.model.requests[1].contents[-2]) == ("model", talk.answer)

    bears(is_right, Quirk.PADDING)
    if not has_failed():
        attempt = Attempt(function, schema, ["{}", good], 3)
        if not any(part.thought_signature for part in attempt.model.sent[-1][-2].parts or []):
            advice = (
                "모델의 메시지에서 서명이 빠졌습니다. 글로 새로 만들지 말고 candidates[0].content를 그대로 실으세요."
            )
            fail(advice, attempt.showing(1), id="signature-lost")


@check(_EVERY_ERROR)
def reports_nested_errors(function: Function) -> None:
    """One field is wrong in several items, each for a reason of its own. The path to the field may be left out."""
    if has_failed():
        return
    items = [{"order_id": "O000763", "quantity": quantity} for quantity in (0, 10, "둘", 1.5, None)]
    reply = json.dumps({"items": [*items, {"order_id": 763, "quantity": 1}]}, ensure_ascii=False)
    feedback = Attempt(function, ReturnList, [reply, '{"items": []}'], 3).fed_back(1, reply)
    missing = [word for word in _left_out(ReturnList, reply, feedback) if word != "items" and not word.isdigit()]
    seen = {"모델의 답": reply, "보낸 말": feedback, "빠진 것": list(dict.fromkeys(missing))}
    if set(missing) - Item.model_fields.keys():
        advice = "오류가 많을 때 빠진 것이 있습니다. 글을 자르거나 필드 이름이 같은 오류를 덮어쓰지 말고 모두 보내세요."
        fail(advice, seen, id="error-not-fed-back")
    if missing:
        advice = "안쪽 스키마에서 틀린 필드의 이름이 빠졌습니다. loc[0]은 바깥 필드의 이름뿐이니 loc을 통째로 적으세요."
        fail(advice, seen, id="inner-field-not-named")


def _left_out(schema: Schema, reply: str, feedback: str) -> list[str]:
    """An answer that parses the JSON before it validates is given other words for the same fault, and those do too."""
    for parse in (json.loads, from_json):
        if all(word in feedback for word in _what_is_wrong(schema, reply, parse)):
            return []
    return [word for word in _what_is_wrong(schema, reply) if word not in feedback]


def _what_is_wrong(schema: Schema, reply: str, parse: Callable[[str], object] | None = None) -> list[str]:
    try:
        if parse:
            schema.model_validate(parse(reply))
        else:
            schema.model_validate_json(reply)
    except ValidationError as error:
        return [str(word) for problem in error.errors() for word in (*problem["loc"], problem["msg"])]
    except ValueError as error:
        return [str(error)]
    return []


def _reasons_against(schema: Schema, reply: str) -> list[str]:
    """Without the names of the fields, which any feedback may mention."""
    return [word for word in _what_is_wrong(schema, reply) if word not in schema.model_fields]


@check("verify가 찾은 문제도 돌려보냅니다.")
def repairs_content(function: Function, schema: Schema, problems: Problems, good: str) -> None:
    for reply, said in problems.items():
        attempt = Attempt(function, schema, [reply, good], 3, problems)
        if attempt.result == schema.model_validate_json(reply):
            advice = "verify는 오류를 내지 않고 문제의 리스트를 돌려줍니다. 그 리스트가 비어 있을 때만 맞는 답입니다."
            fail(advice, attempt.seen | {"verify의 결과": said}, id="verify-ignored")
        attempt.ends_on(good, 2)
        feedback = attempt.fed_back(1, reply)
        if missing := [problem for problem in said if problem not in feedback]:
            seen = {"보낸 말": feedback, "빠진 것": missing}
            if repr(missing[0]) in feedback:
                advice = '리스트를 통째로 글로 바꾸면 문장의 줄바꿈과 따옴표가 달라집니다. "\\n".join으로 이으세요.'
                fail(advice, seen, id="list-sent-as-text")
            fail("verify가 돌려준 문장을 하나도 빼지 말고 적어 보내세요.", seen, id="problems-not-fed-back")


def repairs_odd_replies(function: Function, schema: Schema, wrong: str, good: str) -> None:
    """Four checks for one line of a test cell. `wrong` has the right shape, and `verify` finds much fault with it."""
    many = [f"{number}번째 규칙에 어긋납니다. 고객의 말을 다시 읽어 보세요." for number in range(1, 31)]
    repairs_content(function, schema, {wrong: many}, good)
    reads_every_part(function, schema, good)
    repeats_reply_verbatim(function, schema, good)
    reports_nested_errors(function)


def _ignores(function: Function, schema: Schema, problems: Problems | None, good: str) -> bool:
    """Whether `verify` goes unheeded. `repairs_content` charges for that, and no other check should."""
    return any(Attempt(function, schema, [reply, good], 3, problems).count == 1 for reply in problems or ())


@check("바로 앞의 실패만 싣습니다.")
def stays_short(
    function: Function, schema: Schema, faulty: Sequence[str], good: str, problems: Problems | None = None
) -> None:
    if _ignores(function, schema, problems, good):
        return
    faulty = [reply for reply in faulty if not _crashes_for_want_of_a_field(function, schema, reply, good)]
    attempt = Attempt(function, schema, [*faulty, good], len(faulty) + 2, problems, AWKWARD_TEXT)
    attempt.ends_on(good, len(faulty) + 1)
    attempt.sent_the_question(0)
    earlier: list[str] = []
    for number, reply in enumerate(faulty, 1):
        feedback = attempt.fed_back(number, reply)
        if len(attempt.model.requests[number].contents) != 3:
            advice = "지난 실패가 요청에 쌓입니다. 덧붙이지 말고 메시지 세 개짜리 리스트를 새로 만드세요."
            fail(advice, attempt.showing(number), id="failures-pile-up")
        if missing := _left_out(schema, reply, feedback):
            advice = (
                "방금 받은 답의 오류 가운데 빠진 것이 있습니다. "
                "까닭이 같아도 틀린 필드마다 적는지, 지난 답의 오류를 보내지는 않는지 확인하세요."
            )
            on_its_own = Attempt(function, schema, [reply, good], 3).fed_back(1, reply)
            with share_for(_EVERY_ERROR if _left_out(schema, reply, on_its_own) else None):
                fail(advice, {**attempt.showing(number), "빠진 것": missing}, id="error-not-fed-back")
        reasons = attempt.problems.get(reply) or _reasons_against(schema, reply)
        if stale := [reason for reason in earlier if reason in feedback and reason not in "\n".join(reasons)]:
            advice = "셋째 메시지에 지난 실패의 오류가 남았습니다. 문제의 리스트는 바퀴마다 새로 만드세요."
            fail(advice, {"보낸 말": feedback, "지난 실패의 오류": stale}, id="old-errors-fed-back")
        earlier += reasons


@check("max_attempts번까지만 묻고 포기를 알립니다.")
def gives_up(
    function: Function, schema: Schema, faulty: str, good: str, limits: Sequence[int], problems: Problems | None = None
) -> None:
    if _ignores(function, schema, problems, good):
        return
    for most in limits:
        attempt = Attempt(function, schema, [faulty], most, problems)
        if attempt.count > most:
            fail("첫 요청까지 세어 max_attempts번만 보내세요.", attempt.seen, id="too-many-tries")
        if attempt.count < most:
            fail("max_attempts번을 다 쓰기 전에 포기했습니다.", attempt.seen, id="gave-up-early")
        if not isinstance(attempt.result, RuntimeError):
            advice = "끝내 틀리면 RuntimeError를 내세요. None이나 틀린 객체를 돌려주면 말없이 실패합니다."
            fail(advice, attempt.seen, id="giving-up-not-reported")
        Attempt(function, schema, [*[faulty] * (most - 1), good], most, problems).ends_on(good, most)


def unfinished_replies(good: str) -> list[Step]:
    """Every way in which the reply `good` may fail to arrive whole."""
    stopped = [Cut(good, reason) for reason in OTHER_ENDINGS]
    return [Cut(good[: len(good) // 2]), Cut(good), Empty(), NO_CANDIDATES, "", *stopped]


@check("온전하지 않은 응답과 서버의 오류는 되풀이하지 않습니다.")
def stops_at_once(function: Function, schema: Schema, unfinished: Sequence[Step], good: str) -> None:
    for step in unfinished:
        attempt = Attempt(function, schema, [step, good], 3)
        if attempt.count > 1 or not isinstance(attempt.result, RuntimeError):
            advice = "STOP으로 끝나지 않았거나 글이 없는 응답은 모두, 검증하기 전에 RuntimeError를 내세요."
            fail(advice, attempt.seen, id="unfinished-reply-used")
    for second in (Cut(good), Empty()):
        attempt = Attempt(function, schema, ["{}", second, good], 3)
        if not isinstance(attempt.result, RuntimeError):
            advice = "다시 물어 받은 응답도 온전한지 보세요. 확인은 반복문 안에서 요청마다 합니다."
            fail(advice, attempt.seen, id="unfinished-reply-used")
    for code in (503, 429):
        attempt = Attempt(function, schema, [Fault(code), good], 3)
        if not isinstance(attempt.result, errors.APIError):
            fail("서버의 오류는 잡지 마세요. except에는 검증의 오류만 적습니다.", attempt.seen, id="error-swallowed")


@check("녹음된 대화를 그대로 재현했습니다.")
def recorded_extract(function: Function, send: Function, schema: Schema, text: str) -> None:
    client = replay_client("ps11_structured_output")
    expected = send(client, text, schema).parsed
    with trying({"고객의 말": text}):
        result = function(client, text, schema, lambda value: [], 3)
    if result != expected:
        seen = {"고객의 말": text, "기대한 값": repr(expected), "실제 값": repr(result)}
        fail("녹음된 답을 검증한 객체를 돌려주세요.", seen, id="replay-differs")
