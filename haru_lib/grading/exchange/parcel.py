"""An assignment in the exchange, with what it needs that a bundle made before it opened does not have."""

from datetime import UTC, datetime
from pathlib import Path

from haru_lib.base.files import visible_files, write_whole
from haru_lib.base.text import nfc
from haru_lib.grading.handing_out.manifest import MANIFEST, Manifest, checksum
from haru_lib.grading.handing_out.needs import CASSETTES, CHAPTERS, needs

_NEEDS = ".needs"
_RELEASED_AT = ".released_at"


def pack(root: Path, outbound: Path) -> None:
    for place, path in needs(root, visible_files(outbound)).items():
        write_whole(outbound / _NEEDS / place, path.read_bytes())
    write_whole(outbound / _RELEASED_AT, datetime.now(UTC).isoformat().encode())


def news(root: Path, outbound: Path, manifest: Manifest) -> dict[Path, bytes]:
    """What the student's folder lacks, and what it has in an older version; by the path within it."""
    is_newer = _is_newer(outbound, manifest)
    found = {}
    for place, path in _contents(outbound).items():
        data = path.read_bytes()
        if not (root / place).exists() or (is_newer and manifest.files.get(nfc(place.as_posix())) != checksum(data)):
            found[place] = data
    return found


def unpack(root: Path, outbound: Path, manifest: Manifest) -> None:
    """As if a newer bundle had been unzipped."""
    for place, data in news(root, outbound, manifest).items():
        write_whole(root / place, data)
        manifest.files[nfc(place.as_posix())] = checksum(data)
    write_whole(root / MANIFEST, manifest.to_bytes())


def _is_newer(outbound: Path, manifest: Manifest) -> bool:
    stamp = outbound / _RELEASED_AT
    return stamp.is_file() and datetime.fromisoformat(stamp.read_text(encoding="utf-8")) > manifest.made


def _contents(outbound: Path) -> dict[Path, Path]:
    contents = {"release" / path.relative_to(outbound.parent): path for path in visible_files(outbound)}
    for folder in (CASSETTES, CHAPTERS):
        contents |= {path.relative_to(outbound / _NEEDS): path for path in visible_files(outbound / _NEEDS / folder)}
    return contents
