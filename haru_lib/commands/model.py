"""`haru simulate`, `haru record` and `haru verify`."""

import argparse
import math
import re
import textwrap
from pathlib import Path

from haru_lib.base.folder import assignment_sources, data_of, lessons
from haru_lib.commands import CommandError, Subparsers, port_number, require_course


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("simulate", help="serve the simulator as a Gemini REST API on loopback")
    parser.add_argument("--port", type=port_number, default=8765, help="default: %(default)s; 0 takes a free port")
    parser.set_defaults(run=_simulate)

    parser = subparsers.add_parser("record", help="record the cassettes again")
    parser.add_argument("names", nargs="*", metavar="NOTEBOOK", help="e.g. 04_trim or ps04_trim; default: all")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--local", action="store_true", help="from the model that the HARU_LOCAL_ settings name")
    source.add_argument("--live", action="store_true", help="from Gemini, with your key, instead of the simulator")
    parser.set_defaults(run=_record)

    parser = subparsers.add_parser("verify", help="tell which lessons and graders no longer hold")
    parser.add_argument("names", nargs="*", metavar="NOTEBOOK", help="e.g. 04_trim or ps04_trim; default: all")
    parser.set_defaults(run=_verify)


def _simulate(args: argparse.Namespace) -> int:
    from haru_lib.model.server import ModelServer

    try:
        server = ModelServer(args.port)
    except OSError as error:
        raise CommandError(
            f"cannot listen on port {args.port} ({error.strerror}); choose another with --port"
        ) from None
    with server:
        print(f"The simulator (rule-based, not Gemini) is at {server.url}. Stop it with Ctrl-C.")
        print(f"To use it from genai.Client(), set GOOGLE_GEMINI_BASE_URL={server.url} and any API key.")
        print(f"For the openai SDK, the base URL is {server.url}/v1beta/openai/", flush=True)
        server.serve_forever()
    return 0


def _record(args: argparse.Namespace) -> int:
    from nbclient.exceptions import CellExecutionError

    from haru_lib.authoring.record import record
    from haru_lib.authoring.record_local import record_local
    from haru_lib.base.kernel import KernelLost
    from haru_lib.grading import GradingError
    from haru_lib.model import CassetteError, LiveError
    from haru_lib.model.cassette import Cassette
    from haru_lib.model.recorder import is_a_dud

    root = require_course()
    notebooks, data = _chosen(root, args.names), root / "data"
    try:
        if args.live:
            print(_forecast(notebooks, data), flush=True)
    except (LiveError, CassetteError, GradingError, KernelLost) as error:
        raise CommandError(str(error)) from None
    for notebook in notebooks:
        name = notebook.stem
        try:
            path = record_local(notebook, data) if args.local else record(notebook, data, live=args.live)
        except GradingError as error:
            raise CommandError(str(error)) from None
        except (CellExecutionError, LiveError, KernelLost) as error:
            resume = " Replies so far are saved: run the same command to resume." if args.live or args.local else ""
            cause = re.sub(r"\x1b\[[\d;]*m", "", str(error))
            raise CommandError(f"{cause}\n{name} stopped, and its cassette is unchanged.{resume}") from None
        cassette = Cassette(path) if path else None
        outcome = f"{len(cassette.recordings())} recorded from {cassette.source()}" if cassette else "needs no cassette"
        print(f"{name}: {outcome}", flush=True)
        if cassette and any(is_a_dud(*exchange) for exchange in cassette.recordings().values()):
            print("  A reply in it is empty or cut off. The same command asks for that one again.", flush=True)
    return 0


def _forecast(notebooks: list[Path], data: Path) -> str:
    from haru_lib.authoring.record import FREE_REQUESTS_A_DAY, requests_needed
    from haru_lib.model import GEMINI_MODEL
    from haru_lib.model.live import require_key

    require_key()
    needed = sum(requests_needed(notebook, data) for notebook in notebooks)
    days = max(1, math.ceil(needed / FREE_REQUESTS_A_DAY))
    return (
        f"This needs about {needed} more requests to {GEMINI_MODEL}. A free key allows about {FREE_REQUESTS_A_DAY} "
        f"a day, so it takes {'one day' if days == 1 else f'{days} days'}.\n"
        "Each reply is saved as it comes. After a quota stop or Ctrl-C, the same command goes on from there."
    )


def _verify(args: argparse.Namespace) -> int:
    from haru_lib.authoring.verify import verify

    root = require_course()
    notebooks, broken = _chosen(root, args.names), []
    for notebook, faults in verify(notebooks, data_of(root)):
        print(f"{notebook.stem}: {'DOES NOT HOLD' if faults else 'ok'}", flush=True)
        for fault in faults:
            print(f"  - {textwrap.indent(fault, '    ').lstrip()}", flush=True)
        if faults:
            broken.append(notebook.stem)
    print(f"\n{len(notebooks) - len(broken)} of {len(notebooks)} hold.", *(["To mend:", *broken] if broken else []))
    return int(bool(broken))


def _chosen(root: Path, names: list[str]) -> list[Path]:
    notebooks = {path.stem: path for path in lessons(root) + assignment_sources(root)}
    if unknown := [name for name in names if name not in notebooks]:
        raise CommandError(f"no notebook named {', '.join(unknown)}; there are {', '.join(notebooks)}")
    return [notebooks[name] for name in names or notebooks]
