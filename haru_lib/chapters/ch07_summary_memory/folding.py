"""Checks of a fold that loses nothing when it fails."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext

from google.genai import errors

from haru_lib.checks.core import Details, Function, Mistake, check, fail, requirement, share_for
from haru_lib.checks.histories import Messages, make_dialogue, make_turns
from haru_lib.checks.repeats import MIXED_UP, unshared
from haru_lib.checks.runaway import PATIENCE, Runaway, stopping
from haru_lib.checks.wrapping import REPLACED, unwrapped

_SURVIVES = "APIError가 나면 memory를 그대로 두고 False를 돌려줍니다."
_LETS_OUT = "다른 오류는 memory를 그대로 두고 내보냅니다."
_IDLES = "접을 턴이 없으면 write를 부르지 않습니다."
_USABLE = "비었거나 max_chars자보다 긴 요약만 받아들이지 않습니다."


@check("요약을 받으면 오래된 턴을 접습니다.")
def fold_safely(function: Function, shape: str, keep: int, max_chars: int, code: int) -> None:
    fault = _api_error(code)
    blank = Mistake(
        "blank-summary-accepted", "빈 요약을 받아들였습니다. None, 빈 문자열, 빈칸뿐인 글은 모두 실패입니다."
    )
    too_long = Mistake("long-summary-accepted", "max_chars보다 긴 요약을 받아들였습니다. 빈칸도 한 자입니다.")
    failures: list[tuple[object, Mistake]] = [
        (
            fault,
            Mistake(
                "turns-dropped-before-summary",
                "요약이 실패했는데 memory가 바뀌었습니다. 요약을 받은 다음에 턴을 버리세요.",
            ),
        ),
        ("가" * (3 * max_chars), Mistake("length-unchecked", "max_chars보다 긴 요약은 받아들이지 마세요.")),
        *((text, blank) for text in ("", None, " \n")),
        ("가" * (max_chars + 1), too_long),
        ("가" + " " * (max_chars - 1) + "가", too_long),
    ]
    for outcome, mistake in failures:
        with requirement(_SURVIVES if outcome is fault else _USABLE):
            attempt = _Attempt(function, shape, keep, max_chars, outcome)
            if attempt.raised:
                fail(
                    "errors.APIError는 잡아서 False를 돌려주세요. 429와 503이 모두 여기에 듭니다.",
                    attempt.given,
                    id="model-error-escapes",
                )
            attempt.expect(attempt.before, False, mistake)
    with requirement(_LETS_OUT):
        unforeseen = _Attempt(function, shape, keep, max_chars, ZeroDivisionError("write 안의 버그"))
        _bug_comes_out(unforeseen, id="every-error-swallowed")
        for kind in (RuntimeError, ValueError, TimeoutError, ConnectionError):
            _bug_comes_out(_Attempt(function, shape, keep, max_chars, kind("write 안의 버그")))
    with requirement(_IDLES):
        for short in dict.fromkeys([shape[:keep], "", shape[: keep - 1]]):
            _nothing_folded(_Attempt(function, short, keep, max_chars, "새 요약"))
    for text in ("새 요약", "가" * max_chars):
        with share_for(_USABLE if len(text) == max_chars else None):
            done, turns = _Attempt(function, shape, keep, max_chars, text), make_turns(shape)
            if done.calls != [("앞선 요약", turns[:-keep])]:
                fail(
                    "write에는 앞선 요약과 버릴 턴들을 주고, 한 번만 부르세요.", done.given, id="wrong-turns-summarised"
                )
            _summary_replaced(done, text)
            if done.result is False and _Attempt(function, shape, keep, max_chars, "a" * len(text)).result is True:
                advice = "한글 요약만 너무 길다고 보았습니다. 바이트나 토큰이 아니라 len(글)로 글자 수를 재세요."
                fail(advice, done.given, id="length-not-in-letters")
            advice = "성공하면 요약을 바꾸고 최근 keep턴만 남기세요. 딱 max_chars자인 요약은 성공입니다."
            done.expect({"summary": text, "turns": turns[-keep:]}, True, Mistake("fold-not-applied", advice))


def _nothing_folded(idle: "_Attempt") -> None:
    if idle.calls:
        fail("접을 턴이 없으면 write를 부르지 마세요. 요청마다 돈이 듭니다.", idle.given, id="needless-summary")
    changed = Mistake("changed-with-nothing-to-fold", "접을 턴이 없으면 memory는 그대로여야 합니다.")
    idle.expect(idle.before, False, changed)


def _summary_replaced(done: "_Attempt", text: str) -> None:
    if done.result is True and done.memory == done.before:
        advice = '받은 memory가 그대로입니다. memory = ...가 아니라 memory["키"] = ...로 고치세요.'
        fail(advice, done.given, id="parameter-rebound")
    summary = str(done.memory.get("summary"))
    if text in summary and str(done.before["summary"]) in summary:
        advice = "새 요약에는 앞선 요약이 이미 녹아 있습니다. 이어 붙이지 말고 새 요약으로 바꾸세요."
        fail(advice, {**done.given, "그 뒤의 요약": repr(summary)}, id="summary-appended")


def _api_error(code: int) -> errors.APIError:
    """Of the class that the SDK raises for `code`."""
    kind = {4: errors.ClientError, 5: errors.ServerError}.get(code // 100, errors.APIError)
    return kind(code, {"error": {"message": "busy"}})


def _bug_comes_out(bug: "_Attempt", id: str = "catches-too-much") -> None:
    if not bug.calls:
        fail("접을 턴이 있는데 write를 부르지 않았습니다.", bug.given, id="write-not-called")
    if not bug.raised:
        advice = "errors.APIError가 아닌 오류까지 삼켰습니다. 그러면 버그가 숨습니다."
        fail(advice, bug.given, id=id)
    changed = Mistake("changed-on-other-error", "다른 오류가 났을 때도 memory는 그대로여야 합니다.")
    bug.expect(bug.before, None, changed)


@check(_LETS_OUT)
def tells_errors_apart(function: Function, code: int, bugs: Sequence[type[Exception]]) -> None:
    """`write` raises each of `bugs`, and then an APIError with `code`."""
    for kind in bugs:
        _bug_comes_out(_Attempt(function, "tttt", 2, 20, kind("write 안의 버그")))
    with requirement(_SURVIVES):
        attempt = _Attempt(function, "tttt", 2, 20, _api_error(code))
        if attempt.raised:
            advice = "code나 종류(ClientError, ServerError)를 가리지 말고 errors.APIError를 모두 잡으세요."
            fail(advice, attempt.given, id="model-error-escapes")


@check("접을 턴이 하나뿐이거나, 앞선 요약이 비었거나, 같은 말이 되풀이돼도 접습니다.")
def folds_any_memory(function: Function, keep: int) -> None:
    repeats = [make_dialogue("네", "알겠습니다.") for _ in range(keep + 2)]
    one_over = Mistake("one-old-turn-not-folded", "턴이 keep개보다 하나만 많아도 접습니다.")
    any_summary = Mistake("earlier-summary-decides", "앞선 요약이 비어 있거나 새 요약과 같아도 접습니다.")
    cases: list[tuple[str, list[Messages], Mistake]] = [
        ("앞선 요약", make_turns("t" * (keep + 1)), one_over),
        ("", make_turns("t" * (keep + 2)), any_summary),
        ("새 요약", make_turns("t" * (keep + 2)), any_summary),
        ("앞선 요약", repeats, MIXED_UP),
    ]
    for summary, turns, mistake in cases:
        attempt = _Attempt(function, turns, keep, 20, "새 요약", summary=summary)
        if attempt.calls != [(summary, turns[:-keep])]:
            fail(mistake.advice, attempt.given, id=mistake.id)
        attempt.expect({"summary": "새 요약", "turns": turns[-keep:]}, True, mistake)
    with requirement(_IDLES):
        for roomy in (4, 5, 6):
            _nothing_folded(_Attempt(function, "ttt", roomy, 20, "새 요약"))


@check(_USABLE)
def summary_fits(function: Function, padded: str) -> None:
    """Only the white space around `padded` is over the limit. An answer may refuse it, or keep it stripped."""
    max_chars = len(padded.strip())
    attempt = _Attempt(function, "tt", 1, max_chars, padded)
    if attempt.memory.get("summary") == padded:
        fail(
            "max_chars보다 긴 요약을 memory에 넣었습니다. strip한 글이 아니라 넣을 글의 길이를 재세요.",
            attempt.given,
            id="stripped-length-measured",
        )


class _Attempt:
    """One call of the student's `fold_safely`, whose `write` returns or raises `outcome`. `turns` may be a shape."""

    def __init__(
        self,
        function: Function,
        turns: str | list[Messages],
        keep: int,
        max_chars: int,
        outcome: object,
        *,
        summary: str = "앞선 요약",
    ) -> None:
        self.before: dict[str, object] = {
            "summary": summary,
            "turns": make_turns(turns) if isinstance(turns, str) else turns,
        }
        self.memory = unshared(self.before)
        self.given = {
            "앞선 요약": summary,
            "턴의 수": len(turns),
            "keep": keep,
            "max_chars": max_chars,
            "write의 결과": repr(outcome),
        }
        self.calls: list[tuple[object, object]] = []
        self.result, self.raised = None, False

        def write(summary: object, old_turns: object) -> object:
            self.calls.append((summary, copy.deepcopy(old_turns)))
            if len(self.calls) > PATIENCE:
                raise Runaway("write를 끝없이 다시 부릅니다. 한 번만 부르세요.")
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        wraps = unwrapped(type(outcome), self.given) if isinstance(outcome, Exception) else nullcontext()
        with stopping(self.given), wraps:
            try:
                self.result = function(self.memory, keep, write, max_chars)
            except Exception as error:
                if type(error) is type(outcome) and error.__context__ is outcome:
                    fail(REPLACED.advice, {**self.given, "나온 예외": repr(error)}, id=REPLACED.id)
                if error is not outcome:
                    raise
                self.raised = True
        if len(self.calls) > 1:
            fail("write는 한 번만 부르세요. 실패하면 다음 턴에 다시 접습니다.", self.given, id="too-many-tries")

    def expect(self, memory: Details, result: bool | None, mistake: Mistake) -> None:
        if self.memory != memory:
            fail(mistake.advice, {**self.given, "그 뒤의 요약": repr(self.memory.get("summary"))}, id=mistake.id)
        with requirement("접었는지를 True나 False로 알립니다."):
            if self.result is not result:
                fail(
                    "접었으면 True, 접지 못했으면 False를 돌려주세요.",
                    {**self.given, "돌려준 값": self.result},
                    id="wrong-return-value",
                )
