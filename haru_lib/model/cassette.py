"""Cassettes: recorded exchanges, found by what was asked and never by when. The format is in docs/model.md."""

import hashlib
import json
import os
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from haru_lib.base.files import write_whole
from haru_lib.base.text import decode
from haru_lib.model.chat_options import with_settings
from haru_lib.model.origin import Origin
from haru_lib.model.settings import cassette_folder, lasting_name, names_for
from haru_lib.model.wire import Json, Reply, Request

VERSION = 1
MAX_BYTES = 50_000_000
_REAL_SETTINGS = ("temperature", "topP", "topK", "presencePenalty", "frequencyPenalty")

Recordings = dict[str, tuple[Request, Reply]]  # by Request.key()

_writing = threading.Lock()


class CassetteError(ValueError):
    """A cassette cannot be read or added to."""


class CassetteMiss(LookupError):
    """In replay mode, a request that was never recorded."""


def cassette_path(cassette: str | Path) -> Path:
    """A bare name is a file in the cassette folder; anything else is a path."""
    path = Path(cassette)
    if isinstance(cassette, str) and path.name == cassette and not path.suffix:
        path = cassette_folder() / f"{cassette}.json"
    decomposed = path.with_name(unicodedata.normalize("NFD", path.name))
    return decomposed if decomposed.exists() and not path.exists() else path


class Cassette:
    """One file. It is read when first needed and again when it changes; a missing file is an empty cassette."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def recordings(self) -> Recordings:
        try:
            stat = self.path.stat()
        except FileNotFoundError:
            return {}
        if stat.st_size > MAX_BYTES:
            raise CassetteError(f"카세트 {self.path}이(가) {MAX_BYTES // 1_000_000}MB보다 큽니다.")
        return _read(self.path, stat.st_mtime_ns, stat.st_size)

    def find(self, request: Request) -> Reply | None:
        found = self.recordings().get(request.key())
        return found[1] if found else None

    def source(self) -> Origin | None:
        return next((reply.origin.source for _, reply in self.recordings().values()), None)

    def model(self) -> str | None:
        """The one that wrote its messages."""
        return next((request.model for request, _ in self.recordings().values() if request.converses), None)

    def check_source(self, origin: Origin) -> None:
        """One cassette has one source, so its label is true of every reply in it."""
        source = self.source()
        if source not in (None, origin.source):
            raise CassetteError(
                f"카세트 {self.path}에는 {source.label}의 응답이 들어 있어서 {origin.source.label}의 응답을 섞을 수 "
                "없습니다. make_client(cassette='새 이름')으로 녹음하거나 `haru record --live`로 전부 다시 녹음하세요."
            )

    def add(self, request: Request, reply: Reply) -> None:
        with _writing:
            self.check_source(reply.origin)
            text = _dump({**self.recordings(), request.key(): (request, reply)}, reply.origin.source)
            write_whole(self.path, text.encode(errors="backslashreplace"))


def keys_for(request: Request) -> Iterator[str]:
    """Under which a cassette may hold it: one from another release has that release's default model."""
    for body in _spellings(request.body):
        yield Request(request.model, request.method, body).key()
        for name in names_for(request.model)[1:] if request.converses else []:
            yield Request(name, request.method, body).key()
            yield Request(name, request.method, _other_temperature(body)).key()


def _spellings(body: Json) -> Iterator[Json]:
    """Bodies that mean the same, beginning with this one."""
    for spelt in _with_each_system_role(body):
        yield from _with_each_kind_of_number(spelt)


def _with_each_system_role(body: Json) -> Iterator[Json]:
    """The SDK gives a system instruction in a string the role "user". One in a `Content` has any role, or none."""
    yield body
    system = body.get("systemInstruction")
    if isinstance(system, dict) and system.get("role") != "user":
        yield {**body, "systemInstruction": system | {"role": "user"}}


def _with_each_kind_of_number(body: Json) -> Iterator[Json]:
    """The SDK turns a setting of 0 into 0.0 when a config is made, but not when it is assigned afterwards."""
    yield body
    config = body.get("generationConfig")
    if isinstance(config, dict):
        whole = {name: config[name] for name in _REAL_SETTINGS if _is_whole(config.get(name))}
        for kind in (float, int) if whole else ():
            yield {**body, "generationConfig": config | {name: kind(value) for name, value in whole.items()}}


def _is_whole(value: object) -> bool:
    return isinstance(value, int | float) and value % 1 == 0


def _other_temperature(body: Json) -> Json:
    """No temperature for 0, and 0 for none. LangChain leaves it out for a model that ignores it."""
    config = dict(body["generationConfig"]) if isinstance(body.get("generationConfig"), dict) else {}
    if "temperature" not in config:
        config["temperature"] = 0.0
    elif config["temperature"] == 0:
        del config["temperature"]
    others = {name: value for name, value in body.items() if name != "generationConfig"}
    return {**others, "generationConfig": config} if config else others


def explain_miss(request: Request, cassettes: list[Cassette]) -> CassetteMiss:
    recorded = [(cassette, other) for cassette in cassettes for other, _ in cassette.recordings().values()]
    advice = "내가 쓴 문장에도 답을 받으려면 offline 모드를 쓰세요. 강의를 고쳤다면 `haru record`로 다시 녹음하세요."
    if not recorded:
        where = ", ".join(str(cassette.path) for cassette in cassettes) or cassette_folder()
        return CassetteMiss(f"카세트가 없거나 비어 있습니다: {where}\n{advice}")
    ours = _fields(request)
    cassette, nearest = min(recorded, key=lambda pair: _distance(ours, _fields(pair[1])))
    theirs = _fields(nearest)
    field = next(name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name))
    if field == "model":
        ours[field], theirs[field] = request.model, nearest.model
    sent, kept = ours.get(field, "(없음)"), theirs.get(field, "(없음)")
    start = max(0, len(os.path.commonprefix([sent, kept])) - 40)
    return CassetteMiss(
        f"녹음되지 않은 요청입니다. {cassette.path.name}의 가장 비슷한 녹음과 처음 달라지는 곳은 {field}입니다.\n"
        f"  보낸 값:   {sent[start : start + 160]}\n  녹음된 값: {kept[start : start + 160]}\n{advice}"
    )


def _fields(request: Request) -> dict[str, str]:
    model = lasting_name(request.model) if request.converses else request.model
    return dict(_leaves({"model": model, "method": request.method, **request.body}, ""))


def _leaves(value: Any, where: str) -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, f"{where}.{name}" if where else name)
    elif value and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{where}[{index}]")
    else:
        yield where, json.dumps(value, ensure_ascii=False)


def _distance(ours: dict[str, str], theirs: dict[str, str]) -> tuple[int, int]:
    """Fewest differing fields, then the longest shared beginning within them."""
    differing = [name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name)]
    return len(differing), -sum(len(os.path.commonprefix([ours.get(n, ""), theirs.get(n, "")])) for n in differing)


@lru_cache(maxsize=64)
def _read(path: Path, modified: int, size: int) -> Recordings:
    try:
        document = json.loads(decode(path.read_bytes())[0])
        if document["haru_cassette"] != VERSION:
            raise CassetteError(
                f"카세트 {path}의 형식({document['haru_cassette']!r})은 더 새로운 하루가 있어야 읽습니다."
            )
        origin = Origin(document["recorded_from"]).replayed
        recordings = {}
        for item in document["exchanges"]:
            # An earlier release saved a chat-completions request's options without the settings that they mean.
            body = with_settings({"contents": item["contents"], **document["setups"][item["setup"]]})
            request = Request(item["model"], item["method"], body)
            recordings[request.key()] = request, Reply(item["reply"], origin.named(_model_in(item)), item["status"])
        return recordings
    except CassetteError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        raise CassetteError(f"카세트 {path}을(를) 읽을 수 없습니다({type(error).__name__}: {error}).") from None


def _model_in(exchange: Json) -> str | None:
    """The model that answered, which for a local one is not the model that the request names."""
    match exchange["reply"]:
        case {"modelVersion": str(name)} | {"model": str(name)}:
            return name
        case [{"modelVersion": str(name)} | {"model": str(name)}, *_]:
            return name
    return None


def _dump(recordings: Recordings, source: Origin) -> str:
    """What many requests share (system text, tools, config) is written once, as a setup."""
    setups: Json = {}
    exchanges = []
    for request, reply in recordings.values():
        setup = {name: value for name, value in request.body.items() if name != "contents"}
        name = hashlib.sha256(json.dumps(setup, sort_keys=True).encode("ascii")).hexdigest()[:12]
        setups[name] = setup
        asked = {"model": request.model, "method": request.method, "setup": name, "contents": request.contents}
        exchanges.append({**asked, "status": reply.status, "reply": reply.body})
    document = {"haru_cassette": VERSION, "recorded_from": source.value, "setups": setups, "exchanges": exchanges}
    return _lay_out(document, 0) + "\n"


def _lay_out(value: Any, depth: int) -> str:
    """JSON, indented down to the messages and with one message a line, so that a diff shows what was said."""
    if depth == 4 or not value or not isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        opening, closing, lines = "[", "]", [_lay_out(item, depth + 1) for item in value]
    else:
        opening, closing = "{", "}"
        lines = [f"{json.dumps(name)}: {_lay_out(item, depth + 1)}" for name, item in value.items()]
    indent = "\n" + " " * depth
    return opening + ",".join(f"{indent} {line}" for line in lines) + indent + closing
