"""What screens, dialogs and widgets may use of the app: the engine's threads, the session, actions
and signals.
"""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from textual.app import App, SuspendNotSupported
from textual.dom import DOMNode
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.signal import Signal
from textual.worker import Worker

from memtui import engine
from memtui.engine import (
    EXPECTED_ERRORS,
    Activity,
    Background,
    Hit,
    Library,
    Memory,
    Session,
    Settings,
    describe_error,
)
from memtui.engine.base.platform import copy_with_command
from memtui.tui.core.basket import Basket, Item
from memtui.tui.core.crash_log import log_bug
from memtui.tui.core.engine_thread import Brake, EngineThread, Priority, Stopped
from memtui.tui.core.input_queue import InputQueue
from memtui.tui.core.keys import TABS, checked_keymap, key_names
from memtui.tui.core.proposals import Proposals
from memtui.tui.core.store_status import StoreStatus
from memtui.tui.core.terminal import run_editor
from memtui.tui.rendering.text import printable
from memtui.tui.rendering.themes import load_themes, starting_theme

T = TypeVar("T")

#: The columns from which there is room for a second pane, and the rows from which there is room for
#: frames.
WIDE, TALL = 100, 30


@dataclass
class AppStart:
    """Where the app opens."""

    query: str = ""
    session: Session | None = None
    screen: str = "search"
    cleanup_reasons: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    #: It was started outside any project, so it asks for one.
    in_switcher: bool = False
    #: What was loaded before the switch to this project.
    basket: list[Item] = field(default_factory=list)
    condensed: bool = False


@dataclass
class StoreChange:
    """Subscribers add their reloads, which the publisher awaits so that the next key acts on fresh
    rows.
    """

    vectors_only: bool = False
    reloads: list[Callable[[], Awaitable[None]]] = field(default_factory=list)


@dataclass
class ActivityReported(Message):
    activity: Activity


class BaseApp(App[str]):
    def __init__(
        self, root: Path, settings: Settings, start: AppStart, opener: Callable[[], Library]
    ) -> None:
        # Textual settles how to honour NO_COLOR before it knows the theme, and would turn "default"
        # into black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.root, self.settings, self.start = root, settings, start
        self.session = start.session or Session(query=start.query)
        #: The session as it was before the user did anything. Such a one is not worth saving.
        self.untouched_session = Session(id=self.session.id)
        #: The action in progress works on the marked memories, so its change clears the marks.
        self.acting_on_marks = False
        #: The memories that Back has left, latest last.
        self.left_behind: list[Hit] = []
        self.basket = Basket()
        self.store_status = StoreStatus()
        self.proposals = Proposals()
        self.input_queue = InputQueue(self._show_wait, self._interrupt)
        self.store_signal = Signal[StoreChange](self, "store")
        self.palette_signal = Signal[None](self, "palette")
        self.bars_signal = Signal[None](self, "bars")

        self.background = Background(opener, self._report, download=True)

        def thread(name: str, priority: Priority) -> EngineThread:
            return EngineThread(name, opener, self._report_notice, priority)

        def urgent(_library: Library) -> AbstractContextManager[None]:
            return self.background.paused()

        self.read = thread("read", urgent)  # for what must answer at once
        self.write = thread("write", urgent)  # for changes
        self.report_thread = thread("report", urgent)  # for reports that take a while
        self.idle_thread = thread("idle", self.background.giving_way)  # for what nobody waits for
        self.audit_thread = thread("audit", lambda _library: nullcontext())  # it may take hours
        #: Stops the audit that runs, if one does.
        self.audit_brake: Brake | None = None
        self.keymap, key_problems = checked_keymap(settings.keys)
        self.themes, theme_problems = load_themes()
        for theme in self.themes.values():
            self.register_theme(theme.for_textual())
        name = (
            "terminal"
            if self.no_color
            else starting_theme(settings.theme, self.themes, theme_problems)
        )
        self.palette = self.themes[name].palette()
        self.theme = name
        self.stylesheet.set_variables(self.get_css_variables())
        #: Warnings that have not been shown yet.
        self.notices = [*start.notices, *theme_problems, *key_problems]
        self._toasted_at = math.inf
        self._last_toast = ("", "")

    # Navigation, which only the full app can do, since it knows the screens

    async def show_tab(self, tab: str) -> None:
        raise NotImplementedError

    async def open_screen(self, screen: Screen[None]) -> None:
        raise NotImplementedError

    async def open_reader(self, hit: Hit, query: str = "") -> None:
        """Show a memory full-screen. `query` is the search that a load from there should teach."""
        raise NotImplementedError

    async def open_outline(self, memory: Memory, line: int) -> None:
        raise NotImplementedError

    async def search_for(self, query: str) -> None:
        raise NotImplementedError

    async def switch_project(self, start_on: Path | None = None) -> None:
        raise NotImplementedError

    async def toggle_all_projects(self) -> None:
        raise NotImplementedError

    @property
    def current_tab(self) -> str:
        return self.current_mode if self.current_mode in TABS else "status"

    @property
    def shows_all_projects(self) -> bool:
        return self.current_mode == "search" and self.session.all_projects

    def go_to(self, tab: str) -> None:
        self.run_blocking(self.show_tab(tab))

    # Actions

    def run_blocking(self, action: Coroutine[Any, Any, object]) -> None:
        """Run an action, and hold back later keys until it ends."""
        self.input_queue.hold()
        self.spawn(action, then=self.input_queue.release)

    def spawn(
        self,
        work: Coroutine[Any, Any, object],
        group: str = "",
        then: Callable[[], None] | None = None,
        owner: DOMNode | None = None,
    ) -> None:
        """Run work beside the UI, and show any error that is meant for the user.

        New work ends its group's old.
        """

        async def guarded() -> None:
            try:
                await work
            except Stopped as stopped:
                self.toast(str(stopped), "warning")
            except EXPECTED_ERRORS as error:
                self.toast(describe_error(error), "error")
            except (
                Exception
            ) as error:  # ending the app would cost the user the basket and any open form
                self.toast(f"That is a bug in memtui: {error!r}{log_bug(self.root)}", "error")
            finally:
                if then:
                    then()

        worker: Worker[None] = (owner or self).run_worker(
            guarded, group=group or "actions", exclusive=bool(group)
        )
        if worker._task:  # work that is superseded before it starts must still be closed
            worker._task.add_done_callback(lambda _task: work.close())

    async def next_frame(self) -> None:
        """Wait until what has changed is on the screen.

        Textual's `wait_for_refresh` does not work for an app.
        """
        drawn = asyncio.Event()
        if self.call_after_refresh(drawn.set):
            await drawn.wait()

    async def ask(self, dialog: Screen[T | None]) -> T | None:
        """Show a dialog and return its result, with keys delivered meanwhile.

        Only for blocking actions.
        """
        result: asyncio.Queue[T | None] = asyncio.Queue()
        await self.push_screen(dialog, result.put_nowait)
        if dialog.AUTO_FOCUS != "" and not dialog.focused:
            focusable = (
                widget for widget in dialog.query(dialog.AUTO_FOCUS or "*") if widget.focusable
            )
            dialog.set_focus(next(focusable, None))
        self.input_queue.release()
        return await result.get()

    def toast(self, message: str, severity: SeverityLevel = "information") -> None:
        """Show a message. It replaces a repeat of itself, and news replaces earlier news."""
        replaces_news = severity == "information" and self._last_toast[1] == "information"
        if replaces_news or (message, severity) == self._last_toast:
            self.clear_notifications()
        self._toasted_at, self._last_toast = time.monotonic(), (message, severity)
        seconds = 3 if severity == "information" else 8
        self.notify(printable(message), severity=severity, markup=False, timeout=seconds)

    def toast_operation(self, operation: "engine.Operation | None", otherwise: str = "") -> None:
        if operation:
            self.toast(f"{operation.summary}. Undo with {key_names('undo', self.keymap)[0]}.")
        else:
            self.toast(otherwise or "Nothing needed changing.")

    def open_in_editor(self, path: Path, line: int = 0) -> str:
        """Hand the terminal to the user's editor. Returns what went wrong, if anything."""
        try:
            with self.suspend():
                problem = run_editor(self.settings.editor, path, line)
        except SuspendNotSupported:
            problem = "An editor cannot be opened from here."
        self.refresh()
        return problem

    # Looks

    @property
    def page_rows(self) -> int:
        """The lines that a full-height list has under a query.

        Known before the layout, for the first search.
        """
        return max(1, self.size.height - (8 if self.size.height >= TALL else 6))

    def refresh_bars(self) -> None:
        self.bars_signal.publish(None)

    def use_theme(self, name: str) -> None:
        self.palette, self.theme = self.themes[name].palette(), name
        self.palette_signal.publish(None)

    # The store

    async def change(
        self, job: Callable[[Library], T], doing: str = "", *, stoppable: bool = False
    ) -> T:
        """Run a change, then bring the screens up to date.

        A `stoppable` job is one operation of the journal, which takes it back unless it is already
        on record. Any other job runs to its end, since nothing could take back half of it.
        """
        brake = Brake(lambda: False, "Stopped. The change was not applied.")

        def run(library: Library) -> T:
            if stoppable:
                before = library.store.last_operation()
                brake.may_stop = lambda: library.store.last_operation() == before
            return job(library)

        try:
            with self.working(doing or "working"):
                result = await self.write(run, brake=brake)
            if brake.pulled:
                self.toast("It was too late to stop. The change was applied.", "warning")
            if self.acting_on_marks:
                self.session.marked, self.acting_on_marks = [], False
            return result
        finally:
            await self.store_changed()

    async def apply(
        self,
        job: Callable[[Library], "engine.Operation | None"],
        doing: str = "",
        otherwise: str = "",
    ) -> None:
        """Run a change, and say what it did and how to undo it."""
        self.toast_operation(await self.change(job, doing, stoppable=True), otherwise)

    async def store_changed(self, *, vectors_only: bool = False) -> None:
        status, wanted = self.store_status, self.session.mode
        status.memories, status.mode = await self.read(
            lambda library: (
                library.index.count(),
                library.searcher.choose_mode(wanted, wait=False).mode,
            )
        )
        if not vectors_only:
            status.drifted, status.superseded = await self.read(
                lambda library: (library.checks.drifted(), library.checks.superseded())
            )
        self.refresh_bars()
        if self.basket and not vectors_only:
            await self.reread_basket()
        change = StoreChange(vectors_only)
        self.store_signal.publish(change)
        for reload in reversed(change.reloads):  # the top screen first
            await reload()

    @contextmanager
    def working(self, doing: str) -> Iterator[None]:
        """Name the work, for the bars to show if it keeps the user waiting."""
        self.store_status.working = doing
        try:
            yield
        finally:
            self.store_status.working = StoreStatus.working

    def _show_wait(self, seconds: float) -> None:
        self.store_status.waited = seconds
        self.refresh_bars()

    def _interrupt(self) -> None:
        for thread in (self.read, self.write, self.report_thread):
            thread.stop()

    def _report(self, activity: Activity) -> None:
        self.post_message(ActivityReported(activity))

    def _report_notice(self, notice: str) -> None:
        self._report(Activity("notice", message=notice))

    # The session and the basket

    def save_session(self) -> None:
        session = self.session
        if session.updated or replace(session, selected=None) != self.untouched_session:
            session.updated = session.updated or 1  # from now on it counts as touched
            snapshot = deepcopy(session)
            self.spawn(self.read(lambda library: library.sessions.save(snapshot)))

    def basket_changed(self) -> None:
        self.basket.store_in(self.session)
        self.store_status.basket = self.basket.summary
        self.save_session()
        self.refresh_bars()

    async def reread_basket(self) -> None:
        """Read the basket again, since it must hand over what the files say now."""
        contents = self.basket.items(), self.basket.condensed
        fresh = await self.read(lambda library: Basket.read(library, *contents))
        if (self.basket.items(), self.basket.condensed) == contents:
            self.basket = fresh
            self.basket_changed()

    async def copy_basket(self) -> str:
        """Copy the basket, and return what to tell the user. A terminal never confirms a copy."""
        if await asyncio.to_thread(copy_with_command, self.settings.clipboard, self.basket.text):
            return "Copied to the clipboard."
        self.copy_to_clipboard(self.basket.text)
        return "Sent to the clipboard."
