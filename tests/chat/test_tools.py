"""A call's arguments are converted or refused before the tool runs, whatever kind of callable the tool is."""

import asyncio
import contextvars
import enum
import functools
import gc
import weakref
from datetime import date, datetime
from typing import Annotated, Literal, Protocol

import nbformat
import pytest
from google.genai import types
from pydantic import BaseModel, Field

from haru_lib import CustomerSession, ask
from haru_lib.base.kernel import kernel_in
from haru_lib.chat import run_tool, run_turn, tools
from haru_lib.model import Call, ScriptedModel

REFUSED = "BadArguments: 인자가 맞지 않아서 도구를 실행하지 않았습니다."


class Size(enum.Enum):
    SMALL = "S"


class Item(BaseModel):
    name: str
    count: int = 1


class Sized(Protocol):
    def size(self) -> int: ...


def run(tool, **arguments):
    return run_tool(types.FunctionCall(name=tools.name_of(tool), args=arguments), [tool]).function_response.response


def taking(annotation):
    def tool(value):
        got.append(value)

    got = []
    tool.__annotations__ = {"value": annotation}
    return tool, got


@pytest.mark.parametrize(
    ("annotation", "sent", "expected"),
    [
        (int, 2.0, 2),
        (int, "12", 12),
        (float, 2, 2.0),
        (str, 1203, "1203"),
        (str, 1203.0, "1203"),
        (bool, "false", False),
        (int | str, "007", "007"),
        (int | None, None, None),
        (list[str], [1.0, "a"], ["1", "a"]),
        (tuple[int, bool], ["1", True], (1, True)),
        (Literal[1, 2], 2.0, 2),
        (Size, "S", Size.SMALL),
        (date, "2026-07-11", date(2026, 7, 11)),
        (datetime, "2026-07-11", datetime(2026, 7, 11)),
        (Item, {"name": "우산", "count": 2.0}, Item(name="우산", count=2)),
        ("list[Item]", [{"name": "우산"}], [Item(name="우산")]),
        (list["Size"], ["S"], [Size.SMALL]),
        ("NotImportedHere", 2.0, 2.0),
        (Sized, "anything", "anything"),
    ],
)
def test_an_argument_becomes_what_its_annotation_says(annotation, sent, expected):
    tool, got = taking(annotation)
    assert run(tool, value=sent) == {"result": None}
    assert repr(got) == repr([expected])


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [
        (int, "많이"),
        (int, 2.5),
        (int, True),
        (int, None),
        (list[float], [1, True]),
        (float, "nan"),
        (str, {"a": 1}),
        (Size, "XL"),
        (date, "내일"),
        (datetime, 20260711),
        (datetime, "20260711"),
        (Item, {"count": 1}),
        (Item, {"name": "우산", "count": True}),
        (Annotated[int, Field(gt=0)], -1),
    ],
)
def test_an_argument_that_does_not_fit_is_refused_and_the_tool_is_not_run(annotation, sent):
    tool, got = taking(annotation)
    assert run(tool, value=sent)["error"].startswith(f"{REFUSED} value")
    assert got == []


def test_the_model_hears_every_problem_and_can_try_again():
    paid = []

    def pay(amount: int, day: date = date(2026, 7, 22), size: Size = Size.SMALL) -> None:
        paid.append((amount, day))

    model = ScriptedModel(Call("pay", {"amount": "많이", "day": "곧"}), Call("pay", {"amount": 3000.0}), "끝")
    run_turn(model.client, [], "결제", [pay])
    error = model.sent[1][-1].parts[0].function_response.response["error"]
    assert "amount: " in error and "'많이'" in error and "day: " in error
    assert model.requests[0].declarations[0]["parametersJsonSchema"]["properties"]["day"]["default"] == "2026-07-22"
    assert paid == [(3000, date(2026, 7, 22))]


def test_kinds_of_parameter():
    def tool(first: int, /, bare, color: str = None, *, limit: int = 5, **others: int):  # noqa: RUF013
        bare.append("changed")
        return repr((first, color, limit, others))

    sent = {"first": "1", "bare": [], "color": None, "json": 2.0}
    assert run(tool, **sent) == {"result": "(1, None, 5, {'json': 2})"}
    assert sent["bare"] == []
    assert run(tool, **sent, more="x")["error"].startswith(f"{REFUSED} more")
    assert run(tool, first=1)["error"].startswith("TypeError")


def test_a_missing_number_in_a_result_is_sent_as_null():
    assert run(lambda: {"price": float("nan")}) == {"result": {"price": None}}


def test_a_validation_error_in_the_body_is_the_tools_own_failure():
    def tool(name: str):
        return Item(name=name, count="많이")

    assert run(tool, name="우산")["error"].startswith("ValidationError")


def orders(customer_id: str, count: "int") -> str:
    """주문을 조회합니다."""
    return f"{customer_id} {count!r}"


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Desk:
    @logged
    def orders(self, count: "int") -> str:
        """주문을 조회합니다."""
        return orders("C007", count)

    @functools.wraps(orders, assigned=["__doc__"])
    async def later(self, count: int) -> str:
        await asyncio.sleep(0)
        return orders("C007", count)

    def __call__(self, count: "int") -> str:
        """주문을 조회합니다."""
        return orders("C007", count)


@pytest.mark.parametrize(
    ("tool", "name"),
    [
        (Desk().orders, "orders"),
        (Desk().later, "later"),
        (logged(Desk().later), "later"),
        (Desk(), "Desk"),
        (functools.partial(orders, "C007"), "orders"),
        (functools.partial(orders, customer_id="C007"), "orders"),
        (functools.update_wrapper(functools.partial(orders, "C007"), orders), "orders"),
        (functools.cache(Desk().orders), "orders"),
    ],
)
def test_any_callable_is_declared_checked_and_run(tool, name):
    model = ScriptedModel(Call(name, {"count": 2.0}), "끝")
    assert ask("질문", [tool], client=model.client) == "끝"
    (declared,) = model.requests[0].declarations
    assert (declared["name"], declared["description"]) == (name, "주문을 조회합니다.")
    assert declared["parametersJsonSchema"]["properties"] == {"count": {"type": "integer"}}
    assert model.sent[1][-1].parts[0].function_response.response == {"result": "C007 2"}


def test_the_model_cannot_replace_what_a_partial_has_fixed():
    mine = functools.partial(orders, customer_id="C007")
    assert run(mine, customer_id="C001", count=1)["error"].startswith(f"{REFUSED} customer_id")


def test_validators_are_shared_by_customers_and_keep_none_alive(monkeypatch):
    run(CustomerSession("C001").get_order_status, order_id="O001203")
    monkeypatch.setattr(tools, "validator_for", None)
    customer = CustomerSession("C007")
    assert run(customer.get_order_status, order_id=1.0) == {"result": customer.get_order_status("1")}
    monkeypatch.undo()

    def closure(order_id: str, customer=customer):
        return customer.name

    assert run(closure, order_id="O1") == {"result": customer.name}
    alive = weakref.ref(customer)
    del customer, closure
    gc.collect()
    assert alive() is None


def test_an_async_tool_under_a_running_loop_sees_the_callers_context_and_may_fail():
    who = contextvars.ContextVar("who")

    async def tool(fails: bool):
        await asyncio.sleep(0)
        if fails:
            raise KeyError("고장")
        return who.get()

    async def cell():
        who.set("C007")
        return run(tool, fails=False), run(tool, fails=True)

    assert asyncio.run(cell()) == ({"result": "C007"}, {"error": "KeyError: '고장'"})


@pytest.mark.slow
def test_an_async_tool_in_a_kernel(tmp_path):
    cell = nbformat.v4.new_code_cell("""
import asyncio
from haru_lib import ask

async def get_order_status(order_id: str) -> dict:
    '''주문 상태를 조회합니다.'''
    await asyncio.sleep(0.01)
    return {"status": "포장중"}

print(asyncio.get_running_loop().is_running(), ask("O001203 상태", [get_order_status]))
""")
    with kernel_in(tmp_path, {}) as kernel:
        kernel.run(cell)
    assert cell.outputs[0].text.startswith("True") and "포장중" in cell.outputs[0].text
