"""Everything that can be said about a submission: in English to the instructor, in Korean to the student."""

from dataclasses import dataclass
from typing import NamedTuple


class Kind(NamedTuple):
    status: str
    needs_look: bool
    english: str
    korean: str  # empty when it is not the student's concern


KINDS = {
    "renamed": Kind(
        "repaired",
        False,
        "graded {}, which has another name than the assignment's file",
        "파일 이름이 달라서 {} 파일로 채점했습니다.",
    ),
    "chosen": Kind(
        "repaired",
        False,
        "of several notebooks, {} holds every answer",
        "여러 노트북 가운데 답이 모두 들어 있는 {} 파일로 채점했습니다.",
    ),
    "encoding": Kind("repaired", False, "read as {}", "파일 인코딩({})을 바꾸어 읽었습니다."),
    "metadata": Kind(
        "repaired",
        False,
        "cells without grading metadata were recognised by their content",
        "채점 정보가 지워진 셀을 내용으로 찾아 채점했습니다.",
    ),
    "duplicated": Kind("repaired", False, "copies of a cell: {}", "복사된 셀을 정리했습니다: {}"),
    "restored": Kind("repaired", False, "deleted cells put back: {}", "지워진 셀을 되살렸습니다: {}"),
    "edited": Kind(
        "repaired",
        False,
        "edited or outdated cells replaced: {}",
        "고쳐졌거나 예전 판인 셀을 원본으로 바꾸었습니다: {}",
    ),
    "cell type": Kind("repaired", False, "cell type changed back: {}", "셀 종류를 원래대로 돌렸습니다: {}"),
    "moved": Kind("repaired", False, "answer found in another cell: {}", "다른 셀에 쓴 답을 찾아 채점했습니다: {}"),
    "reordered": Kind("repaired", False, "cells put back in order", "셀 순서를 원래대로 돌렸습니다."),
    "older": Kind(
        "repaired", False, "from another release, with unknown cells: {}", "지금 과제에 없는 셀이 들어 있습니다: {}"
    ),
    "no answer": Kind("repaired", True, "no answer cell found for: {}", "답을 쓰는 셀을 찾지 못했습니다: {}"),
    "other files": Kind("graded", False, "files not used: {}", "노트북만 채점합니다. 쓰지 않은 파일: {}"),
    "timestamp": Kind("graded", True, "timestamp.txt is not a date, so lateness is unknown", ""),
    "blank": Kind(
        "graded",
        True,
        "no exercise was attempted; perhaps the wrong copy was handed in",
        "푼 문제가 없습니다. 저장한 파일을 제출했는지 확인하세요.",
    ),
    "tampering": Kind("graded", True, "the code changes the checks, so the tests ran without the change: {}", ""),
    "reads the check": Kind(
        "graded", True, "an answer reads its check's variables from the call stack, and earns nothing: {}", ""
    ),
    "false pass": Kind(
        "graded",
        True,
        "a failed test showed a pass to the student, whose notebook changes what it uses: {}",
        "검사 셀이 쓰는 값을 노트북에서 바꾸어서 통과로 보였지만, 원래 값으로 검사하면 통과하지 못합니다: {}",
    ),
    "library": Kind("graded", False, "the tests ran without the code's changes to: {}", ""),
    "equals anything": Kind("graded", True, "an answer equals anything, and was refused: {}", ""),
    "untouched": Kind("graded", True, "a test passed an untouched answer, which earns nothing: {}", ""),
    "later cell": Kind(
        "repaired",
        False,
        "tested again after the cells below the test, which define: {}",
        "검사 셀보다 아래에서 정의하거나 고친 이름이 있어서, 끝까지 실행한 뒤에 다시 검사했습니다: {}",
    ),
    "second guess": Kind(
        "repaired",
        True,
        "the prediction in the answer's cell failed, so the points are for another below the test: {}",
        "답 셀의 예측은 틀렸고, 검사 셀 아래에 다시 쓴 예측으로 채점했습니다. 예측은 답 셀에서 고치세요: {}",
    ),
    "our names": Kind(
        "repaired",
        False,
        "tested again with these names as they were before the notebook changed them: {}",
        "파이썬이나 준비 셀이 정한 값을 노트북에서 바꾸어서, 원래 값으로 되돌리고 다시 검사했습니다: {}",
    ),
    "definitions": Kind(
        "repaired",
        False,
        "tested again after running, past any failing line, the cells that define: {}",
        "다음 이름을 정의한 셀을, 오류가 나는 줄은 건너뛰며 다시 실행한 뒤에 검사했습니다: {}",
    ),
    "overwritten": Kind(
        "repaired",
        False,
        "another cell gives the answer's own names a new value; tested with the earlier too, and the better counts: {}",
        "답에서 쓰는 이름에 다른 셀이 새 값을 넣었습니다. 그 전의 값으로도 검사해서 나은 쪽으로 채점했습니다. "
        "실험하는 셀에서는 다른 이름을 쓰세요: {}",
    ),
    "prose counted": Kind(
        "repaired",
        True,
        "the code cells failed, so the points are for what a Markdown cell defines: {}",
        "코드 셀의 답은 틀렸지만, 마크다운 셀에 쓴 코드를 실행해서 채점했습니다. 답은 답 셀에 쓰세요: {}",
    ),
    "prose": Kind(
        "graded",
        False,
        "a failed answer's names are also defined in a Markdown cell, which earned no more: {}",
        "마크다운 셀에도 코드가 있지만 그것으로는 점수가 오르지 않아 코드 셀의 답으로 채점했습니다: {}",
    ),
    "rebound": Kind(
        "graded",
        False,
        "a failed answer uses names that the notebook has changed or bound to something else: {}",
        "파이썬이나 준비 셀이 정한 값을 노트북에서 바꾸었고, 틀린 답이 그 값을 씁니다. "
        "틀린 까닭은 따로 있을 수 있으니 아래의 조언도 읽으세요. "
        "실험할 때는 복사본을 쓰거나 변수 이름을 바꾸세요: {}",
    ),
    "bound twice": Kind(
        "graded",
        False,
        "a failed answer's name gets a value more than once; above its test, and at the end, only the last counts: {}",
        "답의 이름에 값을 여러 번 넣거나 다른 셀에서 고쳤습니다. 검사할 때 남아 있던 값으로 채점했습니다: {}",
    ),
    "undefined": Kind(
        "graded",
        False,
        "a failed answer uses names that no cell defines: {}",
        "답에서 쓴 이름이 제출한 노트북 어디에도 정의되어 있지 않습니다. 지운 셀에 있던 것인지 보세요: {}",
    ),
    "given failed": Kind("graded", True, "a cell of the instructor's failed: {}", ""),
    "two answers": Kind(
        "ambiguous",
        True,
        "copies of a cell hold different answers; graded the last before the test: {}",
        "서로 다른 답이 여러 셀에 있어 검사 셀 바로 앞의 답으로 채점했습니다: {}",
    ),
    "two files": Kind(
        "ambiguous",
        True,
        "notebooks with different answers; graded the first of: {}",
        "답이 서로 다른 노트북이 여러 개여서 다음 가운데 첫 번째 파일로 채점했습니다: {}",
    ),
    "other unreadable": Kind(
        "ambiguous",
        True,
        "another notebook could not be read: {}",
        "함께 낸 노트북 가운데 읽을 수 없는 파일이 있습니다.",
    ),
    "timed out": Kind("timed out", True, "stopped at the time limit: {}", "제한 시간을 넘겨 실행을 멈췄습니다: {}"),
    "crashed": Kind("crashed", True, "the kernel died: {}", "실행 도중 커널이 종료되었습니다: {}"),
    "out of memory": Kind(
        "crashed", True, "stopped at the memory limit: {}", "메모리 한도를 넘겨 실행을 멈췄습니다: {}"
    ),
    "forged": Kind(
        "forged",
        True,
        "in this kernel a known wrong answer passes too: {}",
        "노트북의 코드가 검사의 동작을 바꾸어 자동으로 채점할 수 없었습니다. 담당 교수자가 직접 확인합니다.",
    ),
    "unreadable": Kind(
        "unreadable",
        True,
        "{}",
        "제출한 파일을 이 과제의 노트북으로 읽을 수 없어 채점하지 못했습니다. "
        "JupyterLab에서 열리는 .ipynb 파일인지 확인하고 담당 교수자에게 문의하세요.",
    ),
    "missing": Kind("missing", True, "nothing was handed in", "제출한 파일이 없습니다."),
    "kept apart": Kind(
        "kept apart",
        True,
        "the only work was kept apart, in submitted/{}: collect it again with --accept, or delete that folder",
        "",
    ),
    "not graded": Kind("not graded", True, "{}; run `haru grade`", ""),
}

# A submission's status is the last of these that any of its notes has.
SCORED = ("graded", "repaired", "timed out", "crashed", "ambiguous")
FOR_THE_INSTRUCTOR = ("forged", "unreadable")  # no score until one is typed in Formgrader
# These two follow from the gradebook, not from a note.
AWAITS_MARKING, MARKED_BY_HAND = "awaits marking", "marked by hand"
EXCUSED, WITHDRAWN = "excused", "withdrawn"  # and these from term.toml, in place of "missing"
KEPT_APART = "kept apart"
NOT_HANDED_IN = (KEPT_APART, "missing")
STATUSES = (
    *SCORED,
    MARKED_BY_HAND,
    AWAITS_MARKING,
    *FOR_THE_INSTRUCTOR,
    EXCUSED,
    WITHDRAWN,
    *NOT_HANDED_IN,
    "not graded",
)


@dataclass(frozen=True)
class Note:
    kind: str
    detail: str = ""

    @property
    def english(self) -> str:
        return KINDS[self.kind].english.format(self.detail)

    @property
    def korean(self) -> str:
        return KINDS[self.kind].korean.format(self.detail)


_LONGEST_DETAIL = 500


def merged(notes: list[Note]) -> list[Note]:
    """One note of each kind, gravest first."""
    details: dict[str, dict[str, None]] = {}
    for note in notes:
        details.setdefault(note.kind, {})[note.detail] = None
    order = sorted(details, key=lambda kind: (-STATUSES.index(KINDS[kind].status), not KINDS[kind].needs_look))
    return [Note(kind, _listed([*filter(None, details[kind])])) for kind in order]


def _listed(details: list[str]) -> str:
    """As many whole details as fit, and a sign if there are more."""
    text = ", ".join(details)
    if len(text) <= _LONGEST_DETAIL:
        return text
    return text[: _LONGEST_DETAIL - len(", …")].rsplit(", ", 1)[0] + ", …"
