"""What was written against a release still finds its names, arguments, commands, settings and routes."""

import argparse
import inspect
import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from operator import attrgetter

import ipywidgets
import pytest
from fastapi.testclient import TestClient

from haru_lib import CassetteMiss, ask, make_client
from haru_lib.cli import build_parser, main
from haru_lib.grading.settings import Grading
from haru_lib.model import current_mode
from haru_lib.model.live import base_url, require_key
from haru_lib.shop import load_shop
from haru_lib.views import Explorer
from haru_lib.web import create_app

BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def broken_parameters(released, function):
    """Those with which a call that worked then would fail now, or mean something else."""
    then, now = inspect.signature(eval(f"lambda {released}: None")).parameters, inspect.signature(function).parameters
    for position, (name, old) in enumerate(then.items()):
        new = now.get(name)
        if new is None or new.kind not in (old.kind, new.POSITIONAL_OR_KEYWORD):
            yield f"{name} is gone"
        elif old.kind in BY_POSITION and list(now).index(name) != position:
            yield f"{name} has moved"
        elif old.default is not old.empty and new.default is new.empty:
            yield f"{name} is required"
        elif old.default not in (old.empty, ...) and new.default != old.default:
            yield f"{name} has another default"
    for name, new in now.items():
        if name not in then and new.default is new.empty and new.kind not in VARIADIC:
            yield f"{name} is new and required"


@pytest.mark.parametrize(
    ("now", "faults"),
    [
        (lambda a, b=1, c=2, *, d=3: None, []),
        (lambda a: None, ["b is gone"]),
        (lambda a, c=2, b=1: None, ["b has moved"]),
        (lambda a, b: None, ["b is required"]),
        (lambda a, b=2: None, ["b has another default"]),
        (lambda a, b=1, *, c: None, ["c is new and required"]),
    ],
)
def test_a_broken_signature_is_noticed(now, faults):
    assert list(broken_parameters("a, b=1", now)) == faults


def test_names_and_their_parameters(interface):
    faults = []
    for module_name, names in interface["names"].items():
        module = import_module(module_name)
        for name, parameters in names.items():
            value = attrgetter(name)(module)
            if parameters is not None:
                faults += [f"{module_name}.{name}: {fault}" for fault in broken_parameters(parameters, value)]
    assert faults == []


def test_commands_and_flags(interface):
    (subparsers,) = [action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction)]
    for command, released in interface["commands"].items():
        actions = subparsers.choices[command]._actions
        positional = [action for action in actions if not action.option_strings]
        now = {str(position): str(action.nargs or 1) for position, action in enumerate(positional)}
        now |= {flag: str(action.default) for action in actions for flag in action.option_strings}
        assert {name: now.get(name) for name in released} == released, command
        assert not any(action.required for action in actions if set(action.option_strings) - set(released)), command


def test_grading_settings(interface):
    released = interface["grading_settings"]
    assert {name: getattr(Grading(), name) for name in released} == released
    assert set(released) <= set(Grading.class_traits(config=True))
    for kernel in ("auto", "sandbox", "sandbox-each", "fork", "plain"):
        assert Grading(kernel=kernel).kernel == kernel


def test_routes(interface):
    app = create_app(secret="a secret for the tests alone")
    assert set(interface["routes"]) <= {f"{method} {route.path}" for route in app.routes for method in route.methods}
    who = {"customer_id", "name", "logged_in"}
    reply = {"answer", "session_id", "customer_id", "turn", "tools", "source", "simulated"}
    message = {"session_id": "web-1", "message": "텀블러 얼마예요?"}
    with TestClient(app) as http:
        assert set(http.post("/api/login", json={"customer_id": "C007"}).json()) >= who
        assert "haru_login" in http.cookies
        assert set(http.get("/api/me").json()) >= who
        assert set(http.get("/api/shop").json()) >= {"today", "max_message_chars", "customers"}
        assert set(http.post("/api/chat", json=message).json()) >= reply
        stream = http.post("/api/chat/stream", json=message | {"message": "우산 얼마예요?"}).text
        events = [block.split("\n") for block in stream.strip().split("\n\n")]
        names = [name.removeprefix("event: ") for name, _ in events]
        assert list(dict.fromkeys(names)) == ["start", "call", "result", "text", "done"]
        assert set(json.loads(events[-1][1].removeprefix("data: "))) >= reply
        history = http.get("/api/history/web-1?last=1").json()
        assert set(history) >= {"session_id", "customer_id", "turns", "max_turns", "messages"}
        assert (history["turns"], len(history["messages"])) == (2, 4)
        assert set(http.post("/api/logout", json={}).json()) >= who
        refused = http.get("/api/history/web-1")
        assert (refused.status_code, list(refused.json())) == (403, ["error"])


def test_the_settings_of_the_model(course, monkeypatch):
    monkeypatch.delenv("HARU_MODE")
    lines = ["HARU_MODE=replay", "GEMINI_API_KEY=second", "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:9"]
    (course / ".env").write_text("\n".join(lines), encoding="utf-8")
    assert (current_mode(), require_key(), base_url()) == ("replay", "second", "http://127.0.0.1:9")
    monkeypatch.setenv("GOOGLE_API_KEY", "first")
    assert require_key() == "first"
    for mode in ("offline", "replay", "live", "record"):
        monkeypatch.setenv("HARU_MODE", mode)
        assert current_mode() == mode


@pytest.mark.slow
def test_the_setting_for_the_models_name():
    code = "import haru_lib; print(haru_lib.GEMINI_MODEL)"
    environment = os.environ | {"GEMINI_MODEL": "my-model"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "my-model"


def test_the_settings_of_folders(course, tmp_path, monkeypatch):
    elsewhere = shutil.copytree(course / "data", tmp_path / "elsewhere")
    products = elsewhere / "products.csv"
    products.write_bytes(products.read_bytes().replace(b",12900,", b",13579,"))
    monkeypatch.setenv("HARU_DATA", str(elsewhere))
    assert 13579 in set(load_shop().products["price"])
    monkeypatch.setenv("HARU_CASSETTE_DIR", str(tmp_path / "tapes"))
    monkeypatch.setenv("HARU_CASSETTE", "mine")
    with pytest.raises(CassetteMiss, match=r"tapes.mine\.json"):
        ask("안녕하세요", client=make_client("replay"))


def test_the_settings_of_the_site_and_the_widgets(monkeypatch, capsys):
    monkeypatch.setenv("HARU_STORE", "nowhere")
    assert main(["serve"]) == 1
    assert "nowhere" in capsys.readouterr().err
    monkeypatch.setenv("HARU_WEB_SECRET", "short")
    with pytest.raises(ValueError, match="HARU_WEB_SECRET"):
        create_app()
    monkeypatch.setenv("HARU_STATIC", "1")
    assert set(Explorer(lambda n: n, n=ipywidgets.IntSlider())._repr_mimebundle_()) == {"text/html", "text/plain"}
