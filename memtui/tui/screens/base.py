"""What every screen can do: help, the palette, typed commands, undo, saving, and moving between
screens.
"""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Input

from memtui import engine
from memtui.engine import Hit, InvalidInput, LaterWork, Library, Memory, NotFound, did_you_mean
from memtui.tui import dialogs
from memtui.tui.core.base_app import TALL, WIDE, BaseApp, StoreChange
from memtui.tui.core.engine_thread import Stopped
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import ACTIONS, EVERYWHERE, TABS, bind, key_names
from memtui.tui.core.typed_commands import parse_command
from memtui.tui.rendering.text import BOLD, block, line, lines
from memtui.tui.rendering.themes import Palette, remember_theme
from memtui.tui.widgets.bars import Hint, KeyBar, TabBar
from memtui.tui.widgets.lines import LineView

_NOT_IN_PALETTE = ("up", "down", "open", "switch_focus", "palette")


class BaseScreen(Screen[None]):
    BINDINGS = bind(*EVERYWHERE)
    ACTION_GROUPS: tuple[type["ActionGroup"], ...] = ()
    #: The paragraph above the keys in the help.
    HELP = ""
    #: Whether the bar of keys can spare the room.
    SHOWS_BASKET = True

    app: BaseApp

    def __init__(self) -> None:
        # Textual would add these after the first layout, and then style and lay out everything
        # again.
        width, height = self.app.size
        super().__init__(
            classes=(
                f"{'-wide' if width >= WIDE else '-narrow'} "
                f"{'-tall' if height >= TALL else '-short'}"
            )
        )

    @property
    def palette(self) -> Palette:
        return self.app.palette

    @property
    def is_typing(self) -> bool:
        return isinstance(self.focused, Input)

    @property
    def view(self) -> LineView:
        """The text that scrolls.

        The arrows and paging keys move it too, unless the screen has a list.
        """
        raise NotImplementedError

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def hints(self) -> list[Hint]:
        raise NotImplementedError

    async def reload(self) -> None:
        """Show the store as it is now, keeping the user's place."""

    async def vectors_arrived(self) -> None:
        """Called when the model or more vectors are there. Most screens need do nothing."""

    async def arrive(self) -> None:
        """Reload when the user comes to this screen, since the store may have changed."""
        try:
            await self.reload()
        except Stopped:
            BaseScreen.action_back(self)  # there is nothing here to show
            raise

    async def uncovered(self) -> None:
        """Reload when the screen on top of this one has closed."""
        await self.reload()

    async def close(self) -> None:
        await self.app.pop_screen()

    async def go_to_row(self, number: int, *, alone: bool = False) -> None:
        """Move to a numbered row.

        `alone` drops the marks, so that the next action takes only it.
        """
        raise InvalidInput("This screen has no numbered rows.")

    async def selected(self) -> Hit | None:
        """The memory under the cursor, once any search in flight has answered."""
        return None

    async def marked_memories(self) -> list[Memory]:
        """The memories with a mark, or else those of the group that the cursor is on."""
        return []

    async def current(self, *, anywhere: bool = False) -> Hit:
        """The selected memory.

        One of another project, whose id means nothing here, needs `anywhere`.
        """
        hit = await self.selected()
        if hit is None:
            raise NotFound("No memory is selected.")
        if hit.memory.project and not anywhere:
            raise InvalidInput(
                f"This memory is in {hit.memory.project.name}. "
                f"Switch there with {self.key('projects')}."
            )
        return hit

    async def targets(self, *, anywhere: bool = False) -> list[Memory]:
        """The marked memories, or else the one under the cursor."""
        marked = await self.marked_memories()
        self.app.acting_on_marks = bool(marked and self.app.session.marked)
        return marked or [(await self.current(anywhere=anywhere)).memory]

    def line_of(self, hit: Hit) -> int:
        """The line of the selected memory that the user is at, counted from 0."""
        return hit.snippet.line

    def chosen_folder(self) -> str:
        """The folder that `targets` are taken from, if they are."""
        return ""

    def learning_query(self) -> str:
        """The search that a load from here should teach."""
        return ""

    async def after_load(self) -> None:
        await self.reload()

    def compose(self) -> ComposeResult:
        yield TabBar()
        yield from self.body()
        yield KeyBar(lambda: [*self.hints(), self.hint("help")], with_basket=self.SHOWS_BASKET)

    def on_mount(self) -> None:
        self.app.store_signal.subscribe(self, self._store_changed, immediate=True)

    def on_unmount(self) -> None:
        self.app.store_signal.unsubscribe(self)

    def _store_changed(self, change: StoreChange) -> None:
        if self in self.app.screen_stack:
            change.reloads.append(self.vectors_arrived if change.vectors_only else self.reload)

    def on_descendant_focus(self) -> None:
        self.app.refresh_bars()

    def spawn(self, work: Coroutine[Any, Any, object], group: str) -> None:
        """Work that ends with this screen, and that only this screen's later work supersedes."""
        self.app.spawn(work, group, owner=self)

    def key(self, action: str) -> str:
        """The key to mention for an action. In a text box, a letter would only be typed."""
        names = key_names(action, self.app.keymap)
        return next((name for name in names if not self.is_typing or len(name) > 1), names[0])

    def hint(self, action: str, label: str = "", *, pair: str = "") -> Hint:
        key = f"{self.key(action)}/{self.key(pair)}" if pair else self.key(action)
        return Hint(key, label or ACTIONS[action].label, f"perform({action!r})")

    def available_actions(self) -> list[str]:
        bound = {
            binding.id
            for screen in type(self).__mro__
            for binding in vars(screen).get("BINDINGS", ())
            if isinstance(binding, Binding)
        }
        return [name for name in ACTIONS if name in bound]

    async def undo(self, choose: Callable[[Library], "engine.Operation"]) -> None:
        target = await self.app.write(choose)

        async def take_back(*, force: bool) -> "engine.Operation":
            return await self.app.change(
                lambda library: library.history.undo(target.id, force=force),
                "undoing",
                stoppable=True,
            )

        try:
            done = await take_back(force=False)
        except LaterWork as error:
            question = f"{error}\n\nGo ahead? The later work is then kept in History."
            if not await self.app.ask(dialogs.Confirm("Later work", question, "Overwrite")):
                return
            done = await take_back(force=True)
        self.app.toast(done.summary)

    async def purge(self, memory_id: int, title: str) -> None:
        warning = (
            f"This erases “{title}” from the files, the history and every checkpoint. "
            "It cannot be undone."
        )
        if (
            await self.app.ask(dialogs.Prompt("Purge", f"{warning}\n\nType purge to go ahead."))
            != "purge"
        ):
            self.app.toast("Nothing was purged.")
            return
        purged = await self.app.change(lambda library: library.purge(memory_id), "purging")
        places = "".join(f"\nIt may remain in {place}." for place in purged.remaining)
        self.app.toast(f"Purged memory {memory_id}.{places}", "warning")

    @blocking_action
    async def action_undo(self) -> None:
        await self.undo(lambda library: library.history.latest_undoable())

    @blocking_action
    async def action_redo(self) -> None:
        await self.undo(lambda library: library.history.latest_undo())

    @blocking_action
    async def action_query(self) -> None:
        await self.app.show_tab("search")
        self.app.screen.set_focus(self.app.screen.query_one(Input))

    @blocking_action
    async def action_back(self) -> None:
        if len(self.app.screen_stack) == 1:
            await self.app.show_tab("search")
            return
        await self.close()
        if isinstance(below := self.app.screen, BaseScreen):
            await below.uncovered()

    @blocking_action
    async def action_view(self) -> None:
        await self.app.open_reader(await self.current(anywhere=True), self.learning_query())

    @blocking_action
    async def action_row(self, number: int) -> None:
        await self.go_to_row(number)

    def action_up(self) -> None:
        self.view.scroll_lines(-1)

    def action_down(self) -> None:
        self.view.scroll_lines(1)

    def action_next_page(self, _number: str = "", /) -> None:
        self.view.scroll_pages(1)

    def action_previous_page(self) -> None:
        self.view.scroll_pages(-1)

    def action_scroll_detail_down(self) -> None:
        self.view.scroll_pages(0.5)

    def action_scroll_detail_up(self) -> None:
        self.view.scroll_pages(-0.5)

    @blocking_action
    async def action_quit(self) -> None:
        await self.app.run_action("finish")

    def action_next_tab(self) -> None:
        self.app.go_to(TABS[(TABS.index(self.app.current_tab) + 1) % len(TABS)])

    def action_previous_tab(self) -> None:
        self.app.go_to(TABS[TABS.index(self.app.current_tab) - 1])

    @blocking_action
    async def action_save(self) -> None:
        from memtui.tui.dialogs.memory_actions import save_new_memory

        await save_new_memory(self.app)

    @blocking_action
    async def action_basket(self) -> None:
        await self.app.ask(dialogs.BasketDialog())
        await self.reload()

    @blocking_action
    async def action_projects(self) -> None:
        hit = await self.selected()
        await self.app.switch_project(hit.memory.project if hit else None)

    @blocking_action
    async def action_all_projects(self) -> None:
        await self.app.toggle_all_projects()

    @blocking_action
    async def action_agent_view(self, prompt: str = "") -> None:
        from memtui.tui.dialogs.agent_view import AgentView

        await self.app.ask(AgentView(prompt or self.prompt_to_try()))

    def prompt_to_try(self) -> str:
        """The prompt that the agent's view opens on."""
        return self.app.session.query

    @blocking_action
    async def action_theme(self, name: str = "") -> None:
        app, before = self.app, self.palette.name
        if name and name not in app.themes:
            raise InvalidInput(f"There is no theme {name!r}.{did_you_mean(name, app.themes)}")
        choices = [dialogs.Choice(theme, theme) for theme in app.themes]
        chosen = name or await app.ask(
            dialogs.Picker("Theme", choices, current=before, preview=app.use_theme)
        )
        app.use_theme(chosen or before)
        await self.reload()
        if chosen:
            await asyncio.to_thread(remember_theme, chosen, app.settings.theme)

    @blocking_action
    async def action_palette(self) -> None:
        names = (name for name in self.available_actions() if name not in _NOT_IN_PALETTE)
        choices = [
            dialogs.Choice(name, ACTIONS[name].description, key_names(name, self.app.keymap)[0])
            for name in names
        ]
        moves = list(ACTIONS)[: list(ACTIONS).index("filter")]
        choices.sort(key=lambda choice: choice.value in moves)  # they come last
        if name := await self.app.ask(dialogs.Picker("Commands", choices)):
            self.action_perform(name)

    @blocking_action
    async def action_command(self) -> None:
        if typed := await self.app.ask(dialogs.CommandLine()):
            command = parse_command(typed)
            if command.action not in self.available_actions():
                raise InvalidInput(f"{ACTIONS[command.action].description}: not on this screen.")
            if command.row is not None:
                await self.go_to_row(command.row, alone=command.action != "mark")
            self.action_perform(command.action, *command.arguments)

    @blocking_action
    async def action_help(self) -> None:
        own = [name for name in self.available_actions() if name not in EVERYWHERE]
        parts = [
            block(self.HELP),
            *self._key_table("Here", own),
            *self._key_table("Everywhere", EVERYWHERE),
        ]
        parts += [
            self._key_row("^c", "Quit without printing the basket"),
            self._key_row("^z", "Suspend"),
        ]
        await self.app.ask(dialogs.Reading("Help", lines(*parts)))

    def action_perform(self, name: str, *arguments: str) -> None:
        self.app.acting_on_marks = False
        if name.startswith("go_"):
            self.app.go_to(name.removeprefix("go_"))
        else:
            owner = next(
                (group(self) for group in self.ACTION_GROUPS if name in group.names()), self
            )
            getattr(owner, f"action_{name}")(*arguments)

    def _key_table(self, title: str, names: Sequence[str]) -> list[Text]:
        rows = (
            self._key_row("  ".join(key_names(name, self.app.keymap)), ACTIONS[name].description)
            for name in names
        )
        return [Text(), line(title, BOLD), *rows]

    def _key_row(self, keys: str, description: str) -> Text:
        return Text.assemble(line(f"  {keys:<14}", self.palette.primary), line(description))


class ActionGroup:
    """Actions that several screens share.

    Each method `action_NAME` answers the keys of that name.
    """

    def __init__(self, screen: BaseScreen) -> None:
        self.screen, self.app = screen, screen.app

    @classmethod
    def names(cls) -> list[str]:
        return [name.removeprefix("action_") for name in vars(cls) if name.startswith("action_")]
