"""A locked store, a burst of messages, and a server that must stop or change its app meanwhile."""

import asyncio
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar

import httpx2
import pytest
from fastapi import FastAPI, Request

from haru_lib.chat.stores import MemoryStore, waiting
from haru_lib.model import client_for
from haru_lib.model.server import serving
from haru_lib.web import app, desk, pool, start_site, stop_site
from tests.postgres import locked, on
from tests.web.helpers import Held, chat, echo, model_at, wait_until


def count_threads(name):
    return [thread.name for thread in threading.enumerate()].count(name)


class Stuck(MemoryStore):
    """Every load waits until `give_up` is set, then misses its deadline."""

    def __init__(self):
        super().__init__()
        self.waits, self.give_up = [], threading.Event()

    def _last(self, thread_id, count):
        self.waits.append(thread_id)
        assert self.give_up.wait(120)
        raise waiting.StoreBusy("잠겨 있습니다.")


@pytest.mark.parametrize(
    "ask", [lambda http, name: chat(http, "질문", name), lambda http, name: http.get(f"/api/history/{name}")]
)
def test_those_queued_behind_a_locked_store_do_not_wait_for_it_again(site, monkeypatch, ask):
    for module, name in ((desk, "MAX_RUNNING"), (app, "MAX_READING")):
        monkeypatch.setattr(module, name, 2)
    for module, name in ((desk, "MAX_WAITING"), (app, "MAX_WAITING_TO_READ")):
        monkeypatch.setattr(module, name, 48)
    store = Stuck()
    http = site(store=store)
    with ThreadPoolExecutor(51) as browsers:
        asked = [browsers.submit(ask, http, f"web-{number}") for number in range(51)]
        wait_until(lambda: any(each.done() for each in asked))  # the one too many, so the other 50 are in
        assert [http.get(path).status_code for path in ("/", "/api/me", "/api/shop")] == [200] * 3
        store.give_up.set()
    assert [each.result().status_code for each in asked] == [503] * 51
    assert len(store.waits) == 2


@pytest.mark.slow
@on("jsonl", "sqlite", "postgresql")
def test_a_locked_store_gives_503_and_then_recovers(site, store_url, monkeypatch):
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 0.5)
    http = site(client=client_for(echo), store=store_url)
    with ThreadPoolExecutor(40) as browsers, locked(store_url):
        responses = list(browsers.map(lambda number: chat(http, "질문", f"web-{number}"), range(40)))
        responses.append(http.get("/api/history/web-1"))
    assert {(response.status_code, "저장소" in response.json()["error"]) for response in responses} == {(503, True)}
    assert chat(http, "질문").json()["turn"] == 1


def test_a_burst_waits_in_the_queue_and_not_on_threads(site, monkeypatch):
    monkeypatch.setattr(desk, "MAX_RUNNING", 2)
    monkeypatch.setattr(desk, "MAX_WAITING", 10)
    model, before = Held(), set(threading.enumerate())
    http = site(client=model.client)
    with ThreadPoolExecutor(15) as browsers:
        sent = [browsers.submit(chat, http, "질문", f"web-{number}") for number in range(15)]
        wait_until(lambda: sum(each.done() for each in sent) == 3)
        started = [thread.name for thread in set(threading.enumerate()) - before]
        model.release.set()
    assert started.count("haru-turn") == 2
    assert sorted(each.result().status_code for each in sent) == [200] * 12 + [503] * 3


def test_a_job_leaves_nothing_to_the_next_and_an_idle_thread_ends(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
    customer, one = ContextVar("customer", default=None), pool.Pool("test-pool", 1, 1)

    async def run(*jobs):
        return await asyncio.gather(*[asyncio.wrap_future(one.submit(job)) for job in jobs])

    assert asyncio.run(run(lambda: customer.set("C007"), customer.get))[1] is None
    wait_until(lambda: count_threads("test-pool") == 0)
    assert asyncio.run(run(lambda: 7)) == [7]


def test_no_job_starts_while_the_event_loop_is_behind(monkeypatch):
    monkeypatch.setattr(pool, "LOOP_SECONDS", 60)
    started = threading.Event()

    async def burst():
        jobs = pool.Pool("test-burst", 4, 4)
        futures = [jobs.submit(started.set) for _ in range(8)]
        assert not started.wait(0.2)  # which keeps the loop from coming round
        await asyncio.gather(*map(asyncio.wrap_future, futures))

    asyncio.run(burst())
    assert started.is_set()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_does_not_wait_for_the_model(haru_serve):
    model = Held()
    with serving(model) as url, ThreadPoolExecutor(1) as browsers:
        process, http = haru_serve(**model_at(url))
        browsers.submit(chat, http, "질문")
        try:
            wait_until(lambda: model.waiting)
            process.send_signal(signal.SIGINT)
            process.wait(50)  # the model is still held
        finally:
            model.release.set()


def named_app(name, steps, may_start=None):
    @asynccontextmanager
    async def lifespan(app):
        steps.append(f"start {name}")
        if may_start:
            may_start()
        yield {"name": name}
        steps.append(f"stop {name}")

    named = FastAPI(lifespan=lifespan)

    @named.get("/")
    async def index(request: Request):
        return request.state.name

    return named


@pytest.mark.slow
def test_a_page_that_is_loading_outlives_a_restart():
    steps, late = [], []
    first = start_site(named_app("first", steps))
    address = ("127.0.0.1", first.port)
    early = socket.create_connection(address, 30)
    start_site(named_app("second", steps, lambda: late.append(socket.create_connection(address, 30))))
    first.stop()  # it was replaced, so this stops nothing
    for connection in (early, *late):
        with connection:
            connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            assert connection.makefile("rb").read().endswith(b'"second"')
    stop_site()
    assert steps == ["start first", "stop first", "start second", "stop second"]


@pytest.mark.slow
def test_an_app_that_cannot_start_is_told_and_the_next_one_can():
    url = start_site(named_app("first", [])).url
    with pytest.raises(RuntimeError, match="시작하다가"):
        start_site(named_app("broken", [], lambda: 1 / 0))
    assert start_site(named_app("third", [])).url == url
    assert httpx2.get(url, trust_env=False).json() == "third"
    stop_site()
