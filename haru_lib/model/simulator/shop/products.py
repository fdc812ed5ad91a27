"""Which products are meant, and what to say of them."""

import re
from contextlib import suppress

from haru_lib.model.simulator.conversation import Lookup
from haru_lib.model.simulator.korean import squash
from haru_lib.model.simulator.shop import orders
from haru_lib.model.simulator.shop.context import Context, products_in
from haru_lib.model.simulator.shop.nouns import best_names, covers, names_its_kind
from haru_lib.model.simulator.shop.sentence import Phrase, Sentence
from haru_lib.model.simulator.values import number_of
from haru_lib.model.simulator.wording import AskBack, Line, result, say
from haru_lib.model.wire import Json


class _Unreadable(Exception):
    """A search gave something other than products, such as an error. Its arguments are the lookups."""


def answer(context: Context) -> list[Line]:
    topics = context.sentence.asks("product")
    try:
        if _names_a_feature(context, context.focus.products):  # "케이스도 같이 줘?"
            return _about(context, context.focus.products, ["features"])
        lines = _answer(context, topics or ["sold"])
        return lines if topics else [*lines, AskBack("what_about_it")]
    except _Unreadable as odd:
        return [result(lookup) for lookup in odd.args]


def _names_a_feature(context: Context, names: list[str]) -> bool:
    said = context.sentence
    if len(names) != 1 or not said.has("subject !sure"):
        return False
    description = str(context.products.get(names[0], {}).get("description", "")).lower()
    return all(noun[:2] in description and noun[:2] not in names[0] for noun in set(said.nouns) - said.asides)


def _answer(context: Context, topics: list[str]) -> list[Line]:
    said = context.sentence
    if said.has("picks !nouns"):
        return _about(context, _ordered(context, orders.meant(context, said)), topics)
    if said.has("!nouns") or said.has("points_back focus"):
        return _about(context, _referent(context), topics)
    if said.has("of_order") and context.tool("orders") and not said.asks("order"):
        with suppress(AskBack):  # "내가 산 보호대"
            return _about(context, _ordered(context, orders.meant(context, said)), topics)
    return _named(context, topics)


def _ordered(context: Context, order_ids: list[str]) -> list[str]:
    for line in orders.fetch(context, order_ids, ["product"]).values():
        raise AskBack("unreadable", str(line))
    if not all("product" in context.orders[order_id] for order_id in order_ids):
        raise AskBack("what_product")
    return list(dict.fromkeys(context.orders[order_id]["product"] for order_id in order_ids))


def _referent(context: Context) -> list[str]:
    """What 그거, or a dropped subject, stands for."""
    said = context.sentence
    if not said.has("focus"):
        if said.has("bought"):
            return _ordered(context, orders.meant(context, said))
        raise AskBack("what_is_it" if said.has("pointer") else "what_product")
    names = context.focus.products or _ordered(context, context.focus.order_ids)
    if said.has("former|latter|both") and len(names) < 3:
        latest_first = dict.fromkeys(name for told in context.mentions[::-1] for name in told.products[::-1])
        pair = list(latest_first)[1::-1] or names
        return pair[:1] if said.has("former") else pair[-1:] if said.has("latter") else pair
    if said.ordinal is not None and said.ordinal < len(names):
        return [names[said.ordinal]]
    if len(names) > (1 if said.has("pointer") else 3) and not said.has("all_of_them"):
        raise AskBack("which_product", _quoted(names))
    return names


def _named(context: Context, topics: list[str]) -> list[Line]:
    """The products that the nouns name. Those in a clause of background count only if no other does."""
    said = context.sentence
    asides = [phrase for phrase in said.phrases if said.asides.issuperset(phrase)]
    asked = [phrase for phrase in said.phrases if phrase not in asides] or asides
    names, near = _find(context, asked)
    names = names or _find(context, asides)[0]
    if not names and said.asks("product"):  # a name may have been taken for other words: 드 + 라 + 이 + 기가
        names = [
            it["name"] for it in _search(context, [said.text])[0] if names_its_kind(it["name"], [squash(said.text)])
        ]
    if not names:
        return _unfound(context, topics, " ".join(asked[-1]), near)
    is_unclear = any(best_names(names, [it], said.text)[1:] for it in said.nouns) and len(names) > len(said.phrases)
    is_unclear = is_unclear and not said.has("sold|all_of_them|several")
    return _about(context, names, topics) + ([AskBack("which_product", _quoted(names))] if is_unclear else [])


def _unfound(context: Context, topics: list[str], query: str, near: list[str]) -> list[Line]:
    said = context.sentence
    if said.has("!instead pointer|focus pointer|!subject"):
        return _about(context, _referent(context), topics)
    if not said.asks("product"):
        raise AskBack("not_understood")
    if topics == ["features"] and len(context.focus.products) == 1 and not near:  # "빛은 얼마나 막아요?"
        return [say("as_a_feature", f"“{query}”"), *_about(context, context.focus.products, topics)]
    raise AskBack("near", f"“{query}”", _quoted(near)) if near else AskBack("not_sold", f"“{query}”")


def _find(context: Context, phrases: list[Phrase]) -> tuple[list[str], list[str]]:
    """In the history, or else by a search. Second come those that fit only a word which describes them."""
    names, near, unseen, text = [], [], [], squash(context.sentence.text)
    for phrase in phrases:
        fitting = [best_names(known, phrase, text) for known in (context.focus.products, context.names)]
        known = [name for name in fitting[0] if covers(name, phrase)] or [it for it in fitting[1] if covers(it, phrase)]
        names += known
        unseen += [] if known else [phrase]
    for phrase, found in zip(unseen, _search(context, [" ".join(it) for it in unseen]), strict=True):
        listed = [product["name"] for product in found]
        for name in best_names(listed, phrase, text) or listed:
            (names if names_its_kind(name, [*phrase, text]) else near).append(name)
    return list(dict.fromkeys(names)), near


def _search(context: Context, queries: list[str]) -> list[list[Json]]:
    tool = context.tool("products")
    if queries and not tool:
        raise AskBack("no_tool", "상품") if context.sentence.asks("product") else AskBack("not_understood")
    lookups: list[Lookup] = context.look_up(tool, queries) if tool else []
    if odd := [it for it in lookups if not products_in(it) and it.fields.get("products", it.result)]:
        raise _Unreadable(*odd)
    return [products_in(lookup) for lookup in lookups]


def _quoted(names: list[str]) -> list[str]:
    return [f"‘{name}’" for name in names]


def _about(context: Context, names: list[str], topics: list[str]) -> list[Line]:
    unseen = [name for name in names if name not in context.products]
    found = dict(zip(unseen, _search(context, unseen), strict=True))
    lines: list[Line] = []
    for name in names:
        products = found[name] if name in found else [context.products[name]]
        lines += [_told(it, topics, context.sentence) for it in products] or [AskBack("not_sold", f"“{name}”")]
    return lines


def _told(product: Json, topics: list[str], said: Sentence) -> str:
    options = asked = product["options"]
    facts, about = [], say("description", product.get("description"))
    if not said.has("other"):
        asked = [option for option in options if option["color"] in said.colors]
        facts = [say("no_color", list(said.colors))] if said.colors and not asked else []
        asked = _of_size(asked or options, said.text)
    for topic in topics:
        if topic in ("colors", "sizes", "options"):
            facts.append(_options(options, topic if options[1:] or len(topics) == 1 else "options"))
            facts += [about] if topic == "sizes" and options[:1] and options[0]["size"] == "FREE" else []
        else:
            price, stock = _price(product["price"], said.text), _stock(asked)
            in_short = [stock] if asked != options or said.colors else [price, stock, about]
            facts += {"price": [price], "stock": [stock], "features": [about]}.get(topic, in_short)
    return f"‘{product['name']}’의 {' '.join(dict.fromkeys(facts))}"


def _price(price: object, text: str) -> str:
    several = re.search(r"(두|세|네|다섯|\d\d?)개(?:사|하면|면|에|주문하|살)", squash(text))
    count = number_of(several[1]) if several else 1
    return say("prices", price, count, count * price) if count > 1 and isinstance(price, int) else say("price", price)


def _of_size(options: list[Json], text: str) -> list[Json]:
    said = re.findall(r"[a-z\d.]+", text) + re.findall(r"\d+[가-힣]{1,2}", text)
    sizes = [str(option["size"]).lower() for option in options]
    named = [size for size in sizes if size in said or re.sub(r"(?<=\d\d)\D+$", "", size) in said]  # 500 for 500ml
    return [option for option, size in zip(options, sizes, strict=True) if size in named] or options


def _option(option: Json) -> str:
    return f"{option['color']}/{option['size']}"


def _stock(options: list[Json]) -> str:
    return say(
        "stock", [say("{} {}개" if it["stock"] else "{} {}개(품절)", _option(it), it["stock"]) for it in options]
    )


def _options(options: list[Json], topic: str) -> str:
    label, field = {"colors": ("색상", "color"), "sizes": ("사이즈", "size")}.get(topic, ("옵션", ""))
    values = list(dict.fromkeys(str(option[field]) if field else _option(option) for option in options))
    text = say("values" if values[1:] else "one_value", label, values)
    if len(options) == 1:
        text = say("one_option", _option(options[0]), label)
    sold_out = [_option(option) for option in options if not option["stock"]]
    return say("sold_out", text, sold_out) if sold_out else text
