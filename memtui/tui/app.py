"""The app: its start and end, the delivery of keys, and the way from screen to screen."""

import asyncio
import gc
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from rich.console import RenderableType
from textual import events
from textual.binding import Binding
from textual.screen import Screen

from memtui.engine import Hit, Library, Memory, Settings
from memtui.tui import dialogs
from memtui.tui.background_events import BackgroundEvents
from memtui.tui.core.base_app import TALL, WIDE, ActivityReported, AppStart, BaseApp
from memtui.tui.core.basket import Basket
from memtui.tui.core.input_queue import handled_by
from memtui.tui.core.keys import PLACES
from memtui.tui.core.terminal import end_on_signals
from memtui.tui.screens.base import BaseScreen
from memtui.tui.screens.reader import ReaderScreen
from memtui.tui.screens.search import SearchScreen
from memtui.tui.widgets.safe_input import SafeInput

CANCELLED = 130

# The longest that the terminal stays blank for the sake of a first frame with results.
_BLANK_SECONDS = 0.15
_IMMEDIATE_KEYS = ("ctrl+q", "ctrl+c", "ctrl+z")
_TOAST_GRACE = 0.7
# The command line collects garbage rarely, to start fast. In the app, each such collection would
# hold up a key for about 80 ms, so it goes back to Python's default.
_GC_THRESHOLD = 2000
# A thread gives up the GIL for each row from SQLite and each write to the terminal. While another
# is busy, it waits this long to get it back. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005


def _screen_for(tab: str) -> Screen[None]:
    """Make a tab's screen. It is imported here, so that the app starts with one screen's code."""
    module = import_module(f"memtui.tui.screens.{tab}")
    screen: Screen[None] = getattr(module, f"{tab.title()}Screen")()
    return screen


class MemtuiApp(BaseApp):
    """The app for one project. Its result is the text of the basket."""

    TITLE = "memtui"
    CSS_PATH = "app.tcss"
    MODES = {tab: partial(_screen_for, tab) for tab in PLACES if tab != "timeline"}
    ENABLE_COMMAND_PALETTE = False  # ours lists the same actions as the help, with their keys
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]
    BINDINGS = [
        Binding("ctrl+q", "finish", priority=True),
        Binding("ctrl+c", "cancel", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
    ]

    def __init__(
        self,
        root: Path,
        settings: Settings,
        start: AppStart,
        open_library: Callable[[], Library] | None = None,
    ) -> None:
        opener = open_library or partial(
            Library.open, root, refresh=False, actor="app", settings=settings
        )
        super().__init__(root, settings, start, opener)
        self.background_events = BackgroundEvents(self)
        #: The project that the user has left for, and how it is to start.
        self.switched_to: tuple[Path, AppStart] | None = None
        self._has_named_layout = False

    async def on_mount(self) -> None:
        self.animation_level = "none"
        self.set_keymap(self.keymap)
        self.app_resume_signal.subscribe(self, lambda _app: self.screen.refresh(layout=True))
        await self.switch_mode(self.start.screen)
        if not self.is_headless:
            loop = asyncio.get_running_loop()
            end_on_signals(
                lambda code: loop.call_soon_threadsafe(partial(self.exit, return_code=code))
            )
        self.run_blocking(self._fill_first_screen())
        self.store_signal.subscribe(self, self.background_events.count_waiting, immediate=True)
        self.run_worker(self.input_queue.serve(self._deliver), group="input")
        if self.start.screen == "search" and not self.start.session:
            # Nothing is drawn until this method ends. A frame without results would only delay the
            # one with them.
            await self.input_queue.wait_until_free(_BLANK_SECONDS)

    async def _fill_first_screen(self) -> None:
        try:
            assert isinstance(self.screen, BaseScreen)
            await self.screen.arrive()
            if items := self.start.basket:
                self.basket = await self.read(
                    lambda library: Basket.read(library, items, self.start.condensed)
                )
                self.basket_changed()
                await self.screen.reload()
        finally:
            self.call_after_refresh(self._after_first_frame)
        if self.start.in_switcher:
            await self.switch_project()

    def _after_first_frame(self) -> None:
        self.background_events.show_notices()
        self.spawn(self._start_background())

    async def _start_background(self) -> None:
        """Warm up, then start the watcher. Side by side, they would mostly wait for the GIL."""
        try:
            await self.background_events.warm_up()
        finally:
            gc.freeze()  # or each full collection would hold up a key to look through the modules
            gc.set_threshold(_GC_THRESHOLD)
            sys.setswitchinterval(_SWITCH_SECONDS)
            self.background.start()

    def on_unmount(self) -> None:
        gc.unfreeze()  # the app of another project may follow
        self.background.stop(wait=2 if self.is_headless else 0)
        for thread in (self.read, self.write, self.report_thread, self.idle_thread):
            thread.close()
        if self.audit_brake:
            self.audit_brake.pulled = True
        self.audit_thread.close(wait=True)  # or its client would go on alone

    def exit(
        self, result: str | None = None, return_code: int = 0, message: RenderableType | None = None
    ) -> None:
        self.input_queue.close()  # keys typed ahead are for the next app, if any
        super().exit(result, return_code, message)

    def action_finish(self) -> None:
        if any(
            isinstance(screen, dialogs.Dialog) and screen.has_unsaved_text
            for screen in self.screen_stack
        ):
            self.toast("Save what you typed first, or discard it with Esc.", "warning")
        else:
            self.exit(self.basket.text)

    def action_cancel(self) -> None:
        self.exit(return_code=CANCELLED)

    def on_activity_reported(self, event: ActivityReported) -> None:
        self.background_events.handle(event.activity)

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if typed and getattr(event, "key", "") not in _IMMEDIATE_KEYS:
            self.input_queue.put(event)
        else:
            await super().on_event(event)

    def on_key(self, event: events.Key) -> None:
        """Say once why a letter of another alphabet, which nothing has taken, does nothing."""
        letter = event.character or ""
        if letter.isalpha() and not letter.isascii() and not self._has_named_layout:
            self._has_named_layout = True
            self.toast(
                f"“{letter}” is no command. Switch the keyboard to a Latin layout.", "warning"
            )

    async def _deliver(self, event: events.Event) -> None:
        # A toast gets out of the way of the next key.
        if time.monotonic() - self._toasted_at > _TOAST_GRACE:
            self._toasted_at = math.inf
            self.clear_notifications()
        target = self.focused
        await super().on_event(event)
        await handled_by(target, event)

    # Moving between screens

    async def show_tab(self, tab: str) -> None:
        if tab == "timeline":
            await self.show_tab("search")
            await self.screen.run_action("group('month')")
            return
        while isinstance(self.screen, BaseScreen) and len(self.screen_stack) > 1:
            await self.screen.close()
        if tab != self.current_mode:
            await self.switch_mode(tab)
            self.refresh_bars()
            if isinstance(self.screen, BaseScreen):
                await self.screen.arrive()

    async def open_screen(self, screen: Screen[None]) -> None:
        await self.push_screen(screen)
        if isinstance(screen, BaseScreen):
            await screen.arrive()

    async def open_reader(self, hit: Hit, query: str = "") -> None:
        if self.left_behind and self.left_behind.pop() is not hit:
            self.left_behind.clear()
        await self.open_screen(ReaderScreen(hit, query))

    async def open_outline(self, memory: Memory, line: int) -> None:
        from memtui.tui.screens.outline import OutlineScreen

        await self.open_screen(OutlineScreen(memory, line))

    async def search_for(self, query: str) -> None:
        await self.show_tab("search")
        if self.session.selected_folder:
            self.session.selected_folder = ""
        self.screen.query_one(SafeInput).set_text(query)

    # Moving between projects

    async def switch_project(self, start_on: Path | None = None) -> None:
        """Let the user choose another project.

        The app then ends, and its caller starts another: each project has its own settings, threads
        and history.
        """
        from memtui.tui.dialogs.projects import choose_project

        chosen = await choose_project(self, start_on or self.root)
        if isinstance(chosen, Path) and chosen != self.root:
            # A search that went beyond this project goes along.
            query = self.session.query if self.shows_all_projects or self.start.in_switcher else ""
            start = AppStart(
                query, basket=self.basket.items(self.root), condensed=self.basket.condensed
            )
            self.switched_to = (chosen, start)
            self.exit()
        elif chosen:
            wants_all = isinstance(chosen, str)
            if wants_all != self.shows_all_projects:
                await self.toggle_all_projects()

    async def toggle_all_projects(self) -> None:
        wants_all = not self.shows_all_projects
        await self.show_tab("search")
        assert isinstance(self.screen, SearchScreen)
        await self.screen.search_all_projects(wants_all)
