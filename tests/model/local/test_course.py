"""The course in local mode: lessons, the chat site, LangChain and the commands, on the stand-in."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from langchain.agents import create_agent

from haru_lib import get_order_status, make_client
from haru_lib.authoring.run import output_text, run_notebook
from haru_lib.base.folder import lessons
from haru_lib.chat import run_turn
from haru_lib.cli import main
from haru_lib.model import Origin, capture
from haru_lib.model.cassette import Cassette
from haru_lib.model.langchain_sdk import make_langchain_model
from haru_lib.model.local import settings
from haru_lib.views import real
from tests.commands.test_setup import course  # noqa: F401
from tests.model.local.standin import MODEL, Raw, Stream, fault, says
from tests.web.conftest import haru_serve, secret, site  # noqa: F401
from tests.web.helpers import chat, events

ROOT = Path(__file__).parents[3]
# The lesson that takes calls, results and signatures apart. HARU_TEST_LOCAL_LESSONS=all runs the rest too.
USUAL = "02_manual_loop"
LESSONS = [path for path in lessons(ROOT) if path.stem == USUAL or os.environ.get("HARU_TEST_LOCAL_LESSONS") == "all"]


@pytest.mark.slow
@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_to_its_end(server, path):
    notebook = run_notebook(path, server.settings)
    text = " ".join(map(output_text, notebook.cells))
    assert "local 모드" in text and f"응답 출처: 로컬 모델({MODEL})" in text
    assert "건너뜁니다" not in text and "모델의 답을 받지 못했습니다." not in text
    assert [it.text for cell in notebook.cells for it in cell.get("outputs", []) if it.get("name") == "stderr"] == []


@pytest.mark.parametrize(
    ("environment", "steps", "shown"),
    [
        ({"HARU_MODE": "offline"}, [], "HARU_MODE=local"),
        ({"HARU_MODE": "record"}, [], "건너뜁니다"),
        ({"HARU_RECORDING": "1"}, [], "건너뜁니다"),
        ({"NBGRADER_EXECUTION": "validate"}, [], "건너뜁니다"),
        ({}, ["", "", ""], "턴을 끝내지 못했습니다"),
        ({}, [fault(404, "model not found")], "ollama pull"),
    ],
)
def test_an_experiment_runs_on_a_real_model_only_and_never_stops_a_lesson(
    server, monkeypatch, environment, steps, shown
):
    notes = []
    monkeypatch.setattr(real, "show", notes.append)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    server.script(*steps)
    with capture() as requests:
        real.on_real_model(lambda client: run_turn(client, [], "안녕", []))
    assert shown in notes[0] and len(server.bodies) == len(steps)
    assert steps or requests == []


def test_langchain(server, caplog):
    agent = create_agent(make_langchain_model(), [get_order_status])
    messages = agent.invoke({"messages": [{"role": "user", "content": "O001203 주문 상태 알려 주세요"}]})["messages"]
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai"]
    assert "O001203" in messages[-1].text and messages[-1].response_metadata["model_name"] == MODEL
    assert caplog.messages == []


def test_the_chat_site(server, site):  # noqa: F811
    http = site()
    http.post("/api/login", json={"customer_id": "C007"}).raise_for_status()
    server.script(Stream(["생각 중", "</think>", "안녕하세요"]), fault(404, f"model '{MODEL}' not found"))
    *_, (_, text), (_, done) = events(chat(http, "안녕", route="/api/chat/stream"))
    assert (done["answer"], done["source"], done["simulated"]) == ("안녕하세요", f"로컬 모델({MODEL})", False)
    assert "생각" not in text["html"]
    refused = chat(http, "안녕")
    assert refused.status_code == 502 and f"ollama pull {MODEL}" in refused.text and server.url not in refused.text


def test_serve_names_the_model(server, haru_serve):  # noqa: F811
    process, _ = haru_serve()
    assert MODEL in process.stdout.readline().decode("utf-8")


@pytest.mark.parametrize(
    ("routes", "steps", "last"),
    [
        ({}, [], "[정상] 컨텍스트 윈도"),
        ({"/v1/models": Raw("<html>", 200, "text/html")}, [], "[문제] 로컬 모델 서버"),
        ({}, [fault(404, "model not found")], f"[문제] 로컬 모델: 서버에 {MODEL} 모델이 없습니다"),
        ({}, ["네", fault(400, "it does not support tools")], "[문제] 도구 호출"),
        ({"/api/ps": Raw({"models": [{"name": MODEL, "context_length": 4096}]})}, [], "[문제] 컨텍스트 윈도: 4,096"),
    ],
)
def test_doctor(course, server, capsys, routes, steps, last):  # noqa: F811
    server.routes |= routes
    server.script(*steps)
    assert main(["doctor"]) == last.count("[문제]")
    assert re.findall(r"(?m)^\[.*", capsys.readouterr().out)[-1].startswith(last)


def test_doctor_asks_no_server_in_another_mode(course, server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("HARU_MODE", "offline")
    assert main(["doctor"]) == 0 and server.paths == []


@pytest.mark.slow
def test_record_resumes_and_its_cassette_names_the_model(course, server):  # noqa: F811
    code = (
        "from haru_lib import make_client\nfrom haru_lib.chat import run_turn\nclient = make_client()\n"
        "run_turn(client, [], '하나', []), run_turn(client, [], '둘', [], on_part=print)"
    )
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), "course/00_small.ipynb")
    cassette = Cassette(course / "data" / "cassettes" / "00_small.json")
    server.script("점검", says("<think>음</think>첫 답"), "", "", "")
    assert main(["record", "--local"]) != 0 and not cassette.path.exists()
    server.script("점검", Stream(["둘째", " 답"]))
    assert main(["record", "--local"]) == 0 and server.steps == []
    assert cassette.source() is Origin.LOCAL
    replaying = make_client("replay", cassette.path)
    turns = [run_turn(replaying, [], "하나", []), run_turn(replaying, [], "둘", [], on_part=lambda part: None)]
    assert [turn.answer for turn in turns] == ["첫 답", "둘째 답"]
    assert {it.label for turn in turns for it in turn.usage.origins} == {f"로컬 모델({MODEL}) 응답을 녹음한 카세트"}


@pytest.mark.parametrize("name", [".env.example", "README.ko.md", "docs/local-model.md", "course/00_start.ipynb"])
def test_the_instructions_name_the_default_model(name):
    assert settings.DEFAULT_MODEL in (ROOT / name).read_text(encoding="utf-8")
