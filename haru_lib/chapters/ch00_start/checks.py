"""The practice check of chapter 0, which shows a student what a failure and a pass look like. It is never graded."""

from collections.abc import Callable

from google.genai import types

from haru_lib.checks.core import check, fail, trying


@check("입력 토큰과 출력 토큰을 바르게 더합니다.")
def tokens_used(function: Callable[[types.GenerateContentResponse], object]) -> None:
    for sent, received in ((30, 12), (100, 7)):
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=sent, candidates_token_count=received, total_token_count=sent + received
        )
        given = {"넣어 본 응답": f"입력 토큰 {sent}개, 출력 토큰 {received}개"}
        with trying(given):
            result = function(types.GenerateContentResponse(usage_metadata=usage))
        seen = {**given, "기대한 값": sent + received, "실제 값": repr(result)}
        if result is None:
            fail("함수가 None을 돌려주었습니다. print가 아니라 return으로 돌려주세요.", seen, id="nothing-returned")
        if result == sent:
            fail(
                "입력 토큰만 셌습니다. 출력 토큰도 더하세요. 이미 고쳤다면 답 셀을 다시 실행하세요.",
                seen,
                id="output-tokens-left-out",
            )
        if result == received:
            fail("출력 토큰만 셌습니다. 입력 토큰도 더하세요.", seen, id="input-tokens-left-out")
        if result != sent + received:
            fail("받은 response의 입력 토큰과 출력 토큰을 더한 수를 돌려주세요.", seen, id="tokens-miscounted")
