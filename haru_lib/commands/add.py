"""`haru add`. Students run it, so it speaks Korean."""

import argparse
import sys
import tempfile
from pathlib import Path

from haru_lib.base.folder import TEMPLATE
from haru_lib.commands import CommandError, Subparsers
from haru_lib.installing.packages import LOG, install
from haru_lib.installing.pins import EVERYONE, read_pins
from haru_lib.installing.platforms import WITHOUT_PYTORCH, this_platform
from haru_lib.installing.steps import InstallFailed, Steps


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("add", help="install an optional part into this environment")
    parser.add_argument("part", help="postgres, cluster, site or vectors")
    parser.set_defaults(run=_add)


def _add(args: argparse.Namespace) -> int:
    pins = read_pins(TEMPLATE)
    parts = sorted(pins.keys() - {EVERYONE})
    if args.part not in parts:
        raise CommandError(f"{args.part}: 없는 이름입니다. {', '.join(parts)} 가운데 하나를 적으세요.")
    if args.part == "vectors" and this_platform() in WITHOUT_PYTORCH:
        raise CommandError(f"이 컴퓨터({this_platform()})용 PyTorch가 없습니다. 13장과 과제는 이것 없이도 됩니다.")
    try:
        steps = Steps(f"{args.part}에 필요한 패키지를 설치합니다...", Path(LOG).absolute())
        with tempfile.TemporaryDirectory() as downloads:
            install(steps, Path(sys.executable), pins[args.part], Path(downloads))
    except InstallFailed as error:
        raise CommandError(str(error)) from None
    steps.finish()
    print("열려 있는 노트북에서는 커널을 다시 시작하세요.")
    return 0
