"""Notes of one kind become one note."""

from haru_lib.grading.notes import Note, merged


def test_a_long_list_of_details_ends_on_a_whole_one():
    names = [f"haru_lib.checks.name_{number}" for number in range(100)]
    [note] = merged([Note("tampering", name) for name in names])
    *shown, ending = note.detail.split(", ")
    assert (shown, ending) == (names[:20], "…")


def test_a_short_list_is_whole_and_has_no_repeats():
    assert merged([Note("tampering", name) for name in "aba"]) == [Note("tampering", "a, b")]
