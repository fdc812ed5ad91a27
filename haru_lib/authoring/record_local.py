"""Record a notebook's cassette from the local model."""

import hashlib
import tempfile
from pathlib import Path

from haru_lib.authoring.record import adopt
from haru_lib.authoring.run import run_notebook
from haru_lib.base.settings import setting
from haru_lib.model.local.checkup import Checkup
from haru_lib.model.local.settings import NAMES, read_settings
from haru_lib.model.recorder import RESERVE
from haru_lib.model.settings import DEFAULT_MODEL

CELL_SECONDS = 3600  # one cell may send dozens of requests, each of which can take minutes


def record_local(notebook: Path, data: Path) -> Path | None:
    """Replace the cassette once the whole notebook has run. None if it asks the model nothing.

    The requests are kept under Gemini's default name, so students replay them with no setting. The replies took long,
    so they stay in a folder of cassettes/.live/ that is this model's own, where the next run finds them.
    """
    local = read_settings()
    Checkup(local).model()
    digest = hashlib.sha256(f"{local.url} {local.model} {local.embedding_model}".encode()).hexdigest()[:12]
    target = data / "cassettes" / f"{notebook.stem}.json"
    settings = {
        **{name: setting(name) or "" for name in NAMES},
        "HARU_MODE": "local",
        "HARU_RECORDING": "1",
        "HARU_DATA": str(data),
        "HARU_CASSETTE": notebook.stem,
        RESERVE: str((target.parent / ".live" / f"local-{digest}" / target.name).absolute()),
        "GEMINI_MODEL": DEFAULT_MODEL,
    }
    with tempfile.TemporaryDirectory() as scratch:
        run_notebook(notebook, {**settings, "HARU_CASSETTE_DIR": scratch}, seconds=CELL_SECONDS)
        return adopt(Path(scratch) / target.name, target)
