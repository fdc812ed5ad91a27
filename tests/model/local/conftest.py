import pytest

from haru_lib import make_client
from haru_lib.model.local import answer
from tests.model.local.standin import standing_in


@pytest.fixture
def server(monkeypatch):
    """A stand-in, and local mode aimed at it."""
    monkeypatch.setattr(answer, "_unmarked_thinkers", set())
    with standing_in() as stand_in:
        for name, value in stand_in.settings.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def client(server):
    return make_client()
