"""Claude Code's auto memory, and that of its subagents."""

import os
from collections.abc import Iterator
from pathlib import Path

from memtui.engine.base.paths import expand_home, real_path
from memtui.engine.sources.limits import IndexRules
from memtui.engine.sources.program import (
    INDEX_FILE,
    SHARED,
    Place,
    StoreKind,
    ends_with,
    is_path,
    read_settings,
    subfolders,
)
from memtui.engine.sources.programs.claude_code.comments import kept_lines
from memtui.engine.sources.programs.claude_code.folders import (
    LONGEST_NAME,
    checkouts_of,
    chosen_name,
    claude_home,
    folder_named,
    folders_named_after,
    is_named_after_a_path,
    paths_named,
    top_of,
)

INDEX_RULES = IndexRules("Claude Code", lines=200, size=25_000, lists_all=True, kept=kept_lines)


class AutoMemory(StoreKind):
    name = "claude-code"
    label = "Claude Code auto memory"
    inside = (".claude/memory",)
    index = INDEX_RULES

    def outside(self, root: Path) -> Iterator[Place]:
        own = (root / ".claude/settings.local.json", root / ".claude/settings.json")
        for settings in (*own, claude_home() / "settings.json"):
            if is_path(moved := read_settings(settings).get("autoMemoryDirectory")):
                yield Path(expand_home(moved)), f"autoMemoryDirectory in {settings}"
        if name := chosen_name():
            yield folder_named(name), "named by CLAUDE_CODE_PROJECT_DIR_NAME"
        yield from self.of_project(root)

    def of_project(self, root: Path) -> Iterator[Place]:
        for checkout, relation in checkouts_of(root).items():
            for folder, doubt in folders_named_after(checkout):
                origin = f"{relation} {checkout}" if relation else ""
                yield folder, "; ".join(filter(None, (origin, doubt)))

    def projects(self) -> Iterator[tuple[Path, Path]]:
        for name in subfolders(claude_home() / "projects"):
            if any(folder_named(name).glob("*.md")):
                for root in paths_named(name) or ():
                    yield Path(real_path(root)), folder_named(name)

    def orphans(self) -> Iterator[Path]:
        for name in subfolders(claude_home() / "projects"):
            is_whole_path = top_of(name) is not None and len(name) <= LONGEST_NAME
            if is_whole_path and os.path.isdir(folder_named(name)) and paths_named(name) == []:
                yield folder_named(name)

    def recognises(self, folder: Path) -> bool:
        if ends_with(folder, ".claude/memory") or is_named_after_a_path(folder):
            return True
        return ends_with(folder, "projects/*/memory") and folder.parents[2] == claude_home()

    def may_be(self, folder: Path) -> bool:
        """Whether it has an index. The setting `autoMemoryDirectory` can put the store anywhere."""
        return os.path.isfile(folder / INDEX_FILE) and not os.path.isdir(folder / "memory")

    def was_deleted(self, folder: Path) -> bool:
        return os.access(folder.parent.parent, os.X_OK) and not os.path.lexists(folder)


class SubagentMemory(StoreKind):
    name = "claude-agent"
    label = "Claude Code subagent memory"
    inside = (".claude/agent-memory/*", ".claude/agent-memory-local/*")
    heading = "claude-agent/{folder}"
    index = INDEX_RULES._replace(reader="Subagent {folder}")

    def outside(self, root: Path) -> Iterator[Place]:
        for agent in subfolders(claude_home() / "agent-memory"):
            yield claude_home() / "agent-memory" / agent, SHARED

    def recognises(self, folder: Path) -> bool:
        return folder.parent.name in ("agent-memory", "agent-memory-local")
