"""Each folder here was written by a release, through tools/freeze_release.py. Every test runs for each of them.

These tests use released names alone, so they pass unchanged on the release and on every commit after it.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path):
    """A copy, since opening a store may write to it."""
    return shutil.copytree(request.param, tmp_path / "release")


@pytest.fixture
def interface(release):
    return json.loads((release / "interface.json").read_text(encoding="utf-8"))


@pytest.fixture
def course(release, tmp_path, monkeypatch):
    """The working folder: one from that release's `haru init`, graded by it, with a manual score and a comment."""
    with tarfile.open(release / "course.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 added filters
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path / "course")
    return tmp_path / "course"
