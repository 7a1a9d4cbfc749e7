"""What memtui adds to each client's config."""

import json
import os
import sys
from importlib.resources import files
from pathlib import Path

from memtui.agents.clients.base import Client
from memtui.agents.clients.installed import SERVER, hooked_events
from memtui.agents.json_text import JsonText
from memtui.agents.setup.changes import ConfigFile
from memtui.agents.setup.hook_entries import add_hooks, remove_hooks
from memtui.agents.setup.options import Options
from memtui.agents.setup.program import flag_value, with_flag
from memtui.agents.setup.server_entries import (
    Config,
    Place,
    add_server,
    record_own_server,
    remove_server,
    server_command,
)
from memtui.engine import is_in_git
from memtui.engine.base.platform import HAS_POSIX_SHELL
from memtui.engine.base.project import Project

SLASH_COMMANDS = ("save", "search", "cleanup", "audit", "triggers", "status", "checkpoint")
#: Claude Code asks before every MCP tool, and refuses it where nobody can be asked. These change
#: nothing.
READING_TOOLS = ("search", "load", "match_triggers", "list", "stats", "recall")

_JSON_SERVER = ("mcpServers", "memtui")
_MARK = "Written by `memtui setup`. Delete this line to keep your own changes."
_IGNORE_LOCAL = "# Added by `memtui setup`: each person's own settings.\n/settings.local.json\n"


class Setup:
    """Works out the changes for one client. No config is written here."""

    def __init__(self, root: Path, client: Client, options: Options) -> None:
        self.client = client
        self.options = options
        self.root = root
        #: The client's own folder.
        self.folder = (
            Path(client.user_folder()).absolute() if options.user else root / client.folder
        )
        self.notices: list[str] = []
        #: The command in the server's entry, once that has been worked out. The hooks follow it.
        self._server_words: list[str] = []
        self._untouched: list[ConfigFile] = []

    def changes(self) -> list[ConfigFile]:
        is_for_project = not (self.options.user or self.options.remove)
        if is_for_project and self.folder == Path(self.client.user_folder()).resolve():
            self.notices.append(
                f"{self.folder} applies to all your projects. Give --user, "
                "or --root for one project."
            )
        plans = {
            "claude": self._claude,
            "codex": self._codex,
            "gemini": self._gemini,
            "opencode": self._opencode,
        }
        planned = plans[self.client.name]()
        self._untouched = [file for file in planned if not file.action]
        return [file for file in planned if file.action]

    def record_untouched(self) -> None:
        """Once the changes are written, record the user's own entries that needed none."""
        for file in self._untouched:
            if file.before_setup.by_hand.get("server"):
                file.before_setup.record(file.root / file.path)

    def _claude(self) -> list[ConfigFile]:
        commands = [
            self._slash_command(name, self.folder / f"commands/memtui/{name}.md")
            for name in SLASH_COMMANDS
        ]
        if self.options.user:
            folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser().absolute()
            servers = self._file(folder / ".claude.json")
        else:
            servers = self._file(self.root / ".mcp.json")
        with servers.as_json() as config:
            self._server(servers, config, _JSON_SERVER)
            # Otherwise the first request leaves without the tools.
            if not self.options.remove and config.get(*_JSON_SERVER, "alwaysLoad") is None:
                config.set(*_JSON_SERVER, "alwaysLoad", value=True)
        settings = self._file(self.folder / "settings.json")
        with settings.as_json() as shared:
            self._hooks(settings, shared, may_serve=self.options.user)
            if self.options.user:
                self._claude_permissions(settings, shared)
        if self.options.user:
            return [servers, settings, *commands]
        # The shared settings reach teammates. A start in a subfolder reads only the local ones.
        local = self._file(self.folder / "settings.local.json")
        with local.as_json() as config:
            refused = config.get("disabledMcpjsonServers")
            is_refused = isinstance(refused, list) and SERVER in refused
            is_own = not is_in_git(Project(self.root), local.path)
            self._hooks(local, config, may_serve=is_own and not is_refused, like=shared)
            self._claude_permissions(local, config)
        return [servers, settings, local, self._ignoring(local), *commands]

    def _codex(self) -> list[ConfigFile]:
        servers = self._file(self.folder / "config.toml")
        place = ("mcp_servers", "memtui")
        with servers.as_toml() as config:
            is_new = config.get(*place) is None
            self._server(servers, config, place)
            is_enabled = config.get(*place, "enabled") is not False
            if is_new and not self.options.remove:
                # Otherwise the first request may lack the tools, and `codex exec` refuses to save.
                config.set(*place, "required", value=True)
                config.set(*place, "tools", "memory_save", "approval_mode", value="approve")
                if not self.options.user:
                    self.notices.append(
                        "Codex will not start without memtui here. If you share .codex/, "
                        "prefer --user."
                    )
        hooks = self._file(self.folder / "hooks.json")
        with hooks.as_json() as settings:
            # On Windows, a project's commands cannot tell that the server answers as well.
            self._hooks(
                hooks, settings, may_serve=self.options.user and is_enabled and HAS_POSIX_SHELL
            )
        if hooks.action and not self.options.remove:
            self.notices.append(
                "Codex skips hooks until you trust them: start it and approve them in /hooks."
            )
        return [servers, hooks]

    def _gemini(self) -> list[ConfigFile]:
        settings = self._file(self.folder / "settings.json")
        with settings.as_json() as config:
            self._server(settings, config, _JSON_SERVER)
            self._hooks(settings, config, may_serve=False)
        return [settings]

    def _opencode(self) -> list[ConfigFile]:
        top = self.folder if self.options.user else self.root
        paths = [
            top / name for name in ("opencode.jsonc", "opencode.json") if (top / name).exists()
        ]
        folders = [self.folder / "commands", self.folder / "command"]
        if not self.options.remove:
            paths = paths[:1] or [top / "opencode.json"]
            # Older versions read only `command/`, so follow the project if it has that.
            folders = [next((folder for folder in folders if folder.is_dir()), folders[0])]
        changed = [self._file(path) for path in paths]
        for file in changed:
            with file.as_json() as config:
                self._opencode_server(file, config)
        changed.append(self._opencode_plugin())
        for folder in folders:
            changed += [
                self._slash_command(name, folder / f"memtui-{name}.md") for name in SLASH_COMMANDS
            ]
        return changed

    def _hooks(
        self, file: ConfigFile, config: JsonText, *, may_serve: bool, like: JsonText | None = None
    ) -> None:
        if self.options.remove:
            if remove_hooks(config, self.client, file.before_setup):
                self.notices.append(
                    f"{file.path} has memtui hooks that setup did not write. They stay."
                )
            return
        before = file.before_setup
        add_hooks(
            config,
            self.client,
            self.options,
            before,
            self._server_words,
            may_serve=may_serve,
            like=like,
        )
        if config.get("disableAllHooks") is True:
            self.notices.append(
                "disableAllHooks is set, so memtui's hooks will not run until you take it out."
            )

    def _server(self, file: ConfigFile, config: Config, place: Place) -> None:
        if not hooked_events(self.client, self.folder):  # which setup always writes with a server
            record_own_server(config, place, file.before_setup)
        if self.options.remove:
            if remove_server(config, place, file.before_setup):
                self.notices.append(
                    f"{file.path} has a memtui server with settings of your own. It stays."
                )
            return
        add_server(
            config,
            place,
            self.options,
            file.before_setup,
            as_one_list=self.client.name == "opencode",
        )
        self._server_words = server_command(config.get(*place)) or []

    @property
    def _scope(self) -> str:
        return flag_value(self._server_words, "--scope")

    def _claude_permissions(self, file: ConfigFile, config: JsonText) -> None:
        rules = [f"mcp__memtui__memory_{tool}" for tool in READING_TOOLS]
        allowed = config.get("permissions", "allow")
        present = [rule for rule in rules if isinstance(allowed, list) and rule in allowed]
        # Setup writes them all at once, so a part of them was allowed by the user.
        own = file.before_setup.by_hand.setdefault(
            "permissions", [] if present == rules else present
        )
        for rule in rules:
            if self.options.remove and rule in present and rule not in own:
                config.remove(
                    "permissions", "allow", config.get("permissions", "allow").index(rule)
                )
            elif not self.options.remove and rule not in present:
                config.set("permissions", "allow", sys.maxsize, value=rule)

    def _ignoring(self, local: ConfigFile) -> ConfigFile:
        """Keep the local settings out of git, as Claude Code does when it makes that
        file itself.
        """
        file = self._file(self.folder / ".gitignore")
        text = file.new or ""
        is_in_repository = any(
            (folder / ".git").exists() for folder in (self.root, *self.root.parents)
        )
        if local.action == "remove" and _IGNORE_LOCAL in text:
            file.set_text(text.replace(_IGNORE_LOCAL, ""))
        elif local.action == "create" and is_in_repository and "settings.local.json" not in text:
            file.new = _IGNORE_LOCAL + text
        return file

    def _opencode_server(self, file: ConfigFile, config: JsonText) -> None:
        servers = config.get("mcp", "servers")
        is_second_version = isinstance(servers, dict) and not isinstance(servers.get("type"), str)
        if self.options.remove:
            self._server(file, config, ("mcp", "memtui"))
            self._server(file, config, ("mcp", "servers", "memtui"))
            return
        place = ("mcp", "servers", "memtui") if is_second_version else ("mcp", "memtui")
        is_new = server_command(config.get(*place)) is None
        self._server(file, config, place)
        if is_new:
            config.set(*place, "type", value="local")
            switch, on = ("disabled", False) if is_second_version else ("enabled", True)
            if config.get(*place, switch) is None:
                config.set(*place, switch, value=on)

    def _opencode_plugin(self) -> ConfigFile:
        """The plugin, which calls memtui as the server's entry does, with the same scope."""
        server = self._server_words
        program = server[: server.index("mcp")] if "mcp" in server else self.options.program
        hook = with_flag([*program, "hook", "--client", "opencode"], "--scope", self._scope)
        text = (files(__package__) / "opencode_plugin.js").read_text("utf-8")
        text = text.replace('["memtui", "hook"]', json.dumps(hook))
        text = text.replace("TOOLS = []", f"TOOLS = {json.dumps(list(self.client.tools))}")
        return self._own_file(self.folder / self.client.hook_files[0], f"{text}\n// {_MARK}\n")

    def _slash_command(self, name: str, path: Path) -> ConfigFile:
        text = (files(__package__) / "commands" / f"{name}.md").read_text("utf-8")
        return self._own_file(path, f"{text}\n<!-- {_MARK} -->\n")

    def _own_file(self, path: Path, text: str) -> ConfigFile:
        file = self._file(path)
        if file.old and _MARK not in file.old.text:
            self.notices.append(f"{file.path} is your own, and is left as it is.")
        else:
            file.new = None if self.options.remove else text
        return file

    def _file(self, path: Path) -> ConfigFile:
        if not self.options.user:
            return ConfigFile.of(self.root, path)
        top = Path.home() if path.is_relative_to(Path.home()) else path.parent
        return ConfigFile.of(top, path, confined=False)
