"""The line of an exercise's text that names the lesson sections to reread. Its form is in docs/authoring.md."""

import re

from haru_lib.base.text import nfc

_LINE = re.compile(r"^다시 읽기:(.+)$", re.MULTILINE)
_SECTION = re.compile(r"(\d+)장\s*「(.+?)」")


def sections_to_reread(text: str) -> list[tuple[int, str]]:
    """Each as a chapter and one of its headings."""
    named = _SECTION.findall(" ".join(_LINE.findall(nfc(text))))
    return [(int(chapter), heading) for chapter, heading in named]
