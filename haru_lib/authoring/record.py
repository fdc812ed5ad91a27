"""Record cassettes by running the notebooks that use them. A notebook's cassette has the notebook's name."""

import shutil
import tempfile
from pathlib import Path

from nbformat import NotebookNode

from haru_lib.authoring.run import run_notebook
from haru_lib.model.live import base_url, require_key
from haru_lib.model.server import serving
from haru_lib.model.settings import DEFAULT_MODEL, GEMINI_MODEL


def record_into(folder: Path, notebook: Path, data: Path, *, live: bool = False) -> NotebookNode:
    """Run `notebook` in record mode, with its cassette in `folder`, and return it with its outputs.

    The simulator is recorded through a loopback server, so both sources take the same path through the code.
    """
    with serving() as simulator:
        key, url, model = (require_key(), base_url(), GEMINI_MODEL) if live else ("offline", simulator, DEFAULT_MODEL)
        settings = {
            "HARU_MODE": "record",
            "HARU_RECORDING": "1",
            "HARU_DATA": str(data),
            "HARU_CASSETTE": notebook.stem,
            "HARU_CASSETTE_DIR": str(folder),
            "GEMINI_MODEL": model,
            "GOOGLE_API_KEY": key,
            "GOOGLE_GEMINI_BASE_URL": url,
        }
        return run_notebook(notebook, settings if live else {**settings, "no_proxy": "*"})


def record(notebook: Path, data: Path, *, live: bool = False) -> Path | None:
    """Replace the notebook's cassette, only once the whole notebook has run. None if it asks the model nothing.

    Gemini's replies cost quota, so they stay in cassettes/.live/, where the next run finds them and asks only for more.
    """
    target = data / "cassettes" / f"{notebook.stem}.json"
    with tempfile.TemporaryDirectory() as scratch:
        made = (target.parent / ".live" if live else Path(scratch)) / target.name
        record_into(made.parent, notebook, data, live=live)
        if not made.exists():
            target.unlink(missing_ok=True)
            return None
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(made, target)
    return target
