"""Build SDK clients. Only the transport differs between the modes."""

import os
import ssl
from pathlib import Path

import httpx2
from google import genai
from google.genai import types

from haru_lib.model import live
from haru_lib.model.cassette import Cassette, cassette_path, explain_miss, keys_for
from haru_lib.model.interactions.transport import WithInteractions
from haru_lib.model.local import LocalTransport, read_settings
from haru_lib.model.settings import cassette_folder, current_mode
from haru_lib.model.simulator import simulate
from haru_lib.model.stand_ins import Complete, with_stand_ins
from haru_lib.model.traffic import announce
from haru_lib.model.wire import Backend, Reply, Request, transport_for

DEFAULT_RECORDING = "my_recording"
OFFLINE_URL = "http://offline.invalid/"

# Without one, the SDK would parse every root certificate, twice, for a client that never connects.
_TRUSTING_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

# A transport, the API key, and the server's URL.
Connection = tuple[WithInteractions | live.LiveTransport, str, str]


def make_client(mode: str | None = None, cassette: str | Path | None = None) -> genai.Client:
    """A real `genai.Client` in `mode` (default: $HARU_MODE, else offline).

    `cassette` is a name in data/cassettes or a path (default: $HARU_CASSETTE). With neither, every cassette in that
    folder is searched, and `record` writes to my_recording.json there.
    """
    return _client(*connect(mode, cassette))


def connect(mode: str | None, cassette: str | Path | None) -> Connection:
    """What any SDK needs in order to follow the mode."""
    mode = current_mode(mode)
    cassette = cassette or os.environ.get("HARU_CASSETTE")
    if mode in ("offline", "replay"):
        return connect_to(replay(cassette, fallback=simulate if mode == "offline" else None))
    if mode == "local":
        saving = Cassette(cassette_path(cassette)) if cassette and os.environ.get("HARU_RECORDING") else None
        return WithInteractions(LocalTransport(read_settings(), saving)), "local", OFFLINE_URL
    key, url = live.require_key(), live.base_url()
    if mode == "live":  # Gemini keeps the interactions itself
        return live.LiveTransport(url), key, url
    return WithInteractions(live.LiveTransport(url, Cassette(cassette_path(cassette or DEFAULT_RECORDING)))), key, url


def connect_to(backend: Backend) -> Connection:
    return WithInteractions(transport_for(with_stand_ins(backend))), "offline", OFFLINE_URL


def simulator_client() -> genai.Client:
    """The simulator whatever the mode: for widgets and checks, which must never spend quota."""
    return client_for(simulate)


def client_for(backend: Backend) -> genai.Client:
    """A client whose every request is answered by the function `backend`."""
    return _client(*connect_to(backend))


def replay(cassette: str | Path | None, fallback: Backend | None = None) -> Backend:
    paths = [cassette_path(cassette)] if cassette else sorted(cassette_folder().glob("*.json"))
    cassettes = [Cassette(path) for path in paths]

    def answer(request: Request) -> Reply:
        for key in keys_for(request):
            for candidate in cassettes:
                if found := candidate.recordings().get(key):
                    return found[1]
        if fallback:
            return with_stand_ins(fallback)(request)
        raise explain_miss(request, cassettes)

    return Complete(answer)


def _client(transport: WithInteractions | live.LiveTransport, key: str, url: str) -> genai.Client:
    # Both, or `client.aio` would open a real socket. Without trust_env, a proxy variable cannot bypass the transport.
    options = types.HttpOptions(
        base_url=url,
        api_version="v1beta",  # the -latest names exist only there
        retry_options=types.HttpRetryOptions(attempts=1),  # the live transport retries; Interactions would, again
        timeout=live.TIMEOUT_SECONDS * 1000,
        httpx_client=httpx2.Client(transport=transport, trust_env=False, event_hooks={"response": [announce]}),
        httpx_async_client=httpx2.AsyncClient(
            transport=transport, trust_env=False, event_hooks={"response": [_announce_async]}
        ),
    )
    if url == OFFLINE_URL:
        options.client_args = {"verify": _TRUSTING_NOBODY}
        options.async_client_args = {"verify": _TRUSTING_NOBODY, "ssl": _TRUSTING_NOBODY}
    return genai.Client(vertexai=False, api_key=key, http_options=options)


async def _announce_async(response: httpx2.Response) -> None:
    announce(response)
