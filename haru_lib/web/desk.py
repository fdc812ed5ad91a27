"""One turn of one conversation: fetch, ask, put back."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from google import genai
from google.genai import types

from haru_lib.base.markdown import Draft, render
from haru_lib.chat import run_turn
from haru_lib.chat.describe import describe, describe_call
from haru_lib.chat.loop import Turn
from haru_lib.chat.stores import Store
from haru_lib.chat.stores.base import check_whole_turn
from haru_lib.model import Origin
from haru_lib.model.traffic import watch
from haru_lib.model.wire import RESTART
from haru_lib.shop import CustomerSession
from haru_lib.web.errors import Refused
from haru_lib.web.pool import Pool

Agent = Callable[[genai.Client, CustomerSession, list[types.Content], str], Sequence[types.Content] | Turn]
Json = dict[str, Any]
Emit = Callable[[str, Json], None]

MAX_RUNNING = 32
MAX_WAITING = 500

# Where the replies of this Python thread's turn came from, whichever agent asked for them.
_origins: ContextVar[list[Origin]] = ContextVar("origins")
watch(lambda _, origin: _origins.get([]).append(origin))


class Desk:
    """Runs each turn in a pool of Python threads, so a turn ends whole even when its browser has left."""

    def __init__(self, store: Store, client: genai.Client, agent: Agent | None, max_turns: int) -> None:
        self._store, self._client, self._agent, self._max_turns = store, client, agent, max_turns
        self._pool: Pool[Json] = Pool("haru-turn", MAX_RUNNING, MAX_WAITING)
        self._latest: WeakValueDictionary[tuple[str, str], Future[Json]] = WeakValueDictionary()

    def submit(self, session_id: str, customer: CustomerSession, question: str, emit: Emit | None) -> Future[Json]:
        """A second message to a busy thread is refused before it costs a request. Across workers the store decides.

        Only the event loop calls this, so nothing comes between the check and the claim.
        """
        key = (customer.customer_id, session_id)  # with the customer, so that a stranger cannot keep a thread busy
        earlier = self._latest.get(key)
        if earlier and not earlier.done():
            raise Refused(409, "앞의 메시지에 아직 답하고 있습니다. 답이 끝나면 다시 보내 주세요.")
        turn = self._pool.submit(lambda: self._reply(session_id, customer, question, emit))
        self._latest[key] = turn
        return turn

    def refuse_waiting(self, refusal: Refused) -> None:
        self._pool.refuse_waiting(refusal)

    def _reply(self, session_id: str, customer: CustomerSession, question: str, emit: Emit | None) -> Json:
        saved = self._store.load(session_id, customer.customer_id, last=self._max_turns)
        if emit:
            emit("start", {"turn": saved.total + 1})
        _origins.set([])
        messages = self._ask(customer, saved.for_sending(), question, emit)
        self._store.append(session_id, customer.customer_id, messages, after=saved.total)
        origins = list(dict.fromkeys(_origins.get()))
        answer = describe(messages[-1])
        return {
            "answer": answer,
            "answer_html": render(answer),
            "session_id": session_id,
            "customer_id": customer.customer_id,
            "turn": saved.total + 1,
            "tools": [part.function_call.name for part in _parts(messages) if part.function_call],
            "source": ", ".join(origin.label for origin in origins),
            "simulated": any(origin.simulated for origin in origins),
        }

    def _ask(
        self, customer: CustomerSession, history: list[types.Content], question: str, emit: Emit | None
    ) -> Sequence[types.Content]:
        on_part = partial(_announce, emit, Draft()) if emit else None
        if self._agent is None:
            return run_turn(self._client, history, question, customer.tools(), on_part=on_part).messages
        turn = self._agent(self._client, customer, history, question)
        messages = turn.messages if isinstance(turn, Turn) else turn
        try:
            check_whole_turn(messages)
        except ValueError as error:
            raise Refused(500, f"agent 함수가 돌려준 값을 저장할 수 없습니다. {error}") from None
        if on_part:  # such an agent cannot stream, so its steps are shown once it has finished
            for part in _parts(messages[1:]):
                on_part(part)
        return messages


def _parts(messages: Sequence[types.Content]) -> list[types.Part]:
    return [part for message in messages for part in message.parts or []]


def _announce(emit: Emit, draft: Draft, part: types.Part) -> None:
    if call := part.function_call:
        draft.clear()  # words before a call are not the answer
        emit("call", {"name": call.name, "text": describe_call(call)})
    elif result := part.function_response:
        response = result.response or {}
        failed = "error" in response or (isinstance(response.get("result"), dict) and "error" in response["result"])
        emit("result", {"name": result.name, "failed": failed})
    elif part.part_metadata == RESTART:
        draft.clear()
    elif part.text and not part.thought:
        emit("text", {"text": part.text, "html": draft.add(part.text)})
