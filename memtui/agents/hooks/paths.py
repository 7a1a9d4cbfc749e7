"""Which files of the project a tool call touches. The hook imports this on every call, so it stays light."""

import os
import re
from contextlib import suppress

from memtui.agents.clients.events import Event
from memtui.engine.recalling import ToolUse

_MARKDOWN = (".md", ".mdc", ".markdown")
_MAX_COMMAND = 5000
_READS = r"\s*(?:cat|head|tail|less|more|bat|nl|sed(?! .*-i))\s"
_WRITES = r"\s*(?:(?:git )?(?:rm|mv)|cp|tee|touch|(?:sed|perl) .*-\w*i\S*)\s"
_ONLY_LOOKS = r"\s*(?:ls|tree|find|fd|wc|stat|file|echo|grep|rg|diff|cd|git (?:add|blame|diff|log|show|status))\s"
# Its text is data. What follows the marker on the same line is kept.
_HERE_DOCUMENT = r"""(?s)<<-? ?['"]?(\w++)['"]?([^\n]*+)\n.*?(?:\n\s*\1\b|\Z)"""
_PATH = r"""'([^'\n]+\.\w+)'|"([^"\n$]+\.\w+)"|(?<![^\s=>])([\w.~/@+-]*[./][\w.~/@+-]*\w)(?!\S)"""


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
    command = re.sub(_HERE_DOCUMENT, r"\2", tool.request[:_MAX_COMMAND])
    used, read, written = _files_in(command)
    return ToolUse(resolved(used + written), command, _markdown(resolved(read)), _markdown(resolved(written)))


def _files_in(command: str) -> tuple[list[str], list[str], list[str]]:
    """By the look of a shell line: the files that it runs or passes on, that it reads, and that it changes."""
    used: list[str] = []
    read: list[str] = []
    written: list[str] = []
    for part in re.split(r"[;&|\n]+", command):
        arguments, _, target = part.partition(">")
        written += _paths(target)
        if re.match(_WRITES, arguments):
            written += _paths(arguments)
        elif re.match(_READS, arguments):
            read += _paths(arguments)
        elif not re.match(_ONLY_LOOKS, arguments):
            used += _paths(arguments)
    return used, read, written


def _paths(text: str) -> list[str]:
    return ["".join(groups) for groups in re.findall(_PATH, text)]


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
