"""A bundle's list of its own files. It tells the instructor's file from one that a student has changed."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

# Inside a visible folder, so that they come along when a student drags files; hidden, so that JupyterLab shows neither.
MANIFEST = Path("release/.bundle.json")  # start.py reads it too
LESSONS = Path("release/.lessons")  # not course/, where unzipping would overwrite the student's notes


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@dataclass
class Manifest:
    made: datetime
    files: dict[str, str]  # checksums by path

    @classmethod
    def read(cls, root: Path) -> "Manifest | None":
        """None in a folder that is no bundle, and ValueError if it is damaged."""
        if not (root / MANIFEST).is_file():
            return None
        document = json.loads((root / MANIFEST).read_bytes())
        return cls(datetime.fromisoformat(document["made"]), document["files"])

    def to_bytes(self) -> bytes:
        return json.dumps({"version": 1, "made": self.made.isoformat(), "files": self.files}, indent=0).encode()
