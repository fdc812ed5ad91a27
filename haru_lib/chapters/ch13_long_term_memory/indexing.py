"""Checks of keeping an index in step with its texts."""

import math
from collections.abc import Mapping
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np

from haru_lib.chapters.ch13_long_term_memory.searches import EMBEDDING_MODEL
from haru_lib.chapters.ch13_long_term_memory.slips import explaining_names
from haru_lib.checks.core import Details, Function, check, fail, has_failed, requirement, share_for
from haru_lib.checks.runaway import Runaway, stopping
from haru_lib.model import client_for, routes
from haru_lib.model.embedding import MAX_BATCH, embed
from haru_lib.model.stand_ins import Complete
from haru_lib.model.wire import Json, Reply, Request, text_of

Chunks = Mapping[str, str]

_UPDATES = "바뀐 규정에 맞게 색인을 고칩니다."
_IN_BATCHES = "보낼 청크가 많으면 100개씩 묶고, 없으면 요청 없이 끝냅니다."
_DIMENSIONS = 8  # enough to tell texts apart, and quick


def _short_vectors(contents: list[Json]) -> Reply:
    options = [{"outputDimensionality": _DIMENSIONS} for _ in contents]
    return embed(Request(EMBEDDING_MODEL, routes.EMBED_BATCH, {"contents": contents, "embedOptions": options}))


def _vector_of(text: str) -> list[float]:
    body: Any = _short_vectors([{"parts": [{"text": text}]}]).body
    return list(body["embeddings"][0]["values"])


class _Refresh:
    """One call of the student's function, on an index that was built from `before`."""

    def __init__(self, function: Function, before: Chunks, chunks: Chunks) -> None:
        self.chunks = chunks
        self.given: Details = {"색인에 있던 글": before, "chunks": chunks}
        if len(chunks) > MAX_BATCH:
            self.given = {"청크의 수": len(chunks), "색인에 있던 청크의 수": len(before)}
        self.changed = [source for source, text in chunks.items() if before.get(source) != text]
        self.batches: list[list[str]] = []
        index = {source: {"text": text, "vector": _vector_of(text)} for source, text in before.items()}
        handed = deepcopy(index)
        with stopping(self.given), explaining_names(self.given):
            try:
                self.index = function(client_for(Complete(self._answer)), handed, dict(chunks))
            except ValueError as error:
                if "contents are required" in str(error):  # the SDK's own refusal of an empty list
                    raise self._empty_request() from None
                if "자까지 보낼 수 있습니다" in str(error):
                    advice = "user_message는 긴 글을 받지 않습니다. 청크의 글은 types.Content로 직접 감싸세요."
                    fail(advice, {"오류": str(error)}, id="long-text-refused")
                raise
        self.is_old_index = repr(self.index) == repr(index)
        self.is_input_kept = repr(handed) == repr(index)
        self.is_input_returned = self.index is handed
        if self.index is None:
            advice = "아무것도 돌려주지 않았습니다. 보낼 것이 없을 때도 돌려주도록 return을 루프 밖에 두세요."
            fail(advice, self.given, id="nothing-returned")
        entries = self.index.values() if isinstance(self.index, Mapping) else [None]
        if not all(isinstance(entry, Mapping) and {"text", "vector"} <= entry.keys() for entry in entries):
            advice = '{출처: {"text": 글, "vector": 벡터}} 모양의 딕셔너리를 돌려주세요.'
            fail(advice, {"돌려준 값": self.index}, id="not-an-index")

    def _answer(self, request: Request) -> Reply:
        """What is wrong with a request is raised as a Runaway, which the student's code cannot catch by mistake."""
        if len(self.batches) > len(self.chunks) + 1:
            raise Runaway("루프가 멈추지 않고 요청을 계속 보냅니다. 끝나는 조건을 확인하세요.")
        if request.model != EMBEDDING_MODEL:
            advice = "다른 모델의 벡터는 색인에 있던 벡터와 견줄 수 없습니다. EMBEDDING_MODEL을 쓰세요."
            raise Runaway(advice, id="other-model")
        if any(len(content.get("parts", [])) > 1 for content in request.contents):
            advice = "여러 글이 Content 하나로 합쳐져 벡터가 하나만 옵니다. 글마다 Content로 따로 감싸세요."
            raise Runaway(advice, id="vectors-merged")
        if len(request.contents) > MAX_BATCH:
            advice = f"한 요청에는 {MAX_BATCH}개까지만 실립니다. 나누어 보내세요."
            is_all_at_once = len(request.contents) >= max(len(self.changed), MAX_BATCH + 2)
            raise Runaway(advice, id="never-batched" if is_all_at_once else "batch-too-big")
        if not any(map(text_of, request.contents)):
            raise self._empty_request()
        self.batches.append([text_of(content) for content in request.contents])
        return _short_vectors(request.contents)

    @property
    def sent(self) -> list[str]:
        return [text for batch in self.batches for text in batch]

    def _empty_request(self) -> Runaway:
        if 0 < len(self.sent) < len(self.changed):
            advice = f"보낼 글이 남았는데 빈 묶음을 보냈습니다. 묶음은 [start : start + {MAX_BATCH}]으로 자르세요."
            return Runaway(advice, id="batch-missliced")
        return Runaway("임베딩할 글이 없으면 요청을 보내지 마세요.", id="empty-request")

    def has_its_vector(self, source: str) -> bool:
        entry = self.index.get(source)
        if not entry or entry["text"] != self.chunks[source]:
            return False
        if not isinstance(entry["vector"], list | tuple | np.ndarray):
            advice = '"vector"에는 임베딩 객체가 아니라 그 안의 숫자들(.values)을 넣으세요.'
            fail(advice, {"vector": entry["vector"]}, id="not-a-vector")
        vector, expected = entry["vector"], _vector_of(self.chunks[source])
        return np.shape(vector) == np.shape(expected) and np.allclose(vector, expected, atol=1e-4)

    def all_have_their_vectors(self) -> None:
        if self.is_old_index and self.sent and self.changed:
            advice = "받은 index를 그대로 돌려줬습니다. 새로 만든 색인을 돌려주세요."
            fail(advice, self.given, id="input-returned")
        if strange := [text for text in self.sent if text not in self.chunks.values()]:
            advice = "청크의 글이 아닌 것을 임베딩했습니다. chunks[출처]를 다듬거나 줄이지 말고 그대로 보내세요."
            fail(advice, {"임베딩한 글": strange}, id="other-text-embedded")
        for source in self.chunks:
            seen = {"청크의 수": len(self.chunks), "출처": source, "색인에 든 것": self.index.get(source)}
            if source not in self.index:
                fail("색인에 빠진 청크가 있습니다. chunks의 출처가 모두 있어야 합니다.", seen, id="chunk-missing")
            if self.index[source]["text"] != self.chunks[source]:
                advice = '"text"에 이 출처의 지금 글이 아닌 것이 들어 있습니다. chunks[출처]를 넣으세요.'
                fail(advice, seen, id="text-mismatched")
            if not self.has_its_vector(source):
                advice = "글과 벡터의 짝이 어긋났습니다. 글을 보낸 순서 그대로 출처와 짝지으세요."
                fail(advice, seen, id="vector-mismatched")


@check("청크마다 제 벡터를 색인에 넣습니다.")
def builds_index(function: Function, chunks: Chunks) -> None:
    _Refresh(function, {}, chunks).all_have_their_vectors()


@check(_UPDATES)
def updates_index(function: Function, before: Chunks, chunks: Chunks) -> None:
    refresh = None
    with share_for(_IN_BATCHES if chunks.items() <= before.items() else None):
        refresh = _Refresh(function, before, chunks)
    if refresh:
        _is_updated(function, refresh, before)


def _is_updated(function: Function, refresh: _Refresh, before: Chunks) -> None:
    chunks, changed, sent = refresh.chunks, refresh.changed, refresh.sent
    seen = {**refresh.given, "임베딩한 글": sent}
    with requirement("받은 index를 바꾸지 않습니다."):
        if not refresh.is_input_kept:
            advice = "받은 index나 그 안의 딕셔너리가 바뀌었습니다. 빈 딕셔너리에서 새 색인을 만드세요."
            fail(advice, refresh.given, id="input-mutated")
        if refresh.is_input_returned:
            fail("바뀐 것이 없어도 받은 index가 아니라 새 딕셔너리를 돌려주세요.", refresh.given, id="input-returned")
    with requirement("없어진 청크는 색인에서 뺍니다."):
        if refresh.index.keys() - chunks.keys():
            advice = "없어진 규정이 색인에 남아 검색에 계속 걸립니다. 빼세요."
            fail(advice, seen, id="deleted-chunk-kept" if changed else "deletion-alone-missed")
    with requirement("그대로인 청크는 다시 임베딩하지 않습니다."):
        if len(sent) > len(changed):
            advice = "그대로인 청크까지 다시 임베딩했습니다. 출처와 글이 모두 같으면 있던 벡터를 쓰세요."
            kept = _Refresh(function, {"반품": "됩니다"}, {"반품": "됩니다"})
            fail(advice, seen, id="everything-embedded-again" if kept.sent else "unchanged-embedded-again")
    if any(
        source in before and chunks[source] not in sent and not refresh.has_its_vector(source) for source in changed
    ):
        advice = "글이 바뀐 청크를 다시 임베딩하지 않았습니다. 출처마다 글 전체를 ==로 견주는지 확인하세요."
        rewritten = _Refresh(function, {"반품": "안 됩니다"}, {"반품": "열흘 안에 신청하세요"})
        fail(advice, seen, id="small-edit-missed" if rewritten.has_its_vector("반품") else "stale-vector")
    refresh.all_have_their_vectors()
    with requirement(_IN_BATCHES):
        if len(refresh.batches) > 1 and len(sent) <= MAX_BATCH:
            advice = "한 요청에 실을 수 있는 것을 나누어 보냈습니다. 새 청크와 글이 바뀐 청크를 함께 모아 보내세요."
            fail(advice, {**refresh.given, "요청마다 실린 글": refresh.batches}, id="too-many-requests")


def notices_any_edit(function: Function) -> None:
    """The smallest changes to one text, at its start and at its end, and to which source has which text."""
    if has_failed():
        return
    text, other = "반품은 17일 안에 합니다.", "배송은 이틀 걸립니다."
    before = {"반품": text, "배송": other}
    for edited in (text.replace("17", "19"), text.replace("17", "71"), text.replace(" 안", "안"), text[:-1] + "!"):
        updates_index(function, before, before | {"반품": edited})
    for chunks in ({"반품": other, "배송": text}, {"교환": text, "배송": other}):
        updates_index(function, before, chunks)
    updates_index(function, {"반품": other * 400 + "7일"}, {"반품": other * 400 + "9일"})


@check(_IN_BATCHES)
def embeds_in_batches(function: Function, count: int, unchanged: int = 0) -> None:
    """Of `count` chunks, the first `unchanged` are in the index already."""
    chunks = {f"공지 {number}": f"{number}번째 공지입니다" for number in range(count)}
    refresh = _Refresh(function, dict(islice(chunks.items(), unchanged)), chunks)
    refresh.all_have_their_vectors()
    sizes = [len(batch) for batch in refresh.batches]
    seen = {**refresh.given, "요청마다 실린 수": sizes}
    if len(sizes) > math.ceil((count - unchanged) / MAX_BATCH) and len(refresh.sent) <= count - unchanged:
        advice = f"요청이 너무 많습니다. 보낼 청크를 먼저 모은 다음 한 요청에 {MAX_BATCH}개씩 채워 보내세요."
        fail(advice, seen, id="too-many-requests")
    if len(set(refresh.sent)) < len(refresh.sent):
        advice = f"같은 청크를 두 번 보냈습니다. 묶음의 시작은 {MAX_BATCH}개씩 건너뛰어야 겹치지 않습니다."
        fail(advice, seen, id="batches-overlap")
    if sum(size < MAX_BATCH for size in sizes) > 1:
        fail(f"덜 찬 요청이 여럿입니다. 마지막 요청 말고는 {MAX_BATCH}개씩 채워 보내세요.", seen, id="batch-not-filled")
