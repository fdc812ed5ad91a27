"""Which column of a roster holds what."""

import re

from haru_lib.grading.collecting.table import Row, heading

Columns = dict[str, int]  # by role

# The likeliest first.
_HEADINGS = {
    "id": "학번 학생번호 studentid studentnumber studentno idnumber id번호 sisuserid sisloginid "
    "username 사용자명 아이디 id",
    "name": "성명 학생명 학생이름 fullname studentname name student 학생 전체이름 이름",
    "last": "성 lastname surname familyname",
    "first": "firstname givenname 이름",
    "email": "이메일 이메일주소 전자우편 메일 email emailaddress",
    "lms": "lmsuserid id",
    "section": "분반 분반명 수강분반 수강반 반 section sections 섹션 group groups 그룹 모둠",
}
_KNOWN = {name for names in _HEADINGS.values() for name in names.split()}


def blocks_under(header: Row, body: list[Row]) -> list[Columns]:
    """The columns of each list that this row heads, if any. A printed roster has several side by side."""
    headings = [heading(re.sub(r"(?s)\(.*\)", "", text)) for text in header.cells]  # 학번(ID), 성명(한글)
    whole = _columns(headings, body)
    if not whole:
        return []
    starts = _starts(header, headings, whole)
    blocks = []
    for start, end in zip(starts, [*starts[1:], len(headings)], strict=True):
        blocks.append(_columns([""] * start + headings[start:end], body))
    if "section" in blocks[0] and blocks[0]["section"] < blocks[0]["id"]:  # one column at the left may serve all
        blocks = [{"section": blocks[0]["section"]} | block for block in blocks]
    return blocks


def _starts(header: Row, headings: list[str], whole: Columns) -> list[int]:
    """A list begins where the id's heading comes again, or with the headings that stand before it in the first."""
    first = whole["id"]
    ids = [column for column in range(len(headings)) if heading(header.cells[column]) == heading(header.cells[first])]
    starts = [0]
    for previous, column in zip(ids, ids[1:], strict=False):
        before = range(1, min(ids[0] + 1, column - previous))
        shared = [step for step in before if headings[column - step] == headings[ids[0] - step]]
        starts.append(column - max((step for step in shared if headings[column - step] in _KNOWN), default=0))
    return starts


def _columns(headings: list[str], body: list[Row]) -> Columns:
    if set(_HEADINGS["id"].split()).isdisjoint(headings):
        return {}
    columns = {}
    for role, names in _HEADINGS.items():
        matching = [headings.index(name) for name in names.split() if name in headings]
        if matching:
            columns[role] = _first_filled(matching, body)
    if "name" in columns and "last" not in columns:  # 이름 is then the whole name
        columns.pop("first", None)
    if columns.get("lms") == columns["id"] and not any(name.startswith("sis") for name in headings):
        del columns["lms"]
    return columns


def _first_filled(columns: list[int], body: list[Row]) -> int:
    """An LMS exports columns that the school leaves empty."""
    for column in columns:
        if any(row.text(column) for row in body):
            return column
    return columns[0]
