"""The folders in which Claude Code keeps its own files.

A project's folder is named after its path, in a way that cannot be reversed. So paths are only ever
encoded, and a name is never decoded.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memtui.engine.base.paths import join_path
from memtui.engine.git.repository import find_repository
from memtui.engine.sources.program import Place, home, subfolders

# A longer name is cut here, and a hash is appended that Claude Code does not document.
LONGEST_NAME = 200
_MAX_SEARCHED_FOLDERS = 500


def claude_home() -> Path:
    return home("~/.claude", "CLAUDE_CONFIG_DIR")


def encoded(path: str | Path) -> str:
    """The name of a project's folder. As in JavaScript, a character beyond U+FFFF counts twice."""
    return re.sub("[^A-Za-z0-9]", "-", re.sub("[\U00010000-\U0010ffff]", "--", str(path)))


def paths_named(name: str) -> list[Path] | None:
    """Every folder whose path encodes to `name`. None if there may be one where we cannot look."""
    top = top_of(name)
    if top is None:
        return []
    found: list[Path] = []
    pending = [top]
    name = encoded(top) + name[len(encoded(top)) :]  # an editor gives the drive in lower case
    is_certain = True
    for _ in range(_MAX_SEARCHED_FOLDERS):
        if not pending:
            return sorted(found) if found or is_certain else None
        folder = pending.pop()
        if encoded(folder) == name:
            found.append(folder)
            continue
        try:
            children = [join_path(folder, child) for child in os.listdir(folder)]
        except OSError:
            is_certain = False
            continue
        on_the_way = (child for child in children if f"{name}-".startswith(encoded(child) + "-"))
        pending += [Path(child) for child in on_the_way if os.path.isdir(child)]
    return None


def top_of(name: str) -> Path | None:
    """Where the path of this name starts: `/` for `-home-ann`, and on Windows `C:/`
    for `C--Users`.
    """
    tops = (Path("/"), Path(f"{name[:1].upper()}:/"))
    return next(
        (top for top in tops if top.is_absolute() and name.upper().startswith(encoded(top))), None
    )


def is_named_after_a_path(folder: Path) -> bool:
    return folder.name == "memory" and top_of(folder.parent.name) is not None


def chosen_name() -> str:
    """The name that the user gives the project's folder, in place of its encoded path."""
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME", "")
    return name if re.fullmatch(r"[\w-][\w.-]*", name) else ""


def folder_named(name: str) -> Path:
    return claude_home() / "projects" / name / "memory"


def folders_named_after(checkout: Path) -> Iterator[Place]:
    """The auto memory of a checkout, with the reason if it may be another project's."""
    name = encoded(checkout)
    if len(name) > LONGEST_NAME:
        doubt = "its name is cut short, so it may belong to a project with a similar path"
        for other in subfolders(claude_home() / "projects"):
            if other.startswith(name[:LONGEST_NAME]):
                yield folder_named(other), doubt
    elif os.path.isdir(folder_named(name)):
        others = ", ".join(str(path) for path in paths_named(name) or () if path != checkout)
        yield (
            folder_named(name),
            f"ambiguous: {others} would use the same folder" if others else "",
        )


def checkouts_of(root: Path) -> dict[Path, str]:
    """The project and the other checkouts of its repository, where Claude Code may have started."""
    checkouts = {root: ""}
    if repository := find_repository(root):
        checkouts.setdefault(repository.top, "from the repository")
        for top in repository.worktrees():
            is_main = top == repository.common_dir.parent
            checkouts.setdefault(top, "from the main worktree" if is_main else "from the worktree")
    return checkouts
