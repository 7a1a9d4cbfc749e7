"""Recognise memtui's own hooks in a client's settings."""

import re
from contextlib import suppress
from pathlib import Path

from memtui.agents.clients.base import (
    DISCARD_EVENT,
    HOOK_TOOL_PREFIX,
    PORTABLE_ENDING,
    POSIX_ENDING,
    SERVED_VARIABLE,
    Client,
)
from memtui.agents.json_text import JsonText
from memtui.engine.base.errors import UnreadableFile
from memtui.engine.base.text_files import read_text

MAX_CONFIG_BYTES = 20_000_000
SERVER = "memtui"
PROGRAM = r"""(?:\S*/)?memtui(?:\.exe)?|'[^']*/memtui(?:\.exe)?'|(?:\S+|'[^']*') -m memtui"""


def is_served_hook(handler: object) -> bool:
    """Whether a hook is a call of memtui's running server."""
    if not isinstance(handler, dict) or handler.get("server") != SERVER:
        return False
    return str(handler.get("tool")).startswith(HOOK_TOOL_PREFIX)


def is_own_hook(handler: object) -> bool:
    """Whether a hook is a call of the server, or a plain `memtui hook`.

    A longer shell line that happens to call it is the user's.
    """
    command = handler.get("command") if isinstance(handler, dict) else None
    if not isinstance(command, str):
        return is_served_hook(handler)
    pattern = rf"(?:uvx |(?:uv|pipx|poetry) run )?(?:{PROGRAM}) hook(?: [^;&|<>]*)?"
    return bool(re.fullmatch(pattern, bare_command(command)))


def bare_command(command: str) -> str:
    """A hook's command without its ending, and without the part that yields to the server."""
    test = rf"^[^;&|]*(?:{HOOK_TOOL_PREFIX}|{SERVED_VARIABLE})[^;&|]* && {DISCARD_EVENT}'?; "
    return re.sub(test, "", command).removesuffix(PORTABLE_ENDING).removesuffix(POSIX_ENDING)


def own_hooks(groups: object) -> list[tuple[int, int]]:
    """Where our handlers are in one event's list: the group's position, and the handler's within
    it.
    """
    if not isinstance(groups, list):
        return []
    places = []
    for position, group in enumerate(groups):
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if isinstance(handlers, list):
            places += [
                (position, number)
                for number, handler in enumerate(handlers)
                if is_own_hook(handler)
            ]
    return places


def hooked_events(client: Client, folder: Path) -> set[str]:
    """The events, by the client's names, for which the settings in a project's or the user's folder
    call memtui.
    """
    events: set[str] = set()
    for file in (folder / name for name in client.hook_files):
        if file.suffix == ".js":  # a plugin, which sends them all
            if file.is_file():
                events.update(client.events)
            continue
        with suppress(UnreadableFile, ValueError, RecursionError):
            if "memtui" in (text := read_text(file, MAX_CONFIG_BYTES)):
                settings = JsonText(text)
                events.update(
                    event for event in client.events if own_hooks(settings.get("hooks", event))
                )
    return events
