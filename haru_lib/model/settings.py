"""The model's name, the mode and the key: from the environment, else from a .env file."""

import os
from pathlib import Path

from haru_lib.base.folder import data_folder
from haru_lib.base.settings import is_grading, setting

DEFAULT_MODEL = "gemini-3.8-flash"
DEFAULT_MODELS = (DEFAULT_MODEL, "gemini-3.5-flash")  # of every release: a recording under one answers for them all
EMBEDDING_MODELS = ("gemini-embedding-2", "gemini-embedding-001")
MODES = ("offline", "replay", "live", "record", "local")
KEY_NAMES = ("GOOGLE_API_KEY", "GEMINI_API_KEY")  # in the SDK's order of precedence


def api_key() -> str | None:
    return None if is_grading() else setting(*KEY_NAMES)


def current_mode(mode: str | None = None) -> str:
    """The mode in force: `mode`, else $HARU_MODE, else offline. A key never changes it, and grading asks no model."""
    chosen = (mode or setting("HARU_MODE") or "offline").strip().lower()
    if chosen not in MODES:
        raise ValueError(f"{chosen!r}은(는) 없는 모드입니다. HARU_MODE는 {', '.join(MODES)} 가운데 하나여야 합니다.")
    return "offline" if is_grading() and chosen in ("live", "record", "local") else chosen


def names_for(model: str) -> tuple[str, ...]:
    """`model` first, and then the names that count as the same in a cassette or a check."""
    return tuple(dict.fromkeys([model, *DEFAULT_MODELS])) if model in DEFAULT_MODELS else (model,)


def lasting_name(model: str) -> str:
    """One name for those that count as the same, which stays when the default moves on."""
    return DEFAULT_MODELS[-1] if model in DEFAULT_MODELS else model


def cassette_folder() -> Path:
    return Path(os.environ.get("HARU_CASSETTE_DIR") or data_folder() / "cassettes")


GEMINI_MODEL = (None if is_grading() else setting("GEMINI_MODEL")) or DEFAULT_MODEL
