"""Gemini's two ways of writing a schema, as the plain JSON Schema that a local server reads."""

from typing import Any

from pydantic.alias_generators import to_camel

from haru_lib.model.wire import Json

_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")  # text on the wire
_MOST_REFERENCES = 200


def from_gemini(schema: Json) -> Json:
    """`parameters` and `responseSchema` have upper-case types, `nullable`, and keys in either spelling."""
    plain = {to_camel(name) if "_" in name else name: value for name, value in schema.items()}
    kind = plain.pop("type", "TYPE_UNSPECIFIED").lower()
    if kind != "type_unspecified":
        plain["type"] = kind
    plain |= {name: int(plain[name]) for name in _COUNTS if name in plain}
    plain |= _inner_schemas(plain)
    if "enum" in plain and kind == "integer":
        plain["enum"] = [int(value) for value in plain["enum"]]
    for name in ("propertyOrdering", "defs", "ref"):
        plain.pop(name, None)
    return _or_null(plain) if plain.pop("nullable", False) else plain


def without_references(schema: Json) -> Json:
    """Ollama shows the model `{}` for a `$ref`. One that leads back to itself has to stay."""
    definitions = {f"#/$defs/{name}": value for name, value in schema.get("$defs", {}).items()}
    followed: list[str] = []
    kept: list[str] = []

    def inline(value: Any, trail: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [inline(item, trail) for item in value]
        if not isinstance(value, dict):
            return value
        target = value.get("$ref")
        if not isinstance(target, str):
            return {name: inline(item, trail) for name, item in value.items()}
        if target not in definitions or target in trail or len(followed) >= _MOST_REFERENCES:
            kept.append(target)
            return value
        followed.append(target)
        beside = {name: item for name, item in value.items() if name != "$ref"}
        return inline({**definitions[target], **beside}, (*trail, target))

    plain: Json = inline({name: value for name, value in schema.items() if name != "$defs"}, ())
    return {**plain, "$defs": schema["$defs"]} if kept and definitions else plain


def _inner_schemas(schema: Json) -> Json:
    inner: Json = {}
    if "items" in schema:
        inner["items"] = from_gemini(schema["items"])
    if "anyOf" in schema:
        inner["anyOf"] = [from_gemini(option) for option in schema["anyOf"]]
    if properties := schema.get("properties"):
        order = dict.fromkeys([*schema.get("propertyOrdering", []), *properties])
        inner["properties"] = {name: from_gemini(properties[name]) for name in order if name in properties}
    if "defs" in schema:
        inner["$defs"] = {name: from_gemini(value) for name, value in schema["defs"].items()}
    if "ref" in schema:
        inner["$ref"] = schema["ref"].replace("#/defs/", "#/$defs/")
    return inner


def _or_null(schema: Json) -> Json:
    if "anyOf" in schema:
        return {**schema, "anyOf": [*schema["anyOf"], {"type": "null"}]}
    if "enum" in schema:
        schema = {**schema, "enum": [*schema["enum"], None]}
    return {**schema, "type": [schema["type"], "null"]} if "type" in schema else schema
