"""Questions about the customer and the conversation itself."""

import re

from haru_lib.model.simulator.conversation import results
from haru_lib.model.simulator.shop.context import Context
from haru_lib.model.simulator.shop.sentence import understand
from haru_lib.model.simulator.shop.summary import name_in, quote_in, tells_of_oneself
from haru_lib.model.simulator.tokens import terms
from haru_lib.model.simulator.wording import MAX_LISTED, AskBack, Line, result, say


def answer(context: Context) -> list[Line]:
    said, earlier = context.sentence, [turn.question for turn in context.earlier if turn.question.strip()]
    lines: list[Line] = [say("welcome", said.name)] if said.name else []
    if said.has("my_name") and not said.name:
        names = [*map(name_in, context.notes), *(understand(text).name for text in earlier)]
        lines.append(say("your_name", [*filter(None, names)][-1]) if any(names) else AskBack("no_name"))
    if context.notes and said.has("question_count|earlier_question question_count|first"):
        lines.append(say("only_a_summary"))
    elif said.has("question_count"):
        count = sum(understand(text).has("question|sure|picks") for text in earlier)
        lines.append(say("questions", count) if count == len(earlier) else say("messages", len(earlier), count))
    elif said.has("earlier_question"):
        lines.append(_you_said(earlier[:1] if said.has("first") else earlier[-1:] if said.has("last") else earlier))
    return lines + [say(topic) for topic in ("about_bot", "someone_else") if said.has(topic)]


def about_oneself(context: Context) -> Line:
    """Take note of "저는 부산에 살아요", and quote it for "제가 어디 산다고 했죠?". "" for anything else."""
    said = context.sentence
    if said.has("first_meant"):
        first = [*said.order_ids, " ".join(said.nouns)][0]
        return AskBack("first_is_gone") if not first else say("first_said", first) if said.has("asks_which") else ""
    if said.name or said.asks("talk") or not said.has("first_person !picks"):
        return ""
    if tells_of_oneself(said if said.has("after_question") else understand(context.now.question)):
        return say("noted")
    if not said.has("recall") or said.topics and not said.has("!bought quoting|remember quoting|!sure"):
        return ""
    told = [*map(quote_in, context.notes), *(turn.question for turn in context.earlier)]
    told = [text for text in told if tells_of_oneself(understand(text))]
    asked = {term[:2] for term in terms(said.text) | set(re.findall("좋아|싫어", said.text))}
    return _you_said([text for text in told if any(term in text for term in asked)][-1:] or told)


def _you_said(messages: list[str]) -> Line:
    return say("you_said", [f"“{it.strip()}”" for it in messages[-MAX_LISTED:]]) if messages else AskBack("not_said")


def member(context: Context) -> list[Line]:
    if not (tool := context.tool("member")):
        raise AskBack("no_tool", "회원")
    (lookup,) = results(context.lookups, tool.name, [{}])
    fields = [topic.replace("joined", "joined_on") for topic in context.sentence.asks("member")]
    if not lookup.fields.keys() >= set(fields):
        return [result(lookup)]
    return ["고객님의 " + " ".join(say(field, lookup.fields[field]) for field in fields)]
