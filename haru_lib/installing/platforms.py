"""The laptops that every pin has a wheel for."""

import platform
import sys
import sysconfig
from typing import NamedTuple

PYTHONS = ("3.11", "3.12", "3.13", "3.14")


class Platform(NamedTuple):
    target: str  # as uv names it
    tags: tuple[str, ...]  # of its wheels, as pip takes them
    pythons: tuple[str, ...] = PYTHONS


def _manylinux(machine: str) -> tuple[str, ...]:
    """pip widens a macOS tag to the older ones by itself, but not one of these."""
    return (*(f"manylinux_2_{glibc}_{machine}" for glibc in range(28, 4, -1)), f"manylinux2014_{machine}")


PLATFORMS = {
    "windows": Platform("x86_64-pc-windows-msvc", ("win_amd64",)),
    "windows-arm": Platform("aarch64-pc-windows-msvc", ("win_arm64",), ("3.12", "3.14")),
    "mac": Platform("aarch64-apple-darwin", ("macosx_13_0_arm64",)),
    "mac-intel": Platform("x86_64-apple-darwin", ("macosx_13_0_x86_64",)),
    "linux": Platform("x86_64-unknown-linux-gnu", _manylinux("x86_64")),
    "linux-arm": Platform("aarch64-unknown-linux-gnu", _manylinux("aarch64")),
}
WITHOUT_PYTORCH = ("mac-intel", "windows-arm")  # so they cannot have the part "vectors"


def this_python() -> str:
    return "{}.{}".format(*sys.version_info)


def this_platform() -> str:
    """That of this Python, which on an ARM laptop may be an Intel one. Python's own name for it, if it is not ours."""
    built_for = sysconfig.get_platform()
    if built_for.startswith("macosx"):  # "universal2" does not tell
        return "mac" if platform.machine() == "arm64" else "mac-intel"
    known = {"win-amd64": "windows", "win-arm64": "windows-arm", "linux-x86_64": "linux", "linux-aarch64": "linux-arm"}
    return known.get(built_for, built_for)
