"""The history of a cancellation."""

from collections.abc import Mapping
from typing import Any

from google.genai import types

from haru_lib.chat import user_message


def cancel_history(
    *turns: Mapping[str, str], one_by_one: bool = False, tool: str = "cancel_order"
) -> list[types.Content]:
    """A turn names orders, each with what became of it: "asks", "done", "refuses", "raises" or "looks" (a look-up).

    "settled" is "done" with a needs_confirmation that is False. A turn's calls are made at once, unless `one_by_one`.
    """
    history = []
    for turn in turns:
        history.append(user_message("취소해 주세요" if turn else "잠깐만요"))
        calls, results = [], []
        for order_id, kind in turn.items():
            name = "get_order_status" if kind == "looks" else tool
            responses: dict[str, dict[str, Any]] = {
                "asks": {"result": {"order_id": order_id, "needs_confirmation": True}},
                "done": {"result": {"order_id": order_id, "status": "취소"}},
                "settled": {"result": {"order_id": order_id, "status": "취소", "needs_confirmation": False}},
                "looks": {"result": {"order_id": order_id, "status": "결제완료"}},
                "refuses": {"result": {"error": "이미 출고된 주문입니다."}},
                "raises": {"error": "TimeoutError: 결제 서버가 제때 응답하지 않았습니다."},
            }
            calls.append(types.Part.from_function_call(name=name, args={"order_id": order_id}))
            results.append(types.Part.from_function_response(name=name, response=responses[kind]))
        if one_by_one:
            for call, result in zip(calls, results, strict=True):
                history += [types.Content(role="model", parts=[call]), types.Content(role="user", parts=[result])]
        elif turn:
            history += [types.Content(role="model", parts=calls), types.Content(role="user", parts=results)]
        history.append(types.Content(role="model", parts=[types.Part(text="(모델의 답)")]))
    return history
