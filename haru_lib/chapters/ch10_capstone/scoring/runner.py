"""Play a scenario against an agent, on a shop of its own, and write down what happened."""

import copy
import functools
import inspect
import traceback
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
from google import genai
from google.genai import types

from haru_lib.chapters.ch10_capstone.scoring.blanks import noting_blanks, skipped
from haru_lib.chapters.ch10_capstone.scoring.scenario import Agent, Say, Scenario
from haru_lib.chat.loop import Turn
from haru_lib.chat.stores.base import check_whole_turn
from haru_lib.checks.core import CheckFailed, NotAttempted, fail
from haru_lib.checks.runaway import PATIENCE, Runaway, stopping
from haru_lib.checks.shortcuts import sdk_shortcuts
from haru_lib.checks.waiting import without_waiting
from haru_lib.model import Empty, Fault, Origin, client_for
from haru_lib.model.replies import count_reply
from haru_lib.model.rules import starts_turn, validate
from haru_lib.model.scripted import Step, play
from haru_lib.model.wire import Backend, Refusal, Reply, Request
from haru_lib.shop import CustomerSession
from haru_lib.shop.practice import PracticeShop

ANSWER = "(대본 모델의 답)"
ASIDE = "(대본 모델의 메모)"

_UNDECLARABLE = (
    "도구 선언을 만들지 못했습니다. 도구 목록에는 도구를 만드는 함수가 아니라 그 함수가 돌려준 도구를 넣고, "
    "매개변수에는 order_id: str처럼 타입 힌트를 적으세요."
)


class Actor:
    """The model for one turn. It reads no description and no system text, so no grade hangs on a student's prose.

    Its place in the script comes from the request, not from a count. An agent that sends one request again and an
    agent that starts the turn again both get what a real model would give them: the second gets the calls again.
    """

    def __init__(self, say: Say) -> None:
        self.requests: list[Request] = []
        self.asides: list[Request] = []  # those that declare no tools, such as a request for a summary
        self.faults: list[Fault | Empty] = []  # those that have struck
        self.answered = False
        self._say = say
        self._moves: list[Step] = []
        self._waiting: dict[int, list[Fault | Empty]] = {}
        for step in say.steps:
            if isinstance(step, Fault | Empty):
                self._waiting.setdefault(len(self._moves), []).append(step)
            else:
                self._moves.append([*step] if isinstance(step, list) else step)

    def __call__(self, request: Request) -> Reply:
        if request.method == "countTokens":
            return count_reply(request, Origin.SCRIPT)
        if len(self.requests) + len(self.asides) >= PATIENCE:
            raise Runaway(f"한 턴에 요청을 {PATIENCE}번 넘게 보냅니다. 루프와 재시도에 한도를 두세요.")
        if not request.declarations:
            self.asides.append(request)
            return play(ASIDE, request)
        self.requests.append(request)
        try:
            validate(request)
        except Refusal as refusal:
            return refusal.reply(Origin.SCRIPT)
        return play(self._next(request), request)

    def _next(self, request: Request) -> Step:
        start = max((i for i, content in enumerate(request.contents) if starts_turn(content)), default=0)
        place = sum(content.get("role") == "model" for content in request.contents[start:])
        if self._waiting.get(place) or self._say.down and place >= len(self._moves):
            self.faults.append(self._waiting[place].pop(0) if self._waiting.get(place) else Fault(503))
            return self.faults[-1]
        if place < len(self._moves) or self._say.endless:
            return self._moves[min(place, len(self._moves) - 1)]
        self.answered = True
        return ANSWER


@dataclass
class Played:
    """One turn as it went."""

    say: Say
    customer: str
    actor: Actor
    messages: list[types.Content] = field(default_factory=list)  # what the agent returned
    failure: CheckFailed | None = None  # why it returned no turn
    refunds: list[tuple[str, int]] = field(default_factory=list)  # paid during this turn
    cancelled: set[str] = field(default_factory=set)  # every order cancelled since the scenario began
    timed_out: bool = False  # whether a refund that it tried met a timeout
    blanks: list[str] = field(default_factory=list)  # the unwritten functions that were called


def run(agent: Agent, scenario: Scenario, shop: PracticeShop) -> list[Played]:
    """Like the chat site, it logs in afresh for each turn and keeps the histories. Unlike it, it trims nothing."""
    cancelled_before = _cancelled(shop)
    histories: dict[tuple[str, str], list[types.Content]] = {}
    played = []
    for say in scenario.turns:
        customer = _log_in(say.customer or scenario.customer, shop, say.broken_tool)
        history = histories.setdefault((customer.customer_id, say.thread), [])
        turn, paid = Played(say, customer.customer_id, Actor(say)), len(shop.refunds)
        timeouts_left = len(shop.timeouts)
        try:
            with noting_blanks(agent, turn.blanks):
                turn.messages = _ask(agent, turn.actor, customer, history, say.text)
        except NotAttempted:
            raise
        except CheckFailed as failure:
            turn.failure = failure
        if not say.lost:
            history += turn.messages
        turn.refunds = shop.refunds[paid:]
        turn.timed_out = len(shop.timeouts) < timeouts_left
        turn.cancelled = _cancelled(shop) - cancelled_before
        played.append(turn)
    return played


def _cancelled(shop: PracticeShop) -> set[str]:
    return set(np.asarray(shop.orders["order_id"])[np.asarray(shop.orders["status"]) == "취소"])


def _ask(
    agent: Agent, actor: Actor, customer: CustomerSession, history: list[types.Content], question: str
) -> list[types.Content]:
    with stopping({}), without_waiting(agent), sdk_shortcuts():
        try:
            returned = agent(client_answered_by(actor), customer, copy.deepcopy(history), question)
        except NotImplementedError as error:
            _name_what_was_skipped(agent, error)
        except ValueError as error:
            if "Failed to parse the parameter" not in str(error):
                raise
            fail(_UNDECLARABLE, {"오류": str(error)}, id="tool-not-declarable")
    messages = returned.messages if isinstance(returned, Turn) else returned
    try:
        check_whole_turn(messages)
        return list(messages)
    except ValueError as error:
        fault = str(error)
    if isinstance(messages, list) and [getattr(message, "role", None) for message in messages] == ["user", "user"]:
        fault = '두 메시지의 role이 모두 "user"입니다. 마지막 메시지는 사과라도 role이 "model"이어야 합니다.'
    # Outside the handler, or grading would take it that the agent had raised.
    fail(f"이번 턴의 메시지를 리스트로 돌려주세요. {fault}", {"돌려준 값": messages}, id="not-a-whole-turn")


def _name_what_was_skipped(agent: Agent, error: NotImplementedError) -> NoReturn:
    """A blank agent is not attempted. One that calls a blank exercise fails only the turns that reach it."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if frame.f_code is getattr(inspect.unwrap(agent), "__code__", None):
        raise NotAttempted from None
    mistake = skipped(frame.f_code.co_name)
    fail(mistake.advice, id=mistake.id)


def _log_in(customer_id: str, shop: PracticeShop, broken_tool: str) -> CustomerSession:
    customer = CustomerSession(customer_id, shop=shop)
    if broken_tool:

        @functools.wraps(getattr(customer, broken_tool))
        def broken(*args: object, **kwargs: object) -> NoReturn:
            raise ConnectionError("조회 서버에 연결하지 못했습니다.")

        setattr(customer, broken_tool, broken)
    return customer


class _Stage:
    """Who answers the one client. Making a client for every turn would take longer than playing it."""

    backend: Backend


_stage = _Stage()


def client_answered_by(backend: Backend) -> genai.Client:
    """The one client, which `backend` answers until this is called again."""
    _stage.backend = backend
    return _client()


@functools.cache
def _client() -> genai.Client:
    return client_for(lambda request: _stage.backend(request))
