"""Where each exercise stands when the saved notebook runs from the top in a new kernel, as it does in grading."""

import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell

from haru_lib.base.folder import data_folder
from haru_lib.base.kernel import KernelLost, kernel_in
from haru_lib.base.scratch import lay_out, supporting_files
from haru_lib.checks.exercises import Cell, Exercise, read_cells
from haru_lib.checks.standing import BLANK, Saved, Standing, judge_written

CELL_SECONDS = 30  # as in grading
ALL_SECONDS = 180

_IGNORE_STOPS = "__import__('haru_lib.base.scratch', fromlist='*').ignore_stops(get_ipython())"

Reply = Mapping[str, Any]


def judge_afresh(exercises: Sequence[Exercise], notebook: Path, released: Path) -> list[Standing]:
    """Raises OSError or ValueError if the saved `notebook` cannot be read. Nothing in its folder is touched."""
    cells, saved = read_cells(notebook), Saved.read(notebook)
    handed_out = read_cells(released)
    tests = {cell.id: cell for cell in handed_out if cell.role == "test"}
    prose = {cell.id for cell in handed_out if not cell.is_code}
    cells = [tests.get(cell.id, cell) for cell in cells if cell.is_code or cell.id not in prose]
    replies, stopped = _run(cells, released.parent)
    standings = []
    for exercise in exercises:
        if exercise.written:
            standings.append(judge_written(exercise.written, saved))
        else:
            standing = _standing(exercise, replies, stopped)
            if standing.state == "failed" and not stopped and saved.is_untouched(exercise):
                standing = BLANK
            if standing.state != "passed" and (cause := _cause(exercise, cells, handed_out)):
                standing = Standing("failed", cause)
            standings.append(standing)
    return standings


def _run(cells: list[Cell], released: Path) -> tuple[dict[str, Reply], str]:
    """The kernel's reply to each cell, and why the run stopped early, if it did."""
    replies: dict[str, Reply] = {}
    deadline, data = time.monotonic() + ALL_SECONDS, data_folder()
    settings = {"NBGRADER_EXECUTION": "validate", "HARU_MODE": "offline", "HARU_DATA": str(data)}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = lay_out(Path(scratch), released.name, supporting_files(released), data)
        with kernel_in(work, settings, allow_errors=True) as kernel:
            kernel.run(new_code_cell(_IGNORE_STOPS))
            for cell in (cell for cell in cells if cell.is_code):
                seconds = min(CELL_SECONDS, max(1, round(deadline - time.monotonic())))
                try:
                    replies[cell.id] = kernel.run(new_code_cell(cell.source), seconds)
                except KernelLost:
                    opening = " ".join(cell.source.split())[:30]
                    return replies, f"「{opening}」 셀이 {seconds}초 안에 끝나지 않거나 커널을 꺼서 거기서 멈췄습니다."
    return replies, ""


def _standing(exercise: Exercise, replies: Mapping[str, Reply], stopped: str) -> Standing:
    for test in exercise.tests:
        if test.id not in replies:
            return Standing("failed", stopped or "저장된 노트북에 이 문제의 검사 셀이 없어서 확인하지 못했습니다.")
        if "ename" not in replies[test.id]:
            continue
        errors = [replies.get(cell.id, {}) for cell in [*exercise.answers, test]]
        if any(error.get("ename") in ("NotAttempted", "NotImplementedError") for error in errors):
            return BLANK
        if lacking := re.search(r"name '(\w+)' is not defined", " ".join(error.get("evalue", "") for error in errors)):
            return Standing(
                "failed", f"위에서부터 실행하면 {lacking[1]} 이름이 아직 없습니다. 정의를 답 셀로 옮기세요."
            )
        is_advice = errors[-1]["ename"] == "CheckFailed"
        advice = errors[-1]["evalue"].partition("\n")[0]
        return Standing("failed", advice if is_advice else f"검사하다가 {errors[-1]['ename']} 오류가 났습니다.")
    return Standing("passed")


def _cause(exercise: Exercise, cells: list[Cell], handed_out: list[Cell]) -> str:
    """Of a failure, where it lies outside the answer's cell."""
    ids = [cell.id for cell in cells]
    if exercise.tests[0].id not in ids:
        return ""
    test = ids.index(exercise.tests[0].id)
    return _answer_elsewhere(exercise, cells, test) or _our_name_taken(exercise, cells[:test], handed_out)


def _answer_elsewhere(exercise: Exercise, cells: list[Cell], test: int) -> str:
    names = {name for blank in exercise.answers for name in _defined(blank.source)}
    ours = {cell.id for cell in exercise.given}
    for position, cell in enumerate(cells):
        if cell.id in ours or not (found := sorted(names & _defined(cell.source))):
            continue
        if not cell.is_code:
            return f"{found[0]} 답이 마크다운 셀에 있어서 실행되지 않습니다. 코드 셀인 답 셀로 옮기세요."
        if cell.role == "other" and position > test:
            return f"{found[0]} 답을 검사 셀 아래에서 다시 정의했습니다. 고친 답을 답 셀로 옮기세요."
        if cell.role == "other":
            return f"{found[0]} 이름을 답 셀 밖에서도 정의해서, 나중에 실행된 쪽만 남습니다. 답은 답 셀에만 쓰세요."
    return ""


def _our_name_taken(exercise: Exercise, above: list[Cell], handed_out: list[Cell]) -> str:
    given = [cell for cell in handed_out if cell.role == "other"]
    ours = set(_words(given)) & set(_words(exercise.tests))
    ours -= {name for cell in handed_out if cell.role == "answer" for name in _defined(cell.source)}
    for cell in above:
        if cell.is_code and cell.role != "test" and cell not in given and (found := ours & _defined(cell.source)):
            return f"검사 셀이 쓰는 이름 {min(found)}에 다른 값을 넣었습니다. 내 변수에는 다른 이름을 붙이세요."
    return ""


def _words(cells: Sequence[Cell]) -> list[str]:
    return [word for cell in cells for word in re.findall(r"\w+", cell.source)]


def _defined(source: str) -> set[str]:
    found = re.findall(r"(?m)^(?:(?:async def|def|class|for|from .* import) +(\w+)|(\w+) *=(?!=))", source)
    return {a or b for a, b in found}
