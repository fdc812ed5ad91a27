"""Many messages at once, several workers, and a server that is killed."""

import itertools
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from haru_lib.cli import main
from haru_lib.model.server import serving
from tests.postgres import on
from tests.web.helpers import Held, chat, echo, echoed_questions, model_at, wait_until

pytestmark = pytest.mark.slow

QUESTIONS = [f"q{number}" for number in range(20)]


def send_together(pool, http):
    barrier = threading.Barrier(len(QUESTIONS))

    def send(question):
        barrier.wait(60)
        return chat(http, question).status_code

    return {question: pool.submit(send, question) for question in QUESTIONS}


def accepted(sent):
    assert {status.result() for status in sent.values()} <= {200, 409}
    return [question for question, status in sent.items() if status.result() == 200]


def assert_all_get_in_by_retrying(pool, http, first):
    def gets_in(question):
        status = chat(http, question).status_code
        assert status in (200, 409)
        return status == 200

    rest = [question for question in QUESTIONS if question not in first]
    list(pool.map(lambda question: wait_until(lambda: gets_in(question), pause=0.2), rest))
    assert sorted(echoed_questions(http)) == sorted(first + rest)


@on()
def test_twenty_messages_at_once_are_each_whole_or_refused(site, store_url):
    model = Held()
    http = site(client=model.client, store=store_url)
    with ThreadPoolExecutor(20) as pool:
        sent = send_together(pool, http)
        wait_until(lambda: sum(status.done() for status in sent.values()) == 19)
        model.release.set()
        assert len(first := accepted(sent)) == 1 and echoed_questions(http) == first
        assert_all_get_in_by_retrying(pool, http, first)


@on("postgresql", "jsonl")
def test_twenty_messages_at_once_across_two_workers(haru_serve, store_url):
    model = Held()
    with serving(model) as url, ThreadPoolExecutor(24) as pool:
        _, http = haru_serve("--store", store_url, "--workers", "2", **model_at(url))
        http.headers["connection"] = "close"  # so that any worker may take any request
        http.post("/api/login", json={"customer_id": "C007"}).raise_for_status()
        sent = send_together(pool, http)

        def both_workers_are_mid_turn():
            """A worker admits one turn of a thread, so two in the model are two workers."""
            if len(model.waiting) == 1 and sum(not status.done() for status in sent.values()) == 1:
                question = f"extra{len(sent)}"
                sent[question] = pool.submit(lambda: chat(http, question).status_code)
            return len(model.waiting) == 2 and sum(not status.done() for status in sent.values()) == 2

        try:
            wait_until(both_workers_are_mid_turn)
        finally:
            model.release.set()
        assert len(first := accepted(sent)) == 1 and echoed_questions(http) == first
        assert_all_get_in_by_retrying(pool, http, first)


@on("jsonl", "sqlite")
def test_every_acknowledged_turn_survives_kill_9(haru_serve, store_url):
    acknowledged = {f"web-{number}": [] for number in range(6)}

    def talk(http, session_id):
        for number in itertools.count():
            try:
                response = chat(http, f"q{number}", session_id)
            except httpx2.TransportError:
                return
            response.raise_for_status()
            acknowledged[session_id].append(f"q{number}")

    with serving(echo) as url, ThreadPoolExecutor(6) as pool:
        process, http = haru_serve("--store", store_url, **model_at(url))
        http.post("/api/login", json={"customer_id": "C007"}).raise_for_status()
        talking = [pool.submit(talk, http, session_id) for session_id in acknowledged]
        try:
            wait_until(lambda: all(len(questions) >= 3 for questions in acknowledged.values()))
        finally:
            process.kill()
        for talker in talking:
            talker.result()
        _, restarted = haru_serve("--store", store_url, **model_at(url))
        restarted.cookies = http.cookies
        for session_id, questions in acknowledged.items():
            stored = echoed_questions(restarted, session_id)
            assert stored in (questions, [*questions, f"q{len(questions)}"])  # one may be saved and not yet answered
            chat(restarted, "again", session_id)
            assert echoed_questions(restarted, session_id) == [*stored, "again"]


@pytest.mark.parametrize(
    ("args", "advice"), [(["--workers", "2"], "--store"), (["--store", "chat.db"], "sqlite:///"), ([], "--port")]
)
def test_the_command_says_what_to_mend(args, advice, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1]), *args]) == 1
    assert advice in capsys.readouterr().err
