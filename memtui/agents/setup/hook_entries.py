"""Add memtui's hooks to a client's JSON settings, or take them out."""

import shlex
import sys
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from memtui.agents.clients.base import HOOK_TOOL_PREFIX, Client
from memtui.agents.clients.installed import SERVER, bare_command, is_served_hook, own_hooks
from memtui.agents.json_text import JsonText
from memtui.agents.setup.before import Before
from memtui.agents.setup.options import Options
from memtui.agents.setup.program import flag_value, windows_command
from memtui.agents.setup.server_entries import Place
from memtui.engine import ConfigError
from memtui.engine.capturing import ToolKind

_WORKING: tuple[ToolKind, ...] = ("shell", "edit", "read")
_ALL: tuple[ToolKind, ...] = (*_WORKING, "search", "web")
_SESSION: dict[str, Collection[ToolKind]] = dict.fromkeys(
    ("SessionStart", "SubagentStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"), ()
)


class _Hooks(NamedTuple):
    #: Each event, and the kinds of tool that it is wanted for.
    events: Mapping[str, Collection[ToolKind]]
    #: Only a backstop, in the client's own unit: the hook gives up by itself after a second.
    timeout: int = 10
    #: What capture needs besides.
    for_capture: Mapping[str, Collection[ToolKind]] = {}
    #: For the events at which the client warns of a longer one.
    shorter_timeouts: Mapping[str, int] = {}


_HOOKS = {
    "claude": _Hooks(
        _SESSION | {"PreToolUse": _WORKING, "PostToolUseFailure": _ALL},
        for_capture={"PostToolUse": _ALL},
    ),
    "codex": _Hooks(
        _SESSION | {"PreToolUse": _WORKING, "PostToolUse": _ALL}, shorter_timeouts={"SessionEnd": 3}
    ),
    "gemini": _Hooks(
        {
            "SessionStart": (),
            "BeforeAgent": (),
            "AfterTool": _ALL,
            "AfterAgent": (),
            "SessionEnd": (),
        },
        timeout=10_000,
    ),
}


def add_hooks(
    config: JsonText,
    client: Client,
    options: Options,
    before: Before,
    server: list[str],
    *,
    may_serve: bool,
    like: JsonText | None = None,
) -> None:
    """Add the hooks that are missing, and bring the others up to date.

    A new entry copies one that is there, or takes the scope in the `server`'s command. With `like`,
    all take the command and the events of those other settings. `may_serve` is for settings whose
    every reader has the server, since a client shows an error at each hook to one that is absent.
    """
    hooks = _HOOKS[client.name]
    scope = flag_value(server, "--scope")
    model = _command_in(like or config, client) or replace(options, scope=scope).hook_command(
        client, None
    )
    for event, kinds in {**hooks.events, **hooks.for_capture}.items():
        places = _places(config, event)
        if places:
            before.by_hand.setdefault(event, _hand_written(config, places, client))
        else:
            before.by_hand[event] = None
        if event in hooks.events:
            is_wanted = True
        elif options.capture is None:
            is_wanted = bool(places or (like and _places(like, event)))
        else:
            is_wanted = options.capture
        if not is_wanted:
            _remove(config, places)
            _mark_if_served(config, client, event)
            continue
        for place in places or [_new_place(config, client, event, kinds)]:
            present = None if like else config.get(*place, "command")
            command = _command(client, options, bare_command(present or model))
            is_setups_own = before.by_hand[event] is None
            if is_setups_own:
                _update_matcher(config, place, client, kinds)
            if (
                may_serve
                and is_setups_own
                and event in client.served_fields
                and _is_same(command, server)
            ):
                _write_served(config, place, client, event, capture="--capture" in command.split())
            else:
                _write_command(config, place, client, event, command)
        _mark_if_served(config, client, event)


def remove_hooks(config: JsonText, client: Client, before: Before) -> bool:
    """Remove setup's hooks, and put back the commands of the user's own.

    Returns whether any of those stay.
    """
    hooks = _HOOKS[client.name]
    some_stay = False
    for event in {**hooks.events, **hooks.for_capture}:
        places = _places(config, event)
        earlier = before.by_hand.get(event, _hand_written(config, places, client))
        if earlier is None:
            _remove(config, places)
            _mark_if_served(config, client, event)
            continue
        for place, command in zip(places, earlier, strict=False):
            _remove_windows_command(config, place, client)
            config.set(*place, "command", value=command)
            some_stay = True
    return some_stay


def _new_place(config: JsonText, client: Client, event: str, kinds: Collection[ToolKind]) -> Place:
    """Add a handler that is still to be filled in."""
    group: dict[str, object] = {}
    if tools := _tools_of(client, kinds):
        group["matcher"] = "|".join(tools)
    group["hooks"] = [{"type": "command", "command": "", "timeout": _HOOKS[client.name].timeout}]
    config.set("hooks", event, sys.maxsize, value=group)
    return ("hooks", event, len(config.get("hooks", event)) - 1, "hooks", 0)


def _tools_of(client: Client, kinds: Collection[ToolKind]) -> dict[str, ToolKind]:
    return {name: kind for name, kind in client.tools.items() if kind in kinds}


def _update_matcher(
    config: JsonText, place: Place, client: Client, kinds: Collection[ToolKind]
) -> None:
    """Add the tools that an earlier setup did not know.

    A matcher is the user's, and stays, if it leaves out a whole kind of tool, names anything else,
    or also serves another handler.
    """
    group = place[:-2]
    matcher = config.get(*group, "matcher")
    if not isinstance(matcher, str) or len(config.get(*group, "hooks")) > 1:
        return
    tools = _tools_of(client, kinds)
    matched_kinds = {tools.get(name) for name in matcher.split("|")}
    if matched_kinds == set(tools.values()):
        config.set(*group, "matcher", value="|".join(tools))


def _is_same(command: str, server: list[str]) -> bool:
    """Whether the server would answer as this command does."""
    words = shlex.split(command)
    if "--read-only" in server:
        return False
    return all(
        flag_value(words, flag) == flag_value(server, flag) for flag in ("--scope", "--root")
    )


def _write_served(
    config: JsonText, place: Place, client: Client, event: str, *, capture: bool
) -> None:
    arguments: dict[str, object] = {"client": client.name}
    if capture:
        arguments["capture"] = True
    arguments |= {field: f"${{{field}}}" for field in client.served_fields[event]}
    handler = {
        "type": "mcp_tool",
        "server": SERVER,
        "tool": HOOK_TOOL_PREFIX + event,
        "input": arguments,
    }
    _remove_windows_command(config, place, client)
    others = {
        key: value for key, value in config.get(*place).items() if key not in (*handler, "command")
    }
    config.set(*place, value=handler | others)


def _write_command(
    config: JsonText, place: Place, client: Client, event: str, command: str
) -> None:
    if is_served_hook(config.get(*place)):
        for key in ("server", "tool", "input"):
            config.remove(*place, key)
        config.set(*place, "type", value="command")
    key = client.windows_command_key
    if key and config.get(*place, key) in (None, _windows_command_at(config, place)):
        config.set(*place, key, value=windows_command(command))
    start = client.yielding(event) if event in client.served_fields else ""
    config.set(*place, "command", value=start + command + client.hook_ending)
    hooks = _HOOKS[client.name]
    if event in hooks.shorter_timeouts and config.get(*place, "timeout") == hooks.timeout:
        config.set(*place, "timeout", value=hooks.shorter_timeouts[event])


def _windows_command_at(config: JsonText, place: Place) -> str:
    """What setup would have put beside a handler's command. Any other is the user's, and stays."""
    return windows_command(bare_command(config.get(*place, "command") or ""))


def _remove_windows_command(config: JsonText, place: Place, client: Client) -> None:
    key = client.windows_command_key
    if key and config.get(*place, key) == _windows_command_at(config, place):
        config.remove(*place, key)


def _mark_if_served(config: JsonText, client: Client, event: str) -> None:
    """Tell the commands in other settings whether these have the server answer an event."""
    variable = client.served_variable(event)
    if not variable:
        return
    if any(is_served_hook(config.get(*place)) for place in _places(config, event)):
        config.set("env", variable, value="1")
    else:
        config.remove("env", variable)


def _places(config: JsonText, event: str) -> list[Place]:
    return [
        ("hooks", event, group, "hooks", number)
        for group, number in own_hooks(config.get("hooks", event))
    ]


def _hand_written(config: JsonText, places: list[Place], client: Client) -> list[str] | None:
    """The commands of one event's handlers, or None if setup could have written them all."""
    handlers = [config.get(*place) for place in places]
    handlers = [handler for handler in handlers if not is_served_hook(handler)]
    hooks = _HOOKS[client.name]
    timeouts = (hooks.timeout, *hooks.shorter_timeouts.values())
    if all(
        one["command"].endswith(client.hook_ending) or one.get("timeout") in timeouts
        for one in handlers
    ):
        return None
    return [handler["command"] for handler in handlers]


def _remove(config: JsonText, places: list[Place]) -> None:
    for place in reversed(places):
        group = place[:-2]
        is_alone = len(config.get(*group, "hooks")) == 1
        config.remove(*(group if is_alone else place))


def _command_in(config: JsonText, client: Client) -> str | None:
    for event in client.events:
        for place in _places(config, event):
            if command := config.get(*place, "command"):
                return str(command)
    return None


def _command(client: Client, options: Options, present: str | None) -> str:
    try:
        return options.hook_command(client, present)
    except ValueError as error:
        raise ConfigError(
            f"The hook `{present}`: {error}. Nothing was changed; fix it first."
        ) from None
