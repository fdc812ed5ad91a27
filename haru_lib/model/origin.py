"""Where a reply came from. It travels in a response header, so it stays with the reply."""

from enum import StrEnum
from urllib.parse import quote, unquote

HEADER = "x-haru-origin"
NOTICE_HEADER = "x-haru-notice"  # percent-encoded
FIELD = "haru_origin"  # in the body of an interaction and of its events, whose headers the SDK does not keep


class Origin(StrEnum):
    """A local model's origin also holds its name, as in `local:qwen3:4b`. Compare its `source` with `Origin.LOCAL`."""

    GEMINI = "gemini"
    SIMULATOR = "simulator"
    SCRIPT = "script"
    SERVER = "server"
    LOCAL = "local"
    GEMINI_CASSETTE = "cassette:gemini"
    SIMULATOR_CASSETTE = "cassette:simulator"
    SCRIPT_CASSETTE = "cassette:script"
    SERVER_CASSETTE = "cassette:server"
    LOCAL_CASSETTE = "cassette:local"

    @classmethod
    def _missing_(cls, value: object) -> "Origin | None":
        if not isinstance(value, str) or not value.removeprefix("cassette:").startswith("local:"):
            return None
        named = str.__new__(cls, value)
        named._name_, named._value_ = value, value
        return named

    def __reduce_ex__(self, protocol: object) -> tuple[type["Origin"], tuple[str]]:
        """Early releases of Python 3.11 copy and pickle a member by its name, which a local model's origin lacks."""
        return Origin, (self.value,)

    def named(self, model: str | None) -> "Origin":
        """With the name of the model that answered, if that is a local one."""
        if not model or self not in (Origin.LOCAL, Origin.LOCAL_CASSETTE):
            return self
        short = model.replace("\\", "/").rpartition("/")[2] if model.endswith(".gguf") else model  # a file's path
        return Origin(f"{self}:{quote(short[:200], safe=':/', errors='replace')}")

    @property
    def model(self) -> str | None:
        """The name of the local model."""
        return unquote(self.removeprefix("cassette:").partition(":")[2]) or None

    @property
    def source(self) -> "Origin":
        """What first gave the reply, whether or not it has been through a cassette since."""
        return Origin(self.removeprefix("cassette:").partition(":")[0])

    @property
    def replayed(self) -> "Origin":
        return Origin(f"cassette:{self.removeprefix('cassette:')}")

    @property
    def simulated(self) -> bool:
        return self.source in (Origin.SIMULATOR, Origin.SCRIPT)

    @property
    def label(self) -> str:
        name = f"로컬 모델({self.model})" if self.model else _NAMES[self.source]
        return f"{name} 응답을 녹음한 카세트" if self.startswith("cassette:") else name


_NAMES = {
    Origin.GEMINI: "실제 Gemini",
    Origin.SIMULATOR: "시뮬레이터",
    Origin.SCRIPT: "대본 모델",
    Origin.SERVER: "직접 지정한 서버",
    Origin.LOCAL: "local 모드",  # with no model's name: Haru itself refused or counted
}


def origin_of(response: object) -> Origin | None:
    """Of a reply, embeddings, a list of models, an interaction or its event. None if it does not say."""
    headers = getattr(getattr(response, "sdk_http_response", None), "headers", None) or {}
    name = headers.get(HEADER) or getattr(response, FIELD, None)
    return Origin(name) if name else None
