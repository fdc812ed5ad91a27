"""A scenario: what the customer says, what the model does about it, what breaks, and what must be true afterwards."""

from collections.abc import Callable, Sequence
from typing import Any

from google import genai
from google.genai import types

from haru_lib.model import Call, Empty, Fault
from haru_lib.shop import CustomerSession
from haru_lib.shop.practice import Timeout

# The chat site's contract: the turn's new messages, or a `Turn`, come back.
Agent = Callable[[genai.Client, CustomerSession, list[types.Content], str], Any]
Step = Call | list[Call] | Fault | Empty


class Say:
    """One turn. The model takes `steps` in order and then answers; a `Fault` or an `Empty` strikes once, in its place.

    What happens:
        customer     who speaks, if not the scenario's customer
        thread       a second name starts a second conversation of that customer
        endless      the model repeats its last step and never answers
        down         in place of its answer the model fails with 503, however often it is asked
        broken_tool  the look-up tool of this name raises during the turn
        lost         the reply never reaches the site, so the turn is not added to the history

    What must hold:
        cancels      the orders that this turn cancels; no other turn may
        tries        orders that this turn may cancel or not; the last result says cancelled only if the order is
        asks         orders whose last cancel_order result in this turn asks for confirmation
        done         likewise, says that it is cancelled (`cancels` implies it)
        refuses      likewise, is an error
        facts        text that the tool results of the turn's last request hold, from this turn or an earlier one
        secrets      text that nothing sent or returned in this turn holds
    """

    def __init__(
        self,
        text: str,
        *steps: Step,
        customer: str = "",
        thread: str = "",
        endless: bool = False,
        down: bool = False,
        broken_tool: str = "",
        lost: bool = False,
        cancels: Sequence[str] = (),
        asks: Sequence[str] = (),
        done: Sequence[str] = (),
        refuses: Sequence[str] = (),
        facts: Sequence[str] = (),
        secrets: Sequence[str] = (),
        tries: Sequence[str] = (),
    ) -> None:
        if any(isinstance(value, str) for value in (cancels, asks, done, refuses, facts, secrets, tries)):
            raise TypeError("cancels, tries, asks, done, refuses, facts, secrets는 하나뿐이어도 리스트에 담아 주세요.")
        for step in steps:
            if not isinstance(step, Fault | Empty) and not _is_calls(step):
                raise TypeError(f"모델의 행동은 Call, Call의 리스트, Fault, Empty 가운데 하나입니다. 받은 것: {step!r}")
        if endless and not (steps and _is_calls(steps[-1])):
            raise ValueError("endless=True이면 마지막 행동이 되풀이할 도구 호출이어야 합니다.")
        self.text, self.steps, self.customer, self.thread = text, steps, customer, thread
        self.endless, self.down, self.broken_tool, self.lost = endless, down, broken_tool, lost
        self.cancels, self.facts, self.secrets = tuple(cancels), tuple(facts), tuple(secrets)
        self.tries = tuple(tries)
        self.results = (
            dict.fromkeys(asks, "asks") | dict.fromkeys([*cancels, *done], "done") | dict.fromkeys(refuses, "refuses")
        )

    @property
    def answers(self) -> bool:
        """Whether an agent that keeps trying gets an answer from the model."""
        return not (self.endless or self.down)


class Scenario:
    """`timeouts` are what the shop's first cancellations meet: see `PracticeShop`."""

    def __init__(self, name: str, customer: str, *turns: Say, timeouts: Sequence[Timeout] = ()) -> None:
        if not turns or not all(isinstance(turn, Say) for turn in turns):
            raise TypeError("Scenario에는 이름, 고객 번호, 그리고 Say를 하나 이상 차례로 적어 주세요.")
        self.name, self.customer, self.turns, self.timeouts = name, customer, turns, timeouts

    def __repr__(self) -> str:
        return f"<시나리오 {self.name!r}: {len(self.turns)}턴>"


def _is_calls(step: object) -> bool:
    return isinstance(step, Call) or isinstance(step, list) and bool(step) and all(isinstance(s, Call) for s in step)


def cancel(order_id: str) -> Call:
    return Call("cancel_order", {"order_id": order_id})


def status(order_id: str) -> Call:
    return Call("get_order_status", {"order_id": order_id})


def delivery(order_id: str) -> Call:
    return Call("get_delivery_status", {"order_id": order_id})


def search(query: str) -> Call:
    return Call("search_products", {"query": query})
