"""docs/own-material.md, followed literally: the cells, answers and commands are taken from the page."""

import re
import zipfile
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_markdown_cell

from haru_lib.cli import main
from haru_lib.model import Origin
from haru_lib.model.server import serving
from haru_lib.model.simulator import simulate
from haru_lib.model.wire import Reply
from tests.grading.sample import graded_cell

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "own-material.md").read_text(encoding="utf-8")


def blocks(heading, language):
    return re.findall(rf"(?s)```{language}\n(.*?)\n```", PAGE.partition(f"\n## {heading}\n")[2])


def commands(heading):
    return [line.split()[1:] for line in blocks(heading, "sh")[0].splitlines()]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    assert main(["init", str(tmp_path)]) == 0
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_add_an_exercise(folder):
    heading, path = "Add an exercise", folder / "source" / "ps04_trim" / "ps04_trim.ipynb"
    notebook, (check, solution, test) = nbformat.read(path, 4), blocks(heading, "python")
    notebook.cells[-1:-1] = [
        new_markdown_cell(blocks(heading, "markdown")[0]),
        graded_cell(check, "count_turns_check", locked=True),
        graded_cell(solution, "count_turns", solution=True),
        graded_cell(test, "count_turns_test", grade=True, locked=True, points=2),
    ]
    nbformat.write(notebook, path)
    with (folder / "source" / "ps04_trim.answers.toml").open("a", encoding="utf-8") as bank:
        bank.write(f"\n{blocks(heading, 'toml')[0]}\n")

    assert [main(command) for command in commands(heading)] == [0, 0, 0]
    released = zipfile.ZipFile("haru-students.zip").read("haru/release/ps04_trim/ps04_trim.ipynb").decode()
    assert "def count_turns" in released and "hpt" not in released


def test_use_your_own_shop(folder, capsys):
    for path in (folder / "data").glob("*.csv"):  # as Excel saves them
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        table = table.replace(r"^(\d{4})-0?(\d+)-0?(\d+)$", r"\1. \2. \3.", regex=True)
        if path.stem == "products":
            table.loc[table["name"] == "손목 보호대 2개입", "price"] = "13,500"
        table.to_csv(path, index=False, sep=";", encoding="cp949", lineterminator="\r\n")

    assert [main(command) for command in commands("Use your own shop")] == [0, 0, 1]
    report = capsys.readouterr().out.partition("04_trim: DOES NOT HOLD")[2]
    assert re.findall(r"- cell (\S+) under", report) == ["ten-run", "two-run", "what-was-sent", "explorer"]


def test_record_from_gemini_through_a_quota_stop(folder, monkeypatch, capsys):
    asked, quota = [], [2]

    def gemini(request):
        if len(asked) == quota[0]:
            return Reply({"error": {"code": 429, "message": "RequestsPerDay"}}, Origin.SCRIPT, 429)
        asked.append(request.key())
        return simulate(request)

    (folder / ".env").write_text("GEMINI_API_KEY=secret-key\n", encoding="utf-8")
    record, verify = commands("Record from Gemini")
    cassette = folder / "data" / "cassettes" / "00_start.json"
    cassette.unlink()
    with serving(gemini) as url:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", url)
        assert main(record) == 1
        assert "run the same command to resume" in capsys.readouterr().err and not cassette.exists()
        quota[0] = 100
        assert main(record) == 0
    assert len(asked) == len(set(asked)) > 2
    assert main(verify) == 0 and "secret-key" not in cassette.read_text(encoding="utf-8")
