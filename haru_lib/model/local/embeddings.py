"""`embed_content`, from the server's /embeddings."""

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from haru_lib.model import routes
from haru_lib.model.local import advice
from haru_lib.model.local.advice import LocalError
from haru_lib.model.local.messages import require_text
from haru_lib.model.local.server import Server
from haru_lib.model.local.window import Window
from haru_lib.model.wire import Json, Refusal, Request

MAX_BATCH = 100


class _Part(BaseModel, extra="allow"):
    text: str | None = None


class _Content(BaseModel):
    parts: list[_Part] = []


class _Item(BaseModel):
    model_config = ConfigDict(extra="allow", alias_generator=to_camel)
    content: _Content
    output_dimensionality: int | None = Field(None, gt=0)


class _Vector(BaseModel):
    embedding: list[float] = Field(min_length=1)
    index: int = 0


class _Vectors(BaseModel):
    data: list[_Vector]
    model: str | None = None


def embed(server: Server, window: Window, request: Request) -> Json:
    """One vector for each content. As on Gemini, the parts of one content make one vector."""
    items = _items(request)
    if ignored := sorted({name for item in items for name in item.model_extra or {}}):
        server.announce(f"local 모드는 다음 설정을 쓰지 못해서 빼고 보냅니다: {', '.join(ignored)}")
    texts, size = [_text(item) for item in items], items[0].output_dimensionality
    model = server.settings.embedding_model
    window.require_room_to_embed(model, texts)
    sent = {"model": model, "input": texts, **({"dimensions": size} if size else {})}
    try:
        reply = _Vectors.model_validate(server.fetch("/embeddings", sent))
    except ValidationError:
        raise LocalError(advice.NOT_A_MODEL_SERVER) from None
    vectors = [vector.embedding for vector in sorted(reply.data, key=lambda vector: vector.index)]
    if len(vectors) != len(texts):
        raise LocalError(f"글 {len(texts)}개를 보냈는데 로컬 모델 서버가 벡터 {len(vectors)}개를 돌려주었습니다.")
    if size and len(vectors[0]) != size:
        raise Refusal(f"{model} 모델은 이 서버에서 {len(vectors[0])}차원만 만듭니다. output_dimensionality를 빼세요.")
    made = [{"values": values} for values in vectors]
    body = {"embedding": made[0]} if request.method == routes.EMBED else {"embeddings": made}
    return {**body, "modelVersion": reply.model or model}


def _items(request: Request) -> list[_Item]:
    if not request.contents:
        raise Refusal("임베딩을 만들 글이 하나도 없습니다.")
    pairs = zip(request.contents, request.body["embedOptions"], strict=True)
    try:
        items = [_Item.model_validate({**options, "content": content}) for content, options in pairs]
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise Refusal(f"Invalid JSON payload received. Invalid value at '{where}'.") from None
    if len(items) > MAX_BATCH:
        raise Refusal(f"* BatchEmbedContentsRequest.requests: at most {MAX_BATCH} requests can be in one batch\n")
    if len({item.output_dimensionality for item in items}) > 1:
        raise Refusal("local 모드에서는 한 번에 보내는 글의 output_dimensionality가 모두 같아야 합니다.")
    return items


def _text(item: _Item) -> str:
    require_text(item.content.model_dump(exclude_none=True))
    text = "\n".join(part.text or "" for part in item.content.parts)
    if not text.strip():
        raise Refusal("빈 글의 임베딩은 만들 수 없습니다.")
    return text
