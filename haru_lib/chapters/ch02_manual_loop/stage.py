"""What a student's loop runs against."""

import sys
import traceback
from collections.abc import Sequence
from itertools import cycle

from haru_lib.chat import SYSTEM, run_turn
from haru_lib.chat.describe import describe
from haru_lib.checks.core import Details, fail
from haru_lib.checks.runaway import PATIENCE, Runaway, limited_client
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.scripted import Step

TELLS_FIRST = "도구를 실행하기 전에 그 호출을 on_call에 넘깁니다."
AS_TOLD = "요청을 문제에서 정한 그대로 보냅니다."
COUNTED = "요청을 꼭 max_steps번까지 보내고, 그래도 답이 없을 때만 GIVE_UP을 돌려줍니다."
NO_REPEATS = "똑같은 호출이 잇달아 올 때만 한도보다 먼저 포기합니다."
KEEPS_ALL = "글 조각도 빠뜨리지 않고, 질문부터 답까지 모두 돌려줍니다."


def _run_turn_is_running() -> bool:
    """Under whatever name, behind whatever wrapper, in any thread."""
    frames = [frame for top in sys._current_frames().values() for frame, _ in traceback.walk_stack(top)]
    return any(frame.f_code is run_turn.__code__ for frame in frames)


class Stage:
    """A scripted model with its tools, and a record of what happened."""

    def __init__(
        self, script: Sequence[int], chatty: bool = False, again: bool = False, alternating: bool = False
    ) -> None:
        """With `again`, the last reply of the script comes twice. With `alternating`, two tools take turns."""
        self.question, self.answer = f"주문 {sum(script)}건을 확인해 주세요", f"{sum(script)}건을 확인했습니다."
        self.order_ids: list[str] = []
        self.ran: list[str] = []
        self.left_to_run_turn = False
        steps: list[Step] = []
        names = ["get_order_status", "get_delivery_status"] if alternating else ["get_order_status"]
        for width, name in zip(script, cycle(names)):
            ids = [f"O{len(self.order_ids) + index + 1:06}" for index in range(width)]
            self.order_ids += ids
            calls = [Call(name, {"order_id": order_id}) for order_id in ids]
            steps.append(["확인해 보겠습니다.", *calls] if chatty else [*calls])
        if again:
            steps.append(steps[-1])
        self.model = ScriptedModel(*steps, self.answer)
        self.client = limited_client(self.model)
        self.given: dict[str, object] = {"응답마다의 도구 호출 수": [*script, 0]}
        if chatty:
            self.given["참고"] = "이 대본의 모델은 글과 도구 호출을 한 메시지에 함께 보냅니다."

        def get_order_status(order_id: str) -> dict[str, str]:
            """주문 상태를 조회합니다."""
            if len(self.ran) >= PATIENCE:
                raise Runaway(
                    "새 요청 없이 도구만 계속 실행합니다. 요청을 보내는 줄이 반복문 안에 있어야 합니다.",
                    id="request-outside-loop",
                )
            self.ran.append(order_id)
            self.left_to_run_turn |= _run_turn_is_running()
            return {"order_id": order_id, "status": "배송중"}

        def get_delivery_status(order_id: str) -> dict[str, str]:
            """배송 상태를 조회합니다."""
            return get_order_status(order_id)

        self.tools = [get_order_status, get_delivery_status] if alternating else [get_order_status]

    def reached_the_answer(self, requests: int) -> None:
        if len(self.model.requests) < requests:
            fail(
                "도구 호출이 남았는데 루프가 끝났습니다. 도구 호출이 없는 응답이 올 때까지 되풀이하세요.",
                self.given,
                id="loop-ends-early",
            )
        if self.order_ids and not self.ran:
            advice = "받은 도구가 한 번도 실행되지 않았습니다. 도구를 직접 적지 말고 받은 tools나 execute로 실행하세요."
            fail(advice, self.given, id="given-tools-not-run")
        if self.ran != self.order_ids:
            seen = {**self.given, "호출된 주문": self.order_ids, "실행한 주문": self.ran}
            fail("도구 호출마다 순서대로 한 번씩 실행해야 합니다.", seen, id="calls-not-run-once-each")
        self._last_request_is_whole(requests)

    def sent_the_config(self) -> None:
        if any(request.system != SYSTEM or not request.declarations for request in self.model.requests):
            fail("요청마다 시스템 지시와 도구 선언이 든 config를 함께 보내세요.", self.given, id="config-not-sent")

    def _last_request_is_whole(self, requests: int) -> None:
        last = self.model.requests[-1].messages
        seen = {**self.given, "마지막 요청": last}
        results = [part.function_response for message in last for part in message.parts or [] if part.function_response]
        if describe(last[0]) != self.question or len(last) != 2 * requests - 1 or len(results) != len(self.ran):
            fail("요청에는 질문부터 지금까지의 메시지가 한 번씩 모두 있어야 합니다.", seen, id="request-incomplete")
        if not all(result.id for result in results):
            fail("도구 결과에 호출의 id가 빠졌습니다.", seen, id="result-id-missing")
        self._results_match([str(result.response) for result in results], seen)

    def _results_match(self, results: Sequence[str], seen: Details) -> None:
        if all(order_id in result for order_id, result in zip(self.ran, results, strict=True)):
            return
        if all(order_id in "".join(results) for order_id in self.ran):
            advice = "도구 결과의 순서가 호출한 순서와 다릅니다. 실행한 차례대로 뒤에 붙이세요."
            fail(advice, seen, id="results-out-of-order")
        fail("도구 결과에 그 호출이 돌려준 값이 들어 있지 않습니다.", seen, id="wrong-result-value")
