"""The kinds of store that other programs keep. To add one, add an entry to `KINDS`.

The project is searched for them before every command, so that search only looks at a few names.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from memtui.engine.base.memory import INSTRUCTIONS
from memtui.engine.sources.claude_folders import auto_memory_folders, subagent_folders
from memtui.engine.sources.program_settings import (
    SHARED,
    Place,
    basic_memory_projects,
    gemini_memories,
    obsidian_vaults,
    subfolders,
    vscode_memories,
)

INDEX_FILE = "MEMORY.md"
#: An agent loads a file with one of these names by itself, in whichever folder it works.
INSTRUCTION_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
#: The same goes for the files in these.
_RULES_FOLDERS = (".claude/rules/", ".cursor/rules/")
SUBFOLDER_INSTRUCTIONS = "subfolder-instructions"


class Kind(NamedTuple):
    #: What `source:` takes in a query.
    name: str
    label: str
    #: The folders or files that are read with no set-up, from the project's root. The last part may be `*`.
    inside: tuple[str, ...] = ()
    #: The folders that are offered, from the home folder. The last part may hold a `*`.
    in_home: tuple[str, ...] = ()
    #: Given the project's root, finds more folders to offer.
    find_outside: Callable[[Path], Iterable[Place]] = lambda _root: ()
    #: Whether a folder is such a store. Without it, one is if its path ends like one in `inside` or `in_home`.
    test: Callable[[Path], bool] | None = None
    #: Its `MEMORY.md` lists the other files.
    has_index: bool = False
    #: What its memories' folders start with, if not the name. `{folder}` is the name of the store's folder.
    heading: str = ""
    #: The subfolder and glob of each part that is read.
    parts: tuple[tuple[str, str], ...] = (("", ""),)

    def recognises(self, folder: Path) -> bool:
        if self.test:
            return self.test(folder)
        return any(_ends_with(folder, place) for place in (*self.inside, *self.in_home))


def _ends_with(folder: Path, place: str) -> bool:
    wanted = place.split("/")
    return len(folder.parts) > len(wanted) and all(map(fnmatchcase, folder.parts[-len(wanted) :], wanted))


def _is_openclaw_workspace(folder: Path) -> bool:
    if folder.parent.name == ".openclaw":
        return folder.name.startswith("workspace")
    return os.path.isfile(folder / "SOUL.md") and os.path.isfile(folder / "AGENTS.md")


_ENTRIES = (
    Kind(
        "roo",
        "Roo memory bank",
        inside=("memory-bank",),
        test=lambda folder: folder.name == "memory-bank" and os.path.exists(folder / "decisionLog.md"),
    ),
    Kind("cline", "Cline memory bank", inside=("memory-bank",)),
    Kind(
        "serena",
        "Serena memories",
        inside=(".serena/memories",),
        in_home=(".serena/memories/global",),
        test=lambda folder: _ends_with(folder, ".serena/memories") or _ends_with(folder, ".serena/memories/*"),
    ),
    Kind(
        "claude-agent",
        "Claude Code subagent memory",
        inside=(".claude/agent-memory/*", ".claude/agent-memory-local/*"),
        find_outside=subagent_folders,
        test=lambda folder: folder.parent.name in ("agent-memory", "agent-memory-local"),
        has_index=True,
        heading="claude-agent/{folder}",
    ),
    Kind(
        "openclaw",
        "OpenClaw workspace",
        inside=(".",),
        in_home=(".openclaw/workspace*",),
        test=_is_openclaw_workspace,
        parts=(("memory", ""), ("", INDEX_FILE)),  # the rest is the agent's instructions and its work
    ),
    Kind(
        "claude-code",
        "Claude Code auto memory",
        inside=(".claude/memory",),
        find_outside=auto_memory_folders,
        test=lambda folder: _ends_with(folder, ".claude/memory") or _ends_with(folder, "-*/memory"),
        has_index=True,
    ),
    Kind(
        "gemini",
        "Gemini CLI memory",
        find_outside=gemini_memories,
        test=lambda folder: _ends_with(folder, ".gemini/tmp/*/memory"),
        has_index=True,
    ),
    Kind(
        "vscode",
        "VS Code Copilot memories",
        find_outside=vscode_memories,
        test=lambda folder: _ends_with(folder, "memory-tool/memories"),
    ),
    Kind("solutions", "Solved problems", inside=("docs/solutions",)),
    # It lies in the spec folders, wherever those are.
    Kind(
        "spec-kit",
        "spec-kit summaries and decisions",
        parts=(("", "**/{decision-record,handover,implementation-summary}.md"),),
    ),
    Kind(
        INSTRUCTIONS,
        "Instructions that an agent loads",
        inside=(
            *INSTRUCTION_NAMES,
            ".claude/CLAUDE.md",
            ".claude/rules",
            ".clinerules",
            ".cursor/rules",
            ".github/copilot-instructions.md",
            ".github/instructions",
            ".roo/rules",
            ".windsurf/rules",
        ),
        heading="instructions",
    ),
    Kind(SUBFOLDER_INSTRUCTIONS, "Instructions that an agent loads in a subfolder", heading="instructions"),
    Kind(
        "basic-memory",
        "basic-memory project",
        in_home=("basic-memory",),
        find_outside=lambda _root: ((folder, SHARED) for folder in basic_memory_projects()),
        test=lambda folder: folder.name == "basic-memory" or folder in basic_memory_projects(),
        heading="{folder}",
    ),
    Kind(
        "obsidian",
        "Obsidian vault",
        inside=("*", "."),
        find_outside=obsidian_vaults,
        test=lambda folder: os.path.isdir(f"{folder}/.obsidian"),
        heading="{folder}",
    ),
)
#: By name. A folder is of the first kind that recognises it.
KINDS = {kind.name: kind for kind in _ENTRIES}
INDEXED_KINDS = tuple(kind.name for kind in _ENTRIES if kind.has_index)


def kind_of(folder: Path) -> Kind | None:
    """None for a plain folder of Markdown files."""
    kind = next((kind for kind in _ENTRIES if kind.recognises(folder)), None)
    # The setting autoMemoryDirectory can put Claude's store anywhere.
    if kind is None and os.path.isfile(folder / INDEX_FILE) and not os.path.isdir(folder / "memory"):
        return KINDS["claude-code"]
    return kind


def is_loaded_by_agents(path: str) -> bool:
    """Whether a Markdown file is an instruction file, in whichever folder of the project it lies."""
    is_rule = "/rules/" in path and any(f"/{folder}" in f"/{path}" for folder in _RULES_FOLDERS)
    return is_rule or path.rpartition("/")[2] in INSTRUCTION_NAMES


def stores_inside(root: Path, names: dict[str, bool]) -> dict[str, Kind]:
    """The stores in a project, by path. `names` are those in its root, each with whether it is a folder."""
    found: dict[str, Kind] = {}
    for kind in _ENTRIES:
        for place in kind.inside:
            for path in _existing(root, place, names):
                if path not in found and (kind.test is None or kind.test(root / path)):
                    found[path] = kind
    return found


def stores_outside(root: Path) -> dict[Path, str]:
    """The folders where other programs keep stores, each with a note. None is read until the user adds it."""
    found: dict[Path, str] = {}
    for kind in sorted(_ENTRIES, key=lambda kind: not kind.has_index):  # those of this very project first
        for folder, note in (*kind.find_outside(root), *_in_home(kind)):
            if os.path.isdir(folder):
                found.setdefault(Path(os.path.realpath(folder)), note)
    return found


def fixed_places(path: str) -> Iterator[tuple[str, Kind]]:
    """The stores that would hold a path from the root as soon as they existed."""
    for kind in _ENTRIES:
        for place in (place for place in kind.inside if place not in (".", "*")):
            start = "/".join(path.split("/")[: place.count("/") + 1])
            if fnmatchcase(start, place):
                yield start, kind


def _existing(root: Path, place: str, names: dict[str, bool]) -> list[str]:
    if place == ".":
        return [place]
    if place == "*":
        return [name for name, is_folder in names.items() if is_folder and name[0] != "."]
    if place.partition("/")[0] not in names:
        return []
    if place.endswith("/*"):
        return [place[:-1] + name for name in subfolders(root / place[:-2])]
    exists = os.path.isfile if place.endswith(".md") else os.path.isdir
    return [place] if exists(root / place) else []


def _in_home(kind: Kind) -> Iterator[Place]:
    home = Path(os.path.expanduser("~"))
    return ((folder, SHARED) for place in kind.in_home for folder in sorted(home.glob(place)))
