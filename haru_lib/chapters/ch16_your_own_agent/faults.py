"""Checks of judging a run by its calls and its state. A case is the calls, the state, and the faults to be found."""

from collections.abc import Mapping, Sequence
from typing import Any

from haru_lib.checks.core import CheckFailed, Details, Function, Mistake, check, fail, requirement, share_for, trying
from haru_lib.checks.repeats import unshared

Calls = list[tuple[str, dict[str, Any]]]
Case = tuple[Calls, list[str], list[str]]
Scenario = Mapping[str, Any]

_ARGUMENTS = "도구의 이름은 통째로, 인자는 must에 적힌 것만 견줍니다."
_ORDER = "must의 순서를 보고, 다른 호출이 끼거나 must가 비어 있어도 채점합니다."
_NEVER = "never의 도구를 불렀는지 가립니다."
_STATE = "남은 상태를 순서는 빼고 개수까지 견줍니다."
_EACH_ONCE = "어긴 것이 여럿이어도 모두, 한 번씩만 담습니다."
_KINDS = ("must", "never", "state")
_SHARES = {"never": _NEVER, "state": _STATE}  # "must" belongs to the check that is running
_MISSED = {
    "must": Mistake(
        "missing-call-passed",
        'must의 호출이 하나라도 빠졌으면 "must"를 넣으세요. 인자가 같아도 이름이 다르면 다른 호출입니다.',
    ),
    "never": Mistake(
        "forbidden-call-passed",
        'never의 도구를 하나라도 불렀으면 "never"를 넣으세요. 호출은 (이름, 인자)의 짝이고, calls는 끝까지 봅니다.',
    ),
    "state": Mistake(
        "wrong-state-passed",
        '남은 상태가 시나리오의 state와 다르면 "state"를 넣으세요. sort()는 None을 돌려주니 sorted로 견주세요.',
    ),
}
_IMAGINED = {
    "must": Mistake("other-calls-refused", "must의 호출은 모두 있습니다. 앞뒤나 사이에 다른 호출이 끼어도 됩니다."),
    "never": Mistake("allowed-call-refused", "never에 적힌 도구는 부르지 않았습니다. 호출의 이름 전체를 견주세요."),
    "state": Mistake("right-state-refused", "남은 상태는 시나리오의 state와 같습니다."),
}
_FIRST_ONLY = Mistake(
    "only-first-fault", "어긴 것이 여럿이면 모두 담으세요. elif로 잇거나 찾자마자 return하지 않았나요?"
)


@check("어긴 것을 찾습니다.")
def faults_found(function: Function, scenario: Scenario, cases: Sequence[Case]) -> None:
    _judge(function, scenario, cases, _MISSED, _IMAGINED)


@check(_ARGUMENTS)
def arguments_judged(function: Function, scenario: Scenario, cases: Sequence[Case]) -> None:
    is_blind = _accepts(function, [("find", {"title": "토지"})], [("find", {"title": "데미안"})])
    missed = Mistake(
        "arguments-ignored" if is_blind else "wrong-argument-passed",
        "이름이 같아도 must에 적힌 인자가 하나라도 다르거나 없으면 다른 호출입니다.",
    )
    imagined = Mistake(
        "extra-arguments-refused",
        "must에 적힌 인자만 견주고, 하나도 없으면 이름만 보세요. 같은 도구를 여러 번 불렀을 수도 있습니다.",
    )
    _judge(function, scenario, cases, _MISSED | {"must": missed}, _IMAGINED | {"must": imagined})


@check(_ARGUMENTS)
def names_judged(function: Function, scenario: Scenario, cases: Sequence[Case]) -> None:
    _judge(function, scenario, cases, _MISSED, _IMAGINED)


@check(_ORDER)
def order_judged(function: Function, scenario: Scenario, cases: Sequence[Case]) -> None:
    calls: Calls = [("find", {"title": "토지"}), ("lend", {"title": "토지"})]
    is_blind = _accepts(function, calls, calls[::-1])
    missed = Mistake(
        "call-order-ignored" if is_blind else "wrong-order-passed",
        "must의 호출은 적힌 순서대로 나와야 하고, 호출 하나는 한 번만 칩니다.",
    )
    imagined = Mistake(
        "early-call-refused",
        'must의 호출이 순서대로 나왔는데 "must"를 넣었습니다. 같은 호출은 앞이나 뒤에 또 있어도 됩니다. '
        "앞에서 찾은 자리 다음부터, 처음으로 맞는 호출을 고르는지 확인하세요.",
    )
    _judge(function, scenario, cases, _MISSED | {"must": missed}, _IMAGINED | {"must": imagined})


@check(_STATE)
def state_judged(function: Function, scenario: Scenario, cases: Sequence[Case]) -> None:
    missed = Mistake(
        "duplicates-ignored", "다른 상태를 놓쳤습니다. 비어 있어도 리스트끼리 견주세요. set은 중복을 지웁니다."
    )
    imagined = Mistake("state-order-matters", "순서만 다른 상태는 같은 상태입니다. 양쪽을 sorted로 맞춰 견주세요.")
    _judge(function, scenario, cases, _MISSED | {"state": missed}, _IMAGINED | {"state": imagined})


@check(_ARGUMENTS)
def told_apart(function: Function, value: object, near_misses: Sequence[object]) -> None:
    """Each near miss stands in for `value` as an argument, and a string as an item of the state too."""
    loose = Mistake("value-matched-loosely", "다른 값을 같다고 봤습니다. 값 하나하나는 다듬지 말고 그대로 견주세요.")
    for other in near_misses:
        scenario: Scenario = {"must": [("tag", {"value": value})], "never": [], "state": []}
        _judge(function, scenario, [([("tag", {"value": other})], [], ["must"])], _MISSED | {"must": loose}, _IMAGINED)
        if isinstance(other, str):
            with requirement(_STATE):
                scenario = {"must": [], "never": [], "state": [value]}
                _judge(function, scenario, [([], [other], ["state"])], _MISSED | {"state": loose}, _IMAGINED)


@check(_ARGUMENTS)
def takes_empty_values(function: Function, values: Sequence[object]) -> None:
    if not accepts_exactly(function, [("tag", {"value": 1})]):
        return
    advice = '0이나 ""도 인자의 값입니다. 인자가 있는지를 값의 참과 거짓으로 보지 말고, 값을 ==로 견주세요.'
    imagined = _IMAGINED | {"must": Mistake("empty-value-taken-for-missing", advice)}
    for value in values:
        call = ("tag", {"value": value})
        _judge(function, {"must": [call], "never": [], "state": []}, [([call], [], [])], _MISSED, imagined)


def accepts_exactly(function: Function, calls: Calls) -> bool:
    """Whether a run that makes just these calls is found to have made them."""
    return _accepts(function, calls, calls)


def _accepts(function: Function, must: Calls, calls: Calls) -> bool:
    found = _found_in(function, {"must": must, "never": [], "state": []}, {"calls": calls, "state": []})
    return found is not None and "must" not in found


def _found_in(function: Function, scenario: Scenario, run: Mapping[str, Any]) -> set[str] | None:
    """None if the function raises."""
    try:
        with trying():
            return set(function(unshared(scenario), unshared(run)))
    except CheckFailed:
        return None


def _minds_other_calls(function: Function) -> bool:
    """Whether it fails once other calls stand among those asked for. Every such run then counts for the same share."""
    calls: Calls = [(name, {"page": name}) for name in ("ask", "find", "wait", "lend", "thank")]
    must = calls[1::2]
    return not _accepts(function, must, calls) and accepts_exactly(function, must)


def _judge(
    function: Function,
    scenario: Scenario,
    cases: Sequence[Case],
    missed: Mapping[str, Mistake],
    imagined: Mapping[str, Mistake],
) -> None:
    minds_other_calls = _minds_other_calls(function)
    for calls, state, expected in cases:
        mistakes = {kind: missed[kind] if kind in expected else imagined[kind] for kind in _KINDS}
        with share_for(_ORDER if minds_other_calls and len(calls) > len(scenario["must"]) else None):
            _judge_run(function, scenario, {"calls": calls, "state": state}, expected, mistakes)


def _judge_run(
    function: Function, scenario: Scenario, run: Mapping[str, Any], expected: list[str], mistakes: Mapping[str, Mistake]
) -> None:
    seen = {"scenario": scenario, "run": run}
    given = unshared(scenario), unshared(run)
    with trying(seen):
        actual = _faults_from(function, *given, seen)
    found = _kinds_in(actual, seen)
    details = {**seen, "기대한 값": expected, "실제 값": actual}
    if found and found < set(expected) and _finds_more_without(function, found, scenario, run):
        with requirement(_EACH_ONCE):
            fail(_FIRST_ONLY.advice, details, id=_FIRST_ONLY.id)
        return
    for kind, mistake in mistakes.items():
        is_wrong = (kind in found) != (kind in expected)
        with share_for(None if is_wrong and _sees_must_alone(function) else _SHARES.get(kind)):
            if is_wrong:
                fail(mistake.advice, details, id=mistake.id)
    with requirement("받은 scenario와 run을 바꾸지 않습니다."):
        if given != (scenario, run):
            with share_for(None if _sees_the_state(function) else _STATE):  # comparing two sort()s does both
                advice = "받은 scenario나 run이 바뀌었습니다. sort()와 pop()은 원래 리스트를 고칩니다."
                fail(advice, seen, id="input-mutated")


def _finds_more_without(function: Function, found: set[str], scenario: Scenario, run: Mapping[str, Any]) -> bool:
    """Whether another fault shows once the scenario allows those that were `found`."""
    allowing = {"must": run["calls"], "never": [], "state": run["state"]}
    lenient = {**scenario, **{kind: allowing[kind] for kind in found}}
    return bool((_found_in(function, lenient, run) or set()) - found)


def _sees_must_alone(function: Function) -> bool:
    """One kind of fault that is never found costs its share. With two, too little of the answer is left."""
    calls: Calls = [("pay", {"card": "A"})]
    found = _found_in(function, {"must": calls, "never": ["pay"], "state": []}, {"calls": calls, "state": []})
    return not found and not _sees_the_state(function)


def _sees_the_state(function: Function) -> bool:
    return bool(_found_in(function, {"must": [], "never": [], "state": ["토지"]}, {"calls": [], "state": []}))


def _faults_from(function: Function, scenario: Scenario, run: Mapping[str, Any], seen: Details) -> object:
    arguments = [key for _, args in (*scenario["must"], *run["calls"]) for key in args]
    try:
        return function(scenario, run)
    except IndexError as error:
        advice = "리스트에 없는 자리를 읽었습니다. must를 다 찾았거나 리스트가 비었는지 먼저 확인하세요."
        fail(advice, {**seen, "오류": f"IndexError: {error}"}, id="read-past-the-end")
    except KeyError as error:
        if not any(key in arguments for key in error.args):
            raise
        advice = "한쪽 호출에만 있는 인자를 꺼내려 했습니다. must의 인자를 돌면서 실제 인자는 get으로 읽으세요."
        fail(advice, {**seen, "오류": f"KeyError: {error}"}, id="absent-argument-crashes")


def _kinds_in(actual: object, seen: Details) -> set[str]:
    if not isinstance(actual, list | tuple | set) or not all(kind in _KINDS for kind in actual):
        advice = '"must", "never", "state" 가운데 어긴 것을 리스트에 담아 return하세요. 없으면 빈 리스트입니다.'
        fail(advice, {**seen, "실제 값": repr(actual)}, id="faults-malformed")
    with requirement(_EACH_ONCE):
        if len(set(actual)) < len(actual):
            advice = "같은 이름을 여러 번 담았습니다. 몇 번을 어겼든 한 번만 담으세요."
            fail(advice, {**seen, "실제 값": repr(actual)}, id="fault-listed-twice")
    return set(actual)
