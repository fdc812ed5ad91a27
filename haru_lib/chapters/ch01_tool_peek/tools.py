"""Checks of a student's tool, which is judged by its declaration and results alone."""

import ast
import inspect
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from numbers import Number

from haru_lib.base.tally import current_tally
from haru_lib.chapters.ch01_tool_peek.stage import (
    ANSWER,
    QUESTION,
)
from haru_lib.chat import ask
from haru_lib.checks.core import (
    Details,
    Function,
    Mistake,
    attempted,
    check,
    fail,
    requirement,
    share_for,
    trying,
)
from haru_lib.model import ScriptedModel
from haru_lib.model.wire import Json

_DECLARED = "모델이 읽을 도구 선언을 갖췄습니다."
_WORKS = "모델이 부를 수 있고, 보통의 인자에 맞는 결과를 돌려주는 도구입니다."
DEFAULTS = "타입 힌트가 문제와 같고, 생략할 수 있는 매개변수에만 기본값을 주었습니다."
_DESCRIBED = "독스트링에 도구의 쓰임과 매개변수의 뜻을 적었습니다."
RESULTS = "구한 값이 문제의 규칙에 맞습니다."
_ERRORS = "처리할 수 없는 인자에는 오류 결과를 만듭니다."
_RETURNS = "도구 결과를 print하지 않고 돌려줍니다."
_NOTHING = Mistake(
    "nothing-returned",
    "도구가 None을 돌려주었습니다. 어느 갈래로 가든 return에 닿아야 합니다. print한 것은 모델에 가지 않습니다.",
)
_IN_PART = Mistake(
    "name-matched-in-part",
    "일부만 같은 값을 있는 것으로 보았습니다. 문자열끼리의 in은 일부만 같아도 참입니다. 전체를 견주세요.",
)
_ANY_CASE = Mistake(
    "value-matched-loosely", "대소문자가 다른 값을 있는 것으로 보았습니다. 바꾸지 말고 받은 그대로 찾으세요."
)
_PADDED = Mistake(
    "value-matched-loosely", "앞뒤에 공백이 붙은 값을 있는 것으로 보았습니다. 떼지 말고 받은 그대로 찾으세요."
)
_SCHEMA_TYPES = {str: "string", int: "integer", bool: "boolean"}
# Words that stand beside a parameter's name in a docstring and do not say what it means.
_NO_MEANING = re.compile(r"\b(int|bool|str|optional|param|매개변수|인자)\b")
# What an editor writes into a docstring for its author to fill in.
_TEMPLATE = re.compile(r"_(description|summary|type)_(\W*([Dd]efaults to|by default) \S+)?|:r?type\b.*")


@check(_WORKS)
def working_tool(
    tool: Function,
    ordinary: Iterable[tuple[Json, Json]],
    about: str,
    required: Mapping[str, type],
    optional: Mapping[str, type],
) -> None:
    """`declaration` and the results of the `ordinary` cases in one requirement, since neither is of use alone."""
    _declared(tool, about, required, optional, _WORKS)
    with requirement(_DESCRIBED):
        _template_filled(inspect.getdoc(tool) or "", [*required, *optional])
    _ordinary_results(tool, ordinary)


@check("보통의 인자에 맞는 값을 구합니다.")
def mended_tool(
    tool: Function, ordinary: Iterable[tuple[Json, Json]], about: str, required: Mapping[str, type]
) -> None:
    """The starter prints the right values, so its hints, its docstring and its `return` are a share each."""
    _is_a_function(tool)
    names, manual = list(inspect.signature(tool).parameters), inspect.getdoc(tool) or ""
    _named(names, required, {"매개변수": names})
    with requirement("매개변수가 문제에서 정한 대로 도구 선언에 실립니다."):
        schema = _declare(tool).get("parametersJsonSchema", {})
        _typed(schema["properties"], required, {"모델이 받는 매개변수": schema["properties"]})
        _only_these_required(schema, required)
    with requirement(_DESCRIBED):
        _described(manual, about, required, {"모델이 받는 설명": manual})
        _template_filled(manual, required)
    current_tally().reach(_RETURNS)
    _ordinary_results(tool, ordinary)


def _ordinary_results(tool: Function, ordinary: Iterable[tuple[Json, Json]]) -> None:
    for arguments, expected in ordinary:
        _result(tool, arguments, expected)
        with requirement(RESULTS):
            _same_again(tool, arguments, expected)


def _same_again(tool: Function, arguments: Json, expected: Json) -> None:
    if (result := _result_of(tool, arguments)) != expected:
        fail(
            "같은 인자로 또 부르니 결과가 다릅니다. 조회하면서 pop이나 del로 데이터를 바꾸지 마세요. "
            "고친 뒤에는 데이터를 만드는 셀도 다시 실행하세요.",
            {"인자": arguments, "첫 결과": expected, "둘째 결과": repr(result)},
            id="lookup-changes-data",
        )


@check(_DECLARED)
def declaration(tool: Function, about: str, required: Mapping[str, type], optional: Mapping[str, type]) -> None:
    """`about` is a word that the docstring must hold. The mappings give each parameter's type."""
    _declared(tool, about, required, optional, _DECLARED)


def _declared(
    tool: Function, about: str, required: Mapping[str, type], optional: Mapping[str, type], main: str
) -> None:
    wanted, declared = {**required, **optional}, _declare(tool)
    schema = declared.get("parametersJsonSchema", {})
    manual, properties = declared.get("description", ""), schema.get("properties", {})
    seen = {"모델이 받는 설명": manual, "모델이 받는 매개변수": properties}
    _named(properties, wanted, seen)
    gets_text = any(it.get("type") == "string" and wanted[name] is not str for name, it in properties.items())
    with share_for(DEFAULTS if optional and not gets_text else None):  # text for a number breaks the model's call
        _typed(properties, wanted, seen)
    with requirement(DEFAULTS if optional else main):
        _only_these_required(schema, required)
    with requirement(_DESCRIBED):
        _described(manual, about, wanted, seen)


def _named(names: Collection[str], wanted: Collection[str], seen: Details) -> None:
    if set(names) != set(wanted):
        fail("매개변수의 이름이 문제와 다릅니다.", {**seen, "있어야 할 이름": list(wanted)}, id="wrong-parameter-names")


def _typed(properties: Json, wanted: Mapping[str, type], seen: Details) -> None:
    for name, kind in wanted.items():
        if properties[name].get("type") != _SCHEMA_TYPES[kind]:
            fail(
                "매개변수의 타입 힌트가 문제와 다릅니다.",
                {**seen, "있어야 할 힌트": f"{name}: {kind.__name__}"},
                id="wrong-type-hint",
            )


def _only_these_required(schema: Json, required: Collection[str]) -> None:
    if set(schema.get("required", [])) != set(required):
        fail(
            "생략할 수 있는 매개변수에만 기본값을 주세요.",
            {"생략할 수 없어야 하는 것": list(required)},
            id="wrong-parameters-optional",
        )


def _described(manual: str, about: str, wanted: Collection[str], seen: Details) -> None:
    if not manual:
        fail(
            "독스트링이 없습니다. # 주석이나 f를 붙인 글은 안 됩니다. def 바로 다음 줄에 따옴표 세 개로 쓰세요.",
            seen,
            id="docstring-missing",
        )
    if about not in manual:
        fail(
            "독스트링에 무엇을 알려 주는 도구인지 쓰세요.",
            {**seen, "들어가야 할 낱말": about},
            id="purpose-not-described",
        )
    if unexplained := _unexplained(manual, wanted):
        fail(
            "독스트링에 매개변수마다 '이름: 뜻'을 쓰세요. 이름이나 타입만으로는 뜻을 알 수 없습니다.",
            {**seen, "설명이 없는 매개변수": ", ".join(unexplained)},
            id="parameter-not-described",
        )


def _template_filled(manual: str, wanted: Collection[str]) -> None:
    if "_description_" in manual and (unexplained := _unexplained(_TEMPLATE.sub("", manual), wanted)):
        fail(
            "독스트링의 _description_은 편집기가 넣은 빈칸입니다. 그 자리에 매개변수의 뜻을 쓰세요.",
            {"모델이 받는 설명": manual, "설명이 없는 매개변수": ", ".join(unexplained)},
            id="parameter-not-described",
        )


def _unexplained(manual: str, names: Collection[str]) -> list[str]:
    entries = _entries(manual, names)
    return [name for name in names if not any(_explains(entry, name) for entry in entries)]


@check(RESULTS)
def results(tool: Function, cases: Iterable[tuple[Json, Json | None]]) -> None:
    """A case is the arguments and the result. None stands for an error result, however it is worded."""
    attempted(tool)
    for arguments, expected in cases:
        with requirement(_ERRORS if expected is None else RESULTS):
            _result(tool, arguments, expected)


@check(_ERRORS)
def whole_names(tool: Function, parameter: str, names: Sequence[str]) -> None:
    """`tool` knows `names`. A part of one, one with more around it, or one in another case is not among them."""
    attempted(tool)
    near = [""]
    for name in names:
        near += [name[:-1], name[1:], f"{name}2", f"X{name}", f"{name} {name}"]
    for text in near:
        _not_found(tool, {parameter: text}, _IN_PART)
    for name in names:
        _not_found(tool, {parameter: name.swapcase()}, _ANY_CASE)
        for text in (f" {name}", f"{name} ", f"{name}\n"):
            _not_found(tool, {parameter: text}, _PADDED)


def _not_found(tool: Function, arguments: Json, mistake: Mistake) -> None:
    given = {"인자": arguments}
    with trying(given):
        result = _result_of(tool, arguments)
    if isinstance(result, dict) and result and "error" not in result:
        fail(mistake.advice, {**given, "실제 결과": repr(result)}, id=mistake.id)
    _result(tool, arguments, None)


def _result_of(tool: Function, arguments: Json) -> object:
    """Where `return` has a share of its own, a printed result costs that share and is then judged as if returned."""
    result = tool(**arguments)
    if result is None and _RETURNS in current_tally().failures and (printed := _printed_by(tool, arguments)):
        with requirement(_RETURNS):
            fail(_NOTHING.advice, {"인자": arguments, "print한 것": printed}, id=_why_nothing(printed))
        return printed
    return result


def _why_nothing(printed: object) -> str:
    """To print only an error is a slip in one branch."""
    return "result-only-printed" if isinstance(printed, dict) and "error" not in printed else _NOTHING.id


def _printed_by(tool: Function, arguments: Json) -> object:
    with redirect_stdout(io.StringIO()) as output:
        tool(**arguments)
    try:
        return ast.literal_eval(output.getvalue())
    except (SyntaxError, ValueError):
        return None


def _result(tool: Function, arguments: Json, expected: Json | None) -> None:
    given = {"인자": arguments}
    with trying(given):
        result = _result_of(tool, arguments)
    seen = {**given, "기대한 결과": expected or '{"error": "이유"}', "실제 결과": repr(result)}
    if result is None:
        fail(_NOTHING.advice, seen, id=_why_nothing(_printed_by(tool, arguments)))
    if not isinstance(result, dict):
        fail("도구 결과는 딕셔너리로 돌려주세요. 키가 있어야 모델이 값의 뜻을 압니다.", seen, id="wrong-return-shape")
    if expected is None and result.get("error") and len(result) > 1:
        fail(
            '오류 결과에는 "error" 키 하나만 담으세요. 다른 키가 함께 들어 있습니다.', seen, id="error-with-other-keys"
        )
    if expected is None and not (set(result) == {"error"} and result["error"]):
        fail(
            '처리할 수 없는 인자에는 {"error": "이유"}를 돌려주세요. 이유는 비어 있으면 안 됩니다.',
            seen,
            id="error-result-missing",
        )
    if expected is not None:
        _same_result(result, expected, seen, _where_to_look(tool, arguments))


def _where_to_look(tool: Function, arguments: Json) -> str:
    """If the value is wrong."""
    parameters = inspect.signature(tool).parameters
    if len(arguments) < len(parameters):
        return "조건의 경계와, 생략한 인자의 기본값을 보세요."
    if len(parameters) > 1:
        return "규칙을 하나씩 적용해 보세요. 함께 적용될 규칙은 elif로 잇지 않습니다."
    return "받은 인자에 맞는 값인지 보세요."


def _same_result(result: Json, expected: Json, seen: Details, hint: str) -> None:
    if set(result) == {"error"}:
        fail("처리할 수 있는 인자에 error를 돌려주었습니다. 그 조건을 보세요.", seen, id="good-input-refused")
    if set(result) != set(expected):
        fail("도구 결과의 키가 문제와 다릅니다.", seen, id="wrong-result-keys")
    for key, value in expected.items():
        if _is_number(value) and not _is_number(result[key]):
            fail(
                '도구 결과의 값이 숫자가 아닙니다. "3000"은 문자열입니다. 따옴표나 단위 없이 3000처럼 담으세요.',
                {**seen, "값의 타입": type(result[key]).__name__},
                id="wrong-result-type",
            )
    if result != expected:
        fail(f"도구 결과의 값이 다릅니다. {hint}", seen, id="wrong-result-value")


def _is_number(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def _is_a_function(tool: Function) -> None:
    attempted(tool)
    if not inspect.isfunction(tool):
        fail("도구는 def로 만든 함수여야 합니다.", {"받은 것": repr(tool)}, id="tool-not-a-function")


def _declare(tool: Function) -> Json:
    """The declaration that the SDK sends for `tool`."""
    _is_a_function(tool)
    for name, parameter in inspect.signature(tool).parameters.items():
        if parameter.annotation is parameter.empty:
            fail(
                "타입 힌트가 없는 매개변수가 있어서 SDK가 도구 선언을 만들지 못합니다.",
                {"매개변수": name},
                id="type-hint-missing",
            )
    model = ScriptedModel(ANSWER)
    ask(QUESTION, [tool], client=model.client)
    return model.requests[0].declarations[0]


def _entries(manual: str, names: Iterable[str]) -> list[str]:
    """The docstring, cut before each line that starts on another subject, whose words explain nothing above it."""
    subjects = "|".join([*(rf"{name}\W*(?::|$)" for name in names), "Returns:"])
    return re.split(rf"\n\W*(?={subjects})", _NO_MEANING.sub("", manual))


def _explains(entry: str, name: str) -> bool:
    """Whether words follow the parameter's name, or lead up to it as in "금액(amount)" and "금액: amount"."""
    followed = rf"(?<![A-Za-z_]){name}(?![A-Za-z_])\W*\w"
    led_up_to = rf"(\w ?\(|[가-힣] ?[:=-]? ?)`?{name}(?![A-Za-z_])"
    return bool(re.search(followed, entry) or re.search(led_up_to, entry))
