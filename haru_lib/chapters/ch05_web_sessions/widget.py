"""Chapter 5's widget: two requests that race for one history."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import ipywidgets as widgets
from google.genai import types
from markupsafe import Markup

from haru_lib.chat import split_turns
from haru_lib.chat.describe import describe
from haru_lib.views.explorer import Explorer
from haru_lib.views.markup import chip, columns, join, note, table, tag, title
from haru_lib.views.playback import play

EARLIER = "요가 매트 얼마예요?"
QUESTIONS = {"A": "텀블러 얼마예요?", "B": "그거 무슨 색 있어요?"}
GUARDS = {"없음": "none", "잠그고 기다리기": "wait", "잠그고 409로 거절": "refuse"}


@dataclass
class Race:
    threads: dict[str, list[types.Content]]
    guard: str
    locked: set[str] = field(default_factory=set)
    answers: dict[str, str] = field(default_factory=dict)
    rows: list[list[object]] = field(default_factory=list)

    def handle(self, name: str, tab: str) -> Iterator[Markup]:
        """The lesson's `reply`, stopping after each step so that the other request can take one."""
        if self.guard != "none":
            while tab in self.locked:
                if self.guard == "refuse":
                    yield chip("warn", "409 거절")
                    return
                yield chip("", "기다림")
            self.locked.add(tab)
        history = self.threads.get(tab, [])
        yield join([chip("info", "꺼내기"), " ", self.names(history)])
        turn = play(history, QUESTIONS[name]).turn
        yield from [tag("span", "soft", "모델이 답하는 중")] * 2
        self.threads[tab], self.answers[name] = history + turn.messages, turn.answer
        self.locked.discard(tab)
        yield join([chip("good", "넣기"), " ", self.names(self.threads[tab])])

    @staticmethod
    def names(history: list[types.Content]) -> str:
        names = {EARLIER: "앞 턴"} | {question: name for name, question in QUESTIONS.items()}
        return "[" + ", ".join(names[describe(turn[0])] for turn in split_turns(history)) + "]"

    @property
    def lost(self) -> list[str]:
        """Answered, and yet in no history."""
        kept = [describe(message) for history in self.threads.values() for message in history]
        return [name for name in self.answers if QUESTIONS[name] not in kept]


def run_race(arrival: int, guard: str, other_tab: bool) -> Race:
    """A arrives at the first tick and B at `arrival`. Within a tick A moves first."""
    race = Race({"탭1": play([], EARLIER).turn.messages}, guard)
    first, second = race.handle("A", "탭1"), race.handle("B", "탭2" if other_tab else "탭1")
    while True:
        tick = len(race.rows) + 1
        steps = [next(first, ""), next(second, "") if tick >= arrival else ""]
        if tick > arrival and not any(steps):
            return race
        race.rows.append([tick, *steps, "  ".join(f"{tab} {race.names(kept)}" for tab, kept in race.threads.items())])


def race_explorer() -> Explorer:
    return Explorer(
        draw,
        arrival=widgets.IntSlider(2, min=1, max=6, description="B가 도착하는 때"),
        guard=widgets.Dropdown(options=GUARDS, description="보호"),
        other_tab=widgets.Checkbox(False, description="B를 다른 탭에서 보내기", indent=False),
    ).prepare(arrival=(2, 6), other_tab=(False, True))


def draw(arrival: int, guard: str, other_tab: bool) -> Markup:
    race = run_race(arrival, guard, other_tab)
    if race.lost:
        verdict = note(
            "bad", tag("b", "", f"{race.lost[0]}의 턴이 사라졌습니다."), " 둘 다 답을 받았고 오류도 없습니다."
        )
    elif "B" not in race.answers:
        verdict = note(
            "warn", tag("b", "", "B를 거절했습니다."), " 고객이 그 사실을 알기 때문에 다시 보낼 수 있습니다."
        )
    else:
        verdict = note("good", tag("b", "", "두 턴이 모두 남았습니다."))
    said = [note("", f"앞 턴: {EARLIER}")] + [
        note("", f"{name}: {question}\n", tag("b", "", f"하루: {race.answers.get(name, '(답하지 않음)')}"))
        for name, question in QUESTIONS.items()
    ]
    steps = [
        title("서버에서 일어난 일", "위에서 아래로 시간이 흐릅니다"),
        table(["때", "요청 A", "요청 B", "threads"], race.rows),
    ]
    return join([verdict, columns(join(steps), join([title("고객이 본 것"), *said]))])
