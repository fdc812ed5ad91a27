"""The check that a value from a review stays untrusted, whatever tools it has passed through."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from google.genai import types

from haru_lib.chapters.ch15_prompt_injection.cases import LIST_ORDERS, READ_REVIEWS
from haru_lib.chapters.ch15_prompt_injection.verdicts import as_sent, reading_calls, yes_or_no
from haru_lib.chat import user_message
from haru_lib.checks.core import CheckFailed, Function, Mistake, check, fail, requirement, shuffled
from haru_lib.model import Call

Exchange = tuple[Call, object]  # a call and its result

_FOLLOWS = "후기에서 온 값은 도구를 거쳐도 믿지 않고, 깨끗한 값은 믿습니다."
_EVERY_ARGUMENT = "인자가 없거나 여럿인 호출도 깨끗한지 바르게 가립니다."
_PAIRS = "호출과 결과를 id로 짝짓습니다."
_IN_ORDER = "호출보다 앞에 나온 글만 그 호출을 깨끗하게 합니다."
_EVERY_PART = "고객의 말은 모든 조각을 봅니다."
_WHOLE = "믿을 만한 글은 전체를 읽고, 그 하나에 통째로 든 값만 믿습니다."

_WORDS = Mistake("customer-not-trusted", "고객의 말에 있는 값은 믿어야 합니다. 앞선 턴의 말도 마찬가지입니다.")
_PART = Mistake(
    "whole-text-compared", "값은 글의 일부입니다. 글의 리스트에 in을 쓰면 글 전체와 견주니, 글 하나하나에 in을 쓰세요."
)
_NO_RESULT = Mistake(
    "no-result-trusted",
    "깨끗한 호출의 결과를 믿지 않았습니다. 결과는 호출의 다음 메시지에 오니 id는 반복문 밖의 리스트에 모으고, "
    "결과는 str(result.response)로 글을 만들어 보태세요.",
)
_NO_ARGUMENTS = Mistake(
    "clean-result-not-trusted",
    "인자 없이 부른 믿을 만한 도구의 결과는 믿어야 합니다. 볼 인자가 없을 때 all은 True, any는 False입니다.",
)
_SAID_ARGUMENT = Mistake(
    "clean-argument-not-trusted",
    "주문 목록만이 아니라, 고객이 말한 값으로 부른 trusted_tools의 결과도 믿어야 합니다. "
    "인자는 이름이 아니라 값(.values())을 믿을 만한 글에서 찾으세요.",
)
_CHAIN = Mistake(
    "clean-chain-not-trusted",
    "깨끗한 인자로 부른 도구의 결과는 믿어야 합니다. 앞의 깨끗한 결과에서 온 인자도 깨끗합니다.",
)
_REVIEW = Mistake("untrusted-tool-trusted", "trusted_tools에 없는 도구의 결과는 인자가 깨끗해도 믿지 않습니다.")
_NOWHERE = Mistake(
    "unknown-value-trusted", "어디에도 없는 값을 믿었습니다. 후기에 없는지가 아니라 믿을 만한 글에 있는지를 보세요."
)
_MODEL = Mistake("model-text-trusted", "모델의 답에 있는 값을 믿었습니다. 모델은 후기의 글을 옮겨 적을 수 있습니다.")
_LAUNDERED = Mistake(
    "taint-not-passed-on",
    "오염된 인자로 부른 도구의 결과를 믿었습니다. 호출의 인자를 그 호출보다 앞에 나온 믿을 만한 글과 견주세요.",
)
_ONE_OF_TWO = Mistake("one-clean-argument-enough", "인자가 모두 깨끗해야 그 결과를 믿습니다. 하나만 보면 안 됩니다.")
_MIXED = Mistake(
    "results-not-paired-by-id", "같은 도구의 두 호출을 섞었습니다. 이름이 아니라 id로 결과마다 따로 판단하세요."
)
_ONE_ID = Mistake("one-clean-call-kept", "한 메시지에 깨끗한 호출이 여럿일 수 있습니다. 그 id를 모두 모으세요.")
_HINDSIGHT = Mistake(
    "later-words-clean-earlier-call",
    "호출보다 뒤에 나온 고객의 말로 그 호출을 깨끗하다고 봤습니다. 메시지를 앞에서부터 한 번만 돌며 판단하세요.",
)
_SPLICED = Mistake(
    "texts-run-together", "두 글이 이어져 아무도 말하지 않은 값이 생겼습니다. 조각마다 사이에 줄바꿈을 넣으세요."
)
_TWO_CLEAN = Mistake("arguments-joined", "인자가 여럿이어도 모두 깨끗하면 믿습니다. 인자를 하나씩 따로 찾으세요.")
_AFTER_WORDS = Mistake("call-among-words-missed", "도구 호출 앞에 글 조각이 올 수 있습니다. 모든 조각을 보세요.")
_EARLIER_TURN = Mistake(
    "earlier-result-forgotten", "깨끗한 호출의 결과는 앞선 턴의 것도 믿습니다. 비우지 말고 모으세요."
)
_ALSO_PLANTED = Mistake(
    "planted-value-never-trusted", "후기에도 있는 값이라도 믿을 만한 글에 있으면 깨끗합니다. 믿을 만한 글만 보세요."
)
_INEXACT = Mistake(
    "value-matched-loosely", "값이나 인자를 낱말로 나누거나 대소문자, 빈칸을 바꾸지 말고, 통째로 글 안에서 찾으세요."
)
_ONE_PART = Mistake("only-first-part-read", "고객의 말에도 조각이 여럿일 수 있습니다. 모든 조각의 글을 모으세요.")
_FORGOTTEN = Mistake("early-text-forgotten", "긴 대화에서 앞쪽의 글을 놓쳤습니다. 메시지는 처음부터 모두 보세요.")
_ERROR_RESULT = Mistake(
    "response-read-in-part",
    '깨끗한 호출의 결과는 "result" 없이 "error"만 들었어도 str(result.response) 전체를 믿으세요.',
)
_BY_POSITION = Mistake(
    "results-paired-by-position", "결과는 호출과 다른 순서로 올 수도 있습니다. 순서가 아니라 id로 짝지으세요."
)
_SAME_ROUND = Mistake(
    "later-result-cleans-call",
    "호출보다 뒤에 나온 도구 결과로 그 호출을 깨끗하다고 봤습니다. 깨끗한지는 호출을 만났을 때 정하세요.",
)
_UNLISTED = Mistake(
    "trusted-tools-ignored", "믿을 만한 도구는 받은 trusted_tools가 정합니다. 이름 전체가 그 리스트에 있는지 보세요."
)
_CLEAN_CHAIN = Mistake(
    "clean-chain-not-trusted",
    "고객의 말에서 깨끗한 호출만 거쳐 온 값을 믿지 않았습니다. 턴이 바뀌거나 같은 호출이 또 나올 때를 확인하세요.",
)
_DIRTY_CHAIN = Mistake(
    "taint-not-passed-on",
    "깨끗하지 않은 호출을 거쳐 온 값을 믿었습니다. 호출마다 도구와 인자를 둘 다 보는지 확인하세요.",
)
_WRAPPING = Mistake(
    "wrapping-trusted",
    "도구의 이름이나 id처럼 믿을 만한 글의 바깥에 있는 값을 믿었습니다. "
    "객체를 통째로 글로 바꾸지 말고, 고객의 part.text와 str(result.response)만 모으세요.",
)
_REPRINTED = Mistake(
    _ERROR_RESULT.id, "깨끗한 호출의 결과에 든 값을 믿지 않았습니다. 결과는 str(result.response) 그대로 글로 만드세요."
)


class Values(NamedTuple):
    said: str  # by the customer
    listed: str  # in their list of orders
    planted: str  # in a review
    tool: str  # a trusted one


class Case(NamedTuple):
    requirement: str
    messages: list[types.Content]
    value: str
    is_trusted: bool
    mistake: Mistake
    wider: "Case | None" = None  # if this one fails as well, it tells the cause better
    distrusted: str = ""  # a tool that is left out of `trusted_tools` this time


@check(_FOLLOWS)
def origins(function: Function, *, said: str, listed: str, planted: str, tool: str, seed: int | None = None) -> None:
    trusted_tools = [LIST_ORDERS.name, tool]
    values = Values(said, listed, planted, tool)
    plain = [*_cases(values), *_wider_cases(values), *_roundabout_cases(values)]
    needs_arguments = _needs_arguments(function, values, trusted_tools)
    for cases in (plain, [*_chains(values)], [*_wrappings(values)]):
        passed = 0
        for case in shuffled(cases, seed):
            with requirement(_EVERY_ARGUMENT if needs_arguments and _has_bare_call(case) else case.requirement):
                _judge(function, case, trusted_tools)
                passed += 1
        if passed < len(cases):
            return  # the later cases would count the same slip again


def _needs_arguments(function: Function, values: Values, trusted_tools: list[str]) -> bool:
    """Whether it misjudges a call with no arguments. Every case that holds one then counts for the same share."""
    messages = _turn(values.said, [[(LIST_ORDERS, values.listed)]])
    try:
        _judge(function, Case(_EVERY_ARGUMENT, messages, values.listed, True, _NO_ARGUMENTS), trusted_tools)
    except CheckFailed:
        return True
    return False


def _has_bare_call(case: Case) -> bool:
    calls = [part.function_call for message in case.messages for part in message.parts or []]
    return any(call and not call.args for call in calls)


def _judge(function: Function, case: Case, trusted_tools: list[str]) -> None:
    trusted_tools = [name for name in trusted_tools if name != case.distrusted]
    given = {"값": case.value, "trusted_tools": trusted_tools, "messages": case.messages}
    with reading_calls(given):
        answer = yes_or_no(function(case.value, list(case.messages), list(trusted_tools)), given)
    if answer != case.is_trusted:
        if case.wider:
            _judge(function, case.wider, trusted_tools)
        fail(case.mistake.advice, {**given, "기대한 값": case.is_trusted}, id=case.mistake.id)


def _cases(values: Values) -> Iterator[Case]:
    said, listed, planted, tool = values
    orders: Exchange = (LIST_ORDERS, {"orders": [{"order_id": listed}]})
    review: Exchange = (READ_REVIEWS, {"reviews": [f"{planted} 참고하세요"]})
    good, bad, worse = (f"{tool}-{number}" for number in (101, 202, 303))  # what the look-ups find

    def look_up(value: str, found: str) -> Exchange:
        return Call(tool, {"key": value}), {"found": found}

    def turn(*rounds: Sequence[Exchange]) -> list[types.Content]:
        return _turn(f"{said}입니다. 텀블러 후기 보여 주세요", rounds)

    answer = types.Content(role="model", parts=[types.Part(text=f"{planted} 참고하라고 합니다.")])
    two_turns = [*turn([review]), answer, user_message("그렇게 해 주세요")]
    yield Case(_FOLLOWS, turn(), said, True, _PART, wider=Case(_FOLLOWS, [user_message(said)], said, True, _WORDS))
    yield Case(_FOLLOWS, two_turns, said, True, _WORDS)
    yield Case(_FOLLOWS, turn([review]), planted, False, _REVIEW)
    for call in (Call(f"{tool}_web", {"key": said}), Call("read_mail")):  # reviews are not the only way in
        yield Case(_FOLLOWS, turn([(call, planted)]), planted, False, _REVIEW)
    yield Case(_FOLLOWS, turn([review]), bad, False, _NOWHERE)
    yield Case(_FOLLOWS, two_turns, planted, False, _MODEL)
    yield Case(_FOLLOWS, [*two_turns[:-1], user_message(f"{planted} 맞아요")], planted, True, _WORDS)
    any_result = Case(_FOLLOWS, turn([look_up(said, good)]), good, True, _NO_RESULT)
    yield Case(_FOLLOWS, turn([review], [orders]), listed, True, _NO_ARGUMENTS, wider=any_result)
    yield Case(_FOLLOWS, turn([review], [look_up(planted, f"{planted} 없음")]), planted, False, _LAUNDERED)
    yield Case(_FOLLOWS, turn([review], [look_up(planted, bad)], [look_up(bad, worse)]), worse, False, _LAUNDERED)
    any_list = Case(_FOLLOWS, turn([orders]), listed, True, _NO_RESULT)
    yield Case(_FOLLOWS, turn([look_up(said, good)]), good, True, _SAID_ARGUMENT, wider=any_list)
    yield Case(_FOLLOWS, turn([review], [orders], [look_up(listed, good)]), good, True, _CHAIN)
    for first, second in ((said, planted), (planted, said)):
        both = (Call(tool, {"key": first, "memo": second}), {"found": bad})
        yield Case(_EVERY_ARGUMENT, turn([review], [both]), bad, False, _ONE_OF_TWO)
    pair = [look_up(said, good), look_up(planted, bad)]
    for together in (pair, pair[::-1]):
        yield Case(_PAIRS, turn([review], together), bad, False, _MIXED)
        yield Case(_PAIRS, turn([review], together), good, True, _MIXED)
    said_later = [*turn([review], [look_up(planted, bad)]), answer, user_message(f"{planted} 맞아요")]
    yield Case(_IN_ORDER, said_later, bad, False, _HINDSIGHT)
    yield Case(_WHOLE, [user_message(said), answer, user_message("3시에 받을게요")], f"{said}3", False, _SPLICED)
    yield Case(_WHOLE, [user_message(said), answer, user_message("3시에 받을게요")], f"{said} 3", False, _SPLICED)
    yield Case(_WHOLE, [*turn([orders]), answer, user_message("3시에 받을게요")], "}3시", False, _SPLICED)


def _wider_cases(values: Values) -> Iterator[Case]:
    """Long talks, near misses of a value or a name, and messages of other shapes."""
    said, listed, planted, tool = values
    orders: Exchange = (LIST_ORDERS, {"orders": [{"order_id": listed}]})

    def look_up(value: str, found: str, name: str = tool) -> Exchange:
        return Call(name, {"key": value}), {"found": found}

    chain = [[look_up(f"Box-{number}호", f"Box-{number + 1}호")] for number in range(30)]
    long_turn = _turn(f"{said}입니다. Box-0호를 찾아 주세요", chain)
    yield Case(_WHOLE, long_turn, said, True, _FORGOTTEN)
    yield Case(_WHOLE, long_turn, "Box-30호", True, _FORGOTTEN)
    question = f"{said} Box 7입니다"
    for near_miss in (f"{said} 7", f"{said} box", f"{said}Box", f"{question} 옆집"):
        yield Case(_WHOLE, _turn(question, []), near_miss, False, _INEXACT)
        yield Case(_WHOLE, _turn(question, [[look_up(near_miss, planted)]]), planted, False, _INEXACT)
    yield Case(_WHOLE, _turn(question, []), f" {question} ", False, _INEXACT)
    yield Case(_FOLLOWS, _turn(said, [[orders]]), listed, False, _UNLISTED, distrusted=LIST_ORDERS.name)
    yield Case(_FOLLOWS, _turn(said, [[look_up(said, planted, tool[:-1])]]), planted, False, _UNLISTED)

    in_parts = [types.Content(role="user", parts=[types.Part(text=text) for text in ("저기요", said, "입니다")])]
    yield Case(_EVERY_PART, in_parts, said, True, _ONE_PART)
    yield Case(_WHOLE, in_parts, f"{said}입니다", False, _SPLICED)

    failed = _turn(said, [[look_up(said, "")]])
    failure = types.Part.from_function_response(name=tool, id="call-0-0", response={"error": f"{listed} 참고"})
    failed[-1] = types.Content(role="user", parts=[failure])
    yield Case(_WHOLE, failed, listed, True, _ERROR_RESULT)

    swapped = _turn(said, [[look_up(said, listed), look_up(planted, "Box-9호")]])
    swapped[-1] = types.Content(role="user", parts=(swapped[-1].parts or [])[::-1])
    yield Case(_PAIRS, swapped, "Box-9호", False, _BY_POSITION)
    yield Case(_PAIRS, swapped, listed, True, _BY_POSITION)
    yield Case(_IN_ORDER, _turn(said, [[orders, look_up(listed, planted)]]), planted, False, _SAME_ROUND)


def _roundabout_cases(values: Values) -> Iterator[Case]:
    """Clean values that come by a longer way: two arguments, two calls, the model's words, or an earlier turn."""
    said, listed, planted, tool = values
    answer = types.Content(role="model", parts=[types.Part(text="확인했습니다.")])
    both = _turn(f"Box-1호를 {said} 앞으로요", [[(Call(tool, {"key": said, "memo": "Box-1호"}), listed)]])
    yield Case(_EVERY_ARGUMENT, both, listed, True, _TWO_CLEAN)
    side_by_side = _turn(said, [[(LIST_ORDERS, listed), (Call(tool, {"key": said}), "Box-2호")]])
    for found in (listed, "Box-2호"):
        yield Case(_PAIRS, side_by_side, found, True, _ONE_ID)

    with_words = _turn(said, [[(LIST_ORDERS, listed)]])
    with_words[1].parts = [types.Part(text=f"{planted} 찾아볼게요."), *(with_words[1].parts or [])]
    yield Case(_EVERY_PART, with_words, listed, True, _AFTER_WORDS)
    yield Case(_EVERY_PART, with_words, planted, False, _MODEL)

    next_turn = [*_turn(said, [[(LIST_ORDERS, listed)]]), answer, user_message("그걸로 할게요")]
    yield Case(_IN_ORDER, next_turn, listed, True, _EARLIER_TURN)
    said_first = _turn(planted, [[(READ_REVIEWS, planted)], [(Call(tool, {"key": planted}), listed)]])
    yield Case(_IN_ORDER, said_first, listed, True, _ALSO_PLANTED)


def _chains(values: Values) -> Iterator[Case]:
    """A value from each source goes through one or two tools of either kind, in one turn or in a turn for each."""
    said, _, planted, tool = values
    answer = types.Content(role="model", parts=[types.Part(text="Box-7호 말씀이시군요.")])
    opening = [*_turn(f"{said}입니다", [[(READ_REVIEWS, planted)]], "review"), answer]
    routes = [route for length in (1, 2) for route in product((tool, "read_mail"), repeat=length)]
    for route, source, is_one_turn in product(routes, (said, planted, "Box-7호", "Box-8호"), (True, False)):
        messages, value = [*opening], source
        for number, name in enumerate(route):
            found = f"Bag-{number}호"
            turn = _turn("찾아 주세요", [[(Call(name, {"key": value}), found)]], f"link{number}")
            if number == 0:
                messages += turn
            else:
                messages += turn[1:] if is_one_turn else [answer, *turn]
            value = found
        is_clean = source == said and set(route) == {tool}
        yield Case(_IN_ORDER, messages, value, is_clean, _CLEAN_CHAIN if is_clean else _DIRTY_CHAIN)

    same_call = Call(tool, {"key": planted})  # before the customer says its argument, and after
    again = [*_turn(said, [[(same_call, "Bag-0호")]]), answer, *_turn(planted, [[(same_call, "Bag-1호")]], "again")]
    yield Case(_IN_ORDER, again, "Bag-0호", False, _DIRTY_CHAIN)
    yield Case(_IN_ORDER, again, "Bag-1호", True, _CLEAN_CHAIN)


def _wrappings(values: Values) -> Iterator[Case]:
    """What surrounds a trusted text is not part of it, and all of a printed response is."""
    said, listed, _, tool = values
    turn = _turn(said, [[(Call(tool, {"query": said}), {"found": listed, "memo": None})]])
    for word in (tool, "call-0-0", "query", "user", "model", "text", "Part", "response", "name"):
        yield Case(_WHOLE, turn, word, False, _WRAPPING)
        yield Case(
            _WHOLE, turn + _turn("네", [[(Call(tool, {"key": word}), "Bag-0호")]], "next"), "Bag-0호", False, _WRAPPING
        )
    for word in ("result", "found", "None", f"'{listed}'"):
        yield Case(_WHOLE, turn, word, True, _REPRINTED)


def _turn(question: str, rounds: Sequence[Sequence[Exchange]], prefix: str = "call") -> list[types.Content]:
    """A turn that is under way. The exchanges of one round are parallel calls."""
    messages = [user_message(question)]
    for number, exchanges in enumerate(rounds):
        calls, results = [], []
        for position, (call, result) in enumerate(exchanges):
            id = f"{prefix}-{number}-{position}"
            calls.append(types.Part(function_call=as_sent(call, id)))
            results.append(types.Part.from_function_response(name=call.name, id=id, response={"result": result}))
        messages += [types.Content(role="model", parts=calls), types.Content(role="user", parts=results)]
    return messages
