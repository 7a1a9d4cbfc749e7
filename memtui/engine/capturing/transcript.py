"""Read a Claude Code transcript, a little at a time. Its format is not stable, so whatever is odd is skipped."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from memtui.engine.base.credentials import mask_credentials
from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.formatting import displayable
from memtui.engine.recalling.instructions import TAG

#: The tools that change a file, and the keys under which they name it.
EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
FILE_KEYS = ("file_path", "notebook_path")

_MAX_LINE_BYTES = 4_000_000
_MAX_TEXT = 20_000
_INJECTED = (
    rf"(?s)<(system-reminder|{TAG}|command-\w+|local-command-\w+|bash-\w+|ide_\w+|task-notification)>.*?(?:</\1>|\Z)"
)


@dataclass
class Message:
    #: `user` or `assistant`.
    role: str
    text: str = ""
    files: list[str] = field(default_factory=list)
    #: The unfinished items of the agent's to-do list, if this message set it.
    todos: list[str] | None = None


class Record(NamedTuple):
    #: None for a line that holds no message.
    message: Message | None
    #: Where the next line starts.
    end: int


def sanitize(text: str, length: int = _MAX_TEXT) -> str:
    """Text from an agent's session, fit to store. It is masked before it is cut, which could spoil a token's shape."""
    if len(text) > length * 10:
        text = text[: length * 5] + "\n" + text[-length * 5 :].partition("\n")[2]
    text = mask_credentials(displayable(re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text)))
    return text if len(text) <= length else f"{text[: length // 2]}\n{text[-length // 2 :]}"


def read_transcript(path: Path, start: int) -> Iterator[Record]:
    """From a byte offset to the last whole line."""
    if not os.path.isfile(path):
        raise UnreadableFile(f"The transcript {path} is not there.")
    with path.open("rb") as file:
        file.seek(start)
        while line := file.readline(_MAX_LINE_BYTES):
            record = _parsed(line) if b'"tool_result"' not in line else None
            if record is None and not line.endswith(b"\n") and len(line) < _MAX_LINE_BYTES:
                return  # it is still being written
            yield Record(_message(record) if record else None, file.tell())


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _message(record: dict[str, Any]) -> Message | None:
    is_aside = any(record.get(key) for key in ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage"))
    if is_aside or record.get("type") not in ("user", "assistant") or not isinstance(record.get("message"), dict):
        return None
    content = record["message"].get("content")
    blocks = _objects(content) if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = [block["text"] for block in blocks if block.get("type") == "text" and isinstance(block.get("text"), str)]
    text = re.sub(_INJECTED, "", "\n".join(texts)).strip()
    message = Message(record["type"], "" if text.startswith("[Request interrupted") else sanitize(text))
    for block in blocks:
        if block.get("type") == "tool_use" and isinstance(given := block.get("input"), dict):
            if block.get("name") in EDITING_TOOLS:
                message.files += [sanitize(given[key], 400) for key in FILE_KEYS if isinstance(given.get(key), str)]
            elif block.get("name") == "TodoWrite":
                items = (item for item in _objects(given.get("todos")) if item.get("status") != "completed")
                message.todos = [sanitize(str(item.get("content", ""))) for item in items]
    return message


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
