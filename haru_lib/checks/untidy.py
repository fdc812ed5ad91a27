"""Conversations as untidy as real ones, for a function that must pass on what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from google.genai import types

from haru_lib.chat.loop import MAX_STEPS
from haru_lib.checks.core import CheckFailed, Details, Mistake, fail
from haru_lib.checks.histories import Messages, join, make_dialogue, make_history
from haru_lib.checks.runaway import stopping
from haru_lib.model import Call, ScriptedModel
from haru_lib.model.wire import Reply, Request

AS_IS = "받은 글과 메시지를 다듬거나 빼지 않습니다."
THINKS = {"참고": "이 대본의 모델은 메시지마다 생각 조각(thought=True)을 함께 보냅니다."}
_MANY_TURNS = 25
_MANY_ROUNDS = MAX_STEPS - 1  # the longest turn that `run_turn` ends with an answer
_THOUGHT = {"text": "먼저 조회해야겠다.", "thought": True}


class ThinkingModel(ScriptedModel):
    """Each of its messages opens with a thought."""

    def __call__(self, request: Request) -> Reply:
        reply = super().__call__(request)
        if isinstance(reply.body, dict) and "candidates" in reply.body:
            reply.body["candidates"][0]["content"]["parts"].insert(0, dict(_THOUGHT))
        return reply


def thoughts_kept(messages: Messages) -> None:
    """Of the messages of a conversation with a `ThinkingModel`."""
    for message in messages:
        if message.role == "model" and not any(part.thought for part in message.parts or []):
            fail("모델의 메시지에서 생각 조각이 빠졌습니다. 골라 담지 말고 통째로 붙이세요.", THINKS, id="thought-lost")


class Quirk(Enum):
    """Each with the mistake of a function that cannot bear it."""

    PADDING = Mistake("text-tidied", "글이 달라졌습니다. 받은 글은 strip이나 upper로 다듬지 말고 그대로 전하세요.")
    THOUGHTS = Mistake("thought-lost", "생각 조각(thought=True)이 빠졌습니다. 메시지는 골라 담지 말고 통째로 두세요.")
    UNANSWERED = Mistake("unanswered-question-lost", "답을 받지 못한 고객의 말도 한 턴입니다. 빼거나 합치지 마세요.")
    LENGTH = Mistake("fixed-cap", "대화나 턴이 길어지자 틀렸습니다. 턴, 메시지, 요청의 수에 한도를 새로 두지 마세요.")


@dataclass(frozen=True)
class Talk:
    """Earlier turns and a new one. Its messages are new objects every time."""

    quirks: tuple[Quirk, ...] = ()

    def words(self, text: str) -> str:
        return f" Ab {text}\n" if Quirk.PADDING in self.quirks else text

    @property
    def question(self) -> str:
        return self.words("새 질문")

    @property
    def answer(self) -> str:
        return self.words("새 답")

    @property
    def rounds(self) -> int:
        """How often the new turn calls a tool."""
        return _MANY_ROUNDS if Quirk.LENGTH in self.quirks else 1

    @property
    def earlier_turns(self) -> list[Messages]:
        numbers = range(_MANY_TURNS if Quirk.LENGTH in self.quirks else 3)
        turns = [self._dialogue(self.words(f"질문 {number}"), self.words(f"답 {number}")) for number in numbers]
        if Quirk.UNANSWERED in self.quirks:
            turns.insert(-1, make_dialogue("여보세요?"))
        return turns

    @property
    def history(self) -> Messages:
        return join(self.earlier_turns)

    @property
    def turn(self) -> Messages:
        question, answer = self._dialogue(self.question, self.answer)
        return [question, *make_history("c")[1:-1] * self.rounds, answer]

    def model(self) -> ScriptedModel:
        """It plays the new turn."""
        kind = ThinkingModel if Quirk.THOUGHTS in self.quirks else ScriptedModel
        return kind(*[Call("get_membership")] * self.rounds, self.answer)

    def is_played(self, turn: Messages, model: ScriptedModel) -> bool:
        """Whether `turn` holds what `model` was sent after the history, and then its whole answer."""
        thinks = any(part.thought for part in turn[-1].parts or [])
        is_answered = (turn[-1].parts or [])[-1].text == self.answer and thinks == (Quirk.THOUGHTS in self.quirks)
        return is_answered and model.sent[-1] == [*self.history, *turn[:-1]]

    def _dialogue(self, question: str, answer: str) -> Messages:
        messages = make_dialogue(question, answer)
        if Quirk.THOUGHTS in self.quirks:
            messages[1].parts = [types.Part(text="이렇게 답해야겠다.", thought=True), types.Part(text=answer)]
        return messages


def bears(is_right: Callable[[Talk], bool], *quirks: Quirk) -> None:
    """A function that is wrong on a tidy talk too is left to the other checks, so that no slip counts twice."""
    if _holds(is_right, Talk(quirks)) or not _holds(is_right, Talk()):
        return
    for quirk in quirks:
        if not _holds(is_right, Talk((quirk,))):
            fail(quirk.value.advice, _example_of(quirk), id=quirk.value.id)


def _example_of(quirk: Quirk) -> Details:
    talk = Talk((quirk,))
    match quirk:
        case Quirk.PADDING:
            return {"검사에 쓴 글의 예": repr(talk.answer)}
        case Quirk.THOUGHTS:
            return {"모델이 보낸 조각의 예": [part.model_dump(exclude_none=True) for part in talk.turn[-1].parts or []]}
        case Quirk.UNANSWERED:
            return {"이력": talk.history}
        case Quirk.LENGTH:
            return {"긴 대화": f"{_MANY_TURNS}턴", "긴 턴": f"도구 호출 {_MANY_ROUNDS}번"}


def _holds(is_right: Callable[[Talk], bool], talk: Talk) -> bool:
    try:
        with stopping({}):
            return is_right(talk)
    except CheckFailed:
        return False
