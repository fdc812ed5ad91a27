import unicodedata

import pytest

from haru_lib.grading import GradingError
from haru_lib.grading.collecting.roster import enrolled, read_roster
from tests.grading.sample import gradebook, haru, make_course

PLAIN = "학번,이름\n20260001,가상하나\n00123456,가상둘\n"
EXPECTED = [("20260001", "가상하나"), ("00123456", "가상둘")]

FILES = {
    "plain": PLAIN.encode(),
    "excel csv": PLAIN.replace("\n", "\r\n").encode("cp949"),
    "excel csv utf-8": PLAIN.encode("utf-8-sig"),
    "excel unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "mac": unicodedata.normalize("NFD", PLAIN.replace("\n", "\r")).encode(),
    "semicolons": ("sep=;\n" + PLAIN.replace(",", ";")).encode(),
    "registrar": (
        "2026학년도 2학기 수강생 명단,,,\n,,,\nNo.,학과,학 번,성명(한글)\n"
        '1,가상학과, 20260001.0 ,가상하나\n,,,\n2,가상학과,"=""00123456""",가상둘\n합계,,2,\n'
    ).encode("cp949"),
    "moodle": "이름,성,ID 번호,이메일 주소\n"
    "하나,가상,20260001,a@example.org\n둘,가상,00123456,b@example.org\n".encode(),
    "moodle in english": "First name,Last name,ID number\n하나,가상,20260001\n둘,가상,00123456\n".encode(),
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section\n    Points Possible,,,,\n"
        '"가상, 하나",71,20260001,one,A\n가상둘,72,00123456,two,A\n"Student, Test",99,,x1,A\n'
    ).encode(),
    "full-width digits": PLAIN.replace("2026", "２０２６").encode(),
    "listed twice": (PLAIN + "20260001,가상하나\n").encode(),
}


def read(tmp_path, data):
    (tmp_path / "roster.csv").write_bytes(data)
    return read_roster(tmp_path / "roster.csv")


@pytest.mark.parametrize("kind", FILES)
def test_rosters_as_they_are_really_saved(tmp_path, kind):
    people, remarks = read(tmp_path, FILES[kind])
    assert ([(person.id, person.name) for person in people], remarks) == (EXPECTED, [])
    assert [person.lms_id for person in people] == (["71", "72"] if kind == "canvas" else ["", ""])


def test_a_row_without_an_id_is_reported(tmp_path):
    assert read(tmp_path, (PLAIN + ",청강생\n").encode())[1] == ["line 4 has no student id: 청강생"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("학번,이름\n2.026E+07,가상하나", "line 2: Excel rounded"),
        ("학번,이름\n../x,가상하나", "cannot be an id"),
        ("학번,이름\n1,가상하나\n1,가상둘", "line 3: 1 is both"),
        ("번호,이름\n1,가상하나", "no column is headed"),
        ("학번,이름\n", "no students"),
        ("PK\x03\x04", "save it as CSV"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(tmp_path, data, cause):
    with pytest.raises(GradingError, match=cause):
        read(tmp_path, data.encode())


def test_sections_come_from_a_column_or_the_command_and_nbgrader_still_works(tmp_path):
    root = make_course(tmp_path)
    (root / "a.csv").write_text("분반,학번,이름\n01,1,가상하나\n02,2,가상둘\n,3,가상셋\n", encoding="utf-8")
    (root / "b.csv").write_text("학번,이름\n2,가상둘\n4,가상넷\n", encoding="utf-8")
    with gradebook(root) as book:
        assert enrolled(book) == []
    assert haru(root, "roster", "a.csv") == haru(root, "roster", "b.csv", "--section", "야간") == 0
    assert haru(root, "roster", "b.csv") == 0
    with gradebook(root) as book:
        book.remove_student("4")
        assert {person.id: person.section for person in enrolled(book)} == {"1": "01", "2": "야간", "3": ""}
