"""Embeddings and the list of models: offline, over HTTP, and from a cassette."""

import asyncio
import os
import unicodedata

import numpy as np
import openai
import pytest
from google import genai
from google.genai import errors, types

from haru_lib import GEMINI_MODEL, CassetteMiss, make_client
from haru_lib.checks.core import replay_client
from haru_lib.model import Origin, ScriptedModel, capture, origin_of, simulator_client
from haru_lib.model.openai_sdk import make_openai_client, openai_client_for
from haru_lib.model.simulator import simulate
from haru_lib.model.stand_ins import Complete
from haru_lib.model.wire import Reply

NEW, OLD = "gemini-embedding-2", "gemini-embedding-001"
CLIENT = simulator_client()
NOTES = ["환불은 7일 안에 신청하세요", "배송비는 3,000원입니다", "저는 땅콩 알레르기가 있어요", "포인트로 결제할게요"]


def vectors(contents, model=OLD, client=CLIENT, **config):
    response = client.models.embed_content(model=model, contents=contents, config=config)
    return np.array([embedding.values for embedding in response.embeddings])


@pytest.mark.parametrize("size", [256, 3072])
def test_a_word_finds_its_note_whatever_particle_follows(size):
    questions = ["환불을 받고 싶어요", "배송비가 얼마예요?", "알레르기", "포인트 남았나요"]
    scores = vectors(questions, output_dimensionality=size) @ vectors(NOTES, output_dimensionality=size).T
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_decomposed_hangul_case_and_a_task_prefix_change_nothing():
    plain = vectors("환불 vip", NEW)
    for text in (
        unicodedata.normalize("NFD", "환불 VIP"),
        "task: search result | query: 환불 vip",
        "title: none | text: 환불 vip",
    ):
        assert (vectors(text, NEW) == plain).all()


def test_the_newer_model_merges_a_list_of_strings_and_the_two_do_not_mix():
    apart = vectors([types.Content(parts=[types.Part(text=note)]) for note in NOTES], NEW)
    assert (vectors(NOTES, NEW).shape, apart.shape, vectors(NOTES).shape) == ((1, 3072), (4, 3072), (4, 3072))
    assert abs(apart[0] @ vectors(NOTES)[0]) < 0.1


def test_a_cut_vector_is_the_start_of_the_whole_and_only_the_newer_model_normalises_it():
    cut = vectors(NOTES[0], output_dimensionality=768)
    assert (cut == vectors(NOTES[0])[:, :768]).all()
    assert np.linalg.norm(cut) == pytest.approx(0.5, abs=0.05)
    assert np.linalg.norm(vectors("🙂", NEW, output_dimensionality=768)) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"contents": ["가"] * 101}, "at most 100 requests can be in one batch"),
        ({"contents": " "}, "빈 글"),
        ({"contents": "가" * 10_001}, "10,000자"),
        ({"contents": types.Part.from_bytes(data=b"x", mime_type="image/png")}, "글만"),
        ({"contents": "가", "output_dimensionality": 3073}, "output_dimensionality"),
        ({"contents": "가", "task_type": "SEARCH"}, "RETRIEVAL_QUERY"),
        ({"contents": "가", "model": "text-embedding-004"}, "404.*not found"),
        ({"contents": "가", "model": GEMINI_MODEL}, "404.*embedContent"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(errors.ClientError, match=message):
        vectors(**arguments)


def test_they_are_labelled_and_captured_and_use_no_step_of_a_script():
    model = ScriptedModel()
    with capture() as requests:
        embedded = asyncio.run(model.client.aio.models.embed_content(model=OLD, contents=NOTES))
        listed = model.client.models.list(config={"page_size": 4})
        names = [entry.name.removeprefix("models/") for entry in listed]
    assert (origin_of(embedded), origin_of(listed), model.requests) == (Origin.SIMULATOR, Origin.SIMULATOR, [])
    assert [request.method for request in requests] == ["batchEmbedContents", "listModels", "listModels"]
    assert [message.parts[0].text for message in requests[0].messages] == NOTES
    assert {GEMINI_MODEL, NEW, OLD} <= set(names) and len(set(names)) == len(names)


def test_one_model():
    entry = CLIENT.models.get(model=NEW)
    assert entry.supported_actions == ["embedContent"] and "시뮬레이터" in entry.description
    with pytest.raises(errors.ClientError, match="404"):
        CLIENT.models.get(model="gemini-2.0-flash")
    with pytest.raises(errors.ClientError, match="404"):
        CLIENT.models.generate_content(model=NEW, contents="안녕하세요")


@pytest.mark.parametrize("encoding", [{}, {"encoding_format": "float"}])
def test_the_openai_sdk_gets_the_same_vectors(encoding):
    client = openai_client_for(simulate)
    reply = client.embeddings.create(model=OLD, input=NOTES, dimensions=8, **encoding)
    assert np.allclose([item.embedding for item in reply.data], vectors(NOTES, output_dimensionality=8))
    assert reply.usage.prompt_tokens > 0
    with pytest.raises(openai.BadRequestError, match=r"input\[0\]"):
        client.embeddings.create(model=OLD, input=[[1, 2]])


def test_a_plain_client_over_http_is_recorded_and_replayed(upstream, tmp_path):
    def everything(client):
        return vectors(NOTES, client=client).tolist(), list(client.models.list()), client.models.get(model=NEW)

    upstream()
    tape, expected = tmp_path / "tape.json", everything(CLIENT)
    assert everything(genai.Client()) == everything(make_client("record", tape)) == expected
    recorded = make_openai_client("record", tape).embeddings.create(model=NEW, input="환불")
    del os.environ["GOOGLE_GEMINI_BASE_URL"]
    replaying = make_client("replay", tape)
    assert everything(replaying) == expected
    assert make_openai_client("replay", tape).embeddings.create(model=NEW, input="환불") == recorded
    assert origin_of(replaying.models.list()) == Origin.SIMULATOR_CASSETTE
    with pytest.raises(CassetteMiss):
        vectors("다른 글", client=replaying)
    assert vectors("다른 글", client=make_client("offline", tape)).shape == (1, 3072)


def test_a_check_replays_the_servers_own_vectors(upstream, tmp_path):
    def server(request):
        body = simulate(request).body if request.converses else {"embeddings": [{"values": [0.6, 0.8]}]}
        return Reply(body, Origin.SERVER)

    def use(client):
        return vectors("환불", client=client).tolist(), client.models.generate_content(
            model=GEMINI_MODEL, contents="안녕"
        ).text

    upstream(Complete(server))
    recorded = use(make_client("record", tmp_path / "tape.json"))
    assert use(replay_client(str(tmp_path / "tape.json"))) == recorded and recorded[0] == [[0.6, 0.8]]
