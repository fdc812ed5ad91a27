"""Notice a request that does not fit the context window. Ollama's /v1 drops the oldest messages in silence."""

import json

from haru_lib.model.local import advice
from haru_lib.model.local.advice import LocalError
from haru_lib.model.local.server import Server, logger
from haru_lib.model.tokens import estimate_text
from haru_lib.model.wire import Json

_TEMPLATE_TOKENS = 500  # the most that a chat template is taken to add
_FULL = 0.95
_SMALLEST_JUDGED = 500  # below this many tokens an estimate says too little


class Window:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._is_ollama = True  # until it fails to answer as Ollama does
        self._previous: tuple[Json, int] = ({"messages": []}, 0)

    def size(self, model: str) -> int | None:
        """In tokens. Only Ollama tells, and only of a model that it has loaded."""
        if not self._is_ollama:
            return None
        try:
            loaded = self._server.fetch("/api/ps", native=True)["models"]
            sizes = {entry["name"].lower(): int(entry.get("context_length", 0)) for entry in loaded}
        except (LocalError, LookupError, TypeError, ValueError, AttributeError) as error:
            # A server that is down may be Ollama yet, once it has been started.
            self._is_ollama = str(error) in (advice.NO_SERVER, advice.CUT_SHORT, advice.TOO_SLOW)
            return None
        return sizes.get(model.lower()) or sizes.get(f"{model.lower()}:latest") or None

    def require_room(self, body: Json) -> None:
        """Ollama's own route can be told to refuse instead of dropping, so it is asked first, for one token."""
        asked = {"messages": [_native(message) for message in body["messages"]], "tools": body.get("tools", [])}
        self._probe("/api/chat", body["model"], {**asked, "stream": False, "options": {"num_predict": 1}}, asked)

    def require_room_to_embed(self, model: str, texts: list[str]) -> None:
        self._probe("/api/embed", model, {"input": texts}, max(texts, key=_bytes))

    def review(self, body: Json, prompt_tokens: int, output_tokens: int) -> None:
        """Warn of the signs of a cut. They are all there is to go by when the server is not Ollama."""
        earlier, earlier_tokens = self._previous
        self._previous = body, prompt_tokens
        size = self.size(body["model"])
        estimate = sum(estimate_text(message["content"]) for message in body["messages"])
        if size and prompt_tokens + output_tokens >= _FULL * size:
            sign = f"요청과 답이 로컬 모델의 컨텍스트 윈도({size:,} 토큰)를 거의 다 채웠습니다."
        elif _continues(body, earlier) and prompt_tokens <= earlier_tokens:
            sign = f"대화는 길어졌는데 서버가 읽은 입력은 늘지 않았습니다({earlier_tokens:,} → {prompt_tokens:,} 토큰)."
        elif estimate > _SMALLEST_JUDGED and prompt_tokens < estimate / 2:
            sign = f"약 {estimate:,} 토큰을 보냈는데 서버는 {prompt_tokens:,} 토큰만 읽었습니다."
        else:
            return
        logger.warning("%s 컨텍스트 윈도를 넘친 앞부분을 서버가 말없이 버렸을 수 있습니다. %s", sign, advice.WIDEN)

    def _probe(self, path: str, model: str, body: Json, longest: object) -> None:
        size = self.size(model)
        surely_fits = size is not None and _bytes(longest) + _TEMPLATE_TOKENS <= size  # a token is a byte or more
        if surely_fits or not self._is_ollama:
            return
        try:
            self._server.fetch(path, {"model": model, "truncate": False, **body}, native=True)
        except LocalError as error:  # any other fault will meet the request itself
            if str(error) == advice.TOO_SLOW:
                raise
            if str(error) == advice.too_long(None):
                raise LocalError(advice.too_long(self.size(model))) from None


def _continues(body: Json, earlier: Json) -> bool:
    """It is the earlier request with more turns. A template may drop the tools within a turn, so only turns count."""
    before, now = earlier["messages"], body["messages"]
    if not before or len(now) <= len(before) or now[: len(before)] != before:
        return False
    return before[-1]["role"] == now[-1]["role"] == "user" and body.get("tools") == earlier.get("tools")


def _native(message: Json) -> Json:
    """On Ollama's own route a call's arguments are an object."""
    functions = [call["function"] for call in message.get("tool_calls", [])]
    calls = [{"function": {**function, "arguments": json.loads(function["arguments"])}} for function in functions]
    return {**message, "tool_calls": calls} if calls else message


def _bytes(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
