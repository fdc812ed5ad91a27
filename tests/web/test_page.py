"""The page, in Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from haru_lib.model import Call, Fault, ScriptedModel, client_for
from haru_lib.views import markup as views_markup
from haru_lib.views.tabs import show_tabs
from tests.web.helpers import Held, echo, echoed_questions, history, wait_until

expect.set_options(timeout=30_000)


@pytest.fixture
def open_tab(browser):
    """Tabs of one browser, so they share cookies. None may raise an error or ask another host for anything."""
    context, faults = browser.new_context(), []

    def open_tab(http):
        page, url = context.new_page(), str(http.base_url)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        expect(page.locator(".suggestions")).to_be_visible()
        return page

    yield open_tab
    assert faults == []


def say(page, text):
    """Returns the reply, once it is complete."""
    count = page.locator(".reply").count()
    page.fill("#message", text)
    page.press("#message", "Enter")
    reply = page.locator(".reply").nth(count)
    expect(reply).to_have_attribute("aria-busy", "false")
    return reply


def session_id(page):
    return page.text_content("#session-id")


def test_two_tabs_resolve_the_same_word_differently_and_a_reload_forgets(site, open_tab):
    http = site()
    one, two = open_tab(http), open_tab(http)
    expect(say(one, "텀블러 재고 있어요?").locator(".tool.done")).to_contain_text("search_products")
    say(two, "손목 보호대 재고 있어요?")
    expect(say(one, "그거 얼마예요?")).to_contain_text("19,900")
    expect(say(two, "그거 얼마예요?")).to_contain_text("12,900")
    expect(one.locator(".source").last).to_contain_text("실제 Gemini의 답이 아닙니다")
    expect(one.locator("#history .entry")).to_have_count(len(history(http, before := session_id(one))))
    one.reload()
    expect(one.locator(".suggestions")).to_be_visible()
    expect(say(one, "그거 얼마예요?")).not_to_contain_text("19,900")
    assert session_id(one).startswith("web-") and session_id(one) not in (before, session_id(two))
    assert [message["kind"] for message in history(http, session_id(one))] == ["question", "answer"]


def test_markup_stays_text_and_fits_a_phone(site, open_tab):
    markup = "<img src=x onerror=\"document.title='x'\"><script>document.title='x'</script>" + "w" * 200
    page = open_tab(site(client=ScriptedModel(Call("get_order_status", {"order_id": markup}), markup).client))
    page.set_viewport_size({"width": 320, "height": 600})
    expect(say(page, markup).locator(".bubble")).to_have_text(markup)
    expect(page.locator(".mine .bubble")).to_have_text(markup)
    expect(page.locator("#send")).to_be_in_viewport(ratio=1)
    assert page.evaluate("log.scrollWidth <= log.clientWidth")
    expect(page.locator("#toggle")).to_be_in_viewport(ratio=1)
    assert page.evaluate("who.scrollWidth <= who.clientWidth")
    page.click("#toggle")
    expect(page.locator("#history .question")).to_contain_text(markup)
    assert page.evaluate("panel.scrollWidth <= panel.clientWidth && panel.clientWidth > 0")
    assert page.locator("body img, body script").count() == 0


def test_enter_during_hangul_composition_sends_once(site, open_tab):
    http = site(client=client_for(echo))
    page = open_tab(http)
    ime = page.context.new_cdp_session(page)
    page.focus("#message")
    page.keyboard.insert_text("안녕하세")
    ime.send("Input.imeSetComposition", {"text": "요", "selectionStart": 1, "selectionEnd": 1})
    ime.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    assert page.locator(".mine").count() == 0
    ime.send("Input.insertText", {"text": "요"})
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".turn")).to_have_count(1)
    assert echoed_questions(http, session_id(page)) == ["안녕하세요"] and page.input_value("#message") == ""


def test_tool_activity_shows_before_the_answer(site, open_tab):
    model = Held()
    page = open_tab(site(client=model.client))
    page.locator(".suggestions button").first.click()
    expect(page.locator(".tool.done")).to_contain_text("회원 정보 조회")
    page.fill("#message", "다음 질문")
    expect(page.locator("#send")).to_be_disabled()
    model.release.set()
    expect(page.locator("#send")).to_be_enabled()


def test_a_failure_gives_the_message_back_and_a_restart_is_told(site, open_tab):
    page = open_tab(site(client=ScriptedModel(Fault(503), "답").client))
    expect(say(page, "질문")).to_contain_text("대화 이력에 남지 않았습니다")
    assert page.input_value("#message") == "질문"
    say(page, "질문")
    site(client=client_for(echo))
    say(page, "또 질문")
    expect(page.locator(".notice")).to_contain_text("앞의 대화를 잊었습니다")


def test_a_login_starts_a_new_thread_in_every_tab(site, open_tab):
    http = site(client=client_for(echo))
    one, two = open_tab(http), open_tab(http)
    say(two, "C003의 질문")
    before = session_id(two)
    one.click("#who")
    expect(one.locator("#login")).to_contain_text("실제 인증을 대신하는")
    one.select_option("#customer", "C007")
    one.click("#enter")
    expect(one.locator("#who")).to_contain_text("C007")
    two.fill("#message", "C007의 질문")
    two.press("#message", "Enter")
    expect(two.locator("#who")).to_contain_text("C007")
    assert session_id(two) != before and echoed_questions(http, before) == ["C003의 질문"]


def change_login(page, customer_id=None):
    """Log in, or with no id log out."""
    page.click("#who")
    if customer_id:
        page.select_option("#customer", customer_id)
    page.click("#enter" if customer_id else "#logout")
    expect(page.locator("#login")).to_be_hidden()


@pytest.mark.slow
def test_any_change_of_login_starts_clean_in_every_tab(site, open_tab):
    http = site(client=client_for(echo))
    tabs = [open_tab(http), open_tab(http)]
    for customer_id in ("C003", None, "C007", "C007"):  # logged out, one is C003 too
        for tab in tabs:
            say(tab, "보낸 말")
            tab.fill("#message", "쓰다 만 말")
        before = [session_id(tab) for tab in tabs]
        change_login(tabs[0], customer_id)
        for tab, old_id in zip(tabs, before, strict=True):
            expect(tab.locator("#session-id")).not_to_have_text(old_id)
            expect(tab.locator("#message")).to_have_value("")
            expect(tab.locator("body")).not_to_contain_text("보낸 말")


@pytest.mark.slow
@pytest.mark.parametrize("where", ["this tab", "unseen"])
def test_a_message_that_fails_after_a_login_is_not_given_to_the_next_customer(site, open_tab, where):
    asked, may_fail = threading.Event(), threading.Event()

    def agent(*given):
        asked.set()
        may_fail.wait(60)
        raise OSError

    http = site(agent=agent)
    page = open_tab(http)
    page.fill("#message", "C003의 사연")
    page.press("#message", "Enter")
    reply = page.locator(".reply").element_handle()
    wait_until(lambda: page.evaluate("true") and asked.is_set())
    if where == "this tab":
        change_login(page, "C007")
    else:
        page.request.post(str(http.base_url.join("/api/login")), data={"customer_id": "C007"})
    may_fail.set()
    wait_until(lambda: reply.get_attribute("aria-busy") == "false")
    expect(page.locator("#who")).to_contain_text("C007")
    assert page.input_value("#message") == "" and "사연" not in page.text_content("body")


@pytest.mark.slow
def test_the_message_box_keeps_its_size_behind_the_history_panel(site, open_tab):
    page = open_tab(site())
    page.set_viewport_size({"width": 375, "height": 600})
    height = page.locator("#message").bounding_box()["height"]
    for act in (lambda: page.click("#restart"), lambda: change_login(page, "C007")):
        page.click("#toggle")
        act()
        page.click("#toggle")
        assert page.locator("#message").bounding_box()["height"] == pytest.approx(height, abs=1)
    page.fill("#message", "한 줄\n두 줄\n세 줄")
    page.click("#toggle")
    page.click("#restart")
    page.click("#toggle")
    wait_until(lambda: page.evaluate("message.scrollHeight <= message.clientHeight"))


@pytest.mark.slow
def test_only_the_models_markdown_is_drawn_and_it_fits_a_phone(site, open_tab):
    table = "|" + " 아주긴머리글 |" * 9 + "\n|" + "--:|" * 9
    answer = f'**"배송중"**입니다.\n\n- 1~2일\n- 3~4일\n\n{table}\n\n![x](http://127.0.0.1:9/x)\n```\n{"w" * 200}\n```'
    page = open_tab(site(client=ScriptedModel(Call("search_products", {"keyword": "**x**"}), answer).client))
    page.set_viewport_size({"width": 320, "height": 600})
    reply = say(page, "**질문**")
    expect(page.locator("#log strong")).to_have_text('"배송중"')
    expect(reply.locator("li")).to_have_text(["1~2일", "3~4일"])
    expect(reply.locator("th").first).to_have_css("text-align", "right")
    expect(reply.locator(".tool")).to_contain_text("**x**")
    expect(page.locator(".mine")).to_have_text("**질문**")
    assert page.evaluate("log.scrollWidth <= log.clientWidth") and page.locator("img").count() == 0


def test_a_notebook_on_localhost_shows_two_tabs_that_share_only_the_login(site, browser, tmp_path, monkeypatch):
    http = site(client=client_for(echo))
    monkeypatch.setattr(views_markup, "display", lambda html: (tmp_path / "index.html").write_text(html.data, "utf-8"))
    show_tabs(str(http.base_url))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as notebook:
        threading.Thread(target=notebook.serve_forever, daemon=True).start()
        page = browser.new_page()
        try:
            page.goto(f"http://localhost:{notebook.server_port}")
        finally:
            notebook.shutdown()
    left, right = page.frames[1:]
    boxes = [frame.frame_element().bounding_box() for frame in (left, right)]
    assert boxes[0]["y"] == boxes[1]["y"] and boxes[0]["x"] + boxes[0]["width"] <= boxes[1]["x"]
    expect(left.locator(".suggestions")).to_be_visible()
    left.click("#who")
    left.select_option("#customer", "C007")
    left.click("#enter")
    expect(left.locator("#who")).to_contain_text("C007")
    say(left, "왼쪽")
    right.click("#message")
    expect(right.locator("#who")).to_contain_text("C007")
    say(right, "오른쪽")
    http.post("/api/login", json={"customer_id": "C007"})
    assert [echoed_questions(http, session_id(frame)) for frame in (left, right)] == [["왼쪽"], ["오른쪽"]]
