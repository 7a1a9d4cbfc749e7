"""Claude Code."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from memtui.agents.clients.base import (
    COMMON_FIELDS,
    DISCARD_EVENT,
    SERVED_VARIABLE,
    Client,
    ClientReply,
    Launch,
)
from memtui.agents.clients.events import (
    SAME_NAMES,
    Event,
    EventName,
    Json,
    Outcome,
    all_text,
    object_of,
    objects_of,
    parsed,
    text_of,
)
from memtui.engine.base.paths import expand_home
from memtui.engine.capturing import Message, ToolKind

_EVENTS: Mapping[str, EventName] = {**SAME_NAMES, "PostToolUseFailure": "PostToolUse"}
_TOOLS: Mapping[str, ToolKind] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Read": "read",
    "Grep": "search",
    "WebFetch": "web",
    "WebSearch": "web",
    "Edit": "edit",
    "MultiEdit": "edit",
    "Write": "edit",
    "NotebookEdit": "edit",
}
_TOOL_FIELDS = (*COMMON_FIELDS, "agent_id", "tool_name", "tool_input")
_SERVED_FIELDS = {
    "UserPromptSubmit": (*COMMON_FIELDS, "agent_id", "prompt"),
    "PreToolUse": _TOOL_FIELDS,
    "PostToolUse": (*_TOOL_FIELDS, "tool_response"),
    "PostToolUseFailure": (*_TOOL_FIELDS, "error", "is_interrupt"),
}
# Cursor, Copilot CLI and VS Code run the hooks in `.claude/` too. Only their events have these.
_OTHERS_FIELDS = ("cursor_version", "conversation_id", "workspace_roots", "timestamp", "sessionId")
# Another agent's message may come with a line before it and advice after it.
_RELAYED = r"\s*(?:.* sent a message.*:\s*)?<(?:teammate|cross-session|agent)-message[\s>]"
_RELAYED_CHARACTERS = 300
_ASIDES = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_SLASH_COMMAND = (
    r"(?s)<command-name>([^<]++)</command-name>.{0,500}?<command-args>(.{1,20000}?)</command-args>"
)
# These steer Claude Code or memtui, and are no request for work.
_HOUSEKEEPING = (
    r"/(?:memtui:.*|add-dir|clear|compact|config|effort|export|mcp|model|plugin|rename|resume)"
)


class ClaudeClient(Client):
    name = "claude"
    title = "Claude Code"
    folder = ".claude"
    # Started in a subfolder, it reads only the second.
    hook_files = ("settings.json", "settings.local.json")
    events = _EVENTS
    tools = _TOOLS
    # It edits only a file that it has read, but may write a new one anywhere.
    loading_tools = ("Read", "Edit", "MultiEdit", "NotebookEdit")
    served_fields = _SERVED_FIELDS
    injected_tags = (
        r"memory-context|system-reminder|(?:local-)?command-\w+|bash-\w+|ide_\w+"
        r"|task-notification|teammate-message|cross-session-message"
    )
    results_turn_on_capture = True
    advice = (
        "Restart it here, accept the folder's trust prompt, and look for `memtui hook` in /hooks."
    )
    project_files = (".mcp.json",)

    def user_folder(self) -> str:
        return expand_home(os.environ.get("CLAUDE_CONFIG_DIR") or super().user_folder())

    def read_only(self, scratch: str) -> Launch:
        arguments = ["-p", "--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"]
        arguments += ["--strict-mcp-config", "--settings", '{"disableAllHooks":true}']
        arguments += ["--no-session-persistence", "--output-format", "json"]
        return Launch(arguments, {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"})

    def reply_in(self, output: str) -> ClientReply:
        # With `verbose` in the user's settings, it prints a list of all messages.
        messages = objects_of(parsed(f'{{"all": {output}}}'), "all") or [parsed(output)]
        return ClientReply(text_of(messages[-1], "result"), bool(messages[-1].get("is_error")))

    def is_from_other_program(self, values: Json) -> bool:
        return any(field in values for field in _OTHERS_FIELDS)

    def from_server(self, arguments: Json, meta: Json) -> Json:
        """It passes every value as text, and a missing one as empty."""
        values = dict(arguments)
        for field in ("tool_input", "tool_response", "is_interrupt"):
            if isinstance(values.get(field), str):
                with suppress(ValueError, RecursionError):
                    values[field] = json.loads(values[field])
        return values

    def served_variable(self, event: str) -> str:
        return SERVED_VARIABLE + event.upper()

    def yielding(self, event: str) -> str:
        """PowerShell could not read the test, so it is given to `eval`, which only `sh` has."""
        return f"""eval '[ "${self.served_variable(event)}" ] && {DISCARD_EVENT}'; """

    def typed(self, text: str) -> str:
        if "-message" in text and re.match(_RELAYED, text[:_RELAYED_CHARACTERS]):
            return ""
        return super().typed(text)

    def start_folders(self, event: Event) -> list[str]:
        return [os.environ.get("CLAUDE_PROJECT_DIR", ""), event.cwd]

    def outcome(self, values: Json, output: str) -> Outcome:
        response = object_of(values, "tool_response")
        if (
            values.get("is_interrupt")
            or response.get("interrupted")
            or response.get("backgroundTaskId")
        ):
            return "unknown"
        if values["hook_event_name"] == "PostToolUseFailure":
            return "failed"
        is_started_only = object_of(values, "tool_input").get("run_in_background")
        return "unknown" if is_started_only else super().outcome(values, output)

    def message(self, record: Json) -> Message | None:
        if any(record.get(key) for key in _ASIDES):
            return None
        # Typed mid-turn.
        if (attachment := object_of(record, "attachment")).get("type") == "queued_command":
            return Message("user", self._said(all_text(attachment.get("prompt"))))
        if task := object_of(object_of(record, "toolUseResult"), "task"):
            return Message("assistant", tasks=_task_change(text_of(task, "id"), task))
        role = record.get("type")
        body = object_of(record, "message")
        if role not in ("user", "assistant"):
            return None
        blocks = objects_of(body, "content")
        texts = [text_of(block, "text") for block in blocks if block.get("type") == "text"]
        message = Message(role, self._said("\n".join(texts) or text_of(body, "content")))
        for block in blocks:
            if block.get("type") == "tool_use":
                message = self._with_tool(
                    message, text_of(block, "name"), object_of(block, "input")
                )
        return message

    def _with_tool(self, message: Message, name: str, given: Json) -> Message:
        if name == "TodoWrite":
            items = (
                item for item in objects_of(given, "todos") if item.get("status") != "completed"
            )
            return message._replace(todos=[text_of(item, "content") for item in items])
        if name == "TaskUpdate":
            return message._replace(
                tasks={**message.tasks, **_task_change(text_of(given, "taskId"), given)}
            )
        return message._replace(files=(*message.files, *self.edited_files(name, given)))

    def _said(self, text: str) -> str:
        command = re.search(_SLASH_COMMAND, text)
        if command and not re.fullmatch(_HOUSEKEEPING, command[1]):
            return f"{command[1]} {command[2]}".strip()
        return "" if text.startswith("[Request interrupted") else self.typed(text)


def _task_change(task_id: str, task: Json) -> dict[str, str | None]:
    if task.get("status") in ("completed", "deleted"):
        return {task_id: None}
    return {task_id: subject} if (subject := text_of(task, "subject")) else {}
