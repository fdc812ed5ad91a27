"""What a release stored opens whole, and its course folder runs and grades as it did."""

import csv
import json
import re
import tomllib

import pytest

from haru_lib import ChatSession
from haru_lib.chat.stores import open_store
from haru_lib.cli import main
from haru_lib.grading.answers import read_answers
from haru_lib.model.cassette import Cassette

COMMENT = "경계는 맞게 찾았습니다."


def rows(path):
    """Without the notes, whose wording may change."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        columns = ("assignment", "student_id", "score", "max_score", "status", "name")
        return [[row[column] for column in columns] for row in csv.DictReader(file)]


def exported(course):
    assert main(["export", "now.csv"]) == 0
    return rows(course / "now.csv")


def feedback(course):
    return (course / "feedback" / "20260002" / "ps04_trim" / "ps04_trim.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("url", ["jsonl:{}/threads", "sqlite:///{}/chat.db"])
def test_a_store_opens_and_its_conversation_goes_on(release, url):
    said = json.loads((release / "conversation.json").read_text(encoding="utf-8"))
    with open_store(url.format(release)) as store:
        saved = store.load("대화-1", "C007")
        assert [message.model_dump(mode="json", exclude_none=True) for message in saved.messages] == said["history"]
        assert "19,900" in ChatSession("대화-1", store=store, verbose=False).send("그거 얼마예요?")
        assert store.load("대화-1", "C007").total == saved.total + 1


def test_every_cassette_opens(course):
    paths = sorted(course.glob("data/cassettes/*.json"))
    assert paths
    for path in paths:
        exchanges = json.loads(path.read_text(encoding="utf-8"))["exchanges"]
        replies = [(reply.status, reply.body) for _, reply in Cassette(path).recordings().values()]
        assert replies == [(exchange["status"], exchange["reply"]) for exchange in exchanges]


def test_every_answer_bank_opens(course):
    paths = sorted(course.glob("source/*.answers.toml"))
    assert paths
    for path in paths:
        tables = tomllib.loads(path.read_text(encoding="utf-8"))["answer"]
        for table, answer in zip(tables, read_answers(path), strict=True):
            assert {key: getattr(answer, key) for key in table} == table


def test_grades_open_without_grading_again(course, release):
    assert exported(course) == rows(release / "grades.csv")


@pytest.mark.slow
def test_grading_again_gives_the_same_grades_and_keeps_what_was_typed(course, release):
    assert COMMENT in feedback(course)
    (course / "feedback" / "20260002" / "ps04_trim" / "ps04_trim.html").unlink()
    assert main(["grade", "--force"]) == 0
    assert exported(course) == rows(release / "grades.csv")
    assert COMMENT in feedback(course)
    assert main(["release", "--check"]) == 0


@pytest.mark.slow
def test_every_lesson_runs_and_every_answer_in_the_banks_gets_its_verdict(course, capsys):
    for bank in course.glob("source/*.answers.toml"):  # advice may be reworded, but a verdict may not change
        text = re.sub(r"(?m)^advice = .*", 'advice = " "', bank.read_text(encoding="utf-8"))
        bank.write_text(text, encoding="utf-8")
    status = main(["verify"])
    report = capsys.readouterr().out
    count = len([*course.glob("course/*.ipynb"), *course.glob("source/*/*.ipynb")])
    assert (status, f"{count} of {count} hold" in report) == (0, True), report
