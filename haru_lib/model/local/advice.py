"""What went wrong with the local model, and how to mend it. No sentence holds an address: the chat site shows them."""

import re

from haru_lib.model.causes import LiveError

ADVISED_WINDOW = 16384

_OFFLINE = "HARU_MODE를 offline으로 바꾸면 모델 없이 계속 공부할 수 있습니다."
_RESTART = "고치고 커널이나 서버를 다시 시작하세요."
WIDEN = (
    f"Ollama 앱에서는 Settings의 Context length를 {ADVISED_WINDOW // 1024}k 이상으로 올리세요. "
    f"또는 Windows에서는 터미널에서 `setx OLLAMA_CONTEXT_LENGTH {ADVISED_WINDOW}`를 실행한 뒤 작업 표시줄의 Ollama를 "
    f"끝냈다가 다시 켜고, Mac과 Linux에서는 Ollama를 끈 뒤 `OLLAMA_CONTEXT_LENGTH={ADVISED_WINDOW} ollama serve`로 "
    f"켜세요. Modelfile에 num_ctx를 적었다면 그 값이 우선합니다. llama-server는 `-c {ADVISED_WINDOW}`를 붙여 켭니다."
)
NO_SERVER = (
    "로컬 모델 서버에 연결하지 못했습니다. https://ollama.com/download 에서 Ollama를 설치하고, 앱을 켜거나 "
    f"터미널에서 `ollama serve`를 실행하세요. 다른 서버를 쓴다면 HARU_LOCAL_URL을 확인하세요. {_OFFLINE}"
)
TOO_SLOW = (
    "로컬 모델이 제한 시간 안에 답하지 않았습니다. 다른 프로그램을 끄거나, 더 작은 모델을 쓰거나, "
    f".env 파일의 HARU_LOCAL_TIMEOUT(초)을 늘리세요. {_OFFLINE}"
)
CUT_SHORT = "로컬 모델의 답을 받다가 연결이 끊겼습니다. 서버가 켜져 있는지 확인하고 다시 해 보세요."
ENDLESS = "로컬 모델이 답을 끝내지 않고 계속 써서 멈췄습니다. 질문을 바꾸거나 더 큰 모델을 쓰세요."
NOT_A_MODEL_SERVER = (
    "HARU_LOCAL_URL의 서버가 chat-completions 형식으로 답하지 않습니다. "
    f"주소와 포트 번호가 모델 서버의 것인지 확인하세요. {_OFFLINE}"
)

_OVERFLOW = re.compile(r"exceed\w*[ _](the )?(available )?context|context (length|size|window)|prompt is longer", re.I)
_NO_TOOLS = re.compile(r"not support tools|--jinja|--enable-auto-tool-choice")
_NO_EMBEDDINGS = re.compile(r"not support embeddings|--embedding|pooling type", re.I)
_NO_MODEL = re.compile(r"model.{0,300}(not found|does not exist)|invalid model", re.I)
_UNREADABLE_CALL = re.compile(r"(error parsing|failed to parse) (tool call|input)", re.I)


class LocalError(LiveError):
    """The local model gave no usable answer. The server's address and its own words are in the error's notes."""


class UnreadableCall(LocalError):
    """The server itself could not read the call that the model wrote."""


def not_pulled(model: str) -> str:
    return (
        f"서버에 {model} 모델이 없습니다. 터미널에서 `ollama pull {model}` 명령으로 내려받으세요. "
        "이미 받은 모델을 쓰려면 `ollama list`에 나오는 이름을 .env 파일의 HARU_LOCAL_MODEL"
        "(임베딩 모델은 HARU_LOCAL_EMBEDDING_MODEL)에 적으세요."
    )


def too_long(window: int | None) -> str:
    size = f"({window:,} 토큰)" if window else ""
    return (
        f"요청이 로컬 모델의 컨텍스트 윈도{size}보다 깁니다. "
        f"넘치는 부분을 버리면 모델이 앞의 내용을 잊은 채 답하므로 멈췄습니다. {WIDEN}"
    )


def error_for(status: int, said: str, model: str) -> LocalError:
    """For an error that the server reported in the words `said`."""
    if status in (401, 403):
        return LocalError(f"로컬 모델 서버가 키를 받아 주지 않습니다. .env 파일의 HARU_LOCAL_KEY를 {_RESTART}")
    if _UNREADABLE_CALL.search(said):  # first, because it quotes the model, which may have written anything
        return UnreadableCall("로컬 모델이 쓴 도구 호출을 서버가 읽지 못했습니다. 다시 해 보세요.")
    if _NO_TOOLS.search(said):
        return LocalError(
            f"{model} 모델은 이 서버에서 도구 호출을 지원하지 않습니다. https://ollama.com/search?c=tools 에서 "
            f"모델을 골라 `ollama pull`로 받은 뒤, .env 파일의 HARU_LOCAL_MODEL을 {_RESTART} "
            "llama-server는 `--jinja`를, vLLM은 `--enable-auto-tool-choice`를 붙여 켜야 합니다."
        )
    if _NO_EMBEDDINGS.search(said):
        return LocalError(
            f"{model} 모델은 이 서버에서 임베딩을 만들지 못합니다. .env 파일의 HARU_LOCAL_EMBEDDING_MODEL을 "
            f"{_RESTART} llama-server는 `--embeddings`를 붙여 켜야 합니다."
        )
    if _OVERFLOW.search(said):
        return LocalError(too_long(None))
    if _NO_MODEL.search(said):
        return LocalError(not_pulled(model))
    if "memory" in said.lower():
        return LocalError(f"{model} 모델을 올릴 메모리가 모자랍니다. 다른 프로그램을 끄거나 더 작은 모델을 쓰세요.")
    if status in (404, 405) or 300 <= status < 400:
        return LocalError(NOT_A_MODEL_SERVER)
    if status in (400, 422):
        return LocalError(f"로컬 모델 서버가 요청을 거절했습니다(오류 {status}). 서버의 기록에서 이유를 확인하세요.")
    return LocalError(
        f"로컬 모델 서버가 답하지 못했습니다(오류 {status}). 서버가 모델을 다 불러왔는지 확인하고 "
        f"잠시 뒤에 다시 해 보세요. {_OFFLINE}"
    )
