"""The three ways to ask for embeddings, read as one: `contents`, and for each content its `embedOptions`."""

import base64
import struct
from typing import Any

from haru_lib.model.fields import Json, expect, without_empty


def read_batch(requests: Any) -> Json:
    contents, options = [], []
    for index, request in enumerate(expect(requests, list, "requests")):
        fields = dict(expect(request, dict, f"requests[{index}]"))
        contents.append(expect(fields.pop("content", None), dict, f"requests[{index}].content"))
        fields.pop("model", None)  # the path names it too
        nested = expect(fields.pop("embedContentConfig", {}), dict, f"requests[{index}].embedContentConfig")
        options.append(fields | nested)
    return {"contents": contents, "embedOptions": options}


def read_openai(sent: Json) -> tuple[str, Json]:
    """The model and the body."""
    model = expect(sent.get("model"), str, "model").removeprefix("models/")
    if unknown := sorted(sent.keys() - {"model", "input", "dimensions", "encoding_format", "user"}):
        raise ValueError(f"Unknown name '{unknown[0]}': Cannot find field.")
    if sent.get("encoding_format") not in (None, "float", "base64"):
        raise ValueError("Invalid value at 'encoding_format': expected float or base64.")
    texts = [sent["input"]] if isinstance(sent.get("input"), str) else expect(sent.get("input"), list, "input")
    contents = [{"parts": [{"text": expect(text, str, f"input[{index}]")}]} for index, text in enumerate(texts)]
    options = [{"outputDimensionality": sent.get("dimensions")} for _ in contents]
    encoding = without_empty({"encodingFormat": sent.get("encoding_format")})
    return model, {"contents": contents, "embedOptions": options, **encoding}


def write_openai(reply: Json, sent: Json) -> Json:
    data = []
    for index, embedding in enumerate(reply["embeddings"]):
        values = embedding["values"]
        if sent.get("encoding_format") == "base64":
            values = base64.b64encode(struct.pack(f"<{len(values)}f", *values)).decode("ascii")
        data.append({"object": "embedding", "index": index, "embedding": values})
    tokens = reply.get("usageMetadata", {}).get("promptTokenCount", 0)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "data": data, "model": sent["model"], "usage": usage}
