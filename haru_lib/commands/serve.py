"""`haru serve`."""

import argparse

from haru_lib.commands import CommandError, Subparsers, port_number


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("serve", help="run the chat site")
    parser.add_argument("--port", type=port_number, default=8000, help="default: %(default)s; 0 takes a free port")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, which only this machine can reach")
    parser.add_argument(
        "--store",
        metavar="URL",
        help="memory, jsonl:FOLDER, sqlite:///FILE or postgresql://USER@HOST/DB; default: $HARU_STORE, else memory",
    )
    parser.add_argument("--workers", type=_positive, default=1, metavar="N", help="processes; default: %(default)s")
    parser.add_argument(
        "--max-turns", type=_positive, default=10, metavar="N", help="earlier turns in a request; default: %(default)s"
    )
    parser.set_defaults(run=_serve)


def _positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 10000")
    return int(text)


def _about_local_model() -> str:
    """A server that is down does not stop the site: it may be started later."""
    from haru_lib.model import LocalError
    from haru_lib.model.local import read_settings
    from haru_lib.model.local.checkup import Checkup

    settings = read_settings()
    try:
        return f"로컬 모델 {settings.model}, 서버 {Checkup(settings).server()}"
    except LocalError as error:
        return f"주의: {error}"


def _serve(args: argparse.Namespace) -> int:
    from haru_lib.base.settings import setting
    from haru_lib.chat.stores import StoreError, open_store
    from haru_lib.model import LiveError, current_mode
    from haru_lib.web import create_app, server

    url = args.store or setting("HARU_STORE") or "memory"
    if url == "memory" and args.workers > 1:
        raise CommandError("프로세스끼리는 메모리를 함께 쓰지 못합니다. --workers를 쓰려면 --store도 정하세요.")
    try:
        store = open_store(url)
        app = create_app(store=store, max_turns=args.max_turns)  # with workers too: a fault is told once, and plainly
    except (StoreError, LiveError, ValueError) as error:
        raise CommandError(str(error)) from None
    with store:
        try:
            listener = server.listen(args.host, args.port)
        except OSError as error:
            raise CommandError(
                f"{args.host}의 {args.port}번 포트를 열 수 없습니다({error.strerror}). --port로 다른 번호를 고르세요."
            ) from None
        host = f"[{args.host}]" if ":" in args.host else args.host
        print(f"하루 상담 창: http://{host}:{listener.getsockname()[1]} ({current_mode()} 모드, 끝내려면 Ctrl-C)")
        if current_mode() == "local":
            print(_about_local_model())
        if url == "memory":
            print("대화는 메모리에만 있어서 서버를 끄면 사라집니다. 남기려면 --store sqlite:///chat.db 를 붙이세요.")
        if not server.is_loopback(listener):
            print("주의: 로그인은 흉내일 뿐입니다. 이 주소에 닿는 누구나 어느 고객으로든 들어와 모델을 쓸 수 있습니다.")
        print(end="", flush=True)
        if args.workers == 1:
            server.serve(listener, app)
        else:
            store.close()
            server.serve_in_workers(listener, args.workers, url, args.max_turns)
    return 0
