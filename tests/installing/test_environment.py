"""start.py's install, with its commands replaced by a log. tests/test_installed.py runs the real ones."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import start
from haru_lib.installing import environment, packages
from haru_lib.installing.environment import Environment
from haru_lib.installing.kit import NOTE, Kit, pins_digest
from haru_lib.installing.pins import read_pins
from haru_lib.installing.platforms import this_platform, this_python
from haru_lib.installing.steps import InstallFailed, Steps, advice

ROOT = Path(__file__).parents[2]
PINS = "uv==1.0\na==1.2\n\n# A driver (on demand: postgres)\nb[c]==0.3; os_name == 'nt'  # >=0.1\n\n-e .\n"


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """The commands so far, as text. `ran.failure` is raised by the next that installs the pins."""
    (tmp_path / "requirements.txt").write_text(PINS, encoding="utf-8")
    (tmp_path / "haru_lib" / "installing").mkdir(parents=True)

    class Log(list):
        failure = None
        has_pip = True

    def run(self, command, settings=None):
        log.append(" ".join(map(str, command[2:])))
        (tmp_path / ".venv").mkdir(exist_ok=True)
        if log.failure and "a==" in log[-1]:
            failure, log.failure = log.failure, None
            raise failure

    log = Log()
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(Steps, "run", run)
    monkeypatch.setattr(Environment, "_runs", lambda self, code: self.folder.exists())
    monkeypatch.setattr(packages, "index_of", lambda python: {})
    monkeypatch.setattr(environment, "index_of", lambda python: {})
    monkeypatch.setattr(environment, "base_lends_its_pip", lambda: log.has_pip)
    monkeypatch.setattr(environment, "pip_for", lambda python: [python, "-m", "pip"])
    return log


def programs(ran):
    found = [command.split()[0] for command in ran]
    ran.clear()
    return found


def test_it_installs_only_when_missing_stale_or_moved(ran, tmp_path, capsys):
    start.own_python([])
    start.own_python([])
    assert programs(ran) == ["venv", "pip", "uv", "uv"]
    assert capsys.readouterr().out == "필요한 패키지를 설치합니다... 끝났습니다.\n"
    assert not (tmp_path / "install.log").exists()
    (tmp_path / "requirements.txt").write_text(PINS.replace("1.2", "1.3"), encoding="utf-8")
    start.own_python([])
    assert programs(ran) == ["pip", "uv", "uv"]
    stamp = tmp_path / ".venv" / "haru-install.json"
    stamp.write_text(json.dumps({**json.loads(stamp.read_bytes()), "folder": "elsewhere"}), encoding="utf-8")
    start.own_python([])
    assert programs(ran) == ["venv", "pip", "uv", "uv"]


@pytest.mark.parametrize("has_pip", [True, False])
def test_a_python_without_pip_gets_one_from_venv(ran, has_pip):
    ran.has_pip = has_pip
    start.own_python([])
    assert ("--without-pip" in ran[0]) == has_pip


def test_a_part_comes_with_the_first_command_that_needs_it_and_is_kept_up_to_date(ran, tmp_path):
    start.own_python(["serve"])
    assert "b[c]" not in str(ran)
    ran.clear()
    start.own_python(["serve", "--store", "postgresql://localhost/haru"])
    assert "b[c]==0.3; os_name == 'nt'" in ran[1]
    (tmp_path / "requirements.txt").write_text(PINS.replace("0.3", "0.4"), encoding="utf-8")
    start.own_python([])
    assert "b[c]==0.4" in ran[-2]


def test_a_part_that_cannot_be_had_leaves_the_lessons_working(ran):
    start.own_python([])
    ran.failure = InstallFailed("인터넷")
    with pytest.raises(SystemExit, match="인터넷"):
        start.own_python(["serve", "--store=postgresql://localhost/haru"])
    ran.clear()
    start.own_python([])
    assert ran == []


@pytest.mark.parametrize(("failure", "said"), [(InstallFailed("까닭"), "까닭"), (KeyboardInterrupt, "이어서 설치")])
def test_a_failed_or_interrupted_install_resumes(ran, capsys, failure, said):
    ran.failure = failure
    with pytest.raises(SystemExit, match=said):
        start.main([])
    start.own_python([])
    assert programs(ran) == ["venv", "pip", "uv", "pip", "uv", "uv"]
    assert "지난번 설치를 이어서" in capsys.readouterr().out


def test_an_old_python_gets_advice(ran, monkeypatch):
    monkeypatch.setattr(start, "OLDEST_PYTHON", (99, 0))
    with pytest.raises(SystemExit, match="python.org"):
        start.main([])
    assert ran == []


def test_start_alone_out_of_the_zip_gets_advice(ran, tmp_path):
    (tmp_path / "haru_lib" / "installing").rmdir()
    with pytest.raises(SystemExit, match="모두 푼 다음"):
        start.main([])


@pytest.mark.parametrize(
    ("change", "said"),
    [({}, None), ({"platform": "another"}, "another"), ({"pythons": ["3.5"]}, "3.5용"), ({"pins": "old"}, "예전")],
)
def test_a_bundles_wheels_are_used_where_they_fit(ran, tmp_path, capsys, change, said):
    (tmp_path / NOTE).parent.mkdir(parents=True)
    kit = Kit(this_platform(), [this_python()], pins_digest(tmp_path))
    (tmp_path / NOTE).write_bytes(kit._replace(**change).to_bytes())
    start.own_python([])
    assert ["--no-index" in command for command in ran[1:]] == [said is None] * 3
    assert said is None or said in capsys.readouterr().out


@pytest.mark.slow
def test_a_failure_shows_its_cause_and_leaves_the_rest_to_the_log(tmp_path, capfd):
    steps = Steps("설치", tmp_path / "install.log")
    steps.run([sys.executable, "-c", "print('Retrying (1), and then it worked')"])
    with pytest.raises(InstallFailed, match=r"(?s)\.venv 폴더를 지우고.*install\.log"):
        steps.run([sys.executable, "-c", "raise SystemExit('something new')"])
    assert "something new" in (tmp_path / "install.log").read_text(encoding="utf-8")
    assert capfd.readouterr() == ("설치\n", "")


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("error: Failed to fetch: `.../simple/anyio/`\n  Caused by: dns error", "인터넷"),
        ("WARNING: Retrying (Retry(total=1)) after connection broken by 'NewConnectionError(...)'", "인터넷"),
        ("Failed to fetch\n  Caused by: invalid peer certificate: UnknownIssuer", "인증서"),
        ("Failed to download `pandas`\n No space left on device (os error 28)", "디스크"),
        ("디스크 공간이 부족합니다. (os error 112)", "디스크"),
        ("액세스가 거부되었습니다. (os error 5)", "다른 프로그램"),
        ("Because numpy==2.4.6 has no usable wheels and you require numpy==2.4.6", "맞는 패키지가 없습니다"),
        ("Because anyio was not found in the provided package locations", "압축 파일"),
        ("The virtual environment was not created successfully because ensurepip is not\navailable.", "python3-venv"),
    ],
)
def test_advice_names_the_cause(printed, cause):
    assert cause in advice(printed)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_pins_give_parts_and_ranges(tmp_path, encoding, newline):
    (tmp_path / "requirements.txt").write_text(PINS, encoding=encoding, newline=newline)
    (tmp_path / "requirements-more.txt").write_text("# Why\nd==2  # a remark\n", encoding="utf-8")
    assert {part: [pin.ranged() for pin in pins] for part, pins in read_pins(tmp_path).items()} == {
        "": ["uv>=1.0,<2", "a>=1.2,<2"],
        "postgres": ["b[c]>=0.1; os_name == 'nt'"],
        "more": ["d>=2,<3"],
    }


def test_a_student_gets_no_tool_for_tests_and_nothing_optional():
    pins = read_pins(ROOT)
    names = {pin.name for pin in pins[""]}
    assert "jupyterlab" in names and not names & {"pytest", "mypy", "playwright", "psycopg", "dask"}
    assert [pin.ranged() for pin in pins[""] if "==" in pin.accepts] == ["nbgrader==0.9.6"]
    assert start.DEMANDS.keys() <= pins.keys()


@pytest.mark.slow
def test_installing_needs_no_package():
    code = "import sys; sys.path.insert(0, '.'); import haru_lib.installing.environment"
    assert subprocess.run([sys.executable, "-I", "-S", "-c", code], cwd=ROOT).returncode == 0
