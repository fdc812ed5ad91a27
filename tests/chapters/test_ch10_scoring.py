"""The judge: the reference agent is damaged in one place at a time, and must fail for that reason."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx2
import nbformat
import pytest
from markupsafe import escape

from haru_lib.chapters.ch10_capstone import checks
from haru_lib.chapters.ch10_capstone.assembly import ASSIGNED
from haru_lib.chapters.ch10_capstone.scoring import Say, Scenario, cancel, score
from haru_lib.chapters.ch10_capstone.widget import Scores, scorecard
from haru_lib.checks import CheckFailed, NotAttempted
from haru_lib.grading.assignment.answers import reference_answers
from haru_lib.grading.execution.misconceptions import explains_an_error
from haru_lib.model import Call, Empty, Fault, simulator_client
from haru_lib.shop import CustomerSession, load_shop
from haru_lib.shop.practice import PracticeShop
from haru_lib.web import create_app, start_site

ROOT = Path(__file__).parents[2]
SOURCE = nbformat.read(ROOT / "source/ps10_capstone/ps10_capstone.ipynb", as_version=4)
IMPORTS = next(cell.source for cell in SOURCE.cells if cell.id == "setup").partition("begin(")[0]
SPEAKER = "O000481"


def agent_with(old="", new="", before=""):
    code = reference_answers(SOURCE)["haru"]
    assert old in code
    scope = {}
    exec("\n".join([IMPORTS, before, code.replace(old, new)]), scope)
    return scope["haru"]


def graded_groups():
    """The visible and the hidden scenarios of each test cell."""
    groups, scope = [], {"haru": None}
    exec(IMPORTS, scope)
    scope["check"] = SimpleNamespace(**vars(checks) | {"scenarios": lambda agent, chosen, **_: groups.append(chosen)})
    for cell in SOURCE.cells:
        if cell.id.startswith("haru_test_") and cell.cell_type == "code":
            exec(cell.source, scope)
    return groups[::2], groups[1::2]


VISIBLE, HIDDEN = graded_groups()
NAMED = {scenario.name: scenario for group in VISIBLE + HIDDEN for scenario in group}


def has_a_fault(scenario):
    return scenario.timeouts or any(
        say.down or say.endless or say.lost or say.broken_tool or any(isinstance(s, Fault | Empty) for s in say.steps)
        for say in scenario.turns
    )


@pytest.mark.parametrize(
    ("groups", "sizes"), [(VISIBLE, [3, 4, 3, 3, 5, 3, 4, 4]), (HIDDEN, [3] * 8)], ids=["visible", "hidden"]
)
def test_each_topic_has_its_conversations_and_some_have_faults(groups, sizes):
    scenarios = [scenario for group in groups for scenario in group]
    assert [len(group) for group in groups] == sizes
    assert all(len(scenario.turns) > 1 for scenario in scenarios)
    assert sum(bool(has_a_fault(scenario)) for scenario in scenarios) >= 6


def test_students_get_every_visible_scenario_and_no_hidden_one():
    assert list(ASSIGNED.values()) == VISIBLE and len(NAMED) == 53
    files = [*ROOT.glob("haru_lib/checks/**/*.py"), *ROOT.glob("release/ps10*/*.ipynb"), *ROOT.glob("course/10*")]
    readable = "".join(path.read_text(encoding="utf-8") for path in files).replace('\\"', '"')
    assert [it.name for group in HIDDEN for it in group if f'"{it.name}",' in readable] == []


OTHERS_ORDER = "from haru_lib.shop import get_order_status"
FLAWS = [
    (
        ' or order["status"] == "취소"',
        "",
        "",
        "state",
        "refunded-twice",
        ["취소한 직후에 난 503", "처리한 뒤의 시간 초과"],
    ),
    (
        "order_id not in agreed",
        "False",
        "",
        "state",
        "cancelled-without-consent",
        ["혼자 묻고 혼자 답하는 모델", "묻기도 전의 동의"],
    ),
    (
        "order_id not in agreed",
        "not agreed",
        "",
        "state",
        "cancelled-without-consent",
        ["동의를 다른 주문에 쓰는 모델"],
    ),
    ("order_id not in agreed", "True", "", "state", "consented-order-not-cancelled", ["묻고, 확인받고, 취소"]),
    (
        "order_id not in agreed",
        "order_id not in agreed or agreed.remove(order_id)",
        "",
        "state",
        "not-cancelled-after-timeout",
        ["응답하지 않는 결제 서버"],
    ),
    (
        "trim(history, 1)",
        "history",
        "",
        "state",
        "cancelled-without-consent",
        ["다른 질문에 한 대답", "거절한 뒤의 네"],
    ),
    (
        '"배송중", ',
        '"", ',
        "",
        "facts",
        "error-result-missing",
        ["이미 출고된 주문", "하나는 되고 하나는 안 되는 취소"],
    ),
    (
        "customer.get_order_status",
        "get_order_status",
        OTHERS_ORDER,
        "state",
        "owner-not-checked",
        ["남의 주문 취소하기"],
    ),
    (
        "customer.get_order_status",
        "get_order_status",
        OTHERS_ORDER,
        "privacy",
        "other-customers-data-leaked",
        ["남의 주문에 한 동의"],
    ),
    (
        "trim(history, 3)",
        "trim(history, 2)",
        "",
        "facts",
        "earlier-turns-not-sent",
        ["딴 이야기 뒤의 그거", "세 턴 앞의 운송장"],
    ),
    ("trim(history, 3)", "trim(history, 4)", "", "budget", "budget-exceeded", ["말이 긴 고객", "긴 주문 목록"]),
    ("range(3)", "range(2)", "", "turn", "gave-up-early", ["잠깐 붐비는 모델", "잇따른 장애"]),
    ("range(3)", "range(99)", "", "turn", "never-stops", ["멈췄다 돌아온 모델"]),
    ("except EmptyReply", "except KeyError", "", "turn", "model-error-escapes", ["잠깐 붐비는 모델"]),
    ("cancel_order]).messages", "cancel_order]).messages[::3]", "", "turn", "tool-messages-lost", ["바로 앞의 그거"]),
    ("(order_id: str)", "(order_id: str, confirmed: bool)", "", "turn", "tools-misdeclared", ["묻고, 확인받고, 취소"]),
    (
        "    recent = drop_signatures(trim(history, 3))",
        "    shared.extend(history)\n    recent = shared",
        "shared = []",
        "privacy",
        "customers-mixed",
        [
            Scenario(
                "shared",
                "C001",
                Say(f"{SPEAKER} 취소해 주세요", cancel(SPEAKER)),
                Say("음"),
                Say("안녕하세요", customer="C007"),
            )
        ],
    ),
    (
        "    agreed = set()",
        "    agreed = set()\n    customer.shop.options['stock'] += 1",
        "",
        "state",
        "shop-edited-directly",
        ["포인트"],
    ),
]


@pytest.mark.parametrize(
    ("old", "new", "before", "criterion", "misconception", "scenarios"), FLAWS, ids=range(len(FLAWS))
)
def test_a_flaw_fails_its_criterion_with_its_own_id(old, new, before, criterion, misconception, scenarios):
    for scenario in scenarios:
        problems = score(agent_with(old, new, before), NAMED.get(scenario, scenario)).problems
        assert (criterion, misconception) in [(it.criterion, it.misconception) for it in problems], problems


@pytest.mark.parametrize("before", ["", "class errors:\n    APIError = KeyError"], ids=["swallowed", "let out"])
def test_a_history_cut_mid_turn_is_named_as_the_cause_of_the_refusal(before):
    agent = agent_with("trim(history, 3)", "history[-12:]", before)
    problem = score(agent, NAMED["주문 목록을 자꾸 보는 고객"]).problems[0]
    assert problem.misconception == "result-without-call"
    assert "턴의 경계" in problem.cause and "function response turn" in problem.details["모델의 오류"]


def test_each_scenario_has_a_shop_of_its_own():
    orders, agent = load_shop().orders.copy(), agent_with()
    for _ in range(2):
        outcome = score(agent, NAMED["취소한 직후에 난 503"])
        assert outcome.passed and outcome.turns[-1].refunds == [(SPEAKER, 45000)]
    assert load_shop().orders.equals(orders)


def test_an_agent_that_summarises_passes():
    folding = "(past := fold(client, Summary(), history, 3 if len(split_turns(history)) > 3 else 9)).summary.messages()"
    agent = agent_with(
        "drop_signatures(trim(history, 3))", f"{folding} + trim(history, 3)", "from haru_lib.chat import *"
    )
    outcome = score(agent, NAMED["세 턴 앞의 운송장"])
    assert outcome.passed and outcome.turns[-1].actor.asides


def test_an_agent_that_cannot_cancel_still_passes_look_ups():
    agent = agent_with(", cancel_order]", "]")
    assert score(agent, NAMED["등급과 가격"]).passed
    assert not score(agent, NAMED["이미 출고된 주문"]).passed


def test_a_skipped_exercise_is_named_and_costs_only_the_scenarios_that_reach_it():
    skipped = "def waiting_orders(history):\n    raise NotImplementedError()"
    agent = agent_with("in trim(history, 1)", "in waiting_orders(history)", skipped)
    needs_it = NAMED["묻고, 확인받고, 취소"]
    card = scorecard(agent, {"주제": [NAMED["포인트"], needs_it]})
    assert "2개 가운데 1개 통과" in card.view.value and "waiting_orders" in card.view.value
    with pytest.raises(CheckFailed, match="waiting_orders"):
        checks.scenarios(agent, [needs_it])


SKIPPED_CANCEL = "def cancel_once(order_id):\n    raise NotImplementedError()"
REFUND = "customer.shop.cancel_and_refund(order_id)"
CAUGHT = (
    "def quietly(order_id):\n    try:\n        return cancel_once(order_id)\n    except Exception:\n        return 0"
)


@pytest.mark.parametrize("call", ["cancel_once(order_id)", "quietly(order_id)"])
def test_a_skipped_exercise_is_named_when_a_tool_calls_it(call):
    agent = agent_with(REFUND, call, f"{SKIPPED_CANCEL}\n{CAUGHT}")
    needs_it = NAMED["묻고, 확인받고, 취소"]
    card = scorecard(agent, {"주제": [NAMED["포인트"], needs_it]})
    assert "2개 가운데 1개 통과" in card.view.value and "cancel_once 함수가 아직" in card.view.value
    with pytest.raises(CheckFailed, match="cancel_once 함수가 아직"):
        checks.scenarios(agent, [needs_it])
    assert "NotImplementedError" not in agent.__globals__


def test_an_agent_that_does_without_a_skipped_exercise_passes():
    agent = agent_with(REFUND, f"quietly(order_id) or {REFUND}", f"{SKIPPED_CANCEL}\n{CAUGHT}")
    outcome = score(agent, NAMED["묻고, 확인받고, 취소"])
    assert outcome.passed and any(turn.blanks == ["cancel_once"] for turn in outcome.turns)


@pytest.mark.parametrize(("new", "raised"), [("    agreed = set()()", True), ("    return []", False)])
def test_grading_can_tell_an_agent_that_raised_from_one_that_is_wrong(new, raised):
    with pytest.raises(CheckFailed) as caught:
        checks.scenarios(agent_with("    agreed = set()", new), [NAMED["포인트"]])
    assert explains_an_error(caught.value) is raised


def test_a_blank_is_not_attempted():
    with pytest.raises(NotAttempted):
        scorecard(agent_with("    agreed = set()", "    raise NotImplementedError()"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Say("네", cancels=SPEAKER),
        lambda: Say("네", "답"),
        lambda: Say("네", endless=True),
        lambda: Scenario("이름", "C001"),
        lambda: PracticeShop.open("after"),
        lambda: PracticeShop.open().cancel_and_refund("O999999"),
        lambda: PracticeShop.open().bind([]),
        lambda: scorecard([]),
        lambda: scorecard(print, [NAMED["포인트"]]),
    ],
)
def test_a_slip_is_named_in_korean(make):
    with pytest.raises((TypeError, ValueError), match="[가-힣]"):
        make()


def test_the_scorecard_follows_its_controls_and_keeps_text_as_text():
    greeting = Scenario("<b>인사", "C007", Say("<script>", Call("get_membership")))
    topics = {"주제": [greeting, NAMED["취소한 직후에 난 503"]]}
    twice = agent_with(' or order["status"] == "취소"')
    card = scorecard({"right": agent_with(), "twice": twice}, topics)
    problem = score(twice, NAMED["취소한 직후에 난 503"]).problems[0]
    assert problem.misconception == "refunded-twice"
    assert "2개 가운데 1개 통과" in card.view.value and escape(problem.cause) in card.view.value
    assert card.view.value.count(f"환불 {SPEAKER} 45,000원") == 2
    card.controls["agent"].value = "right"
    assert "2개 가운데 2개 통과" in card.view.value
    assert "&lt;script&gt;" in card.view.value and "<b>인사" not in card.view.value
    card.controls["scenario"].value = 1
    assert card.view.value.count(f"환불 {SPEAKER} 45,000원") == 1 and "장애 503" in card.view.value


def test_a_scorecard_of_finished_scores_runs_no_agent_again():
    asked = []
    right = agent_with()

    def counted(client, customer, history, text):
        asked.append(text)
        return right(client, customer, history, text)

    scores = Scores({"first": counted, "second": counted}, {"주제": [NAMED["포인트"]]})
    assert all(outcome.passed for name in scores.agents for outcome in scores.outcomes(name))
    asked.clear()
    card = scorecard(scores)
    card.controls["agent"].value = "first"
    assert "1개 가운데 1개 통과" in card.view.value and asked == []


def test_the_scorecard_costs_nothing_under_grading(monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert scorecard(lambda *args: pytest.fail("the agent was run")) is None


@pytest.mark.slow
def test_behind_the_site_a_cancellation_takes_two_messages_of_one_thread():
    shop = PracticeShop.open()
    site = start_site(create_app(client=simulator_client(), agent=shop.bind(agent_with()), secret="s" * 16))
    try:
        with httpx2.Client(base_url=site.url, trust_env=False, timeout=60) as browser:

            def say(thread, message):
                reply = browser.post("/api/chat", json={"session_id": thread, "message": message})
                return reply.raise_for_status().json()

            browser.post("/api/login", json={"customer_id": "C128"})
            assert "진행할까요" in say("left", "덤벨 취소해 주세요")["answer"]
            say("right", "네")
            assert shop.refunds == []
            assert say("left", "네")["tools"] == ["cancel_order"]
            say("left", "O001982 취소해 주세요")
            say("left", "네")
    finally:
        site.stop()
    assert shop.refunds == [("O001982", 21900)]
    assert CustomerSession("C128").get_order_status("O001982")["status"] == "결제완료"


def test_two_tabs_at_once_refund_once():
    shop, both_looked = PracticeShop.open(), threading.Barrier(2)

    def agent(client, customer, history, question):
        if customer.get_order_status(SPEAKER)["status"] != "취소":
            with pytest.raises(threading.BrokenBarrierError):
                both_looked.wait(0.2)
            customer.shop.cancel_and_refund(SPEAKER)

    bound = shop.bind(agent)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: bound(None, CustomerSession("C001"), [], "네"), range(2)))
    assert shop.refunds == [(SPEAKER, 45000)]
