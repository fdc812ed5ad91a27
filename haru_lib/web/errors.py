"""What a browser is told when something goes wrong. Paths, addresses and tracebacks go only to the log."""

import logging

from google.genai import errors

from haru_lib.chat import TurnFailed
from haru_lib.chat.stores import Conflict, NotOwner, StoreError
from haru_lib.model import CassetteMiss, LiveError
from haru_lib.model.causes import Cause, cause_of

logger = logging.getLogger("haru.web")

# Our own words only: the model server's may quote the key.
_MODEL_FAULTS = {
    Cause.KEY: "API 키가 틀렸거나 이 키에는 권한이 없습니다. 키를 고치고 서버를 다시 켜세요.",
    Cause.DAILY_QUOTA: "오늘 쓸 수 있는 모델의 사용 한도를 다 썼습니다. 내일 다시 보내 주세요.",
    Cause.QUOTA: "모델의 사용 한도를 넘었습니다. 몇 분 뒤에 다시 보내 주세요.",
    Cause.NO_QUOTA: "이 키로는 이 모델의 사용 한도가 0입니다. GEMINI_MODEL을 바꾸거나 계정에 결제를 설정하세요.",
    Cause.PAYMENT: "선불 크레딧이 떨어졌거나 결제에 문제가 있습니다. API 키를 받은 계정의 결제 상태를 확인하세요.",
    Cause.MODEL: "이 모델은 서비스가 끝났거나 이름이 틀렸습니다. GEMINI_MODEL을 고치고 커널이나 서버를 다시 켜세요.",
    Cause.ACCOUNT: "이 지역이나 결제 설정으로는 모델을 쓸 수 없습니다. API 키를 받은 계정의 설정을 확인하세요.",
    Cause.REQUEST: "모델이 요청의 내용을 거절했습니다. 새 대화로 해 보세요. 자세한 내용은 서버의 출력에 있습니다.",
    Cause.SERVER: "모델이 답하지 못했습니다. 잠시 뒤에 다시 보내 주세요.",
}


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def refusal_for(error: BaseException) -> Refused:
    if isinstance(error, Refused):
        return error
    if isinstance(error, NotOwner | Conflict):
        return Refused(403 if isinstance(error, NotOwner) else 409, str(error))
    if isinstance(error, StoreError):
        logger.error("%s: %s", type(error).__name__, error)
        return Refused(503, "대화 저장소를 쓸 수 없습니다. 자세한 내용은 서버의 출력에 있습니다.")
    if fault := _model_fault(error):
        return Refused(502, fault)
    logger.error("요청을 처리하다가 오류가 났습니다.", exc_info=error)
    return Refused(500, f"서버에서 {type(error).__name__} 오류가 났습니다. 자세한 내용은 서버의 출력에 있습니다.")


def _model_fault(error: BaseException) -> str | None:
    """None if the model is not the cause."""
    if isinstance(error, TurnFailed | LiveError):
        for note in getattr(error, "__notes__", []):  # a local server's address, and its own words
            logger.error("%s", note)
        return str(error)
    if isinstance(error, errors.APIError):
        logger.error("%s: %s", type(error).__name__, error)
        return f"오류 {error.code}: {_MODEL_FAULTS[cause_of(error.code, str(error.details))]}"
    if isinstance(error, CassetteMiss):
        logger.error("%s: %s", type(error).__name__, error)
        return "replay 모드에서는 녹음된 질문에만 답합니다. HARU_MODE를 offline으로 바꾸세요."
    if error.__cause__:  # an agent's framework, such as LangChain, wraps the SDK's error in its own
        return _model_fault(error.__cause__)
    return None
