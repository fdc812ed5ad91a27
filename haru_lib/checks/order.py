"""Tell a wrong order from wrong contents, so that the advice names the right one."""

from collections.abc import Sequence


def is_reordered(actual: Sequence[object], expected: Sequence[object]) -> bool:
    """The same items, as often, in another order."""
    is_same_size = len(actual) == len(expected)
    return is_same_size and actual != expected and all(actual.count(it) == expected.count(it) for it in expected)
