"""Where conversations are kept. Read in this order: base, record, memory, waiting, jsonl, sql, engines."""

from haru_lib.chat.stores.base import Conflict, NotOwner, Store, Transcript
from haru_lib.chat.stores.jsonl import JsonlStore
from haru_lib.chat.stores.memory import MemoryStore
from haru_lib.chat.stores.record import StoreError

__all__ = ["Conflict", "JsonlStore", "MemoryStore", "NotOwner", "Store", "StoreError", "Transcript", "open_store"]


def open_store(url: str) -> Store:
    """`memory`, `jsonl:FOLDER`, `sqlite:///FILE` or `postgresql://USER@HOST/DATABASE`."""
    kind, _, place = url.partition(":")
    if url == "memory":
        return MemoryStore()
    if kind == "jsonl" and place:
        return JsonlStore(place[3:] if place.startswith("///") else place)  # three slashes, as in a SQLite URL
    if kind.partition("+")[0] in ("sqlite", "postgresql", "postgres"):
        from haru_lib.chat.stores.sql import SqlStore  # here, because SQLAlchemy is slow to import

        return SqlStore(url)
    raise StoreError(
        f"{kind!r}은(는) 저장소 주소가 아닙니다. "
        "memory, jsonl:폴더, sqlite:///파일, postgresql://사용자@호스트/데이터베이스 가운데 하나로 적으세요."
    )
