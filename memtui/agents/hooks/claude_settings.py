"""Recognise memtui's own entries in Claude Code's settings."""

import json
import re
from contextlib import suppress
from pathlib import Path

from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.text_files import read_text

CLAUDE_SETTINGS = ".claude/settings.json"
CAPTURE_EVENTS = ("PostToolUse", "PostToolUseFailure")
MAX_CONFIG_BYTES = 5_000_000


def is_own_hook(handler: object) -> bool:
    """Only a plain `memtui hook`. A longer shell line that happens to call it is the user's."""
    command = handler.get("command") if isinstance(handler, dict) else None
    program = r"""(?:\S*/)?memtui|'[^']*/memtui'|(?:\S+|'[^']*') -m memtui"""
    return isinstance(command, str) and bool(re.fullmatch(rf"(?:{program}) hook(?: [^;&|<>]*)?", command))


def own_hooks(groups: object) -> list[tuple[int, int]]:
    """Where our handlers are in one event's list: the group's position, and the handler's within it."""
    places = []
    for position, group in enumerate(groups if isinstance(groups, list) else ()):
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if isinstance(handlers, list):
            places += [(position, number) for number, handler in enumerate(handlers) if is_own_hook(handler)]
    return places


def has_capture_hooks(root: Path) -> bool:
    """Installing the hooks on tool results is what turns capture on, for the other events too."""
    for name in (CLAUDE_SETTINGS, ".claude/settings.local.json"):
        with suppress(UnreadableFile, ValueError, RecursionError, KeyError, TypeError):
            if own_hooks(json.loads(read_text(root / name, MAX_CONFIG_BYTES))["hooks"][CAPTURE_EVENTS[0]]):
                return True
    return False
