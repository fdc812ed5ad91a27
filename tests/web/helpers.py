import json
import threading
import time

from haru_lib.model import Origin, client_for
from haru_lib.model.replies import build_reply
from haru_lib.model.wire import parts_of, text_of

TURN = ["question", "call", "result", "answer"]


def echo(request):
    """A model that calls a tool, then answers with the question and the number of messages that it was sent."""
    if not parts_of(request.contents[-1], "functionResponse"):
        return build_reply(request, [{"functionCall": {"name": "get_membership", "args": {}}}], Origin.SCRIPT)
    return build_reply(request, [{"text": f"{text_of(request.contents[-3])}:{len(request.contents)}"}], Origin.SCRIPT)


class Held:
    """`echo`, which keeps its answer back until `release` is set."""

    def __init__(self):
        self.waiting, self.release = [], threading.Event()
        self.client = client_for(self)

    def __call__(self, request):
        if parts_of(request.contents[-1], "functionResponse"):
            self.waiting.append(request)
            assert self.release.wait(120)
        return echo(request)


def model_at(url):
    return {"HARU_MODE": "live", "GOOGLE_GEMINI_BASE_URL": url, "GOOGLE_API_KEY": "unused", "no_proxy": "*"}


def chat(http, message, session_id="web-1", route="/api/chat"):
    return http.post(route, json={"session_id": session_id, "message": message})


def events(response):
    blocks = [block.split("\n") for block in response.text.strip().split("\n\n")]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def history(http, session_id="web-1"):
    return http.get(f"/api/history/{session_id}").raise_for_status().json()["messages"]


def echoed_questions(http, session_id="web-1", max_turns=10):
    """The stored questions, once each turn is known to be whole and to have been answered after those before it."""
    messages = history(http, session_id)
    assert [message["kind"] for message in messages] == TURN * (len(messages) // 4)
    questions = [message["text"] for message in messages[::4]]
    answers = [f"{question}:{4 * min(index, max_turns) + 3}" for index, question in enumerate(questions)]
    assert [message["text"] for message in messages[3::4]] == answers
    return questions


def wait_until(condition, pause=0.01):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)
