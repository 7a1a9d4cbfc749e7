"""Tell from the look of a shell line which commands it runs and which files it names."""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import NamedTuple

from memtui.engine.base.paths import expand_home, join_path
from memtui.engine.base.platform import with_shell_paths

MARKDOWN = (".md", ".mdc", ".markdown")

_MAX_COMMAND = 5000
_MOST_MATCHES = 20
_STARTERS = r"\w+=.*|[!{]|\d+[smh]?|sudo|env|time|timeout|nohup|exec|if|then|else|elif|while|do"
_SWITCH = r"-[ditTPq]+|--(?:rm|interactive|tty|detach|privileged|init|build|no-\S+|service-ports|remove-orphans)"
_OPTIONS = rf"(?> (?:{_SWITCH}|-\S*=\S*|-\S+ \S+)(?= ))*+"
#: Up to the command that is run in a container.
_CONTAINER = rf"(?:docker|podman)(?:[ -]compose)?{_OPTIONS} (?:exec|run){_OPTIONS} \S+ |kubectl{_OPTIONS} exec .*? -- "
_READERS = frozenset({"cat", "head", "tail", "less", "more", "bat", "nl", "sed", "Get-Content"})
_WRITERS = frozenset({"rm", "mv", "tee", "touch", "git rm", "git mv"})
_LOOKERS = (
    r"ls|tree|find|fd|wc|stat|file|echo|grep|rg|diff|git (?:add|blame|diff|grep|log|show|status)"
)
# Its text is data. What follows the marker on the same line is kept.
_HERE_DOCUMENT = r"""(?s)<<-? ?['"]?(\w++)['"]?([^\n]*+)\n.*?(?:\n\s*\1\b|\Z)"""
_QUOTED = r"""'([^']*+)'|"((?>[^"\\]|\\.)*+)"|\\(.)"""
_LIKE_A_PATH = r"[\w.~/@+${}-]*[./][\w-]*\w|.*\.md"
_SEPARATORS = tuple(";&|()`\n")
_TOKEN = rf"""#.*|\d?>+&?|[;&|()`\n]|(?:{_QUOTED}|[^\s;&|()`<>'"\\])+"""


class ShellLine(NamedTuple):
    """What a shell line does. Files are absolute paths."""

    #: The line without its data, and then each command in the form in which a note would cite it.
    commands: str
    #: The files that are run, or passed on to a program.
    used: list[str]
    read: list[str]
    written: list[str]
    #: Only listed, searched or compared.
    looked_at: list[str]
    #: The folders that a program is run in, or on.
    folders: list[str]


class _SimpleCommand(NamedTuple):
    folder: str
    #: Without quotes, and without whatever only starts the program.
    words: list[str]
    outputs: list[str]


def read_line(line: str, folder: str) -> ShellLine:
    """Read a line that starts in this folder. Nothing is run."""
    line = re.sub(_HERE_DOCUMENT, r"\2", line[:_MAX_COMMAND]).replace("\\\n", " ")
    commands = list(_commands_in(with_shell_paths(line), folder))
    # A note cites `alembic upgrade`, however the program is started.
    plain = [
        " ".join([os.path.basename(words[0]), *words[1:5]]) for _, words, _ in commands if words
    ]
    found = ShellLine("\n".join([line, *plain]), [], [], [], [], [])
    for command in commands:
        _add_files(found, command)
    return found


def _commands_in(line: str, folder: str) -> Iterator[_SimpleCommand]:
    """Each simple command, with the folder that `cd` has led to."""
    words: list[str] = []
    outputs: list[str] = []
    outer_folders: list[str] = []
    is_output = False
    for token in (match[0] for match in re.finditer(_TOKEN, f"{line}\n")):
        if token in _SEPARATORS:
            if words[:1] == ["cd"]:
                # After the tool, some clients report the folder that it has already changed to.
                folder = next(filter(os.path.isdir, _paths(folder, words[-1])), folder)
            elif words or outputs:
                yield from _with_inner(_SimpleCommand(folder, words, outputs))
            if token == "(":
                outer_folders.append(folder)
            elif token == ")" and outer_folders:
                folder = outer_folders.pop()
            words = []
            outputs = []
            is_output = False
        elif not token.startswith("#"):
            word = re.sub(_QUOTED, r"\1\2\3", token)
            is_redirection = token.lstrip("0123456789").startswith(">")
            if is_output:
                outputs.append(word)
            elif not is_redirection and (words or not re.fullmatch(_STARTERS, word)):
                words.append(word)
            is_output = is_redirection


def _with_inner(command: _SimpleCommand) -> Iterator[_SimpleCommand]:
    """A command, and any that it runs in a shell or a container."""
    folder, words, _ = command
    if len(words) == 3 and re.fullmatch(r"(?:\S*/)?(?:ba|z)?sh -\w*c", " ".join(words[:2])):
        yield from _commands_in(words[2], folder)
        return
    yield command
    if not words or not words[0].startswith(("docker", "podman", "kubectl")):
        return
    if outer := re.match(_CONTAINER, " ".join(word.replace(" ", "_") for word in words)):
        rest = words[outer[0].count(" ") :]
        inner = list(dropwhile(lambda word: re.fullmatch(_STARTERS, word), rest))
        yield from _with_inner(_SimpleCommand(folder, inner, []))


def _add_files(found: ShellLine, command: _SimpleCommand) -> None:
    folder, words, outputs = command
    found.written.extend(_files_among(folder, outputs))
    if not words:
        return
    program = " ".join(words[:2]) if words[0] == "git" else os.path.basename(words[0])
    named = _files_among(folder, words[1:])
    has_in_place = any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in words)
    if program in _WRITERS or (program in ("sed", "perl") and has_in_place):
        found.written.extend(named)
        found.folders.extend(_folders_among(folder, words[1:]))
    elif program == "cp":
        found.used.extend(named)
        found.written.extend(_files_among(folder, words[-1:]))
    elif program in _READERS:
        found.read.extend(named)
    elif re.fullmatch(_LOOKERS, program):
        found.looked_at.extend(named)
    else:
        found.used.extend(_files_among(folder, words))
        found.folders.extend([folder, *_folders_among(folder, words[1:])])


def _files_among(folder: str, words: list[str]) -> list[str]:
    """The words of a command that name a file: those that exist, or look like a path.

    One may follow `--option=`, or come before `::test_name`.
    """
    names = (re.sub(r"^-[\w-]*=|::.*", "", word) for word in words)
    paths = (
        (name, path) for name in names if not name.startswith("-") for path in _paths(folder, name)
    )
    return [
        path for name, path in paths if re.fullmatch(_LIKE_A_PATH, name) or os.path.isfile(path)
    ]


def _folders_among(folder: str, words: list[str]) -> list[str]:
    """The words of a command that name a folder, also as Go does with `api/...`."""
    names = (re.sub(r"^-[\w-]*=|/\.\.\.$", "", word) for word in words)
    paths = (path for name in names if name and name[0] != "-" for path in _paths(folder, name))
    return list(filter(os.path.isdir, paths))


def _paths(folder: str, word: str) -> list[str]:
    """The paths that a shell word stands for.

    Only a pattern for Markdown files is expanded, since any of those may be a memory.
    """
    name = expand_home(os.path.expandvars(word))
    if "*" in name and name.lower().endswith(MARKDOWN):
        from glob import iglob

        return [
            join_path(folder, found)
            for found in islice(iglob(name, root_dir=folder), _MOST_MATCHES)
        ]
    return [join_path(folder, name)]
