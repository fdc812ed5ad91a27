"""Which tool the user wants, with which values, and whether they have plainly asked for it."""

import re
from datetime import date
from typing import NamedTuple

from haru_lib.model.simulator.conversation import Lookup, Turn
from haru_lib.model.simulator.fill import Filling, Values, agrees, is_consent
from haru_lib.model.simulator.korean import FORMS, MAX_CHARS, WORDS, normalise
from haru_lib.model.simulator.tools import Parameter, Tool

MAX_TURNS = 6  # over which one task is followed
TOPICAL, SOME = 1.0, 0.4  # for a word of the tool's topic; for another of its words


class Task(NamedTuple):
    tool: Tool
    values: Values
    requested: bool = True  # false if the tool acts and the user has not plainly asked for that
    rival: Tool | None = None  # fits as well

    @property
    def missing(self) -> list[Parameter]:
        return [it for it in self.tool.params if it.required and it not in self.values]


class Chooser(NamedTuple):
    tools: list[Tool]
    common: set[str]  # senses that belong to other tools as much as to these
    today: date | None

    def tasks(self, turns: list[Turn]) -> list[Task]:
        """What the last turn wants, with any task that the turns before it left open."""
        tasks: list[Task] = []
        before = Turn("")
        for turn in turns[-MAX_TURNS:] if self.tools else []:
            tasks = self._next(normalise(turn.question), before, tasks) if len(turn.question) <= MAX_CHARS else []
            before = turn
        return tasks

    def _next(self, text: str, before: Turn, tasks: list[Task]) -> list[Task]:
        called = [(tool, it) for it in before.lookups for tool in self.tools if tool.name == it.name]
        waiting = [_again(tool, lookup) for tool, lookup in called if lookup.awaits]
        if waiting and agrees(re.sub(waiting[0].tool.verb, "", text)):
            return waiting
        fresh = self._choose(text)
        if waiting and not fresh and FORMS["no"].match(text):
            return [Task(waiting[0].tool, {}, requested=False)]
        if called:
            return self._varied(_again(*called[-1]), text, fresh) or fresh
        return self._supplied(tasks[0], text, fresh) or fresh if tasks else fresh

    def _choose(self, text: str) -> list[Task]:
        ranked = []
        for tool in self.tools:
            filling = Filling(text, tool, self.today)
            task = Task(tool, filling.values, not tool.acts or _requests(filling))
            if _suits(filling, task) and (score := self._fit(filling, task)) >= 2 * SOME:
                ranked.append(((round(score, 2), -len(task.missing)), task))
        best = [task for rank, task in ranked if rank == max(rank for rank, _ in ranked)]
        return [best[0]._replace(rival=best[1].tool)] if best[1:] else best

    def _fit(self, filling: Filling, task: Task) -> float:
        tool, score, met = task.tool, 0.3 * len(filling.firm), set[str]()
        topic = tool.topic - WORDS["weak"] or tool.topic
        for token in filling.tokens:
            if (senses := token.senses & tool.terms - self.common) and not senses & met:
                score += TOPICAL if senses & topic else SOME
                met |= senses
        if not tool.params:  # each name that it has no use for speaks against it
            return score - SOME / 2 * len(list(filling.runs())[1:])
        return score + SOME / 2 if tool.acts and task.requested else score

    def _supplied(self, task: Task, text: str, fresh: list[Task]) -> list[Task]:
        asked = task.missing or [it for it in task.values if it.required]
        filling = Filling(text, task.tool, self.today, *asked)
        is_new = fresh and fresh[0].tool is not task.tool and not filling.firm and FORMS["asks"].search(text)
        if is_new or not task.requested or not _is_reply(filling, task):
            return []
        values = {it: value for it, value in filling.values.items() if it in filling.firm or it in asked}
        return [Task(task.tool, task.values | values)]

    def _varied(self, task: Task, text: str, fresh: list[Task]) -> list[Task]:
        """The last call with another value: "그럼 부산은?"."""
        filling = Filling(text, task.tool, self.today)
        is_short = not filling.free("verb")[1:] and not list(filling.runs()) and FORMS["elliptic"].search(text)
        goes_on = fresh[0].tool is task.tool and fresh[0].missing if fresh else is_short
        if goes_on and (filling.values or "거기" in text) and not task.tool.acts:
            return [Task(task.tool, task.values | filling.values)]
        return []


def _again(tool: Tool, lookup: Lookup) -> Task:
    values: Values = {it: [lookup.args[it.key]] for it in tool.params if it.key in lookup.args}
    return Task(tool, values | {it: [True] for it in tool.params if is_consent(it)})


def _frame(filling: Filling) -> str:
    """The message without its quotations and passages: what they say is not asked of us."""
    text = filling.text
    passages = [str(said[0]) for it, said in filling.values.items() if it in filling.firm and it.kind == "text"]
    for passage in passages + [token.text for token in filling.tokens if token.kind == "quote"]:
        text = text.replace(passage, "…")
    return text.lower().replace("@", "")


def _requests(filling: Filling) -> bool:
    """The message plainly asks for the tool's action."""
    tool, text = filling.tool, _frame(filling)
    if text.isascii():
        return bool(re.match(rf"(please )?({tool.verb})\b", text))
    topical = [token.text.lower() for token in filling.tokens if token.senses & tool.topic - WORDS["changes"]]
    nouns = [re.escape(word.removesuffix("줘")) + "(?=.{0,4}(줘|주세|부탁))" for word in topical]  # "알람 부탁해"
    marked = re.sub(f"({'|'.join([tool.verb, *nouns])}){FORMS['request'].pattern}", "@", text)
    return "@" in marked and not FORMS["unless"].search(re.sub(tool.verb, "#", marked))


def _suits(filling: Filling, task: Task) -> bool:
    """An action must be named. A tool that only tells suits neither a remark nor a request for some action."""
    text, tool = _frame(filling), task.tool
    if tool.acts:
        return task.requested or bool(re.search(tool.verb, text))
    verbs = [token for token in filling.tokens if token.kind == "verb"]
    for verb in [it for it in verbs if re.search("줘|주세요|줄래", filling.text[it.start : it.end + 4])][:1]:
        return not verb.senses & WORDS["changes"] or bool(verb.senses & (tool.terms | {"generate", "convert"}))
    return not verbs or bool(FORMS["asks"].search(text))


def _is_reply(filling: Filling, task: Task) -> bool:
    """For an action, it must hold little but values, or be a plain request itself."""
    text, is_bare = _frame(filling), all(filling.at(it).text[0] in "해하할부주줘" for it in filling.free("verb"))
    is_plain = (is_bare or filling.firm) and not re.search(r"\?|\b[안못] ", text) and not FORMS["declines"].search(text)
    if FORMS["no"].match(text) or task.tool.acts and not (is_plain or _requests(filling)):
        return False
    if task.tool.takes("order_id") in task.missing:
        return not agrees(text)
    return bool(filling.firm or filling.values and (is_bare or filling.own or not FORMS["asks"].search(text)))
