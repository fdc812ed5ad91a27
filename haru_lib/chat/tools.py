"""Any Python callable as a tool: a function or a method, `async` or not, decorated, or a `functools.partial`."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from enum import Enum
from functools import partial
from inspect import Parameter
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

from anyio.from_thread import start_blocking_portal
from pydantic_core import to_jsonable_python

from haru_lib.chat.arguments import BadArguments, Validator, annotation_of, convert, validator_for

Tool = Callable[..., Any]

# By the function that was written with `def`. A bound method as the key would be a new one for each customer.
_validators: WeakKeyDictionary[Tool, dict[str, Validator | None]] = WeakKeyDictionary()


def name_of(tool: Tool) -> str:
    if hasattr(tool, "__name__"):
        return tool.__name__
    return name_of(tool.func) if isinstance(tool, partial) else type(tool).__name__


def call_tool(tool: Tool, arguments: Mapping[str, Any]) -> Any:
    """Check the arguments, run the tool, and wait for its result. Python itself refuses a missing or unknown name."""
    if fixed := sorted(_fixed_names(tool) & arguments.keys()):
        raise BadArguments([f"{name}: 모델이 정할 수 없는 인자입니다." for name in fixed])
    parameters = _parameters(tool)
    validators = {name: _validator(tool, parameters, name) for name in arguments}
    named = convert(deepcopy(arguments), validators)  # a copy, because the call stays in the history
    by_position = [name for name, parameter in parameters.items() if parameter.kind is Parameter.POSITIONAL_ONLY]
    positional = [named.pop(name) for name in takewhile(arguments.__contains__, by_position)]
    result = tool(*positional, **named)
    return _wait_for(result) if inspect.isawaitable(result) else result


def declarable(tool: Tool) -> Tool:
    """The tool itself if the SDK can declare it, else a plain function that looks and acts like it."""
    if not callable(tool) or _is_plain(tool):
        return tool

    def function(**arguments: Any) -> Any:
        return call_tool(tool, arguments)

    parameters = [_as_declared(parameter, _namespace(tool)) for parameter in _parameters(tool).values()]
    manuals = [layer.__doc__ for layer in _layers(tool) if layer.__doc__ not in (None, partial.__doc__)]
    function.__name__ = name_of(tool)
    function.__doc__ = manuals[0] if manuals else None
    function.__annotations__ = {}
    vars(function)["__signature__"] = inspect.Signature(parameters)
    return function


def _is_plain(tool: Tool) -> bool:
    """The SDK declares only functions and methods, and cannot send a default such as a date."""
    if not (inspect.isfunction(tool) or inspect.ismethod(tool)):
        return False
    defaults = [it.default for it in _parameters(tool).values() if it.default is not Parameter.empty]
    return all(isinstance(default, str | int | float | list | tuple | dict | Enum | None) for default in defaults)


def _as_declared(parameter: Parameter, namespace: dict[str, Any]) -> Parameter:
    if parameter.default is not Parameter.empty:
        parameter = parameter.replace(default=to_jsonable_python(parameter.default, serialize_unknown=True))
    return parameter.replace(annotation=annotation_of(parameter, namespace))


def _wait_for(result: Awaitable[Any]) -> Any:
    """On an event loop in another thread, because a Jupyter kernel's own is busy running this very cell."""

    async def wait() -> Any:
        return await result

    with start_blocking_portal() as portal:
        return portal.call(wait)


def _layers(tool: Tool) -> list[Tool]:
    """The tool and what it wraps, down to the function that has the annotations."""
    if isinstance(tool, partial):
        return [tool, *_layers(tool.func)]
    if inspect.ismethod(tool):
        return [tool, *_layers(tool.__func__)]
    if hasattr(tool, "__wrapped__"):
        return [tool, *_layers(tool.__wrapped__)]
    if inspect.isfunction(type(tool).__call__) and not inspect.isclass(tool):
        return [tool, *_layers(type(tool).__call__)]
    return [tool]


def _fixed_names(tool: Tool) -> set[str]:
    """With `partial(orders, customer_id="C007")`, Python would let the model name another customer."""
    return {name for layer in _layers(tool) if isinstance(layer, partial) for name in layer.keywords}


def _parameters(tool: Tool) -> dict[str, Parameter]:
    """Those that the model fills."""
    if isinstance(tool, partial):  # a bare one: after `update_wrapper` it would show the parameters that it has filled
        tool = partial(tool.func, *tool.args, **tool.keywords)
    fixed = _fixed_names(tool)
    return {name: parameter for name, parameter in inspect.signature(tool).parameters.items() if name not in fixed}


def _namespace(tool: Tool) -> dict[str, Any]:
    return getattr(_layers(tool)[-1], "__globals__", {})


def _validator(tool: Tool, parameters: Mapping[str, Parameter], name: str) -> Validator | None:
    """A name that is no parameter's goes to `**kwargs`, if the tool has that."""
    others = next((it for it in parameters.values() if it.kind is Parameter.VAR_KEYWORD), None)
    parameter = parameters.get(name, others)
    if parameter is None:
        return None
    known = _validators.setdefault(_layers(tool)[-1], {})
    if parameter.name not in known:
        known[parameter.name] = validator_for(parameter, _namespace(tool))
    return known[parameter.name]
