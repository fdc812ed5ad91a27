"""What the class report says of shared work: groups of submissions, within a bounded size."""

from dataclasses import dataclass, field

from haru_lib.grading.assignment import Assignment
from haru_lib.grading.reports.copying.evidence import Evidence, Match
from haru_lib.grading.reports.copying.excerpts import Excerpt, excerpts
from haru_lib.grading.reports.copying.work import ADDED_CODE, ADDED_TEXT, Reader, Work
from haru_lib.grading.reports.standing import Standing

MOST_COMPARISONS = 30
_COMPARISONS_A_GROUP = 3
_EXCERPTS_A_COMPARISON = 4


@dataclass(frozen=True)
class Comparison:
    works: tuple[Work, Work]
    excerpts: list[Excerpt]
    left_out: int


@dataclass
class Group:
    """Works that a chain of matches joins."""

    members: list[Work]
    links: list[Match]  # the strongest matches that join them, one fewer than the members
    comparisons: list[Comparison] = field(default_factory=list)


@dataclass(frozen=True)
class Findings:
    compared: int
    limit: int  # what more students wrote is not rare
    groups: list[Group]  # the strongest first
    cut: list[Work]  # too long to be read to the end
    titles: dict[str, str]  # by part


def find_shared_work(assignment: Assignment, table: list[Standing]) -> Findings:
    reader = Reader(assignment)
    answered = [standing for standing in table if standing.result.answers]
    read = [reader.submission(standing.student, standing.name, standing.result.answers) for standing in answered]
    students = [work for work in read if work.texts]
    works = [*students, reader.reference()]
    evidence = Evidence(works)
    groups = _groups(works, evidence.matches())
    for group, match in _to_show(groups):
        first, second = (works[position] for position in match.pair)
        shown, left_out = excerpts(reader, first, second, evidence.shared(match.pair), _EXCERPTS_A_COMPARISON)
        group.comparisons.append(Comparison((first, second), shown, left_out))
    cut = [work for work in students if work.is_cut]
    return Findings(len(students), evidence.limit, groups, cut, _titles(assignment))


def _groups(works: list[Work], matches: list[Match]) -> list[Group]:
    """`matches` has the strongest first, and so has the result."""
    joined: dict[int, set[int]] = {}
    links = []
    for match in matches:
        first, second = (joined.setdefault(position, {position}) for position in match.pair)
        if first is not second:
            links.append(match)
            smaller, larger = sorted((first, second), key=len)
            larger |= smaller
            joined.update(dict.fromkeys(smaller, larger))
    groups: dict[int, Group] = {}
    for link in links:
        positions = joined[link.pair[0]]
        if id(positions) not in groups:
            groups[id(positions)] = Group([works[position] for position in sorted(positions)], [])
        groups[id(positions)].links.append(link)
    return list(groups.values())


def _to_show(groups: list[Group]) -> list[tuple[Group, Match]]:
    """Every group's strongest pair comes before any group's second."""
    chosen = []
    for rank in range(_COMPARISONS_A_GROUP):
        chosen += [(group, group.links[rank]) for group in groups if rank < len(group.links)]
    return chosen[:MOST_COMPARISONS]


def _titles(assignment: Assignment) -> dict[str, str]:
    titles = {ADDED_CODE: "Added code cells", ADDED_TEXT: "Added text cells"}
    for exercise in assignment.exercises:
        for part in exercise.answer_ids:
            titles.setdefault(part, exercise.title)
    return titles
