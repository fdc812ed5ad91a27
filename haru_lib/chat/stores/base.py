"""What every store promises: whole turns, one owner for each thread, and no turn written over another."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from google.genai import types

from haru_lib.chat.describe import kind_of
from haru_lib.chat.stores.record import Record, StoreError
from haru_lib.chat.turns import drop_signatures

MAX_ID_CHARS = 200


class NotOwner(StoreError):
    def __init__(self) -> None:
        super().__init__("다른 고객의 대화 스레드입니다.")


class Conflict(StoreError):
    def __init__(self, message: object = None) -> None:
        usual = "이 대화에 다른 메시지가 먼저 들어와서 이번 턴은 저장하지 않았습니다. 다시 보내 주세요."
        super().__init__(message or usual)


@dataclass(frozen=True)
class Transcript:
    turns: list[list[types.Content]]  # those that were asked for, oldest first, exactly as they were saved
    total: int  # how many turns the thread has

    @property
    def messages(self) -> list[types.Content]:
        return [message for turn in self.turns for message in turn]

    def for_sending(self) -> list[types.Content]:
        """The messages as a history. Leaving older turns out is a cut, and after a cut the signatures go."""
        return drop_signatures(self.messages) if len(self.turns) < self.total else self.messages


class Store(ABC):
    """Keeps every turn of many threads. Safe to share between Python threads. A subclass writes `_last` and `_add`."""

    def load(self, thread_id: str, owner: str, last: int | None = None) -> Transcript:
        """The `last` turns, or all of them. An unknown thread is empty; someone else's raises NotOwner."""
        if last is not None and last < 0:
            raise ValueError(f"last는 0 이상이어야 합니다. 받은 값: {last!r}")
        records = self._last(_checked(thread_id), None if last is None else max(last, 1))
        if any(record.owner != owner for record in records):
            raise NotOwner
        turns = [] if last == 0 else [record.messages for record in records]
        return Transcript(turns, records[-1].number if records else 0)

    def append(self, thread_id: str, owner: str, turn: Sequence[types.Content], *, after: int) -> None:
        """Save one whole turn, or nothing. Whoever saves a thread's first turn owns the thread.

        `after` is the `total` that was loaded before the turn began. If the thread has moved on since, the answer was
        written without seeing the newest turn, and Conflict is raised.
        """
        check_whole_turn(turn)
        record = Record(version=1, thread_id=_checked(thread_id), owner=owner, number=after + 1, messages=list(turn))
        self._add(record)

    def close(self) -> None:  # noqa: B027
        """Let go of any connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @abstractmethod
    def _last(self, thread_id: str, count: int | None) -> list[Record]:
        """The last `count` records, oldest first, at a cost that does not grow with the rest."""

    @abstractmethod
    def _add(self, record: Record) -> None:
        """`check_follows`, then write, with no other writer of this thread in between."""


def check_follows(record: Record, newest: Sequence[Record]) -> None:
    """`newest` is the thread's last record in a list, which is empty for a new thread."""
    if newest and newest[-1].owner != record.owner:
        raise NotOwner
    if record.number != (newest[-1].number if newest else 0) + 1:
        raise Conflict


def check_whole_turn(turn: Sequence[types.Content]) -> None:
    """Half a turn in a store would make the model refuse every later request of that thread."""
    if not isinstance(turn, list | tuple) or not all(isinstance(message, types.Content) for message in turn):
        raise ValueError("턴은 메시지(types.Content)의 리스트여야 합니다.")
    kinds = [kind_of(message) for message in turn]
    if kinds[:1] != ["question"] or kinds.count("question") > 1:
        raise ValueError("턴은 고객의 말 하나로 시작해야 합니다. 앞선 이력은 빼고 이번 턴의 메시지만 주세요.")
    if kinds[-1] != "answer" or "empty" in kinds:
        raise ValueError("턴은 모델의 답으로 끝나야 하고, 빈 메시지가 없어야 합니다.")
    for first, second in pairwise(turn):
        if _count_calls(first) != _count_results(second):
            raise ValueError("턴 안의 도구 호출과 도구 결과의 짝이 맞지 않습니다.")


def _count_calls(message: types.Content) -> int:
    return len([part for part in message.parts or [] if part.function_call])


def _count_results(message: types.Content) -> int:
    return len([part for part in message.parts or [] if part.function_response])


def _checked(thread_id: str) -> str:
    """In NFC, so that the same Hangul names the same thread on every system."""
    if not isinstance(thread_id, str) or not 1 <= len(thread_id) <= MAX_ID_CHARS or not thread_id.isprintable():
        raise ValueError(f"thread_id는 줄바꿈 같은 제어 문자가 없는 1~{MAX_ID_CHARS}자의 문자열이어야 합니다.")
    return unicodedata.normalize("NFC", thread_id)
