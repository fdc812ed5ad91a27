"""See what the clients send, in any mode."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import httpx2

from haru_lib.model.origin import HEADER, NOTICE_HEADER, Origin
from haru_lib.model.wire import Request, readable

Watcher = Callable[[httpx2.Request, Origin], None]

_watchers: list[Watcher] = []
notice_readers: list[Callable[[str], None]] = []  # each is told what the simulator could not honour


def watch(watcher: Watcher) -> Callable[[], None]:
    """Call `watcher` for every request of any client that gets a reply. Returns a function that stops the watching."""
    _watchers.append(watcher)
    return lambda: _watchers.remove(watcher)


@contextmanager
def capture() -> Iterator[list[Request]]:
    """The requests sent inside the `with` block, by any client on any thread, refused ones included."""
    requests: list[Request] = []

    def keep(request: httpx2.Request, origin: Origin) -> None:
        if read := readable(request):
            requests.append(read)

    stop = watch(keep)
    try:
        yield requests
    finally:
        stop()


def announce(response: httpx2.Response) -> None:
    for watcher in tuple(_watchers):
        watcher(response.request, Origin(response.headers[HEADER]))
    if NOTICE_HEADER in response.headers:
        for reader in notice_readers:
            reader(unquote(response.headers[NOTICE_HEADER]))
