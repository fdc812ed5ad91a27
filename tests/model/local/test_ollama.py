"""Against a real Ollama with SmolLM2-135M-Instruct. This shows the wire, not the quality of the answers.

.ci/run puts both in .ollama/. The server is the tests' own, on a free port, with its home in a temporary folder.
"""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import httpx2
import psutil
import pydantic
import pytest

from haru_lib import GEMINI_MODEL, get_order_status, make_client
from haru_lib.chat import user_message
from haru_lib.cli import main
from haru_lib.model import LocalError, origin_of
from haru_lib.model.openai_sdk import make_openai_client

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[3] / ".ollama"
PROGRAM, WEIGHTS = FOLDER / "program" / "bin" / "ollama", FOLDER / "SmolLM2-135M-Instruct"
WINDOW = 384
PLAIN = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
WITH_TOOLS = "{{ range .Tools }}Tool: {{ .Function.Name }}\n{{ end }}" + PLAIN.replace(
    "{{ .Content }}",
    '{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", '
    '"arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}',
)
SHORT = {"temperature": 0, "max_output_tokens": 4, "automatic_function_calling": {"disable": True}}
LONG = [
    {"role": role, "parts": [{"text": f"Note number {number} is kept."}]}
    for number in range(30)
    for role in ("user", "model")
]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """The URL of a server that has `smol`, and `plain`, whose template has no tools."""
    if not PROGRAM.is_file() or not (WEIGHTS / "model.safetensors").is_file():
        pytest.skip("Ollama and SmolLM2-135M-Instruct are not in .ollama/; .ci/run installs them")
    home = tmp_path_factory.mktemp("ollama")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    with open(home / "log", "wb") as log:
        server = psutil.Popen([PROGRAM, "serve"], env=env, stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert server.poll() is None, (home / "log").read_text(encoding="utf-8")
            with suppress(httpx2.TransportError):
                httpx2.get(url, trust_env=False)
                break
            time.sleep(0.1)
        for name, base, template in (("smol", WEIGHTS, WITH_TOOLS), ("plain", "smol", PLAIN)):
            # One thread: several wait for each other when other tests have the cores.
            parameters = f"PARAMETER num_ctx {WINDOW}\nPARAMETER num_thread 1\nPARAMETER stop <|im_end|>\n"
            (home / "Modelfile").write_text(f'FROM {base}\nTEMPLATE """{template}"""\n{parameters}', encoding="utf-8")
            subprocess.run([PROGRAM, "create", name], cwd=home, env=env, check=True, capture_output=True)
        yield url
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def generate(contents="Say hello.", **config):
    client = make_client()
    return client.models.generate_content(model=GEMINI_MODEL, contents=contents, config={**SHORT, **config})


def test_against_ollama(ollama, monkeypatch, subtests, capsys):
    """One test, so that parallel workers do not each start a server and import the model."""
    for name, value in {"URL": ollama, "MODEL": "smol", "EMBEDDING_MODEL": "smol"}.items():
        monkeypatch.setenv(f"HARU_LOCAL_{name}", value)
    monkeypatch.setenv("HARU_MODE", "local")
    for check in (overflow, text_and_stream, tool_history, structured_output, embeddings, openai_client):
        with subtests.test(check.__name__):
            check(ollama)
    for model, advice in [("smol", f"[문제] 컨텍스트 윈도: {WINDOW}"), ("absent", "`ollama pull absent`")]:
        with subtests.test("doctor", model=model):
            monkeypatch.setenv("HARU_LOCAL_MODEL", model)
            assert main(["doctor"]) == 1
            assert advice in capsys.readouterr().out
    monkeypatch.setenv("HARU_LOCAL_MODEL", "plain")
    with pytest.raises(LocalError, match="도구 호출을 지원하지 않습니다"):
        generate(tools=[get_order_status])


def overflow(url):
    """First, while no model is loaded and its window is not known yet."""
    for contents in ([*LONG, user_message("Hello")], "word " * 600):
        with pytest.raises(LocalError, match=f"{WINDOW} 토큰.*OLLAMA_CONTEXT_LENGTH"):
            generate(contents)
    # What that guards against: asked directly, Ollama answers, from the last message alone.
    said = [("user", "word " * 600), ("assistant", "Yes."), ("user", "Hello")]
    body = {"model": "smol", "messages": [{"role": role, "content": text} for role, text in said], "max_tokens": 1}
    reply = httpx2.post(f"{url}/v1/chat/completions", json=body, timeout=120, trust_env=False)
    assert reply.raise_for_status().json()["usage"]["prompt_tokens"] < 50


def text_and_stream(url):
    whole, client = generate("Count from one to twenty in words."), make_client()
    assert whole.text and origin_of(whole).label == "로컬 모델(smol)"
    assert (whole.candidates[0].finish_reason, whole.usage_metadata.candidates_token_count) == ("MAX_TOKENS", 4)
    contents = "Count from one to twenty in words."
    chunks = list(client.models.generate_content_stream(model=GEMINI_MODEL, contents=contents, config=SHORT))
    assert len(chunks) > 2 and chunks[-1].usage_metadata.prompt_token_count == whole.usage_metadata.prompt_token_count
    assert {model.name for model in client.models.list()} == {"models/smol:latest", "models/plain:latest"}


def tool_history(url):
    """Both routes take the declarations, the calls and the results: the tokens grow, and a long result overflows."""

    def history(status):
        call = {"function_call": {"name": "get_order_status", "args": {"order_id": "O1"}}, "thought_signature": b"s"}
        result = {"function_response": {"name": "get_order_status", "response": {"status": status}}}
        return [user_message("O1?"), {"role": "model", "parts": [call]}, {"role": "user", "parts": [result]}]

    replies = [generate("O1?"), *(generate(it, tools=[get_order_status]) for it in ("O1?", history("sent")))]
    bare, declared, answered = (reply.usage_metadata.prompt_token_count for reply in replies)
    assert bare < declared < answered - 20
    with pytest.raises(LocalError, match="컨텍스트 윈도"):
        generate(history("sent " * 600), tools=[get_order_status])


def structured_output(url):
    class Ticket(pydantic.BaseModel):
        kind: Literal["환불", "교환"]

    reply = generate("Refund.", response_mime_type="application/json", response_schema=Ticket, max_output_tokens=30)
    assert reply.parsed.kind in ("환불", "교환")


def embeddings(url):
    client, config = make_client(), {"output_dimensionality": 16}
    reply = client.models.embed_content(model="gemini-embedding-001", contents=["a cat", "tax law"], config=config)
    first, second = (embedding.values for embedding in reply.embeddings)
    assert len(first) == 16 and first != second
    with pytest.raises(LocalError, match="컨텍스트 윈도"):
        client.models.embed_content(model="gemini-embedding-001", contents="word " * 600)


def openai_client(url):
    messages = [{"role": "user", "content": "Say hello."}]
    reply = make_openai_client().chat.completions.create(model=GEMINI_MODEL, messages=messages, max_tokens=2)
    assert reply.model == "smol" and reply.usage.prompt_tokens > 0
