"""Subcommands of `haru`.

A module here has `register(subparsers)`, which adds parsers whose `run` default takes the arguments and returns the
exit status. Every module is imported on every run, so heavy imports belong inside `run`.
"""

import argparse
from pathlib import Path
from typing import TypeAlias

from haru_lib.base.folder import course_root

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


class CommandError(Exception):
    """A fault that the user can mend; shown as its message, without a traceback."""


def require_course() -> Path:
    root = course_root()
    if not root:
        raise CommandError(
            "강의 폴더를 찾지 못했습니다. start.py가 있는 폴더에서 실행하세요. (no course folder here or above)"
        )
    return root


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number from 0 to 65535")
    return int(text)
