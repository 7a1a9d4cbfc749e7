"""The app: what all screens share. That is the engine's threads, the theme, the session and the basket."""

import asyncio
import gc
import math
import os
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from textual import events
from textual.app import App
from textual.binding import Binding
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.worker import Worker

from memtui.engine import (
    EXPECTED_ERRORS,
    Activity,
    Background,
    Library,
    Session,
    Settings,
    describe_error,
    did_you_mean,
)
from memtui.engine.display import displayable
from memtui.tui.basket import Basket
from memtui.tui.bugs import log_bug
from memtui.tui.dialogs.base import Dialog
from memtui.tui.engine_thread import EngineThread
from memtui.tui.following import Follower
from memtui.tui.keys import TABS, checked_keymap
from memtui.tui.pulse import Pulse
from memtui.tui.screens.base import TALL, WIDE, BaseScreen
from memtui.tui.terminal import copy_with_command, end_on_signals
from memtui.tui.themes import DEFAULT_THEME, load_themes, remembered_theme
from memtui.tui.turns import Turns, handled_by
from memtui.tui.widgets.bars import Bar
from memtui.tui.widgets.safe_input import SafeInput
from memtui.tui.widgets.themed import Themed

T = TypeVar("T")

CANCELLED = 130

_IMMEDIATE_KEYS = ("ctrl+q", "ctrl+c", "ctrl+z")
_MESSAGE_GRACE = 0.7


@dataclass
class Start:
    """Where the app opens."""

    query: str = ""
    session: Session | None = None
    screen: str = "search"
    cleanup_reasons: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def _screen_for(tab: str) -> Screen[None]:
    """Imported on first visit, so that the app starts with one screen's code."""
    screen: Screen[None] = getattr(import_module(f"memtui.tui.screens.{tab}"), f"{tab.title()}Screen")()
    return screen


class MemtuiApp(App[str]):
    """Its result is the text of the basket."""

    TITLE = "memtui"
    CSS_PATH = "app.tcss"
    MODES = {tab: partial(_screen_for, tab) for tab in TABS}
    ENABLE_COMMAND_PALETTE = False  # ours lists the same actions as the help, with their keys
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]
    BINDINGS = [
        Binding("ctrl+q", "finish", priority=True),
        Binding("ctrl+c", "cancel", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
    ]

    @dataclass
    class Happened(Message):
        activity: Activity

    def __init__(
        self, root: Path, settings: Settings, start: Start, open_library: Callable[[], Library] | None = None
    ) -> None:
        # Textual settles how to honour NO_COLOR before it knows the theme, and would turn "default" into black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.root, self.settings, self.start = root, settings, start
        self.session = start.session or Session(query=start.query)
        self.basket = Basket()
        self.pulse = Pulse()
        self.turns = Turns()
        self.themes, theme_problems = load_themes()
        self.keymap, key_problems = checked_keymap(settings.keys)
        self.follower = Follower(self, [*start.notices, *theme_problems, *key_problems])
        self._told_at, self._last_told = math.inf, ("", "")
        self._styled_for = ""
        self._choose_first_theme()
        opener = open_library or partial(Library.open, root, refresh=False, actor="app", settings=settings)
        #: For what must answer at once; for changes; and for reports that take a while.
        self.read, self.write, self.survey = (
            EngineThread(name, opener, lambda notice: self._report(Activity("notice", message=notice)))
            for name in ("read", "write", "survey")
        )
        self.background = Background(opener, self._report, download=True)

    async def on_mount(self) -> None:
        self.animation_level = "none"
        self.set_keymap(self.keymap)
        self.app_resume_signal.subscribe(self, lambda _app: self.screen.refresh(layout=True))
        sys.setswitchinterval(0.001)  # the UI thread gives up the GIL often, and must get it back soon
        if not self.is_headless:
            loop = asyncio.get_running_loop()
            end_on_signals(lambda code: loop.call_soon_threadsafe(partial(self.exit, return_code=code)))
        self.run_in_turn(self._open_first_screen())
        self.run_worker(self.turns.serve(self._deliver), group="input")

    async def _open_first_screen(self) -> None:
        """A frame without results would only delay the one with them. Other starts take longer, so they draw."""
        at_once = self.start.screen == "search" and not self.start.session
        try:
            with self.batch_update() if at_once else nullcontext():
                await self.show_tab(self.start.screen)
        finally:
            self.screen.call_after_refresh(self._after_first_frame)

    def _after_first_frame(self) -> None:
        if not gc.isenabled():  # see `launch`
            gc.freeze()
            gc.set_threshold(20_000)  # drawing makes many short-lived objects, and few cycles
            gc.enable()
        self.background.start()
        self.follower.show_notices()

    def on_unmount(self) -> None:
        self.background.stop(wait=2 if self.is_headless else 0)
        for thread in (self.read, self.write, self.survey):
            thread.close()

    def action_finish(self) -> None:
        if any(isinstance(screen, Dialog) and screen.has_unsaved_text for screen in self.screen_stack):
            self.tell("Save what you typed first, or discard it with Esc.", "warning")
        else:
            self.exit(self.basket.text)

    def action_cancel(self) -> None:
        self.exit(return_code=CANCELLED)

    # Input, in the order typed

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
        target = self.focused
        await super().on_event(event)
        await handled_by(target, event)

    def run_in_turn(self, action: Coroutine[Any, Any, object]) -> None:
        self.turns.hold()
        self.spawn(action, then=self.turns.release)

    def spawn(self, work: Coroutine[Any, Any, object], group: str = "", then: Callable[[], None] | None = None) -> None:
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

        worker: Worker[None] = self.run_worker(guarded, group=group or "actions", exclusive=bool(group))
        if worker._task:  # work that is superseded before it starts must still be closed
            worker._task.add_done_callback(lambda _task: work.close())

    async def ask(self, dialog: Dialog[T]) -> T | None:
        """Show a dialog and wait for its answer. Only for actions that hold the turn."""
        await self.push_screen(dialog)
        if dialog.AUTO_FOCUS != "" and not dialog.focused:
            dialog.set_focus(next(iter(w for w in dialog.query(dialog.AUTO_FOCUS or "*") if w.focusable), None))
        self.turns.release()
        answer = await dialog.answer
        await self.pop_screen()
        return answer

    # Telling the user

    def tell(self, message: str, severity: SeverityLevel = "information") -> None:
        if severity == "information" == self._last_told[1] or (message, severity) == self._last_told:
            self.clear_notifications()
        self._told_at, self._last_told = time.monotonic(), (message, severity)
        self.notify(
            displayable(message), severity=severity, markup=False, timeout=3 if severity == "information" else 8
        )

    def redraw_bars(self) -> None:
        for screen in self.screen_stack:
            screen.query(Bar).refresh()

    # The store

    async def change(self, job: Callable[[Library], T], doing: str = "working") -> T:
        """Run a change, then bring the screen up to date."""

        def show_that_it_takes_a_while() -> None:
            self.pulse.working = doing
            self.redraw_bars()

        slow = self.set_timer(0.2, show_that_it_takes_a_while)
        try:
            return await self.write(job)
        finally:
            slow.stop()
            self.pulse.working = ""
            await self.follower.store_changed()

    def _report(self, activity: Activity) -> None:
        self.post_message(self.Happened(activity))

    def on_memtui_app_happened(self, event: Happened) -> None:
        self.follower.hear(event.activity)

    # Moving between screens

    def go_to(self, tab: str) -> None:
        self.run_in_turn(self.show_tab(tab))

    async def show_tab(self, tab: str) -> None:
        while isinstance(self.screen, BaseScreen) and len(self.screen_stack) > 1:
            await self.screen.close()
        if tab != self.current_mode:
            await self.switch_mode(tab)
            self.redraw_bars()
            if isinstance(self.screen, BaseScreen):
                await self.screen.arrive()

    async def open_screen(self, screen: BaseScreen) -> None:
        await self.push_screen(screen)
        await screen.arrive()

    async def search_for(self, query: str) -> None:
        await self.show_tab("search")
        self.screen.query_one(SafeInput).set_text(query)

    # The session and the basket

    def save_session(self) -> None:
        session = self.session
        if session.updated or session != Session(id=session.id, selected=session.selected):  # not merely opened
            session.updated = session.updated or 1
            snapshot = deepcopy(session)
            self.spawn(self.read(lambda library: library.sessions.save(snapshot)))

    def basket_changed(self) -> None:
        self.session.basket = self.basket.entries
        self.save_session()
        self.redraw_bars()

    async def copy_basket(self) -> str:
        """Returns what to tell the user. A terminal never says whether it took the text, so that is only "sent"."""
        if await asyncio.to_thread(copy_with_command, self.settings.clipboard, self.basket.text):
            return "Copied to the clipboard."
        self.copy_to_clipboard(self.basket.text)
        return "Sent to the clipboard."

    # Themes

    def use_theme(self, name: str) -> None:
        self.palette = self.themes[name].palette()
        self.theme = name
        for screen in self.screen_stack:
            for widget in screen.query(Themed):
                widget.redraw()

    def refresh_css(self, animate: bool = True) -> None:
        """Textual asks for this three times at the start, and each parses every stylesheet again."""
        if self.theme != self._styled_for:
            self._styled_for = self.theme
            super().refresh_css(animate)

    def _choose_first_theme(self) -> None:
        for theme in self.themes.values():
            self.register_theme(theme.for_textual())
        name = "terminal" if self.no_color else remembered_theme(self.settings.theme)
        if name not in self.themes:
            self.follower.notices.append(f"There is no theme {name!r}.{did_you_mean(name, self.themes)}")
            name = DEFAULT_THEME
        self.palette = self.themes[name].palette()
        self.theme = self._styled_for = name
        self.stylesheet.set_variables(self.get_css_variables())
