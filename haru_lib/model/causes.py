"""Why a live request failed, and what a student can do about it."""

import re
from enum import Enum, auto

KEY_ADVICE = (
    "https://aistudio.google.com/apikey 에서 키를 받아, "
    "start.py 옆의 .env 파일에 GEMINI_API_KEY=받은키 한 줄을 적으세요."
)
OFFLINE_ADVICE = "HARU_MODE를 offline으로 바꾸면 키와 인터넷 없이 계속 공부할 수 있습니다."

_NO_QUOTA = re.compile(r"""\blimit: 0\b(?!\.\d)|quota(?:Value|_limit_value)["']: ["']0["']|have a free quota tier""")


class LiveError(RuntimeError):
    """Gemini could not be asked at all: no usable key, no connection, or no whole answer in time."""


class Cause(Enum):
    """Why the model's server answered with an error."""

    KEY = auto()
    DAILY_QUOTA = auto()
    QUOTA = auto()
    NO_QUOTA = auto()  # this key has none for this model, so no wait helps
    PAYMENT = auto()
    MODEL = auto()
    ACCOUNT = auto()  # its region or its billing
    REQUEST = auto()
    SERVER = auto()


# None for a fault of the request itself: the lessons show those as they are.
ADVICE = {
    Cause.KEY: f"API 키가 틀렸거나 이 키에는 권한이 없습니다. {KEY_ADVICE}",
    Cause.DAILY_QUOTA: f"오늘 쓸 수 있는 사용 한도(quota)를 다 썼습니다. 내일 다시 해 보세요. {OFFLINE_ADVICE}",
    Cause.QUOTA: f"사용 한도(quota)를 넘었습니다. 몇 분 뒤에 다시 해 보세요. {OFFLINE_ADVICE}",
    Cause.MODEL: (
        "이 모델은 서비스가 끝났거나 이름이 틀렸습니다. https://ai.google.dev/gemini-api/docs/models 에서 "
        "지금 쓸 수 있는 모델을 찾아 .env 파일에 GEMINI_MODEL=모델이름 한 줄을 적고 커널을 다시 시작하세요."
    ),
    Cause.NO_QUOTA: (
        "이 키로는 이 모델의 사용 한도(quota)가 0이라서 기다려도 풀리지 않습니다. 무료 한도가 있는 모델을 찾아 "
        f".env 파일에 GEMINI_MODEL=모델이름 한 줄을 적거나, 키를 받은 계정에 결제를 설정하세요. {OFFLINE_ADVICE}"
    ),
    Cause.PAYMENT: (
        "선불 크레딧이 떨어졌거나 결제에 문제가 있어서 기다려도 풀리지 않습니다. "
        f"https://aistudio.google.com 에서 키를 받은 계정의 결제 상태를 확인하세요. {OFFLINE_ADVICE}"
    ),
    Cause.ACCOUNT: (
        f"이 지역이나 결제 설정으로는 모델을 쓸 수 없습니다. 키를 받은 계정의 설정을 확인하세요. {OFFLINE_ADVICE}"
    ),
    Cause.REQUEST: None,
    Cause.SERVER: f"모델 서버가 지금은 요청을 처리하지 못합니다. 잠시 뒤에 다시 해 보세요. {OFFLINE_ADVICE}",
}


def cause_of(code: int, body: str) -> Cause:
    if code == 402 or "credits are depleted" in body:
        return Cause.PAYMENT
    if code in (401, 403) or "API_KEY_INVALID" in body or "API key" in body:
        return Cause.KEY
    if code == 429:
        return _which_quota(body)
    if code == 404:
        return Cause.MODEL
    if code == 400 and "FAILED_PRECONDITION" in body:
        return Cause.ACCOUNT
    if code == 400 and ("INVALID_ARGUMENT" in body or "invalid_request" in body):
        return Cause.REQUEST
    return Cause.SERVER


def _which_quota(body: str) -> Cause:
    if _NO_QUOTA.search(body):  # first, because such an error lists the daily quota too
        return Cause.NO_QUOTA
    return Cause.DAILY_QUOTA if "PerDay" in body else Cause.QUOTA
