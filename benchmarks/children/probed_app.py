"""The app as the command starts it, with stopwatches inside: ROOT REPORT real|random.

F20, which is no key of the app, previews the largest file.
"""

# ruff: noqa: E402

import asyncio
import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from memtui.tui.core.terminal import configure_textual

configure_textual()  # the command does this before it imports Textual

from textual.events import Key

from memtui.cli.main import run
from memtui.engine import Hit, Library, library
from memtui.tui.app import MemtuiApp
from memtui.tui.core.input_queue import InputQueue
from memtui.tui.widgets import document_view
from memtui.tui.widgets.browser import Browser
from memtui.tui.widgets.rows import RowList

TICK = 0.005

root, report, vectors = sys.argv[1:]
#: When each was taken, and its milliseconds.
samples: dict[str, list[tuple[float, float]]] = {
    name: [] for name in ("key", "stall", "preview", "action", "findings")
}
began: dict[str, float] = {}
apps: list[Any] = []


def record(name: str, since: float) -> None:
    samples[name].append((time.monotonic(), (time.monotonic() - since) * 1000))


def after(owner: type, method: str) -> Callable[[Callable[..., None]], None]:
    original = getattr(owner, method)

    def install(hook: Callable[..., None]) -> None:
        def wrapper(self: object, *args: object, **kwargs: object) -> None:
            original(self, *args, **kwargs)
            hook(self, *args)

        setattr(owner, method, wrapper)

    return install


def stop_when_drawn(name: str) -> None:
    if name in began:
        apps[0].screen.call_after_refresh(record, name, began.pop(name))


@after(MemtuiApp, "_after_first_frame")
def watch_the_loop(app: MemtuiApp) -> None:
    async def watch() -> None:
        while True:
            due = time.monotonic() + TICK
            await asyncio.sleep(TICK)
            record("stall", due)
            if app.input_queue.is_idle:
                stop_when_drawn("action")

    apps.append(app)
    app.run_worker(watch(), group="probe")


@after(InputQueue, "put")
def note_key(_queue: InputQueue, event: Key) -> None:
    began.setdefault("action", time.monotonic())
    if event.key == "f20":
        apps[0].spawn(show_largest(apps[0]))
    elif event.is_printable:
        began.setdefault("key", time.monotonic())


@after(Browser, "show_rows")
def note_results(browser: Browser, *_index: object) -> None:
    if browser.results and browser.results.query == browser.box.input.value:
        stop_when_drawn("key")


@after(document_view.DocumentView, "_go_to_target")
def note_preview(_view: object) -> None:
    stop_when_drawn("preview")


@after(RowList, "show")
def note_findings(rows: RowList[Any], *_items: object) -> None:
    if apps and apps[0].current_mode == "cleanup" and rows.is_attached:
        rows.call_after_refresh(record, "findings", time.monotonic())


@after(MemtuiApp, "action_finish")
def write_report(_app: MemtuiApp) -> None:
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    Path(report).write_text(json.dumps({"samples": samples, "megabytes": megabytes}))


def largest(library: Library) -> Hit:
    rank_fields = library.catalog.rank_fields()
    longest = library.memories(sorted(rank_fields, key=lambda key: rank_fields[key].chunks)[-20:])
    return Hit(max(longest, key=lambda memory: (library.root / memory.path).stat().st_size))


async def show_largest(app: Any) -> None:
    hit = await app.read(largest)
    await app.screen.pane.show_hit(None)
    document_view._renderer.cache_clear()
    began["preview"] = time.monotonic()
    await app.screen.pane.show_hit(hit)


def random_embedder(_settings: object) -> object:
    from benchmarks.synthetic import RandomEmbedder

    return RandomEmbedder()


if vectors == "random":
    library.FastEmbedder = random_embedder
sys.argv[1:] = ["--root", root]
run()
