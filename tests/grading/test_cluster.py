import socket

import pytest

from tests.grading.sample import haru, make_course, scores, solved, submit, with_scratch

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed", reason="needs requirements-cluster.txt")


def test_a_dask_cluster_gives_the_same_scores(tmp_path, monkeypatch):
    make_course(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/factor.txt").write_text("2", encoding="utf-8")
    from_data = "import os\ndef double(x):\n    return x * int(open(os.environ['HARU_DATA'] + '/factor.txt').read())"
    submit(tmp_path, "uses-data", solved(double=from_data))
    submit(tmp_path, "wrong", solved(total="total = len"))
    submit(tmp_path, "exits", with_scratch(solved(), "import os; os._exit(1)"))
    expected = {"uses-data": ("10", "graded"), "wrong": ("7", "graded"), "exits": ("10", "crashed")}

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        assert haru(tmp_path, "grade", "--scheduler", cluster.scheduler_address) == 0
        assert scores(tmp_path) == expected
        assert cluster.scheduler.n_tasks == 4  # three students and the instructor's solution

        monkeypatch.setattr("haru_lib.grading.execution.cluster.library_digest", lambda: "another version")
        assert haru(tmp_path, "grade", "--force", "--scheduler", cluster.scheduler_address) == 1
    assert scores(tmp_path) == expected


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("haru_lib.grading.execution.cluster._CONNECT_SECONDS", 1)
    submit(make_course(tmp_path), "a", solved())
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        assert haru(tmp_path, "grade", "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}") == 1
    assert "no Dask scheduler answers at tcp://127.0.0.1" in capsys.readouterr().err
