"""The model layer: a real google-genai client whose transport decides where the replies come from."""

from haru_lib.model.cassette import CassetteError, CassetteMiss
from haru_lib.model.client import client_for, make_client, simulator_client
from haru_lib.model.live import LiveError
from haru_lib.model.local import LocalError
from haru_lib.model.origin import Origin, origin_of
from haru_lib.model.scripted import Call, Cut, Empty, Fault, ScriptedModel
from haru_lib.model.settings import GEMINI_MODEL, current_mode
from haru_lib.model.traffic import capture

__all__ = [
    "GEMINI_MODEL",
    "Call",
    "CassetteError",
    "CassetteMiss",
    "Cut",
    "Empty",
    "Fault",
    "LiveError",
    "LocalError",
    "Origin",
    "ScriptedModel",
    "capture",
    "client_for",
    "current_mode",
    "make_client",
    "origin_of",
    "simulator_client",
]
