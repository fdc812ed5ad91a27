from contextlib import ExitStack

import pytest

from haru_lib.model.server import serving
from haru_lib.model.simulator import simulate


@pytest.fixture
def upstream(monkeypatch):
    """`upstream(backend)` puts a loopback server in Gemini's place, for `live` and `record`."""
    with ExitStack() as stack:

        def start(backend=simulate):
            monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", stack.enter_context(serving(backend)))
            monkeypatch.setenv("GEMINI_API_KEY", "secret-key-123")
            return backend

        yield start
