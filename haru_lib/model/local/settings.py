"""Which server and which model: the HARU_LOCAL_ settings, checked."""

import ipaddress
import re
from dataclasses import dataclass, field

import httpx2

from haru_lib.base.settings import setting
from haru_lib.model.local.advice import LocalError

DEFAULT_URL = "http://127.0.0.1:11434/v1"
DEFAULT_MODEL = "qwen3:4b-instruct"
DEFAULT_EMBEDDING_MODEL = "qwen3-embedding:0.6b"
DEFAULT_TIMEOUT_SECONDS = 600  # a laptop's processor can take minutes to read a long history
NAMES = tuple(f"HARU_LOCAL_{name}" for name in ("URL", "MODEL", "EMBEDDING_MODEL", "KEY", "TIMEOUT"))


@dataclass(frozen=True)
class LocalSettings:
    url: str  # what comes before /chat/completions
    model: str
    embedding_model: str
    timeout: int
    key: str | None = field(repr=False)

    @property
    def is_on_this_machine(self) -> bool:
        host = httpx2.URL(self.url).host
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return address.is_loopback or address.is_unspecified


def read_settings() -> LocalSettings:
    key, timeout = setting("HARU_LOCAL_KEY"), setting("HARU_LOCAL_TIMEOUT") or str(DEFAULT_TIMEOUT_SECONDS)
    if key and not re.fullmatch(r"[!-~]+", key):
        raise LocalError("HARU_LOCAL_KEY에 한글이나 빈칸이 섞여 있습니다. 키가 필요 없는 서버라면 그 줄을 지우세요.")
    if not re.fullmatch(r"[1-9][0-9]{0,4}", timeout):
        raise LocalError(f"HARU_LOCAL_TIMEOUT은 1부터 99999까지의 정수(초)여야 합니다. 받은 값: {timeout!r}")
    return LocalSettings(
        url=_base_url(setting("HARU_LOCAL_URL") or DEFAULT_URL),
        model=setting("HARU_LOCAL_MODEL") or DEFAULT_MODEL,
        embedding_model=setting("HARU_LOCAL_EMBEDDING_MODEL") or DEFAULT_EMBEDDING_MODEL,
        timeout=int(timeout),
        key=key,
    )


def _base_url(text: str) -> str:
    """The scheme and /v1 may be left out. An address that ends in /chat/completions is taken as it is."""
    advice = f"HARU_LOCAL_URL을 읽을 수 없습니다. {DEFAULT_URL} 같은 주소를 적으세요."
    try:
        url = httpx2.URL(text if "://" in text else f"http://{text}")
    except httpx2.InvalidURL:
        raise LocalError(advice) from None
    if url.userinfo or url.query:
        raise LocalError(f"{advice} 키는 주소가 아니라 HARU_LOCAL_KEY에 적습니다.")
    if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", url.host) or (url.port or 0) > 65535:
        raise LocalError(advice)
    path = url.path.rstrip("/")
    if path.endswith("/chat/completions"):
        path = path.removesuffix("/chat/completions")
    elif not re.search(r"/v\d", path):
        path += "/v1"
    return str(url.copy_with(path=path, fragment=None)).rstrip("/")
