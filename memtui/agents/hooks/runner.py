"""Answer one hook event, in time, whatever state the store is in.

The work runs on a thread, because nothing can interrupt a wait inside SQLite. When time is up, the reply is what that
thread has come to so far, and the process ends under it; every write is safe against that.

Most tool calls need no answer, and for those the engine is never imported.
"""

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from memtui.agents.clients import sender_of
from memtui.agents.clients.events import read_json
from memtui.agents.hooks.call import HookCall
from memtui.agents.hooks.paths import tool_use
from memtui.engine import EXPECTED_ERRORS, describe_error
from memtui.engine.recalling import is_idle


def answer(call: HookCall, stream: IO[bytes]) -> str:
    """What to print, which is often nothing. It never blocks or approves a tool."""
    in_time = _run(call, lambda: _read(call, stream))
    if in_time and call.event.name and not call.is_idle:
        from memtui.agents.hooks.handlers import respond
        from memtui.engine import AgentSettings

        call.started, call.seconds = time.monotonic(), AgentSettings.hook_seconds
        in_time = _run(call, lambda: respond(call))
    context = call.context
    if not call.is_idle:
        from memtui.agents.hooks.log import write_log

        with suppress(OSError):
            write_log(call, [*call.notes, *["out of time"] * (not in_time)])
    output = {"hookSpecificOutput": {"hookEventName": call.event.label, "additionalContext": context}}
    return json.dumps(output) if context else ""


def _run(call: HookCall, job: Callable[[], None]) -> bool:
    """Returns whether it ended in time. A failure goes into the log."""

    def guarded() -> None:
        try:
            job()
        except Exception as error:
            call.notes.append(describe_error(error) if isinstance(error, EXPECTED_ERRORS) else _where(error))

    worker = threading.Thread(target=guarded, name="memtui-hook", daemon=True)
    worker.start()
    while worker.is_alive() and (left := call.deadline - time.monotonic()) > 0:  # the settings can move it
        worker.join(min(left, 1.0))
    return not worker.is_alive()


def _read(call: HookCall, stream: IO[bytes]) -> None:
    values = read_json(stream)
    if not call.named_client:
        call.client = sender_of(values)
    call.event = call.client.event(values)
    if call.event.name is None:
        call.notes.append("not an event that memtui answers")
    call.is_idle = _needs_nothing(call)


def _needs_nothing(call: HookCall) -> bool:
    event = call.event
    if event.name not in ("PreToolUse", "PostToolUse"):
        return False
    if event.tool is None:
        return True
    is_result = event.name == "PostToolUse"
    may_capture = is_result and (call.capture or call.client.name == "claude")
    if may_capture or event.tool.outcome == "failed" or not (root := _nearest_store(call)):
        return False
    use = tool_use(event, root, rules_on_read=not call.client.takes_text_before_tools)
    return is_idle(root, event.context_id, use, is_result=is_result)


def _nearest_store(call: HookCall) -> str | None:
    """The project's root in the usual case, found without the imports that `find_root` needs."""
    if chosen := call.given_root or os.environ.get("MEMTUI_ROOT"):
        return os.path.realpath(os.path.expanduser(chosen))
    folder = os.path.realpath(next(filter(os.path.isdir, call.client.start_folders(call.event)), "."))
    while not os.path.isdir(os.path.join(folder, ".memtui")):
        is_marked = any(os.path.exists(os.path.join(folder, name)) for name in (".git", "memtui.yaml", "memtui.yml"))
        if is_marked or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def _where(error: Exception) -> str:
    """A bug, without its message, which could quote a prompt."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {os.path.basename(frame.filename)}:{frame.lineno}"
