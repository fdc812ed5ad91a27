"""Turns on the simulator for widgets: no drag spends quota, and a turn that slider positions share is run once."""

from dataclasses import dataclass, field
from functools import cache, lru_cache

from google.genai import errors, types
from pydantic import TypeAdapter

from haru_lib.chat import SYSTEM, run_turn
from haru_lib.chat.loop import Turn
from haru_lib.chat.session import DEFAULT_CUSTOMER
from haru_lib.checks.shortcuts import sdk_shortcuts
from haru_lib.model import capture, simulator_client
from haru_lib.model.wire import Request
from haru_lib.shop import CustomerSession

Messages = list[types.Content]

simulator = cache(simulator_client)

_MESSAGES = TypeAdapter(Messages)


@dataclass(frozen=True)
class Played:
    turn: Turn
    requests: list[Request]


@dataclass(frozen=True)
class Refused:
    error: errors.ClientError
    requests: list[Request]


@dataclass(frozen=True)
class _History:
    """Messages as a key of a cache."""

    json: bytes
    messages: Messages = field(compare=False)


def play(history: Messages, question: str, system: str = SYSTEM) -> Played:
    """One turn of the default customer. A refusal is raised."""
    outcome = attempt(history, question, system)
    if isinstance(outcome, Refused):
        raise outcome.error
    return outcome


def attempt(history: Messages, question: str, system: str = SYSTEM) -> Played | Refused:
    """As `play`, for a widget that shows refusals too."""
    return _attempt(_History(_MESSAGES.dump_json(history, exclude_none=True), list(history)), question, system)


@lru_cache(maxsize=2048)  # the simulator is a pure function of the request
def _attempt(history: _History, question: str, system: str) -> Played | Refused:
    tools = CustomerSession(DEFAULT_CUSTOMER).tools()
    with capture() as requests, sdk_shortcuts():
        try:
            turn = run_turn(simulator(), history.messages, question, tools, system=system)
        except errors.ClientError as error:
            return Refused(error, requests)
    return Played(turn, requests)
