"""Which files of the project a tool call touches. The hook imports this on every call, so it stays light."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from memtui.agents.clients.events import Event
from memtui.engine.recalling import ToolUse

_MARKDOWN = (".md", ".mdc", ".markdown")
_MAX_COMMAND = 5000
_MOST_MATCHES = 20
_STARTERS = r"\w+=.*|[!{]|\d+[smh]?|sudo|env|time|timeout|nohup|exec|if|then|else|elif|while|do"
_SWITCH = r"-[ditTPq]+|--(?:rm|interactive|tty|detach|privileged|init|build|no-\S+|service-ports|remove-orphans)"
_OPTIONS = rf"(?: (?:{_SWITCH}|-\S*=\S*|-\S+ \S+)(?= ))*+"
#: Up to the command that is run in a container.
_CONTAINER = rf"(?:docker|podman)(?:[ -]compose)?{_OPTIONS} (?:exec|run){_OPTIONS} \S+ |kubectl{_OPTIONS} exec .*? -- "
_READERS = frozenset({"cat", "head", "tail", "less", "more", "bat", "nl", "sed"})
_WRITERS = frozenset({"rm", "mv", "tee", "touch", "git rm", "git mv"})
_LOOKERS = r"ls|tree|find|fd|wc|stat|file|echo|grep|rg|diff|git (?:add|blame|diff|grep|log|show|status)"
# Its text is data. What follows the marker on the same line is kept.
_HERE_DOCUMENT = r"""(?s)<<-? ?['"]?(\w++)['"]?([^\n]*+)\n.*?(?:\n\s*\1\b|\Z)"""
_QUOTED = r"""'([^']*+)'|"((?:[^"\\]|\\.)*+)"|\\(.)"""
_LIKE_A_PATH = r"[\w.~/@+${}-]*[./][\w-]*\w|.*\.md"
_SEPARATORS = tuple(";&|()`\n")
_TOKEN = rf"""#.*|\d?>+&?|[;&|()`\n]|(?:{_QUOTED}|[^\s;&|()`<>'"\\])+"""


class ShellFiles(NamedTuple):
    """The files that a shell line names, as absolute paths."""

    #: Run, or passed on to a program.
    used: list[str]
    read: list[str]
    written: list[str]
    #: Only listed, searched or compared.
    looked_at: list[str]


class _Command(NamedTuple):
    folder: str
    #: Without quotes, and without whatever only starts the program.
    words: list[str]
    outputs: list[str]


def project_path(root: str, path: str, cwd: str = "") -> str:
    """From the root, or absolute if outside it. A file in a worktree below the root goes by its name there."""
    whole = os.path.realpath(os.path.join(cwd or root, os.path.expanduser(path)))
    if not whole.startswith(os.path.join(root, "")):
        return whole
    return os.path.relpath(whole, worktree_of(root, os.path.dirname(whole)) or root)


def worktree_of(root: str, folder: str) -> str | None:
    """The linked worktree below the root that holds a folder, such as `.claude/worktrees/NAME`."""
    while folder.startswith(os.path.join(root, "")) and folder != root:
        if _git_link(folder):
            return folder
        folder = os.path.dirname(folder)
    return None


def main_checkout(root: str) -> str | None:
    """The same project in the repository's main checkout, if `root` is in a linked worktree."""
    top = root
    while not os.path.lexists(os.path.join(top, ".git")) and top != os.path.dirname(top):
        top = os.path.dirname(top)
    git_dir = _git_link(top)
    main, found, _ = git_dir.rpartition("/.git/worktrees/")
    # Git's own link back proves that this is its worktree, and not a folder that claims to be.
    if not found or _linked(os.path.join(git_dir, "gitdir")) != os.path.join(top, ".git"):
        return None
    twin = os.path.normpath(os.path.join(main, os.path.relpath(root, top)))
    return twin if os.path.isdir(twin) else None


def tool_use(event: Event, root: str, *, rules_on_read: bool) -> ToolUse:
    """`rules_on_read` is for a client that takes no text before an edit: reading the file is the last moment before."""
    tool = event.tool
    if tool is None:
        return ToolUse()

    def resolved(paths: list[str] | tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(project_path(root, path, event.cwd) for path in paths))

    files = resolved(tool.files)
    if tool.kind == "edit":
        return ToolUse(files, written=_markdown(files))
    if tool.kind == "read":
        return ToolUse(files if rules_on_read else (), read=_markdown(files))
    if tool.kind != "shell":
        return ToolUse()
    line = _without_data(tool.request)
    commands = list(_commands_in(line, event.cwd or root))
    used, read, written, _ = _files_of(commands)
    # A note cites `alembic upgrade`, however the program is started.
    plain = (" ".join([os.path.basename(words[0]), *words[1:5]]) for _, words, _ in commands if words)
    line = "\n".join([line, *plain])
    return ToolUse(resolved(used + written), line, _markdown(resolved(read)), _markdown(resolved(written)))


def shell_files(line: str, folder: str) -> ShellFiles:
    """By the look of a line that starts in this folder. Nothing is run."""
    return _files_of(list(_commands_in(_without_data(line), folder)))


def _without_data(line: str) -> str:
    return re.sub(_HERE_DOCUMENT, r"\2", line[:_MAX_COMMAND]).replace("\\\n", " ")


def _commands_in(line: str, folder: str) -> Iterator[_Command]:
    """Each simple command, with the folder that `cd` has led to."""
    words: list[str] = []
    outputs: list[str] = []
    outer_folders, is_output = [], False
    for token in (match[0] for match in re.finditer(_TOKEN, f"{line}\n")):
        if token in _SEPARATORS:
            if words[:1] == ["cd"]:
                # After the tool, some clients report the folder that it has already changed to.
                folder = next(filter(os.path.isdir, _paths(folder, words[-1])), folder)
            elif words or outputs:
                yield from _with_inner(_Command(folder, words, outputs))
            if token == "(":
                outer_folders.append(folder)
            elif token == ")" and outer_folders:
                folder = outer_folders.pop()
            words, outputs, is_output = [], [], False
        elif not token.startswith("#"):
            word = re.sub(_QUOTED, r"\1\2\3", token)
            is_redirection = token.lstrip("0123456789").startswith(">")
            if is_output:
                outputs.append(word)
            elif not is_redirection and (words or not re.fullmatch(_STARTERS, word)):
                words.append(word)
            is_output = is_redirection


def _with_inner(command: _Command) -> Iterator[_Command]:
    """A command, and any that it runs in a shell or a container."""
    folder, words, _ = command
    if len(words) == 3 and re.fullmatch(r"(?:\S*/)?(?:ba|z)?sh -\w*c", " ".join(words[:2])):
        yield from _commands_in(words[2], folder)
        return
    yield command
    if words and words[0].startswith(("docker", "podman", "kubectl")):
        outer = re.match(_CONTAINER, " ".join(word.replace(" ", "_") for word in words))
        inner = dropwhile(lambda word: re.fullmatch(_STARTERS, word), words[outer[0].count(" ") :] if outer else ())
        yield from _with_inner(_Command(folder, list(inner), [])) if outer else ()


def _files_of(commands: list[_Command]) -> ShellFiles:
    files = ShellFiles([], [], [], [])
    for folder, words, outputs in commands:
        files.written.extend(_files_among(folder, outputs))
        program = " ".join(words[:2]) if words[:1] == ["git"] else os.path.basename("".join(words[:1]))
        named = _files_among(folder, words[1:])
        is_in_place = program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in words)
        if program in _WRITERS or is_in_place:
            files.written.extend(named)
        elif program == "cp":
            files.used.extend(named)
            files.written.extend(_files_among(folder, words[-1:]))
        elif program in _READERS:
            files.read.extend(named)
        elif re.fullmatch(_LOOKERS, program):
            files.looked_at.extend(named)
        else:
            files.used.extend(_files_among(folder, words))
    return files


def _files_among(folder: str, words: list[str]) -> list[str]:
    """Those that exist, or look like a path. One may follow `--option=`, or come before `::test_name`."""
    names = (re.sub(r"^-[\w-]*=|::.*", "", word) for word in words)
    paths = ((name, path) for name in names if not name.startswith("-") for path in _paths(folder, name))
    return [path for name, path in paths if re.fullmatch(_LIKE_A_PATH, name) or os.path.isfile(path)]


def _paths(folder: str, word: str) -> list[str]:
    """Only a pattern for Markdown files is expanded, since any of those may be a memory."""
    name = os.path.expanduser(os.path.expandvars(word))
    if "*" in name and name.lower().endswith(_MARKDOWN):
        from glob import iglob

        return [os.path.join(folder, found) for found in islice(iglob(name, root_dir=folder), _MOST_MATCHES)]
    return [os.path.join(folder, name)]


def _markdown(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for path in paths if path.lower().endswith(_MARKDOWN))


def _git_link(folder: str) -> str:
    """Where a linked worktree keeps its state. Empty for any other folder, a submodule included."""
    target = _linked(os.path.join(folder, ".git"))
    return target if os.path.basename(os.path.dirname(target)) == "worktrees" else ""


def _linked(file: str) -> str:
    if os.path.isfile(file):
        with suppress(OSError, ValueError), open(file, encoding="utf-8") as link:
            target = link.readline(5000).strip().removeprefix("gitdir: ")
            return os.path.realpath(os.path.join(os.path.dirname(file), target))
    return ""
