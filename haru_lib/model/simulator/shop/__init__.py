"""What the shop adds to the general case: its usual look-ups, and references to orders."""

import re
from collections.abc import Callable
from contextlib import suppress

from haru_lib.model.simulator.korean import DATA, FORMS
from haru_lib.model.simulator.shop import orders, products, sentence, talk
from haru_lib.model.simulator.shop.context import Context
from haru_lib.model.simulator.tasks import Task
from haru_lib.model.simulator.tools import Tool
from haru_lib.model.simulator.wording import AskBack, Line, ask, say, titles


def tasks(context: Context, chosen: list[Task]) -> list[Task]:
    """Hand-offs to other agents; or else what the shop leaves of `chosen`."""
    agents = {}
    for field, cue in DATA["agents"].items():
        able = {len(re.split(cue, it.label)[0]): it for it in context.tools if re.search(cue, it.label)}
        if able and context.said.has(field) and (question := able[min(able)].takes("question")):
            agents[question] = Task(able[min(able)], {question: [context.now.question]})
    is_ours = context.own and context.said.has("sure !matter")  # "취소된 주문 있어요?"
    return list(agents.values()) or [task for task in chosen if task.requested or not is_ours]


def goals(context: Context, chosen: list[Task]) -> list[Callable[[Context], list[Line]]]:
    said = context.said
    if chosen:
        return []
    if line := talk.about_oneself(context):
        return [lambda _: [line]]
    if context.tools and not context.own:
        return [talk.answer]
    of_goods = said.has("product !matter|nouns") or not said.topics and said.has("!name !matter nouns|pointer")
    wanted = {orders.answer: said.has("order"), products.answer: of_goods, talk.member: said.has("member")}
    return [talk.answer, *filter(wanted.get, wanted)]


def at_a_loss(context: Context) -> Line:
    said = context.said
    if said.has("social !matter|!question"):
        return say(said.asks("social")[0])
    if context.tools and not context.own:
        return ask("offer", titles(context.tools))
    return ask("no_tool", said.matter) if said.matter else ask("not_understood")


def completed(context: Context, task: Task) -> Task:
    param, said = task.tool.takes("order_id"), context.said
    if (of_product := [it for it in task.missing if "product" in it.terms]) and said.has("pointer focus"):
        return task._replace(values={of_product[0]: products.referent(context)} | task.values)
    if not param or param in task.values or not (param.required or said.order_ids):
        return task
    order_ids = _targets(context, task.tool) if task.tool.acts else orders.meant(context, said)
    return task._replace(values={param: order_ids} | task.values)


def _targets(context: Context, tool: Tool) -> list[str]:
    """Where a look-up covers every order that fits, an action asks which."""
    said = sentence.understand(FORMS["set_aside"].sub("", context.said.text))
    said = said._replace(signals=said.signals | context.said.signals & {"focus", "instead"})
    is_bare = FORMS["bare"].search(re.split(tool.verb, said.text)[0]) and not said.has("instead")
    if not is_bare and not said.has("picks|subject|ordinal|former|latter|all_of_them"):
        raise ask("what_is_it")  # "비싼 거", "나머지"
    order_ids = orders.meant(context, said)
    if not said.order_ids:
        order_ids = [it for it in order_ids if orders.is_open(context.orders.get(it, {}))] or order_ids
        if order_ids[len(said.phrases) or 1 :] and not said.has("all_of_them"):
            raise orders.which(context, order_ids)
    return order_ids


def status(context: Context, tool: Tool) -> list[Line]:
    with suppress(AskBack):
        if tool.takes("order_id") and context.said.has("picks|nouns|after_order"):
            return orders.describe(context, ["status"])
    return []
