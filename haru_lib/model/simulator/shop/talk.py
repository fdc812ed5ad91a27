"""Questions about the customer and the conversation itself."""

from haru_lib.model.simulator.shop import summary
from haru_lib.model.simulator.shop.context import Context
from haru_lib.model.simulator.shop.sentence import understand
from haru_lib.model.simulator.wording import MAX_LISTED, Line, ask, result, say


def answer(context: Context) -> list[Line]:
    said, earlier = context.said, [turn.question for turn in context.earlier if turn.question]
    lines: list[Line] = [say("welcome", said.name)] if said.name else []
    if said.has("my_name !name"):
        names = [*map(summary.name_in, context.notes), *(understand(text).name for text in earlier)]
        lines.append(say("your_name", [*filter(None, names)][-1]) if any(names) else ask("not_said", "성함"))
    if said.has("question_count|earlier_question !first_meant"):
        lines.append(say("only_a_summary") if said.has("notes question_count|first") else _recalled(context, earlier))
    return lines + [say(topic) for topic in ("about_bot", "someone_else") if said.has(topic)]


def _recalled(context: Context, earlier: list[str]) -> Line:
    if context.said.has("question_count"):
        count = sum(understand(text).has("question|sure|picks") for text in earlier)
        return say("questions", count) if count == len(earlier) else say("messages", len(earlier), count)
    return _you_said(
        earlier[:1] if context.said.has("first") else earlier[-1:] if context.said.has("last") else earlier
    )


def about_oneself(context: Context) -> Line:
    """Take note of "저는 부산에 살아요", and quote it when asked. "" for anything else."""
    said, asked = context.said, understand(context.now.question)
    if said.has("first_meant"):
        first = said.order_ids + list(said.nouns)
        return ask("first_is_gone") if not first else say("first_said", first) if said.has("asks_which") else ""
    if summary.tells_of_oneself(said if said.has("after_question") else asked) and not said.name:
        return say("noted")
    if not said.has("first_person recall !picks !talk !name !bought") or asked.has("sure !quoting"):
        return ""
    told = [*map(summary.quote_in, context.notes), *(turn.question for turn in context.earlier)]
    return _you_said([text for text in told if summary.tells_of_oneself(understand(text))])


def _you_said(messages: list[str]) -> Line:
    return (
        say("you_said", [f"“{it.strip()}”" for it in messages[-MAX_LISTED:]])
        if messages
        else ask("not_said", "그 말씀")
    )


def member(context: Context) -> list[Line]:
    if not (tool := context.tool("member")):
        raise ask("no_tool", "회원")
    (lookup,), fields = context.look_up(tool, [""]), context.said.asks("member")
    if not lookup.fields.keys() >= set(fields):
        return [result(lookup)]
    return ["고객님의 " + " ".join(say(field, lookup.fields[field]) for field in fields)]
