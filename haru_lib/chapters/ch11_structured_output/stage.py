"""What the checks of chapter 11 share."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from google.genai import errors, types
from pydantic import BaseModel

from haru_lib.checks.core import Details, Mistake, explaining, fail
from haru_lib.checks.runaway import PATIENCE, stopping
from haru_lib.model import GEMINI_MODEL, Cut, Empty, Origin, ScriptedModel
from haru_lib.model.scripted import Step
from haru_lib.model.wire import Reply, Request

Schema = type[BaseModel]
Slips = Mapping[str, Mistake]  # by a pattern in the exception that the mistake causes, e.g. "KeyError: 'error'"

TEXT = "검사에 쓰는 고객의 말입니다."
NO_CANDIDATES = Empty("NO_CANDIDATES")  # the step for a question that is blocked before the model sees it
AWKWARD_TEXT = " 검사에 쓰는 'Customer'의 말입니다.\n" * 40  # any tidying or shortening shows
OTHER_ENDINGS = [reason.value for reason in types.FinishReason if reason.value not in ("STOP", "MAX_TOKENS")]
_SIGNATURE = "/3NpZ25lZA=="

CHANGED_QUESTION = Mistake(
    "question-changed", "고객의 말이 달라졌습니다. 받은 text를 다듬거나 줄이지 말고 그대로 보내세요."
)
_READING_SLIPS = {
    "object has no attribute 'finish_reason'": Mistake(
        "finish-reason-misplaced", "종료 이유는 첫 답 후보에 있습니다: response.candidates[0].finish_reason"
    ),
    r"argument after \*\* must be a mapping": Mistake(
        "json-taken-for-object",
        "딕셔너리가 아닌 값을 **로 풀었습니다. JSON은 null이나 리스트일 수도 있으니 model_validate_json에 맡기세요.",
    ),
    "name 'read' is not defined": Mistake(
        "lesson-function-called", "11장의 read는 이 노트북에 없습니다. 종료 이유를 보고 검증하는 코드를 직접 쓰세요."
    ),
}


class Script(ScriptedModel):
    """It repeats its last step, so that a request too many can be judged for what it is. Its replies are signed."""

    def __init__(self, *steps: Step) -> None:
        super().__init__(*steps, *[steps[-1]] * PATIENCE)

    def __call__(self, request: Request) -> Reply:
        reply = super().__call__(request)
        if _finish_reason_in(reply) == NO_CANDIDATES.finish_reason:
            return Reply({"promptFeedback": {"blockReason": "SAFETY"}}, Origin.SCRIPT)
        for candidate in reply.body.get("candidates", []) if isinstance(reply.body, dict) else []:
            for part in candidate.get("content", {}).get("parts", [])[-1:]:
                part.setdefault("thoughtSignature", _SIGNATURE)
        return reply


def _finish_reason_in(reply: Reply) -> object:
    candidates = reply.body.get("candidates") if isinstance(reply.body, dict) else None
    return candidates[0].get("finishReason") if candidates else None


def response_to(step: Step, schema: Schema) -> types.GenerateContentResponse:
    """`step` as the SDK hands it over, `parsed` included."""
    config = types.GenerateContentConfig(response_mime_type="application/json", response_schema=schema)
    return Script(step).client.models.generate_content(model=GEMINI_MODEL, contents=TEXT, config=config)


def told(*steps: Step) -> str:
    """Replies in words, for advice."""
    lines = [_in_words(step) for step in steps]
    return lines[0] if len(lines) == 1 else "".join(f"\n    {number}. {line}" for number, line in enumerate(lines, 1))


def _in_words(step: Step) -> str:
    if step == NO_CANDIDATES:
        return "답 후보(candidates)가 없음"
    if isinstance(step, Empty):
        return f"[{step.finish_reason}] 글이 없음"
    if isinstance(step, Cut):
        return f"[{step.finish_reason}] {step.said}"
    return f"[STOP] {step}" if isinstance(step, str) else repr(step)


def slips_in_reading(step: Step) -> Slips:
    """What goes wrong in code that reads the reply `step`."""
    if step != NO_CANDIDATES:
        return _READING_SLIPS
    advice = "candidates가 None일 수 있습니다. [0]을 꺼내거나 len을 재기 전에 if not response.candidates로 확인하세요."
    return _READING_SLIPS | {"^TypeError: .*NoneType": Mistake("no-candidates-unhandled", advice)}


def outcome_of(run: Callable[[], Any], step: Step, seen: Details) -> Any:
    """What `run` returns, or the RuntimeError or scripted fault that it raises. `step` is a reply that it must read."""
    with stopping(seen), explaining(slips_in_reading(step), seen):
        try:
            result = run()
        except NotImplementedError:
            raise
        except (RuntimeError, errors.ServerError) as error:
            return error
        except errors.ClientError as error:
            if error.code != HTTPStatus.TOO_MANY_REQUESTS:  # the request itself was at fault
                raise
            return error
    if isinstance(result, Exception):
        advice = "오류를 return하면 부른 쪽은 그것을 답으로 압니다. raise로 내세요."
        fail(advice, {**seen, "돌려준 값": repr(result)}, id="error-returned")
    return result


def asked_with(schema: Schema, model: ScriptedModel, seen: Details) -> None:
    if not model.requests:
        fail("받은 client로 요청을 보내세요.", seen, id="client-not-used")
    for request in model.requests:
        sent = request.body.get("generationConfig", {}).get("responseSchema", {})
        if set(sent.get("properties", ())) != set(schema.model_fields):
            fail("요청마다 매개변수로 받은 schema를 실어야 합니다. send에 넘기세요.", seen, id="schema-not-sent")
