"""What the clients have in common. Their hooks all follow the shape of Claude Code's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from memtui.agents.clients.events import (
    Event,
    EventName,
    Json,
    Outcome,
    ToolCall,
    all_text,
    object_of,
    objects_of,
    text_of,
)
from memtui.engine.base.paths import expand_home
from memtui.engine.capturing import Message, ToolKind

#: With an event's name, the unlisted tool of the server that answers it.
HOOK_TOOL_PREFIX = "memtui_on_"
SERVED_VARIABLE = "MEMTUI_SERVED_"
#: Ends a hook's command, so that a teammate who has the settings but not memtui sees no error.
POSIX_ENDING = " 2>/dev/null || true"
#: The same for both `sh` and PowerShell. In one the variable gives `/dev/null`, and in the other it
#: is null. Only PowerShell sees the trap, with which it passes over a command that it lacks.
PORTABLE_ENDING = " 2>${null-/dev/null}; exit 0; trap {continue}"
#: Ends the shell. It reads the event first, since a client takes a closed pipe for a failure.
DISCARD_EVENT = "exec cat >/dev/null"
#: The fields that every event has.
COMMON_FIELDS = ("hook_event_name", "session_id", "transcript_path", "cwd")

_FILE_KEYS = ("file_path", "filePath", "notebook_path", "path")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Launch(NamedTuple):
    """How to start a client: its arguments, and the variables to add to its environment."""

    arguments: list[str]
    environment: dict[str, str]


class ClientReply(NamedTuple):
    #: The model's last message, or else the client's error.
    text: str
    has_failed: bool = False


class Client:
    #: In `setup`, and of its program.
    name: str
    title: str
    #: Its folder in a project, and the files in there that may hold memtui's hooks.
    folder: str
    hook_files: tuple[str, ...]
    #: Its names for events, and ours.
    events: Mapping[str, EventName]
    tools: Mapping[str, ToolKind]
    #: The tools by which it comes to load the rules for a file, if it has any that it reads.
    loading_tools: tuple[str, ...] = ()
    #: The events that it can send to the running server, and the fields to send of each.
    served_fields: Mapping[str, tuple[str, ...]] = {}
    #: Settings are shared through git, so the same command must do on every system.
    hook_ending = PORTABLE_ENDING
    #: The key of a hook under which it takes another command for Windows, if it has one.
    windows_command_key = ""
    #: A pattern for the tags in which it wraps text that the user did not type.
    injected_tags = "memory-context"
    #: Whether a hook can give the model text before a tool runs. If not, it is given with the
    #: tool's result.
    takes_text_before_tools = True
    has_transcript = True
    #: Its hook on tool results is installed only for capture, and turns that on for all events.
    results_turn_on_capture = False
    #: What to check when its hook has never fired.
    advice: str
    #: Patterns for what it reads by itself in a project, beside its folder and instruction files.
    project_files: tuple[str, ...] = ()

    def user_folder(self) -> str:
        """Where it keeps the settings for all of a user's projects."""
        return expand_home(f"~/{self.folder}")

    def read_only(self, scratch: str) -> Launch:
        """How to have it answer one prompt from stdin, with tools that can only read.

        That must hold whatever the user's own settings allow. It may put files into `scratch`.
        """
        raise NotImplementedError

    def reply_in(self, output: str) -> ClientReply:
        """What it answered, from the output of such a run."""
        return ClientReply(output)

    def sent(self, values: Json) -> bool:
        """Whether an event has something that only this client's have."""
        return False

    def is_from_other_program(self, values: Json) -> bool:
        """Whether another program sent an event, having read this client's settings."""
        return False

    def from_server(self, arguments: Json, meta: Json) -> Json:
        """An event as a command would get it, from the arguments and `_meta` of a tool call."""
        return arguments

    def served_variable(self, event: str) -> str:
        """What its settings set for all commands, if they have the server answer this event."""
        return ""

    def yielding(self, event: str) -> str:
        """The start of a command, which ends it if the user's settings have the server answer."""
        return ""

    def start_folders(self, event: Event) -> list[str]:
        """Where to look for the project, the best first."""
        return [event.cwd]

    def event(self, values: Json) -> Event:
        label = text_of(values, "hook_event_name")
        name = self.events.get(label)
        tool = self.tool_call(text_of(values, "tool_name"), object_of(values, "tool_input"))
        if tool and name == "PostToolUse":
            output = text_of(values, "error") or all_text(values.get("tool_response"))
            if tool.kind != "edit":
                tool = tool._replace(output=output)
            tool = tool._replace(outcome=self.outcome(values, output))
        return Event(
            name=name,
            label=label,
            session=_identifier(text_of(values, "session_id")) or "unknown",
            subagent=_identifier(text_of(values, "agent_id")),
            cwd=text_of(values, "cwd"),
            transcript=expand_home(text_of(values, "transcript_path")),
            prompt=self.typed(text_of(values, "prompt")),
            answer=text_of(values, "last_assistant_message", "prompt_response"),
            is_resumed=values.get("source") == "resume",
            tool=tool,
        )

    def tool_call(self, name: str, given: Json) -> ToolCall | None:
        """Read a call of one of the client's tools. None for a tool that memtui does not follow."""
        if name not in self.tools:
            return None
        if name == "apply_patch":
            return _patching(name, text_of(given, "command", "patchText"))
        file = text_of(given, *_FILE_KEYS)
        call = ToolCall(
            name, self.tools[name], (file,) if file else (), loads_rules=name in self.loading_tools
        )
        if call.kind != "edit":
            return call._replace(
                request=text_of(given, "command", "url", "query", "pattern", "prompt")
            )
        edits = objects_of(given, "edits") or [given]
        return call._replace(
            output="\n".join(
                text_of(edit, "new_string", "newString", "content", "new_source") for edit in edits
            ),
            replaced="\n".join(text_of(edit, "old_string", "oldString") for edit in edits),
        )

    def outcome(self, values: Json, output: str) -> Outcome:
        """How the tool of a `PostToolUse` event ended."""
        return "failed" if object_of(values, "tool_response").get("exit_code") else "succeeded"

    def message(self, record: Json) -> Message | None:
        """What one line of a transcript says.

        The formats are not stable, so whatever is odd is skipped.
        """
        return None

    def edited_files(self, name: str, given: Json) -> tuple[str, ...]:
        call = self.tool_call(name, given)
        return call.files if call and call.kind == "edit" else ()

    def typed(self, text: str) -> str:
        """A prompt without what the client has added to it."""
        if "<" in text:
            text = re.sub(rf"(?s)<({self.injected_tags})(?: [^<>]*)?>.*?(?:</\1>|\Z)", "", text)
        return text.strip()


def _identifier(text: str) -> str:
    return re.sub(r"[^\w.:-]", "_", text[:100])


def _patching(name: str, patch: str) -> ToolCall:
    lines = patch.split("\n")
    added = "\n".join(line[1:] for line in lines if line.startswith("+"))
    removed = "\n".join(line[1:] for line in lines if line.startswith("-"))
    files = tuple(file.strip() for file in re.findall(_PATCHED_FILE, patch))
    return ToolCall(name, "edit", files, output=added, replaced=removed)
