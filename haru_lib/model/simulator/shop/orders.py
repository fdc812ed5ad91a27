"""Which orders are meant, and what to say of them."""

import re
from datetime import date, timedelta

from haru_lib.model.simulator.conversation import results
from haru_lib.model.simulator.korean import DATA, squash
from haru_lib.model.simulator.shop.context import Context, orders_in
from haru_lib.model.simulator.shop.nouns import best_names, names_its_kind
from haru_lib.model.simulator.shop.sentence import Sentence
from haru_lib.model.simulator.values import DAYS, day_of, number_of
from haru_lib.model.simulator.wording import MAX_LISTED, AskBack, Line, result, say
from haru_lib.model.wire import Json

FINISHED = ("배송완료", "취소")
_FIELD = {"tracking": "carrier", "ordered_option": "option", "order_number": "order_id", "order_list": "status"}


def answer(context: Context) -> list[Line]:
    said = context.sentence
    if said.has("order_list !picks") and not _named(said, _mine(context)):
        return [_listed(_mine(context), said)]
    return describe(context, meant(context, said), said.asks("order"))


def describe(context: Context, order_ids: list[str], topics: list[str]) -> list[Line]:
    fields = list(dict.fromkeys(_FIELD.get(topic, topic) for topic in topics))
    odd = fetch(context, order_ids, fields)
    return [odd.get(order_id) or _told(context.orders[order_id], fields) for order_id in order_ids]


def fetch(context: Context, order_ids: list[str], fields: list[str]) -> dict[str, Line]:
    """Bring the fields into the context. Returns what to say of each order whose result is not an order."""
    odd: dict[str, Line] = {}
    for field in fields:
        lacking = [it for it in order_ids if field not in context.orders.get(it, {}) and it not in odd]
        if tool := context.tool("tracking" if field == "carrier" else "status", "status", "tracking"):
            lookups = zip(lacking, context.look_up(tool, lacking), strict=True)
            odd |= {order_id: result(lookup) for order_id, lookup in lookups if not orders_in(lookup)}
        elif unknown := set(lacking) - context.orders.keys():
            _mine(context)
            odd |= dict.fromkeys(unknown, AskBack("no_such_order"))
    return odd


def meant(context: Context, said: Sentence) -> list[str]:
    if order_ids := list(said.order_ids) or _mentioned(context, said):
        return order_ids
    is_awaited = said.has("bought status|tracking !that_order")
    if said.has("pointer !focus !picks !nouns") and not is_awaited:
        raise AskBack("what_is_it")
    orders = _mine(context)
    if not (chosen := _narrow(context, said, orders)):
        raise AskBack("no_order_fits" if orders else "no_orders")
    return [order["order_id"] for order in chosen]


def _mentioned(context: Context, said: Sentence) -> list[str]:
    """The orders of this conversation that the message points back to."""
    focus = context.focus.order_ids
    if said.has("picks") or said.has("nouns !points_back") or said.has("same_day bought"):
        return []
    if said.has("ordinal|former|latter"):
        every = focus[1:] and focus or list(dict.fromkeys(it for told in context.mentions for it in told.order_ids))
        place = said.ordinal or (len(every) - 1 if said.has("latter") else 0)
        if len(every) > max(place, 1):
            return [every[place]]
        raise AskBack("what_is_it")
    if said.has("that_order"):
        focus = next((told.order_ids for told in reversed(context.mentions) if told.order_ids), [])
    if focus[1:] and said.has("pointer !all_of_them"):
        raise which(context, focus)
    return focus if said.has("pointer") or len(focus) <= 2 else []


def which(context: Context, order_ids: list[str]) -> AskBack:
    return AskBack("which_order", [_title(context.orders.get(it, {"order_id": it})) for it in order_ids[:MAX_LISTED]])


def _mine(context: Context) -> list[Json]:
    """The customer's orders, latest first."""
    if not (tool := context.tool("orders")):
        known = list(context.orders.values())
        if _named(context.sentence, known):
            return known
        raise AskBack("which_number") if context.tool("status", "tracking") else AskBack("no_tool", "주문")
    (lookup,) = results(context.lookups, tool.name, [{}])
    orders = [context.orders[it["order_id"]] | {"today": lookup.fields.get("today")} for it in orders_in(lookup)]
    if not orders and lookup.fields.get("orders", lookup.result) != []:
        raise AskBack("unreadable", str(result(lookup)))
    return sorted(orders, key=lambda order: order.get("ordered_on", ""), reverse=True)


def _named(said: Sentence, orders: list[Json]) -> list[str]:
    names, text = [order["product"] for order in orders if "product" in order], squash(said.text)
    each = [name for phrase in said.phrases for name in best_names(names, phrase, text)]
    return [name for name in each if names_its_kind(name, said.nouns)] or best_names(names, said.nouns, text)


def _narrow(context: Context, said: Sentence, orders: list[Json]) -> list[Json]:
    # In "최근 주문 상태랑 우산 가격", the product belongs to the other question.
    names = [] if said.has("picks") and said.asks("order") and said.asks("product") else _named(said, orders)
    if said.has("same_day bought focus !picks"):
        days = [order.get("ordered_on") for order in orders if order["order_id"] in context.focus.order_ids]
        return [order for order in orders if order.get("ordered_on") in days]
    if not said.has("picks") and (said.has("points_back") or not names and said.has("!nouns|pointer")):
        names = [name for name in context.focus.products if any(it.get("product") == name for it in orders)] or names
        if context.focus.products and not names and said.has("!bought|that_order"):
            return []
    orders = [order for order in orders if not names or order.get("product") in names]
    if said.has("picks"):
        return _picked(context, said, orders)
    return orders if names else _by_default(context, said, orders)


def _picked(context: Context, said: Sentence, orders: list[Json]) -> list[Json]:
    if said.dates:
        orders = [order for order in orders if any(_falls_on(order, when) for when in said.dates)]
    if said.has("previous !nouns"):
        place = max((n for n, order in enumerate(orders) if order["order_id"] in context.focus.order_ids), default=0)
        return orders[place + 1 : place + 2]
    if said.has("oldest"):
        return orders[-1:]
    several = re.search(r"(두|세|네|다섯|[2-9]) ?[개건](?!입)", said.text) if not said.nouns else None
    return orders if said.dates else orders[said.ordinal or 0 :][: int(number_of(several[1])) if several else 1]


def _by_default(context: Context, said: Sentence, orders: list[Json]) -> list[Json]:
    if said.has("cancelled"):
        return [order for order in orders if order["status"] == "취소"]
    if said.has("subject"):  # something that they never ordered, or a word that we do not know
        return []
    if said.asides and context.focus.order_ids:
        return [order for order in orders if order["order_id"] in context.focus.order_ids]
    return [order for order in orders if order["status"] not in FINISHED] or orders[:1]


def _falls_on(order: Json, when: str) -> bool:
    day, today = day_of(order.get("ordered_on", "")), day_of(str(order.get("today"))) or date.max
    if not day:
        return False
    if "-" in when:
        parts = zip(when.split("-"), (day.year % 100, day.month, day.day), strict=True)
        return all(given in ("", str(actual)) for given, actual in parts)
    ago, back = (today - day).days, 0 if when.startswith("이번") else 1
    if when.endswith("주"):
        return (today - timedelta(weeks=back)).isocalendar()[:2] == day.isocalendar()[:2]
    if when.endswith("달"):
        return (today.year - day.year) * 12 + today.month - day.month == back
    if when.endswith("요일"):
        return when[0] == "월화수목금토일"[day.weekday()] and ago <= 7
    return ago == (-DAYS[when] if when in DAYS else number_of(when.removesuffix("일전")))


def _title(order: Json) -> str:
    name = f"‘{order['product']}’({order['order_id']})" if "product" in order else order["order_id"]
    return say("{:day} {}", [order.get("ordered_on", "")], name)


def _listed(orders: list[Json], said: Sentence) -> str:
    statuses = [status for status, cue in DATA["statuses"].items() if re.search(cue, squash(said.text))]
    which = ""
    if said.has("unreceived"):
        orders, which = [order for order in orders if order["status"] not in FINISHED], "아직 받지 못한"
    elif statuses:
        orders, which = [order for order in orders if order["status"] in statuses], say("{} 상태인", statuses)
    lines = [f"- {_title(order)}: {order['status']}" for order in orders[:MAX_LISTED]]
    heading = f"주문 내역은 모두 {len(orders)}건입니다." if orders else "주문 내역이 없습니다."
    return "\n".join([f"{which} {heading}", *lines]).strip()


def _told(order: Json, fields: list[str]) -> str:
    subject = f"주문 {order['order_id']}"
    if "product" in order:
        when = say("{:day}에 ", order["ordered_on"]) + " " if "ordered_on" in order else ""
        subject = f"{when}주문하신 ‘{order['product']}’({order['order_id']}) 건"
    details = [_detail(order, field) for field in fields if field != "status"]
    if not {"status", "carrier"} & set(fields) and order["status"] != "취소":
        return f"{subject}의 {' '.join(details)}"
    arrival = [say(field, order[field]) for field in ("delivered_on", "expected_on") if field in order]
    return " ".join([say("status", subject, order["status"]), *arrival[:1], *details])


def _detail(order: Json, field: str) -> str:
    if field not in order:
        return say("not_in_result")
    if field == "carrier":
        return say("carrier", order[field], order.get("tracking_no")) if order[field] else say("no_carrier")
    return say(field, order[field])
