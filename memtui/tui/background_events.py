"""Keep the screens in step with what happens in the background: files changing, vectors arriving."""

import asyncio
from typing import TYPE_CHECKING

from memtui.engine import Activity, Library
from memtui.tui.core.basket import read_entries
from memtui.tui.screens.base import BaseScreen

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp

_IN_PROGRESS = ("indexing", "download", "summaries", "chunks")
_MOST_NOTICES = 3
# Counting takes the CPU, so it waits for the first results and for the end of a burst of changes.
_COUNT_DELAY = 1.5
# Past this size, the number on the Cleanup tab is only worked out when that screen is opened.
_COUNT_UP_TO = 2000


class Follower:
    def __init__(self, app: "MemtuiApp", notices: list[str]) -> None:
        self.app = app
        self.notices = notices

    def hear(self, activity: Activity) -> None:
        app, pulse, kind = self.app, self.app.pulse, activity.kind
        if kind == "notice":
            self.notices.append(activity.message)
            app.set_timer(0.3, self.show_notices)
            return
        previous = pulse.activity.kind if pulse.activity else ""
        pulse.activity = activity if kind in _IN_PROGRESS else None
        if kind == "indexed" and not pulse.indexed:
            pulse.indexed = True
            app.spawn(self._offer_sources())
        elif kind == "download" and previous != "download":
            app.tell(f"Downloading {app.settings.embedding.model} from Hugging Face. Keyword search already works.")
        elif kind in ("model", "no-model"):
            pulse.no_model = activity.message
            if activity.message:
                app.tell(f"{activity.message} Searching by keyword.", "warning")
        if kind in ("changed", "indexed", "indexing"):
            app.spawn(self.store_changed(), "reload")
        elif kind in ("model", "embedded") or (previous, kind) == ("summaries", "chunks"):
            app.spawn(self._vectors_changed(), "vectors")
        app.redraw_bars()

    def show_notices(self) -> None:
        notices, self.notices = list(dict.fromkeys(self.notices)), []
        if len(notices) > _MOST_NOTICES:
            notices[_MOST_NOTICES:] = [f"And {len(notices) - _MOST_NOTICES} more. Status lists every file warning."]
        if notices:
            self.app.tell("\n".join(notices), "warning")

    async def warm_up(self) -> None:
        """The first search reads a line for each memory, and every vector. The first key should not wait for that."""
        if self.app.pulse.mode not in ("", "anchor"):
            await self.app.read(lambda library: library.search("warm up", limit=1, repair=False, wait_for_model=False))

    async def store_changed(self) -> None:
        self.app.spawn(self._count_outdated(), "outdated")
        await self._take_pulse()
        await self._reread_basket()
        for screen in self._screens():
            await screen.reload()

    async def _reread_basket(self) -> None:
        """What is handed over must be what the files say now."""
        basket = self.app.basket
        if entries := basket.entries:
            excerpts = await self.app.read(lambda library: read_entries(library, entries))
            if basket.entries == entries:
                basket.excerpts = excerpts
                self.app.basket_changed()

    def _screens(self) -> list[BaseScreen]:
        return [screen for screen in reversed(self.app.screen_stack) if isinstance(screen, BaseScreen)]

    async def _take_pulse(self) -> None:
        pulse, wanted = self.app.pulse, self.app.session.mode
        pulse.memories, pulse.mode = await self.app.read(
            lambda library: (library.count(), library.best_mode(wanted, wait_for_model=False))
        )
        self.app.redraw_bars()

    async def _vectors_changed(self) -> None:
        await self._take_pulse()
        for screen in self._screens():
            if screen.FOLLOWS_VECTORS:
                await screen.reload()
        await self.warm_up()

    async def _count_outdated(self) -> None:
        app = self.app
        await asyncio.sleep(_COUNT_DELAY)
        if (app.pulse.memories or 0) <= _COUNT_UP_TO and app.current_mode != "cleanup":
            app.pulse.outdated = await app.chore(lambda library: len(library.cleanup.propose().select()))
            app.redraw_bars()

    async def _offer_sources(self) -> None:
        def unasked(library: Library) -> list[str]:
            from memtui.engine.upkeep import Sources

            return [f"{store.label} ({store.memories})" for store in Sources(library).offer()]

        if stores := await self.app.chore(unasked):
            self.app.tell(
                f"Found outside this project: {', '.join(stores)}. The Sources screen can add them.", "warning"
            )
