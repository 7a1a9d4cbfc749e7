"""Add memtui's hooks to a client's JSON settings, or take them out."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from memtui.agents.clients.base import Client
from memtui.agents.clients.installed import own_hooks
from memtui.agents.json_text import JsonText
from memtui.agents.setup.options import Options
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


_HOOKS = {
    "claude": _Hooks(
        _SESSION | {"PreToolUse": _WORKING, "PostToolUseFailure": _ALL}, for_capture={"PostToolUse": _ALL}
    ),
    "codex": _Hooks(_SESSION | {"PreToolUse": _WORKING, "PostToolUse": _ALL}),
    "gemini": _Hooks(
        {"SessionStart": (), "BeforeAgent": (), "AfterTool": _ALL, "AfterAgent": (), "SessionEnd": ()}, timeout=10_000
    ),
}


def edit_hooks(config: JsonText, client: Client, options: Options, scope: str, like: JsonText | None = None) -> None:
    """New entries copy one that is there, or take the server's `scope`.

    With `like`, all take the command and events of those other settings.
    """
    hooks = _HOOKS[client.name]
    model = _command_in(like or config, client) or replace(options, scope=scope).hook_command(client, None)
    for event, kinds in {**hooks.events, **hooks.for_capture}.items():
        places = own_hooks(config.get("hooks", event))
        is_present = bool(places or (like and own_hooks(like.get("hooks", event))))
        is_wanted = event in hooks.events or (is_present if options.capture is None else options.capture)
        if options.remove or not is_wanted:
            for group, number in reversed(places):
                is_alone = len(config.get("hooks", event, group, "hooks")) == 1
                config.remove("hooks", event, group, *(() if is_alone else ("hooks", number)))
        elif places:
            for group, number in places:
                place = ("hooks", event, group, "hooks", number, "command")
                config.set(*place, value=_command(client, options, model if like else config.get(*place)))
        else:
            tools = "|".join(name for name, kind in client.tools.items() if kind in kinds)
            handler = {"type": "command", "command": _command(client, options, model), "timeout": hooks.timeout}
            config.set("hooks", event, sys.maxsize, value=({"matcher": tools} if tools else {}) | {"hooks": [handler]})


def _command_in(config: JsonText, client: Client) -> str | None:
    for event in client.events:
        for group, number in own_hooks(config.get("hooks", event)):
            return str(config.get("hooks", event, group, "hooks", number, "command"))
    return None


def _command(client: Client, options: Options, present: str | None) -> str:
    try:
        return options.hook_command(client, present)
    except ValueError as error:
        raise ConfigError(f"The hook `{present}`: {error}. Nothing was changed; fix it first.") from None
