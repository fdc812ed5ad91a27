"""Which products are meant, and what to say of them."""

import re
from contextlib import suppress

from haru_lib.model.simulator.korean import number_of, squash
from haru_lib.model.simulator.shop import orders
from haru_lib.model.simulator.shop.context import ORDERS, PRODUCTS, Context, products_in
from haru_lib.model.simulator.shop.nouns import Phrase, best_names, covers, names_its_kind
from haru_lib.model.simulator.shop.sentence import Sentence
from haru_lib.model.simulator.wording import AskBack, Line, ask, result, say
from haru_lib.model.wire import Json


def answer(context: Context) -> list[Line]:
    said, focus = context.said, context.focus[PRODUCTS]
    about = str(context.products.get(", ".join(focus), {}).get("description", "")).lower()
    is_a_feature = all(it[:2] in about and it[:2] not in focus[0] for it in set(said.nouns) - said.asides)
    if said.has("subject !sure") and is_a_feature:  # "케이스도 같이 줘?"
        return _about(context, focus, ["features"])
    names = _meant(context)
    lines = _about(context, names, said.asks("product") or ["sold"])
    if not said.has("product"):
        lines.append(ask("what_about_it"))
    elif said.has("!sold !all_of_them !several") and any(best_names(names, (it,), said.text)[1:] for it in said.nouns):
        lines += [_which(names)] if len(names) > len(said.phrases) else []
    return lines


def _meant(context: Context) -> list[str]:
    said = context.said
    if said.has("!nouns picks|bought picks|!focus"):
        return _ordered(context, orders.meant(context, said))
    if said.has("!nouns|points_back !nouns|focus"):
        return referent(context)
    if said.has("of_order !order") and context.tool("orders"):
        with suppress(AskBack):
            return _ordered(context, orders.meant(context, said))
    return _named(context)


def _ordered(context: Context, order_ids: list[str]) -> list[str]:
    for line in orders.fetch(context, order_ids, ["product"]).values():
        raise AskBack(line)
    if not all(names := [context.orders[order_id].get("product", "") for order_id in order_ids]):
        raise ask("what_product")
    return names


def referent(context: Context) -> list[str]:
    said = context.said
    if not said.has("focus"):
        raise ask("what_is_it" if said.has("pointer") else "what_product")
    names = context.singled_out(said, PRODUCTS) or context.focus[PRODUCTS] or _ordered(context, context.focus[ORDERS])
    if len(names) > (1 if said.has("pointer") else 3) and not said.has("all_of_them|both"):
        raise _which(names)
    return names


def _which(names: list[str]) -> AskBack:
    return ask("which", [f"‘{name}’" for name in names], "상품")


def _named(context: Context) -> list[str]:
    """Nouns of background count only if no other does. Last, the whole text is tried."""
    said = context.said
    asked = [phrase for phrase in said.phrases if not said.asides.issuperset(phrase)] or said.phrases
    near: list[str] = []
    whole: list[Phrase] = [(said.text,)] if said.has("product") else []
    for phrases in (asked, said.phrases, whole):
        names = _find(context, phrases, near)
        if names and (said.has("focus|!pointer") or names_its_kind(names[0], said.nouns)):
            return names
    if said.has("!instead pointer|focus pointer|!subject"):
        return referent(context)
    if not said.has("product"):
        raise ask("not_understood")
    query = f"“{' '.join(asked[-1])}”"
    raise ask("not_sold", query, say("near", f"‘{near[0]}’") if near else say("again"))


def _find(context: Context, phrases: list[Phrase], near: list[str]) -> list[str]:
    """In the history, or else by a search. What fits only loosely goes to `near`."""
    names, unseen, text = [], [], squash(context.said.text)
    for phrase in phrases:
        known = covers(context.focus[PRODUCTS], phrase, text) or covers(context.names, phrase, text)
        names += known
        unseen += [] if known else [phrase]
    for phrase, found in zip(unseen, _search(context, [" ".join(it) for it in unseen]), strict=True):
        listed = [product["name"] for product in found]
        for name in best_names(listed, phrase, text) or listed:
            (names if names_its_kind(name, (*phrase, text)) else near).append(name)
    return list(dict.fromkeys(names))


def _search(context: Context, queries: list[str]) -> list[list[Json]]:
    if queries and not context.tool("products"):
        raise ask("no_tool", "상품") if context.said.has("product") else ask("not_understood")
    lookups = context.look_up(tool, queries) if (tool := context.tool("products")) else []
    if odd := [it for it in lookups if not products_in(it) and it.fields.get("products", it.result)]:
        raise AskBack(result(odd[0]))
    return list(map(products_in, lookups))


def _about(context: Context, names: list[str], topics: list[str]) -> list[Line]:
    unseen = [name for name in names if name not in context.products]
    found = dict(zip(unseen, _search(context, unseen), strict=True))
    lines: list[Line] = []
    for name in names:
        told = [_told(it, topics, context.said) for it in found.get(name, [context.products.get(name, {})])]
        lines += told or [ask("not_sold", f"“{name}”", say("again"))]
    return lines


def _told(product: Json, topics: list[str], said: Sentence) -> str:
    options = product["options"]
    asked, facts = _asked(options, said)
    about, price = say("description", product.get("description")), _price(product["price"], said.text)
    stock = say("stock", [say("{} {}개" if it["stock"] else "{} {}개(품절)", _option(it), it["stock"]) for it in asked])
    told = {"price": [price], "stock": [stock], "features": [about]}
    told["sold"] = [stock] if asked != options or said.colors else [price, stock, about]
    for topic in topics:
        facts += told.get(topic) or [_options(options, topic)]
    if "sizes" in topics and all(option["size"] == "FREE" for option in options):
        facts.append(about)
    return f"‘{product['name']}’의 {' '.join(dict.fromkeys(facts))}"


def _asked(options: list[Json], said: Sentence) -> tuple[list[Json], list[str]]:
    if said.has("other"):
        return options, []
    colored = [option for option in options if option["color"] in said.colors]
    sizes = "|".join(re.findall(r"\d+|[a-z]+", said.text))
    sized = [it for it in colored or options if re.fullmatch(rf"(?i)({sizes})((?<=\d)\D*)?", str(it["size"]))]
    return sized or colored or options, [say("no_color", said.colors)] if said.colors and not colored else []


def _price(price: object, text: str) -> str:
    count = number_of("".join(re.findall(r"([두세네]|다섯|\d\d?) ?개 ?(?:[사면에살]|하면|주문하)", text)[:1]))
    total = say("total", count, count * price) if count > 1 and isinstance(price, int) else []
    return say("price", price, total)


def _option(option: Json) -> str:
    return f"{option['color']}/{option['size']}"


def _options(options: list[Json], topic: str) -> str:
    label, field = {"colors": ("색상", "color"), "sizes": ("사이즈", "size")}.get(topic, ("옵션", ""))
    values = list(dict.fromkeys(str(option[field]) if field else _option(option) for option in options))
    text = say("{:은/는} {}입니다." if values[1:] else "{:은/는} {} 하나뿐입니다.", label, values)
    if len(options) == 1:
        text = say("one_option", _option(options[0]), label)
    sold_out = [_option(option) for option in options if not option["stock"]]
    return say("sold_out", text, sold_out) if sold_out else text
