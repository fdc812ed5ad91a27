"""Chapter 6's widget: four ways to save a third turn, each stopped part of the way through."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache

import ipywidgets as widgets
from google.genai import types
from markupsafe import Markup

from haru_lib.chat import ChatSession
from haru_lib.model import simulator_client
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import chip, columns, join, table, tag, title
from haru_lib.views.timeline import timeline

QUESTIONS = ("제 이름은 김하늘이에요", "제 회원 등급은 뭐예요?", "텀블러 얼마예요?")

Messages = list[types.Content]


@dataclass(frozen=True)
class Remains:
    """What the next start finds."""

    disk: str
    loaded: Messages


@cache
def _turns() -> list[Messages]:
    chat = ChatSession("위젯", client=simulator_client(), verbose=False)
    for question in QUESTIONS:
        chat.send(question)
    return chat.store.load(chat.thread_id, chat.customer.customer_id).turns


def _line(messages: Messages) -> bytes:
    plain = [message.model_dump(mode="json", exclude_none=True) for message in messages]
    return json.dumps(plain, ensure_ascii=False).encode("utf-8") + b"\n"


def _messages(line: bytes) -> Messages:
    return [types.Content.model_validate(item) for item in json.loads(line)]


def _file(kept: list[Messages], writing: list[Messages], percent: int) -> Remains:
    """One line for each list. Reading skips a last line with no line break, as the lesson does."""
    new = b"".join(map(_line, writing))
    *whole, torn = (b"".join(map(_line, kept)) + new[: len(new) * percent // 100]).split(b"\n")
    shown = [f"{text[:22]} … {text[-14:]} ⏎" for text in (line.decode("utf-8") for line in whole)]
    if text := torn.decode("utf-8", "replace"):
        shown.append((text if len(text) < 40 else f"{text[:22]} … {text[-14:]}") + " ✂")
    return Remains("\n".join(shown) or "(빈 파일)", [message for line in whole for message in _messages(line)])


def _rewrite(old: list[Messages], new: Messages, percent: int) -> Remains:
    return _file([], [sum(old, []) + new], percent)


def _message_lines(old: list[Messages], new: Messages, percent: int) -> Remains:
    return _file([[message] for message in sum(old, [])], [[message] for message in new], percent)


def _turn_lines(old: list[Messages], new: Messages, percent: int) -> Remains:
    return _file(old, [new], percent)


def _transaction(old: list[Messages], new: Messages, percent: int) -> Remains:
    written = new[: len(new) * percent // 100]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE messages (body BLOB)")
        with db:
            db.executemany("INSERT INTO messages VALUES (?)", [(_line([message]),) for message in sum(old, [])])
        with suppress(InterruptedError), db:
            db.executemany("INSERT INTO messages VALUES (?)", [(_line([message]),) for message in written])
            if percent < 100:
                raise InterruptedError
        rows = [body for (body,) in db.execute("SELECT body FROM messages ORDER BY rowid")]
    undone = f"\n커밋하지 못해 취소된 행 {len(written)}개" if percent < 100 else ""
    return Remains(f"커밋된 행 {len(rows)}개{undone}", [message for row in rows for message in _messages(row)])


WAYS: dict[str, Callable[[list[Messages], Messages, int], Remains]] = {
    "파일을 통째로 다시 쓰기": _rewrite,
    "한 줄에 메시지 하나": _message_lines,
    "한 줄에 턴 하나": _turn_lines,
    "SQLite 트랜잭션": _transaction,
}


def crash(way: str, percent: int) -> tuple[Remains, str, str]:
    """What is left, with a tone and a verdict."""
    *old, new = _turns()
    remains, before = WAYS[way](old, new, percent), sum(old, [])
    if remains.loaded == before + new:
        return remains, "good", "셋째 턴까지 모두 남았습니다"
    if remains.loaded == before:
        return remains, "info", "셋째 턴만 없고 나머지는 온전합니다"
    if len(remains.loaded) < len(before):
        return remains, "bad", "앞의 턴까지 잃었습니다"
    return remains, "bad", "반쪽 턴이 남았습니다"


def crash_explorer() -> Explorer:
    return Explorer(
        draw,
        percent=widgets.IntSlider(50, min=0, max=100, step=5, description="꺼진 때(%)"),
        way=widgets.Dropdown(options=list(WAYS), value="한 줄에 메시지 하나", description="자세히 볼 방식"),
    )


def draw(percent: int, way: str) -> Markup:
    results = {name: crash(name, percent) for name in WAYS}
    rows = [
        [tag("b" if name == way else "span", "", name), f"{len(remains.loaded)}개", chip(tone, verdict)]
        for name, (remains, tone, verdict) in results.items()
    ]
    remains, tone, _ = results[way]
    half = range(sum(map(len, _turns()[:-1])), len(remains.loaded)) if tone == "bad" else ()
    disk = [title("디스크에 남은 것", "⏎ 줄바꿈, ✂ 끊긴 자리"), tag("pre", "", remains.disk)]
    loaded = [title("다시 켜서 읽은 이력"), timeline(remains.loaded, broken=half, brief=True)]
    heading = title(f"두 턴을 저장해 두었고, 셋째 턴을 {percent}% 썼을 때 꺼졌습니다")
    return join([heading, table(["저장 방식", "읽은 메시지", "결과"], rows), columns(join(disk), join(loaded))])
