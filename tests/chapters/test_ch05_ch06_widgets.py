"""The widgets of chapters 5 and 6 show what their lessons say."""

import pytest

from haru_lib.chapters.ch05_web_sessions.widget import race_explorer, run_race
from haru_lib.chapters.ch06_persistence.widget import WAYS, crash, crash_explorer
from haru_lib.views.tabs import show_tabs


def test_only_an_unguarded_overlap_in_one_tab_loses_a_turn():
    for arrival in range(1, 7):
        overlaps = arrival < 4
        assert run_race(arrival, "none", False).lost == ["A"] * overlaps
        waited, refused = run_race(arrival, "wait", False), run_race(arrival, "refuse", False)
        assert waited.names(waited.threads["탭1"]) == "[앞 턴, A, B]"
        assert (refused.lost, "B" in refused.answers) == ([], not overlaps)
        for guard in ("none", "wait", "refuse"):
            apart = run_race(arrival, guard, True)
            assert [apart.names(history) for history in apart.threads.values()] == ["[앞 턴, A]", "[B]"]


def test_the_race_changes_what_the_pronoun_means():
    assert "요가 매트" in run_race(2, "none", False).answers["B"]
    assert "텀블러" in run_race(2, "wait", False).answers["B"]


def test_two_ways_of_saving_are_all_or_nothing():
    sizes = [{len(crash(way, percent)[0].loaded) for percent in range(0, 101, 5)} for way in WAYS]
    assert sizes == [{0, 10}, {6, 7, 8, 9, 10}, {6, 10}, {6, 10}]


@pytest.mark.parametrize(
    ("make", "control", "value", "words"),
    [(race_explorer, "arrival", 5, "사라졌습니다"), (crash_explorer, "percent", 100, "반쪽 턴")],
)
def test_a_control_redraws(make, control, value, words):
    explorer = make()
    assert words in explorer.view.value
    explorer.controls[control].value = value
    assert words not in explorer.view.value and "모두 남았습니다" in explorer.view.value


def test_frames_take_only_a_web_address():
    with pytest.raises(ValueError, match="site.url"):
        show_tabs("javascript:void(0)")
