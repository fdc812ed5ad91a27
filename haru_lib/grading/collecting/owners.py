"""Whose file is this? What the LMS wrote in its name counts before what the student wrote."""

import re
from collections import defaultdict
from itertools import combinations

from haru_lib.grading.collecting.naming import NUMBER, Upload, is_date, read_names
from haru_lib.grading.collecting.roster import STUDENT_ID, Person, letters
from haru_lib.grading.repair.intake import is_notebook

_NUMBER_AND_NAME = re.compile(rf"({NUMBER})[_ -]*([가-힣]{{2,5}})(?![가-힣])|([가-힣]{{2,5}})[_ (-]*({NUMBER})")
_NO_NAME = re.compile(
    r"(과제|숙제|실습|제출|최종|수정|완성|복사|사본|진짜|주차|분반|노트북|재|본|용)+|(?i:final|draft|copy|new|old|fixed"
    r"|ps|hw|homework|assignment|untitled|checkpoint|ipynb|json|txt|zip|\w)"
)
_KOREAN_NAME = re.compile(
    r"[김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민계][가-힣]{2}"
)


class Unplaced(Exception):
    """The message says why the file has no owner."""


class Owners:
    def __init__(self, people: list[Person], *, closed: bool) -> None:
        """With `closed`, the people are the roster and nobody else is accepted."""
        self._people, self._closed = people, closed
        self._shared: set[str] = set()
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

    def survey(self, uploads: dict[str, Upload]) -> None:
        """Note the numbers that stand beside different people's names in this download: a date, say, and no id."""
        beside: dict[str, set[frozenset[str]]] = defaultdict(set)
        for path, upload in uploads.items():
            if is_notebook(path):
                for number in re.findall(NUMBER, path):
                    beside[number].add(
                        frozenset([upload.user or upload.who] if upload.lms else self._words(path, number))
                    )
        for number, groups in beside.items():
            differ = any(one - other and other - one for one, other in combinations(groups, 2))
            if differ and (is_date(number) or not self._closed):
                self._shared.add(number)

    def _words(self, path: str, number: str) -> list[str]:
        """Those beside the number that may be a name. A date may be the name of the whole class's folder."""
        if not is_date(number) or (self._closed and number in self._by_id):
            path = next(part for part in path.split("/") if number in part)
        words = re.findall(r"[가-힣]+|[^\W\d_가-힣]+", path.casefold())
        return [word for word in words if not _NO_NAME.fullmatch(word)]

    def find(self, path: str, upload: Upload | None = None) -> Person:
        upload = upload or read_names([path], self._people)[path]
        if account := self._account(upload):
            return account
        before, _, own = path.partition(upload.prefix) if upload.lms else ("", "", path)
        before, own = self._without_shared(before), self._without_shared(own)
        rest = f"{before}{upload.who}/{own}" if upload.lms else own
        if upload.lms == "canvas" and upload.user.casefold() in self._by_id:
            rest += f"/{upload.user}"  # 이름_학번_2_ looks like Canvas's naming
        try:
            return self._find_in(rest, upload)
        except Unplaced as error:
            if shared := self._shared.intersection(re.findall(NUMBER, path)):
                raise Unplaced(f"{min(shared)} stands beside several names, so it is no id; {error}") from None
            raise

    def _without_shared(self, text: str) -> str:
        return re.sub(NUMBER, lambda number: "" if number[0] in self._shared else number[0], text)

    def _account(self, upload: Upload) -> Person | None:
        """Where the LMS gives the account itself, no name counts."""
        if upload.lms == "canvas":
            return self._by_lms_id.get(upload.user)
        if upload.lms not in ("blackboard", "nbgrader"):
            return None
        login = upload.who.casefold()
        by_email = [person for person in self._people if person.email.casefold().partition("@")[0] == login]
        if login in self._by_id or len(by_email) == 1:
            return self._by_id.get(login) or by_email[0]
        if self._closed and re.fullmatch(NUMBER, login):
            raise Unplaced(f"{login} is not on the roster")
        return Person(upload.who) if STUDENT_ID.fullmatch(login) and not self._closed else None

    def _find_in(self, rest: str, upload: Upload) -> Person:
        with_id, named = self._with_id(rest), self._named(rest)
        for sure in (self._with_id(upload.who), self._named(upload.who) if self._closed else []):
            if len(sure) == 1:
                return sure[0]
            if sure:  # namesakes: an id in the file's name may choose among them
                with_id, named = [person for person in with_id if person in sure], sure
        if with_id:
            return self._not_another(_agreed(with_id, named), rest)
        if not self._closed and (newcomer := _newcomer(rest, upload)):
            return newcomer
        return self._by_name_alone(rest, named)

    def _not_another(self, person: Person, text: str) -> Person:
        """Without a roster, the id may have come from a date or a slip in an earlier download."""
        if self._closed or not person.name or person in self._named(text):
            return person
        for name in re.findall(r"[가-힣]{2,}", text):
            are_names = _KOREAN_NAME.fullmatch(name) and _KOREAN_NAME.fullmatch(person.name)
            if (are_names or is_date(person.id)) and not _NO_NAME.fullmatch(name):
                raise Unplaced(f"{person.id} is {person.name} so far, not {name}; import the roster")
        return person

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
        words = re.findall(r"[A-Za-z0-9.@-]+", text) + re.findall(r"[A-Za-z0-9]+", text) + re.findall(NUMBER, text)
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
    if any(len(number) > 6 and not is_date(number) for number in re.findall(NUMBER, path)):
        path = re.sub(NUMBER, lambda number: "" if is_date(number[0]) else number[0], path)
    for part in (upload.who, *reversed(path.split("/"))):
        if found := _NUMBER_AND_NAME.search(part):
            beside = found[2] or found[3]
            return Person(found[1] or found[4], name or ("" if _NO_NAME.fullmatch(beside) else beside))
    own_part = path[path.find(upload.who) :] if upload.lms else "/".join(path.split("/")[-2:])
    numbers = set(re.findall(NUMBER, own_part))
    if len(numbers) == 1:
        return Person(numbers.pop(), name)
    return Person(f"{letters(name)[:40]}_{upload.user}", name) if upload.lms and letters(name) else None
