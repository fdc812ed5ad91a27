"""From an OS login to a student's id. Only what the instructor has stated counts: no name or email is tried."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from haru_lib.base.files import MB
from haru_lib.base.text import NotText, read_text
from haru_lib.grading import GradingError

LOGINS_FILE = "logins.csv"
_MAX_MB = 10
_ID, _LOGIN = ("학번", "id", "student id"), ("login", "계정")


class Logins:
    def __init__(self, root: Path, roster: Iterable[str], pattern: str = "{id}") -> None:
        """`roster` holds the ids, and is empty if none was imported."""
        if "{id}" not in pattern:
            raise GradingError(f"ExchangeCollect.login_pattern is {pattern!r}; it must hold {{id}}, as in 's{{id}}'")
        self._roster, self._pattern = set(roster), pattern
        self._listed = _read(root / LOGINS_FILE)

    def student(self, login: str) -> str:
        """Raises GradingError with the reason why there is none."""
        if login in self._listed:
            if self._roster and self._listed[login] not in self._roster:
                raise GradingError(f"{LOGINS_FILE} gives {login} the id {self._listed[login]}, which is on no roster")
            return self._listed[login]
        found = [student for student in self._roster if self._pattern.replace("{id}", student) == login]
        if found:
            return found[0]
        if self._roster or self._listed or self._pattern != "{id}":
            raise GradingError(f"the login {login} is nobody's on the roster; add it to {LOGINS_FILE}")
        return login


def _read(path: Path) -> dict[str, str]:
    """Ids by login."""
    if not path.is_file():
        return {}
    if path.stat().st_size > _MAX_MB * MB:
        raise GradingError(f"{path} is over the limit of {_MAX_MB} MB")
    try:
        rows = list(csv.reader(io.StringIO(read_text(path), newline=None), strict=True))
    except (NotText, csv.Error) as error:
        raise GradingError(f"{path}: {error}") from None
    id_at, login_at = (_column(path, rows, headings) for headings in (_ID, _LOGIN))
    listed: dict[str, str] = {}
    for line, row in enumerate(rows[1:], 2):
        student, login = (row[at].strip() if at < len(row) else "" for at in (id_at, login_at))
        if not login:
            continue
        if not student or student.startswith(".") or Path(student).name != student:
            raise GradingError(f"{path}, line {line}: {student!r} cannot be an id")
        if listed.setdefault(login, student) != student:
            raise GradingError(f"{path}, line {line}: {login} is the login of both {listed[login]} and {student}")
    return listed


def _column(path: Path, rows: list[list[str]], headings: tuple[str, ...]) -> int:
    for position, heading in enumerate(rows[0] if rows else []):
        if heading.strip().casefold() in headings:
            return position
    raise GradingError(f"{path}: its first line must head one column {' or '.join(headings)}")
