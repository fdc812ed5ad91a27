"""Where a reply came from. It travels in a response header, so it stays with the reply."""

from enum import StrEnum

HEADER = "x-haru-origin"
FIELD = "haru_origin"  # in the body of an interaction and of its events, whose headers the SDK does not keep


class Origin(StrEnum):
    GEMINI = "gemini"
    SIMULATOR = "simulator"
    SCRIPT = "script"
    SERVER = "server"
    GEMINI_CASSETTE = "cassette:gemini"
    SIMULATOR_CASSETTE = "cassette:simulator"
    SCRIPT_CASSETTE = "cassette:script"
    SERVER_CASSETTE = "cassette:server"

    @property
    def source(self) -> "Origin":
        """What first gave the reply, whether or not it has been through a cassette since."""
        return Origin(self.removeprefix("cassette:"))

    @property
    def replayed(self) -> "Origin":
        return Origin(f"cassette:{self.source}")

    @property
    def simulated(self) -> bool:
        return self.source in (Origin.SIMULATOR, Origin.SCRIPT)

    @property
    def label(self) -> str:
        name = _NAMES[self.source]
        return name if self is self.source else f"{name} 응답을 녹음한 카세트"


_NAMES = {
    Origin.GEMINI: "실제 Gemini",
    Origin.SIMULATOR: "시뮬레이터",
    Origin.SCRIPT: "대본 모델",
    Origin.SERVER: "직접 지정한 서버",
}


def origin_of(response: object) -> Origin | None:
    """Of a reply, embeddings, a list of models, an interaction or its event. None if it does not say."""
    headers = getattr(getattr(response, "sdk_http_response", None), "headers", None) or {}
    name = headers.get(HEADER) or getattr(response, FIELD, None)
    return Origin(name) if name else None
