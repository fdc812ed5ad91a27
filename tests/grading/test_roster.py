import io
import unicodedata
import zipfile

import openpyxl
import pytest

from haru_lib.grading import GradingError
from haru_lib.grading.assignment import Assignment
from haru_lib.grading.collecting.roster import Person, enrol, enrolled, has_roster, read_roster
from haru_lib.grading.course import Course
from haru_lib.grading.gradebook import follow_source, open_gradebook
from tests.grading.sample import NAME, haru, make_course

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
    "padded and coloured": PLAIN.replace("가상하나", "\x1b[32m가상하나\x1b[0m\0").encode() + b"\x1a",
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
    with open_gradebook(Course.open(root)) as book:
        assert enrolled(book) == []
    assert haru(root, "roster", "a.csv") == haru(root, "roster", "b.csv", "--section", "야간") == 0
    assert haru(root, "roster", "b.csv") == 0
    with open_gradebook(Course.open(root)) as book:
        book.remove_student("4")
        assert {person.id: person.section for person in enrolled(book)} == {"1": "01", "2": "야간", "3": ""}


def students(tmp_path, text):
    people, remarks = read(tmp_path, text if isinstance(text, bytes) else text.encode())
    return [(person.id, person.name) for person in people], remarks


def test_the_surname_gye_is_no_total(tmp_path):
    rows = "성,이름,학번\n계,수진,20260001\n계,,20260002\n계,수,20260003\n계,,3\n"
    assert students(tmp_path, rows) == ([("20260001", "계수진"), ("20260002", "계"), ("20260003", "계수")], [])


@pytest.mark.parametrize("footer", ["총원,2", "총 인원: 2명", ",총 2명", "합계,2명", "Total,2", "수강 인원,2"])
@pytest.mark.parametrize("rows", [PLAIN, "이름,학번\n가상하나,20260001\n가상둘,00123456\n"])
def test_a_total_is_no_student(tmp_path, rows, footer):
    assert students(tmp_path, rows + footer) == (EXPECTED, [])


@pytest.mark.parametrize(
    "row", ["가상교수,담당교수", "등록자,2", "출력일,2027-03-02", "2027-03-02,Printed", "Hong,Gildong,20260009"]
)
def test_any_other_footer_or_shifted_row_is_named_and_not_enrolled(tmp_path, row):
    people, (remark,) = students(tmp_path, f"이름,학번\n가상하나,20260001\n가상둘,00123456\n{row}\n")
    assert people == EXPECTED
    assert remark.startswith("line 4 has no student id")


@pytest.mark.parametrize(
    "rows",
    [
        "학번,성명,학번,성명\n20260001,가상하나,00123456,가상둘\n",
        "No,성명,학번,,No,성명,학번\n1,가상하나,20260001,,2,가상둘,00123456\n3,,,,4,,\n",
        "학번,성명(한글),성명(영문),학번,성명(한글),성명(영문)\n20260001,가상하나,One,00123456,가상둘,Two\n",
        "학번,성명,학번,이름\n20260001,가상하나,,\n,,00123456,가상둘\n",
        "학번,성명\n20260001,가상하나\n\n성명,학과,학번\n가상둘,가상학과,00123456\n",
        '학번,성명,비고\n20260001,가상하나,"재수강,\n야간, 편입"\n00123456,가상둘,\n',
        "안내\n" * 40 + PLAIN,
    ],
)
def test_everyone_is_found_in_lists_beside_and_below_each_other(tmp_path, rows):
    assert students(tmp_path, rows) == (EXPECTED, [])


@pytest.mark.parametrize(
    "rows",
    [
        '20260002,"가상둘\n20260003,가상셋\n',
        '20260002,"가상둘\n20260003,"가상셋"\n20260004,가상넷\n',
        '20260002,"가상둘\n20260003,가상셋"\n',
        '"20260002,가상둘\n"20260003","가상셋"\n',
        's2,"Two\ns3,"Three"\n',
        's2,"Two\ns3,Three"\n',
    ],
)
def test_an_open_quote_is_refused_with_its_line(tmp_path, rows):
    with pytest.raises(GradingError, match="line 3: a quote"):
        students(tmp_path, f"학번,이름\n20260001,가상하나\n{rows}")


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def test_a_registrars_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.title = "안내"
    workbook.active.append(["수강생 명단입니다"])
    sheet = workbook.create_sheet("명단")
    rows = [["2027학년도 명단"], ["분반", "학번", "성명"], [None, None, "한글", "영문"], [1, 20260001.0, "가상하나"]]
    for row in [*rows, [None, 123456, "가상둘"], [2, 20260003, "가상셋"], ["총원", 3]]:
        sheet.append(row)
    for cells in ("A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A5"):
        sheet.merge_cells(cells)
    sheet["A4"].number_format, sheet["B5"].number_format, sheet["B6"].number_format = "00", "00000000", r"0000\-0000"
    for title, student in (("3분반", "20260004"), ("작년", "20250001")):
        workbook.create_sheet(title).append(["학번", "이름"])
        workbook[title].append([student, "가상넷"])
    workbook["작년"].sheet_state = "hidden"
    people, remarks = read(tmp_path, saved(workbook))
    assert [(person.id, person.name, person.section) for person in people] == [
        ("20260001", "가상하나", "01"),
        ("00123456", "가상둘", "01"),
        ("2026-0003", "가상셋", "2"),
        ("20260004", "가상넷", "3분반"),
    ]
    assert remarks == ["sheet 안내 has no column headed 학번 or Student ID", "sheet 작년 is hidden"]


def workbook_with(cell="A2", value=20260001, old=b"", new=b""):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active[cell] = "학번", value
    with (
        zipfile.ZipFile(io.BytesIO(saved(workbook))) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: workbook_with(value=2026000100020003004), "sheet Sheet, row 2: Excel rounded"),
        (lambda: workbook_with(cell="XFD1048576"), "500,000 cells"),
        (lambda: workbook_with(old=b"<sheetData>", new=b"<sheetData>" + b" " * (21 << 20)), "20 MB unpacked"),
        (
            lambda: workbook_with(
                old=b"</sheetData>", new=b'</sheetData><mergeCells><mergeCell ref="B1:XFD1048576"/></mergeCells>'
            ),
            "500,000 cells",
        ),
        (lambda: workbook_with()[:900], "is damaged"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), r"old \.xls workbook.*save it as \.xlsx"),
        (lambda: b"<html><body><table><tr><td>ID</td></tr></table>", "web page"),
        (lambda: bytes(11 << 20), "10 MB"),
    ],
)
def test_a_workbook_that_is_old_damaged_or_too_large_is_refused(tmp_path, make, cause):
    with pytest.raises(GradingError, match=cause):
        read(tmp_path, make())


@pytest.mark.parametrize("columns", [{"last_name": "가상", "first_name": "하나"}, {"last_name": "가상하나"}, {}])
def test_a_roster_that_nbgrader_imported_is_one_before_and_after_grading(tmp_path, columns):
    course = Course.open(make_course(tmp_path))
    with open_gradebook(course) as book:
        enrol(book, [Person("20260009", "가상아홉"), Person("20260008")], from_roster=False)
        assert not has_roster(book)
        book.update_or_create_student("20260001", **columns)  # as `nbgrader db student import` does
        assert has_roster(book)
        follow_source(book, Assignment(course, NAME))
        assert has_roster(book)
