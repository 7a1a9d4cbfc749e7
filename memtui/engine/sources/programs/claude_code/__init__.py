"""Claude Code."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from memtui.engine.sources.program import AT_TIMES, LinkForm, Program
from memtui.engine.sources.programs.claude_code.folders import claude_home
from memtui.engine.sources.programs.claude_code.start import (
    RULES,
    ClaudeStart,
    is_for_all_paths,
    waits,
)
from memtui.engine.sources.programs.claude_code.stores import AutoMemory, SubagentMemory

if TYPE_CHECKING:
    from memtui.engine.sources.start import Start, StartFile

_LONGEST_DESCRIPTION = 1536
# With an extension of a file, since `@ana.lopez` and `@pytest.fixture` import nothing.
_IMPORT = (
    r"(?<![\w@/\\.$-])@(?P<target>(?:[\w.~/-]|\\ ){1,300}?"
    r"\.(?:md|mdc|markdown|txt|json|ya?ml|toml|py|[jt]sx?|sh|go|rs|rb|sql))"
    r"(?:#(?P<anchor>[\w-]+))?(?![\w/-]|\.\w)"
)


def _import_folders(origin: str) -> tuple[str, ...]:
    """The folders in which to look for an `@path`.

    An import counts from its file's folder. Elsewhere `@path` is as often from the root.
    """
    folder, name = os.path.split(origin)
    is_import = re.fullmatch(r"(?:CLAUDE|AGENTS|GEMINI)(?:\.\w+)?\.md", name)
    return (folder,) if is_import or "/.claude/rules/" in f"/{origin}" else (folder, "")


class ClaudeCode(Program):
    title = "Claude Code"
    client = "claude"
    folder = ".claude"
    is_certain = True
    skips_import = "Claude Code follows no import that a bracket, quote or letter touches"
    stores = (SubagentMemory(), AutoMemory())
    nested = ("CLAUDE.md", "CLAUDE.local.md", RULES)
    instructions = (*nested, ".claude/CLAUDE.md")
    links = (LinkForm("import", "@{}", _IMPORT, _import_folders, space="\\ ", imports=True),)
    skills = (".claude/skills/", ".claude/commands/", ".claude/agents/")
    personal = ("agent-memory-local/", "CLAUDE.local.md")

    def loads_at_start(self, path: str, keys: Mapping[str, object]) -> bool:
        return is_for_all_paths(keys)

    def start(self, start: "Start") -> None:
        ClaudeStart(start).load()

    def add_descriptions(self, start: "Start") -> None:
        own = [
            folder / ".claude"
            for folder in reversed(start.path if start.repository else start.folders)
        ]
        patterns = ("skills/*/SKILL.md", "commands/**/*.md")
        found = (
            p for each in patterns for f in (claude_home(), *own) for p in start.matching(f, each)
        )
        for file in start.add_skills(found, _described):
            if file.value("disable-model-invocation").lower() == "true":
                file.skip("only the user can invoke it")
            elif waits(file):
                file.skip(AT_TIMES)
        agents = (
            p for folder in (*own, claude_home()) for p in start.matching(folder, "agents/**/*.md")
        )
        for file in start.add_skills(agents):
            if not (file.value("name") and file.value("description")):
                file.skip("a subagent needs a name and a description")

    def loads_later(self, path: str, start: "Start") -> bool:
        name = path.rpartition("/")[2]
        return name in ("CLAUDE.md", "CLAUDE.local.md", self.folder_file(start)) or RULES in path

    def user_folder(self) -> Path:
        return claude_home()

    def folder_file(self, start: "Start") -> str:
        """The name for a folder's new instruction file.

        In a project that it reads `AGENTS.md` in, a `CLAUDE.md` would hide that.
        """
        loaded = (file for file in start.files if file.role == "instructions" and file.sent)
        return "AGENTS.md" if any(f.place.name == "AGENTS.md" for f in loaded) else "CLAUDE.md"

    def path_rule(self, name: str, globs: list[str]) -> tuple[str, dict[str, object]]:
        return f"{RULES}{name}.md", {"paths": globs}


def _described(file: "StartFile") -> tuple[str, str]:
    """What the model is told of a skill or a command, which its path names."""
    below = file.place.with_suffix("").as_posix().rpartition("/commands/")[2]
    name = file.place.parent.name if file.place.name == "SKILL.md" else below.replace("/", ":")
    first_line = next((line for line in file.document.visible if line.strip()), "")
    description = file.value("description") or first_line.lstrip("# ")[:100]
    words = " - ".join(filter(None, (description, file.value("when_to_use"))))
    return name, words[:_LONGEST_DESCRIPTION]
