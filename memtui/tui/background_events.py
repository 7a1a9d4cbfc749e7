"""Keep the screens in step with what happens in the background: files changing,
vectors arriving.
"""

import asyncio
import math
import time

from memtui import engine
from memtui.engine import Activity
from memtui.engine.base.formatting import first_few
from memtui.tui.core.base_app import BaseApp, StoreChange
from memtui.tui.core.keys import key_names

_IN_PROGRESS = ("indexing", "download", "summaries", "chunks")
_MOST_NOTICES = 3
# Counting takes the CPU, so it waits for the first results and for the end of a burst of changes.
_COUNT_DELAY = 1.5
# Past this size, the number on the Cleanup tab is only worked out when that screen is opened.
_COUNT_UP_TO = 2000
# While files are indexed, the screen is left alone for this many times as long as it took to
# reload.
_REST_PER_RELOAD = 5


class BackgroundEvents:
    def __init__(self, app: BaseApp) -> None:
        self.app = app
        self._next_partial_reload = 0.0

    def handle(self, activity: Activity) -> None:
        app, kind = self.app, activity.kind
        status = app.store_status
        if kind == "notice":
            app.notices.append(activity.message)
            app.set_timer(0.3, self.show_notices)
            status.checking = None
            return
        if kind in ("checking", "checked", "confirmed"):
            status.checking = activity if activity.done < activity.total else None
            if kind != "checking":
                status.checks_ended += 1
            if kind == "checked" or (kind == "confirmed" and app.current_mode == "cleanup"):
                app.spawn(app.store_changed(), "reload")
            app.refresh_bars()
            return
        previous = status.activity.kind if status.activity else ""
        status.activity = activity if kind in _IN_PROGRESS else None
        if kind == "indexed" and not status.indexed:
            status.indexed = True
            if not app.start.in_switcher:
                app.spawn(self._offer_sources())
        elif kind == "download" and previous != "download":
            app.toast(
                f"Downloading {app.settings.embedding.model} from Hugging Face. "
                "Keyword search already works."
            )
        elif kind in ("model", "no-model"):
            status.no_model = activity.message
            if activity.message:
                app.toast(f"{activity.message} Searching by keyword.", "warning")
        if kind in ("changed", "indexed"):
            self._next_partial_reload = 0
            app.spawn(app.store_changed(), "reload")
        elif kind == "indexing" and time.monotonic() >= self._next_partial_reload:
            self._next_partial_reload = math.inf
            app.spawn(self._show_partial_index(), "reload")
        elif kind in ("model", "embedded") or (previous, kind) == ("summaries", "chunks"):
            app.spawn(self._vectors_changed(), "vectors")
        app.refresh_bars()

    def show_notices(self) -> None:
        notices = list(dict.fromkeys(self.app.notices))
        self.app.notices = []
        if len(notices) > _MOST_NOTICES:
            notices[_MOST_NOTICES:] = [
                f"And {len(notices) - _MOST_NOTICES} more. Status lists every file warning."
            ]
        if notices:
            self.app.toast("\n".join(notices), "warning")

    async def warm_up(self) -> None:
        """Run a first search, which reads every vector, so that no key has to wait for that."""
        if self.app.store_status.mode not in ("", "anchor"):
            await self.app.read(
                lambda library: library.search(
                    "warm up", limit=1, repair=False, wait_for_model=False
                )
            )

    def count_waiting(self, change: StoreChange) -> None:
        """Work out the numbers on the tabs."""
        if not change.vectors_only:
            self.app.spawn(self._count_changes(), "changes")
            self.app.spawn(self._count_outdated(), "outdated")
            self.app.spawn(self._look_for_unloaded(), "unloaded")

    async def _show_partial_index(self) -> None:
        """Reload, then rest.

        Reloading at every step would slow the index and starve the preview.
        """
        started = time.monotonic()
        try:
            await self.app.store_changed()
        finally:
            now = time.monotonic()
            self._next_partial_reload = now + max(1, _REST_PER_RELOAD * (now - started))

    async def _vectors_changed(self) -> None:
        await self.app.store_changed(vectors_only=True)
        await self.warm_up()

    async def _count_changes(self) -> None:
        app = self.app
        await asyncio.sleep(_COUNT_DELAY / 2)
        if app.current_mode != "history":  # which counts as it lists
            app.store_status.changes = await app.idle_thread(
                lambda library: library.changes.count()
            )
            app.refresh_bars()

    async def _count_outdated(self) -> None:
        app = self.app
        await asyncio.sleep(_COUNT_DELAY)
        if (app.store_status.memories or 0) <= _COUNT_UP_TO and app.current_mode != "cleanup":
            app.store_status.outdated = await app.idle_thread(self._count_findings)
            app.refresh_bars()

    def _count_findings(self, library: engine.Library) -> int:
        status = self.app.store_status
        if status.lacks_findings(library):
            return status.outdated  # too few would be counted, and the check's end counts again
        return self.app.proposals.current(library).count()

    async def _look_for_unloaded(self) -> None:
        await asyncio.sleep(_COUNT_DELAY / 2)
        found = await self.app.idle_thread(lambda library: engine.has_unloaded(library.catalog))
        self.app.store_status.has_unloaded = found
        self.app.refresh_bars()

    async def _offer_sources(self) -> None:
        """Open Sources in a project without notes, if there is something to take.

        Else name what there is.
        """
        from memtui.engine.upkeep import Sources

        app = self.app
        suggested = await app.idle_thread(lambda library: Sources(library).suggestions())
        unasked = await app.idle_thread(lambda library: Sources(library).offer())
        has_nothing = not await app.read(lambda library: library.index.count())
        is_untouched = (
            app.current_mode == "search" and len(app.screen_stack) == 1 and not app.session.updated
        )
        if suggested and (has_nothing or unasked) and is_untouched:
            app.go_to("sources")
            return
        names = [f"{store.label} ({store.memories})" for store in unasked]
        names += [f"{store.path} ({store.memories})" for store in suggested if not store.outside]
        if names:
            key = key_names("go_sources", app.keymap)[0]
            app.toast(
                f"Press {key} for Sources, which can add {first_few(names, _MOST_NOTICES)}.",
                "warning",
            )
