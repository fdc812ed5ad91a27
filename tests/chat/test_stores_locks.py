"""A store that another program has locked, and a database role with few rights."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
import sqlalchemy as sa

from haru_lib.chat.stores import StoreError, open_store, waiting
from haru_lib.checks.histories import make_turns
from tests.postgres import locked, on, postgres, store_url  # noqa: F401

[TURN] = make_turns("t")
CALLERS = 40  # more than a pool has connections


@pytest.fixture
def store(store_url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 0.5)
    with open_store(store_url) as opened:
        yield opened


def save(store):
    store.append("t", "C007", TURN, after=0)


def load(store):
    return store.load("t", "C007")


@pytest.mark.slow
@on("jsonl", "sqlite", "postgresql")
@pytest.mark.parametrize("use", [save, load])
def test_simultaneous_callers_wait_side_by_side(store, store_url, monkeypatch, use):  # noqa: F811
    """Nobody leaves until all have given up. If each waited for the one before, only one would ever get there."""
    gave_up, missed = threading.Barrier(CALLERS), waiting.Deadline.missed

    def give_up_together(deadline):
        gave_up.wait(60)
        return missed(deadline)

    with ThreadPoolExecutor(CALLERS) as pool, locked(store_url), monkeypatch.context() as patch:
        patch.setattr(waiting.Deadline, "missed", give_up_together)
        if store_url.startswith("jsonl"):  # the first in the queue lets go before it gives up, so hold its place too
            store._locks[store.path("t").stem[-1]].acquire()
        errors = [call.exception() for call in [pool.submit(use, store) for _ in range(CALLERS)]]
    assert {type(error) for error in errors} == {waiting.StoreBusy}


@pytest.mark.slow
@on("sqlite", "postgresql")
def test_waiting_for_a_connection_counts_towards_the_deadline(store):
    assert store._engine.pool.timeout() < waiting.WAIT_SECONDS / 10
    with ExitStack() as taken:
        with suppress(sa.exc.TimeoutError):
            for _ in range(CALLERS):
                taken.enter_context(store._engine.connect())
        with pytest.raises(waiting.StoreBusy):
            load(store)


@pytest.mark.slow
@on("sqlite")
@pytest.mark.parametrize("statement", ["BEGIN IMMEDIATE", "BEGIN; SELECT * FROM haru_turns"])
def test_a_save_that_gave_up_leaves_no_turn_and_no_lock(store, store_url, statement):  # noqa: F811
    with locked(store_url, statement):
        with pytest.raises(waiting.StoreBusy):
            save(store)
        assert load(store).total == 0
    with locked(store_url):
        pass
    save(store)
    assert load(store).total == 1


@pytest.mark.slow
@on("sqlite", "postgresql")
def test_a_lock_that_ends_in_time_is_waited_out(store, store_url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 10)
    refused = threading.Event()
    sa.event.listen(store._engine, "handle_error", lambda context: refused.set())
    with ThreadPoolExecutor(1) as pool, locked(store_url):
        saving = pool.submit(save, store)
        assert refused.wait(60)
    saving.result()
    assert load(store).total == 1


@pytest.mark.slow
@on("postgresql")
def test_a_role_without_create_uses_the_table_once_it_exists(store_url):  # noqa: F811
    import psycopg

    clerk = sa.make_url(store_url).set(username="clerk", password="clerk").render_as_string(hide_password=False)
    with psycopg.connect(store_url, autocommit=True) as owner:
        owner.execute("CREATE ROLE clerk LOGIN PASSWORD 'clerk'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        with pytest.raises(StoreError, match="permission denied"):
            open_store(clerk)
        open_store(store_url).close()
        owner.execute("GRANT SELECT, INSERT ON haru_turns TO clerk")
    with open_store(clerk) as store:
        save(store)
        assert load(store).turns == [TURN]
