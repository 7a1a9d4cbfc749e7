"""What memtui adds to each client's config."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

from memtui.agents.clients.base import Client
from memtui.agents.json_text import JsonText, Key
from memtui.agents.setup.changes import Change
from memtui.agents.setup.hook_entries import edit_hooks
from memtui.agents.setup.options import Options
from memtui.agents.setup.program import flag_value, with_flag
from memtui.agents.setup.toml_table import TomlTable
from memtui.engine import ConfigError

SLASH_COMMANDS = ("save", "search", "cleanup", "triggers", "status", "checkpoint")
#: Claude Code asks before every MCP tool, and refuses it where nobody can be asked. These change nothing.
READING_TOOLS = ("search", "load", "match_triggers", "list", "stats", "recall")

_MARK = "Written by `memtui setup`. Delete this line to keep your own changes."
_IGNORE_LOCAL = "# Added by `memtui setup`: each person's own settings.\n/settings.local.json\n"


class Setup:
    """Works out the changes for one client. Nothing is written here."""

    def __init__(self, root: Path, client: Client, options: Options) -> None:
        self.client = client
        self.options = options
        self.root = root
        #: The client's own folder.
        self.folder = Path(client.user_folder()).absolute() if options.user else root / client.folder
        self.notices: list[str] = []
        #: The scope in the server's entry, once that has been worked out.
        self._scope = ""

    def changes(self) -> list[Change]:
        if not (self.options.user or self.options.remove) and self.folder == Path(self.client.user_folder()).resolve():
            self.notices.append(f"{self.folder} applies to all your projects. Give --user, or --root for one project.")
        plans = {"claude": self._claude, "codex": self._codex, "gemini": self._gemini, "opencode": self._opencode}
        return [change.keeping_empty_file() for change in plans[self.client.name]() if change.action]

    def _claude(self) -> list[Change]:
        commands = [self._slash_command(name, self.folder / f"commands/memtui/{name}.md") for name in SLASH_COMMANDS]
        if self.options.user:
            servers = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser().absolute() / ".claude.json"
            server = self._json(servers, self._claude_server)
            return [server, self._json(self.folder / "settings.json", self._hooks, self._claude_permissions), *commands]
        server = self._json(self.root / ".mcp.json", self._claude_server)
        # The shared settings reach teammates. A start in a subfolder reads only the local ones.
        shared = self._json(self.folder / "settings.json", self._hooks)
        like = JsonText(shared.after or "{}")
        local = self._json(
            self.folder / "settings.local.json", partial(self._hooks, like=like), self._claude_permissions
        )
        return [server, shared, local, *self._ignoring(local), *commands]

    def _codex(self) -> list[Change]:
        config = self._file(self.folder / "config.toml")
        try:
            table = TomlTable(config.after or "", "mcp_servers", "memtui")
            self._codex_server(table)
        except ValueError as error:
            raise ConfigError(f"{config.path}: {error}. Nothing was changed; fix it first.") from None
        if table.text != (config.after or ""):
            config.after = table.text or ("" if (self.folder / "config.toml").is_symlink() else None)
        hooks = self._json(self.folder / "hooks.json", self._hooks)
        if hooks.action and not self.options.remove:
            self.notices.append("Codex skips hooks until you trust them: start it and approve them in /hooks.")
        return [config, hooks]

    def _gemini(self) -> list[Change]:
        return [self._json(self.folder / "settings.json", self._server, self._hooks)]

    def _opencode(self) -> list[Change]:
        top = self.folder if self.options.user else self.root
        configs = [top / name for name in ("opencode.jsonc", "opencode.json") if (top / name).exists()]
        # Older versions read only `command/`, so follow the project if it has that.
        folders = sorted((self.folder / "commands", self.folder / "command"), key=lambda folder: not folder.is_dir())
        if not self.options.remove:
            configs, folders = configs[:1] or [top / "opencode.json"], folders[:1]
        changes = [self._json(config, self._opencode_server) for config in configs]
        commands = [(name, folder / f"memtui-{name}.md") for folder in folders for name in SLASH_COMMANDS]
        return [*changes, self._opencode_plugin(changes), *(self._slash_command(*command) for command in commands)]

    def _hooks(self, config: JsonText, like: JsonText | None = None) -> None:
        edit_hooks(config, self.client, self.options, self._scope, like)
        if config.get("disableAllHooks") is True and not self.options.remove:
            self.notices.append("disableAllHooks is set, so memtui's hooks will not run until you take it out.")

    def _server(self, config: JsonText) -> None:
        place = ("mcpServers", "memtui")
        if self.options.remove:
            config.remove(*place)
            return
        command, *arguments = self.options.server_command(_words(config.get(*place)))
        self._scope = flag_value(arguments, "--scope")
        config.set(*place, "command", value=command)  # key by key, so that the user's `env` stays
        config.set(*place, "args", value=arguments)

    def _claude_server(self, config: JsonText) -> None:
        self._server(config)
        # Otherwise the first request leaves without the tools.
        if not self.options.remove and config.get("mcpServers", "memtui", "alwaysLoad") is None:
            config.set("mcpServers", "memtui", "alwaysLoad", value=True)

    def _claude_permissions(self, config: JsonText) -> None:
        for rule in (f"mcp__memtui__memory_{tool}" for tool in READING_TOOLS):
            allowed = config.get("permissions", "allow")
            is_allowed = isinstance(allowed, list) and rule in allowed
            if self.options.remove and is_allowed:
                config.remove("permissions", "allow", allowed.index(rule))
            elif not (self.options.remove or is_allowed):
                config.set("permissions", "allow", sys.maxsize, value=rule)

    def _ignoring(self, local: Change) -> list[Change]:
        """Keep the local settings out of git, as Claude Code does when it makes that file itself."""
        change = self._file(self.folder / ".gitignore")
        text = change.after or ""
        is_in_git = any((folder / ".git").exists() for folder in (self.root, *self.root.parents))
        if local.action == "remove" and _IGNORE_LOCAL in text:
            change.after = text.replace(_IGNORE_LOCAL, "") or None
        elif local.action == "create" and is_in_git and "settings.local.json" not in text:
            change.after = _IGNORE_LOCAL + text
        return [change]

    def _codex_server(self, table: TomlTable) -> None:
        if self.options.remove:
            table.remove()
            return
        is_new = table.values is None
        command, *arguments = self.options.server_command(_words(table.values))
        self._scope = flag_value(arguments, "--scope")
        table.set({"command": command, "args": arguments})
        if is_new:
            # Otherwise the first request may lack the tools, and `codex exec` refuses to save.
            table.set({"required": True, "tools.memory_save.approval_mode": "approve"})
            if not self.options.user:
                self.notices.append("Codex will not start without memtui here. If you share .codex/, prefer --user.")

    def _opencode_server(self, config: JsonText) -> None:
        place = _opencode_place(config)
        if self.options.remove:
            config.remove("mcp", "memtui")
            config.remove("mcp", "servers", "memtui")
        elif isinstance(command := config.get(*place, "command"), list):
            config.set(*place, "command", value=self.options.server_command(command))
        else:
            config.set(*place, "type", value="local")
            config.set(*place, "command", value=self.options.server_command(None))
            switch, on = ("disabled", False) if "servers" in place else ("enabled", True)
            if config.get(*place, switch) is None:
                config.set(*place, switch, value=on)

    def _opencode_plugin(self, configs: list[Change]) -> Change:
        """It calls memtui as the server's entry does, with the same scope."""
        config = JsonText(next((change.after for change in configs if change.after), "{}"))
        server = config.get(*_opencode_place(config), "command") or []
        program = server[: server.index("mcp")] if "mcp" in server else self.options.program
        hook = with_flag([*program, "hook", "--client", "opencode"], "--scope", flag_value(server, "--scope"))
        text = (files(__package__) / "opencode_plugin.js").read_text()
        text = text.replace('["memtui", "hook"]', json.dumps(hook))
        text = text.replace("TOOLS = []", f"TOOLS = {json.dumps(list(self.client.tools))}")
        return self._own_file(self.folder / self.client.hook_files[0], f"{text}\n// {_MARK}\n")

    def _slash_command(self, name: str, path: Path) -> Change:
        text = (files(__package__) / "commands" / f"{name}.md").read_text()
        return self._own_file(path, f"{text}\n<!-- {_MARK} -->\n")

    def _own_file(self, path: Path, text: str) -> Change:
        change = self._file(path)
        if change.before and _MARK not in change.before.text:
            self.notices.append(f"{change.path} is your own, and is left as it is.")
        else:
            change.after = None if self.options.remove else text
        return change

    def _json(self, path: Path, *edits: Callable[[JsonText], None]) -> Change:
        return self._file(path).with_json_edits(*edits)

    def _file(self, path: Path) -> Change:
        if not self.options.user:
            return Change.of(self.root, path)
        return Change.of(Path.home() if path.is_relative_to(Path.home()) else path.parent, path, confined=False)


def _words(server: object) -> list[str] | None:
    """The command line of a server's entry that has `command` and `args`."""
    if isinstance(server, dict) and isinstance(server.get("command"), str) and isinstance(server.get("args"), list):
        return [server["command"], *server["args"]]
    return None


def _opencode_place(config: JsonText) -> tuple[Key, ...]:
    servers = config.get("mcp", "servers")
    is_second_version = isinstance(servers, dict) and not isinstance(servers.get("type"), str)
    return ("mcp", "servers", "memtui") if is_second_version else ("mcp", "memtui")
