"""Checks about pass^k. A table has a row for each scenario, such as "OOX?": passed, passed, failed, not judged."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, product, zip_longest
from math import isclose, prod
from numbers import Real
from statistics import fmean
from typing import Any

from haru_lib.chapters.ch16_your_own_agent.rates import share_of_picks
from haru_lib.checks.core import Function, Mistake, check, explaining, fail, has_failed, requirement, share_for, trying
from haru_lib.checks.predictions import filled_in

Table = Mapping[str, str]

_OUTCOMES = {"O": True, "X": False, "?": None}
_OTHER = Mistake("wrong-pass-rate", "값이 다릅니다. 시나리오마다 k개를 골라 모두 통과인 비율을 구하고 평균을 내세요.")
_OVER_NONE = {
    "^TypeError: .*not supported between.*NoneType": Mistake(
        "unjudged-compared",
        "None은 크기를 견줄 수 없습니다. sorted(log)처럼 결과까지 정렬하거나 결과를 <, >로 견주는 곳을 보세요.",
    ),
    r"^TypeError: (unsupported operand|(int|float)\(\) argument).*NoneType": Mistake(
        "unjudged-crashes", "None은 수처럼 셈할 수 없습니다. 통과한 횟수는 count(True)로 세세요."
    ),
}

_EACH_APART = "시행 횟수나 결과가 어떻든 시나리오의 무게는 같습니다."
_REFUSES = "구할 수 없는 pass^k에만 ValueError를 냅니다."
_MOST_ROUNDING = 0.005 + 1e-9  # to two places
_LEFT_OUT = ("never-passed-left-out", "few-passes-left-out", "equal-rates-merged")  # slips that only some logs show


@check("여기서 확인한 예측이 맞았습니다.")
def pass_prediction(predictions: Any, agents: Mapping[str, Table], keys: Sequence[str]) -> None:
    """A key is an agent and a k, as in "가 pass^2"."""
    guesses = filled_in(predictions, keys)
    for key, predicted in predictions.items():  # also those that only a hidden test judges
        if not isinstance(predicted, Real) or not 0 <= float(predicted) <= 1:
            advice = "예측은 따옴표 없이 0과 1 사이의 수로 적으세요. 25%는 0.25나 1 / 4입니다."
            fail(advice, {key: repr(predicted)}, id="prediction-malformed")
    for key, predicted in guesses.items():
        agent, _, k = key.partition(" pass^")
        if not isclose(predicted, share_of_picks(_rows(agents[agent]), int(k)), abs_tol=0.01):
            rows = _rows(agents[agent])
            mistake = _diagnose(float(predicted), chain(_usual_slips(rows, int(k)), _omissions(rows, int(k))), 0.01)
            fail(mistake.advice, {f"{key}의 예측": predicted}, id=mistake.id)


@check("시나리오마다 구한 pass^k의 평균을 돌려줍니다.")
def pass_rates(function: Function, table: Table, expected: Mapping[int, float]) -> None:
    _compare(function, table, expected)


@check(_EACH_APART)
def uneven_trials(function: Function, table: Table, expected: Mapping[int, float]) -> None:
    advice = "시행 횟수 n은 시나리오마다 따로 세고, 평균은 시행 횟수와 상관없이 시나리오의 수로 나누세요."
    _compare(function, table, expected, Mistake("trial-counts-mixed", advice))


@check(_EACH_APART)
def similar_names(function: Function, table: Table, expected: Mapping[int, float]) -> None:
    advice = "대소문자나 빈칸만 달라도 다른 시나리오입니다. 이름은 받은 그대로 쓰세요."
    _compare(function, table, expected, Mistake("value-matched-loosely", advice))


@check("판정하지 못한 시행은 실패로 셉니다.")
def unjudged_trials(function: Function, table: Table, expected: Mapping[int, float]) -> None:
    if _may_cost_twice(table):
        return
    advice = "None은 빼지도 통과로 치지도 말고 실패로 세세요. 그러지 않으면 심판이 고장 날수록 점수가 오릅니다."
    _compare(function, table, expected, Mistake("unjudged-not-failed", advice))


@check(_REFUSES)
def bad_k_refused(function: Function, cases: Sequence[tuple[Table, int]]) -> None:
    for table, k in cases:
        if _may_cost_twice(table):
            continue
        given = {"log": log_of(table), "k": k}
        with trying(given):
            try:
                outcome = function(log_of(table), k)
            except ValueError:
                continue
            except ZeroDivisionError:
                outcome = "ZeroDivisionError"
        details = {**given, "기대한 것": "ValueError", "실제": outcome}
        if isinstance(outcome, ValueError) or outcome is ValueError:
            fail("오류를 return했습니다. 오류는 raise로 냅니다.", details, id="error-returned")
        if not table:
            fail("log가 비어 있으면 낼 점수가 없습니다. ValueError를 내세요.", details, id="empty-log-scored")
        if k < 1:
            fail("k가 1보다 작으면 ValueError를 내세요.", details, id="small-k-accepted")
        fail("시행이 k번보다 적은 시나리오가 하나라도 있으면 ValueError를 내세요.", details, id="too-few-trials-scored")


def any_log(function: Function) -> None:
    """Two scenarios of up to three trials, with every number of passes, and k from below its range to above it."""
    rows = ["O" * passes + "X" * (count - passes) for count in (1, 2, 3) for passes in range(count + 1)]
    tables = [{"조회": first, "변경": second[::-1]} for first, second in product(rows, repeat=2)]
    _scores_each(function, tables)
    bad_k_refused(function, [(table, k) for table in tables for k in (_fewest_trials(table) + 1, 0, -1)])


@check(_EACH_APART)
def _scores_each(function: Function, tables: Sequence[Table]) -> None:
    for table in tables:
        rates = {k: share_of_picks(_rows(table), k) for k in range(1, _fewest_trials(table) + 1)}
        _compare(function, table, {k: rate for k, rate in rates.items() if rate})  # a rate of 0 has its own case


def _may_cost_twice(table: Table) -> bool:
    """An answer that loses a scenario with no pass would fail on `table` too, whatever else it is meant to try."""
    return has_failed() and any("O" not in marks for marks in table.values())


def _fewest_trials(table: Table) -> int:
    return min(map(len, table.values()))


def log_of(table: Table) -> list[tuple[str, bool | None]]:
    """As an evaluation writes it: one round of every scenario after another."""
    rounds = zip_longest(*table.values())
    return [(name, _OUTCOMES[mark]) for marks in rounds for name, mark in zip(table, marks, strict=True) if mark]


def _rows(table: Table) -> list[list[bool]]:
    return [[mark == "O" for mark in marks] for marks in table.values()]


def _compare(function: Function, table: Table, expected: Mapping[int, float], likely: Mistake | None = None) -> None:
    for k, value in expected.items():
        if _is_refused_at_an_edge(function, table, k):
            continue
        given = {"log": log_of(table), "k": k}
        with trying(given), explaining(_OVER_NONE if "?" in "".join(table.values()) else {}, given):
            actual = function(log_of(table), k)
        details = {**given, "기대한 값": round(value, 6), "실제 값": repr(actual)}
        if not isinstance(actual, Real):
            fail("0과 1 사이의 수 하나를 return하세요.", details, id="rate-not-returned")
        is_near = isclose(actual, value, abs_tol=_MOST_ROUNDING) or isclose(actual, 100 * value)
        with requirement("0과 1 사이의 수를 반올림하지 않고 돌려줍니다."):
            if is_near and not isclose(actual, value, abs_tol=1e-9):
                fail("반올림하거나 100을 곱하지 말고 구한 값 그대로 돌려주세요.", details, id="rate-rescaled")
        if not is_near:
            rows = _rows(table)
            slips = chain(_omissions(rows, k), _usual_slips(rows, k), _coding_slips(rows, k))
            mistake = likely or _diagnose(float(actual), slips, 1e-9)
            with share_for(_EACH_APART if mistake.id in _LEFT_OUT else None):
                fail(mistake.advice, details, id=mistake.id)


def _is_refused_at_an_edge(function: Function, table: Table, k: int) -> bool:
    """A ValueError whose cause is known costs the share of `bad_k_refused`. Any other error is left to the caller."""
    try:
        function(log_of(table), k)
    except Exception as error:
        if not isinstance(error, ValueError):
            return False
        if mistake := _why_refused(function, table, k) or _wants_more_scenarios(function, table, k):
            with requirement(_REFUSES):
                fail(mistake.advice, {"log": log_of(table), "k": k, "오류": f"ValueError: {error}"}, id=mistake.id)
            return True
    return False


def _why_refused(function: Function, table: Table, k: int) -> Mistake | None:
    """A cause is named only if the function gives a rate once that cause is taken away."""
    judged = {name: marks.replace("?", "X") for name, marks in table.items()}
    if judged != table and _gives_a_rate(function, judged, k):
        return Mistake("unjudged-refused", "None은 오류가 아니라 실패한 시행입니다. 시행 횟수에도 넣으세요.")
    longer = {name: marks + marks[-1] for name, marks in table.items()}
    if k == 1 and _gives_a_rate(function, {name: marks * 3 for name, marks in table.items()}, 2):
        return Mistake("k-of-one-refused", "k가 1이면 구할 수 있습니다. 1보다 작을 때만 오류를 내세요.")
    if k in map(len, table.values()) and _gives_a_rate(function, longer, k):
        return Mistake("k-trials-refused", "시행이 꼭 k번이면 구할 수 있습니다. k번보다 적을 때만 오류를 내세요.")
    if not _gives_a_rate(function, {name: "O" * len(marks) for name, marks in table.items()}, k):
        return None
    if "O" not in "".join(table.values()):
        return Mistake("zero-rate-refused", "통과한 시행이 하나도 없으면 오류가 아니라 0입니다.")
    if any(marks.count("O") < k for marks in table.values()):
        advice = "통과가 k번보다 적은 시나리오는 오류가 아니라 0입니다. 오류는 시행 횟수가 모자랄 때 내세요."
        return Mistake("few-passes-refused", advice)
    return None


def _wants_more_scenarios(function: Function, table: Table, k: int) -> Mistake | None:
    copies = {f"{name} {number}": marks for number in range(k) for name, marks in table.items()}
    if len(table) < k and _gives_a_rate(function, copies, k):
        advice = "시나리오가 k개보다 적어도 구할 수 있습니다. k와 견줄 것은 시나리오마다의 시행 횟수입니다."
        return Mistake("scenarios-taken-for-trials", advice)
    return None


def _gives_a_rate(function: Function, table: Table, k: int) -> bool:
    with suppress(Exception):
        return isinstance(function(log_of(table), k), Real)
    return False


def _diagnose(actual: float, slips: Iterable[tuple[float, Mistake]], tolerance: float) -> Mistake:
    matches = (it for value, it in slips if isclose(actual, value, abs_tol=tolerance))
    return next(matches, _OTHER)


def _usual_slips(rows: list[list[bool]], k: int) -> Iterator[tuple[float, Mistake]]:
    """What each misconception would give."""
    pooled = [trial for row in rows for trial in row]
    advice = "한 번이라도 통과할 확률(pass@k)을 구했습니다. pass^k는 k번 모두 통과할 확률입니다."
    yield share_of_picks(rows, k, any), Mistake("pass-at-k-taken", advice)
    advice = "통과율을 k제곱했습니다. 그러면 같은 시행을 또 고르는 셈입니다. 서로 다른 k개를 고르세요."
    yield fmean(fmean(row) ** k for row in rows), Mistake("rate-raised-to-k", advice)
    advice = "시나리오를 한데 섞어 계산했습니다. 시나리오마다 따로 구한 다음 평균을 내세요."
    yield fmean(pooled) ** k, Mistake("scenarios-pooled", advice)
    yield share_of_picks([pooled], k), Mistake("scenarios-pooled", advice)
    advice = "k를 쓰지 않고 통과율만 구했습니다. 고른 k개가 모두 통과여야 합니다."
    yield fmean(pooled), Mistake("k-ignored", advice)
    advice = "앞의 k번만 보았습니다. k개를 고르는 모든 방법을 세세요."
    yield fmean(all(row[:k]) for row in rows), Mistake("first-k-only", advice)
    advice = "시나리오의 값을 더하기만 했습니다. 시나리오의 수로 나누세요."
    yield len(rows) * share_of_picks(rows, k), Mistake("sum-not-averaged", advice)
    advice = "시나리오의 값을 서로 곱했습니다. 더해서 시나리오의 수로 나누세요."
    yield prod(share_of_picks([row], k) for row in rows), Mistake("scenarios-multiplied", advice)


def _omissions(rows: list[list[bool]], k: int) -> Iterator[tuple[float, Mistake]]:
    """What leaving out a scenario of rate 0 would give. That can equal the sum, but a sum shows on an earlier log."""
    if passed_once := [row for row in rows if any(row)]:
        advice = "한 번도 통과하지 못한 시나리오를 빼고 평균을 냈습니다. 그 시나리오도 0으로 넣으세요."
        yield share_of_picks(passed_once, k), Mistake("never-passed-left-out", advice)
    if passed_k_times := [row for row in rows if sum(row) >= k]:
        advice = "통과가 k번보다 적은 시나리오를 빼고 평균을 냈습니다. 그 시나리오도 0으로 넣으세요."
        yield share_of_picks(passed_k_times, k), Mistake("few-passes-left-out", advice)


def _coding_slips(rows: list[list[bool]], k: int) -> Iterator[tuple[float, Mistake]]:
    """What each slip that only a program makes would give."""
    advice = '0이 나왔습니다. 통과를 빠짐없이 세는지 보세요. log의 결과는 "O"가 아니라 True이고, 나눗셈은 /입니다.'
    yield 0, Mistake("rate-is-zero", advice)
    advice = "시나리오 하나의 값만 돌려주었습니다. for 안에서는 값을 모으고, return은 for가 끝난 뒤에 하세요."
    for row in rows:
        yield share_of_picks([row], k), Mistake("one-scenario-only", advice)
    advice = "값이 같은 시나리오를 하나로 셌습니다. 집합은 같은 값을 하나만 남기니 리스트에 모으세요."
    distinct = {share_of_picks([row], k) for row in rows}
    for count in (len(distinct), len(rows)):
        yield sum(distinct) / count, Mistake("equal-rates-merged", advice)
    advice = "값의 합을 log의 길이로 나눴습니다. 시나리오의 수로 나누세요."
    yield len(rows) * share_of_picks(rows, k) / sum(map(len, rows)), Mistake("divided-by-trials", advice)
    if all(len(row) > k for row in rows):
        advice = "시나리오마다 첫 시행이 빠졌습니다. 처음 보는 이름이면 빈 리스트를 만든 다음 그 결과도 넣으세요."
        yield share_of_picks([row[1:] for row in rows], k), Mistake("first-trial-dropped", advice)
