"""The instructor's side: releasing, collecting, grading and reporting. docs/grading.md is the manual."""

import sys

# jsonschema, which nbformat uses, loads this optional parser of IRIs if it can, and that takes over a second.
# uv leaves it out (pyproject.toml); pip does not.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


class GradingError(Exception):
    """A fault that the instructor can mend; the message names the cause."""
