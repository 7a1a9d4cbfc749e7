"""Answer one hook event, in time, whatever state the store is in.

Most tool calls need no answer, and for those the library is never imported.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from typing import IO, TYPE_CHECKING

from memtui.agents.clients import CLIENTS, sender_of
from memtui.agents.clients.events import Event, Json, read_json
from memtui.agents.hooks.call import HookCall, HookOptions
from memtui.agents.hooks.paths import client_start, tool_use
from memtui.agents.hooks.worker import Deadline, Worker
from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.paths import as_on_disk, expand_home, join_path, real_path
from memtui.engine.recalling import is_idle

if TYPE_CHECKING:
    from memtui.agents.hooks.projects import OpenProjects

_READING_SECONDS = 1.0


def answer(options: HookOptions, stream: IO[bytes]) -> str:
    """What `memtui hook` prints for the event on its stdin."""
    with closing(Worker()) as worker:
        return answer_event(options, lambda: read_json(stream), worker)


def answer_event(
    options: HookOptions,
    read: Callable[[], Json],
    worker: Worker,
    kept: "OpenProjects | None" = None,
) -> str:
    """The hook's JSON, which is often nothing. It never blocks or approves a tool.

    `kept` is for a caller that outlives the event.
    """
    try:
        reading = Deadline(_READING_SECONDS, time.monotonic())
        call = worker.run(lambda: _call_to_answer(options, read()), reading)
    except Exception as error:
        _log_unread(options, error)
        return ""
    if call is None:
        return ""
    from memtui.agents.hooks.handlers import respond

    text = respond(call, worker, kept)
    output = {"hookEventName": call.event.label, "additionalContext": text}
    return json.dumps({"hookSpecificOutput": output}) if text else ""


def _call_to_answer(options: HookOptions, values: Json) -> HookCall | None:
    client = CLIENTS[options.client] if options.client else sender_of(values)
    if client.is_from_other_program(values):
        return None
    event = client.event(values)
    if event.name is None:
        raise InvalidInput(f"{event.label[:30]!r} is not an event that memtui answers.")
    # Mostly the shell has seen this, and has not started us.
    if not options.server_root and os.environ.get(client.served_variable(event.label)):
        return None
    call = HookCall(options, client, event)
    return None if _needs_nothing(call) else call


def _log_unread(options: HookOptions, error: Exception) -> None:
    from memtui.agents.hooks.log import LogLine

    client = CLIENTS[options.client] if options.client else sender_of({})
    log = LogLine(HookCall(options, client, Event()))
    log.note_failure(error)
    log.write()


def _needs_nothing(call: HookCall) -> bool:
    """Whether this is a tool call that there is surely nothing to say or to keep about."""
    event = call.event
    if event.name not in ("PreToolUse", "PostToolUse"):
        return False
    if event.tool is None:
        return True
    is_result = event.name == "PostToolUse"
    if is_result and (call.options.capture or call.client.results_turn_on_capture):
        return False
    root = _nearest_store(call)
    if root is None or event.tool.outcome == "failed":
        return False
    use = tool_use(event, root, rules_on_read=not call.client.takes_text_before_tools)
    return is_idle(root, event.context_id, use, client_start(call, root), is_result=is_result)


def _nearest_store(call: HookCall) -> str | None:
    """The project's root in the usual case, found without the imports that `find_root` needs."""
    if chosen := call.options.server_root or call.options.root or os.environ.get("MEMTUI_ROOT"):
        return as_on_disk(real_path(expand_home(chosen)))
    starts = filter(os.path.isdir, call.client.start_folders(call.event))
    folder = as_on_disk(real_path(next(starts, ".")))
    while not os.path.isdir(join_path(folder, ".memtui")):
        marks = (join_path(folder, name) for name in (".git", "memtui.yaml", "memtui.yml"))
        if any(map(os.path.exists, marks)) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder
