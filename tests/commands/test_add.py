"""What `haru add` refuses. tests/test_installed.py lets it install."""

import pytest

from haru_lib.cli import main


@pytest.mark.parametrize(("part", "cause"), [("vectors", "(mac-intel)용 PyTorch"), ("torch", "없는 이름")])
def test_it_refuses_before_any_download(part, cause, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("haru_lib.commands.add.this_platform", lambda: "mac-intel")
    assert main(["add", part]) == 1
    assert cause in capsys.readouterr().err and list(tmp_path.iterdir()) == []
