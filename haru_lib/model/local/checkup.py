"""What `haru doctor` asks of the server. Each function returns its finding, or raises LocalError with the advice."""

from contextlib import suppress

from haru_lib.model.local import advice
from haru_lib.model.local.advice import ADVISED_WINDOW, LocalError, UnreadableCall
from haru_lib.model.local.server import Server
from haru_lib.model.local.settings import LocalSettings
from haru_lib.model.local.transport import model_names
from haru_lib.model.local.window import Window

_TOOL = {"name": "now", "description": "지금 시각", "parameters": {"type": "object", "properties": {}}}


class Checkup:
    """Call the methods in order: each takes for granted that those before it passed."""

    def __init__(self, settings: LocalSettings) -> None:
        self._settings = settings
        self._server = Server(settings)

    def server(self) -> str:
        return f"{self._settings.url} (모델 {len(model_names(self._server))}개)"

    def model(self) -> str:
        """Asked rather than looked up in the list, since llama-server answers to any name."""
        return f"{self._ask_for_a_token([])} 모델이 답합니다."

    def tools(self) -> str:
        with suppress(UnreadableCall):  # one token is no whole call, and the server did take the tool
            self._ask_for_a_token([{"type": "function", "function": _TOOL}])
        return "서버가 도구 선언을 받습니다. 도구를 잘 고르는지는 모델에 달려 있습니다."

    def window(self) -> str:
        size = Window(self._server).size(self._settings.model)
        if size is None:
            return f"서버가 크기를 알려 주지 않습니다. {ADVISED_WINDOW:,} 토큰 이상으로 켜 두세요."
        if size < ADVISED_WINDOW // 2:
            raise LocalError(f"{size:,} 토큰으로는 긴 대화와 8장의 요청을 담지 못합니다. {advice.WIDEN}")
        return f"{size:,} 토큰"

    def embeddings(self) -> str:
        model = self._settings.embedding_model
        if {model, f"{model}:latest"} & set(model_names(self._server)):
            return f"{model} 모델이 있습니다."
        return f"{model} 모델은 목록에 없습니다. 임베딩을 쓸 때만 `ollama pull {model}` 명령으로 받으면 됩니다."

    def _ask_for_a_token(self, tools: list[object]) -> str:
        body = {"model": self._settings.model, "messages": [{"role": "user", "content": "안녕"}], "max_tokens": 1}
        chunks = list(self._server.chunks({**body, "tools": tools} if tools else body))
        return next((chunk.model for chunk in chunks if chunk.model), self._settings.model)
