"""Read what a browser sent, and refuse early what is too big or malformed."""

import asyncio
import re

from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect, Request

from haru_lib.base.text import decode, nfc
from haru_lib.chat import user_message
from haru_lib.web.errors import Refused

MAX_BODY_BYTES = 65_536
MAX_SESSION_ID_CHARS = 64
BODY_SECONDS = 10

_OBJECT = TypeAdapter(dict[str, object])  # unlike json.loads, it refuses deep nesting and lone surrogates


async def read_fields(request: Request, *names: str) -> list[str]:
    """The named text fields of a JSON body."""
    body = await _read_body(request)
    # Another site's page cannot send this type without our consent, so it cannot chat in a customer's name.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refused(415, "본문은 Content-Type: application/json 으로 보내세요.")
    fields = _parse(body)
    values = []
    for name in names:
        if not isinstance(value := fields.get(name), str):
            raise Refused(400, f"본문에 {name} 값이 문자열로 있어야 합니다.")
        values.append(nfc(value))
    return values


async def read_message(request: Request) -> tuple[str, str]:
    session_id, message = await read_fields(request, "session_id", "message")
    try:
        user_message(message)
    except ValueError as error:
        raise Refused(400, str(error)) from None
    return checked_session_id(session_id), message


def checked_session_id(text: str) -> str:
    if not re.fullmatch(rf"[\w-]{{1,{MAX_SESSION_ID_CHARS}}}", text):
        raise Refused(400, f"session_id는 글자, 숫자, -, _ 로 된 1~{MAX_SESSION_ID_CHARS}자여야 합니다.")
    return text


def checked_last(text: str | None) -> int | None:
    if text is not None and not re.fullmatch(r"[0-9]{1,9}", text):
        raise Refused(400, "last는 아홉 자리 이하의 0 이상인 정수여야 합니다.")
    return None if text is None else int(text)


async def _read_body(request: Request) -> bytes:
    """Starlette's own limit would not do: to a declared length it answers in English text, whatever the handlers."""
    too_big = Refused(413, f"요청 본문은 {MAX_BODY_BYTES:,}바이트까지 보낼 수 있습니다.")
    length = request.headers.get("content-length", "")
    if length.isdecimal() and (len(length) > 9 or int(length) > MAX_BODY_BYTES):
        raise too_big
    body = b""
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_big
    except (TimeoutError, ClientDisconnect):
        raise Refused(408, f"요청 본문이 {BODY_SECONDS}초 안에 다 오지 않았습니다.") from None
    return body


def _parse(body: bytes) -> dict[str, object]:
    try:
        return _OBJECT.validate_json(decode(body)[0])  # curl in a Korean Windows console sends CP949
    except ValueError:
        raise Refused(400, "요청 본문이 올바른 JSON 객체가 아닙니다.") from None
