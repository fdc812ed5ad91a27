"""How a check passes and fails."""

import functools
import os
import random
import re
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, NoReturn, ParamSpec, TypeVar, cast

from google import genai
from google.genai import errors, types

from haru_lib.base.equality import EqualsAnything, examining, vetted
from haru_lib.base.settings import is_grading
from haru_lib.base.tally import current_tally
from haru_lib.chat import ChatSession
from haru_lib.chat.describe import KIND_NAMES, describe, kind_of
from haru_lib.checks.mistake import Mistake as Mistake
from haru_lib.checks.mistake import mistake_in
from haru_lib.checks.runs import watch_cells
from haru_lib.checks.shortcuts import sdk_shortcuts
from haru_lib.checks.slips.raised import mistake_behind
from haru_lib.checks.slips.watch import current_watch, watching
from haru_lib.checks.subclasses import messages_equal_by_content
from haru_lib.model import CassetteMiss, client_for, make_client, rules
from haru_lib.model.cassette import Cassette, cassette_path
from haru_lib.model.client import replay
from haru_lib.model.scripted import ScriptEnded
from haru_lib.model.stand_ins import Complete
from haru_lib.model.wire import Backend

P = ParamSpec("P")
Case = TypeVar("Case")
Function = Callable[..., Any]  # a student's
Details = Mapping[str, object]  # what advice shows below its cause, by label

# Every assignment's set-up cell imports this module, so `progress` knows of each answer that is run after it.
if not is_grading():
    watch_cells()


# By a sign in the model's refusal.
REFUSALS = {
    rules.ORPHAN_RESULT: Mistake("result-without-call", "도구 호출 없이 도구 결과만 보냈습니다."),
    rules.MISPLACED_CALL: Mistake("misplaced-call", "도구 호출 앞에 고객의 말이나 도구 결과가 없습니다."),
    rules.WRONG_COUNT: Mistake(
        "results-miscounted", "도구 호출의 수와 바로 다음 메시지에 든 도구 결과의 수가 다릅니다."
    ),
    rules.WRONG_PARTNER: Mistake("result-mismatched", "도구 결과의 name이나 id가 도구 호출과 다릅니다."),
    "thought_signature": Mistake(
        "signature-lost", "모델의 메시지에서 서명(thought_signature)이 빠졌습니다. 받은 메시지를 그대로 넣으세요."
    ),
    "valid role": Mistake("wrong-role", "role은 'user'나 'model'이어야 합니다. 도구 결과의 role도 'user'입니다."),
    "ending with a model turn": Mistake("ends-with-model", "요청의 마지막 메시지는 role이 'user'여야 합니다."),
    "must not be empty": Mistake("empty-message", "내용이 없는 메시지를 보냈습니다."),
    "Duplicate function declaration": Mistake("tool-declared-twice", "같은 이름의 도구를 두 번 선언했습니다."),
    "Invalid function name": Mistake("invalid-tool-name", "도구 이름에는 영문자, 숫자, 밑줄만 쓸 수 있습니다."),
}


class CheckFailed(AssertionError):
    """The first line of the advice never quotes the input, so a student may see it even from a hidden test."""

    misconception = ""  # its id, which reports count and answer banks name

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would bury the advice and quote hidden tests."""
        return [f"❌ {self}"]


class NotAttempted(CheckFailed):
    misconception = "not-attempted"

    def __init__(self, what: str = "") -> None:
        advice = "아직 풀지 않았습니다. 위 셀에 답을 쓰고, 그 셀을 실행한 다음 다시 검사하세요."
        super().__init__(f"{advice}\n  남은 곳: {what}" if what else advice)


# Failures that no slip explains. One without an id is counted by its advice, which therefore stays.
_NO_SLIP = {"", NotAttempted.misconception, EqualsAnything.misconception, "cassette-missing"}


def fail(cause: str, details: Details | None = None, *, id: str = "") -> NoReturn:
    """`details` are shown in order, e.g. {"입력": history, "기대한 값": 2, "실제 값": 3}.

    `id` names the misconception, e.g. "input-mutated". It stays the same when `cause` is reworded.
    """
    failure = CheckFailed(_advice(cause, details or {}))
    failure.misconception = id
    raise failure


def _advice(cause: str, details: Details) -> str:
    return "\n".join([cause, *(f"  {label}: {show(value)}" for label, value in details.items())])


def refusal_mistake(message: str, known: Mapping[str, Mistake]) -> Mistake:
    """Why the model refused a request, by the first sign of `known` that its `message` holds."""
    if mistake := mistake_in(message, known):
        return Mistake(mistake.id, f"모델이 요청을 거절했습니다. {mistake.advice}")
    return Mistake("request-refused", "모델이 요청을 거절했습니다.")


def show(value: object) -> str:
    """A value for advice. A history is drawn one message a line."""
    if isinstance(value, types.Content):
        return f"[{KIND_NAMES[kind_of(value)]}] {describe(value, 60)}"
    if isinstance(value, list | tuple) and value and all(isinstance(item, types.Content) for item in value):
        lines = [f"\n    {index:>2} {show(item)}" for index, item in enumerate(value[:24])]
        if len(value) > 24:
            lines.append("\n       …")
        return f"메시지 {len(value)}개" + "".join(lines)
    text = value if isinstance(value, str) and value else repr(value)
    return text if len(text) <= 600 else text[:600] + "…"


def attempted(*answers: object) -> None:
    """A blank in a predict exercise is `...`."""
    if any(answer is ... for answer in answers):
        raise NotAttempted


def shuffled(cases: Sequence[Case], seed: int | None) -> Sequence[Case]:
    """A check's own table of cases, reordered if a hidden test gives a `seed`, so that counting calls is no use."""
    return cases if seed is None else random.Random(seed).sample(cases, len(cases))


def check(passed: str) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Make a function a check: it prints `passed`, or raises CheckFailed whatever went wrong in the student's code.

    A check is also a `requirement`, which `passed` names.
    """

    def decorate(function: Callable[P, None]) -> Callable[P, None]:
        @functools.wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> None:
            with watching() as watch, requirement(passed), sdk_shortcuts(), messages_equal_by_content(), examining():
                named = {name: watch.over(vetted(value)) for name, value in kwargs.items()}
                cast(Callable[..., None], function)(*map(watch.over, map(vetted, args)), **named)
                _announce(passed)

        return run

    return decorate


def _announce(passed: str) -> None:
    if is_grading() or watch_cells().is_news(passed):
        with suppress(ValueError, OSError):  # the student's code has put some file in the place of stdout
            print(f"✅ {passed}")


@contextmanager
def requirement(name: str) -> Iterator[None]:
    """A part of an exercise that earns its own share of the points, such as "받은 history를 바꾸지 않습니다."

    A failure inside is raised as usual. Only while partial credit is worked out is it noted instead, and the check goes
    on after the block, so nothing below may count on what the block has found.
    """
    tally = current_tally()
    tally.reach(name)
    try:
        with trying():
            yield
    except CheckFailed as failure:
        _put_down_to_a_slip(failure)
        if isinstance(failure, NotAttempted) or not tally.forgives(name, failure):
            raise


def has_failed() -> bool:
    """Whether the test has lost a share. A sweep over several requirements then stops, or one slip would cost two."""
    return any(current_tally().failures.values())


def _put_down_to_a_slip(failure: CheckFailed) -> None:
    """If the answer shows a slip of Python, that becomes the advice, and what the check made of it a detail."""
    if failure.misconception in _NO_SLIP:
        return
    if not (found := current_watch().slip(failure.misconception)):
        unsaid = {label: doubt for label, doubt in current_watch().doubts().items() if label not in str(failure)}
        failure.args = (_advice(str(failure), unsaid),)
        return
    mistake, details = found
    if mistake.id != failure.misconception:
        failure.args = (_advice(mistake.advice, details) + f"\n  검사에 걸린 곳: {failure}",)
        failure.misconception = mistake.id


@contextmanager
def trying(details: Details | None = None) -> Iterator[None]:
    """Turn an exception of the student's code into advice. `details` say what it was given."""
    try:
        yield
    except CheckFailed:
        raise
    except NotImplementedError:
        raise NotAttempted from None
    except (Exception, SystemExit) as error:
        mistake, more = _explain(error)
        fail(mistake.advice, {**(details or {}), **more}, id=mistake.id)


@contextmanager
def explaining(known: Mapping[str, Mistake], details: Details) -> Iterator[None]:
    """Advice for an exception that matches a pattern of `known`, such as "^KeyError: 'error'". Any other goes on."""
    try:
        yield
    except CheckFailed:
        raise
    except Exception as error:
        said = f"{type(error).__name__}: {error}"
        for pattern, mistake in known.items():
            if re.search(pattern, said):
                fail(mistake.advice, {**details, "오류": said}, id=mistake.id)
        raise


def replay_client(cassette: str) -> genai.Client:
    """A client that replays an assignment's cassette, whatever mode and model the student has set."""
    return make_client("record", cassette) if is_recording() else client_for(replay_backend(cassette))


def is_recording() -> bool:
    return bool(os.environ.get("HARU_RECORDING")) and not is_grading()  # set by `haru record` alone


def replay_backend(cassette: str) -> Backend:
    if not cassette_path(cassette).exists():
        details = {"파일": cassette_path(cassette), "과제를 만드는 중이면": f"haru record {cassette}"}
        fail("카세트가 없어서 검사할 수 없습니다. 받은 자료에서 다시 복사하세요.", details, id="cassette-missing")
    answer, model = replay(cassette), Cassette(cassette_path(cassette)).model()
    return Complete(lambda request: answer(replace(request, model=model) if model and request.converses else request))


def warm_up() -> None:
    """The SDK builds its schemas on first use, and the shop reads its files then. Grading has it done once for all."""
    with sdk_shortcuts():
        ChatSession("warm-up", verbose=False).send("가장 최근 주문은 어떻게 됐나요?")


def _explain(error: BaseException) -> tuple[Mistake, dict[str, object]]:
    if isinstance(error, EqualsAnything):
        return Mistake(error.misconception, str(error)), {}
    if isinstance(error, CassetteMiss):
        mistake = Mistake("request-differs", "문제에서 정한 것과 다른 요청을 모델에 보냈습니다.")
        return mistake, {"다른 곳": str(error).rpartition("\n")[0]}
    if isinstance(error, ScriptEnded):
        return Mistake("too-many-requests", "필요한 것보다 많은 요청을 모델에 보냈습니다."), {"내용": str(error)}
    if isinstance(error, errors.ClientError) and error.code == 400:
        return refusal_mistake(str(error.message), REFUSALS), {"모델의 오류": error.message}
    if "file uri and mime_type are required" in str(error):  # the SDK takes an object that it does not know for a file
        advice = "이력에 메시지가 아닌 것이 들어 있습니다. 응답은 candidates[0].content를, 리스트는 extend로 넣으세요."
        return Mistake("non-message-in-history", advice), {}
    details: dict[str, object] = {"오류": f"{type(error).__name__}: {error}"}
    # The last frame in a notebook cell, as opposed to a library.
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.line and re.search("ipykernel_|ipython-input-|^<", frame.filename):
            details["오류가 난 줄"] = frame.line
    return mistake_behind(error, str(details.get("오류가 난 줄", ""))), details


def share_for(name: str | None) -> AbstractContextManager[None]:
    """The requirement `name`. With no name, what is inside belongs to the check's own."""
    return requirement(name) if name else nullcontext()
