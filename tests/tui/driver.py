"""Drive the app headlessly, and read its screen as a user would."""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager
from functools import partial, wraps

from textual import events
from textual.keys import _character_to_key

from memtui.engine import Library
from memtui.tui.app import MemtuiApp
from memtui.tui.core.base_app import AppStart
from tests.terminal import PATIENCE


def app_test(test):
    """Lets pytest run a coroutine."""

    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    run.__signature__ = inspect.signature(test)
    return run


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def text(self):
        return "\n".join(
            strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()
        )

    @property
    def messages(self):
        return "\n".join(self.app.told)

    @property
    def selected(self):
        return self.app.screen.rows.selected.hit.memory

    def send(self, *keys):
        """All at once, as fast as a paste or a script."""
        for key in keys:
            self.app.post_message(
                events.Key(_character_to_key(key), key) if len(key) == 1 else events.Key(key, None)
            )

    async def press(self, *keys):
        self.send(*keys)
        await self.settle()

    async def type(self, text, *keys):
        await self.press(*text, *keys)

    async def command(self, text):
        await self.type(":" + text, "enter")

    async def settle(self):
        if self.app._exit:
            return
        arrived = asyncio.Event()
        self.app.call_later(arrived.set)
        await asyncio.wait_for(arrived.wait(), PATIENCE)
        await self.until(lambda: self.app._exit or self.app.input_queue.is_idle)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, (
                f"gave up waiting; told {self.app.told}; the screen shows:\n{self.text}"
            )
            await asyncio.sleep(0.02)

    async def sees_the_first_check_end(self):
        """That reloads every screen, and may change the order of a list."""
        await self.until(lambda: self.app.store_status.checks_ended)
        await self.until(lambda: all(worker.group != "reload" for worker in self.app.workers))

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.text)

    async def is_told(self, text):
        await self.until(lambda: text in self.messages)

    async def walk_to(self, group):
        """Down the tree, from the top."""
        tree = self.app.screen.groups
        await self.press("g", *["down"] * [row.group.key for row in tree.items].index(group))

    async def click_on(self, text, *, times=1):
        await self.sees(text)
        y, row = next((y, row) for y, row in enumerate(self.text.split("\n")) if text in row)
        await self.pilot.click(offset=(row.index(text) + 1, y), times=times)
        await self.settle()


class RecordingApp(MemtuiApp):
    CSS_PATH = inspect.getfile(MemtuiApp).replace(".py", ".tcss")

    def __init__(self, *args):
        self.told = []
        super().__init__(*args)

    def notify(self, message, **options):
        self.told.append(message)
        super().notify(message, **options)


@asynccontextmanager
async def running(
    project, *, size=(140, 40), hybrid=False, toasts=False, expect_bugs=False, page_size=0, **start
):
    # As `App.run` does from Python 3.12 on, and `run_test` does not.
    asyncio.get_running_loop().set_task_factory(getattr(asyncio, "eager_task_factory", None))
    with Library.open(project.root, clock=project.clock) as library:
        settings, notices = library.settings, library.store.take_notices()
    settings.search.hybrid = hybrid
    if page_size:
        settings.search.page_size, settings.given = page_size, {"search.page_size"}
    opener = partial(
        Library.open,
        project.root,
        refresh=False,
        actor="app",
        settings=settings,
        clock=project.clock,
    )
    app = RecordingApp(project.root, settings, AppStart(notices=notices, **start), opener)
    async with app.run_test(size=size, notifications=toasts) as pilot:
        user = User(app, pilot)
        await user.until(lambda: app.store_status.indexed)
        await user.settle()
        yield user
    assert expect_bugs or "a bug" not in user.messages, (
        project.root / ".memtui/app.log"
    ).read_text()
