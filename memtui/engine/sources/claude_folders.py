"""Find Claude Code's auto memory for a project.

Its folder is named after the project's path, in a way that cannot be reversed. So paths are only ever
encoded, and a name is never decoded.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memtui.engine.git.repository import find_repository
from memtui.engine.sources.program_settings import SHARED, Place, is_path, read_json, subfolders

# A longer name is cut here, and a hash is appended that Claude Code does not document.
_LONGEST_NAME = 200
_MAX_SEARCHED_FOLDERS = 500


def claude_home() -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")))


def encoded(path: str | Path) -> str:
    """As in JavaScript, a character beyond U+FFFF counts twice."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: "--" if ord(match.group()) > 0xFFFF else "-", str(path))


def auto_memory_folders(root: Path) -> Iterator[Place]:
    """Each folder that may hold this project's auto memory, and a note on why."""
    for settings in (
        root / ".claude/settings.local.json",
        root / ".claude/settings.json",
        claude_home() / "settings.json",
    ):
        if is_path(moved := read_json(settings).get("autoMemoryDirectory")):
            yield Path(os.path.expanduser(moved)), f"autoMemoryDirectory in {settings}"
    projects = claude_home() / "projects"
    for checkout, relation in _checkouts(root).items():
        name = encoded(checkout)
        is_cut = len(name) > _LONGEST_NAME
        names = (
            [other for other in subfolders(projects) if other.startswith(name[:_LONGEST_NAME])] if is_cut else [name]
        )
        for found in (found for found in names if os.path.isdir(projects / found / "memory")):
            notes = [f"{relation} {checkout}"] if relation else []
            if is_cut:
                notes.append("its name is cut short, so it may belong to a project with a similar path")
            elif others := [str(path) for path in paths_named(name) or () if path != checkout]:
                notes.append(f"ambiguous: {', '.join(others)} would use the same folder")
            yield projects / found / "memory", "; ".join(notes)


def subagent_folders(_root: Path) -> Iterator[Place]:
    agents = claude_home() / "agent-memory"
    return ((agents / agent, SHARED) for agent in subfolders(agents))


def orphaned_folders() -> Iterator[Path]:
    """The auto memory of projects that have been moved, renamed or deleted."""
    projects = claude_home() / "projects"
    for name in subfolders(projects):
        if len(name) <= _LONGEST_NAME and os.path.isdir(projects / name / "memory") and paths_named(name) == []:
            yield projects / name / "memory"


def paths_named(name: str) -> list[Path] | None:
    """Every folder whose path encodes to `name`. None if there may be one where we cannot look."""
    found: list[Path] = []
    pending, is_certain = [Path("/")], True
    for _ in range(_MAX_SEARCHED_FOLDERS):
        if not pending:
            return sorted(found) if found or is_certain else None
        folder = pending.pop()
        if encoded(folder) == name:
            found.append(folder)
            continue
        try:
            children = [os.path.join(folder, child) for child in os.listdir(folder)]
        except OSError:
            children, is_certain = [], False
        on_the_way = (child for child in children if f"{name}-".startswith(encoded(child) + "-"))
        pending += [Path(child) for child in on_the_way if os.path.isdir(child)]
    return None


def _checkouts(root: Path) -> dict[Path, str]:
    """The project, and the other checkouts of its git repository, which Claude Code may have been started in."""
    checkouts = {root: ""}
    if repository := find_repository(root):
        checkouts.setdefault(repository.top, "from the repository")
        for top in repository.worktrees():
            is_main = top == repository.common_dir.parent
            checkouts.setdefault(top, "from the main worktree" if is_main else "from the worktree")
    return checkouts
