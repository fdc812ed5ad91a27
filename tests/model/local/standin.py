"""A chat-completions server on loopback that follows a script, and past the script's end asks the simulator."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from haru_lib.model.chat_request import PATH
from haru_lib.model.simulator import simulate
from haru_lib.model.wire import respond

MODEL = "stand-in:1b"
USAGE = {"prompt_tokens": 30, "completion_tokens": 7}


@dataclass
class Raw:
    body: object
    status: int = 200
    kind: str = "application/json"


@dataclass
class Stream:
    """Each item is text, a delta, a whole event (it has "choices" or "error"), or a threading.Event to wait for."""

    items: list
    finish: str | None = "stop"  # None: it breaks off


def call(name="get_order_status", arguments='{"order_id": "O001203"}', **others):
    return {"type": "function", "function": {"name": name, "arguments": arguments}, **others}


def says(content=None, *calls, finish="stop", usage=USAGE, **fields):
    message = {"role": "assistant", "content": content, "tool_calls": list(calls) or None, **fields}
    return Raw({"model": MODEL, "choices": [{"message": message, "finish_reason": finish}], "usage": usage})


def fault(status, message):
    return Raw({"error": {"message": message}}, status)


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.bodies, self.headers, self.paths = [], [], [], []
        self.routes = {"/v1/models": Raw({"data": [{"id": MODEL}]})}
        self.reader_left = threading.Event()

    def script(self, *steps):
        self.steps[:] = [says(step) if isinstance(step, str) else step for step in steps]

    @property
    def settings(self):
        return {"HARU_MODE": "local", "HARU_LOCAL_URL": self.url, "HARU_LOCAL_MODEL": MODEL}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.server.headers.append(dict(self.headers))
        self.send(self.server.routes.get(self.path, Raw("404 page not found", 404, "text/plain")))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path not in ("/v1/chat/completions", "/v1/embeddings"):
            return self.do_GET()
        self.server.paths.append(self.path)
        self.server.headers.append(dict(self.headers))
        self.server.bodies.append(body)
        step = self.server.steps.pop(0) if self.server.steps else unscripted(body)
        if isinstance(step, threading.Event):
            return step.wait(30)
        self.stream(step) if isinstance(step, Stream) else self.send(step)

    def start(self, status, kind):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()

    def send(self, raw):
        self.start(raw.status, raw.kind)
        with suppress(OSError):
            self.wfile.write((raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode())

    def stream(self, stream):
        self.start(200, "text/event-stream")
        try:
            for item in stream.items:
                if isinstance(item, threading.Event):
                    assert item.wait(30)
                    continue
                item = {"content": item} if isinstance(item, str) else item
                self.event(item if {"choices", "error"} & set(item) else {"choices": [{"delta": item}]})
            if stream.finish:
                self.event({"choices": [{"delta": {}, "finish_reason": stream.finish}]})
                self.event({"choices": [], "usage": USAGE})
                self.wfile.write(b"data: [DONE]\n\n")
        except OSError:
            self.server.reader_left.set()

    def event(self, event):
        self.wfile.write(f"data: {json.dumps({'model': MODEL, **event}, ensure_ascii=False)}\n\n".encode())

    def log_message(self, *args):
        pass


def unscripted(body):
    if "input" in body:
        size = body.get("dimensions", 8)
        vectors = [[float(len(text) % (2 + place)) + 1 for place in range(size)] for text in body["input"]]
        return Raw({"model": body["model"], "data": [{"embedding": it, "index": i} for i, it in enumerate(vectors)]})
    # Under the name of a model that wants no signatures, as no local server does.
    reply = respond(simulate, PATH, json.dumps({**body, "model": "gemini-2.5-flash"}).encode())
    return Raw(reply.text.replace("haru-simulator", MODEL), reply.status_code, reply.headers["content-type"])


@contextmanager
def standing_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
