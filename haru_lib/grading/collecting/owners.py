"""Whose file is this? What the LMS wrote in its name counts before what the student wrote."""

import re
from collections import defaultdict
from dataclasses import dataclass

from haru_lib.grading.collecting.roster import Person, letters

_MOODLE = re.compile(r"(?P<prefix>(?P<who>[^/]+?)_(?P<user>\d+)_assignsubmission_[a-z]+_?/?)")
_CANVAS = re.compile(r"(?:^|/)(?P<prefix>(?P<who>[^/_]+)_(?P<late>(?i:late)_)?(?P<user>\d+)_(?P<file>\d+)_)")
_NUMBER = r"(?<!\d)\d{6,10}(?!\d)"
_NUMBER_AND_NAME = re.compile(rf"({_NUMBER})[_ -]*([가-힣]{{2,5}})(?![가-힣])|([가-힣]{{2,5}})[_ (-]*({_NUMBER})")


class Unplaced(Exception):
    """The message says why the file has no owner."""


@dataclass(frozen=True)
class Upload:
    """What an LMS's naming says about a file."""

    lms: str = ""
    prefix: str = ""
    who: str = ""
    user: str = ""  # Canvas: the account. Moodle: a number that differs for each assignment.
    serial: int = 0  # Canvas numbers files in the order of uploading
    late: bool = False

    @classmethod
    def of(cls, path: str) -> "Upload":
        if found := _MOODLE.search(path):
            return cls("moodle", found["prefix"], found["who"], found["user"])
        found = _CANVAS.search(path)
        if found and not found["who"].isdigit():
            return cls("canvas", found["prefix"], found["who"], found["user"], int(found["file"]), bool(found["late"]))
        return cls()


class Owners:
    def __init__(self, people: list[Person], *, closed: bool) -> None:
        """With `closed`, the people are the roster and nobody else is accepted."""
        self._closed = closed
        self._by_id = {person.id.casefold(): person for person in people}
        self._by_lms_id = {person.lms_id: person for person in people if person.lms_id}
        self._by_name: dict[str, list[Person]] = defaultdict(list)
        for person in people:
            last, first = letters(person.last_name), letters(person.first_name)
            for spelling in {last + first, first + last} - {""}:
                self._by_name[spelling].append(person)
        real = set(self._by_name)
        for person in people:  # an LMS set to English writes 길동 홍, and a roster does not say where 홍 ends
            name = letters(person.name)
            if not person.first_name and not name.isascii():
                for spelling in {name[1:] + name[:1], name[2:] + name[:2]} - real:
                    self._by_name[spelling].append(person)

    def find(self, path: str) -> Person:
        upload = Upload.of(path)
        if upload.lms == "canvas" and upload.user in self._by_lms_id:
            return self._by_lms_id[upload.user]
        rest = path.replace(upload.prefix, f"{upload.who}/", 1) if upload.lms else path
        if upload.lms == "canvas" and upload.user.casefold() in self._by_id:
            rest += f"/{upload.user}"  # 이름_학번_날짜_ looks like Canvas's naming
        with_id, named = self._with_id(rest), self._named(rest)
        for sure in (self._with_id(upload.who), self._named(upload.who) if self._closed else []):
            if len(sure) == 1:
                return sure[0]
            if sure:  # namesakes: an id in the file's name may choose among them
                with_id, named = [person for person in with_id if person in sure], sure
        if with_id:
            return _agreed(with_id, named)
        if not self._closed and (newcomer := _newcomer(rest, upload)):
            return newcomer
        return self._by_name_alone(rest, named)

    def _by_name_alone(self, text: str, named: list[Person]) -> Person:
        if len(named) > 1:
            raise Unplaced(f"several students have this name: {_listed(named)}")
        if number := _NUMBER_AND_NAME.search(text):
            hint = f"; is it {_listed(named)}?" if named else ""
            raise Unplaced(f"{number[1] or number[4]} is not on the roster{hint}")
        if named:
            return named[0]
        raise Unplaced("no id or name of the roster is in its name" if self._closed else "no student id is in its name")

    def _with_id(self, text: str) -> list[Person]:
        words = re.findall(r"[A-Za-z0-9.@-]+", text) + re.findall(r"[A-Za-z0-9]+", text) + re.findall(_NUMBER, text)
        words += text.split("/")
        return list(dict.fromkeys(self._by_id[word.casefold()] for word in words if word.casefold() in self._by_id))

    def _named(self, text: str) -> list[Person]:
        """Whole words only, so that 이수 is not found in 이수진."""
        words = [letters(word) for word in re.findall(r"[가-힣]+|[^\W\d_가-힣]+", text)]
        runs = ["".join(words[start : start + length]) for length in (1, 2, 3, 4) for start in range(len(words))]
        return list(dict.fromkeys(person for run in runs for person in self._by_name.get(run, [])))


def _agreed(with_id: list[Person], named: list[Person]) -> Person:
    """The one student to whom both the ids and the names in a path point."""
    agreed = [person for person in with_id if person in named] if named else with_id
    if len(agreed) != 1:
        raise Unplaced(f"its name points to different students: {_listed(with_id + named)}")
    return agreed[0]


def _listed(people: list[Person]) -> str:
    return ", ".join(f"{person.id} {person.name}".strip() for person in dict.fromkeys(people))


def _newcomer(path: str, upload: Upload) -> Person | None:
    """Without a roster, a student is whatever the file's name gives: a 학번, or else the LMS's name and number."""
    name = re.sub(r"[\d()]", "", upload.who).strip(" -_")
    for part in (upload.who, *reversed(path.split("/"))):
        if found := _NUMBER_AND_NAME.search(part):
            return Person(found[1] or found[4], name or found[2] or found[3])
    own_part = path[path.find(upload.who) :] if upload.lms else "/".join(path.split("/")[-2:])
    numbers = set(re.findall(_NUMBER, own_part))
    if len(numbers) == 1:
        return Person(numbers.pop(), name)
    return Person(f"{letters(name)[:40]}_{upload.user}", name) if upload.lms and letters(name) else None
