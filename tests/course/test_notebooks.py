"""Every lesson runs from its cassette, and every cassette is what would be recorded now.

The reference solutions run from their cassettes in test_graders.py and in grading/test_real_assignments.py.
"""

import re
from pathlib import Path

import nbformat
import pytest

from haru_lib.authoring.record import record_into
from haru_lib.authoring.run import run_notebook
from haru_lib.authoring.verify import lesson_faults
from haru_lib.base.folder import assignment_sources, lessons
from haru_lib.model import Origin
from haru_lib.model.cassette import Cassette

ROOT = Path(__file__).parents[2]
CASSETTES = ROOT / "data" / "cassettes"
NOTEBOOKS = lessons(ROOT) + assignment_sources(ROOT)

every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
every_lesson = pytest.mark.parametrize("path", lessons(ROOT), ids=lambda path: path.stem)


def stderr_of(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert outputs
    return [output.text for output in outputs if output.get("name") == "stderr"]


@every_notebook
@pytest.mark.slow
def test_gives_its_cassette_again_and_bears_out_its_prose(path, tmp_path):
    """One run shows both: a run that records exactly the shipped exchanges has had the replies that a replay gives."""
    shipped = Cassette(CASSETTES / f"{path.stem}.json")
    if shipped.source() in (Origin.GEMINI, Origin.LOCAL):  # a real model does not repeat itself
        notebook = run_notebook(path, {"HARU_MODE": "replay"})
    else:
        notebook = record_into(tmp_path, path, ROOT / "data")
        recorded = Cassette(tmp_path / shipped.path.name)
        assert recorded.recordings() == shipped.recordings(), f"run `haru record {path.stem}`"
    assert stderr_of(notebook) == []
    if path in lessons(ROOT):
        assert any("haru" in cell.metadata for cell in notebook.cells), "a lesson states its claims"
        assert lesson_faults(notebook) == []


def test_every_cassette_has_its_notebook():
    assert {path.stem for path in CASSETTES.glob("*.json")} - {"my_recording"} <= {path.stem for path in NOTEBOOKS}


@every_notebook
def test_is_stored_clean_and_follows_the_word_list(path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert f'begin("{path.stem}")' in next(cell.source for cell in notebook.cells if cell.cell_type == "code")
    text = "\n".join(cell.source for cell in notebook.cells)
    assert re.findall(r"툴|파라미터|히스토리|(?<!로그인 )세션", text) == []


@every_lesson
def test_lesson_links_lead_somewhere(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert links
    # `haru lab` copies release/ to work/.
    assert [link for link in links if not (path.parent / link.replace("../work/", "../release/")).exists()] == []
