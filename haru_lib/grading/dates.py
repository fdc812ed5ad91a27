"""term.toml against the gradebook: its students must be there, and Formgrader must show its dates."""

from datetime import UTC, datetime

from nbgrader import api

from haru_lib.grading.assignment.folder import CourseFolder
from haru_lib.grading.collecting.roster import enrolled, has_roster
from haru_lib.grading.term import Term
from haru_lib.grading.term.file import refuse
from haru_lib.grading.term.slips import unknown_people

_EXTENSION = (api.SubmittedAssignment.id, api.SubmittedAssignment.student_id, api.SubmittedAssignment.extension)


def follow_term(gradebook: api.Gradebook, course: CourseFolder) -> None:
    """Refuse a term.toml that names strangers, and copy its dates into the gradebook."""
    if course.term is None:
        return
    people = enrolled(gradebook)
    if has_roster(gradebook):  # without one, a student may be named before they have handed anything in
        students, sections = {*course.senders(), *(it.id for it in people)}, {it.section for it in people}
        refuse(course.root, unknown_people(course.term, students, sections))
    _copy_dates(gradebook, course.term, {it.id: course.term.section_of(it.id, it.section) for it in people})


def _copy_dates(gradebook: api.Gradebook, term: Term, sections: dict[str, str]) -> None:
    """nbgrader has one due date for all, so a section's own is an extension there."""
    entries = {entry.name: entry for entry in gradebook.db.query(api.Assignment)}
    for name, rules in term.assignments.items():
        if rules.due is None:
            continue
        entry = entries.get(name) or gradebook.add_assignment(name)
        entry.duedate = _as_stored(rules.due)
        submissions = gradebook.db.query(api.SubmittedAssignment).filter_by(assignment_id=entry.id)
        for key, student, stored in submissions.with_entities(*_EXTENSION).all():
            deadline = term.deadline(name, student, sections.get(student, "")) or rules.due
            if (extension := (_as_stored(deadline) - entry.duedate) or None) != stored:
                submissions.filter_by(id=key).update({"extension": extension})
    gradebook.db.commit()


def _as_stored(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None)
