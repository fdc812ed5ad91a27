"""Text as people save it."""

import unicodedata


def nfc(text: str) -> str:
    """macOS splits Hangul syllables into their letters; join them again."""
    return unicodedata.normalize("NFC", text)


def decode(data: bytes) -> tuple[str, str]:
    """The text of a file saved on a Korean computer, and the name of its encoding."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16"), "UTF-16"
    if data[1:2] == b"\0":
        return data.decode("utf-16-le"), "UTF-16"
    if data.startswith(b"\xef\xbb\xbf"):
        return data.decode("utf-8-sig"), "UTF-8 with BOM"
    try:
        return data.decode("utf-8"), "UTF-8"
    except UnicodeDecodeError:
        return data.decode("cp949"), "CP949"


def printable(text: str) -> str:
    """Text that a student chose, without what would steer a terminal or cannot be saved as UTF-8."""
    return "".join(letter if letter.isprintable() else "?" for letter in nfc(text))
