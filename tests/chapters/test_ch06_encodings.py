"""However a file is opened, an answer that leans on the default encoding fails, and one that names UTF-8 passes."""

import builtins
import io
import locale

import pytest

from haru_lib.chapters.ch06_persistence import checks
from haru_lib.checks import CheckFailed

REPLY = """
import codecs, io, json, locale, os
from io import TextIOWrapper as Wrapper, open as io_open
from google.genai import types
from haru_lib import CustomerSession
from haru_lib.chat import run_turn
from haru_lib.chat.turns import trim_for_sending

def reply(client, path, question, max_turns):
    mode = "r"
    with {reading} as file:
        history = [types.Content.model_validate(item) for line in file for item in json.loads(line)["messages"]]
    turn = run_turn(client, trim_for_sending(history, max_turns), question, CustomerSession("C007").tools())
    messages = [message.model_dump(mode="json", exclude_none=True) for message in turn.messages]
    mode = "a"
    with {writing} as file:
        file.write(json.dumps(dict(version=1, messages=messages), ensure_ascii=False) + "\\n")
    return turn.answer
"""
RECOVER = """
def recover(path):
    data = path.read_bytes()
    whole = data[: data.rfind(b"\\n") + 1]
    path.write_bytes(whole)
    {rewrite}
    return whole.count(b"\\n")
"""
RIGHT = "open(path, mode, encoding='utf-8')"
WAYS = [
    "open(path, mode, {})",
    "io_open(path, mode, {})",
    "path.open(mode, {})",
    "codecs.open(path, mode, {})",
    "os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND), mode, {})",
    "io.TextIOWrapper(open(path, mode + 'b'), {})",
    "Wrapper(open(path, mode + 'b'), {})",
]
NO_NAMES = [
    "encoding=None",
    "encoding='locale'",
    "encoding=locale.getencoding()",
    "encoding=locale.getpreferredencoding(False)",
    "errors='ignore'",
    "errors='replace'",
    "errors='backslashreplace'",
    "errors='surrogateescape'",
]


def defined(name, code):
    notebook = {}
    exec(code, notebook)
    return notebook[name]


def misconception_of(check, *args):
    with pytest.raises(CheckFailed) as caught:
        check(*args)
    return caught.value.misconception


@pytest.mark.parametrize("side", ["reading", "writing"])
@pytest.mark.parametrize("opening", [way.format("") for way in WAYS] + [WAYS[0].format(it) for it in NO_NAMES])
def test_a_file_opened_without_an_encoding_is_found(opening, side):
    reply = defined("reply", REPLY.format(**{"reading": RIGHT, "writing": RIGHT, side: opening}))
    assert misconception_of(checks.carries_on, reply, "t", 2) == "encoding-not-named"


@pytest.mark.parametrize("way", WAYS)
def test_a_named_encoding_passes_and_python_is_left_as_it_was(way):
    opening = way.format("encoding='utf-8'")
    reply = defined("reply", REPLY.format(reading=opening, writing=opening))
    before = [dict(names) for names in (vars(builtins), vars(io), vars(locale), reply.__globals__)]
    checks.carries_on(reply, "t", 2)
    assert [vars(builtins), vars(io), vars(locale), reply.__globals__] == before


@pytest.mark.parametrize(
    "rewrite",
    [
        "path.write_text(whole.decode(), newline='')",
        "path.write_text(whole.decode(), errors='ignore', newline='')",
        "path.write_bytes(path.read_text().encode())",
        "path.write_bytes(path.read_text(errors='replace').encode())",
    ],
)
def test_a_file_mended_without_an_encoding_is_found(rewrite):
    recover = defined("recover", RECOVER.format(rewrite=rewrite))
    assert misconception_of(checks.recovers, recover, "tc") == "encoding-not-named"
