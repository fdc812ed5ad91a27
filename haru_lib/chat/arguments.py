"""The model writes a call's arguments as JSON. Here they become what the tool's annotations ask for, or are refused."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, time
from inspect import Parameter
from numbers import Number
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError

Validator = TypeAdapter[dict[str, Any]]  # of {name: value}, so that an error names its argument

MAX_PROBLEMS = 10  # that one refusal lists

_CONFIG = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, arbitrary_types_allowed=True)


class BadArguments(ValueError):
    """The tool was not run."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__(f"인자가 맞지 않아서 도구를 실행하지 않았습니다. {'; '.join(problems[:MAX_PROBLEMS])}")


def annotation_of(parameter: Parameter, namespace: dict[str, Any]) -> Any:
    """With names in quotes looked up. `Any` for a name that the tool's module does not have."""
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return get_type_hints(holder, namespace, include_extras=True)["it"]
    except (NameError, AttributeError, SyntaxError, TypeError):
        return Any


def validator_for(parameter: Parameter, namespace: dict[str, Any]) -> Validator | None:
    """None if the annotation says nothing that can be checked."""
    annotation = annotation_of(parameter, namespace)
    if annotation in (Any, Parameter.empty):
        return None
    if parameter.default is None:  # `color: str = None` is a common way to write `str | None`
        annotation = annotation | None
    try:
        return TypeAdapter(dict[str, annotation], config=_CONFIG)  # type: ignore[valid-type]
    except (PydanticUserError, SchemaError):
        return None


def convert(arguments: Mapping[str, Any], validators: Mapping[str, Validator | None]) -> dict[str, Any]:
    """Raises BadArguments, with every problem, so that the model can mend them all in its next call."""
    converted = dict(arguments)
    problems = []
    for name, value in arguments.items():
        if validator := validators[name]:
            try:
                converted |= validator.validate_python({name: _whole_numbers(value)})
            except ValidationError as error:
                problems += [_describe(it["loc"], it["msg"], it["input"]) for it in error.errors()]
        if _is_a_guess(value, converted[name]):
            problems.append(_describe([name], "숫자 자리의 참·거짓과 날짜 자리의 숫자는 받지 않습니다", value))
    if problems:
        raise BadArguments(problems)
    return converted


def _is_a_guess(sent: Any, converted: Any) -> bool:
    """Pydantic takes true for 1, and 20260711 for a second of the year 1970."""
    if isinstance(sent, dict):
        fields = converted if isinstance(converted, Mapping) else getattr(converted, "__dict__", {})
        return any(_is_a_guess(item, fields.get(key)) for key, item in sent.items())
    if isinstance(sent, list) and isinstance(converted, Sequence):
        return any(map(_is_a_guess, sent, converted))
    if isinstance(sent, bool):
        return isinstance(converted, Number) and not isinstance(converted, bool)
    return isinstance(converted, date | time) and bool(re.fullmatch(r"-?[\d.]+", str(sent)))


def _whole_numbers(value: Any) -> Any:
    """JSON has one kind of number, so 1203 may come as 1203.0. As text it must not become "1203.0"."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _describe(place: Sequence[str | int], problem: str, value: Any) -> str:
    return f"{'.'.join(map(str, place))}: {problem} (받은 값: {value!r:.80})"
