"""Which orders are meant, and what to say of them."""

import re
from datetime import date

from haru_lib.model.simulator.korean import DATA, DAYS, day_of, number_of
from haru_lib.model.simulator.shop.context import ORDERS, PRODUCTS, Context, orders_in
from haru_lib.model.simulator.shop.nouns import best_names, names_its_kind
from haru_lib.model.simulator.shop.sentence import Sentence
from haru_lib.model.simulator.wording import MAX_LISTED, AskBack, Line, ask, result, say
from haru_lib.model.wire import Json


def answer(context: Context) -> list[Line]:
    said = context.said
    if said.has("order_list !picks") and not _named(said, _mine(context)):
        orders, which = _of_status(said, _mine(context))
        lines = [f"- {_title(order)}: {order['status']}" for order in orders[:MAX_LISTED]]
        return [say("orders" if orders else "no_orders", which or [], len(orders)), *lines]
    return describe(context, list(dict.fromkeys(it.replace("order_list", "status") for it in said.asks("order"))))


def describe(context: Context, fields: list[str]) -> list[Line]:
    order_ids = meant(context, context.said)
    odd = fetch(context, order_ids, fields)
    return [odd.get(order_id) or _told(context.orders[order_id], fields) for order_id in order_ids]


def fetch(context: Context, order_ids: list[str], fields: list[str]) -> dict[str, Line]:
    """Returns what to say of each order whose result is not an order."""
    odd: dict[str, Line] = {}
    for field in fields:
        lacking = [it for it in order_ids if field not in context.orders.get(it, {}) and it not in odd]
        if tool := context.tool(field, "status", "carrier"):
            lookups = zip(lacking, context.look_up(tool, lacking), strict=True)
            odd |= {order_id: result(lookup) for order_id, lookup in lookups if not orders_in(lookup)}
        elif not context.orders.keys() >= set(order_ids):
            _mine(context)
            raise ask("no_order_fits")
    return odd


def meant(context: Context, said: Sentence) -> list[str]:
    if order_ids := said.order_ids or said.has("!picks !nouns|points_back !same_day") and _mentioned(context, said):
        return order_ids
    if said.has("pointer !focus !picks !nouns") and not said.has("bought status|carrier !that_order"):
        raise ask("what_is_it")
    if not (chosen := (_picked if said.has("picks") else _narrow)(context, said, _mine(context))):
        raise ask("no_orders", "말씀하신") if said.has("ever") else ask("no_order_fits")
    return [order["order_id"] for order in chosen]


def _mentioned(context: Context, said: Sentence) -> list[str]:
    if chosen := context.singled_out(said, ORDERS):
        return chosen
    focus = context.focus[ORDERS] or (context.mentioned(ORDERS)[-1:] if said.has("that_order") else [])
    if focus[1:] and said.has("pointer !all_of_them"):
        raise which(context, focus)
    return focus if not said.has("other_order") and (said.has("pointer") or not focus[2:]) else []


def which(context: Context, order_ids: list[str]) -> AskBack:
    return ask("which", [_title(context.orders.get(it, {"order_id": it})) for it in order_ids], "주문")


def is_open(order: Json) -> bool:
    return order.get("status") not in ("배송완료", "취소")


def _mine(context: Context) -> list[Json]:
    if not (tool := context.tool("orders")):
        if _named(context.said, known := list(context.orders.values())):
            return known
        raise ask("which_number") if context.tool("status", "carrier") else ask("no_tool", "주문")
    (lookup,) = context.look_up(tool, [""])
    orders = [context.orders[it["order_id"]] | {"today": lookup.fields.get("today")} for it in orders_in(lookup)]
    if not orders and lookup.fields.get("orders", lookup.result):
        raise AskBack(result(lookup))
    return sorted(orders, key=lambda order: order.get("ordered_on", ""), reverse=True)


def _named(said: Sentence, orders: list[Json]) -> list[Json]:
    known = [order.get("product", "?") for order in orders]
    each = [name for phrase in said.phrases for name in best_names(known, phrase, said.text)]
    names = [name for name in each if names_its_kind(name, said.nouns)] or best_names(known, said.nouns, said.text)
    return [order for order in orders if order.get("product") in names]


def _narrow(context: Context, said: Sentence, orders: list[Json]) -> list[Json]:
    in_hand = [order for order in orders if order["order_id"] in context.focus[ORDERS]]
    if said.has("other_order|same_day after_order"):
        days = [order.get("ordered_on") for order in in_hand]
        return [it for it in orders if (it.get("ordered_on") in days if said.has("same_day") else it not in in_hand)]
    return _described(context, said, orders) or ([] if said.has("subject") else in_hand or _usual(said, orders))


def _described(context: Context, said: Sentence, orders: list[Json]) -> list[Json]:
    if (named := _named(said, orders)) or not context.focus[PRODUCTS] or said.has("nouns !pointer"):
        return named
    pointed = [order for order in orders if order.get("product") in context.focus[PRODUCTS]]
    if not pointed and said.has("!bought|pointer"):
        raise ask("no_order_fits")
    return pointed


def _usual(said: Sentence, orders: list[Json]) -> list[Json]:
    of_status, which = _of_status(said, orders)
    return of_status if which == "취소 상태인" else list(filter(is_open, orders)) or orders[:1]


def _of_status(said: Sentence, orders: list[Json]) -> tuple[list[Json], str]:
    if said.has("unreceived"):
        return list(filter(is_open, orders)), "아직 받지 못한"
    named = [status for status, cue in DATA["statuses"].items() if re.search(cue, said.text)]
    return ([it for it in orders if it["status"] in named], say("{} 상태인", named)) if named else (orders, "")


def _picked(context: Context, said: Sentence, orders: list[Json]) -> list[Json]:
    orders = said.has("!order|!product") and _named(said, orders) or orders  # not in "주문 상태랑 우산 값"
    if said.dates:
        orders = [order for order in orders if any(_falls_on(order, when) for when in said.dates)]
    if said.has("previous !nouns"):
        place = max((n for n, order in enumerate(orders) if order["order_id"] in context.focus[ORDERS]), default=0)
        return orders[place + 1 : place + 2]
    count = number_of("".join(re.findall("([두세네2-9]|다섯) ?[개건](?!입)", said.text)[:1])) or 1
    return orders[-1:] if said.has("oldest") else orders if said.dates else orders[said.place :][: int(count)]


def _falls_on(order: Json, when: str) -> bool:
    day, today = day_of(order.get("ordered_on", "")) or date.min, day_of(str(order.get("today"))) or date.max
    if "-" in when:
        parts = zip(when.split("-"), (day.year % 100, day.month, day.day), strict=True)
        return all(given in ("", str(actual)) for given, actual in parts)
    days = (today - day).days
    ago = {"주": (days + day.weekday()) // 7, "달": (today.year - day.year) * 12 + today.month - day.month}
    if when[-1] in ago:
        return ago[when[-1]] == (0 if "이번" in when else 1)
    if "요일" in when:
        return when[0] == "월화수목금토일"[day.weekday()] and days <= 7
    return days == (-DAYS[when] if when in DAYS else number_of(when[:-2]))


def _title(order: Json) -> str:
    name = f"‘{order['product']}’({order['order_id']})" if "product" in order else order["order_id"]
    return say("{:day} {}", order["ordered_on"], name) if "ordered_on" in order else name


def _told(order: Json, fields: list[str]) -> str:
    subject = f"주문 {order['order_id']}"
    if "product" in order:
        subject = re.sub("^‘", "주문하신 ‘", _title(order)).replace("일 ‘", "일에 주문하신 ‘", 1) + " 건"
    details = [_detail(order, field) for field in fields if field != "status"]
    if not {"status", "carrier"} & set(fields) and order["status"] != "취소":
        return f"{subject}의 {' '.join(details)}"
    arrival = [say(field, order[field]) for field in ("delivered_on", "expected_on") if field in order]
    return " ".join([say("status", subject, order["status"]), *arrival, *details])


def _detail(order: Json, field: str) -> str:
    if order.get(field) in (None, ""):
        return say("no_carrier" if field == "carrier" and field in order else "not_in_result")
    return say(field, order[field], order.get("tracking_no"))
