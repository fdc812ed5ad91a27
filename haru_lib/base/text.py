"""Text as people save it."""

import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

# In order of preference. A few bytes can be valid in several, and the library's own ranking is then a guess.
_ENCODINGS = {"utf_16": "UTF-16", "utf_8": "UTF-8", "cp949": "CP949", "utf_16_le": "UTF-16"}


class NotText(UnicodeError):
    def __init__(self) -> None:
        super().__init__("not text in UTF-8, UTF-16 or CP949")


def nfc(text: str) -> str:
    """macOS splits Hangul syllables into their letters; join them again."""
    return unicodedata.normalize("NFC", text)


def decode(data: bytes) -> tuple[str, str]:
    """The text of what was saved on a Korean computer, and the name of its encoding. Raises NotText."""
    # A lower threshold drops tables and code as noise. A `coding:` line in the text may be about another file.
    readings = from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=1.0, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: list(_ENCODINGS).index(reading.encoding), default=None)
    if best is None:
        raise NotText
    return str(best), "UTF-8 with BOM" if best.bom and best.encoding == "utf_8" else _ENCODINGS[best.encoding]


def read_text(path: Path) -> str:
    """A file that a person saved, with its Hangul composed. Raises NotText or OSError."""
    return nfc(decode(path.read_bytes())[0])


def printable(text: str) -> str:
    """Text that a student chose, without what would steer a terminal or cannot be saved as UTF-8."""
    return "".join(letter if letter.isprintable() else "?" for letter in nfc(text))
