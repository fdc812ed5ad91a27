"""A student unzips a newer bundle, over their folder or beside it."""

import shutil
import tarfile
import unicodedata

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

import start
from haru_lib.grading.updating import cells, record
from haru_lib.grading.updating.folder import Update
from tests.grading.handing import LESSON, SOURCE, WORK, edit, hand_out, small_course, texts, write
from tests.grading.sample import NAME, REPO, haru

ANSWER, NOTE, FIXED = "def double(x):\n    return x + x", "내 메모", "## 더하기\n\n고친 설명"


@pytest.fixture(scope="module")
def first_week(tmp_path_factory):
    """The student has worked in week one's bundle, and the instructor has corrected it in week two's."""
    place = tmp_path_factory.mktemp("weeks")
    root = small_course(place / "course")
    write(root / "source" / NAME / "도우미.py", "one")
    folder = hand_out(root, place / "home" / "haru-students")
    assert haru(folder, "update") == 0
    edit(folder / WORK, add=[new_code_cell("scratch = 1")], double=ANSWER)
    edit(folder / LESSON, add=[new_markdown_cell(NOTE)])
    edit(root / LESSON, text=FIXED)
    edit(root / SOURCE, **{"total-text": "## 문제 2. 고친 문제"})
    write(root / "source" / NAME / "도우미.py", "two")
    hand_out(root, place / "new")
    return place


@pytest.fixture
def folder(first_week, tmp_path):
    return copy_bundle(first_week / "home" / "haru-students", tmp_path / "haru-students")


@pytest.fixture
def unzip(first_week):
    return lambda place: copy_bundle(first_week / "new", place)


def copy_bundle(origin, place):
    """Without the library's files, for speed."""
    shutil.copytree(origin, place, dirs_exist_ok=True, ignore=shutil.ignore_patterns("haru_lib"))
    write(place / "haru" / "haru_lib" / "cli.py", "")
    return place / "haru"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def is_updated(folder):
    lesson, work = set(texts(folder / LESSON)), set(texts(folder / WORK))
    return {FIXED, NOTE} <= lesson and {ANSWER, "scratch = 1", "## 문제 2. 고친 문제"} <= work


def test_over_the_old_folder(folder, unzip, capsys):
    before = (folder / WORK).read_bytes()
    unzip(folder.parent)
    assert haru(folder, "update") == 0
    assert is_updated(folder) and len(texts(folder / LESSON)) == 4
    assert (folder / "work" / NAME / "도우미.py").read_bytes() == b"two"
    (backup,) = folder.glob("backup/*")
    assert (backup / WORK).read_bytes() == before
    said = capsys.readouterr().out
    assert "바뀐 곳: 「문제 2. 고친 문제」" in said and "[확인]" not in said
    assert (folder / "업데이트 내용.txt").read_text(encoding="utf-8") in said

    after = contents(folder)
    assert Update(folder).run().lines == []
    assert contents(folder) == after

    (folder / WORK).write_bytes(before)  # JupyterLab had it open, and saves it again
    Update(folder).run()
    assert is_updated(folder) and (backup / WORK).read_bytes() == before


@pytest.mark.parametrize("place", ["haru-students (1)", "haru-students/haru"])
def test_beside_or_inside_the_old_folder(folder, unzip, tmp_path, monkeypatch, place):
    write(folder / ".env", "HARU_MODE=offline")
    write(folder / "메모.txt", NOTE)
    before = contents(folder)
    new = unzip(tmp_path / place)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda question: "")
    assert haru(new, "update") == 0
    assert is_updated(new) and (new / ".env").is_file() and (new / "메모.txt").is_file()
    assert not (new / "haru").exists()
    assert before.items() <= contents(folder).items()


def test_nothing_is_taken_unasked_and_work_in_both_folders_is_kept(folder, unzip, tmp_path, capsys):
    new = unzip(tmp_path / "week 2")
    assert haru(new, "update") == 0
    assert f'update "{folder}"' in capsys.readouterr().out and ANSWER not in texts(new / WORK)
    edit(new / WORK, last="last = max")
    (new / LESSON).write_bytes((new / LESSON).read_bytes() + b"\n")  # opened and saved, but not typed in
    assert haru(new, "update", folder.parent) == 0
    assert "last = max" in texts(new / WORK) and {NOTE, FIXED} <= set(texts(new / LESSON))
    assert ANSWER in texts(next(new.glob(f"backup/*/earlier/{WORK}")))
    assert "두 폴더에서 모두 고쳤습니다" in capsys.readouterr().out
    assert haru(new, "update", tmp_path / "nowhere") == 1


def test_what_cannot_be_merged_is_kept_and_named(folder, unzip):
    write(folder / WORK, "{ cut short")
    helper = folder / "work" / NAME / unicodedata.normalize("NFD", "도우미.py")
    (folder / "work" / NAME / "도우미.py").unlink()
    write(helper, "mine")
    unzip(folder.parent)
    said = "\n".join(Update(folder).run().lines)
    assert (folder / WORK).read_bytes() == b"{ cut short" and "읽을 수 없어서" in said
    assert [path.read_bytes() for path in helper.parent.glob("*.py")] == [b"two"]
    assert next(folder.glob(f"backup/*/work/{NAME}/*.py")).read_bytes() == b"mine" and "[확인]" in said


def test_answers_typed_into_release_are_no_correction_and_outlive_the_next_bundle(folder, unzip):
    edit(folder / "release" / NAME / f"{NAME}.ipynb", last="last = max")
    assert "원본이 고쳐져" in Update(folder).run().lines[0]
    assert "last = max" not in texts(folder / WORK)
    unzip(folder.parent)
    Update(folder).run()
    assert is_updated(folder) and "last = max" in texts(next(folder.glob("backup/release_*/*")))


def test_a_damaged_record_loses_nothing_and_a_newer_one_is_refused(folder, unzip, capsys):
    unzip(folder.parent)
    write(folder / record.RECORD, '{"version": 2}')
    assert haru(folder, "update") == 1 and "더 새로운" in capsys.readouterr().err
    write(folder / record.RECORD, "{")
    assert haru(folder, "update") == 0 and is_updated(folder)


def test_start_sets_aside_the_modules_of_an_earlier_bundle(folder, monkeypatch):
    write(folder / "haru_lib" / "commands" / "student.py", "old")
    monkeypatch.setattr(start, "ROOT", folder)
    start.set_old_modules_aside()
    assert [path.name for path in folder.glob("haru_lib/**/*.py")] == ["cli.py"]
    assert (folder / ".haru" / "haru_lib" / "commands" / "student.py").read_bytes() == b"old"


def test_a_folder_of_the_first_release_gets_todays_notebooks_with_its_work(tmp_path):
    with tarfile.open(REPO / "tests" / "released" / "6f2ac6a" / "course.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 added filters
        archive.extractall(tmp_path)
    folder = tmp_path / "haru"
    shutil.copytree(tmp_path / "course" / "course", folder / "course")
    shutil.copytree(tmp_path / "course" / "release", folder / "work")
    old = [cells.read_notebook(path.read_bytes()) for path in folder.rglob("*.ipynb")]
    assert set().union(*map(cells.fingerprints, old)) == record._before_records()
    work, lesson = folder / "work" / "ps04_trim" / "ps04_trim.ipynb", folder / "course" / "04_trim.ipynb"
    edit(work, predict_cut="cut_results = {}")
    edit(lesson, add=[new_markdown_cell(NOTE)])

    shutil.copytree(REPO / "release", folder / "release")
    shutil.copytree(REPO / "course", folder / "release" / ".lessons")
    update = Update(folder).run()
    for original, name in update.originals():
        if name.endswith(".ipynb"):
            mine, todays = set(texts(folder / name)), set(texts(original))
            assert mine - todays == {work: {"cut_results = {}"}, lesson: {NOTE}}.get(folder / name, set())
            assert len(todays - mine) == (1 if folder / name == work else 0)
