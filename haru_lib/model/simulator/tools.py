"""What a tool is for and what it takes, judged by its declaration alone."""

import json
import re
from functools import lru_cache
from typing import Any

from haru_lib.model.simulator.korean import DATA, FORMS, MAX_CHARS, UNITS, WORDS, patterns
from haru_lib.model.simulator.tokens import SENSES, terms
from haru_lib.model.wire import Json

_NUMBER_KINDS, _TEXT_KINDS = patterns("number_kinds"), patterns("text_kinds")


class Parameter:
    def __init__(self, key: str, schema: Any, required: bool, documented: str = "") -> None:
        schema = _typed(schema)
        self.key, self.name, self.required = key, words_of(key), required
        self.description = str(schema.get("description") or documented)[:MAX_CHARS]
        self.label = re.split(r"\(|예 ?[:)]|e\.g|[.:] ", self.description)[0].strip(" .")  # without examples
        self.about = f"{self.name} {self.description} {schema.get('format', '')}".lower()
        self.terms = terms(f"{self.name} {self.label}") | SENSES.get(self.name, set())
        self.is_list = schema["type"] == "array"
        item = _typed(schema.get("items")) if self.is_list else schema
        self.type, self.is_number = item["type"], item["type"] in ("integer", "number")
        self.choices: list[Any] = item["enum"] if isinstance(item.get("enum"), list) else []
        self.kind = self._first(_NUMBER_KINDS if self.is_number else _TEXT_KINDS)  # "" for any number or name
        self.role = self._first(DATA["roles"])  # a pattern for what follows its value
        named = [unit for word in re.findall(r"\w+", self.about) for unit in UNITS.get(word, ())]
        self.unit = next((unit for unit in named if self.kind in (unit.kind, "")), None)

    def _first(self, cues: dict[str, Any]) -> str:
        return next((key for text in (self.name, self.label.lower()) for key in cues if re.search(cues[key], text)), "")


class Tool:
    def __init__(self, name: str, summary: str, params: list[Parameter]) -> None:
        self.name, self.summary, self.params = name, summary, params
        self.opening = re.split(r"[.\n:]", re.sub(r"\([^()]*\)", "", summary))[0].strip()
        self.label = f"{words_of(name)} {self.opening.lower()}"
        self.acts = self._acts()
        self.topic = terms(self.label) - ({"sum"} if self.acts else set())
        self.terms = self.topic.union(terms(summary), *(it.terms for it in params))
        actions = self.topic & WORDS["changes"]
        actions = actions - {"buy"} or actions  # the 주문 of cancel_order is no verb
        actions |= {"add", "set"} if actions & {"add", "set", "book"} else set()
        words = sorted((word for word in SENSES if SENSES[word] & actions), reverse=True)
        self.verb = "|".join(words) or FORMS["any_verb"].pattern

    @staticmethod
    def read(declaration: Json) -> "Tool":
        return _read(json.dumps(declaration))

    def takes(self, kind: str) -> Parameter | None:
        return next((param for param in self.params if param.kind == kind), None)

    def _acts(self) -> bool:
        """It changes something, or its description ends on a verb that we do not know only to tell."""
        name = words_of(self.name)
        verb = re.sub("[을를]? ?(하는 )?(함수|도구|기능|처리).{0,4}$| 줍니다$(?<![을를].{4})", "", self.opening).split(
            " "
        )[-1]
        if FORMS["tells"].match(name) or FORMS["tells"].search(verb):
            return False
        is_sum = self.params and all(it.is_number and not it.kind for it in self.params)  # add(a, b)
        named = terms(verb if is_sum or FORMS["tells"].search(name) else f"{name} {verb}")
        return verb.endswith("다") or bool(named & WORDS["changes"])


def words_of(name: str) -> str:
    return " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[가-힣]+", name)).lower()


def _typed(schema: Any) -> Json:
    if not isinstance(schema, dict):
        return _typed({})
    if isinstance(options := schema.get("anyOf"), list) and options:
        schema = schema | _typed(options[0])
    return dict(schema) | {"type": [*re.findall("[a-z]+", str(schema.get("type", "")).lower()), "string"][0]}


@lru_cache(maxsize=256)
def _read(declared: str) -> Tool:
    declaration = json.loads(declared)
    manual = declaration.get("description", "")[:MAX_CHARS]
    schema = declaration.get("parametersJsonSchema") or declaration.get("parameters") or {}
    properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    lines = dict(re.findall(r"(?m)^[ \t-]{0,12}(?::param )?(\w+) ?(?:\(.{0,30}\))?: (.+)", manual))
    by = "".join(re.findall("^(.{2,9}?)으?로 ", manual)) if len(properties) == 1 else ""  # "주문번호로 …"
    params = [Parameter(key, it, key in required, lines.get(key, by)) for key, it in properties.items()]
    return Tool(declaration["name"], re.split(r"\n *(?:Args|Returns|인자|매개변수|:param)", manual)[0], params)
