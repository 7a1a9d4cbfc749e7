"""Answer one Claude Code hook event, in time, whatever state the store is in.

The work runs on a thread, because nothing can interrupt a wait inside SQLite. When time is up, the reply is what that
thread has come to so far, and the process ends under it; every write is safe against that.
"""

import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from memtui.agents.hooks.claude_events import Event
from memtui.agents.hooks.handlers import Reply, Responder
from memtui.agents.hooks.log import write_log
from memtui.agents.project_root import find_root
from memtui.engine import EXPECTED_ERRORS, Library, describe_error
from memtui.engine.base.project import STORE_FOLDER, Project
from memtui.engine.config.agent_settings import AgentSettings
from memtui.engine.config.loading import load_settings
from memtui.engine.recalling import Gate

# What Python needs to start and to end comes out of the same second.
_OVERHEAD_SECONDS = 0.15
_LOCK_SECONDS = 0.2


class HookCall:
    def __init__(self, stream: IO[bytes], root: str | None, scope: str | None) -> None:
        self.stream = stream
        self.root = root
        self.scope = scope
        self.started = time.monotonic()
        self.seconds = AgentSettings.hook_seconds
        self.event = Event({})
        self.reply = Reply()
        self.store_folder: Path | None = None

    def answer(self) -> str:
        """What to print, which is often nothing."""
        worker = threading.Thread(target=self._work, name="memtui-hook", daemon=True)
        worker.start()
        while worker.is_alive() and (left := self._deadline - time.monotonic()) > 0:  # the settings can move it
            worker.join(min(left, 1.0))
        context, notes = self.reply.context, [*self.reply.notes, *["out of time"] * worker.is_alive()]
        with suppress(OSError):
            write_log(self.store_folder, self.event.name, time.monotonic() - self.started, notes)
        output = {"hookSpecificOutput": {"hookEventName": self.event.name, "additionalContext": context}}
        return json.dumps(output) if context else ""

    @property
    def _deadline(self) -> float:
        return self.started + max(self.seconds - _OVERHEAD_SECONDS, self.seconds / 2)

    def _work(self) -> None:
        try:
            self.event = Event.read(self.stream)
            if self.event.name not in Responder.EVENTS:
                self.reply.notes.append("not an event that memtui answers")
                return
            root = find_root(self.root, os.environ.get("CLAUDE_PROJECT_DIR"), self.event.text("cwd"))
            self.store_folder = root / STORE_FOLDER
            settings, notices = load_settings(Project(root))
            self.seconds = settings.agents.hook_seconds
            settings.limits.lock_seconds = min(settings.limits.lock_seconds, _LOCK_SECONDS)
            with Library.open(root, refresh=False, actor="hook", settings=settings) as library:
                try:
                    Responder(Gate(library, self.scope), self.event, self.reply, self._deadline).respond()
                finally:
                    self.reply.notes += [*notices, *library.take_notices()][:3]
        except Exception as error:
            self.reply.notes.append(describe_error(error) if isinstance(error, EXPECTED_ERRORS) else _where(error))


def _where(error: Exception) -> str:
    """A bug, without its message, which could quote a prompt."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {os.path.basename(frame.filename)}:{frame.lineno}"
