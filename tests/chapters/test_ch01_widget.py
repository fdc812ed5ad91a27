import re

import pytest

from haru_lib.chapters.ch01_tool_peek.widget import MANUALS, QUESTIONS, peek_explorer


@pytest.fixture
def explorer(monkeypatch):
    monkeypatch.setenv("HARU_MODE", "live")  # with no key, a live client would raise
    return peek_explorer()


def counts(explorer):
    """Requests and runs of peek, then of ask."""
    return [int(count) for count in re.findall(r">(?:요청|실행) (\d+)번<", explorer.view.value)]


@pytest.mark.parametrize(("example", "calls"), list(zip(QUESTIONS, (1, 2, 0, 0, 1), strict=True)))
def test_peek_runs_nothing_and_ask_runs_every_call(explorer, example, calls):
    explorer.controls["example"].label = example
    assert counts(explorer) == [1, 0, 2 if calls else 1, calls]


@pytest.mark.parametrize(("manual", "calls"), list(zip(MANUALS, (1, 1, 1, 0, 0), strict=True)))
def test_the_call_goes_when_neither_name_nor_docstring_tells_what_the_tool_does(explorer, manual, calls):
    explorer.controls["manual"].label = manual
    assert counts(explorer)[3] == calls


def test_own_question_replaces_the_example_and_stays_text(explorer):
    explorer.controls["own"].value = "O000001, O000002, O000003 상태 알려 주세요"
    assert counts(explorer) == [1, 0, 2, 3]
    explorer.controls["own"].value = "<i>안녕</i>"
    assert "&lt;i&gt;안녕" in explorer.view.value and "<i>" not in explorer.view.value
    explorer.controls["own"].value = " "
    assert counts(explorer) == [1, 0, 2, 1]
