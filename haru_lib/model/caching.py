"""A stand-in for a provider's prompt cache. It only does the accounts: no answer is stored or changed.

The simulator is a pure function of the request, and a cache depends on the requests before. So this is a layer of its
own, put in front of a backend where a lesson wants it. It is tidier than a real cache: it never misses by chance, and
nothing in it expires by the clock.
"""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from google import genai

from haru_lib.model.client import client_for
from haru_lib.model.simulator import simulate
from haru_lib.model.tokens import estimate_contents, estimate_prompt, estimate_text
from haru_lib.model.wire import Backend, Json, Reply, Request

MIN_TOKENS = 4096  # what Google documents for Gemini 3.5 to 3.8 Flash
MAX_PREFIXES = 50_000  # past this, those that were used longest ago go
LABEL = "+simulated-cache"  # ends the model version of every reply that came through

_in_order = json.JSONEncoder(sort_keys=True).encode


class PrefixCache:
    """Answers as `backend` does, and reports as cached the longest start that an earlier request also had.

    A request is read in this order: each line of the system text, the tool declarations, each message. A shared start
    of fewer than `min_tokens` counts as none.
    """

    def __init__(self, backend: Backend = simulate, *, min_tokens: int = MIN_TOKENS) -> None:
        if not hasattr(min_tokens, "__index__") or min_tokens < 0:
            raise ValueError(f"min_tokens는 0 이상의 정수여야 합니다. 받은 값: {min_tokens!r}")
        self.min_tokens = min_tokens
        self._backend = backend
        self._seen: OrderedDict[bytes, None] = OrderedDict()
        self._lock = threading.Lock()

    @cached_property
    def client(self) -> genai.Client:
        return client_for(self)

    def __call__(self, request: Request) -> Reply:
        reply = self._backend(request)
        if reply.status != 200 or request.method == "countTokens":
            return reply
        cached = self.account(request)
        if isinstance(reply.body, list):
            return replace(reply, body=[_marked(event, cached) for event in reply.body])
        return replace(reply, body=_marked(reply.body, cached))

    def account(self, request: Request) -> int:
        """How many of this request's tokens are cached. From now on, all of them are."""
        prefixes = list(_prefixes(request))
        with self._lock:
            shared = sum(prefix in self._seen for prefix in prefixes)
            for prefix in reversed(prefixes):  # backwards, so that a prefix never outlives a shorter one of its own
                self._seen[prefix] = None
                self._seen.move_to_end(prefix)
            while len(self._seen) > MAX_PREFIXES:
                self._seen.popitem(last=False)
        tokens = _tokens_of_first(shared, request)
        return tokens if tokens >= self.min_tokens else 0

    def clear(self) -> None:
        """Forget everything, as a real cache does when no request has come for a while."""
        with self._lock:
            self._seen.clear()


def _prefixes(request: Request) -> Iterator[bytes]:
    """For each piece, a digest of it and of everything before it."""
    digest = hashlib.sha256(json.dumps(request.model).encode("ascii"))
    for line in request.system.splitlines(keepends=True):
        digest.update(line.encode("utf-8", "surrogatepass"))
        yield digest.digest()
    for piece in [request.declarations, *request.contents]:
        digest.update(_in_order(piece).encode("ascii"))
        yield digest.digest()


def _tokens_of_first(pieces: int, request: Request) -> int:
    lines = request.system.splitlines(keepends=True)
    if pieces <= len(lines):
        return estimate_text("".join(lines[:pieces]))
    return estimate_prompt(request) - estimate_contents(request.contents[pieces - len(lines) - 1 :])


def _marked(event: Json, cached: int) -> Json:
    marked = {**event, "modelVersion": event.get("modelVersion", "") + LABEL}
    if cached and "usageMetadata" in event:  # Gemini omits a zero
        marked["usageMetadata"] = {**event["usageMetadata"], "cachedContentTokenCount": cached}
    return marked
