"""Two works side by side, with the lines that they share marked."""

from collections import defaultdict
from dataclasses import dataclass

from haru_lib.base.text import printable
from haru_lib.grading.reports.copying.features import Feature
from haru_lib.grading.reports.copying.work import Reader, Work

_MOST_LINES = 40
_LINE_CHARS = 600
_SIDE_CHARS = 3000
_CONTEXT = 2  # lines around a marked one, in a text too long to show whole
_MOST_NAMES = 8
_NAME_CHARS = 40


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    writers: int  # how many students wrote the rarest thing that it shares; 0 if it shares nothing rare


@dataclass(frozen=True)
class Side:
    part: str
    lines: list[Line]
    left_out: int


@dataclass(frozen=True)
class Excerpt:
    sides: tuple[Side, Side]
    writers: dict[str, tuple[int, int]]  # the fewest and the most, by kind of feature
    names: list[tuple[str, int]]


def excerpts(
    reader: Reader, first: Work, second: Work, shared: dict[Feature, int], most: int
) -> tuple[list[Excerpt], int]:
    """The `most` places where the two share most, and how many other places there are."""
    places: dict[tuple[str, str], dict[Feature, int]] = defaultdict(dict)
    for feature, writers in sorted(shared.items()):
        places[first.parts[feature], second.parts[feature]][feature] = writers
    ranked = sorted(places.items(), key=lambda place: -sum(1 / writers for writers in place[1].values()))
    shown = []
    for (left, right), here in ranked[:most]:
        sides = _side(reader, first, left, here), _side(reader, second, right, here)
        shown.append(Excerpt(sides, _writers(here), _names(here)))
    return shown, len(ranked) - len(shown)


def _writers(shared: dict[Feature, int]) -> dict[str, tuple[int, int]]:
    counts = defaultdict(list)
    for (kind, *_), writers in shared.items():
        if kind != "name":
            counts[kind].append(writers)
    return {kind: (min(writers), max(writers)) for kind, writers in counts.items()}


def _names(shared: dict[Feature, int]) -> list[tuple[str, int]]:
    names = [(feature[1][:_NAME_CHARS], writers) for feature, writers in shared.items() if feature[0] == "name"]
    return sorted(names, key=lambda name: name[1])[:_MOST_NAMES]


def _side(reader: Reader, work: Work, part: str, shared: dict[Feature, int]) -> Side:
    texts = work.texts[part].split("\n")
    marked = _marked_lines(reader, part, work.texts[part], shared)
    lines, room = [], _SIDE_CHARS
    for number in _worth_showing(len(texts), marked):
        if room <= 0:
            break
        text = _legible(texts[number])
        lines.append(Line(number + 1, text, marked.get(number, 0) if text else 0))
        room -= len(text)
    return Side(part, lines, len(texts) - len(lines))


def _marked_lines(reader: Reader, part: str, text: str, shared: dict[Feature, int]) -> dict[int, int]:
    """By line, the fewest writers."""
    found = reader.features(part, text)
    marked: dict[int, int] = {}
    for feature, writers in shared.items():
        for number in found[feature]:
            marked[number] = min(writers, marked.get(number, writers))
    return marked


def _worth_showing(length: int, marked: dict[int, int]) -> list[int]:
    if length <= _MOST_LINES:
        return list(range(length))
    near = {number + offset for number in marked for offset in range(-_CONTEXT, _CONTEXT + 1)}
    return sorted(near.intersection(range(length)))[:_MOST_LINES]


def _legible(line: str) -> str:
    line = line.rstrip().expandtabs(4).replace("\N{NO-BREAK SPACE}", " ")
    return printable(line[:_LINE_CHARS]) + ("…" if len(line) > _LINE_CHARS else "")
