"""The part of the app that runs actions: in the order typed, with their questions and their messages."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.worker import Worker

from memtui.engine import EXPECTED_ERRORS, Settings, describe_error
from memtui.engine.base.formatting import displayable
from memtui.tui.core import gc_tuning
from memtui.tui.core.crash_log import log_bug
from memtui.tui.core.input_queue import Turns, handled_by
from memtui.tui.themed_app import ThemedApp

if TYPE_CHECKING:
    from memtui.tui.dialogs.base import Dialog

T = TypeVar("T")

_IMMEDIATE_KEYS = ("ctrl+q", "ctrl+c", "ctrl+z")
_MESSAGE_GRACE = 0.7


class ActingApp(ThemedApp):
    def __init__(self, root: Path, settings: Settings) -> None:
        super().__init__(settings.theme)
        self.root, self.settings = root, settings
        self.turns = Turns()
        self._told_at, self._last_told = math.inf, ("", "")

    def take_input(self) -> None:
        self.run_worker(self.turns.serve(self._deliver), group="input")
        self._lull = self.set_interval(gc_tuning.LULL_SECONDS, gc_tuning.collect_the_old)

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if typed and getattr(event, "key", "") not in _IMMEDIATE_KEYS:
            self.turns.queue(event)
        else:
            await super().on_event(event)

    async def _deliver(self, event: events.Event) -> None:
        if time.monotonic() - self._told_at > _MESSAGE_GRACE:  # a message gets out of the way of the next key
            self._told_at = math.inf
            self.clear_notifications()
        self._lull.reset()
        target = self.focused
        await super().on_event(event)
        await handled_by(target, event)

    def run_in_turn(self, action: Coroutine[Any, Any, object]) -> None:
        self.turns.hold()
        self.spawn(action, then=self.turns.release)

    def spawn(
        self,
        work: Coroutine[Any, Any, object],
        group: str = "",
        then: Callable[[], None] | None = None,
        owner: DOMNode | None = None,
    ) -> None:
        """Run work beside the UI, and show any error that is meant for the user. New work ends its group's old."""

        async def guarded() -> None:
            try:
                await work
            except EXPECTED_ERRORS as error:
                self.tell(describe_error(error), "error")
            except Exception as error:  # ending the app would cost the user the basket and any open form
                self.tell(f"That is a bug in memtui: {error!r}{log_bug(self.root)}", "error")
            finally:
                if then:
                    then()

        worker: Worker[None] = (owner or self).run_worker(guarded, group=group or "actions", exclusive=bool(group))
        if worker._task:  # work that is superseded before it starts must still be closed
            worker._task.add_done_callback(lambda _task: work.close())

    async def next_frame(self) -> None:
        """Wait until what has changed is on the screen. Textual's `wait_for_refresh` does not work for an app."""
        drawn = asyncio.Event()
        if self.call_after_refresh(drawn.set):
            await drawn.wait()

    async def ask(self, dialog: "Dialog[T]") -> T | None:
        """Show a dialog and wait for its answer. Only for actions that hold the turn."""
        await self.push_screen(dialog)
        if dialog.AUTO_FOCUS != "" and not dialog.focused:
            dialog.set_focus(next(iter(w for w in dialog.query(dialog.AUTO_FOCUS or "*") if w.focusable), None))
        self.turns.release()
        answer = await dialog.answer
        await self.pop_screen()
        return answer

    def tell(self, message: str, severity: SeverityLevel = "information") -> None:
        if severity == "information" == self._last_told[1] or (message, severity) == self._last_told:
            self.clear_notifications()
        self._told_at, self._last_told = time.monotonic(), (message, severity)
        self.notify(
            displayable(message), severity=severity, markup=False, timeout=3 if severity == "information" else 8
        )
