"""An assignment that is held back, and what is about students, is in no bundle."""

import shutil
import subprocess
import sys

import pytest

from haru_lib.cli import main
from haru_lib.grading.handing_out.needs import needs
from tests.grading.handing import EXAM, bundled, opens, small_course, write
from tests.grading.sample import NAME, REPO, haru

CHAPTER = "haru_lib/chapters/ch09_other_sdks"


@pytest.fixture
def root(tmp_path):
    return small_course(tmp_path / "course", "c.CourseDirectory.db_url = 'sqlite:///PRIVATE-MARK.db'")


def has_the_exam(files):
    return any(EXAM in name or b"EXAM-MARK" in data for name, data in files.items())


def test_opens_decides(root, capsys):
    opens(root, 2199)
    files = bundled(root)
    assert f"{EXAM}: held back until 2199-03-23 09:00 Asia/Seoul" in capsys.readouterr().out
    assert not has_the_exam(files) and "term.toml" not in files
    assert not any(b"PRIVATE-MARK" in data for data in files.values())
    assert {f"{CHAPTER}/checks.py", f"{CHAPTER}/conversions.py"}.isdisjoint(files)
    assert {f"{CHAPTER}/__init__.py", f"{CHAPTER}/messages.py", f"data/cassettes/{NAME}.json"} <= files.keys()

    shutil.rmtree(root / "release" / EXAM)
    opens(root, 2020)
    assert haru(root, "bundle") == 1
    assert haru(root, "release") == 0
    assert {f"release/{EXAM}/{EXAM}.ipynb", f"data/cassettes/{EXAM}.json", f"{CHAPTER}/checks.py"} <= bundled(
        root
    ).keys()


def test_a_folder_moved_out_of_release_stays_out_until_it_is_named(root, capsys):
    shutil.move(root / "release" / EXAM, root / "data" / "later" / EXAM)
    assert haru(root, "release") == haru(root, "release", "--check") == 0
    assert f"{EXAM}: held back until you run `haru release {EXAM}`" in capsys.readouterr().out
    assert not (root / "release" / EXAM).exists()
    assert not has_the_exam(bundled(root))
    assert haru(root, "release", EXAM) == 0
    assert "goes into the next bundle" in capsys.readouterr().out


def test_a_new_assignment_of_ones_own_is_released_once_and_can_then_be_held_back(root):
    shutil.copytree(root / "source" / EXAM, root / "source" / "quiz")
    assert haru(root, "release", "--check") == 1
    assert haru(root, "release") == 0 and (root / "release" / "quiz").is_dir()
    shutil.rmtree(root / "release" / "quiz")
    assert haru(root, "release") == 0 and not (root / "release" / "quiz").exists()


def test_a_slip_in_the_term_gives_no_bundle(root, capsys):
    write(root / "term.toml", f'version = 1\ntimezone = "Asia/Seoul"\n[assignments.{EXAM}]\nopen = 2199-03-23T09:00:00')
    assert haru(root, "bundle") == 1
    assert "open" in capsys.readouterr().err and not (root / "haru-students.zip").exists()


@pytest.mark.parametrize("name", ["data/term.toml", "course/report.html", "data/gradebook.db.1.bak", "data/logins.csv"])
def test_a_record_of_students_among_the_material_is_refused(root, capsys, name):
    write(root / name, "20260001")
    assert haru(root, "bundle") == 1
    assert "record of students" in capsys.readouterr().err


def test_a_bundle_is_not_written_where_the_next_would_take_it(root):
    assert haru(root, "bundle", "data/week1.zip") == 1


def test_checks_are_found_under_their_released_paths_too(tmp_path):
    write(tmp_path / "helper.py", "from haru_lib.checks import (\n    ps04,\n)")
    assert "haru_lib/chapters/ch04_trim/checks.py" in {
        path.as_posix() for path in needs(REPO, [tmp_path / "helper.py"])
    }


def test_init_again_keeps_a_hold_back(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    shutil.rmtree(tmp_path / "release" / "ps10_capstone")
    assert main(["init", str(tmp_path)]) == 0
    assert not (tmp_path / "release" / "ps10_capstone").exists()


@pytest.mark.slow
def test_a_folder_from_init_has_a_start_that_works(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    without_haru = [sys.executable, "-S", "start.py", "--help"]
    assert b"bundle" in subprocess.check_output(without_haru, cwd=tmp_path)
    assert not (tmp_path / ".venv").exists()
