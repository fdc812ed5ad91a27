"""A seeded, model-written class for ps04_trim: honest students, and ways to copy one."""

import ast
import random
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

POOL = tomllib.loads(Path(__file__).with_name("copying_answers.toml").read_text(encoding="utf-8"))
EXERCISES = [name for name in POOL if name not in ("names", "words")]
_STARTS = {
    "terse": "$starts = [$i for $i, $m in enumerate(history) if is_turn_start($m)]",
    "plain": "$starts = ‹[$i for $i, $m in enumerate(history) if is_turn_start($m)]"
    "|[]¶    for $i in range(len(history)):¶        if is_turn_start(history[$i]):¶            $starts.append($i)"
    "|[]¶    for $i, $m in enumerate(history):¶        if is_turn_start($m):¶            $starts.append($i)"
    "|[$i for $i in range(len(history)) if is_turn_start(history[$i])]›",
}
_SLIPS = [(" <= ", " < "), (" > ", " >= "), ("[-1]", "[0]"), (" - 1", ""), ("):\n", ")\n")]


@dataclass
class Submission:
    answers: dict[str, str]
    added: list[str] = field(default_factory=list)


class Student:
    """Style, habits and names hold across exercises, so two honest students who are alike in one are alike in all.

    One in seven writes as a chatbot would: mostly the commonest choice, with a stock docstring.
    """

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.is_stock = chance.random() < 1 / 7
        self.skew = 3 if self.is_stock else 1.3
        self.style = "terse" if chance.random() < 0.3 else "plain"
        self.talkative = chance.choice([0, 0, 0.3, 0.8])
        self.diligence = chance.choice([1, 1, 1, 0.9, 0.6])
        self.habits: dict[str, str] = {}
        self.names: dict[str, str] = {}

    def submission(self) -> Submission:
        answers = {name: self.answer(name) for name in EXERCISES if self.chance.random() < self.diligence}
        cuts = zip((2, 4, 5, 3, 6, 8, 9, 11), "통과 거절 거절 통과 거절 통과 통과 거절".split(), strict=True)  # noqa: SIM905
        answers["predict_cut"] = f"cut_results = { {n: self.pick([it, '통과', '거절'], 3) for n, it in cuts} }"
        guesses = {name: self.pick([n, n + 1, n - 1], 2) for name, n in zip("가나다", (2, 1, 3), strict=True)}
        answers["predict_memory"] = f"smallest_max_turns = {guesses}"
        scratch = [self.pick(POOL["words"]["scratch"]) for _ in range(self.chance.choice([0, 0, 0, 1, 2]))]
        return Submission(answers, [self.expand(cell) for cell in scratch])

    def pick(self, choices, skew=None):
        """By Zipf's law."""
        return self.chance.choices(choices, [rank ** -(skew or self.skew) for rank in range(1, len(choices) + 1)])[0]

    def answer(self, exercise: str) -> str:
        style = self.style if self.chance.random() < 0.8 else self.chance.choice(["plain", "terse"])
        text = self.pick(POOL[exercise][style]).replace("STARTS", _STARTS[self.style])
        text = self.expand(text.replace("ERROR", f'"{self.pick(POOL["words"]["error"])}"'))
        if self.chance.random() < 0.15:
            text = text.replace(*self.chance.choice(_SLIPS), 1)
        lines = text.strip("\n").split("\n")
        for remark in POOL[exercise]["remarks"]:
            if self.chance.random() < self.talkative:
                words = [self.pick(POOL["words"]["opening"]), self.expand(remark), self.pick(POOL["words"]["ending"])]
                _insert(lines, self.chance.randrange(1, len(lines)), f"# {' '.join(words).strip()}")
        if self.is_stock:
            _insert(lines, 1, f'"""{self.expand(POOL[exercise]["docstring"])}"""')
        return "\n".join(lines)

    def expand(self, text: str) -> str:
        text = re.sub("‹(.*?)›", self._habit, text)
        text = re.sub("«(.*?)»", lambda found: self.pick(found[1].split("|")), text)
        return re.sub(r"\$([a-z]+)", self._name, text).replace("¶", "\n")

    def _habit(self, found: re.Match[str]) -> str:
        choices = found[1].split("|")
        habit = re.sub(r"\$\w+|history|list$|int$", "", found[1])
        if habit not in self.habits:
            self.habits[habit] = self.pick(range(len(choices)), self.skew + 0.7)
        return choices[self.habits[habit]]

    def _name(self, found: re.Match[str]) -> str:
        role = found[1]
        if role not in self.names:
            free = [name for name in POOL["names"][role].split() if name not in self.names.values()]
            self.names[role] = self.pick(free)
        return self.names[role]


def _insert(lines: list[str], position: int, text: str) -> None:
    below = lines[position]
    lines.insert(position, below[: len(below) - len(below.lstrip())] + text)


def renamed(text: str, chance: random.Random) -> str:
    """Every local variable and helper gets a new name."""
    tree = _parsed(text)
    if tree is None:
        return text
    own = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for number, name in enumerate(sorted(own - {*EXERCISES, "cut_results", "smallest_max_turns"})):
        text = re.sub(rf"(?<![.\w]){name}\b", f"{chance.choice(['my', 'val', 'data', 'tmp'])}_{number}", text)
    return text


def reformatted(text: str) -> str:
    """Laid out anew, without comments and docstrings."""
    text = re.sub(r'(?m)^ *(#.*|""".*""")\n', "", text)
    tree = _parsed(text)
    return text if tree is None else ast.unparse(tree).replace("    ", "  ")


def padded(text: str, chance: random.Random) -> str:
    """With two lines that do nothing."""
    lines = text.split("\n")
    places = [number for number, line in enumerate(lines) if number and not re.match(r"\s*(el|$)", line)]
    for position in sorted(chance.sample(places, min(2, len(places))), reverse=True):
        _insert(lines, position, chance.choice(["unused = 0", "print(len(history))", "pass", "debug = False"]))
    return "\n".join(lines)


def _parsed(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except SyntaxError:
        return None
