"""What every chapter's checks are built on, and what `progress` needs in order to run them again.

Students can read this package and the chapters', so they hold no solution and no hidden input.
"""

from haru_lib.checks.core import CheckFailed, NotAttempted

__all__ = ["CheckFailed", "NotAttempted"]
