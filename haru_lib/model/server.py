"""An offline model as a Gemini REST server on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from haru_lib.model.interactions.store import InteractionStore
from haru_lib.model.interactions.transport import WithInteractions
from haru_lib.model.origin import Origin
from haru_lib.model.simulator import simulate
from haru_lib.model.stand_ins import with_stand_ins
from haru_lib.model.wire import Backend, Refusal, transport_for

MAX_BODY_BYTES = 20_000_000


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, port: int = 0, backend: Backend = simulate) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.transport = WithInteractions(transport_for(with_stand_ins(backend)), InteractionStore())
        self.url = f"http://127.0.0.1:{self.server_port}"


@contextmanager
def serving(backend: Backend = simulate) -> Iterator[str]:
    """Serve on a free port in the background, and yield the URL."""
    with ModelServer(0, backend) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    timeout = 30

    def do_POST(self) -> None:
        try:
            self._send(self.server.transport.handle_request(self._request()))
        except Refusal as refusal:
            self._send(refusal.reply(Origin.SIMULATOR).to_http())

    do_GET = do_DELETE = do_POST

    def _request(self) -> httpx2.Request:
        length = self.headers.get("content-length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            raise Refusal(f"Request payload size exceeds the limit: {MAX_BODY_BYTES} bytes.")
        content = self.rfile.read(int(length))
        if not self.path.startswith("/") or self.path == "/":
            raise Refusal("This is Haru's simulator. POST to /v1/models/MODEL:generateContent.", 404)
        try:
            return httpx2.Request(self.command, self.server.url + self.path, content=content)
        except httpx2.InvalidURL as error:
            raise Refusal(str(error)) from None

    def _send(self, response: httpx2.Response) -> None:
        self.send_response(response.status_code)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.read())

    def log_message(self, format: str, *args: object) -> None:
        """Quiet: a client may put its key in the URL."""
