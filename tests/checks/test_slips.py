"""A slip of Python is named once a check has failed, and only then."""

import linecache

import pytest

from haru_lib.base.tally import Tally, counting
from haru_lib.chat import user_message
from haru_lib.checks.core import CheckFailed, check, fail, requirement
from haru_lib.checks.runaway import limited_client
from haru_lib.model import Fault, ScriptedModel


def answer(body, more="", has_source=True):
    """As a notebook's cell defines it."""
    source, name = f"def answer(items):\n    {body}\n{more}", f"<cell {hash((body, more, has_source))}>"
    if has_source:
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    names = {"__name__": "__main__", "GIVE_UP": "포기", "message": user_message("질문")}
    exec(compile(source, name, "exec"), names)
    return names["answer"]


@check("합을 구합니다.")
def sums(function):
    if function([1, 2]) != 3:
        fail("합이 다릅니다.", {"입력": [1, 2]}, id="wrong-sum")


def failure_of(function):
    with pytest.raises(CheckFailed) as caught:
        sums(function)
    return caught.value


@pytest.mark.parametrize(
    ("body", "misconception"),
    [
        ("for item in items:\n        return item", "return-inside-loop"),
        ("for item in items:\n        if item: return 1\n        else: return 0", "return-inside-loop"),
        ("for _ in range(3):\n        try: 1 / 0\n        except: pass\n        return 0", "continue-missing"),
        ("return [item for item in items if str(item).isdigit]", "function-not-called"),
        ("for item in items:\n        kept = []\n        kept.append(item)\n    return kept", "emptied-inside-loop"),
        ("return keep(0)\ndef keep(item, kept=[]):\n    kept.append(item)", "default-list-filled"),
        ("return keep(0)\ndef keep(item, kept=set()):\n    kept.add(item)", "default-list-filled"),
        ("return keep(0)\ndef keep(item, kept={}):\n    kept[item] = 1", "default-list-filled"),
        ("items.clear", "function-not-called"),
        ("return len(items.copy)", "function-not-called"),
        ("return '{items}'", "f-prefix-missing"),
        ("sorted(items)", "result-discarded"),
        ("return items.append(3)", "in-place-result-used"),
        ("return items[0] == 5 or 6", "or-without-comparison"),
        ("return ValueError()", "error-returned"),
        ("return 'GIVE_UP'", "variable-name-quoted"),
        ("return {'error': 'GIVE_UP'}", "variable-name-quoted"),
        ("return [message, [message]]", "list-nested"),
        ("items.append([message])", "list-nested"),
        ("return [message, {'role': 'user', 'parts': []}]", "dict-for-message"),
        ("items.append({'role': 'user', 'parts': []})\n    raise OSError", "dict-for-message"),
        ("return {}.role", "dict-read-with-dot"),
        ("return items[2]", "raised-IndexError"),
        ("for item in items:\n        raise NotImplementedError\n        return item", "not-attempted"),
    ],
)
def test_a_slip_is_named(body, misconception):
    assert failure_of(answer(body)).misconception == misconception


@pytest.mark.parametrize(
    "body",
    [
        "for item in items:\n        if item > 1: return item",
        "for item in items:\n        if item == 1: continue\n        return item",
        "kept = []\n    for item in items:\n        kept.append(item)\n        kept = []\n    return kept",
        "for item in items:\n        kept = []\n        kept.append(item)\n    return 0",
        "return '{items}'.format(items=items)",
        "'''Sums {items}.'''\n    return 0",
        "return sorted(['a'], key=str.upper)",
        "return (items[0] or 5) + 1",
        "return [[message], [message]]",
        "items.append(items)\n    return items",
    ],
)
def test_what_only_looks_like_a_slip_keeps_the_checks_advice(body):
    assert failure_of(answer(body)).misconception == "wrong-sum"


def test_a_slip_fails_no_answer_that_works(capsys):
    sums(answer("sorted(items)\n    return sum(items)"))
    assert "✅" in capsys.readouterr().out


def test_the_line_and_the_checks_own_advice_follow_the_headline():
    _, *details = str(failure_of(answer("sorted(items)"))).split("\n")
    assert details == ["  살펴볼 줄: sorted(items)", "  검사에 걸린 곳: 합이 다릅니다.", "  입력: [1, 2]"]


def test_a_helper_counts_only_if_the_answer_uses_it():
    helper = "def helper(items):\n    sorted(items)"
    assert failure_of(answer("return helper(items)", helper)).misconception == "result-discarded"
    assert failure_of(answer("return 0", helper)).misconception == "wrong-sum"


def test_an_answer_without_its_source_keeps_the_checks_advice():
    assert failure_of(answer("sorted(items)", has_source=False)).misconception == "wrong-sum"


def test_a_slip_costs_only_the_requirement_that_failed():
    @check("합")
    def sums_and_sorts(function):
        items = [2, 1]
        assert function(items) == 3
        with requirement("정렬"):
            if items != [1, 2]:
                fail("정렬하세요.", id="not-sorted")

    with counting(tally := Tally(forgiving=True)):
        sums_and_sorts(answer("sorted(items)\n    return sum(items)"))
    assert tally.failures["합"] is None
    assert tally.failures["정렬"].misconception == "result-discarded"


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("return message.role is not message.role", "return message.role is not message.role"),
        ("return ['GIVE_UP']", "return ['GIVE_UP']"),
        ("for item in items:\n        if item:\n            items.remove(item)", "items.remove(item)"),
        ("global message\n    message = [message]", "global message"),
    ],
)
def test_a_doubtful_line_is_shown_once_below_the_checks_advice(body, line):
    @check("바깥")
    def nested(function):
        with requirement("안쪽"):
            if function([1, 2]) != 3:
                fail("합이 다릅니다.", id="wrong-sum")

    with pytest.raises(CheckFailed) as caught:
        nested(answer(body))
    assert caught.value.misconception == "wrong-sum"
    assert str(caught.value).split("\n")[:-1] == ["합이 다릅니다.", f"  함께 살펴볼 줄: {line}"]


@pytest.mark.parametrize(
    "body",
    [
        "return message.role is None",
        "return type(items) is list or items is message",
        "return ['STOP']",
        "for item in list(items):\n        items.remove(item)",
        "for item in items:\n        if item:\n            items.remove(item)\n            break",
        "global total\n    total = 0\n    total += 1",
    ],
)
def test_a_sound_line_raises_no_doubt(body):
    assert str(failure_of(answer(body))) == "합이 다릅니다.\n  입력: [1, 2]"


@pytest.mark.parametrize(("role", "is_named"), [("assistant", True), ("user", False)])
def test_a_swallowed_refusal_is_named_but_a_scripted_fault_is_not(role, is_named):
    @check("답합니다.")
    def answers(function):
        if function(limited_client(ScriptedModel(Fault(400)))) != "답":
            fail("답이 다릅니다.", id="answer-not-returned")

    contents = [{"role": role, "parts": [{"text": "질문"}]}]
    asking = f"items.models.generate_content(model='gemini-3.5-flash', contents={contents})"
    with pytest.raises(CheckFailed) as caught:
        answers(answer(f"try:\n        {asking}\n    except Exception:\n        return GIVE_UP"))
    assert ("함수가 삼킨 오류: 모델이 요청을 거절했습니다. role은" in str(caught.value)) == is_named
