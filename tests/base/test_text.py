"""One function reads what people saved, short or long."""

import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from haru_lib.base.settings import read_env_file
from haru_lib.base.text import NotText, decode, read_text

ROOT = Path(__file__).parents[2]
NAMES = {"utf-8": "UTF-8", "utf-8-sig": "UTF-8 with BOM", "cp949": "CP949", "utf-16": "UTF-16", "utf-16-le": "UTF-16"}
OUR_FILES = [*ROOT.glob("release/*/*.ipynb"), *ROOT.glob("source/*.toml"), *ROOT.glob("data/*.csv")]
PEOPLE = [line.split(",")[1] for line in (ROOT / "data" / "customers.csv").read_text("utf-8").splitlines()[1:]]

every_encoding = pytest.mark.parametrize("encoding", NAMES)


@every_encoding
def test_our_own_files(encoding):
    for path in OUR_FILES:
        data = path.read_text(encoding="utf-8").encode(encoding, "replace")
        assert decode(data) == (data.decode(encoding), NAMES[encoding]), path.name


@every_encoding
@given(name=st.sampled_from(PEOPLE), form=st.sampled_from(["{}.ipynb", "A={}", "학번,이름\r\n20260001,{}\r\n"]))
def test_a_few_bytes(encoding, name, form):
    assert decode(form.format(name).encode(encoding))[0] == form.format(name)


@pytest.mark.parametrize("text", ["", "25°C.ipynb", "3×4", "# coding: cp949\n과제", '{"m": "😀"}'])
def test_utf8_that_cp949_could_read_too(text):
    assert decode(text.encode()) == (text, "UTF-8")


def test_what_is_not_text_is_refused():
    with pytest.raises(NotText):
        decode(b"\xff\x80\xff")


def test_hangul_from_a_mac_is_composed(tmp_path):
    (tmp_path / "a").write_bytes(unicodedata.normalize("NFD", "김하늘").encode())
    assert read_text(tmp_path / "a") == "김하늘"


@every_encoding
def test_a_korean_value_in_env(tmp_path, encoding):
    (tmp_path / ".env").write_bytes("HARU_STORE=jsonl:대화 기록\r\n".encode(encoding))
    assert read_env_file(tmp_path / ".env") == {"HARU_STORE": "jsonl:대화 기록"}
