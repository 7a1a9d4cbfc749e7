"""What memtui adds to each agent's config."""

import shlex
import shutil
import sys
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from memtui.agents.hooks.claude_events import CAPTURED_TOOLS
from memtui.agents.hooks.claude_settings import CAPTURE_EVENTS, CLAUDE_SETTINGS, own_hooks
from memtui.agents.setup.changes import Change
from memtui.agents.setup.json_text import JsonText, Key
from memtui.engine import ConfigError

SLASH_COMMANDS = ("save", "search", "cleanup", "triggers", "status", "checkpoint")

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
# In seconds. It is only a backstop: the hook gives up by itself after one.
_HOOK_TIMEOUT = 10
_MARK = "<!-- Written by `memtui setup`. Delete this line to keep your own changes. -->"


def memtui_command() -> list[str]:
    """The bare name where that works, since the config is shared through git."""
    if shutil.which("memtui"):
        return ["memtui"]
    script = Path(sys.executable).with_name("memtui")
    return [str(script)] if script.is_file() else [sys.executable, "-m", "memtui"]


@dataclass
class Setup:
    """An entry that is there already stays as the user has it, unless an option says otherwise."""

    root: Path
    remove: bool = False
    #: None leaves each of these as it is.
    capture: bool | None = None
    tools: str | None = None
    scope: str | None = None
    program: list[str] = field(default_factory=memtui_command)
    notices: list[str] = field(default_factory=list)

    def changes(self, agent: str) -> list[Change]:
        return [change for change in (self._claude() if agent == "claude" else self._opencode()) if change.action]

    def _claude(self) -> list[Change]:
        return [
            Change.of_json(self.root, ".mcp.json", self._claude_server),
            Change.of_json(self.root, CLAUDE_SETTINGS, self._claude_hooks),
            *(self._slash_command(name, f".claude/commands/memtui/{name}.md") for name in SLASH_COMMANDS),
        ]

    def _opencode(self) -> list[Change]:
        configs = [name for name in ("opencode.jsonc", "opencode.json") if (self.root / name).exists()]
        # Older versions read only `command/`, so follow the project if it has that.
        folders = [".opencode/commands", ".opencode/command"]
        folders.sort(key=lambda folder: not (self.root / folder).is_dir())
        if not self.remove:
            configs, folders = configs[:1] or ["opencode.json"], folders[:1]
        changes = [Change.of_json(self.root, name, self._opencode_server) for name in configs]
        paths = {f"{folder}/memtui-{name}.md": name for folder in folders for name in SLASH_COMMANDS}
        return changes + [self._slash_command(name, path) for path, name in paths.items()]

    def _claude_server(self, config: JsonText) -> None:
        place = ("mcpServers", "memtui")
        if self.remove:
            config.remove(*place)
        elif isinstance(arguments := config.get(*place, "args"), list):
            config.set(*place, "args", value=self._with_options(arguments))
        else:
            arguments = self._with_options([*self.program[1:], "mcp"])
            config.set(*place, "command", value=self.program[0])  # key by key, so that the user's `env` stays
            config.set(*place, "args", value=arguments)

    def _opencode_server(self, config: JsonText) -> None:
        servers = config.get("mcp", "servers")
        is_second_version = isinstance(servers, dict) and not isinstance(servers.get("type"), str)
        place: tuple[Key, ...] = ("mcp", "servers", "memtui") if is_second_version else ("mcp", "memtui")
        if self.remove:
            config.remove("mcp", "memtui")
            config.remove("mcp", "servers", "memtui")
        elif isinstance(command := config.get(*place, "command"), list):
            config.set(*place, "command", value=self._with_options(command))
        else:
            entry = {"type": "local", "command": self._with_options([*self.program, "mcp"])}
            for key, value in entry.items():
                config.set(*place, key, value=value)
            switch, on = ("disabled", False) if is_second_version else ("enabled", True)
            if config.get(*place, switch) is None:
                config.set(*place, switch, value=on)

    def _claude_hooks(self, config: JsonText) -> None:
        present = {event: own_hooks(config.get("hooks", event)) for event in (*_EVENTS, *CAPTURE_EVENTS)}
        commands = (config.get("hooks", e, g, "hooks", n, "command") for e in present for g, n in present[e])
        command = self._hook_command(next(commands, shlex.join([*self.program, "hook"])))
        for event, places in present.items():
            is_optional = event in CAPTURE_EVENTS
            if self.remove or (is_optional and self.capture is False):
                for group, number in reversed(places):
                    is_alone = len(config.get("hooks", event, group, "hooks")) == 1
                    config.remove("hooks", event, group, *(() if is_alone else ("hooks", number)))
            elif places:
                for group, number in places:
                    place = ("hooks", event, group, "hooks", number, "command")
                    config.set(*place, value=self._hook_command(config.get(*place)))
            elif self.capture or not is_optional:
                matcher = {"matcher": "|".join(CAPTURED_TOOLS)} if is_optional else {}
                handlers = [{"type": "command", "command": command, "timeout": _HOOK_TIMEOUT}]
                config.set("hooks", event, sys.maxsize, value=matcher | {"hooks": handlers})

    def _hook_command(self, command: str) -> str:
        if self.scope is None:
            return command
        try:
            return shlex.join(_with_flag(shlex.split(command), "--scope", self.scope))
        except ValueError as error:
            raise ConfigError(f"{CLAUDE_SETTINGS}: `{command}`: {error}. Nothing was changed; mend it first.") from None

    def _with_options(self, arguments: list[str]) -> list[str]:
        tools = "" if self.tools == "default" else self.tools
        return _with_flag(_with_flag(arguments, "--tools", tools), "--scope", self.scope)

    def _slash_command(self, name: str, path: str) -> Change:
        change = Change.of(self.root, path)
        if change.before and _MARK not in change.before.text:
            self.notices.append(f"{path} is your own, and is left as it is.")
        else:
            text = (files(__package__) / "commands" / f"{name}.md").read_text()
            change.after = None if self.remove else f"{text}\n{_MARK}\n"
        return change


def _with_flag(arguments: list[str], flag: str, value: str | None) -> list[str]:
    """None leaves the flag as it is, and an empty value takes it out."""
    if value is None:
        return arguments
    arguments = [word for word in arguments if not str(word).startswith(flag + "=")]
    start = arguments.index(flag) if flag in arguments else len(arguments)
    return [*arguments[:start], *([flag, value] if value else []), *arguments[start + 2 :]]
