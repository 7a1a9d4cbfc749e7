"""The scripts and targets that a project's build files define."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memtui.engine.markdown.commands import script_of

Runner = Literal["npm", "deno", "composer", "make", "just", "task"]

_SAME_AS = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "rails": "rake"}
_STRING = r'"(?>[^"\\]|\\.)*+"'
_JSON_KEYS = r'"((?>[^"\\]|\\.)*+)"\s*+:|' + _STRING


class _BuildFile(NamedTuple):
    runner: Runner
    #: Matches the file's name.
    name: str
    #: Finds the parts of the file that hold definitions, and within those, the names.
    parts: str
    names: str


def _json_object(keys: str) -> str:
    return rf'"(?:{keys})"\s*:\s*\{{((?>{_STRING}|[^"{{}}]|\{{(?>{_STRING}|[^"{{}}])*+\}})*+)'


_BUILD_FILES = (
    _BuildFile("npm", r"package\.json", _json_object("scripts"), _JSON_KEYS),
    _BuildFile("deno", r"deno\.jsonc?", _json_object("tasks"), _JSON_KEYS),
    _BuildFile("composer", r"composer\.json", _json_object("scripts"), _JSON_KEYS),
    _BuildFile(
        "make",
        r"(?:GNU)?[Mm]akefile(?:\.\w+)?|.*\.(?:mk|make)",
        r"(?m)^([^\s#:=][^#:=\n]*+)::?+(?!=)",
        r"(\S+)",
    ),
    _BuildFile(
        "just",
        r"\.?[Jj]ustfile|.*\.just",
        r"(?m)^(?:alias +([\w-]+)|@?([\w-]++)[^:\n]*+:(?!=))",
        r"(\S+)",
    ),
    _BuildFile(
        "task",
        r"[Tt]askfile.*\.ya?ml",
        r"""(?m)^ {2,4}["']?([\w:-]+?)["']?:(?:\s|$)""",
        r"([^:]+)$",
    ),
)
_DEPENDENCIES = _json_object("dependencies|devDependencies")
_PACKAGE_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"')
#: The file that a runner starts from. Any other is included by the nearest of these above it.
MAIN_FILES = (
    "package.json", "deno.json", "deno.jsonc", "composer.json", "Makefile", "makefile", "GNUmakefile",
    "justfile", "Justfile", ".justfile", "Taskfile.yml", "Taskfile.yaml", "Rakefile",
)  # fmt: skip
_RAKE_FILE = r"Rakefile|.*\.rake"
_RAKE_LINE = re.compile(r"""(?m)^([ \t]*+)(namespace|task|multitask)[ (]+[:"']?([\w:-]*\w)""")
_ANY_NAME = re.compile("|".join([_RAKE_FILE, *(file.name for file in _BUILD_FILES)]))


def cited_script(command: str) -> str | None:
    """The script that a command runs, in the form of `scripts_in`."""
    found = script_of(command)
    if found is None:
        return None
    runner, script = found
    # An included Taskfile gets its namespace from another file.
    name = script.rpartition(":")[2] if runner == "task" else script
    return f"{_SAME_AS.get(runner, runner)} {name}"


def is_build_file(path: str) -> bool:
    return _ANY_NAME.fullmatch(path.rpartition("/")[2]) is not None


def scripts_in(path: str, data: bytes) -> set[str]:
    """Each as its runner and its name: `make deploy`.

    A `package.json` also gives `package NAME` for its own name, with and without a scope, and
    `dependency NAME` for each of those.
    """
    name, text = posixpath.basename(path), data.decode(errors="replace")
    if re.fullmatch(_RAKE_FILE, name):
        return set(_rake_tasks(text))
    file = next(file for file in _BUILD_FILES if re.fullmatch(file.name, name))
    found = {f"{file.runner} {script}" for script in _names(text, file.parts, file.names)}
    if file.runner == "npm":
        found |= {
            f"dependency {dependency}" for dependency in _names(text, _DEPENDENCIES, _JSON_KEYS)
        }
        if package := _PACKAGE_NAME.search(text):
            found |= {f"package {package[1]}", f"package {posixpath.basename(package[1])}"}
    return found


def _names(text: str, parts: str, names: str) -> Iterator[str]:
    for part in re.finditer(parts, text):
        yield from filter(None, re.findall(names, part[part.lastindex or 0]))


def _rake_tasks(text: str) -> Iterator[str]:
    """Each task with its namespaces, since `data:migrate` is not Rails's own `db:migrate`."""
    namespaces: dict[int, str] = {}
    for indent, keyword, name in _RAKE_LINE.findall(text):
        namespaces = {depth: outer for depth, outer in namespaces.items() if depth < len(indent)}
        if keyword == "namespace":
            namespaces[len(indent)] = name
        else:
            yield "rake " + ":".join([*namespaces.values(), name])
