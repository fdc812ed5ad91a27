"""What the names in a download say. One name can fit several LMSs, so the download is judged as a whole."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from haru_lib.grading.collecting.roster import Person, letters

NUMBER = r"(?<!\d)\d{6,10}(?!\d)"  # what may be a 학번

# 과제_4_학번_, or a week or a year before a 학번 that begins with its year
_TASK_AND_ID = re.compile(r"(hw|ps|lab|week|homework|assignment|과제|숙제|실습)_.*|[^_]+_(\d\d?|20\d\d)_20\d{6,8}_")
_FILES_OF_ONE = 5  # one account with more is likelier a whole class
_MOODLE = re.compile(r"(?P<prefix>(?P<who>[^/]+?)_(?P<user>\d+)_assignsubmission_[a-z]+_?/?)")
_CANVAS = re.compile(r"(?:^|/)(?P<prefix>(?P<who>[^/_]+)_(?P<late>(?i:late)_)?(?P<user>\d+)_(?P<file>\d+)_)")
_BLACKBOARD = re.compile(r"(?:^|/)(?P<prefix>(?P<head>[^/]+?_[^_/]+?)_[^_/\d]+_(?P<time>\d{4}(-\d\d){5})(_|(?=\.)))")
_EXCHANGE = re.compile(r"(?P<prefix>(inbound/)?(?P<who>[^/]+?)\+(?P<box>[^/+]+)\+\d{4}-\d\d-\d\d [^/]+/)")
_SUBMITTED = re.compile(r"(?P<prefix>(?P<top>submitted/)?(?P<who>[^/]+)/(?P<box>[^/]+)/)")


@dataclass(frozen=True)
class Upload:
    """What an LMS's naming says about a file."""

    lms: str = ""  # moodle, canvas, blackboard or nbgrader
    prefix: str = ""
    who: str = ""
    user: str = ""  # the account; in Moodle, a number that differs for each assignment
    serial: int = 0  # it rises with each upload
    late: bool = False
    box: str = ""  # where it was handed in: Moodle's number, or the name that Blackboard or nbgrader has for the task
    clock: datetime | None = None  # when, in a zone that the LMS does not name

    @classmethod
    def of(cls, path: str) -> "Upload":
        """By Moodle's or Canvas's naming, with no doubts."""
        if found := _MOODLE.search(path):
            return cls("moodle", found["prefix"], found["who"], found["user"], box=found["user"])
        found = _CANVAS.search(path)
        if found and not found["who"].isdigit():
            return cls("canvas", found["prefix"], found["who"], found["user"], int(found["file"]), bool(found["late"]))
        return cls()


def user_in(prefix: str, lms: str) -> str:
    """The student's number in a name that this LMS began; empty if another did."""
    upload = Upload.of(prefix)
    return upload.user if upload.lms == lms else ""


def serial_of(clock: datetime) -> int:
    return int(f"{clock:%Y%m%d%H%M%S}")


def is_date(number: str) -> bool:
    """20261130 or 261130, which may be a 학번 all the same."""
    return bool(re.fullmatch(r"(20)?[2-9]\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", number))


def read_names(paths: list[str], people: list[Person]) -> dict[str, Upload]:
    """By path. One student's file that is named like Blackboard's must not set its own time."""
    uploads = {path: Upload.of(path) for path in paths}
    blackboard = _blackboard(paths, people)
    if 2 * len(blackboard) > len(paths) and not _is_canvas_for_sure(uploads, people):
        return {path: upload if upload.lms == "moodle" else Upload() for path, upload in uploads.items()} | blackboard
    canvas = {path: upload for path, upload in uploads.items() if upload.lms == "canvas"}
    doubted = _doubted(list(canvas.values()), people, is_all=len(canvas) == len(paths))
    if 2 * len(doubted) >= len(canvas):
        uploads |= {path: Upload() for path, upload in canvas.items() if not _is_known(upload, people)}
    return uploads


def _is_canvas_for_sure(uploads: dict[str, Upload], people: list[Person]) -> bool:
    return all(upload.lms == "canvas" and _is_known(upload, people) for upload in uploads.values())


def _is_known(upload: Upload, people: list[Person]) -> bool:
    """A Canvas roster has this account under this name. The name matters, since hw_4_ would be account 4."""
    owners = [person for person in people if person.lms_id == upload.user]
    return any(sorted(letters(person.name)) == sorted(letters(upload.who)) for person in owners)


def _doubted(uploads: list[Upload], people: list[Person], *, is_all: bool) -> list[Upload]:
    """과제_4_학번_이름 and 이름_학번_날짜_과제 fit Canvas's NAME_ACCOUNT_FILE_ too."""
    ids, accounts = {person.id for person in people}, {person.lms_id for person in people}
    names, files, owners = defaultdict(set), defaultdict(set), defaultdict(set)
    for upload in uploads:
        names[upload.user].add(upload.who)
        files[upload.user].add(upload.serial)
        owners[upload.serial].add(upload.user)

    def is_doubted(upload: Upload) -> bool:
        second, count = upload.prefix.split("_")[-2], len(files[upload.user])
        if second in ids or len(names[upload.user]) > 1 or len(owners[upload.serial]) > 1:
            return True
        if upload.user in accounts and count <= _FILES_OF_ONE:
            return False
        if is_date(second) or re.search(r"[A-Z ]", upload.who):
            return True
        is_alone = count > 1 and len(files) == 1
        if re.fullmatch(NUMBER, second):
            return is_alone or count > _FILES_OF_ONE or bool(_TASK_AND_ID.fullmatch(upload.prefix))
        return is_alone and is_all

    return list(filter(is_doubted, uploads))


def _blackboard(paths: list[str], people: list[Person]) -> dict[str, Upload]:
    """TITLE_USERNAME_attempt_TIME_, where the title and the username may both hold underscores."""
    matches = {path: found for path in paths if (found := _BLACKBOARD.search(path))}
    matches = {path: found for path, found in matches.items() if not _MOODLE.search(path[: found.end()])}
    shared = os.path.commonprefix([found["head"].split("_")[:-1] for found in matches.values()])
    ids = {person.id.casefold() for person in people}
    uploads = {}
    for path, found in matches.items():
        try:
            clock = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            continue
        user = _username(found["head"].split("_"), len(shared), ids)
        title = found["head"].removesuffix(f"_{user}")
        uploads[path] = Upload("blackboard", found["prefix"], user, user, serial_of(clock), box=title, clock=clock)
    return uploads


def _username(pieces: list[str], shared: int, ids: set[str]) -> str:
    """`shared` pieces begin every name of the download."""
    for start in range(1, len(pieces)):
        ending = "_".join(pieces[start:])
        if ending.casefold() in ids and (start <= shared or re.search(NUMBER, ending)):
            return ending
    return pieces[-1] if re.search(NUMBER, pieces[-1]) or not shared else "_".join(pieces[shared:])


def nbgraders_names(paths: list[str], download: str, assignments: Collection[str]) -> dict[str, Upload]:
    """If all of it is an exchange's inbound/ or a course's submitted/, whose timestamps are not the students' own."""
    for pattern in (_EXCHANGE, _SUBMITTED):
        matches = {path: found for path in paths if (found := pattern.match(path))}
        uploads = {path: Upload("nbgrader", it["prefix"], it["who"], box=it["box"]) for path, it in matches.items()}
        if len(uploads) < len(paths) or not all(_is_nbgraders(upload, assignments) for upload in uploads.values()):
            continue
        is_called_so = download == "submitted" or all(path.startswith("submitted/") for path in paths)
        all_have_times = {f"{upload.prefix}timestamp.txt" for upload in uploads.values()} <= set(paths)
        if is_called_so or all_have_times:  # otherwise students may have uploaded folders of that name
            return uploads
    return {}


def _is_nbgraders(upload: Upload, assignments: Collection[str]) -> bool:
    is_from_an_lms = Upload.of(upload.prefix).lms or _BLACKBOARD.search(upload.prefix)
    return upload.box in assignments and not is_from_an_lms and not upload.who.lower().endswith(".zip")
