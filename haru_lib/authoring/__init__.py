"""A course folder as a whole: open it, check its set-up, run its notebooks, record its cassettes."""

import sys

# Every command passes through here. jsonschema loads this optional parser of IRIs if it can, which takes two seconds.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
