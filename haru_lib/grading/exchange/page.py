"""What Assignment List shows when something fails: a message for the student in place of a traceback."""

from typing import Any

from nbgrader.server_extensions.assignment_list import handlers

_NO_EXCHANGE = (
    "이 컴퓨터에서는 Assignment List를 쓸 수 없습니다. 강사가 정한 서버에서만 되고, Windows에서는 되지 않습니다.\n"
    "work 폴더에서 푼 .ipynb 파일을 강사가 안내한 곳에 올리세요."
)


class PlainAssignmentList(handlers.AssignmentList):  # type: ignore[misc]
    def list_assignments(self, course_id: str | None = None) -> dict[str, Any]:
        reply: dict[str, Any] = super().list_assignments(course_id)
        if not reply["success"] and reply["value"].startswith("The exchange directory does not exist"):
            reply["value"] = _NO_EXCHANGE
        return reply

    def submit_assignment(self, course_id: str, assignment_id: str) -> dict[str, Any]:
        reply: dict[str, Any] = super().submit_assignment(course_id, assignment_id)
        if not reply["success"]:
            reply["value"] = reply["value"].rpartition("ExchangeError: ")[2]
        return reply


def use_plain_messages() -> None:
    """nbgrader has no setting for this class. Call it before the server starts."""
    handlers.AssignmentList = PlainAssignmentList
