"""A model's Markdown, whole and while it arrives."""

import re

import pytest

from haru_lib.base import markdown
from haru_lib.base.markdown import Draft, render


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**12,900원**입니다", "<strong>12,900원</strong>입니다"),
        ('**"배송중"**입니다', "<strong>&quot;배송중&quot;</strong>입니다"),
        ("등급은**(VIP)**이고 **5%**가", "등급은<strong>(VIP)</strong>이고 <strong>5%</strong>가"),
        ("**`O001`**은 *취소*됐고", "<strong><code>O001</code></strong>은 <em>취소</em>됐고"),
        ("첫 줄\n둘째 줄", "첫 줄<br />\n둘째 줄"),
    ],
)
def test_marks_work_next_to_korean(text, html):
    assert render(text) == f"<p>{html}</p>"


@pytest.mark.parametrize(
    "text",
    [
        "1~2일, 3~4일",
        "1~~2일, 3~~4일",
        "김*수 님과 이*희 님",
        "010-****-****",
        "2*3*4",
        "get_my_orders와 get_order_status",
        "2026. 7. 22. 도착",
        "[참고]: 무료",
    ],
)
def test_what_only_looks_like_a_mark_stays(text):
    assert render(text) == f"<p>{text}</p>"


def test_lists_code_and_tables():
    html = render("주문:\n1. 하나\n   - 둘\n\n```\n**x**\n```\n\n| 상품 | 값 |\n|---|--:|\n| 우산 | 9,900 |")
    assert all(piece in html for piece in ("<ol>", "<ul>", "<pre><code>**x**", '<td class="right">9,900</td>'))


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script> <b>x</b>",
        "![x](data:image/png;base64,AA)",
        "[x](javascript:x) [x](JaVa&#83;cript:x) <javascript:x>",
        "[x](data:text/html,x) [x](file:///x) [x](/api/me) [x](//localhost)",
    ],
)
def test_html_and_unsafe_links_stay_text(text):
    assert re.findall(r"<(\w+)", render(text)) == ["p"]


def test_a_link_opens_elsewhere_and_an_image_is_never_loaded():
    link = '<a href="http://localhost/a" target="_blank" rel="noopener noreferrer">x</a>'
    assert render("![x](http://localhost/a)") == f"<p>!{link}</p>"


def test_no_star_shows_wherever_a_stream_pauses():
    text = '**우산**은 **12,900원**이고 **"배송 준비중"**입니다.\n\n* **색:** 검정\n* 값'
    for length in range(1, len(text) + 1):
        assert "*" not in Draft().add(text[:length]), text[:length]


def test_a_long_answer_is_not_drawn_again_for_every_piece(monkeypatch):
    drawn = []
    monkeypatch.setattr(markdown, "render", lambda text: drawn.append(len(text)) or text)
    draft = Draft()
    for _ in range(20_000):
        draft.add("가")
    assert sum(drawn) < 110 * 20_000 and max(drawn) > 0.97 * 20_000
