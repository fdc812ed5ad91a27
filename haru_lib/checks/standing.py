"""Where an exercise stands now: its visible tests are run again on the kernel's variables. No pass is remembered."""

import ast
import asyncio
import inspect
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from IPython.core.inputtransformer2 import TransformerManager

from haru_lib.checks.core import CheckFailed, NotAttempted
from haru_lib.checks.exercises import Cell, Exercise, read_cells
from haru_lib.checks.runs import Runs


@dataclass(frozen=True)
class Standing:
    state: Literal["passed", "failed", "untried", "written"]
    remark: str = ""


@dataclass(frozen=True)
class Saved:
    """The student's notebook as it is on disk."""

    sources: Mapping[str, str] = field(default_factory=dict)  # by cell id
    at: float = 0

    @classmethod
    def read(cls, path: Path) -> "Saved":
        """Empty if the file is missing or damaged: the kernel alone is then judged."""
        try:
            return cls({cell.id: cell.source for cell in read_cells(path)}, path.stat().st_mtime)
        except (OSError, ValueError):
            return cls()

    def is_untouched(self, exercise: Exercise) -> bool:
        unchanged = [_same(self.sources.get(blank.id, ""), blank.source) for blank in exercise.answers]
        return bool(unchanged) and all(unchanged)


BLANK = Standing("untried", "아직 풀지 않았습니다.")


def judge(exercise: Exercise, variables: Mapping[str, Any], runs: Runs, saved: Saved) -> Standing:
    """`exercise` is read from the released notebook, whose answer cells are the blanks."""
    if exercise.written:
        return judge_written(exercise.written, saved)
    for blank in exercise.answers:
        if standing := _from_the_cell(blank, runs, saved):
            return standing
    left_over = {name for blank in exercise.answers for name in runs.left_over(blank.id)}
    scope = {name: value for name, value in variables.items() if name not in left_over}
    try:
        for test in exercise.tests:
            _run(test.source, scope)
    except (NotAttempted, NotImplementedError):
        return BLANK
    except CheckFailed as failure:
        return _after_advice(failure, exercise, runs)
    except NameError as error:
        if error.name in left_over:
            return Standing("failed", f"답 셀에서 {error.name} 정의가 사라졌습니다. 이름은 그대로 두세요.")
        return Standing("untried", f"이 문제의 셀을 아직 실행하지 않았습니다({error.name} 없음).")
    except KeyboardInterrupt:
        return Standing("failed", "검사를 중단했습니다. 끝나지 않는 루프가 없는지 보세요.")
    except Exception as error:
        return Standing("failed", f"검사하다가 {type(error).__name__} 오류가 났습니다.")
    return Standing("passed")


def judge_written(blank: Cell, saved: Saved) -> Standing:
    """Nobody can judge it here, but a blank one is sure to earn nothing."""
    if blank.id not in saved.sources:
        return Standing("untried", "저장된 노트북에서 답을 쓰는 셀을 찾지 못했습니다.")
    if _same(saved.sources[blank.id], blank.source) or not saved.sources[blank.id].strip():
        return Standing("untried", "답을 쓰는 셀이 그대로입니다. 그 셀에 답을 쓰고 저장하세요.")
    return Standing("written", "교수자가 읽고 채점합니다.")


def _after_advice(failure: CheckFailed, exercise: Exercise, runs: Runs) -> Standing:
    skipped = runs.latest and any(cell.id not in runs.latest for cell in exercise.given)
    if skipped and isinstance(failure.__context__, NameError):
        return Standing("untried", "답 셀 위에 있는 이 문제의 셀을 아직 실행하지 않았습니다.")
    if exercise.answers and all(_ran_unchanged(blank, runs) for blank in exercise.answers):
        return BLANK
    return Standing("failed", str(failure).partition("\n")[0])


def _ran_unchanged(blank: Cell, runs: Runs) -> bool:
    return blank.id in runs.latest and _same(runs.latest[blank.id].source, blank.source)


def _from_the_cell(blank: Cell, runs: Runs, saved: Saved) -> Standing | None:
    """When the variables are not those of the cell as it now reads."""
    run = runs.latest.get(blank.id)
    if not run:
        return None
    if saved.at > run.at and not _same(saved.sources.get(blank.id, run.source), run.source):
        return Standing("untried", "답 셀을 고친 뒤에 아직 실행하지 않았습니다.")
    if run.error is NotImplementedError:
        return BLANK
    if not run.error:
        return None
    # Python 3.13 has a private kind of SyntaxError.
    name = next(kind.__name__ for kind in run.error.__mro__ if not kind.__name__.startswith("_"))
    return Standing("failed", f"답 셀이 {name} 오류로 끝났습니다.")


def _same(ours: str, theirs: str) -> bool:
    return ours.strip().splitlines() == theirs.strip().splitlines()


def _run(source: str, scope: dict[str, Any]) -> None:
    python = TransformerManager().transform_cell(source)  # magics become calls
    pending = eval(compile(python, "검사 셀", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), scope)
    if inspect.iscoroutine(pending):
        with ThreadPoolExecutor(1) as pool:  # the kernel's own event loop is busy with the calling cell
            pool.submit(asyncio.run, pending).result()
