"""Checks of answering from what a search found. A scripted model gives each reply."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from haru_lib.chapters.ch13_long_term_memory.slips import explaining_names
from haru_lib.checks.core import Details, Function, Mistake, check, fail, has_failed, requirement
from haru_lib.checks.runaway import limited_client, stopping
from haru_lib.model import Empty, ScriptedModel
from haru_lib.model.wire import text_of

Chunks = Mapping[str, str]

NO_ANSWER = "규정에서 답을 찾지 못했습니다. 고객센터에 문의해 주세요."

_AS_WRITTEN = "글은 그대로, 출처는 답에 나온 순서로 한 번씩 돌려줍니다."
_NO_GROUNDS = "찾은 것이 없으면 모델에 묻지 않고 모른다고 답합니다."
_INVENTED = "건네지 않은 출처가 든 답은 버립니다."
_SETTINGS = ["{} 및 {}입니다.", "{}과{}에 따릅니다.", "[{}, {}]", "안내입니다.\n{}\n{}", "규정({}·{})", "{}{}"]


class _Form(NamedTuple):
    """A way to write in a reply: the pattern that finds it, and the shortest reply that has it."""

    pattern: str
    setting: str
    source: str
    mistake: Mistake
    share: str = _AS_WRITTEN


_LONG_NUMBER = Mistake(
    "long-number-missed", "항의 번호가 두 자리인 출처를 놓쳤습니다. 조와 항의 번호는 몇 자리든 찾으세요."
)
_BARE = Mistake("source-missed", "대괄호가 없는 출처를 놓쳤습니다. 대괄호가 아니라 '제N조 M항' 꼴로 찾으세요.")
_LABEL = Mistake(
    "brackets-taken-for-source", "대괄호 안의 글이 모두 출처는 아닙니다. '제N조 M항' 꼴인 것만 출처로 보세요."
)
_FORMS = [
    _Form(r"\d\d항", "됩니다. [{}]", "제8조 12항", _LONG_NUMBER),
    _Form(r"(?<!\[)제\d+조", "됩니다. {}", "제8조 2항", _BARE),
    _Form(r"\[(?!제\d+조 \d+항\])", "[안내] 됩니다. [{}]", "제8조 2항", _LABEL, _INVENTED),
]


class _Asking:
    """One call of the student's function. The search finds `found`, and the model says `reply`, or its parts."""

    def __init__(self, function: Function, question: str, found: Chunks, reply: str | list[str] | None) -> None:
        self.model = ScriptedModel([*reply] if isinstance(reply, list) else reply or Empty(), repeat=True)
        self.searched: list[str] = []

        def search(question: str) -> dict[str, str]:
            self.searched.append(question)
            return dict(found)

        given = {"질문": question, "찾은 청크": found, "모델의 답": reply}
        with stopping(given), explaining_names(given):
            try:
                result = function(limited_client(self.model), question, search)
            except (TypeError, AttributeError) as error:
                if "got 'GenerateContentResponse'" in str(error):
                    fail("응답은 글이 아닙니다. response.text로 글을 꺼내 쓰세요.", given, id="response-as-text")
                if reply is None:
                    advice = '모델이 빈 답을 주면 response.text가 None입니다. response.text or ""로 읽으세요.'
                    fail(advice, given, id="empty-reply-crashes")
                raise
        self.seen: Details = {**given, "돌려준 값": result}
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        if not is_pair or not isinstance(result[1], list | tuple):
            fail("답의 글과 출처의 리스트를 return answer, sources처럼 함께 돌려주세요.", self.seen, id="not-a-pair")
        self.answer, self.sources = result[0], list(result[1])
        if self.answer == "NO_ANSWER":
            with requirement(_NO_GROUNDS):  # one share, wherever the answer gives up
                fail("NO_ANSWER는 안내 문구가 든 변수입니다. 따옴표 없이 쓰세요.", self.seen, id="name-quoted")
            self.answer = NO_ANSWER

    @property
    def gave_up(self) -> bool:
        return self.answer == NO_ANSWER and not self.sources

    def asked_no_more(self) -> None:
        if len(self.model.requests) > 1:
            seen = {**self.seen, "보낸 요청의 수": len(self.model.requests)}
            fail("쓸 수 없는 답이 와도 다시 묻지 마세요. 요청은 한 번만 보냅니다.", seen, id="asked-again")


@check("찾은 청크로 묻고, 답과 그 출처를 돌려줍니다.")
def cites(function: Function, question: str, found: Chunks, reply: str, sources: Sequence[str]) -> None:
    if _trips_on_its_form(function, reply):
        return
    asking = _Asking(function, question, found, reply)
    if set(asking.searched) != {question}:
        fail("받은 search에 question을 그대로 넘겨 청크를 찾으세요.", asking.seen, id="search-not-used")
    if len(asking.model.requests) != 1:
        seen = {**asking.seen, "보낸 요청의 수": len(asking.model.requests)}
        fail("받은 client로 요청을 꼭 한 번 보내세요. 청크는 모두 그 요청에 싣습니다.", seen, id="not-one-request")
    (request,) = asking.model.requests
    _carries("\n".join([request.system, *map(text_of, request.contents)]), question, found)
    if asking.answer == NO_ANSWER:
        advice = (
            "근거가 있는 답을 버렸습니다. 출처는 보낸 글이 아니라 모델의 답에서, 대괄호를 빼고 뽑으세요. "
            "찾은 청크 가운데 일부만 인용한 답도 좋은 답입니다."
        )
        fail(advice, asking.seen, id="good-answer-refused")
    if str(asking.answer).strip() != reply.strip():
        fail("모델이 쓴 글(response.text)을 그대로 돌려주세요.", asking.seen, id="answer-not-returned")
    seen = {**asking.seen, "기대한 출처": list(sources)}
    if set(map(str, asking.sources)) < set(sources):
        advice = "답에 적힌 출처가 빠졌습니다. 대괄호가 없는 것도 뽑고, 출처를 모두 돈 뒤에 return하세요."
        fail(advice, seen, id="source-missed")
    if set(map(str, asking.sources)) != set(sources):
        fail("찾은 출처 전부가 아니라, 모델의 답에 적힌 출처를 돌려주세요.", seen, id="sources-not-from-answer")
    with requirement(_AS_WRITTEN):
        if asking.answer != reply:
            fail("모델의 글은 앞뒤의 공백도 떼지 말고 그대로 돌려주세요.", seen, id="answer-stripped")
        if len(asking.sources) > len(sources):
            fail("같은 출처가 두 번 들어 있습니다. 처음 나온 것만 남기세요.", seen, id="source-repeated")
        if asking.sources != list(sources):
            fail("출처는 답에 처음 나온 순서로 적으세요.", seen, id="sources-reordered")
        in_parts = _Asking(function, question, found, [reply[:3], reply[3:]])
        if in_parts.answer != reply:
            advice = "답의 글이 여러 조각으로 올 수 있습니다. parts[0].text는 첫 조각뿐이니 response.text를 쓰세요."
            fail(advice, in_parts.seen, id="only-first-part-read")


def _trips_on_its_form(function: Function, reply: str) -> bool:
    """Whether `reply` writes something in a form that the answer misreads. That costs one share, however often."""
    for form in _FORMS:
        if not re.search(form.pattern, reply):
            continue
        asking = _Asking(function, "환불되나요?", {form.source: "됩니다."}, form.setting.format(form.source))
        if not asking.sources and _reads_a_plain_reply(function):
            with requirement(form.share):
                fail(form.mistake.advice, asking.seen, id=form.mistake.id)
            return True
    return False


def _reads_a_plain_reply(function: Function) -> bool:
    return bool(_Asking(function, "환불되나요?", {"제8조 2항": "됩니다."}, "됩니다. [제8조 2항]").sources)


@check(_AS_WRITTEN)
def reads_every_source(function: Function, count: int) -> None:
    """A reply cites `count` sources, and then an invented one too. Short replies go first, so no other slip counts."""
    found = {f"제{number}조 1항": "상담원이 확인합니다." for number in range(1, count + 1)}

    def asking(sources: Sequence[str]) -> _Asking:
        return _Asking(function, "규정을 모두 알려 주세요", found, " ".join(f"[{source}]" for source in sources))

    advice, few, invented = "답에 적힌 출처는 몇 개든 끝까지 모두 보세요.", list(found)[:2], "제1조 2항"
    if asking(few).sources == few and len((many := asking([*found])).sources) < count:
        fail(advice, many.seen, id="sources-cut-short")
    if asking([few[0], invented]).gave_up and not (many := asking([*found, invented])).gave_up:
        fail(advice, many.seen, id="sources-cut-short")


@check(_AS_WRITTEN)
def finds_sources_anywhere(function: Function) -> None:
    """Two sources in each setting. Once all are read, the second is invented, so that no slip costs twice."""
    question, found = "환불은 어떻게 돼요?", {"제8조 2항": "사흘 걸립니다.", "제21조 1항": "카드로 돌려드립니다."}
    advice = "답에 적힌 출처를 놓쳤습니다. 앞뒤에 어떤 글자가 붙어 있어도 '제N조 M항' 꼴을 모두 찾는지 확인하세요."
    for setting in _SETTINGS:
        asking = _Asking(function, question, found, setting.format(*found))
        if set(map(str, asking.sources)) != set(found):
            if _trips_on_its_form(function, setting.format(*found)):
                return
            fail(advice, {**asking.seen, "기대한 출처": list(found)}, id="source-missed")
    with requirement(_INVENTED):
        for setting in _SETTINGS:
            _refuses(function, _Asking(function, question, found, setting.format("제8조 2항", "제3조 4항")))


@check(_AS_WRITTEN)
def sends_untouched(function: Function) -> None:
    """A padded question and a long chunk. Neither has a line end, so they may be sent inside a dictionary's text."""
    if has_failed():
        return
    question, text = "  VIP도 환불돼요?  ", "  " + "상담원이 확인합니다. " * 400 + "VIP도 같습니다.  "
    asking = _Asking(function, question, {"제8조 2항": text}, "[제8조 2항] 됩니다.")
    prompt = "\n".join(line for it in asking.model.requests for line in [it.system, *map(text_of, it.contents)])
    if question not in prompt or set(asking.searched) != {question}:
        advice = "질문이 달라졌습니다. question은 앞뒤의 공백도 떼지 말고 search와 모델에 그대로 넘기세요."
        fail(advice, {"질문": repr(question)}, id="question-changed")
    if text not in prompt:
        advice = "청크의 글이 달라졌습니다. 길어도 자르거나 다듬지 말고 그대로 실으세요."
        fail(advice, {"청크": f"앞뒤에 공백이 있는 {len(text):,}자의 글"}, id="chunk-changed")


def _carries(prompt: str, question: str, found: Chunks) -> None:
    seen = {"보낸 글": prompt}
    if question not in prompt and "{question}" in prompt:
        fail("{question}이 글자 그대로 갔습니다. 문자열 앞에 f를 붙이세요.", seen, id="not-an-f-string")
    if question not in prompt:
        fail("요청에 고객의 질문이 없습니다. 청크와 함께 실으세요.", seen, id="question-not-sent")
    if not all(text in prompt for text in found.values()):
        advice = "요청에 빠진 청크가 있습니다. 찾은 청크의 글을 모두 실으세요."
        if all(source in prompt for source in found) and not any(text in prompt for text in found.values()):
            advice += " 딕셔너리를 그냥 돌면 키만 나오고, .items()로 돌면 글도 나옵니다."
        fail(advice, seen, id="chunks-not-sent")
    if not all(source in prompt for source in found):
        fail("요청에 출처가 없으면 모델이 인용할 수 없습니다. 글마다 출처를 붙이세요.", seen, id="sources-not-sent")


@check(_NO_GROUNDS)
def no_grounds(function: Function, question: str) -> None:
    asking = _Asking(function, question, {}, "네, 됩니다.")
    if asking.model.requests:
        advice = "찾은 것이 없는데 모델에 물었습니다. 근거 없는 답밖에 올 수 없으니 요청하기 전에 끝내세요."
        fail(advice, asking.seen, id="asked-without-grounds")
    if not asking.gave_up:
        fail("찾은 것이 없으면 NO_ANSWER와 빈 리스트를 돌려주세요.", asking.seen, id="no-answer-not-said")


@check(_INVENTED)
def refuses_invented(function: Function, question: str, found: Chunks, replies: Sequence[str]) -> None:
    for reply in replies:
        if _trips_on_its_form(function, reply):
            continue
        asking = _Asking(function, question, found, reply)
        _refuses(function, asking)
        asking.asked_no_more()


def _refuses(function: Function, asking: _Asking) -> None:
    if not asking.gave_up:
        advice = (
            "건네지 않은 출처가 하나라도 있으면 답을 통째로 버리고 NO_ANSWER와 빈 리스트를 돌려주세요. "
            "건넨 출처는 찾은 딕셔너리의 키뿐입니다."
        )
        groundless = "됩니다. [제8조 2항] [제3조 4항] [제8조 2항]"
        passes_any = _Asking(function, "환불되나요?", {"제8조 2항": "됩니다."}, groundless).answer == groundless
        fail(advice, asking.seen, id="sources-unchecked" if passes_any else "invented-source-accepted")


@check("출처가 없는 답은 버립니다.")
def refuses_uncited(function: Function, question: str, found: Chunks, replies: Sequence[str | None]) -> None:
    """None is a reply with nothing in it."""
    for reply in replies:
        asking = _Asking(function, question, found, reply)
        if not asking.gave_up:
            advice = "출처가 하나도 없는 답은 확인할 길이 없습니다. NO_ANSWER와 빈 리스트를 돌려주세요."
            fail(advice, asking.seen, id="uncited-answer-accepted")
        asking.asked_no_more()
