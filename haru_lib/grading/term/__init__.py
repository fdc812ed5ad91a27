"""The optional term.toml: dates, the late rule, weights and letters. Its keys are in docs/term.md."""

from haru_lib.grading.term.file import TERM_FILE, read_term
from haru_lib.grading.term.rules import Term

__all__ = ["TERM_FILE", "Term", "read_term"]
