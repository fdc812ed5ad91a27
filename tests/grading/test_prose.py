"""A student's pictures reach Formgrader under any name, and a lost one breaks nothing."""

import pytest

from haru_lib.grading.repair.prose import for_formgrader, take_pictures


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a.png", "a.png"),
        ("a.png", 'a.png "제목"'),
        ("화면 (1).png", "%ED%99%94%EB%A9%B4%20(1).png"),
        ("가 나.png", "가 나.png"),
    ],
)
def test_an_attached_picture_is_kept(name, written):
    text, pictures = for_formgrader(
        *take_pictures(f"![](attachment:{written}) 끝", {name: {"image/png": ["QQ", "==\n"]}})
    )
    ((ours, picture),) = pictures.items()
    assert text.startswith(f"![](attachment:{ours}") and text.endswith(") 끝") and picture == {"image/png": "QQ=="}


@pytest.mark.parametrize("attachments", [None, {"a.svg": {"image/svg+xml": "QQ=="}}, {"a.svg": {"image/png": '"><b>'}}])
def test_any_other_is_marked_as_lost(attachments):
    assert for_formgrader(*take_pictures("![](attachment:a.svg)", attachments)) == ("![](lost-attachment:a.svg)", {})
