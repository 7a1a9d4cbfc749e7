"""The JSON that Claude Code gives a hook."""

import json
import os
import re
from typing import IO, TYPE_CHECKING, Any

from memtui.engine.base.errors import InvalidInput

if TYPE_CHECKING:
    from memtui.engine.capturing.results import ToolResult
    from memtui.engine.recalling import Gate

MAX_EVENT_BYTES = 8_000_000

_KINDS = {"Bash": "shell", "Read": "read", "Grep": "read", "WebFetch": "web", "WebSearch": "web"}
_KINDS |= dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit")
#: The tools whose results are captured.
CAPTURED_TOOLS = tuple(_KINDS)

_OUTPUT_CHARACTERS = 12_000
_TEXT_KEYS = ("stdout", "stderr", "output", "content", "result", "results", "text", "file", "error")


class Event:
    """Any field may be missing or of another type, and is then empty."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values
        self.name = self.text("hook_event_name")
        self.session = re.sub(r"[^\w.:-]", "_", self.text("session_id")[:100]) or "unknown"

    @classmethod
    def read(cls, stream: IO[bytes]) -> "Event":
        data = stream.read(MAX_EVENT_BYTES + 1)
        if len(data) > MAX_EVENT_BYTES:
            while stream.read(1 << 20):  # the agent would take a closed pipe for a failure
                pass
            raise InvalidInput(f"The event is over the limit of {MAX_EVENT_BYTES:,} bytes, and was ignored.")
        try:
            values = json.loads(data.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"The event on stdin is not valid JSON ({type(error).__name__}).") from None
        if not isinstance(values, dict):
            raise InvalidInput("The event on stdin is not a JSON object.")
        return cls(values)

    def text(self, key: str) -> str:
        return _string(self.values, key)

    def tool_result(self, gate: "Gate") -> "ToolResult | None":
        """None if it is nothing to capture from."""
        from memtui.engine.capturing.results import ToolResult
        from memtui.engine.capturing.transcript import sanitize

        tool, given, response = (self.values.get(key) for key in ("tool_name", "tool_input", "tool_response"))
        was_stopped = self.values.get("is_interrupt") or (isinstance(response, dict) and response.get("interrupted"))
        if not isinstance(tool, str) or tool not in _KINDS or not isinstance(given, dict) or was_stopped:
            return None
        library = gate.library
        path = _string(given, "file_path", "notebook_path", "path").replace("\0", "")
        file = path and library.project.relative(os.path.realpath(library.root / path))
        request, output = _string(given, "command", "url", "query", "pattern"), self.text("error") or _texts(response)
        replaced = ""
        if _KINDS[tool] == "edit":
            edits = given["edits"] if isinstance(given.get("edits"), list) else [given]
            output = "\n".join(_string(edit, "new_string", "content", "new_source") for edit in edits)
            replaced = "\n".join(_string(edit, "old_string") for edit in edits)
        # Whatever is outside the project is none of its memory's business.
        is_foreign = os.path.isabs(file) or os.path.basename(file).startswith(".env")
        if is_foreign or library.is_memory(file) or _shows_memories(file, request, output):
            return None

        def fit(text: str) -> str:
            return sanitize(text.replace(f"{library.root}/", ""), _OUTPUT_CHARACTERS)

        texts = {"request": fit(request), "output": fit(output), "replaced": fit(replaced), "file": fit(file)}
        has_failed = self.name == "PostToolUseFailure" or (isinstance(response, dict) and response.get("exit_code"))
        return ToolResult(tool=tool, kind=_KINDS[tool], failed=bool(has_failed), **texts)


def _shows_memories(*texts: str) -> bool:
    """A captured copy of a private memory would be public."""
    file, request, output = (text[: _OUTPUT_CHARACTERS * 10] for text in texts)
    in_output = r"""(?m)\.memtui/|\bmemory/\S{1,200}\.md\b|\bsensitivity: *["']?(?:private|secret)|<memory-context>"""
    command = r"(?:(?:^|[;&|(] *)(?:\S{0,200}/)?|-m |run |uvx )memtui "
    in_request = "(?m)" + command + r"|\.memtui\b|\bmemory/(?:\S{0,200}(?:\.md\b|\*)|\s|$)"
    return bool(re.search(in_request, f"{file}\n{request}") or re.search(in_output, output))


def _string(values: object, *keys: str) -> str:
    """The first of these keys that holds text."""
    found = (values[key] for key in keys if isinstance(values, dict) and isinstance(values.get(key), str))
    return str(next(found, "")).encode(errors="replace").decode()


def _texts(response: object, depth: int = 0) -> str:
    """Each tool shapes its response differently, so take the text wherever one is known to keep it."""
    if isinstance(response, str):
        return response.encode(errors="replace").decode()
    parts = [response.get(key) for key in _TEXT_KEYS] if isinstance(response, dict) else response
    if depth > 4 or not isinstance(parts, list):
        return ""
    return "\n".join(filter(None, (_texts(part, depth + 1) for part in parts[:200])))
