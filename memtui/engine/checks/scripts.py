"""The scripts and targets that a project's build files define."""

import re
from typing import Literal, NamedTuple

from memtui.engine.parsing.commands import script_of

Runner = Literal["npm", "deno", "composer", "make", "just", "rake", "task"]

_SAME_AS = {"pnpm": "npm", "yarn": "npm", "bun": "npm"}
_STRING = r'"(?:[^"\\]|\\.)*+"'
_JSON_KEYS = r'"((?:[^"\\]|\\.)*+)"\s*+:|' + _STRING


class _BuildFile(NamedTuple):
    runner: Runner
    #: Matches the file's name.
    name: str
    #: Finds the parts of the file that hold definitions, and within those, the names.
    parts: str
    names: str


def _json_object(keys: str) -> str:
    return rf'"(?:{keys})"\s*:\s*\{{((?:{_STRING}|[^"{{}}]|\{{(?:{_STRING}|[^"{{}}])*+\}})*+)'


_BUILD_FILES = (
    # `yarn tsc` also runs the program of a dependency.
    _BuildFile("npm", r"package\.json", _json_object("scripts|dependencies|devDependencies"), _JSON_KEYS),
    _BuildFile("deno", r"deno\.jsonc?", _json_object("tasks"), _JSON_KEYS),
    _BuildFile("composer", r"composer\.json", _json_object("scripts"), _JSON_KEYS),
    _BuildFile(
        "make", r"(?:GNU)?[Mm]akefile(?:\.\w+)?|.*\.(?:mk|make)", r"(?m)^([^\s#:=][^#:=\n]*+)::?+(?!=)", r"(\S+)"
    ),
    _BuildFile("just", r"\.?[Jj]ustfile|.*\.just", r"(?m)^(?:alias +([\w-]+)|@?([\w-]++)[^:\n]*+:(?!=))", r"(\S+)"),
    _BuildFile("rake", r"Rakefile|.*\.rake", r"""(?m)^[ \t]*+(?:task|multitask)[ (]+[:"']?([\w:]*\w)""", r"([^:]+)$"),
    _BuildFile("task", r"[Tt]askfile.*\.ya?ml", r"""(?m)^ {2,4}["']?([\w:-]+?)["']?:(?:\s|$)""", r"([^:]+)$"),
)
_ANY_NAME = re.compile("|".join(file.name for file in _BUILD_FILES))


def cited_script(command: str) -> str | None:
    """The script that a command runs, in the form of `scripts_in`."""
    found = script_of(command)
    if found is None:
        return None
    runner, script = found
    # These two put a namespace before the name that the file has.
    name = script.rpartition(":")[2] if runner in ("rake", "task") else script
    return f"{_SAME_AS.get(runner, runner)} {name}"


def is_build_file(path: str) -> bool:
    return _ANY_NAME.fullmatch(path.rpartition("/")[2]) is not None


def scripts_in(path: str, data: bytes) -> set[str]:
    """Each as its runner and its name: `make deploy`."""
    file = next(file for file in _BUILD_FILES if re.fullmatch(file.name, path.rpartition("/")[2]))
    parts = (match[match.lastindex or 0] for match in re.finditer(file.parts, data.decode(errors="replace")))
    return {f"{file.runner} {name}" for part in parts for name in re.findall(file.names, part) if name}
