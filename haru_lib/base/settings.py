"""Settings: from the environment, else from the course's .env file."""

import io
import os
from pathlib import Path

from dotenv import dotenv_values

from haru_lib.base import folder
from haru_lib.base.text import NotText, decode

MAX_ENV_BYTES = 100_000


def is_grading() -> bool:
    """nbgrader sets this variable for `autograde` and `validate`."""
    return bool(os.environ.get("NBGRADER_EXECUTION"))


def setting(*names: str) -> str | None:
    """The first of `names` set in the environment, else in .env. Grading never reads .env."""
    path = None if is_grading() else env_file()
    for source in (os.environ, read_env_file(path) if path else {}):
        for name in names:
            if value := source.get(name, "").strip():
                return value
    return None


def env_file() -> Path | None:
    """The nearest .env, from the working folder up to the course's top. Else the one beside this library."""
    places = [Path.cwd(), *Path.cwd().parents]
    if top := folder.enclosing_course():
        places = places[: places.index(top) + 1]
    files = (place / ".env" for place in [*places, folder.LIBRARY.parent])
    return next(filter(Path.is_file, files), None)


def read_env_file(path: Path) -> dict[str, str]:
    if path.stat().st_size > MAX_ENV_BYTES:
        raise ValueError(f"{path} 파일이 {MAX_ENV_BYTES // 1000}KB보다 큽니다. 설정 몇 줄만 남겨 주세요.")
    try:
        text, _ = decode(path.read_bytes())  # not composed: a value may be the name of a file
    except NotText:
        raise ValueError(f"{path} 파일의 글자를 읽을 수 없습니다. UTF-8로 다시 저장해 주세요.") from None
    values = dotenv_values(stream=io.StringIO(text, newline=None), interpolate=False)
    return {name: value.strip() for name, value in values.items() if value}
