"""Cursor."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from memtui.engine.sources.program import LinkForm, Program

if TYPE_CHECKING:
    from memtui.engine.sources.start import Start

_LINK = (
    r"\[(?P<label>(?>[^\[\]]|\[[^\[\]]*+\]){0,300}+)\]"
    r"\(mdc:(?P<target>(?>[^()#]|\([^()]*+\)){1,300}+)(?:#(?P<anchor>[^\s()]*+))?\)"
)


class Cursor(Program):
    title = "Cursor"
    client = "cursor"
    nested = (".cursor/rules/",)
    instructions = (*nested, ".cursorrules")
    skills = (".cursor/skills/", ".cursor/commands/", ".cursor/agents/")
    links = (LinkForm("mdc", "[](mdc:{})", _LINK, space="%20"),)

    def loads_at_start(self, path: str, keys: Mapping[str, object]) -> bool:
        return path == ".cursorrules" or str(keys.get("alwaysapply")).lower() == "true"

    def start(self, start: "Start") -> None:
        super().start(start)
        for file in start.files:
            if file.place.suffix == ".md":
                file.skip("Cursor ignores a rule whose name does not end in .mdc")
        for name in ("AGENTS.md", "CLAUDE.md"):
            start.add(start.project.root / name)

    def path_rule(self, name: str, globs: list[str]) -> tuple[str, dict[str, object]]:
        return f".cursor/rules/{name}.mdc", {"globs": ",".join(globs), "alwaysApply": False}
