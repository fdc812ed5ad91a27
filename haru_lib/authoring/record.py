"""Record cassettes by running the notebooks that use them. A notebook's cassette has the notebook's name."""

import tempfile
from contextlib import suppress
from pathlib import Path

from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from haru_lib.authoring.run import run_notebook
from haru_lib.base.files import write_whole
from haru_lib.model.cassette import Cassette
from haru_lib.model.live import LiveError, base_url, require_key
from haru_lib.model.recorder import RESERVE, failure_note, is_a_dud
from haru_lib.model.server import serving
from haru_lib.model.settings import DEFAULT_MODEL, GEMINI_MODEL

FREE_REQUESTS_A_DAY = 20  # as users report it for one Flash model; Google changes it without notice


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
            RESERVE: str(_reserve_of(notebook, data)) if live else "",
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
        made = Path(scratch) / target.name
        record_into(made.parent, notebook, data, live=live)
        return adopt(made, target)


def adopt(made: Path, target: Path) -> Path | None:
    """Put a finished run's cassette in the place of the notebook's."""
    if failure_note(made).exists():
        raise LiveError(failure_note(made).read_text(encoding="utf-8"))
    if not made.exists():
        target.unlink(missing_ok=True)
        return None
    write_whole(target, made.read_bytes())
    return target


def requests_needed(notebook: Path, data: Path) -> int:
    """About how many Gemini has still to answer: as many as the notebook's cassette has, less those that are saved."""
    reserve = Cassette(_reserve_of(notebook, data)).recordings().values()
    model = GEMINI_MODEL.removeprefix("models/")
    usable = [request for request, reply in reserve if not is_a_dud(request, reply)]
    saved = [request for request in usable if request.model == model or not request.converses]
    return max(0, _requests_in(notebook, data) - len(saved))


def _requests_in(notebook: Path, data: Path) -> int:
    """A notebook that has no cassette yet is run on the simulator, as far as it gets."""
    if recordings := Cassette(data / "cassettes" / f"{notebook.stem}.json").recordings():
        return len(recordings)
    with tempfile.TemporaryDirectory() as scratch:
        with suppress(CellExecutionError):
            record_into(Path(scratch), notebook, data)
        return len(Cassette(Path(scratch) / f"{notebook.stem}.json").recordings())


def _reserve_of(notebook: Path, data: Path) -> Path:
    return (data / "cassettes" / ".live" / f"{notebook.stem}.json").absolute()
