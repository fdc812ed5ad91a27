"""The `haru` command. Each module of `haru_lib.commands` adds its own subcommands."""

import argparse
import gc
import io
import os
import pkgutil
import sys
import sysconfig
from collections.abc import Sequence
from importlib import import_module

from haru_lib import commands


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="haru", description="Haru: a course on tool calling and conversation memory")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a CP949 or ASCII console must not crash a report
    gc.set_threshold(20_000)  # most of what a command makes is modules, and collecting among them finds nothing
    # Nobody activates the virtual environment, yet nbgrader looks for alembic on PATH.
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ.get("PATH", "")
    parser = build_parser()
    args, unknown = parser.parse_known_args(argv)
    if unknown and "passed_on" not in args:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.passed_on = unknown
    try:
        return int(args.run(args))
    except commands.CommandError as error:
        print(f"haru: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
