"""Checks that each thread is sent its own history."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from haru_lib.base.tally import Tally, counting
from haru_lib.chapters.ch03_multi_turn.stage import CARRIES_ON, LOOK_UP, earlier_questions, own_questions
from haru_lib.chat import ChatSession, is_turn_start
from haru_lib.chat.describe import describe, kind_of
from haru_lib.checks.core import (
    CheckFailed,
    Details,
    Function,
    Mistake,
    check,
    fail,
    has_failed,
    replay_client,
    requirement,
)
from haru_lib.checks.histories import Messages, make_history
from haru_lib.checks.repeats import MIXED_UP
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import ScriptedModel, capture
from haru_lib.model.scripted import Step

Events = Sequence[tuple[str, str]]  # a thread, and what the customer says in it
Parents = Mapping[str, str] | None  # which thread each branches from; None for a function without that parameter

_OWN_HISTORY = "대화 스레드마다 자기 이력만 보냅니다."
_NOTHING_LEFT_OUT = "요청에 도구와 앞선 턴의 메시지를 빠짐없이 싣습니다."
ANSWERS = "답의 글을 도착한 순서대로 돌려줍니다."
_FRESH_START = "새로 부르면 지난번의 흔적 없이 시작합니다."
_FORKS = "갈라져 나온 대화 스레드는 원래 이력에서 시작하고, 그 뒤로는 서로의 새 턴을 모릅니다."
_OWN_LIST = "객체마다 자기 이력을 가집니다."
_COPIES = "넘겨받은 리스트를 바꾸지 않습니다."
_SHORT_THREAD = 4  # turns; a fault that shows only in a longer thread is a slip, not the main mistake
_LONGEST_THREAD = 10  # turns, as the exercise promises
_numbers = count(1)


class _Run(NamedTuple):
    order: str
    tools_at: Sequence[int]
    parents: Parents


@check(_OWN_HISTORY)
def run_threads(function: Function, order: str, tools_at: Sequence[int] = (), *, parents: Parents = None) -> None:
    """`order` has a thread's letter for each question. The questions numbered in `tools_at` use a tool."""
    events, longest = _events_of(order), max(Counter(order).values(), default=0)
    ordinary, suffix = _OWN_HISTORY if order else ANSWERS, _suffix_for(function, parents)
    share, given = _NOTHING_LEFT_OUT if longest > _SHORT_THREAD else ordinary, _given(events, parents)
    if parents:
        _judge_forks(function, _Run(order, tools_at, parents), share, suffix)
    else:
        _judge(function, _Run(order, tools_at, parents), share, suffix)
    if events:
        with requirement(_FRESH_START):
            unforked: Parents = None if parents is None else {}
            _, [opening] = _run_events(function, events[-1:], unforked, ScriptedModel("답"), suffix)
            if len(opening) > 1:
                fail(
                    "앞선 호출의 이력이 남아 있습니다. 이력을 담는 딕셔너리는 함수 안에서 만드세요.",
                    given,
                    id="history-outlives-call",
                )


def _events_of(order: str) -> Events:
    return [(thread, f"{thread}의 질문 {number}") for number, thread in enumerate(order, 1)]


def _judge(function: Function, run: _Run, share: str, suffix: str) -> None:
    events = _events_of(run.order)
    answers, given = [f"답 {number}" for number in range(1, len(events) + 1)], _given(events, run.parents)
    with requirement(share):
        returned, openings = _run_events(function, events, run.parents, _model_answering(answers, run.tools_at), suffix)
        _own_turns(openings, events, run.parents or {}, run.tools_at, given)
        with requirement(ANSWERS):
            if returned != answers:
                advice = "답의 글을 events의 순서대로 리스트에 담아 돌려주세요."
                fail(advice, {**given, "돌려준 값": returned}, id="answer-not-returned")


def _judge_forks(function: Function, run: _Run, share: str, suffix: str) -> None:
    """A requirement that is met without the forks keeps its share, and the forks lose theirs."""
    with requirement(_FORKS):
        failures = _failures(function, run, share, suffix)
    if not failures:
        return
    anyway = {name for plain in _unforked(run) for name in _failures(function, plain, share, _suffix_for(function, {}))}
    for name, failure in failures.items():
        with requirement(name if name in anyway else _FORKS):
            raise failure


def _failures(function: Function, run: _Run, share: str, suffix: str) -> dict[str, BaseException]:
    """By requirement. None of them costs a share yet."""
    tally = Tally(forgiving=True)
    tally.reach("")  # a basic requirement that never fails, so that every failure is only noted
    with counting(tally):
        _judge(function, run, share, suffix)
    return {name: failure for name, failure in tally.failures.items() if failure}


def _unforked(run: _Run) -> Iterator[_Run]:
    """The same events with no forks, and then each fork's turns, inherited ones too, as a single thread."""
    yield run._replace(parents={})
    parents = run.parents or {}
    uses_tool: dict[str, list[bool]] = {}
    for number, thread in enumerate(run.order, 1):
        inherited = uses_tool[parents[thread]] if thread in parents else []
        uses_tool[thread] = [*uses_tool.get(thread, inherited), number in run.tools_at]
    for fork, turns in uses_tool.items():
        if fork in parents:
            yield _Run(fork * len(turns), [number for number, used in enumerate(turns, 1) if used], {})


def _suffix_for(function: Function, parents: Parents) -> str:
    """For the names of threads. A function that keeps them between calls gets new ones, so that it loses one share."""
    if parents is None:
        return ""
    suffix, first, second = f"-{next(_numbers)}", ScriptedModel("답"), ScriptedModel("답")
    with suppress(CheckFailed):
        for model in (first, second):
            _run_events(function, [("시험", "질문")], {}, model, suffix)
    return suffix if any(len(sent) > 1 for sent in second.sent) else ""


def _run_events(
    function: Function, events: Events, parents: Parents, model: ScriptedModel, suffix: str = ""
) -> tuple[object, list[Messages]]:
    """What the function returned, and the first request of each turn."""
    given = _given(events, parents)
    with stopping(given):
        returned = function(limited_client(model), *_arguments(events, parents, suffix))
    if returned and not model.requests:
        fail("받은 client로 요청을 보내세요. ChatSession에는 client=client를 건넵니다.", given, id="client-not-used")
    openings = [sent for sent in model.sent if is_turn_start(sent[-1])]
    if [describe(sent[-1]) for sent in openings] != [text for _, text in events]:
        fail("events의 말을 받은 순서대로 한 번씩 보내야 합니다.", given, id="question-not-sent")
    return returned, openings


def _given(events: Events, parents: Parents) -> Details:
    return {"events": events, "parents": parents} if parents else {"events": events}


def _arguments(events: Events, parents: Parents, suffix: str) -> list[object]:
    named = [(thread + suffix, text) for thread, text in events]
    if parents is None:
        return [named]
    return [named, {fork + suffix: parent + suffix for fork, parent in parents.items()}]


def _model_answering(answers: Sequence[str], tools_at: Sequence[int]) -> ScriptedModel:
    script: list[Step] = []
    for number, answer in enumerate(answers, 1):
        if number in tools_at:
            script.append(LOOK_UP)
        script.append(answer)
    return ScriptedModel(*script)


def _own_turns(
    openings: list[Messages], events: Events, parents: Mapping[str, str], tools_at: Sequence[int], given: Details
) -> None:
    """Each turn's first request must carry the earlier turns of its thread, whole, and no others."""
    said: dict[str, list[str]] = {}
    lengths = Counter[str]()
    for number, (sent, (thread, text)) in enumerate(zip(openings, events, strict=True), 1):
        seen = {**given, f"{number}번째 말의 요청": sent}
        if thread in parents and thread not in said:
            said[thread], lengths[thread] = list(said[parents[thread]]), lengths[parents[thread]]
            _inherited(sent, said[thread], seen)
        if thread in {*parents, *parents.values()} and not _has_parted(sent, said.get(thread, []), seen):
            return  # later turns would fail for the same slip
        own_questions(sent, said.setdefault(thread, []), seen)
        with requirement(_NOTHING_LEFT_OUT):
            if len(sent) - 1 != lengths[thread]:
                fail("앞선 턴은 도구 호출, 도구 결과, 답까지 모두 남겨야 합니다.", seen, id="tool-messages-lost")
        said[thread].append(text)
        lengths[thread] += 4 if number in tools_at else 2


def _inherited(sent: Messages, expected: list[str], seen: Details) -> None:
    if any(len(text) == 1 for text in earlier_questions(sent)):  # list("P"), which the SDK takes for a question
        fail(
            "이력 대신 대화 스레드의 이름을 복사했습니다. parents의 값은 이름이니, 그 이름으로 이력을 찾으세요.",
            seen,
            id="name-taken-for-history",
        )
    carried = earlier_questions(sent)
    if 0 < len(carried) < len(expected) and carried == expected[-len(carried) :]:
        fail("갈라져 나온 대화 스레드에 원래 이력의 앞쪽 턴이 없습니다. 모두 복사하세요.", seen, id="history-cut")
    if set(expected) - set(carried):
        fail(
            "갈라져 나온 대화 스레드는 첫 말이 도착한 때의 원래 이력에서 시작합니다. parents를 보세요.",
            seen,
            id="branch-lacks-history",
        )


def _has_parted(sent: Messages, expected: list[str], seen: Details) -> bool:
    strays = set(earlier_questions(sent)) - set(expected)
    advice = "갈라진 뒤의 말이 서로의 요청에 섞였습니다. 원래 이력은 첫 말이 도착할 때 한 번만, 복사해서 가져오세요."
    with requirement(_FORKS):
        if strays:
            fail(advice, seen, id="branch-shares-history")
    return not strays


@check(_NOTHING_LEFT_OUT)
def recorded_threads(function: Function, events: Events, *, parents: Parents = None) -> None:
    """Whatever is left out of a request misses the cassette, so this check shares that requirement."""
    client = replay_client("ps03_multi_turn")
    threads = {name: ChatSession(name, client=client, verbose=False) for name, _ in events}
    expected = []
    for name, text in events:
        if parents and name in parents and not threads[name].history:
            threads[name].history = list(threads[parents[name]].history)
        expected.append(threads[name].send(text))
    arguments = _arguments(events, parents, _suffix_for(function, parents))
    with capture() as sent:
        answers = function(client, *arguments)
    advice, seen = "녹음된 대화와 답이나 요청의 수가 다릅니다.", {"기대한 답": expected, "실제 답": answers}
    if len(sent) != sum(len(turn.requests) for thread in threads.values() for turn in thread.usage):
        fail(advice, seen, id="replay-differs")
    with requirement(ANSWERS):
        if answers != expected:
            fail(advice, seen, id="replay-differs")


@check(_OWN_LIST)
def separate_threads(thread_class: Function, opening: str | None, answers: bool = False) -> None:
    """Two objects are made from one list of this shape, or with None from no list.

    With `answers`, `send` must also return the answer.
    """
    with requirement(_OWN_LIST if opening is None else CARRIES_ON):
        _separate_threads(thread_class, opening, answers)


def _separate_threads(thread_class: Function, opening: str | None, answers: bool) -> None:
    model = ScriptedModel("답", repeat=True)
    client, original, shared = limited_client(model), make_history(opening or ""), make_history(opening or "")
    arguments = [] if opening is None else [shared]
    given = {"만든 방법": "Thread(client) 두 번" if opening is None else "같은 리스트로 Thread(client, history) 두 번"}
    with stopping(given):
        first, second = thread_class(client, *arguments), thread_class(client, *arguments)
        returned = [first.send("첫째의 질문"), second.send("둘째의 질문"), first.send("첫째의 다음 질문")]
    with requirement(_COPIES):
        if shared != original:
            fail(
                "넘겨받은 리스트가 바뀌었습니다. 그대로 쓰지 말고 복사하세요.",
                {**given, "넘긴 리스트": shared},
                id="given-list-not-copied" if original else "input-mutated",
            )
    sent = model.sent
    if len(sent) != 3:
        fail("send는 한 번에 한 턴을 돌려야 합니다.", given, id="turn-not-run-once")
    if any(messages[: len(original)] != original for messages in sent):
        mistake = "given-history-ignored" if len(sent[0]) == 1 else "given-history-cut"
        fail("넘겨받은 이력에서 대화를 이어 가야 합니다.", {**given, "첫 요청": sent[0]}, id=mistake)
    if shared == original:  # or they mix for that reason, which has been judged
        _kept_apart(sent, len(original), given)
    with requirement(CARRIES_ON):
        if answers and returned != ["답"] * 3:
            fail("send는 답의 글을 돌려주어야 합니다.", {**given, "돌려준 값": returned[0]}, id="answer-not-returned")


def _kept_apart(sent: list[Messages], inherited: int, given: Details) -> None:
    if len(sent[1]) > inherited + 1:
        fail(
            "두 객체가 리스트 하나를 같이 씁니다. 객체마다 새로 만드세요.",
            {**given, "둘째의 요청": sent[1]},
            id="threads-mixed",
        )
    own_questions(sent[2][inherited:], ["첫째의 질문"], {**given, "첫째의 다음 요청": sent[2]})


@check(CARRIES_ON)
def keeps_whole_turns(thread_class: Function) -> None:
    model, given = ScriptedModel(LOOK_UP, "답", "다음 답"), {"첫 턴": "도구를 한 번 씁니다."}
    with stopping(given):
        thread = thread_class(limited_client(model), [])
        thread.send("질문")
        thread.send("다음 질문")
    if not {"call", "result"} <= set(map(kind_of, model.sent[-1])):
        advice = "앞선 턴은 도구 호출, 도구 결과, 답까지 모두 남겨야 합니다."
        fail(advice, {"둘째 턴의 요청": model.sent[-1]}, id="tool-messages-lost")
    if not all(request.declarations for request in model.requests):
        fail("요청에 도구가 없습니다. run_turn에 지금처럼 TOOLS를 건네세요.", id="tools-not-declared")


@check(CARRIES_ON)
def keeps_every_turn(thread_class: Function) -> None:
    """The third request holds two turns, whether their words differ or not."""
    forgot = Mistake("earlier-turns-not-sent", "바로 앞 턴만이 아니라 앞선 턴을 모두 요청에 실어야 합니다.")
    for numbers, mistake in [("123", forgot), ("111", MIXED_UP)]:
        model, questions = ScriptedModel(*[f"답 {number}" for number in numbers]), [f"질문 {n}" for n in numbers]
        with stopping({"고객의 말": questions}):
            thread = thread_class(limited_client(model), [])
            for question in questions:
                thread.send(question)
        if earlier_questions(model.sent[-1])[-2:] != questions[:2]:
            fail(mistake.advice, {"고객의 말": questions, "마지막 요청": model.sent[-1]}, id=mistake.id)


@check(CARRIES_ON)
def keeps_own_client(thread_class: Function) -> None:
    models, given = [ScriptedModel("답"), ScriptedModel("답")], {"만든 방법": "서로 다른 client로 두 번"}
    with stopping(given):
        first, _ = [thread_class(limited_client(model), []) for model in models]
        first.send("질문")
    if models[1].requests:
        fail("다른 객체의 client로 보냈습니다. 받은 client는 self에 두세요.", given, id="client-shared")


@check(ANSWERS)
def answers_repeats(function: Function, events: Events) -> None:
    """`events` holds the same words in the same thread more than once. Different words must give as many messages."""
    different = [(thread, f"질문 {number}") for number, (thread, _) in enumerate(events)]
    replies = [f"답 {number}" for number in range(len(events))]
    varied, alike = ScriptedModel(*replies), ScriptedModel("답", repeat=True)
    usual = _run_events(function, different, {}, varied, _suffix_for(function, {}))
    returned, openings = _run_events(function, events, {}, alike, _suffix_for(function, {}))
    if _sizes(returned, openings) != _sizes(*usual):
        fail(MIXED_UP.advice, {"events": events, "마지막 요청": openings[-1], "돌려준 값": returned}, id=MIXED_UP.id)
    if usual[0] != replies:  # wrong on different words too, which another check tells
        return
    returned, _ = _run_events(function, events, {}, ScriptedModel(*replies), _suffix_for(function, {}))
    if returned != replies:
        advice = "같은 말에도 답은 그때마다 다를 수 있습니다. 답은 턴마다 차례로 리스트에 덧붙이세요."
        fail(advice, {"events": events, "모델의 답": replies, "돌려준 값": returned}, id=MIXED_UP.id)


@check(_FRESH_START)
def keeps_parents(function: Function) -> None:
    if has_failed():
        return
    events, parents = [("갈래 1", "질문 1"), ("갈래 2", "질문 2")], {"갈래 2": "갈래 1"}
    given, handed = _given(events, parents), dict(parents)
    with stopping(given):
        function(limited_client(ScriptedModel("답", repeat=True)), list(events), handed)
    if handed != parents:
        advice = "받은 parents가 바뀌었습니다. 다음에 부를 때도 쓰니 빼거나 넣지 말고 읽기만 하세요."
        fail(advice, {**given, "부른 뒤의 parents": handed}, id="input-mutated")


def sends_longest_thread(function: Function, thread: str, rounds: int) -> None:
    """As many turns as a thread may have, each with `rounds` calls in a row. The last is in a fork."""
    if has_failed():
        return
    events = [(thread, f"질문 {number}") for number in range(1, _LONGEST_THREAD)]
    events.append((f"{thread}의 새 창", "이어 가는 질문"))
    turn: list[Step] = [*[LOOK_UP] * rounds, "답"]
    model = ScriptedModel(*turn * len(events))
    with suppress(CheckFailed):  # a history that is cut mid-turn is refused, and the request shows why
        _run_events(function, events, {events[-1][0]: thread}, model)
    sizes = [len(sent) for sent in model.sent if is_turn_start(sent[-1])]
    due = [2 * len(turn) * earlier + 1 for earlier in range(len(sizes))]
    with requirement(_NOTHING_LEFT_OUT):
        if sum(sizes) < sum(due):
            given = {"대화": f"도구 호출이 {rounds}번씩 이어지는 {len(events)}턴. 마지막 턴은 갈라져 나온 창입니다."}
            seen = {**given, "턴마다 첫 요청의 메시지 수": sizes, "기대한 수": due}
            fail("이력이 길어도 자르지 말고 앞선 턴의 메시지를 모두 요청에 실으세요.", seen, id="history-cut")


def forks_from_empty_name(function: Function) -> None:
    """The name "" is false, and still a thread's. An answer may refuse it, as `ChatSession` does."""
    if has_failed():
        return
    events, parents = [("", "질문 1"), ("새 창", "질문 2")], {"새 창": ""}
    try:
        _, openings = _run_events(function, events, parents, ScriptedModel("답", repeat=True))
    except CheckFailed:
        return
    with requirement(_FORKS):
        if "질문 1" not in earlier_questions(openings[-1]):
            advice = '""도 대화 스레드의 이름입니다. 갈라져 나왔는지는 값의 참과 거짓이 아니라 in parents로 보세요.'
            seen = {**_given(events, parents), "2번째 말의 요청": openings[-1]}
            fail(advice, seen, id="empty-name-taken-for-missing")


def _sizes(returned: object, openings: list[Messages]) -> list[int]:
    return [len(value) for value in [returned, *openings] if isinstance(value, list)]
