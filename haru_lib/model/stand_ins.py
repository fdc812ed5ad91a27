"""An offline model only writes messages. Embeddings and the list of models are answered here, before it is reached."""

from dataclasses import dataclass

from haru_lib.model import routes
from haru_lib.model.embedding import embed
from haru_lib.model.origin import Origin
from haru_lib.model.rules import not_found
from haru_lib.model.settings import DEFAULT_MODELS, EMBEDDING_MODELS
from haru_lib.model.wire import Backend, Json, Refusal, Reply, Request

_WRITING_MODELS = (*DEFAULT_MODELS, "gemini-3.5-flash-lite", "gemini-4-hydrogen")
_SIMULATED = "하루의 시뮬레이터가 이 이름으로 답합니다. 실제 Gemini의 모델 목록이 아닙니다."


@dataclass(frozen=True)
class Complete:
    """Marks a backend that takes every kind of request itself, as a cassette does."""

    backend: Backend

    def __call__(self, request: Request) -> Reply:
        return self.backend(request)


def with_stand_ins(backend: Backend) -> Backend:
    if isinstance(backend, Complete):
        return backend

    def answer(request: Request) -> Reply:
        if request.method in routes.EMBEDDING:
            return embed(request)
        if request.method == routes.LIST_MODELS:
            return Reply(_page(request.body), Origin.SIMULATOR)
        if request.method == routes.GET_MODEL:
            return Reply(_entry(request.model), Origin.SIMULATOR)
        return backend(request)

    return Complete(answer)


def _page(query: Json) -> Json:
    names = (*_WRITING_MODELS, *EMBEDDING_MODELS)
    token, size = query.get("pageToken", names[0]), query.get("pageSize", "0")
    if token not in names or not size.isdecimal() or len(size) > 9:
        raise Refusal("Invalid value at 'pageToken' or 'pageSize'.")
    start = names.index(token)
    end = start + (int(size) or len(names))
    page: Json = {"models": [_entry(name) for name in names[start:end]]}
    return {**page, "nextPageToken": names[end]} if end < len(names) else page


def _entry(name: str) -> Json:
    """With no token limits, which we do not know."""
    if name in EMBEDDING_MODELS:
        methods = [routes.EMBED]
    elif name in _WRITING_MODELS:
        methods = [routes.GENERATE, routes.COUNT]
    else:
        raise not_found(name, routes.GENERATE)
    return {
        "name": f"models/{name}",
        "displayName": f"{name} (시뮬레이터)",
        "description": _SIMULATED,
        "supportedGenerationMethods": methods,
    }
