"""What every store promises, and ChatSession on top of one."""

import subprocess
import sys
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.genai import errors, types
from hypothesis import given
from hypothesis import strategies as st

from haru_lib import ChatSession
from haru_lib.chat import drop_signatures
from haru_lib.chat.stores import Conflict, MemoryStore, NotOwner, StoreError, open_store
from haru_lib.chat.stores.record import MAX_RECORD_BYTES
from haru_lib.checks.histories import join, make_dialogue, make_turns
from haru_lib.model import Call, Fault, ScriptedModel
from tests.postgres import on, postgres, store_url  # noqa: F401


@pytest.fixture
def store(store_url):  # noqa: F811
    with open_store(store_url) as opened:
        yield opened


def fill(store, turns, thread_id="t", owner="C007"):
    for after, turn in enumerate(turns):
        store.append(thread_id, owner, turn, after=after)


def session(store, *script, **options):
    return ChatSession("t", client=ScriptedModel(*script).client, store=store, verbose=False, **options)


@on()
def test_returns_the_last_turns_exactly(store):
    turns = make_turns("tcphm")
    fill(store, turns)
    assert store.load("t", "C007").turns == turns
    for last in range(7):
        saved = store.load("t", "C007", last)
        assert (saved.turns, saved.total) == (turns[max(0, 5 - last) :], 5)
    assert store.load("t", "C007", 5).for_sending() == join(turns)
    assert store.load("t", "C007", 4).for_sending() == drop_signatures(join(turns[1:]))
    assert store.load("other", "C007").total == 0


@on()
def test_any_text_and_signature_survive(store):
    @given(st.text(min_size=1), st.binary(min_size=1))
    def survives(text, signature):
        text += "\x00\u2028\r\n'; DROP TABLE haru_turns; --"
        turn = make_dialogue(text, text)
        turn[1].parts[0].thought_signature = signature
        store.append("t", "C007", turn, after=store.load("t", "C007", 0).total)
        assert store.load("t", "C007", 1).turns == [turn]

    survives()


@on()
def test_a_thread_is_its_owners_alone(store):
    first, second = make_turns("ct")
    fill(store, [first])
    for last in (None, 0, 1):
        with pytest.raises(NotOwner):
            store.load("t", "C003", last)
    for after in (0, 1):
        with pytest.raises(NotOwner):
            store.append("t", "C003", second, after=after)
    with pytest.raises(NotOwner):
        session(store, customer="C003")
    assert store.load("t", "C007").turns == [first]


@on()
def test_one_of_twenty_simultaneous_writers_wins(store, store_url):  # noqa: F811
    """Through two objects, so that no lock inside one of them can be what decides."""
    barrier, turns = threading.Barrier(20), make_turns("c" * 20)
    with store if store_url == "memory" else open_store(store_url) as other:

        def write(index, after):
            barrier.wait(30)
            try:
                (store, other)[index % 2].append("t", "C007", turns[index], after=after)
            except Conflict:
                return None
            return turns[index]

        with ThreadPoolExecutor(20) as pool:
            winners = [list(filter(None, pool.map(write, range(20), [after] * 20))) for after in range(3)]
    assert winners == [[turn] for turn in store.load("t", "C007").turns]


@on()
def test_refuses_what_is_not_one_whole_turn(store):
    [turn] = make_turns("p")
    short = types.Content(role="user", parts=turn[2].parts[:1])
    for broken in ([], turn[:1], turn[:2], turn[:3], turn[1:], turn + turn, [*turn[:2], short, turn[3]], "안녕"):
        with pytest.raises(ValueError, match="턴"):
            store.append("t", "C007", broken, after=0)
    with pytest.raises(Conflict):
        store.append("t", "C007", turn, after=1)
    with pytest.raises(StoreError, match="바이트"):
        store.append("t", "C007", make_dialogue("질문", "a" * MAX_RECORD_BYTES), after=0)
    assert store.load("t", "C007").total == 0


@on()
def test_ids_stay_apart_and_inside_the_store(store, tmp_path):
    ids = ["a", "A", "../a", "..", "/a", "..\\a", "C:a", "CON", "a.", "a b", "a_b", "%", "' OR 1=1 --", "한" * 200]
    for thread_id in ids:
        fill(store, [make_dialogue(thread_id, "답")], thread_id)
    assert [store.load(thread_id, "C007").messages[0].parts[0].text for thread_id in ids] == ids
    assert {path.name for path in tmp_path.iterdir()} <= {"대화 기록"}
    for bad in ("", "a" * 201, "a\x00", "a\n", "\ud800", 7):
        with pytest.raises(ValueError, match="thread_id"):
            store.load(bad, "C007")
    fill(store, make_turns("t"), unicodedata.normalize("NFD", "한글"))
    assert store.load("한글", "C007").total == 1


@on()
def test_changing_a_loaded_turn_does_not_change_the_store(store):
    fill(store, make_turns("c"))
    store.load("t", "C007").messages[0].parts[0].text = "바꿈"
    assert store.load("t", "C007").turns == make_turns("c")


@on()
def test_a_reopened_session_has_the_history_of_one_that_never_closed(store):
    chat = session(store, *[Call("get_membership"), "답"] * 4, max_turns=2)
    for number in range(4):
        chat.send(f"질문 {number}")
        assert session(store, max_turns=2).history == chat.history
    assert len(chat.history) == 8
    assert sum(bool(message.parts[0].thought_signature) for message in store.load("t", "C007").messages) == 4


@on("jsonl", "sqlite", "postgresql")
def test_a_session_carries_on_from_a_url(store_url):  # noqa: F811
    first = session(store_url, "답 1")
    first.send("질문 1")
    first.store.close()
    model = ScriptedModel("답 2")
    second = ChatSession("t", client=model.client, store=store_url, verbose=False)
    second.send("질문 2")
    second.store.close()
    assert model.sent == [make_dialogue("질문 1", "답 1", "질문 2")]


def test_two_sessions_on_one_thread_see_each_others_turns():
    store = MemoryStore()
    one, two = session(store, "답 1", "답 3"), session(store, "답 2")
    one.send("질문 1"), two.send("질문 2"), one.send("질문 3")
    assert one.history == join(make_turns("ttt"))


def test_an_assigned_history_is_what_is_sent_and_the_store_keeps_all():
    model = ScriptedModel("답 1", "답 2")
    chat = ChatSession("t", client=model.client, verbose=False)
    chat.send("질문 1")
    chat.history = []
    chat.send("질문 2")
    assert len(model.sent[1]) == 1
    assert chat.store.load("t", "C007").turns == make_turns("tt")


def test_a_failed_turn_or_save_leaves_no_trace():
    chat = session(MemoryStore(max_bytes=1000), Call("get_membership"), Fault(503), "길다" * 500, "답 1")
    for error in (errors.ServerError, StoreError):
        with pytest.raises(error):
            chat.send("질문")
        assert (chat.history, chat.usage) == ([], [])
    chat.send("질문 1")
    assert chat.store.load("t", "C007").turns == make_turns("t")


@pytest.mark.parametrize("bound", [{"max_threads": 2}, {"max_bytes": 13_000}])
def test_the_memory_store_drops_the_longest_idle_thread(bound):
    store, turn = MemoryStore(**bound), make_dialogue("질문", "a" * 4000)
    for thread_id, after in (("a", 0), ("b", 0), ("a", 1), ("c", 0)):
        store.append(thread_id, "C007", turn, after=after)
    assert [store.load(thread_id, "C007").total for thread_id in "abc"] == [2, 0, 1]


@pytest.mark.parametrize("url", ["", "chat.db", "jsonl:", "mysql://x", "sqlite://", "sqlite:chat.db"])
def test_a_bad_url_is_told_the_right_form(url):
    with pytest.raises(StoreError, match="sqlite:///"):
        open_store(url)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "notes.db"
    path.write_bytes(b"my notes" * 100)
    for url in (f"sqlite:///{path}", f"jsonl:{path}"):
        with pytest.raises(StoreError, match="notes.db"):
            open_store(url)
    assert path.read_bytes() == b"my notes" * 100


@on("postgresql")
def test_an_error_does_not_show_the_password(store_url):  # noqa: F811
    with pytest.raises(StoreError, match="password authentication failed") as caught:
        open_store(store_url.replace("haru:", "haru:wrong"))
    assert "wrong" not in str(caught.value)


@pytest.mark.slow
def test_a_chat_session_loads_no_database_or_server():
    code = "import sys, haru_lib; haru_lib.ChatSession('t'); print({'sqlalchemy', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "set()"
