"""Codex."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from memtui.agents.clients.base import (
    COMMON_FIELDS,
    DISCARD_EVENT,
    HOOK_TOOL_PREFIX,
    POSIX_ENDING,
    Client,
    Launch,
)
from memtui.agents.clients.events import (
    SAME_NAMES,
    Json,
    Outcome,
    ToolCall,
    all_text,
    object_of,
    objects_of,
    parsed,
    text_of,
)
from memtui.engine.base.paths import expand_home, join_path
from memtui.engine.capturing import Message, ToolKind, reports_failure

_TOOLS: Mapping[str, ToolKind] = {"Bash": "shell", "apply_patch": "edit"}
# It fails a hook that names a field which the event lacks, so `agent_id` cannot be among these.
_TOOL_FIELDS = (*COMMON_FIELDS, "tool_name", "tool_input", "tool_use_id")
_SERVED_FIELDS = {
    "UserPromptSubmit": (*COMMON_FIELDS, "prompt"),
    "PreToolUse": _TOOL_FIELDS,
    "PostToolUse": (*_TOOL_FIELDS, "tool_response"),
}
_TAIL_BYTES = 500_000
#: The features whose tools or commands run outside its sandbox.
_UNCONFINED = ("hooks", "apps", "plugins", "multi_agent", "browser_use", "computer_use")


class CodexClient(Client):
    name = "codex"
    title = "Codex"
    folder = ".codex"
    hook_files = ("hooks.json",)
    events = SAME_NAMES
    tools = _TOOLS
    served_fields = _SERVED_FIELDS
    hook_ending = POSIX_ENDING
    windows_command_key = "commandWindows"
    injected_tags = "memory-context|environment_context|user_instructions|turn_aborted|subagent_notification|skill"
    advice = (
        "It skips hooks until you trust them: start it here, trust the project, "
        "and approve them in /hooks."
    )

    def user_folder(self) -> str:
        return expand_home(os.environ.get("CODEX_HOME") or super().user_folder())

    def read_only(self, scratch: str) -> Launch:
        """It reads by running commands, so it is its sandbox that keeps it from writing."""
        servers = (f"{json.dumps(name)}={{enabled=false}}" for name in self._server_names())
        settings = ['approval_policy="never"', 'web_search="disabled"', "notify=[]"]
        settings.append(f"mcp_servers={{{','.join(servers)}}}")
        settings += (f"features.{feature}=false" for feature in _UNCONFINED)
        # A rule of the user's could allow a command outside the sandbox.
        arguments = [
            "exec",
            "-s",
            "read-only",
            "--ignore-rules",
            "--ephemeral",
            "--skip-git-repo-check",
        ]
        for setting in settings:
            arguments += ["-c", setting]
        return Launch([*arguments, "-"], {})

    def _server_names(self) -> list[str]:
        """The user's MCP servers, which can be turned off only by name."""
        import tomllib  # a hook has no time for it

        try:
            with open(join_path(self.user_folder(), "config.toml"), "rb") as file:
                return list(object_of(tomllib.load(file), "mcp_servers"))
        except (OSError, ValueError):  # then Codex has none either, or refuses to start
            return []

    def sent(self, values: Json) -> bool:
        return "turn_id" in values or "/rollout-" in text_of(values, "transcript_path")

    def from_server(self, arguments: Json, meta: Json) -> Json:
        """A subagent's id is that of its thread. The main thread has the session's."""
        thread = text_of(meta, "threadId")
        return (
            arguments if thread == arguments.get("session_id") else arguments | {"agent_id": thread}
        )

    def yielding(self, event: str) -> str:
        """Look in the user's hooks, since its settings cannot set a variable for commands.

        The pattern does not match its own text there, in which JSON escapes the quotes.
        """
        file = '"${CODEX_HOME:-$HOME/.codex}/hooks.json"'
        return f"""grep -qs '"{HOOK_TOOL_PREFIX}{event}"' {file} && {DISCARD_EVENT}; """

    def tool_call(self, name: str, given: Json) -> ToolCall | None:
        if name == "Bash" and text_of(given, "command").startswith("apply_patch"):
            return None  # it comes again as a tool of its own
        return super().tool_call(name, given)

    def outcome(self, values: Json, output: str) -> Outcome:
        """Whether a tool call failed.

        The event of a command has no exit code, but the transcript has it by then.
        """
        code = _exit_code(text_of(values, "transcript_path"), text_of(values, "tool_use_id"))
        if code is None and (stated := re.match(r"Exit code: (\d{1,3})\n", output)):
            code = int(stated[1])
        has_failed = reports_failure(output) if code is None else code != 0
        return "failed" if has_failed else "succeeded"

    def message(self, record: Json) -> Message | None:
        payload = object_of(record, "payload")
        kind = payload.get("type")
        role = payload.get("role")
        name = payload.get("name")
        if (item := object_of(payload, "item")).get("type") == "FileChange":
            return Message("assistant", files=tuple(object_of(item, "changes")))
        if record.get("type") != "response_item":
            return None
        if kind == "message" and role in ("user", "assistant"):
            texts = (all_text(part) for part in objects_of(payload, "content"))
            return Message(
                role,
                self.typed("\n".join(t for t in texts if not t.startswith("# AGENTS.md instr"))),
            )
        if kind == "custom_tool_call" and name == "apply_patch":
            return Message(
                "assistant", files=self.edited_files(name, {"command": payload.get("input")})
            )
        if kind == "function_call" and name == "update_plan":
            steps = objects_of(parsed(text_of(payload, "arguments")), "plan")
            return Message(
                "assistant",
                todos=[text_of(s, "step") for s in steps if s.get("status") != "completed"],
            )
        return None


def _exit_code(transcript: str, call: str) -> int | None:
    lines: list[bytes] = []
    if call and os.path.isfile(transcript):
        with suppress(OSError), open(transcript, "rb") as file:
            file.seek(max(0, os.path.getsize(transcript) - _TAIL_BYTES))
            lines = file.readlines()
    for line in lines:
        if call.encode() in line:
            item = object_of(object_of(parsed(line), "payload"), "item")
            if item.get("id") == call and isinstance(code := item.get("exit_code"), int):
                return code
    return None
