"""Everything finds the same course folder, from anywhere inside it."""

import shutil
import zipfile

import pytest

from haru_lib.base import folder
from haru_lib.base.settings import setting
from haru_lib.model.settings import cassette_folder
from haru_lib.shop import load_shop
from tests.grading.sample import NAME, REPO, haru, make_course, read_csv, solved, submit


@pytest.mark.parametrize("sign", ["nbgrader_config.py", "course/00_a.ipynb", "source/a/a.ipynb", "data/cassettes/a"])
def test_the_nearest_course_wins(tmp_path, monkeypatch, sign):
    inner = make_course(tmp_path) / "next term"
    for path in (inner / sign, inner / "work" / "ps01" / "a.ipynb"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.chdir(inner / "work" / "ps01")
    assert folder.enclosing_course() == folder.course_root() == inner


def test_outside_a_course_lessons_use_the_checkout_and_grading_refuses(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (folder.enclosing_course(), folder.course_root(), folder.data_folder()) == (None, REPO, REPO / "data")
    assert haru(tmp_path, "export", "grades.csv") == 1
    assert "not a course folder" in capsys.readouterr().err


def test_data_cassettes_and_settings_come_from_a_course_without_lessons(tmp_path, monkeypatch):
    root = make_course(tmp_path / "demo")
    products = shutil.copytree(REPO / "data", root / "data") / "products.csv"
    products.write_bytes(products.read_bytes().replace(b",12900,", b",13579,"))
    (root / ".env").write_text("HARU_STORE=mine", encoding="utf-8")
    (tmp_path / ".env").write_text("HARU_WEB_SECRET=of another project", encoding="utf-8")
    monkeypatch.chdir(root / "source" / NAME)
    assert 13579 in set(load_shop().products["price"])
    assert cassette_folder() == root / "data" / "cassettes"
    assert (setting("HARU_STORE"), setting("HARU_WEB_SECRET")) == ("mine", None)


@pytest.mark.slow
def test_the_instructors_commands_from_a_subfolder(tmp_path):
    root = make_course(tmp_path, 'c.CourseDirectory.db_url = "sqlite:///marks.db"')
    here = root / "downloads"
    here.mkdir()
    (here / "class.csv").write_text("학번,이름\n20260001,가상학생\n", encoding="utf-8")
    submit(root, "20260001", solved()).rename(here / "20260001.ipynb")
    commands = ["release", "roster class.csv", "collect 20260001.ipynb", "grade", "export out.csv", "bundle out.zip"]
    assert [haru(here, *command.split()) for command in commands] == [0] * len(commands)
    assert [(row["name"], row["score"]) for row in read_csv(here / "out.csv")] == [("가상학생", "10")]
    assert f"haru/release/{NAME}/{NAME}.ipynb" in zipfile.ZipFile(here / "out.zip").namelist()
    assert (root / "marks.db").exists() and (root / "report.html").exists()
    assert {path.name for path in here.iterdir()} == {"class.csv", "20260001.ipynb", "out.csv", "out.zip"}


@pytest.mark.parametrize("place", [f"source/{NAME}", "release", "course", "data"])
def test_grades_are_never_written_where_students_would_get_them(tmp_path, capsys, place):
    here = make_course(tmp_path) / place
    here.mkdir(exist_ok=True)
    assert haru(here, "export", "grades.csv") == 1
    assert "goes to students" in capsys.readouterr().err and not (here / "grades.csv").exists()
