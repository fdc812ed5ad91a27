"""A signed cookie that names a customer. Anyone may pick any customer: this stands in for real authentication."""

import secrets
from functools import cache
from pathlib import Path

from filelock import FileLock
from itsdangerous import BadData, URLSafeTimedSerializer
from platformdirs import user_state_path

from haru_lib.base.settings import is_grading, setting
from haru_lib.base.text import read_text
from haru_lib.shop import CustomerSession
from haru_lib.web.errors import Refused

COOKIE = "haru_login"
DEFAULT_CUSTOMER = "C003"
LOGIN_SECONDS = 7 * 24 * 3600
MIN_SECRET_CHARS = 16


class Logins:
    def __init__(self, secret: str) -> None:
        if len(secret) < MIN_SECRET_CHARS:
            raise ValueError(f"쿠키의 비밀 키(HARU_WEB_SECRET)는 {MIN_SECRET_CHARS}자 이상이어야 합니다.")
        self._serializer = URLSafeTimedSerializer(secret, salt="haru-login-1")  # the digit is the format's version
        self._customer = cache(CustomerSession)  # every request asks, on the event loop, and pandas is slow

    def cookie_for(self, customer: CustomerSession) -> str:
        return self._serializer.dumps(customer.customer_id)

    def customer_of(self, cookie: str | None) -> CustomerSession:
        """A bad cookie is refused. Treating it as no cookie would quietly show its holder another customer's orders."""
        if not cookie:
            return self._customer(DEFAULT_CUSTOMER)
        try:
            return self._customer(self._serializer.loads(cookie, max_age=LOGIN_SECONDS))
        except (BadData, ValueError):
            raise Refused(401, "로그인이 만료됐거나 올바르지 않습니다. 다시 로그인해 주세요.") from None


def default_secret() -> str:
    """$HARU_WEB_SECRET, else a file in the user's own folder: outside the course, so never committed or handed out."""
    if secret := setting("HARU_WEB_SECRET"):
        return secret
    if is_grading():
        return secrets.token_urlsafe()
    path = user_state_path("haru", appauthor=False) / "web-secret"
    try:
        return _read_or_make(path)
    except OSError as error:
        raise ValueError(
            f"쿠키의 비밀 키를 {path}에 둘 수 없습니다({error.strerror}). "
            f"환경 변수 HARU_WEB_SECRET에 {MIN_SECRET_CHARS}자 이상의 아무 글자나 넣으세요."
        ) from error


def _read_or_make(path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), timeout=10):  # workers start together, and must all get the same one
        path.touch(mode=0o600)
        if not (secret := read_text(path).strip()):
            path.write_text(secret := secrets.token_urlsafe(), encoding="utf-8")
    return secret
