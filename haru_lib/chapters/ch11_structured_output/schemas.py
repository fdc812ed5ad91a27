"""Checks of the student's pydantic class. `sample` is a valid request, of which each check changes one field."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from types import NoneType
from typing import Any, get_args

from google.genai import errors
from pydantic import BaseModel, ValidationError

from haru_lib.chapters.ch11_structured_output.stage import TEXT
from haru_lib.checks.core import Mistake, NotAttempted, check, explaining, fail, requirement, trying
from haru_lib.model import GEMINI_MODEL, capture, simulator_client
from haru_lib.model.wire import Json

_IN_RANGE = "수량의 범위를 지킵니다."
_SIZES = "사이즈는 목록의 값을 받고, None은 사이즈만 받습니다."
_ID_FORM = "주문번호를 대문자로 바꾸고 형식을 검사합니다."
_BLANKS = [*" \n\r\t\v\f\xa0\u3000", "\r\n"]
_RANGE = Mistake("range-wrong", "수량의 범위가 다릅니다. Field의 ge(이상)와 le(이하)는 그 값까지 받아 줍니다.")
_TYPE = Mistake("type-too-wide", "타입이 맞지 않는 값이 통과했습니다. quantity는 int이고 order_id와 memo는 str입니다.")
_ONLY_SIZE = Mistake("null-accepted", "null을 받는 필드는 size뿐입니다. 다른 필드의 타입에서는 | None을 빼세요.")
_CHOICES = Mistake("choices-wrong", "size에 올 수 있는 값이 다릅니다. Literal에 값을 하나씩 따로 적으세요.")
_NULL = Mistake("null-refused", "size가 null이어도 받아야 합니다. 타입에 | None을 붙이세요.")
_LOWER_CASE = Mistake("id-not-normalised", "소문자 주문번호는 먼저 대문자로 바꾸고, 바꾼 값을 검사해서 돌려주세요.")
_FORM = Mistake(
    "id-form-unchecked", "형식이 틀린 주문번호가 통과했습니다. 값 전체가 O 하나와 숫자 여섯 자리인지 검사하세요."
)
_BLANK = Mistake(
    _FORM.id, "공백이나 줄바꿈이 든 주문번호가 통과했습니다. 받은 값 전체를 그대로 re.fullmatch로 검사하세요."
)
_SEPARATOR = Mistake(
    "separator-in-character-class",
    "|나 쉼표로 시작하는 주문번호가 통과했습니다. 정규식의 [ ] 안에서는 |와 쉼표도 받아 줄 글자로 칩니다.",
)
_NUMERAL = Mistake(
    _FORM.id, "한자나 분수가 든 주문번호가 통과했습니다. isnumeric()은 이런 글자에도 참이니 [0-9]로 검사하세요."
)
_MEMO = Mistake("memo-restricted", "memo는 어떤 문자열이든 그대로 받습니다. 길이를 제한하거나 공백을 떼지 마세요.")
_NO_VALIDATOR = Mistake(
    "validator-not-run",
    "불리는 검증 함수가 없습니다. 클래스 안에 들여 쓰고, @field_validator를 @classmethod보다 윗줄에 적으세요.",
)
_VALIDATOR_MISSING = Mistake(
    "validator-missing",
    "주문번호를 대문자로 바꿀 검증 함수가 없습니다. @field_validator를 붙여 클래스 안에 들여 쓰세요.",
)
_NOT_SENT = Mistake(
    "rule-not-in-schema",
    "검증 함수는 요청에 실리지 않습니다. 수량의 범위는 Field로, 사이즈의 목록은 Literal로 적으세요.",
)
_SLIPS = {
    "^TypeError: .*ValidationError": Mistake(
        "validation-error-raised-by-hand",
        "검증 함수에서는 ValueError를 내세요. ValidationError로는 pydantic이 바꿔 줍니다.",
    ),
    "builtin_function_or_method": Mistake("method-not-called", "메서드는 value.upper()처럼 괄호를 붙여야 실행됩니다."),
}


@check("바른 신청을 읽습니다.")
def reads_exchange(schema: Any, sample: Json) -> None:
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        fail("BaseModel을 물려받은 클래스여야 합니다: class 이름(BaseModel):", id="not-a-pydantic-class")
    if not schema.model_fields:
        raise NotAttempted
    if set(schema.model_fields) != set(sample):
        names = {"있어야 할 필드": list(sample), "실제": list(schema.model_fields)}
        fail("필드의 이름이 표와 다릅니다. 한 줄에 하나씩 `이름: 타입`으로 적으세요.", names, id="fields-differ")
    read = _read(schema, sample)
    if isinstance(read, ValidationError):
        if not isinstance(_read(schema, sample | {"order_id": "0" + sample["order_id"][1:]}), ValidationError):
            fail("주문번호의 첫 글자는 숫자 0이 아니라 영문 대문자 O입니다.", {"입력": sample}, id="zero-for-letter-o")
        advice = "바른 신청을 거절했습니다. 오류가 가리키는 필드의 타입과 규칙을 보세요."
        fail(advice, {"입력": sample, "오류": read}, id="valid-input-refused")
    seen = {"입력": sample, "읽은 값": read}
    if read["order_id"] is None:
        fail(
            "검증 함수가 돌려준 값이 필드에 저장됩니다. 끝에서 값을 return하세요.", seen, id="validator-returns-nothing"
        )
    if read != sample:
        fail("읽은 값이 입력과 다릅니다. 필드의 타입과 검증 함수가 돌려주는 값을 보세요.", seen, id="value-changed")
    for name, value in [("quantity", "두 개"), ("memo", 7)]:
        _refuses(schema, sample | {name: value}, _TYPE)


@check(_IN_RANGE)
def quantity_range(schema: Any, sample: Json, accepted: Sequence[int], refused: Sequence[int]) -> None:
    for quantity in accepted:
        _gives(schema, sample, "quantity", quantity, quantity, _RANGE)
    for quantity in refused:
        _refuses(schema, sample | {"quantity": quantity}, _RANGE)
    _refuses(schema, sample | {"quantity": 1.5}, _TYPE)


@check(_SIZES)
def size_choices(schema: Any, sample: Json, accepted: Sequence[str | None], refused: Sequence[str]) -> None:
    for size in accepted:
        _gives(schema, sample, "size", size, size, _NULL if size is None else _CHOICES)
    for size in refused:
        _refuses(schema, sample | {"size": size}, _CHOICES)
    for name in ("order_id", "quantity", "memo"):
        if NoneType in get_args(schema.model_fields[name].annotation):  # a validator may crash on the None itself
            fail(_ONLY_SIZE.advice, {"필드": name}, id=_ONLY_SIZE.id)
        _refuses(schema, sample | {name: None}, _ONLY_SIZE)


@check(_ID_FORM)
def order_id_form(schema: Any, sample: Json, stored: Mapping[str, str], refused: Sequence[str]) -> None:
    mistake = _why_not_normalised(schema)
    for given, expected in stored.items():
        _gives(schema, sample, "order_id", given, expected, mistake)
    for order_id in refused:
        _refuses(schema, sample | {"order_id": order_id}, _flaw_of(order_id))
    if int in get_args(schema.model_fields["order_id"].annotation):
        fail(_TYPE.advice, {"필드": "order_id"}, id=_TYPE.id)


@check(_ID_FORM)
def refuses_near_ids(schema: Any, sample: Json) -> None:
    """The sample's order number with a character too many, a wrong one or one too few, at every place."""
    good = sample["order_id"]
    for place in range(len(good) + 1):
        near = [good[:place] + extra + good[place:] for extra in ["O", "0", *_BLANKS]]
        if place < len(good):
            near += [good[:place] + wrong + good[place + 1 :] for wrong in [*"A가|+-_.,", *_BLANKS, ""]]
        for order_id in near:
            _refuses(schema, sample | {"order_id": order_id}, _flaw_of(order_id))
    for place, numeral in product(range(1, len(good)), "四Ⅳ½"):
        _refuses(schema, sample | {"order_id": good[:place] + numeral + good[place + 1 :]}, _NUMERAL)


def _why_not_normalised(schema: Any) -> Mistake:
    decorators = schema.__pydantic_decorators__
    if decorators.field_validators or decorators.model_validators:
        return _LOWER_CASE
    has_method = any(isinstance(member, classmethod) for member in vars(schema).values())
    return _NO_VALIDATOR if has_method else _VALIDATOR_MISSING


def _flaw_of(order_id: str) -> Mistake:
    if order_id.startswith(("|", ",")):
        return _SEPARATOR
    return _BLANK if any(map(str.isspace, order_id)) else _FORM


@check("memo는 어떤 글이든 받고, 기본값은 memo에만 있습니다.")
def only_default(schema: Any, sample: Json, defaults: Json) -> None:
    for name in sample:
        given = {key: value for key, value in sample.items() if key != name}
        if name not in defaults:
            advice = "키가 빠진 신청이 통과했습니다. = None도 기본값입니다. 기본값은 memo에만 주세요."
            _refuses(schema, given, Mistake("default-fills-gap", advice))
        elif (read := _read(schema, given)) != given | {name: defaults[name]}:
            fail("memo가 빠지면 기본값이 들어가야 합니다.", {"입력": given, "결과": read}, id="default-missing")
    for memo in ["", " 경비실에 Box째 맡겨 주세요.\n" * 200]:
        _gives(schema, sample, "memo", memo, memo, _MEMO)


@check("모델이 규칙과 설명을 스키마로 받습니다.")
def reaches_model(schema: Any, described: Sequence[str], quantities: tuple[int, int], sizes: Sequence[str]) -> None:
    fields = _on_the_wire(schema)
    seen = {"보낸 quantity": fields["quantity"], "보낸 size": fields["size"]}
    bounds = fields["quantity"].get("minimum"), fields["quantity"].get("maximum")
    if bounds == (None, None) or not _choices(fields["size"]):
        fail(_NOT_SENT.advice, seen, id=_NOT_SENT.id)
    with requirement(_IN_RANGE):  # a wrong rule that is duly sent costs only that rule's share
        if None in bounds:
            fail(_NOT_SENT.advice, seen, id=_NOT_SENT.id)
        if bounds != quantities:
            fail("요청에 실린 수량의 범위가 표와 다릅니다. Field의 ge와 le를 표대로 적으세요.", seen, id=_RANGE.id)
    with requirement(_SIZES):
        if _choices(fields["size"]) != set(sizes):
            fail("요청에 실린 사이즈의 목록이 표와 다릅니다. 표에 있는 값만 Literal에 적으세요.", seen, id=_CHOICES.id)
    for name in described:
        if not fields[name].get("description", "").strip():
            advice = "모델이 읽을 설명이 없습니다. 주석이 아니라 Field(description=...)에 적으세요."
            fail(advice, {"필드": name}, id="description-missing")


def _choices(field: Json) -> set[object]:
    """Of one Literal, or of a union of several."""
    alternatives = field.get("anyOf") or field.get("any_of") or []
    return set(field.get("enum", [])).union(*map(_choices, alternatives))


def _on_the_wire(schema: Any) -> Json:
    """The reply is cut at once, so that a validator's slip does not cost this requirement too."""
    config: Any = {"response_mime_type": "application/json", "response_schema": schema, "max_output_tokens": 1}
    try:
        with capture() as requests:
            simulator_client().models.generate_content(model=GEMINI_MODEL, contents=TEXT, config=config)
    except (ValueError, errors.ClientError) as error:
        if ".enum." in str(error):
            advice = "Literal 안의 None은 SDK가 보내지 못합니다. Literal[...] | None처럼 밖에 적으세요."
            fail(advice, {"오류": error}, id="none-inside-literal")
        advice = "response_schema로 보낼 수 없는 클래스입니다. gt와 lt 대신 ge와 le를 쓰고, 표에 없는 설정은 빼세요."
        fail(advice, {"오류": error}, id="schema-not-sendable")
    return dict(requests[0].body["generationConfig"]["responseSchema"]["properties"])


def _read(schema: type[BaseModel], given: Json) -> Json | ValidationError:
    with trying({"입력": given}), explaining(_SLIPS, {"입력": given}):
        try:
            read = schema.model_validate_json(json.dumps(given))
        except ValidationError as error:
            return error
        if any(isinstance(value, Exception) for _, value in read):
            fail("오류를 return하면 그것이 필드에 저장됩니다. raise로 내세요.", {"입력": given}, id="error-returned")
        return read.model_dump(mode="json")


def _gives(schema: Any, sample: Json, name: str, value: object, expected: object, mistake: Mistake) -> None:
    read = _read(schema, sample | {name: value})
    if isinstance(read, ValidationError) or read[name] != expected:
        actual = "거절" if isinstance(read, ValidationError) else repr(read[name])
        fail(mistake.advice, {name: repr(value), "기대한 값": repr(expected), "실제": actual}, id=mistake.id)


def _refuses(schema: Any, given: Json, mistake: Mistake) -> None:
    if not isinstance(read := _read(schema, given), ValidationError):
        fail(mistake.advice, {"거절해야 할 입력": given, "읽은 값": read}, id=mistake.id)
