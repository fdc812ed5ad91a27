"""term.toml is read as people save it, and a slip is refused with its key and its line."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from haru_lib.grading import GradingError
from haru_lib.grading.term import read_term
from haru_lib.grading.term.rules import Late
from haru_lib.grading.term.times import handed_in_at, read_time, stamp

TERM = """\
version = 1
timezone = "Asia/Seoul"  # 모든 시각의 시간대

[late]
percent_per_day = 10

[assignments.ps01]
due = 2027-03-09T23:59:00
weight = 10

[assignments.ps04]
opens = 2027-03-23T09:00:00
due = 2027-03-30T23:59:00
weight = 10
sections."야간" = { due = 2027-03-31T23:59:00 }

[extensions]
"20260003" = { ps04 = 2027-04-02T23:59:00 }

[excused]
"20260004" = [
    "ps01",
]

[letters]
quota = { A = 30, B = 40, C = 30 }
"""


def read(root, text, encoding="utf-8"):
    (root / "term.toml").write_bytes(text.encode(encoding))
    return read_term(root, ["ps01", "ps04"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp949", "utf-16"])
def test_deadlines(tmp_path, encoding):
    term = read(tmp_path, TERM.replace("\n", "\r\n"), encoding)
    assert term.deadline("ps04", "20260001") == datetime(2027, 3, 30, 14, 59, tzinfo=UTC)
    assert term.deadline("ps04", "20260001", "야간") == datetime(2027, 3, 31, 14, 59, tzinfo=UTC)
    assert term.deadline("ps04", "20260003", "야간") == datetime(2027, 4, 2, 14, 59, tzinfo=UTC)
    assert [term.is_open("ps04", datetime(2027, 3, day, 23, 59, tzinfo=UTC)) for day in (22, 23)] == [False, True]


def test_no_file_is_no_term_but_notepads_is_named(tmp_path):
    assert read_term(tmp_path, []) is None
    (tmp_path / "term.toml.txt").touch()
    with pytest.raises(GradingError, match="rename"):
        read_term(tmp_path, [])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version = 1", "version = 2", "line 1: version: this Haru reads version 1"),
        ("version = 1", "", "line 1: version: begin"),
        ("Asia/Seoul", "KST", "line 2: timezone"),
        ("Asia/Seoul", "../etc", "line 2: timezone"),
        ("percent_per_day", "percent_a_day", "line 5: late.percent_a_day: there is no such key; did you mean percent_"),
        ("= 10\n\n[assignments.ps01]", '= "10%"\n\n[assignments.ps01]', "line 5: late.percent_per_day: write a number"),
        ("percent_per_day = 10", "percent_per_day = 110", "line 5: late.percent_per_day: it should be less"),
        ("percent_per_day = 10", "percent_per_day = nan", "line 5: late.percent_per_day"),
        ("percent_per_day = 10", "", "line 4: late.percent_per_day: it is required"),
        ("2027-03-30T23:59:00", "2027-03-30", "line 13: assignments.ps04.due: write a date with its time"),
        ("2027-03-30T23:59:00", '"2027-03-30 23:59"', "line 13: assignments.ps04.due: write a date with its time"),
        ("2027-03-30T23:59:00", "2027-03-30T24:00:00", "line 13: due = 2027-03-30T24:00:00: "),
        ("2027-03-30T23:59:00", "2027-03-20T23:59:00", "line 13: assignments.ps04.due: it is due before it opens"),
        ("2027-03-30T23:59:00", "0027-03-30T23:59:00", "line 13: assignments.ps04.due: the year 27"),
        ("weight = 10\nsections", "weight = -1\nsections", "line 14: assignments.ps04.weight"),
        ("[assignments.ps04]", "[assignments.ps4]", "line 11: assignments.ps4: source/ has no assignment ps4; did"),
        ("[assignments.ps04]", "[assignments.ps01]", "line 11: [assignments.ps01]: it is given twice"),
        ("2027-04-02", "2027-03-02", 'line 18: extensions."20260003".ps04: it ends before the due time'),
        ("{ ps04 =", "{ ps05 =", 'line 18: extensions."20260003".ps05: source/ has no'),
        ('    "ps01",', '    "ps09",', 'line 21: excused."20260004": source/ has no assignment ps09'),
        ("C = 30", "C = 20", "line 26: letters.quota: the shares add up to 90"),
        ("[letters]", "[letter]", "line 25: letter: there is no such key; did you mean letters?"),
        ("[letters]", "drop_lowest = 1\n[letters]", "line 25: excused.drop_lowest"),
        ("[letters]", "[total]\ndrop_lowest = 2\n[letters]", "line 26: total.drop_lowest: that would drop all"),
        ("[letters]", '[sections]\n1 = ["a"]\n2 = ["a"]\n[letters]', 'line 26: sections."1": a is in two'),
        ("[letters]", "[sections]\n1 = [20260001]\n[letters]", 'line 26: sections."1": write it in quotes'),
    ],
)
def test_a_slip_is_refused_with_its_key_and_line(tmp_path, old, new, said):
    assert old in TERM
    with pytest.raises(GradingError) as refusal:
        read(tmp_path, TERM.replace(old, new, 1))
    assert f"term.toml, {said}" in str(refusal.value)


@pytest.mark.parametrize(
    ("late_by", "days", "cut"),
    [(0, 0, 0), (600, 0, 0), (601, 1, 10), (86400, 1, 10), (86401, 2, 20), (3e5, 4, 100)],
)
def test_each_day_begun_counts(late_by, days, cut):
    late = Late(percent_per_day=10, grace_minutes=10, max_days=3)
    assert (late.days(timedelta(seconds=late_by)), late.percent(days)) == (days, cut)


@pytest.mark.parametrize(
    "suffix", ["", " KST", "+09:00", " +09:00", " +0900", " Asia/Seoul", " UTC+9", " GMT+09:00", ".000000 KST"]
)
def test_korean_time_in_any_spelling(suffix):
    time = read_time(f"2027-03-05 23:59:00{suffix}", ZoneInfo("Asia/Seoul"))
    assert time == datetime(2027, 3, 5, 14, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["", "soon", "2027-03-05", "23:59", "03/05/2027 10:00", "2027-03-05 10:00 CST", "2027-03-05 10:00 A/B"]
)
def test_a_time_is_never_guessed(text):
    with pytest.raises(ValueError):
        read_time(text, UTC)


def test_a_stamp_is_read_back(tmp_path):
    assert handed_in_at(tmp_path) is None
    time = datetime(2027, 3, 5, 23, 59, tzinfo=ZoneInfo("Asia/Seoul"))
    stamp(tmp_path, time)
    assert handed_in_at(tmp_path, ZoneInfo("America/Chicago")) == time
