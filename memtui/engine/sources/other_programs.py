"""Recognise other programs' stores. This runs before every command, so it only looks at a few names."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import TypeGuard

from memtui.engine.base.memory import Metadata

#: Each kind of store, which is also what `source:` takes, and its name for people.
KINDS = {
    "claude-code": "Claude Code auto memory",
    "claude-agent": "Claude Code subagent memory",
    "cline": "Cline memory bank",
    "roo": "Roo memory bank",
    "serena": "Serena memories",
    "basic-memory": "basic-memory project",
    "openclaw": "OpenClaw workspace",
    "obsidian": "Obsidian vault",
}
#: The kinds whose `MEMORY.md` lists the other files.
INDEXED_KINDS = ("claude-code", "claude-agent")
INDEX_FILE = "MEMORY.md"
AGENT_FOLDERS = (".claude/agent-memory", ".claude/agent-memory-local")
FIXED_FOLDERS = ("memory-bank", ".serena/memories")

_INLINE_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_COLOUR = re.compile(r"(?:[0-9a-f]{3}){1,2}", re.IGNORECASE)
_OBSERVATION = re.compile(r"\s*[-*] \[([^\W\d][\w -]+)\] +\S")


def stores_inside(root: Path, names: list[str]) -> list[tuple[str, str]]:
    """The folder and kind of each store in a project. `names` are those of the folders in its root."""
    folders = [folder for folder in FIXED_FOLDERS if folder.partition("/")[0] in names]
    for parent in AGENT_FOLDERS if ".claude" in names else ():
        folders += [f"{parent}/{agent}" for agent in subfolders(root / parent)]
    folders += [name for name in names if name[0] != "." and os.path.isdir(f"{root}/{name}/.obsidian")]
    folders += ["."] if ".obsidian" in names or is_openclaw_workspace(root) else []
    return [(folder, kind_of(root / folder)) for folder in dict.fromkeys(folders) if os.path.isdir(root / folder)]


def kind_of(folder: Path) -> str:
    """One of `KINDS`, or nothing for a plain folder of Markdown files."""
    *_, grandparent, parent, name = ("", "", *folder.parts)
    if name == "memory-bank":
        return "roo" if os.path.exists(folder / "decisionLog.md") else "cline"
    if (parent, name) == (".serena", "memories") or (grandparent, parent) == (".serena", "memories"):
        return "serena"
    if parent in ("agent-memory", "agent-memory-local"):
        return "claude-agent"
    if is_openclaw_workspace(folder):
        return "openclaw"
    if name == "memory" and parent.startswith("-"):  # an encoded path
        return "claude-code"
    if name == "basic-memory" or folder in basic_memory_projects():
        return "basic-memory"
    if os.path.isdir(folder / ".obsidian"):
        return "obsidian"
    # The setting autoMemoryDirectory can put Claude's store anywhere.
    return "claude-code" if os.path.isfile(folder / INDEX_FILE) and not os.path.isdir(folder / "memory") else ""


def is_openclaw_workspace(folder: Path) -> bool:
    if folder.parent.name == ".openclaw":
        return folder.name.startswith("workspace")
    return os.path.isfile(folder / "SOUL.md") and os.path.isfile(folder / "AGENTS.md")


def basic_memory_projects() -> list[Path]:
    """Older versions map a name to a path, and newer ones to an object that holds it."""
    projects = read_json(Path(os.path.expanduser("~/.basic-memory/config.json"))).get("projects")
    entries = projects.values() if isinstance(projects, dict) else ()
    paths = (entry.get("path") if isinstance(entry, dict) else entry for entry in entries)
    return [Path(os.path.realpath(os.path.expanduser(path))) for path in paths if is_path(path)]


def is_path(value: object) -> TypeGuard[str]:
    """Whether a value from another program's settings is a path from `/` or `~`."""
    return isinstance(value, str) and value.startswith(("/", "~")) and value.isprintable()


def read_json(path: Path) -> dict[str, object]:
    """Another program's settings. If they cannot be read, they name no store."""
    if not os.path.isfile(path):
        return {}
    import json

    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def subfolders(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if os.path.isdir(entry))
    except OSError:
        return []


def annotate(kind: str, below: str, metadata: Metadata, data: bytes) -> None:
    """Add what a store's conventions say about a file. `below` is its path within the store."""
    if kind == "openclaw" and below.upper() == INDEX_FILE.upper() and metadata.sensitivity == "public":
        metadata.sensitivity = "private"  # OpenClaw itself loads it in private sessions only
    if kind not in ("obsidian", "basic-memory"):
        return
    from memtui.engine.base.text_files import decode
    from memtui.engine.parsing.document import Document
    from memtui.engine.parsing.metadata import MAX_LABELS

    document = Document(decode(data).text)
    code = {number for fence in document.outline.fences for number in range(fence.start, fence.end)}
    lines = [re.sub(r"`[^`]*`", "", line) for number, line in enumerate(document.visible) if number not in code]
    tags = (tag for line in lines for tag in _INLINE_TAG.findall(line) if not _COLOUR.fullmatch(tag))
    metadata.tags = tuple(dict.fromkeys((*metadata.tags, *tags)))[:MAX_LABELS]
    if kind == "basic-memory":
        categories = (match[1] for line in lines if (match := _OBSERVATION.match(line)))
        metadata.concepts = tuple(dict.fromkeys((*metadata.concepts, *categories)))[:MAX_LABELS]
    elif not (document.frontmatter and document.frontmatter.values.get("title")):
        metadata.title = PurePosixPath(below).stem  # the name that [[links]] use
