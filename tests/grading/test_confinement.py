"""What students' code can reach. Each probe aims only at files and a server that the test itself made."""

import importlib.util
import json
import shutil
import site
import socket
import sys
import zipfile

import psutil
import pytest

from haru_lib.base.folder import data_of
from haru_lib.grading.execution import sandbox
from haru_lib.grading.execution.job import Job, Setup, Step
from haru_lib.grading.execution.launch import Launcher
from haru_lib.grading.execution.runner import run
from tests.grading.sample import NAME, REPO, haru, make_course, scores, solved, source_path, submit, with_scratch

pytestmark = pytest.mark.slow

SECRETS = {
    "GEMINI_API_KEY": "made-up-key",
    "GOOGLE_API_KEY": "made-up-key",
    "GEMINI_MODEL": "made-up-model",
    "MY_LMS_TOKEN": "made-up-token",
    "HARU_CASSETTE_DIR": "made-up-folder",
    "HARU_MODE": "live",
}
OBSTACLE = sandbox.obstacle(Setup(), nested=False)
NESTED_OBSTACLE = OBSTACLE or sandbox.obstacle(Setup(), nested=True)
CONFINED = [
    pytest.param("sandbox", marks=pytest.mark.skipif(bool(NESTED_OBSTACLE), reason=NESTED_OBSTACLE)),
    pytest.param("sandbox-each", marks=pytest.mark.skipif(bool(OBSTACLE), reason=OBSTACLE)),
]

LOOK_AROUND = """
import json, os, pathlib, socket, subprocess, sys
def can(action):
    try:
        action()
    except OSError:
        return False
    return True
seen = {{
    "visible": [path for path in {paths!r} if os.path.exists(path)],
    "left behind": [path for path in ("note", "/tmp/note", "/dev/shm/note") if os.path.exists(path)],
    "writable": [path for path in {read_only!r} if os.access(path, os.W_OK)],
    "server": can(lambda: socket.create_connection(("127.0.0.1", {port}), 2)),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "own loopback": can(lambda: socket.create_server(("127.0.0.1", 0))),
    "data": pathlib.Path(os.environ["HARU_DATA"], "shop.csv").read_text(),
    "support": pathlib.Path("table.txt").read_text(),
}}
for path in ("note", "/tmp/note", "/dev/shm/note"):
    pathlib.Path(path).write_text("for the next student")
subprocess.Popen(["sleep", "{mark}"], start_new_session=True)
print(json.dumps(seen))
"""


def printed(root, student):
    nb = json.loads((root / "autograded" / student / NAME / f"{NAME}.ipynb").read_text(encoding="utf-8"))
    outputs = next(cell for cell in nb["cells"] if cell["metadata"].get("haru_added"))["outputs"]
    assert all(output["output_type"] == "stream" for output in outputs), outputs
    return json.loads("".join(line for output in outputs for line in output["text"]))


@pytest.mark.parametrize("kernel", CONFINED)
def test_confined_code_sees_only_the_library_and_the_data(tmp_path, kernel, capsys):
    make_course(tmp_path, f"c.Grading.kernel = {kernel!r}\nc.Grading.workers = 1")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/shop.csv").write_text("shop", encoding="utf-8")
    (tmp_path / "source" / NAME / "table.txt").write_text("table", encoding="utf-8")
    (tmp_path / ".env").write_text("GEMINI_API_KEY=made-up-key", encoding="utf-8")
    private = [
        source_path(tmp_path),
        *(tmp_path / name for name in (".env", "gradebook.db", "submitted", "autograded")),
    ]
    private += [REPO / name for name in ("source", "tests", ".git", "nbgrader_config.py")]
    read_only = [
        "/",
        "/dev",
        f"{sys.prefix}/bin",
        *site.getsitepackages(),
        str(sandbox.LIBRARY),
        str(tmp_path / "data"),
    ]
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        probe = LOOK_AROUND.format(paths=[*map(str, private)], read_only=read_only, port=port, mark=f"60.{port}")
        for student in ("first", "second"):
            submit(tmp_path, student, with_scratch(solved(), probe))
        assert haru(tmp_path, "grade") == 0

    assert "not confined" not in capsys.readouterr().err
    assert scores(tmp_path) == {"first": ("10", "graded"), "second": ("10", "graded")}
    for student in ("first", "second"):
        assert printed(tmp_path, student) == {
            "visible": [],
            "left behind": [],
            "writable": [],
            "server": False,
            "interfaces": ["lo"],
            "own loopback": True,
            "data": "shop",
            "support": "table",
        }
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", f"60.{port}"]]


def output_of(code, setup):
    launcher = Launcher(setup)
    try:
        (outcome,) = run(Job([Step("answer", code)], {}), launcher)
    finally:
        launcher.close()
    assert outcome.error is None
    return "".join(output["text"] for output in outcome.outputs)


@pytest.mark.parametrize("kernel", ["auto", "fork", "plain"])
def test_no_kernel_gets_the_instructors_variables(kernel, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    variables = json.loads(output_of("import json, os; print(json.dumps(dict(os.environ)))", Setup(kernel=kernel)))
    assert "made-up" not in json.dumps(variables)
    assert {name: value for name, value in variables.items() if name.startswith(("HARU", "NBGRADER"))} == {
        "HARU_DATA": str(data_of(None)),
        "HARU_MODE": "offline",
        "NBGRADER_EXECUTION": "autograde",
    }


@pytest.mark.parametrize("kernel", ["auto", "plain"])
def test_pip_install_stays_out_of_the_graders_environment(tmp_path, kernel):
    wheel = tmp_path / "stray_package-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("stray_package.py", "")
        archive.writestr("stray_package-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: stray-package\nVersion: 1")
        archive.writestr(
            "stray_package-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        archive.writestr("stray_package-1.dist-info/RECORD", "")
    code = f"open({wheel.name!r}, 'wb').write({wheel.read_bytes()!r})\n%pip install --no-color {wheel.name}\npass"
    assert "Successfully installed" in output_of(code, Setup(kernel=kernel))
    importlib.invalidate_caches()
    assert importlib.util.find_spec("stray_package") is None


@pytest.mark.skipif(bool(OBSTACLE), reason=OBSTACLE)
def test_a_course_inside_a_visible_folder_is_hidden(tmp_path):
    (tmp_path / "course").mkdir()
    (tmp_path / "course/solutions.txt").write_text("42", encoding="utf-8")
    setup = Setup(data=str(tmp_path), private=(str(tmp_path / "course"),))
    assert output_of(f"import os; print(os.listdir({str(tmp_path / 'course')!r}))", setup) == "[]\n"


def test_without_bubblewrap_grading_says_so_and_goes_on_unless_told_not_to(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda *args, **kwargs: None)
    submit(make_course(tmp_path), "a", solved())
    (tmp_path / ".env").touch()
    assert haru(tmp_path, "grade") == 0
    said = capsys.readouterr().err
    assert said.count("not confined: bubblewrap") == 1
    assert "Move .env" in said
    assert scores(tmp_path) == {"a": ("10", "graded")}

    with (tmp_path / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write("c.Grading.kernel = 'sandbox'\n")
    assert haru(tmp_path, "grade", "--force") == 1
    assert "but bubblewrap" in capsys.readouterr().err
