import io
import unicodedata
import zipfile

import nbformat
import pytest

from haru_lib.grading.assignment.versions import notebook_bytes, student_version
from haru_lib.grading.collecting.owners import Owners, Unplaced
from haru_lib.grading.collecting.roster import Person
from tests.grading.sample import NAME, blank, exported, feedback, haru, make_course, solved, source_notebook

RIGHT, BLANK = notebook_bytes(solved()), notebook_bytes(blank())
WRONG = notebook_bytes(solved(last="def last(xs):\n    return xs[0]"))
PEOPLE = [
    Person("20260001", "가상하나", lms_id="71"),
    Person("20260002", "가상둘"),
    Person("20260003", "가상동명"),
    Person("20260004", "가상동명"),
    Person("x5", "Student", "Synthetic"),
]


@pytest.mark.parametrize(
    ("path", "student"),
    [
        ("가상둘_901_assignsubmission_file_/a.ipynb", "20260002"),
        ("가상둘_901_assignsubmission_file_a.ipynb", "20260002"),
        ("둘 가상_901_assignsubmission_file/a.ipynb", "20260002"),
        ("가상둘_901_assignsubmission_file_/20260001_가상하나.ipynb", "20260002"),  # the LMS knows who uploaded it
        ("가상동명(20260004)_902_assignsubmission_file_/a.ipynb", "20260004"),
        ("가상동명_902_assignsubmission_file_/20260003.ipynb", "20260003"),
        ("Synthetic Student_903_assignsubmission_file_/a.ipynb", "x5"),
        ("anyone_71_5001_a.ipynb", "20260001"),
        ("studentsynthetic_LATE_75_5002_a-1.ipynb", "x5"),
        ("1분반/20260003_가상동명.ipynb", "20260003"),
        ("가상동명_20260003_20261001_과제.ipynb", "20260003"),
        ("가상둘20260002/a.ipynb", "20260002"),
        ("과제 가상둘.ipynb", "20260002"),
    ],
)
def test_the_owner_of_a_file(path, student):
    assert Owners(PEOPLE, closed=True).find(path).id == student


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("가상동명_902_assignsubmission_file_/a.ipynb", "several students have this name"),
        ("20260001_가상둘.ipynb", "different students"),
        ("20269999_가상둘.ipynb", "20269999 is not on the roster; is it 20260002"),
        ("가상둘리.ipynb", "no id or name"),
    ],
)
def test_a_doubtful_owner_is_never_guessed(path, cause):
    with pytest.raises(Unplaced, match=cause):
        Owners(PEOPLE, closed=True).find(path)


def test_without_a_roster_the_name_of_the_file_gives_the_student():
    owners = Owners([Person("20260002", "가상둘")], closed=False)
    assert owners.find("20260009_가상둘.ipynb") == Person("20260009", "가상둘")
    assert owners.find("가상셋_901_assignsubmission_file_/a.ipynb") == Person("가상셋_901", "가상셋")


class Cp949Info(zipfile.ZipInfo):
    """As Korean Windows writes a name: in CP949, without the UTF-8 flag."""

    def _encodeFilenameFlags(self):
        return self.filename.encode("cp949"), self.flag_bits


def make_zip(target, files, kind=zipfile.ZipInfo):
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in files.items():
            data, day = data if isinstance(data, tuple) else (data, 1)
            archive.writestr(kind(name, (2026, 9, day, 9, 0, 0)), data)
    return target


def placed(root):
    files = (path for path in (root / "submitted").glob("*/*/[!.]*"))
    return {path.relative_to(root / "submitted").as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def root(tmp_path):
    return make_course(tmp_path / "course")


@pytest.mark.slow
def test_the_whole_cycle_from_an_lms_zip_to_feedback_and_csv(root, capsys):
    names = ["가상하나", "가상둘", "가상셋", "가상넷", '=HYPERLINK("x")']
    rows = "".join(f'2026000{n},"{name.replace(chr(34), chr(34) * 2)}"\r\n' for n, name in enumerate(names, 1))
    (root / "명단.csv").write_bytes(f"학번,이름\r\n{rows}".encode("cp949"))
    files = {
        "가상하나_11_assignsubmission_file_/과제 최종.ipynb": RIGHT,
        "가상둘_12_assignsubmission_file_/과제.zip": make_zip(io.BytesIO(), {"a/b.ipynb": WRONG}).getvalue(),
        "가상셋_13_assignsubmission_file_/과제.ipynb": RIGHT[:500],
        "낯선이_14_assignsubmission_file_/과제.ipynb": RIGHT,
        "__MACOSX/가상넷_15_assignsubmission_file_/._과제.ipynb": b"",
    }
    assert haru(root, "roster", "명단.csv") == 0
    assert haru(root, "collect", make_zip(root / "lms.zip", files, Cp949Info)) == 1
    said = capsys.readouterr().out
    assert f"3 placed in {NAME}, 0 unchanged, 1 not placed" in said
    assert "낯선이_14_assignsubmission_file_/과제.ipynb: no id or name" in said
    assert haru(root, "grade") == 0

    assert [(row["score"], row["status"], row["name"]) for row in exported(root).values()] == [
        ("10", "repaired", "가상하나"),
        ("5", "repaired", "가상둘"),
        ("", "unreadable", "가상셋"),
        ("", "missing", "가상넷"),
        ("", "missing", '\'=HYPERLINK("x")'),
    ]
    assert (root / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfassignment,student_id,score,max_score,status,")

    page = feedback(root, "20260002")
    assert "값이 다릅니다." in page
    assert "비공개 검사" in page
    assert not any(hidden in page for hidden in ("9753", "4321", "7077", "HIDDEN", "return xs[-1]"))
    with zipfile.ZipFile(root / "feedback" / f"{NAME}.zip") as archive:
        assert archive.read(f"가상둘_12_assignsubmission_file_/{NAME}_feedback.html").decode() == page

    report = (root / "report.html").read_text(encoding="utf-8")
    for fact in ("2 of 5", "<b>7.5</b>", "1 (50%)", "값이 다릅니다.", "cut short", "20260004 가상넷"):
        assert fact in report
    assert not any(outside in page + report for outside in ("<script", "<link", "src=", "://"))


def test_the_latest_of_several_is_kept_but_never_a_blank(root):
    files = {
        "20260001_가상하나_1.ipynb": (WRONG, 1),
        "20260001_가상하나_2.ipynb": (RIGHT, 2),
        "20260002_가상둘.ipynb": (RIGHT, 1),
        "20260002_가상둘 (1).ipynb": (BLANK, 2),
        "synthetic_73_5002_a-1.ipynb": RIGHT,
        "synthetic_73_5001_a.ipynb": WRONG,
        "20260004_가상넷/a.ipynb": RIGHT,  # no telling which is later, so grading will flag them
        "20260004_가상넷/b.ipynb": WRONG,
    }
    assert haru(root, "collect", make_zip(root / "lms.zip", files)) == 0
    assert placed(root) == {
        f"20260001/{NAME}/20260001_가상하나_2.ipynb": RIGHT,
        f"20260002/{NAME}/20260002_가상둘.ipynb": RIGHT,
        f"synthetic_73/{NAME}/a-1.ipynb": RIGHT,
        f"20260004/{NAME}/a.ipynb": RIGHT,
        f"20260004/{NAME}/b.ipynb": WRONG,
    }


def test_collecting_again_loses_nothing(root, capsys):
    name = "20260001_가상하나.ipynb"
    first, second = make_zip(root / "1.zip", {name: (WRONG, 1)}), make_zip(root / "2.zip", {name: (RIGHT, 2)})
    assert [haru(root, "collect", path) for path in (first, first, second, first)] == [0, 0, 0, 1]
    said = capsys.readouterr().out
    assert "1 unchanged" in said
    assert "holds newer work" in said
    assert list(placed(root).values()) == [RIGHT]
    assert [path.read_bytes() for path in root.glob("submitted/*/*/.earlier/*/[!.]*")] == [WRONG]


def test_a_folder_with_two_assignments_is_sorted_by_content(root, tmp_path):
    other = source_notebook()
    other.cells[0].source = "# 과제 2"
    (root / "source/ps02_other").mkdir()
    nbformat.write(other, root / "source/ps02_other/ps02_other.ipynb")
    (download := tmp_path / "download").mkdir()
    (download / unicodedata.normalize("NFD", "20260001_가상하나_ps02.ipynb")).write_bytes(RIGHT)
    (download / "20260001_가상하나.ipynb").write_bytes(notebook_bytes(student_version(other)))
    assert haru(root, "collect", download) == 0
    assert set(placed(root)) == {
        f"20260001/{NAME}/20260001_가상하나_ps02.ipynb",
        "20260001/ps02_other/20260001_가상하나.ipynb",
    }


def test_nothing_is_written_outside_submitted(root, tmp_path):
    names = [
        "../../20260001_가상하나.ipynb",
        f"{tmp_path}/20260002_가상둘.ipynb",
        "..\\..\\20260003_가상셋\\..\\con.ipynb",
    ]
    names.append("../_7_assignsubmission_file_/20260004.ipynb")
    archive = make_zip(root / "lms.zip", dict.fromkeys(names, RIGHT))
    before = set(tmp_path.rglob("*"))
    assert haru(root, "collect", archive) == 0
    assert len(placed(root)) == 4
    assert {path.name for path in set(tmp_path.rglob("*")) - before if not path.is_relative_to(root / "submitted")} == {
        "gradebook.db"
    }


def test_oversized_and_damaged_downloads_are_refused_by_name(root, capsys):
    with zipfile.ZipFile(root / "big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("20260001_가상하나.ipynb", bytes(101 << 20))
    assert haru(root, "collect", "big.zip") == 1
    assert "101 MB is over the limit of 100 MB" in capsys.readouterr().out
    (root / "cut.zip").write_bytes((root / "big.zip").read_bytes()[:100])
    assert haru(root, "collect", "cut.zip") == 1
    assert "cut.zip is not a zip" in capsys.readouterr().err
    assert not (root / "submitted").exists()
