"""What the checks of chapter 5 put around a student's handler: a stand-in for the model, and requests that race."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Self

from google.genai import types

from haru_lib.chapters.ch05_web_sessions.visit import Moment, State, Visit
from haru_lib.chat import split_turns
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, Function, Mistake, explaining, fail, trying
from haru_lib.checks.histories import Messages, make_dialogue, make_history
from haru_lib.checks.order import is_reordered

ANSWERING = "답하는 중"
UNTRIMMED = "긴 대화도 자르지 않습니다."
STOPPED = "이때 나는 KeyboardInterrupt도 예외인데, except Exception에는 잡히지 않습니다."
_NOT_HELD = Mistake(
    "released-without-holding",
    "집지 않았거나 이미 푼 락을 풀었습니다. acquire와 409는 try 앞에 두고, release는 finally에서 한 번만 하세요.",
)


class ModelDown(ConnectionError):
    """What `think` raises when a check makes the model fail."""


class StopButton(KeyboardInterrupt):
    """A pretended interrupt, which a check can tell from a real one."""


class Think:
    """Stands in for the lesson's `think`, and remembers what it was given. With `parts`, those are its answer."""

    def __init__(self, meanwhile: Callable[[], None] = lambda: None, *, parts: Sequence[str] = ()) -> None:
        self.histories: list[Messages] = []
        self.customers: list[str | None] = []
        self._meanwhile, self._parts = meanwhile, parts

    def __call__(self, history: Messages, message: str, customer_id: str | None = None) -> Messages:
        self.histories.append(list(history))
        self.customers.append(customer_id)
        self._meanwhile()
        turn = turn_for(message)
        if self._parts:
            turn[-1] = _answer_in(self._parts)
        return turn


def answer_to(message: str) -> str:
    return f"{message}에 대한 답"


def turn_for(message: str) -> Messages:
    """With a tool call, so that the answer is not the second message."""
    question, answer = make_dialogue(message, answer_to(message))
    return [question, *make_history("c")[1:-1], answer]


def _answer_in(parts: Sequence[str]) -> types.Content:
    return types.Content(role="model", parts=[types.Part(text=text) for text in parts])


def asked_once(think: Think, given: Details) -> Messages:
    if len(think.histories) != 1:
        fail(
            "받은 think를 한 번만 불러야 합니다.",
            {**given, "부른 횟수": len(think.histories)},
            id="think-not-called-once",
        )
    return think.histories[0]


def returns(actual: object, expected: object, given: Details) -> None:
    if actual == expected:
        return
    seen = {**given, "기대한 값": expected, "실제 값": actual}
    value = _value_in(actual)
    if isinstance(value, types.Content):
        fail("메시지가 아니라 답의 글을 돌려주세요. 글은 describe로 얻습니다.", seen, id="message-taken-for-text")
    if value in [describe(message) for message in turn_for(_question_behind(expected))[:-1]]:
        advice = "답은 턴의 마지막 메시지([-1])입니다. 그 앞에는 질문, 도구 호출, 도구 결과가 있습니다."
        fail(advice, seen, id="answer-not-last-message")
    if isinstance(expected, int) and isinstance(actual, list | set | dict):
        fail("모은 것이 아니라 그 수를 돌려주세요. 수는 len으로 셉니다.", seen, id="list-taken-for-count")
    fail("돌려준 값이 문제에서 정한 것과 다릅니다.", seen, id="wrong-return-value")


def _value_in(result: object) -> object:
    """Without its status code, if it has one."""
    return result[-1] if isinstance(result, tuple) and result else result


def _question_behind(expected: object) -> str:
    return str(_value_in(expected)).removesuffix(answer_to(""))


def returns_whole_answer(actual: object, parts: Sequence[str], given: Details) -> None:
    expected = describe(_answer_in(parts))
    if actual != expected and isinstance(actual, str) and actual.split() == expected.split():
        advice = "답의 빈칸이나 줄바꿈이 달라졌습니다. strip 등으로 다듬지 말고 그대로 돌려주세요."
        fail(advice, {**given, "기대한 값": repr(expected), "실제 값": repr(actual)}, id="answer-tidied")
    if actual != expected:
        fail(
            "답의 글은 길거나 여러 조각일 수 있습니다. 마지막 메시지만 describe에 넣어 통째로 얻으세요.",
            {**given, "기대한 값": expected, "실제 값": actual},
            id="answer-cut",
        )


def turn_in_order(saved: object, expected: Messages, seen: Details) -> None:
    """Fails only if every message is there, in another order."""
    if isinstance(saved, list) and is_reordered(saved, expected):
        fail("이력의 순서가 다릅니다. 앞선 이력 뒤에 이번 턴을 그대로 덧붙이세요.", seen, id="order-lost")


def nothing_trimmed(think: Think, before: Messages, kept: Messages, given: Details) -> None:
    """`kept` is the history after one turn that began with `before`."""
    sent = asked_once(think, given)
    if len(sent) < len(before) or len(kept) < len(before + turn_for("질문")):
        fail(
            "이력을 잘랐습니다. 이 문제에서는 앞선 턴을 모두 think에 주고, 모두 threads에 남깁니다.",
            {**given, "think가 받은 메시지 수": len(sent), "남은 메시지 수": len(kept)},
            id="history-trimmed",
        )


def questions_in(history: Messages) -> list[str]:
    return [describe(turn[0]) for turn in split_turns(history)]


def status_and_value(value: object, given: Details) -> tuple[Any, Any]:
    if not isinstance(value, tuple | list) or len(value) != 2 or not isinstance(value[0], int):
        fail(
            "(상태 코드, 값)처럼 두 값을 돌려주세요. 상태 코드는 정수입니다.",
            {**given, "돌려준 값": value},
            id="wrong-return-shape",
        )
    return value[0], value[1]


class _Watched(dict[str, Messages]):
    """A `threads` that tells `at` when a history has been fetched, and when one is about to be put back."""

    def __init__(self, threads: Mapping[str, Messages], at: Callable[[str], None]) -> None:
        super().__init__(threads)
        self._at = at

    def _fetched(self, value: Any) -> Any:
        self._at("꺼낸 직후")
        return value

    def get(self, *args: Any) -> Any:
        return self._fetched(super().get(*args))

    def setdefault(self, *args: Any) -> Any:
        return self._fetched(super().setdefault(*args))

    def __getitem__(self, key: str) -> Any:
        return self._fetched(super().__getitem__(key))

    def __setitem__(self, key: str, value: Messages) -> None:
        self._at("넣기 직전")
        super().__setitem__(key, value)


class Stage:
    """A server's `threads` and `locks`, and the requests that a check sends it. Only one of them moves at a time."""

    def __init__(self, function: Function, shape: str, given: Details) -> None:
        self.visits: dict[str, Visit] = {}  # by message, as are the next
        self.thinks: dict[str, Think] = {}
        self.answered_two_at_once = False
        self._function, self._given = function, given
        self._threads = _Watched({"탭1": make_history(shape)} if shape else {}, self._reach)
        self._locks: dict[str, object] = {}
        self._answering: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for visit in self.visits.values():
            visit.abandon()

    @property
    def threads(self) -> dict[str, Messages]:
        return dict(self._threads.items())

    def send(self, message: str, tab: str = "탭1", until: Moment | None = None, think: Think | None = None) -> State:
        """Start a request, and let it run until it ends, waits, or is held at the moment `until`."""
        think = self.thinks[message] = think or Think(lambda: self._answer(tab))

        def work() -> Any:
            return self._function(self._threads, self._locks, tab, message, think)

        self.visits[message] = Visit(self._function, work, until)
        return self.visits[message].start()

    def open_with(self, message: str, until: Moment) -> bool:
        """Send the first request, which has nobody to wait for. False if it ended before the moment `until`."""
        state = self.send(message, until=until)
        if state == "waiting":
            self._deadlock()
        return state == "held"

    def resume(self, message: str, until: Moment | None = None) -> State:
        self.visits[message].go(until)
        return self.visits[message].settle()

    def results(self) -> dict[str, tuple[Any, Any]]:
        """Let every request run to its end."""
        for visit in self.visits.values():
            visit.go()
        results = {}
        for message, visit in self.visits.items():
            if not visit.finishes():
                self._deadlock()
            with trying(self._given), explaining({"release unlocked lock": _NOT_HELD}, self._given):
                results[message] = status_and_value(visit.outcome.result(), self._given)
        return results

    def _reach(self, moment: str) -> None:
        for visit in list(self.visits.values()):
            visit.reach(moment)

    def _answer(self, tab: str) -> None:
        if tab in self._answering:
            self.answered_two_at_once = True
        self._answering.append(tab)
        self._reach(ANSWERING)
        self._answering.remove(tab)

    def _deadlock(self) -> NoReturn:
        fail("요청이 끝나지 않습니다. 풀리지 않는 락을 기다리고 있지 않은지 보세요.", self._given, id="deadlock")
