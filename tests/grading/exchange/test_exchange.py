"""The exchange's steps, through the classes that nbgrader's commands and pages use."""

import contextlib
import logging
import shutil
import sys

import pytest
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory
from traitlets.config.loader import PyFileConfigLoader

from haru_lib.grading import GradingError
from haru_lib.grading.exchange import inbound
from haru_lib.grading.exchange.logins import Logins
from haru_lib.grading.exchange.page import PlainAssignmentList
from tests.grading.handing import EXAM, SOURCE, WORK, edit, hand_out, opens, small_course, texts, write
from tests.grading.sample import NAME, blank, haru, solved, submit

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="nbgrader's exchange does not run on Windows")


def step(folder, action, name=NAME, **settings):
    config = PyFileConfigLoader("nbgrader_config.py", path=str(folder)).load_config()
    directory = CourseDirectory(config=config, assignment_id=name)
    parts = {"coursedir": directory, "authenticator": Authenticator(), "log": logging.getLogger("exchange")}
    return getattr(ExchangeFactory(config=config), action)(config=config, **parts, **settings).start()


def status(folder, name=NAME):
    return step(folder, "List", name)[0]["status"]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    (tmp_path / "exchange").mkdir()
    root = small_course(tmp_path / "course", f"c.Exchange.root = {str(tmp_path / 'exchange')!r}")
    opens(root, 2199)
    step(root, "ReleaseAssignment")
    return root


@pytest.fixture
def folder(root, tmp_path):
    folder = hand_out(root, tmp_path / "student")
    assert haru(folder, "update") == 0
    return folder


@pytest.fixture
def hand_in(root, tmp_path, monkeypatch):
    """`hand_in(login)` leaves in inbound/ what Submit would, as that account. The roster has two students."""
    write(root / "class.csv", "학번,성명\n20260001,학생일\n20260002,학생이")
    write(root / "logins.csv", "학번,성명,계정\n20260001,학생일,sky\n20260002,학생이,")
    assert haru(root, "roster", "class.csv") == 0
    owners = {}
    monkeypatch.setattr(inbound, "find_owner", owners.__getitem__)

    def leave(login, claimed=None, time="2199-03-01 10:00:00.000000 UTC"):
        place = tmp_path / "exchange" / "haru" / "inbound" / f"{claimed or login}+{NAME}+{time}+x{len(owners)}"
        write(place / f"{NAME}.ipynb", f"by {login} at {time}")
        write(place / "timestamp.txt", "2000-01-01 00:00:00 UTC")
        owners[place] = login
        return place

    return leave


def test_an_assignment_enters_the_exchange_when_it_opens_and_brings_what_the_bundle_lacks(root, folder, capsys):
    with pytest.raises(ExchangeError, match="held back until 2199"):
        step(root, "ReleaseAssignment", EXAM)
    opens(root, 2020)
    step(root, "ReleaseAssignment", EXAM)
    needed = [f"work/{EXAM}/{EXAM}.ipynb", f"release/{EXAM}/{EXAM}.ipynb", f"data/cassettes/{EXAM}.json"]
    needed = [folder / name for name in [*needed, "haru_lib/chapters/ch09_other_sdks/checks.py"]]
    assert status(folder, EXAM) == "released" and not any(path.exists() for path in needed)
    step(folder, "FetchAssignment", EXAM)
    assert status(folder, EXAM) == "fetched" and all(path.exists() for path in needed)
    assert not (folder / EXAM).exists()

    opens(root, 2199)
    assert haru(root, "release") == 0
    assert f"nbgrader list {EXAM} --remove" in capsys.readouterr().out


def test_a_correction_is_fetched_into_the_one_copy_and_an_older_version_is_not(root, folder):
    edit(folder / WORK, last="last = max")
    edit(root / SOURCE, title="# 둘째 판")
    hand_out(root, folder.parent)
    assert status(folder) == "fetched"
    edit(root / SOURCE, title="# 셋째 판")
    assert haru(root, "release") == 0
    step(root, "ReleaseAssignment", force=True)
    assert status(folder) == "released"
    step(folder, "FetchAssignment")
    assert status(folder) == "fetched" and {"# 셋째 판", "last = max"} <= set(texts(folder / WORK))


def test_blank_or_broken_work_takes_a_second_press_and_the_page_says_why(root, folder, tmp_path):
    page = PlainAssignmentList()
    page.root_dir = str(folder)
    with contextlib.chdir(folder):
        assert page.submit_assignment("haru", NAME)["value"].startswith("제출하지 않았습니다. 답 셀이 모두")
        assert list(tmp_path.glob("exchange/haru/inbound/*")) == []
        assert page.submit_assignment("haru", NAME)["success"]
        edit(folder / WORK, last="last = max")
        assert page.submit_assignment("haru", NAME)["success"]
        write(folder / WORK, "{")
        assert "읽을 수 없습니다" in page.submit_assignment("haru", NAME)["value"]
        shutil.rmtree(tmp_path / "exchange")
        assert "Assignment List를 쓸 수 없습니다" in page.list_courses()["value"]


def test_collect_names_students_as_the_roster_does_and_reports_the_rest(root, hand_in):
    hand_in("sky", time="2199-02-01 10:00:00.000000 UTC")
    (hand_in("sky") / "taken.ipynb").symlink_to(root / SOURCE)
    hand_in("stranger")
    hand_in("sky", claimed="20260002")
    hand_in("20260002", time="soon")
    with pytest.raises(ExchangeError) as refusal:
        step(root, "Collect")
    for reason in ("(3)", "stranger is nobody's", "named for 20260002, but sky handed it in", "begin with the year"):
        assert reason in str(refusal.value)
    found = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.glob("submitted/*/*/[!.]*")}
    assert found == {
        f"submitted/20260001/{NAME}/{NAME}.ipynb": b"by sky at 2199-03-01 10:00:00.000000 UTC",
        f"submitted/20260001/{NAME}/timestamp.txt": b"2199-03-01 10:00:00.000000 UTC",
    }


def test_collect_keeps_what_it_replaces_and_doubts_an_early_date(root, hand_in, caplog):
    from_the_lms = submit(root, "20260002", b"from the LMS")
    hand_in("20260002", time="2020-03-01 10:00:00.000000 UTC")
    step(root, "Collect")
    assert from_the_lms.read_bytes() == b"from the LMS" and "--update" in caplog.text
    step(root, "Collect", update=True)
    assert from_the_lms.read_bytes().startswith(b"by 20260002")
    assert [path.read_bytes() for path in from_the_lms.parent.glob(".earlier/*/*.ipynb")] == [b"from the LMS"]
    assert "dated 2020-03-01 10:00 UTC, but its files last changed" in caplog.text


@pytest.mark.parametrize(("rule", "day"), [("first", 1), ("last on time", 2), ("last", 3)])
def test_the_terms_rule_says_which_attempt_counts_and_a_blank_never_does(root, hand_in, rule, day):
    rules = f'[submissions]\ncounts = "{rule}"\n[assignments.{NAME}]\ndue = 2199-03-02T23:59:00'
    write(root / "term.toml", f'version = 1\ntimezone = "Asia/Seoul"\n{rules}')
    for number, work in enumerate([solved(), solved(last="last = max"), solved(last="last = min"), blank()], 1):
        place = hand_in("sky", time=f"2199-03-0{number} 10:00:00.000000 UTC")
        write(place / f"{NAME}.ipynb", work)
        write(place / "submission_secret.txt", f"secret {number}")
    for _ in range(2):
        step(root, "Collect", update=True)
    submitted = root / "submitted" / "20260001" / NAME
    assert (submitted / "timestamp.txt").read_bytes().startswith(b"2199-03-0%d" % day)
    assert (submitted / "submission_secret.txt").read_bytes() == b"secret %d" % day
    assert len(list(submitted.glob(".earlier/*"))) == 3


def test_feedback_goes_only_where_a_secret_leads(root, folder, tmp_path, caplog):
    edit(folder / WORK, last="last = max")
    (folder / WORK).rename((folder / WORK).with_name("내 답.ipynb"))
    step(folder, "Submit")
    step(root, "Collect")
    (mine,) = root.glob("submitted/*/*")
    shutil.copytree(mine, root / "feedback" / mine.parent.name / NAME, ignore=shutil.ignore_patterns("*.ipynb"))
    submit(root, "20260002", blank())
    for student in (mine.parent.name, "20260002", "20260003"):
        write(root / "feedback" / student / NAME / f"{NAME}.html", f"for {student}")
    write(root / "feedback" / "20260003" / NAME / "submission_secret.txt", "")
    step(root, "ReleaseFeedback")
    step(folder, "FetchFeedback")
    expected = {f"for {mine.parent.name}".encode()}
    assert {path.read_bytes() for path in tmp_path.glob("exchange/haru/feedback/*")} == expected
    assert {path.read_bytes() for path in folder.glob(f"work/{NAME}/feedback/*/*")} == expected
    assert "from feedback/: 20260002, 20260003" in caplog.text


def test_a_login_is_an_id_by_the_pattern_or_without_any_roster(tmp_path):
    assert Logins(tmp_path, ["20260001"], "s{id}").student("s20260001") == "20260001"
    assert Logins(tmp_path, []).student("sky") == "sky"
    with pytest.raises(GradingError, match="nobody's"):
        Logins(tmp_path, ["20260001"]).student("s20260001")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("학번,login\n1,sky\n2,sky", "line 3: sky is the login of both"),
        ("학번,login\n../1,sky", "cannot be an id"),
        ("학번,login\n9,sky", "on no roster"),
        ("학번,이메일\n1,sky@example.invalid", "login or 계정"),
        ('학번,login\n1,"sky', "unexpected end"),
    ],
)
def test_a_slip_in_the_logins_is_refused(tmp_path, text, cause):
    write(tmp_path / "logins.csv", text)
    with pytest.raises(GradingError, match=cause):
        Logins(tmp_path, ["1", "2"]).student("sky")
