"""What is recorded from a live model, how a recording resumes, and how an earlier release's cassette replays."""

import json

import nbformat
import pytest
from google.genai import errors, types

from haru_lib import GEMINI_MODEL, CassetteMiss, ask, make_client
from haru_lib.authoring import record as recording
from haru_lib.chapters.ch07_summary_memory import checks as ch07
from haru_lib.chat import EmptyReply, user_message
from haru_lib.checks.core import replay_client
from haru_lib.checks.histories import make_history
from haru_lib.checks.recorded import same_requests
from haru_lib.cli import main
from haru_lib.model import Call, Cut, Empty, Fault, Origin, ScriptedModel, capture, origin_of, traffic
from haru_lib.model.cassette import Cassette
from haru_lib.model.openai_sdk import make_openai_client
from haru_lib.model.wire import Reply, Request

FORMER = "gemini-3.5-flash"
HELLO = {"contents": [{"parts": [{"text": "안녕"}], "role": "user"}]}
ANSWER = {"candidates": [{"content": {"role": "model", "parts": [{"text": "녹음"}]}, "finishReason": "STOP"}]}


def say(client, text="안녕", model=GEMINI_MODEL, **config):
    return client.models.generate_content(model=model, contents=text, config=config)


@pytest.mark.parametrize("mode", ["offline", "replay"])
@pytest.mark.parametrize(("recorded", "asked"), [(FORMER, GEMINI_MODEL), (GEMINI_MODEL, FORMER)])
def test_a_recording_under_one_default_model_answers_for_the_other(tmp_path, mode, recorded, asked):
    tape = tmp_path / "tape.json"
    Cassette(tape).add(Request(recorded, "generateContent", HELLO), Reply(ANSWER, Origin.GEMINI))
    assert origin_of(say(make_client(mode, tape), model=asked)) == Origin.GEMINI_CASSETTE
    with pytest.raises(CassetteMiss, match=r"곳은 contents\[0\]"):
        say(make_client("replay", tape), "안녕히", asked)
    with pytest.raises(CassetteMiss, match="곳은 model"):
        say(make_client("replay", tape), model="gemini-4-hydrogen")


def test_a_temperature_of_0_may_be_left_out_for_the_model_that_ignores_it_but_not_in_a_check(tmp_path):
    tape, body = tmp_path / "tape.json", {**HELLO, "generationConfig": {"temperature": 0.0}}
    Cassette(tape).add(Request(FORMER, "generateContent", body), Reply(ANSWER, Origin.GEMINI))
    assert say(make_client("replay", tape)).text == say(replay_client(str(tape)), temperature=0).text == "녹음"
    for client, config in ((make_client("replay", tape), {"temperature": 1}), (replay_client(str(tape)), {})):
        with pytest.raises(CassetteMiss, match="temperature"):
            say(client, **config)


@pytest.mark.parametrize(("recorded", "sent"), [(1.0, 1), (1, 1.0)])
def test_a_setting_is_found_by_its_value(tmp_path, recorded, sent):
    tape, body = tmp_path / "tape.json", {**HELLO, "generationConfig": {"temperature": recorded}}
    Cassette(tape).add(Request(GEMINI_MODEL, "generateContent", body), Reply(ANSWER, Origin.GEMINI))
    config = types.GenerateContentConfig()
    config.temperature = sent
    models = make_client("replay", tape).models
    assert models.generate_content(model=GEMINI_MODEL, contents="안녕", config=config).text == "녹음"
    config.temperature = 1.5
    with pytest.raises(CassetteMiss, match="temperature"):
        models.generate_content(model=GEMINI_MODEL, contents="안녕", config=config)


@pytest.mark.parametrize("role", [None, "system", "user"])
def test_a_system_instruction_is_found_by_its_text(tmp_path, role):
    tape, body = tmp_path / "tape.json", {**HELLO, "systemInstruction": {"parts": [{"text": "짧게"}], "role": "user"}}
    recorded = Request(GEMINI_MODEL, "generateContent", body)
    Cassette(tape).add(recorded, Reply(ANSWER, Origin.GEMINI))

    def ask_with(text):
        config = {"system_instruction": types.Content(role=role, parts=[types.Part(text=text)])}
        return make_client("replay", tape).models.generate_content(model=GEMINI_MODEL, contents="안녕", config=config)

    with capture() as sent:
        assert ask_with("짧게").text == "녹음"
    same_requests(sent, [recorded])
    with pytest.raises(CassetteMiss, match="systemInstruction"):
        ask_with("길게")


def test_a_chat_request_saved_without_its_settings_still_replays(tmp_path):
    tape, options = tmp_path / "tape.json", {"response_format": {"type": "json_object"}, "n": 2}
    Cassette(tape).add(
        Request(FORMER, "chatCompletions", {**HELLO, "chatOptions": options}), Reply(ANSWER, Origin.GEMINI)
    )
    client, messages = make_openai_client("replay", tape), [{"role": "user", "content": "안녕"}]
    reply = client.chat.completions.create(model=GEMINI_MODEL, messages=messages, **options)
    assert reply.choices[0].message.content == "녹음"


def test_a_summary_request_that_the_former_default_took_keeps_its_grade():
    def next_summary(client, summary, old, max_chars):
        said = [message for message in old if message.parts[0].text]
        return say(client, [user_message(f"{max_chars}자로 요약: {summary}"), *said]).text

    ch07.next_summary(next_summary, "앞선 요약", "tc", 200)
    with pytest.raises(errors.ClientError, match="ending with a model turn"):
        next_summary(make_client(), "앞선 요약", make_history("tc"), 200)


def test_a_made_up_call_has_the_id_and_signature_that_an_old_cassette_expects():
    client = ScriptedModel(Call("f"), repeat=True).client
    assert say(client).parts == say(client, model=FORMER).parts


def test_a_latest_name_is_asked_of_v1beta():
    paths = []
    stop = traffic.watch(lambda request, origin: paths.append(request.url.path))
    say(make_client(), model="gemini-flash-latest")
    stop()
    assert paths == ["/v1beta/models/gemini-flash-latest:generateContent"]


def test_a_dud_is_not_recorded_unless_the_request_asked_for_it(upstream, tmp_path):
    duds = [Empty(), " ", Cut("환불 금액은 12,"), Empty("MALFORMED_FUNCTION_CALL")]
    upstream(ScriptedModel(*duds, "답", Cut("짧")))
    tape = tmp_path / "tape.json"
    client = make_client("record", tape)
    for _ in duds:
        with pytest.raises(EmptyReply):
            ask("질문", client=client)
        assert not tape.exists()
    ask("질문", client=client)
    say(client, max_output_tokens=1)
    client = make_client("replay", tape)
    assert (ask("질문", client=client), say(client, max_output_tokens=1).text) == ("답", "짧")


def test_a_dud_that_an_earlier_release_saved_is_asked_again(upstream, tmp_path):
    tape, empty = tmp_path / "tape.json", {"candidates": [{"finishReason": "STOP"}]}
    Cassette(tape).add(Request(GEMINI_MODEL, "generateContent", HELLO), Reply(empty, Origin.SCRIPT))
    upstream(ScriptedModel("답"))
    assert say(make_client("record", tape)).text == say(make_client("replay", tape)).text == "답"


@pytest.fixture
def course(tmp_path, monkeypatch):
    """`course(questions)` makes a lesson ask those, and carry on after any error. It is run without a kernel."""

    def set_lesson(questions):
        def run_notebook(path, settings):
            with monkeypatch.context() as patch:
                for name, value in settings.items():
                    patch.setenv(name, value)
                client = make_client()
                for question in questions:
                    try:
                        say(client, question)
                    except Exception as error:
                        print(error)

        monkeypatch.setattr(recording, "run_notebook", run_notebook)
        return tmp_path / "data" / "cassettes" / "01_mine.json"

    (tmp_path / "course").mkdir()
    (tmp_path / "nbgrader_config.py").touch()
    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "course" / "01_mine.ipynb")
    monkeypatch.chdir(tmp_path)
    return set_lesson


def answers(tape):
    exchanges = json.loads(tape.read_text(encoding="utf-8"))["exchanges"]
    return [exchange["reply"]["candidates"][0]["content"].get("parts", [{}])[0].get("text") for exchange in exchanges]


def test_a_live_recording_tells_its_cost_resumes_and_replaces_only_when_whole(course, upstream, capsys):
    tape = course(["하나", "둘", "셋"])
    assert main(["record"]) == 0
    before, quota = tape.read_bytes(), Fault(429, "RequestsPerDay")
    model = upstream(ScriptedModel("1", quota, quota, Empty(), "2", "3"))
    assert main(["record", "--live"]) == 1
    told = capsys.readouterr()
    assert "about 3 more requests" in told.out and "about 20 a day" in told.out
    assert "내일" in told.err and "resume" in told.err and tape.read_bytes() == before
    assert main(["record", "--live"]) == 0
    assert "about 2 more requests" in capsys.readouterr().out
    assert (answers(tape), len(model.requests)) == (["1", "2", "3"], 6)

    course(["셋"])
    assert main(["record", "--live"]) == 0
    assert (answers(tape), len(model.requests)) == (["3"], 6)


def test_a_dud_that_comes_twice_is_kept_but_not_for_good(course, upstream, capsys):
    tape = course(["하나"])
    upstream(ScriptedModel(Empty(), Empty(), "1"))
    assert main(["record", "--live"]) == 0
    told = capsys.readouterr().out
    assert "about 1 more" in told and "empty or cut off" in told and answers(tape) == [None]
    assert main(["record", "--live"]) == 0
    assert answers(tape) == ["1"]
