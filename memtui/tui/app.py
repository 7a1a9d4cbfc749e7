"""The app: what all screens share. That is the engine's threads, the session and the basket."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from textual.app import ScreenStackError
from textual.binding import Binding
from textual.message import Message
from textual.screen import Screen

from memtui.engine import Activity, Background, Library, Session, Settings
from memtui.tui import dialogs
from memtui.tui.background_events import Follower
from memtui.tui.core import gc_tuning
from memtui.tui.core.base_app import ActingApp
from memtui.tui.core.basket import Basket
from memtui.tui.core.engine_thread import EngineThread
from memtui.tui.core.keys import TABS, checked_keymap
from memtui.tui.core.store_status import Pulse
from memtui.tui.core.terminal import copy_with_command, end_on_signals
from memtui.tui.screens.base import TALL, WIDE, BaseScreen
from memtui.tui.widgets.bars import Bar
from memtui.tui.widgets.safe_input import SafeInput

T = TypeVar("T")

CANCELLED = 130

# The longest that the terminal stays blank for the sake of a first frame with results.
_BLANK_SECONDS = 0.15
_PROGRESS_TICK = 0.25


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


class MemtuiApp(ActingApp):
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
        # Starting in this mode spares Textual a blank screen, and the pause with which it masks a switch.
        self.DEFAULT_MODE = start.screen  # type: ignore[misc]
        super().__init__(root, settings)
        self.start = start
        self.session = start.session or Session(query=start.query)
        self.basket = Basket()
        self.pulse = Pulse()
        self.keymap, key_problems = checked_keymap(settings.keys)
        self.follower = Follower(self, [*start.notices, *self.theme_problems, *key_problems])
        opener = open_library or partial(Library.open, root, refresh=False, actor="app", settings=settings)
        #: For what must answer at once; for changes; for reports that take a while; and for what nobody waits for.
        self.read, self.write, self.survey, self.chore = (
            EngineThread(name, opener, lambda notice: self._report(Activity("notice", message=notice)))
            for name in ("read", "write", "survey", "chore")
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
        self.run_in_turn(self._fill_first_screen())
        self.take_input()
        if self.start.screen == "search" and not self.start.session:
            # Nothing is drawn until this method ends. A frame without results would only delay the one with them.
            await self.turns.wait_until_free(_BLANK_SECONDS)

    async def _fill_first_screen(self) -> None:
        try:
            assert isinstance(self.screen, BaseScreen)
            await self.screen.arrive()
        finally:
            self.call_after_refresh(self._after_first_frame)

    def _after_first_frame(self) -> None:
        gc_tuning.collect_only_the_young()
        self.background.start()
        self.follower.show_notices()
        self.spawn(self.follower.warm_up())

    def clear_selection(self) -> None:
        """A text box calls this as it is made or mounted, which for the first screen is before there is a screen."""
        with suppress(ScreenStackError):
            super().clear_selection()

    def on_unmount(self) -> None:
        self.background.stop(wait=2 if self.is_headless else 0)
        for thread in (self.read, self.write, self.survey, self.chore):
            thread.close()

    def action_finish(self) -> None:
        if any(isinstance(screen, dialogs.Dialog) and screen.has_unsaved_text for screen in self.screen_stack):
            self.tell("Save what you typed first, or discard it with Esc.", "warning")
        else:
            self.exit(self.basket.text)

    def action_cancel(self) -> None:
        self.exit(return_code=CANCELLED)

    def redraw_bars(self) -> None:
        for screen in self.screen_stack:
            screen.query(Bar).refresh()

    # The store

    async def change(self, job: Callable[[Library], T], doing: str = "working") -> T:
        """Run a change, then bring the screen up to date."""
        try:
            with self.working(doing):
                return await self.write(job)
        finally:
            await self.follower.store_changed()

    @contextmanager
    def working(self, doing: str) -> Iterator[None]:
        """If this takes long enough to notice, the top bar says so."""
        started = time.monotonic()

        def show() -> None:
            self.pulse.working, self.pulse.waited = doing, time.monotonic() - started
            self.redraw_bars()

        timer = self.set_interval(_PROGRESS_TICK, show)
        try:
            yield
        finally:
            timer.stop()
            self.pulse.working = ""
            self.redraw_bars()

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
