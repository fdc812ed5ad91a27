import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from haru_lib import ChatSession
from haru_lib.chapters.ch04_trim.widget import WITH_DETOUR, max_turns_explorer, run_conversation
from haru_lib.model import ScriptedModel, capture
from haru_lib.model.server import serving
from tests import lab

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("max_turns", [1, 2, 3, 10])
def test_the_widget_sends_what_a_chat_session_sends(max_turns):
    chat = ChatSession("t", max_turns, verbose=False)
    for question in WITH_DETOUR:
        with capture() as requests:
            answer = chat.send(question)
    run = run_conversation(WITH_DETOUR, max_turns)
    assert (run.requests, run.answer) == (requests, answer)
    assert run.input_tokens == [usage.input_tokens for usage in chat.usage]


@pytest.mark.slow
def test_live_mode_spends_nothing_and_a_drag_asks_no_model(monkeypatch):
    gemini = ScriptedModel()
    with serving(gemini) as url:
        for name, value in {"HARU_MODE": "live", "GEMINI_API_KEY": "key", "GOOGLE_GEMINI_BASE_URL": url}.items():
            monkeypatch.setenv(name, value)
        explorer = max_turns_explorer(["우산 얼마예요?", "고마워요", "그거 재고는요?"])
        with capture() as requests:
            explorer.controls["max_turns"].value = 1
    assert "되묻습니다" in explorer.view.value
    assert gemini.requests == requests == []


def test_headless_runs_get_plain_html_and_text_stays_text(monkeypatch):
    monkeypatch.setenv("HARU_STATIC", "1")
    bundle = max_turns_explorer(["<img src=x onerror=alert(1)>"])._repr_mimebundle_()
    assert set(bundle) == {"text/html", "text/plain"}
    assert "&lt;img" in bundle["text/html"] and "<img" not in bundle["text/html"]


def test_moving_the_slider_in_jupyterlab_changes_the_view(browser, jupyter_lab, tmp_path):
    (tmp_path / "course").mkdir()
    shutil.copy(ROOT / "course" / "04_trim.ipynb", tmp_path / "course")
    page = browser.new_page(viewport={"width": 1200, "height": 1000})
    page.goto(jupyter_lab(tmp_path, command=("haru_lib", "lab")))  # `haru lab` opens the first lesson by itself
    assert lab.run_all(page) == []
    expect.set_options(timeout=60_000)
    expect(page.get_by_role("menubar")).to_contain_text("파일")
    lab.scroll_to(page, "explorer")
    widget = page.locator(".widget-vbox", has_text="딴 이야기를 끼운")
    outcome = widget.locator(".note")
    expect(outcome.locator("b")).to_contain_text("12,900원")

    chart, cell = widget.locator("svg").bounding_box(), widget.bounding_box()
    assert chart["x"] + chart["width"] <= cell["x"] + cell["width"]

    handle = widget.locator(".noUi-handle")
    handle.hover()
    track = widget.locator(".noUi-base").bounding_box()
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] / 9, track["y"], steps=5)
    page.mouse.up()
    expect(widget).to_contain_text("최근 2턴")
    expect(outcome.locator("b")).to_contain_text("모르겠습니다")
    expect(widget.locator(".message.cut")).to_have_count(14)

    widget.get_by_role("checkbox").check()
    expect(outcome).to_contain_text("function response turn")
    expect(widget.locator(".message.broken")).to_have_count(1)
