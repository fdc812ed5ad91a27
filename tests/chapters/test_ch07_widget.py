from haru_lib.chapters.ch07_summary_memory.long_talk import FIRST_ORDER
from haru_lib.chapters.ch07_summary_memory.widget import SIZES, pasts, summary_explorer
from haru_lib.model import capture


def test_the_lessons_three_answers_hold_and_a_drag_sends_nothing(monkeypatch):
    monkeypatch.setenv("HARU_MODE", "live")
    explorer = summary_explorer()
    controls = explorer.controls

    def remembered(name):
        row = explorer.view.value.partition(f">{name}<")[2].partition("</tr>")[0]
        assert "잊음" in row  # by trimming
        return ">기억<" in row

    with capture() as requests:
        assert FIRST_ORDER in pasts(controls["max_chars"].value, False)[7].summary.text
        assert not remembered("1턴의 주문번호") and remembered("2턴의 이름")
        controls["max_chars"].value, controls["pin"].value = SIZES[0], True
        assert remembered("1턴의 주문번호") and not remembered("2턴의 이름")
        for size in SIZES:
            controls["max_chars"].value = size
            assert not remembered("1턴에 한 말 그대로")
        controls["turn"].value = 1
        assert "그대로 보내는 턴 0개" in explorer.view.value
    assert requests == []
