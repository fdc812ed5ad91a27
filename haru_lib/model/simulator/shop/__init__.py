"""What the shop adds to the general case: its usual look-ups, and what its customers mean by 그거 or 어제 산 거."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from haru_lib.model.simulator.fill import Values
from haru_lib.model.simulator.korean import DATA, FORMS
from haru_lib.model.simulator.shop import orders, products, talk
from haru_lib.model.simulator.shop.context import Context
from haru_lib.model.simulator.shop.sentence import understand
from haru_lib.model.simulator.tasks import Task
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.simulator.wording import AskBack, Line, say, titles

Goal = Callable[[Context], list[Line]]


def goals(context: Context, chosen: list[Tool]) -> list[Goal]:
    """What is left to answer beside the `chosen` tools."""
    said = context.sentence
    if chosen:
        is_apart = context.own and said.has("sure") and not chosen[0].takes("question")
        return [talk.member] if is_apart and said.asks("member") and "point" not in chosen[0].terms else []
    if line := talk.about_oneself(context):
        return [lambda _: [line]]
    if context.tools and not context.own:
        return [talk.answer]
    is_unread = not said.topics and not said.name and said.has("!matter nouns|pointer")
    wanted = {
        orders.answer: said.asks("order"),
        products.answer: said.asks("product") and said.has("!matter|nouns") or is_unread,
        talk.member: said.asks("member"),
    }
    return [talk.answer, *(goal for goal, is_wanted in wanted.items() if is_wanted)]


def at_a_loss(context: Context) -> Line:
    said = context.sentence
    if said.asks("social") and said.has("!matter|!question"):
        return say(said.asks("social")[0])
    if context.tools and not context.own:
        return AskBack("offer", titles(context.tools))
    return AskBack("no_tool", said.matter) if said.matter else AskBack("not_understood")


def hand_offs(context: Context) -> list[Task]:
    """A supervisor's tools take the question word for word. A real model may put a name in place of 그거."""
    tasks = {}
    for field, cue in DATA["agents"].items():
        able = {tool: re.search(cue, tool.label) for tool in context.tools if tool.takes("question")}
        places = {tool: found.start() for tool, found in able.items() if found}
        if places and (context.sentence.asks(field) or field == "order" and context.sentence.matter):
            tool = min(places, key=places.__getitem__)
            tasks[tool] = Task(tool, {tool.parameters[0]: [context.now.question]})
    return list(tasks.values())


def answers_instead(context: Context) -> bool:
    """An action's word in "취소된 주문 있어요?" only says which orders are meant."""
    return bool(context.own) and context.sentence.has("sure !matter")


def values(context: Context, task: Task) -> Values:
    """The orders for a tool that takes one. Where a look-up covers all that fit, an action asks which."""
    if not (parameter := task.tool.takes("order_id")):
        return {}
    said = context.sentence
    if task.tool.acts:
        said = understand(re.sub("^.*(?:말고|말구|빼고|두고|제외하고|아니라)", "", said.text))
        said = replace(said, signals=said.signals - {"cancelled"} | context.sentence.signals & {"focus"})
        head = re.split(task.tool.verb, said.text)[0]
        if not said.has("picks|subject|ordinal|former|latter|all_of_them") and not FORMS["bare"].search(head):
            raise AskBack("what_is_it")  # "비싼 거", "나머지"
    order_ids = orders.meant(context, said) if parameter.required else list(said.order_ids)
    if task.tool.acts and not said.order_ids:
        is_open = {it: context.orders.get(it, {}).get("status") not in orders.FINISHED for it in order_ids}
        order_ids = [it for it in order_ids if is_open[it]] or order_ids
        if len(order_ids) > max(1, len(said.phrases)) and not said.has("all_of_them"):
            raise orders.which(context, order_ids)
    return {parameter: list(order_ids)} if order_ids else {}


def status(context: Context, tool: Tool) -> list[Line]:
    """Whether an order can be cancelled hangs on how far it has got, so tell that if one is meant."""
    said = replace(context.sentence, signals=context.sentence.signals - {"cancelled"})
    if tool.takes("order_id") and said.has("picks|nouns|after_order"):
        with suppress(AskBack):
            return orders.describe(context, orders.meant(context, said), ["status"])
    return []
