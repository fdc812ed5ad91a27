"""Write a summary when a request asks for one, and find one that it carries. A note is "gist: detail"."""

import re
from collections.abc import Iterator

from haru_lib.model.rules import starts_turn
from haru_lib.model.simulator.korean import FORMS, MAX_CHARS, number_of, squash
from haru_lib.model.simulator.shop.sentence import ORDER_ID, Sentence, order_ids_in, understand
from haru_lib.model.wire import Json, Request, text_of

DEFAULT_CHARS = 300
NOTHING = "남길 만한 내용이 없습니다."
_HEADING, _SPEAKER = FORMS["heading"], FORMS["speaker"]


def asked_for(request: Request) -> str:
    *earlier, last = request.contents
    lines = [line.strip()[:MAX_CHARS] for line in text_of(last).splitlines()]
    orders = [line for line in lines if _asks(line) or _is_free(line) and FORMS["imperative"].search(line)]
    instruction = orders + ([] if request.declarations else request.system.splitlines())
    if not starts_turn(last) or not any(map(_asks, instruction)):
        return ""
    material = [line for content in earlier for line in _lines_of(content)]
    return _fit(_merged(_notes(material + [line for line in lines if line not in orders])), "\n".join(instruction))


def _merged(notes: Iterator[str]) -> list[str]:
    """The latest note of each gist. An order keeps the place of its first."""
    merged: dict[str, str] = {}
    for note in notes:
        if not ORDER_ID.search(note):
            merged.pop(_gist(note), None)
        merged[_gist(note)] = note
    return [note for note in merged.values() if note != NOTHING]


def set_apart(request: Request) -> list[Json]:
    """A summary in the system text, or above the question, becomes a message of its own."""
    contents = request.contents
    for index in [index for index, content in enumerate(contents) if starts_turn(content)][-1:]:
        opening, _, question = "\n".join(it.get("text", "") for it in contents[index]["parts"]).strip().rpartition("\n")
        if notes_in(opening):
            contents[index : index + 1] = [{"parts": [{"text": text}]} for text in (opening, question)]
    carried = request.system.removeprefix(without_summary(request.system))
    return [{"parts": [{"text": carried}]}, *contents] if carried else contents


def without_summary(system: str) -> str:
    return _HEADING.split(system)[0]


def notes_in(text: str) -> list[str]:
    heading = _HEADING.match(text.lstrip())
    return _sentences(text.lstrip()[heading.end() :]) if heading else []


def name_in(note: str) -> str:
    return "".join(sum(FORMS["name_in_note"].findall(note)[:1], ()))


def quote_in(note: str) -> str:
    return "".join(re.findall('(?:고객|손님)[^‘“"]{0,30}[“"](.{1,300})[”"]', note)[:1])


def tells_of_oneself(said: Sentence) -> bool:
    is_statement = said.has("!question !of_order !matter") and (said.has("taste") or not said.topics)
    return is_statement and bool(re.match(r"(\S* )?([저나]는|[제내]가|[전난제내저나] |우리|저희)", said.text))


def _is_free(line: str) -> bool:
    return not _SPEAKER.match(line) and not line.startswith("-")


def _asks(line: str) -> bool:
    """A summary of one's orders, or of one's questions, is for the other stages."""
    if not _is_free(line) or not (found := FORMS["summarise"].search(squash(line[:300]))):
        return False
    said = understand(line)
    return not said.has("earlier_question") and (said.has("!sure") or bool(re.search("대화|상담|요약[을과]", found[0])))


def _sentences(text: str) -> list[str]:
    pieces = [[it[1:]] if it[:1] == "-" else re.split(r"(?<=\.) ", it) for it in map(str.strip, text.splitlines())]
    return [piece.strip()[:MAX_CHARS] for group in pieces for piece in group if re.search(r"\w", piece)]


def _lines_of(content: Json) -> list[str]:
    text = text_of(content)
    line = f"{'고객' if starts_turn(content) else '하루'}: {' '.join(text.split())}"
    return [f"- {note}" for note in notes_in(text)] or ([line] if text else [])


def _notes(lines: list[str]) -> Iterator[str]:
    """Lines before the first speaker, or under a summary's heading, are notes already."""
    turns: list[list[str]] = []
    side = None  # 0 while the customer speaks, 1 while we do
    for line in lines:
        if speaker := _SPEAKER.match(line):
            side = 0 if speaker[1] else 1
            if side == 0 or not turns:
                turns.append(["", ""])
            turns[-1][side] += line[speaker.end() :] + " "
        elif _HEADING.match(line):
            side = None
            yield from notes_in(line)
        elif side is not None:
            turns[-1][side] += line + " "
        elif not re.fullmatch(r"\[.*\]|.*:|\(?없음\)?", line):
            yield from _sentences(line)
    for question, answer in turns:
        yield from _notes_of_turn(question.strip(), answer)


def _notes_of_turn(question: str, answer: str) -> Iterator[str]:
    said = understand(question)
    if said.name:
        yield f"고객 이름은 {said.name}입니다."
    elif tells_of_oneself(said):
        yield f"고객의 말 “{question}”"
    titles = {order_id: title for title, order_id in re.findall(r"(‘[^’]{1,60}’\((O\d+)\))", answer)}
    status = "".join(f": {it}" for it in re.findall(r"현재 (\S{1,9}) 상태", answer)[:1])
    order_ids = dict.fromkeys([*said.order_ids, *order_ids_in(answer)])
    for order_id in order_ids:
        yield f"{titles.get(order_id, order_id)} 주문 문의{status if len(order_ids) == 1 else ''}"
    for name, detail in re.findall(r"‘([^’]{1,60})’의 (.{1,300}?)(?:입니다|이고|습니다)", answer):
        yield f"‘{name}’ 상품 문의: {detail}"
    for detail in re.findall(r"고객님의 ((?:회원 등급|적립 포인트|가입일).{1,60}?)입니다", answer)[:1]:
        yield f"회원 정보 문의: {detail}"


def _gist(note: str) -> str:
    gist, _, detail = note.partition(": ")
    return note if name_in(note) or quote_in(note) or ORDER_ID.search(detail) else gist


def _is_wanted(note: str, instruction: str) -> bool:
    keep = " ".join(filter(FORMS["keeps"].search, re.split(r"[.\n]", instruction)))
    cues = {FORMS["of_oneself"].pattern: quote_in(note), "이름|성함": name_in(note), "번호|식별자": order_ids_in(note)}
    return bool(re.search(next(filter(cues.get, cues), "상품" if "‘" in note else "$^."), squash(keep)))


def _fit(notes: list[str], instruction: str) -> str:
    chars = re.search(r"(\d[\d,]{0,6}) ?(?:글?자|char)", instruction)
    count = re.search(r"(\d{1,3}|\b[한두세네]|다섯) ?(?:문장|줄(?![이여]))", instruction)
    max_chars = max(1, int(number_of(chars[1]))) if chars else DEFAULT_CHARS
    max_notes = number_of(count[1]) if count else len(notes)
    size, kept = sum(len(note) + 3 for note in notes) - 1, len(notes)
    for index, shorter in _cuts(notes, instruction):
        if size <= max_chars and kept <= max_notes:
            break
        size -= len(notes[index]) - len(shorter) if shorter else len(notes[index]) + 3
        notes[index], kept = shorter, kept if shorter else kept - 1
    return ("\n".join(f"- {note}" for note in notes if note) or NOTHING)[:max_chars]


def _cuts(notes: list[str], instruction: str) -> Iterator[tuple[int, str]]:
    """Details go first, then the older order numbers, then the oldest notes. What is to be kept goes last."""
    gists = list(map(_gist, notes))
    wanted = {index: _is_wanted(note, instruction) for index, note in enumerate(notes)}
    yield from enumerate(gists)
    for index, gist in enumerate(gists[: (len(notes) + 1) // 2]):
        yield index, gist if wanted[index] else re.sub(r"\(?[Oo]\d{3,8}\)?", "", gist).strip() or gist
    yield from ((index, "") for index in sorted(wanted, key=wanted.__getitem__)[:-1])
