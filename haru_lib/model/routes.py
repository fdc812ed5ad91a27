"""Which of Gemini's methods a path names."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from haru_lib.model import chat_request

GENERATE, STREAM, COUNT = "generateContent", "streamGenerateContent", "countTokens"
EMBED, EMBED_BATCH, CHAT_EMBED = "embedContent", "batchEmbedContents", "embeddings"
LIST_MODELS, GET_MODEL = "listModels", "getModel"
CREATE_INTERACTION, GET_INTERACTION, DELETE_INTERACTION = "createInteraction", "getInteraction", "deleteInteraction"

EMBEDDING = (EMBED, EMBED_BATCH, CHAT_EMBED)
CATALOGUE = (LIST_MODELS, GET_MODEL)
INTERACTIONS = (CREATE_INTERACTION, GET_INTERACTION, DELETE_INTERACTION)

_VERSION = r"/v1(?:beta|alpha)?"
_OF_A_MODEL = (GENERATE, STREAM, COUNT, EMBED, EMBED_BATCH)
_ROUTES = [
    *(("POST", rf"{_VERSION}/models/(?P<name>[^/:]+):{method}$", method) for method in _OF_A_MODEL),
    ("POST", rf"{chat_request.PATH}$", chat_request.METHOD),
    ("POST", r"/v1beta/openai/embeddings$", CHAT_EMBED),
    ("GET", rf"{_VERSION}/models/?$", LIST_MODELS),
    ("GET", rf"{_VERSION}/models/(?P<name>[^/:]+)$", GET_MODEL),
    ("POST", rf"{_VERSION}/interactions$", CREATE_INTERACTION),
    ("GET", rf"{_VERSION}/interactions/(?P<name>[^/:]+)$", GET_INTERACTION),
    ("DELETE", rf"{_VERSION}/interactions/(?P<name>[^/:]+)$", DELETE_INTERACTION),
]


class Route(NamedTuple):
    method: str  # empty for a path that is not served offline
    name: str = ""  # of the model or the interaction, if the path has one


def route_of(verb: str, path: str) -> Route:
    path = unquote(path.partition("?")[0])
    for wanted, pattern, method in _ROUTES:
        if verb == wanted and (match := re.search(pattern, path)):
            return Route(method, match.groupdict().get("name", ""))
    return Route("")
