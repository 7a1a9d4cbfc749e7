"""Look for stores where other programs keep them. None is read until the user adds it."""

import os
from collections.abc import Iterator
from pathlib import Path

from memtui.engine.sources.claude_folders import auto_memory_folders, claude_home
from memtui.engine.sources.other_programs import basic_memory_projects, is_path, read_json, subfolders


def known_places(root: Path) -> dict[Path, str]:
    """The folders that exist, each with a note on where it comes from."""
    found: dict[Path, str] = {}
    for folder, note in _places(root):
        if os.path.isdir(folder):
            found.setdefault(Path(os.path.realpath(folder)), note)
    return found


def _places(root: Path) -> Iterator[tuple[Path, str]]:
    home, agents = Path(os.path.expanduser("~")), claude_home() / "agent-memory"
    yield from auto_memory_folders(root)
    shared = [agents / agent for agent in subfolders(agents)]
    shared += [home / ".serena/memories/global", home / "basic-memory", *basic_memory_projects()]
    shared += [home / ".openclaw" / name for name in subfolders(home / ".openclaw") if name.startswith("workspace")]
    yield from ((folder, "not specific to this project") for folder in (*shared, *_obsidian_vaults(home)))


def _obsidian_vaults(home: Path) -> Iterator[Path]:
    for config in (Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support"):
        vaults = read_json(config / "obsidian/obsidian.json").get("vaults")
        for vault in vaults.values() if isinstance(vaults, dict) else ():
            if isinstance(vault, dict) and is_path(vault.get("path")):
                yield Path(vault["path"])
