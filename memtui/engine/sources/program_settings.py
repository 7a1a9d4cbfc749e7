"""Read where other programs' settings say that their stores are. Settings that cannot be read name no store."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.text_files import read_text

#: A folder, and a note on where it comes from.
Place = tuple[Path, str]
SHARED = "not specific to this project"

_VSCODE_EDITIONS = ("Code", "Code - Insiders", "VSCodium")
_VSCODE_MEMORIES = "User/globalStorage/github.copilot-chat/memory-tool/memories"


def gemini_memories(root: Path) -> Iterator[Place]:
    """Two projects may have one name, so `.project_root` says whose each folder is."""
    projects = Path(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")) / ".gemini/tmp"
    for name in subfolders(projects):
        try:
            owner = read_text(projects / name / ".project_root", 4096).strip()
        except UnreadableFile:
            continue
        if is_path(owner) and os.path.realpath(owner) == str(root):
            yield projects / name / "memory", ""


def vscode_memories(_root: Path) -> Iterator[Place]:
    homes = [config / edition for config in _config_folders() for edition in _VSCODE_EDITIONS]
    homes.append(Path(os.path.expanduser("~/.vscode-server/data")))
    return ((home / _VSCODE_MEMORIES, SHARED) for home in homes)


def obsidian_vaults(_root: Path) -> Iterator[Place]:
    for config in _config_folders():
        vaults = read_json(config / "obsidian/obsidian.json").get("vaults")
        for vault in vaults.values() if isinstance(vaults, dict) else ():
            if isinstance(vault, dict) and is_path(vault.get("path")):
                yield Path(vault["path"]), SHARED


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
    if not os.path.isfile(path):
        return {}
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


def _config_folders() -> tuple[Path, ...]:
    home = Path(os.path.expanduser("~"))
    return Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support"
