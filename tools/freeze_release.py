"""Write down what a release offers and stores, for tests/released/ to hold every later commit to.

Run it once for each release, with the Python and in the checkout of that release:

    python PATH/TO/tools/freeze_release.py PATH/TO/tests/released/COMMIT

A folder that it has written is never edited.
"""

import argparse
import ast
import inspect
import json
import pkgutil
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import nbformat
from nbgrader.api import Gradebook

import haru_lib
from haru_lib.chat.stores import open_store
from haru_lib.cli import build_parser
from haru_lib.grading.answers import fill, read_answers, reference_answers
from haru_lib.grading.settings import Grading
from haru_lib.web import create_app

CHECKOUT = Path(haru_lib.__file__).parents[1]
QUESTIONS = ["텀블러 얼마예요?", "그거 재고 있어요?"]
HAND_MARKED = "ps04_trim"


def module_names() -> list[str]:
    """All but the simulator's stages, which only `simulate` reaches, and the modules that are programs."""
    found = [module.name for module in pkgutil.walk_packages(haru_lib.__path__, "haru_lib.")]
    return ["haru_lib", *(name for name in found if not re.search(r"simulator\.|execution\.|__main__", name))]


def published_text() -> str:
    texts = [path.read_text(encoding="utf-8") for path in CHECKOUT.glob("docs/*.md")]
    texts += [path.read_text(encoding="utf-8") for path in CHECKOUT.glob("source/*.toml")]
    texts.append((CHECKOUT / "nbgrader_config.py").read_text(encoding="utf-8"))
    for path in [*CHECKOUT.glob("course/*.ipynb"), *CHECKOUT.glob("source/*/*.ipynb")]:
        texts += [cell.source for cell in nbformat.read(path, 4).cells]
    return "\n".join(texts)


def own_names(module: ModuleType) -> Iterator[str]:
    yield from getattr(module, "__all__", [])
    for statement in ast.parse(inspect.getsource(module)).body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield statement.name
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            yield from (node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))


def parameters_of(function: Any) -> str:
    """As in a `def`, without types. A default that is not a plain value is written as `...`."""
    signature = inspect.signature(function)
    plain = []
    for parameter in signature.parameters.values():
        is_plain = parameter.default is parameter.empty or type(parameter.default) in (int, bool, type(None))
        default = parameter.default if is_plain else ...
        plain.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(plain))[1:-1].replace("Ellipsis", "...")


def described(name: str, value: Any) -> Iterator[tuple[str, str | None]]:
    """The name and those of its public members, each with its parameters if it is a function or class of ours."""
    is_ours = getattr(value, "__module__", "").startswith("haru_lib")
    if is_ours and inspect.isclass(value):
        yield name, parameters_of(value) if inspect.isfunction(value.__init__) else None
        for member in vars(value):
            if not member.startswith("_") and hasattr(value, member):
                attribute = getattr(value, member)
                yield f"{name}.{member}", parameters_of(attribute) if inspect.isfunction(attribute) else None
    else:
        yield name, parameters_of(value) if is_ours and inspect.isfunction(value) else None


def names() -> dict[str, dict[str, str | None]]:
    """Every module, with all the public names of those that have `__all__` or that a doc or a notebook names."""
    text, found = published_text(), {}
    for name in module_names():
        module = import_module(name)
        package, _, last = name.rpartition(".")
        short = ".".join(name.split(".")[-2:])
        mentions = rf"{short}\b(?!/)|{short.replace('.', '/')}\.py|from {package} import .*\b{last}\b"
        is_published = hasattr(module, "__all__") or re.search(mentions, text)
        public = sorted({it for it in own_names(module) if not it.startswith("_")}) if is_published else []
        found[name] = dict(entry for it in public for entry in described(it, getattr(module, it)))
    return found


def commands() -> dict[str, dict[str, str]]:
    """For each command, the default of each flag and how many values each positional argument takes."""
    (subparsers,) = [action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction)]
    found: dict[str, dict[str, str]] = {}
    for command, parser in subparsers.choices.items():
        found[command] = {}
        for position, action in enumerate(it for it in parser._actions if not it.option_strings):
            found[command][str(position)] = str(action.nargs or 1)
        for action in parser._actions:
            found[command] |= dict.fromkeys(action.option_strings, str(action.default))
    return found


def interface() -> dict[str, object]:
    routes: list[Any] = create_app(secret="no cookie is signed here").routes
    settings = Grading.class_own_traits(config=True)
    return {
        "version": 1,
        "names": names(),
        "commands": commands(),
        "grading_settings": {name: getattr(Grading(), name) for name in settings},
        "routes": sorted(f"{method} {route.path}" for route in routes for method in route.methods),
    }


def write_conversations(target: Path) -> None:
    answers = []
    for url in (f"jsonl:{target / 'threads'}", f"sqlite:///{target / 'chat.db'}"):
        with open_store(url) as store:
            chat = haru_lib.ChatSession("대화-1", store=store, verbose=False)
            answers = [chat.send(question) for question in QUESTIONS]
    shutil.rmtree(target / "threads" / ".locks")
    history = [message.model_dump(mode="json", exclude_none=True) for message in chat.history]
    write_json(target / "conversation.json", {"answers": answers, "history": history})


def haru(folder: Path, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "haru_lib", *map(str, arguments)], cwd=folder, check=True)


def hand_in(course: Path, name: str) -> None:
    """One student is right throughout. The other has a mistake from the bank in every second exercise."""
    right = reference_answers(nbformat.read(course / "source" / name / f"{name}.ipynb", 4))
    bank = read_answers(course / "source" / f"{name}.answers.toml")
    wrong = {answer.exercise: answer.code for answer in bank if answer.verdict == "wrong"}
    mixed = right | {exercise: wrong[exercise] for exercise in list(right)[::2]}
    for student, answers in (("20260001", right), ("20260002", mixed)):
        path = course / "submitted" / student / name / f"{name}.ipynb"
        path.parent.mkdir(parents=True)
        nbformat.write(fill(nbformat.read(course / "release" / name / path.name, 4), answers), path)


def write_graded_course(target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        course = Path(scratch, "course")
        haru(Path(scratch), "init", course)
        roster = "학번,이름\n20260001,가상학생가\n20260002,가상학생나\n20260003,가상학생다\n"
        (course / "roster.csv").write_text(roster, encoding="utf-8")
        haru(course, "roster", "roster.csv")
        for folder in course.glob("source/*/"):
            hand_in(course, folder.name)
        haru(course, "grade")
        with Gradebook(f"sqlite:///{course / 'gradebook.db'}", "haru") as gradebook:
            where = (HAND_MARKED, HAND_MARKED, "20260002")
            gradebook.find_grade("split_history_test", *where).manual_score = 1.5
            gradebook.find_comment("split_history", *where).manual_comment = "경계는 맞게 찾았습니다."
            gradebook.db.commit()
        haru(course, "grade")
        haru(course, "export", target / "grades.csv")
        shutil.rmtree(course / "docs")
        with tarfile.open(target / "course.tar.xz", "w:xz") as archive:
            archive.add(course, "course", filter=without_owner)


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir(parents=True)
    write_json(folder / "interface.json", interface())
    write_conversations(folder)
    write_graded_course(folder)
