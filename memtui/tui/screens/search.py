"""The Search screen: what its keys do."""

from textual.app import ComposeResult
from textual.binding import Binding

from memtui.engine import FILTERS, MODES, PROFILES, Hit, InvalidInput, Memory, NotFound, did_you_mean, filter_text
from memtui.engine.base.formatting import counted, time_ago
from memtui.tui import dialogs
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind
from memtui.tui.screens.actions import MEMORY_ACTIONS, MEMORY_BINDINGS
from memtui.tui.screens.base import BaseScreen
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.browser import Browser
from memtui.tui.widgets.lines import LineView

_MODE_NOTES = ("words and meaning", "words only", "meaning only", "read the files, without the index")
_FIRST_FILTERS = ("folder", "date", "tag", "tier", "type", "sort")


class SearchScreen(BaseScreen):
    AUTO_FOCUS = "Input"
    FOLLOWS_VECTORS = True
    ACTION_GROUPS = MEMORY_ACTIONS
    BINDINGS = [
        *MEMORY_BINDINGS,
        *bind("up", "down", "first", "last", "next_page", "previous_page", "scroll_detail_down", "scroll_detail_up"),
        *bind("open", "switch_focus", "view", "filter", "cluster", "mark", "explain", "ranking", "mode", "sessions"),
        *(Binding(str(digit), f"row({digit or 10})", priority=True) for digit in range(10)),
        Binding("right", "fold(False)"),
        Binding("left", "fold(True)"),
    ]
    HELP = (
        "Type to search; the arrows move through the results meanwhile. Enter goes to the list, where letters are "
        "commands and digits jump to a row.\n\n"
        '  "refresh token"  -cookie     a phrase; without a word\n'
        "  oauth & error handling       every concept must match\n"
        "  folder:auth  tag:jwt         filters; a comma is or, a minus is not\n"
        "  date:7d  date:>2025-12-01    also tier: type: file: sort: and more"
    )

    def __init__(self) -> None:
        super().__init__()
        self.browser = Browser()
        self.box, self.rows, self.pane = self.browser.box, self.browser.rows, self.browser.pane

    @property
    def view(self) -> LineView:
        return self.pane.view

    def body(self) -> ComposeResult:
        yield self.browser

    async def arrive(self) -> None:
        if self.browser.results:
            await self.reload()
        elif self.app.start.session:
            await self.browser.resume(self.app.session)
        else:
            await self.browser.start()

    async def reload(self) -> None:
        await self.browser.reload()

    async def uncovered(self) -> None:
        await self.browser.refresh_selected()

    async def after_load(self) -> None:
        """Not a new search: a load changes the ranking, and the list must not shift under the cursor."""
        self.browser.pinned, self.app.session.marked = True, []
        await self.browser.refresh_selected()

    async def go_to_row(self, number: int, *, alone: bool = False) -> None:
        await self.browser.go_to_row(number, alone=alone)

    async def selected(self) -> Hit | None:
        return await self.browser.selected()

    async def marked_memories(self) -> list[Memory]:
        ids = list(self.app.session.marked)
        return await self.app.read(lambda library: library.memories(ids))

    def learning_query(self) -> str:
        return self.browser.learning_query()

    def hints(self) -> list[Hint]:
        if self.is_typing:
            return [Hint("↑↓", "move", ""), self.hint("open", "list"), *map(self.hint, ("load", "ranking", "palette"))]
        if not self.rows.items:
            return list(map(self.hint, ("query", "save", "back", "quit")))
        if self.browser.clustered:
            return [
                self.hint("open", "drill down"),
                self.hint("mark", "fold"),
                *map(self.hint, ("view", "load", "back")),
            ]
        return [
            *map(self.hint, ("view", "load", "extract", "filter", "cluster")),
            self.hint("next_page", pair="previous_page"),
            *map(self.hint, ("query", "mark", "related", "edit", "delete", "quit")),
        ]

    def on_row_list_chosen(self) -> None:
        self.action_open()

    def on_descendant_blur(self) -> None:
        if not self.is_typing:
            self.box.offer([])

    # Moving

    def action_up(self) -> None:
        self._step(-1)

    def action_down(self) -> None:
        self._step(1)

    @blocking_action
    async def _step(self, direction: int) -> None:
        await self.browser.settle()
        if self.box.menu.display:
            self.box.step(direction)
        elif 0 <= self.rows.index + direction < len(self.rows.items):
            self.rows.move_to(self.rows.index + direction)
        elif not self.browser.clustered:
            await self._turn_to(self.app.session.page + direction, index=-1 if direction < 0 else 0)

    @blocking_action
    async def action_next_page(self, number: str = "") -> None:
        if number and not number.isdecimal():
            raise InvalidInput(f"{number!r} is not a page number.")
        await self._page(1, int(number[:9]) if number else None)

    @blocking_action
    async def action_previous_page(self) -> None:
        await self._page(-1)

    async def _page(self, direction: int, number: int | None = None) -> None:
        await self.browser.settle()
        if self.browser.clustered:
            self.rows.move_to(self.rows.index + direction * self.rows.rows_in_view)
        else:
            await self._turn_to(self.app.session.page + direction if number is None else number)

    async def _turn_to(self, page: int, index: int = 0) -> None:
        if self.browser.results and 1 <= page <= self.browser.results.pages:
            self.app.session.page, self.browser.pinned = page, True
            await self.browser.search(index=index)

    def action_first(self) -> None:
        self.rows.move_to(0)

    def action_last(self) -> None:
        self.rows.move_to(len(self.rows.items) - 1)

    @blocking_action
    async def action_row(self, number: int) -> None:
        await self.go_to_row(number)

    @blocking_action
    async def action_switch_focus(self) -> None:
        await self.browser.settle()
        if not self.box.accept():
            self.set_focus(self.rows if self.is_typing else self.box.input)

    @blocking_action
    async def action_open(self) -> None:
        await self.browser.settle()
        row = self.rows.selected
        if self.is_typing:
            if not (self.box.menu_used and self.box.accept()):
                self.box.offer([])
                self.set_focus(self.rows)
        elif row and row.cluster and row.kind != "member":
            await self._drill_into(row.cluster.folder)
        elif row:
            self.action_view()

    @blocking_action
    async def action_view(self) -> None:
        hit = await self.current()
        self.app.session.selected, self.browser.pinned = hit.memory.id, True
        await self.app.open_reader(hit, self.learning_query())

    @blocking_action
    async def action_back(self) -> None:
        """Leave one thing at a time, innermost first."""
        session = self.app.session
        if self.box.menu.display:
            self.box.offer([])
        elif self.is_typing:
            self.set_focus(self.rows)
        elif session.marked:
            session.marked = []
            self.browser.show_rows()
        elif self.browser.clustered:
            self.action_cluster()
        elif session.trail:
            folder = self.rows.selected.hit.memory.folder if self.rows.selected else ""
            session.query, session.selected, session.selected_folder = session.trail.pop(), None, folder
            session.view = "clusters"
            self.box.input.set_text(session.query)
            await self.browser.search(keep_selection=True)
        else:
            self.set_focus(self.box.input)

    # Narrowing and grouping

    @blocking_action
    async def action_filter(self, typed: str = "") -> None:
        names = [*_FIRST_FILTERS, *(name for name in FILTERS if name not in _FIRST_FILTERS)]
        choices = [dialogs.Choice(f"{name}:", name, f"{name}:{FILTERS[name]}") for name in names]
        picker = dialogs.Picker("Filter", choices, invent=lambda text: dialogs.Choice(text, text, "add to the query"))
        if text := typed or await self.app.ask(picker):
            unfinished = text.endswith(":")
            self.box.input.set_text(f"{self.box.input.value.strip()} {text}".strip())
            self.set_focus(self.box.input if unfinished else self.rows)
            await self.browser.settle()

    @blocking_action
    async def action_cluster(self) -> None:
        hit, session = await self.selected(), self.app.session
        folder = hit.memory.folder if hit else ""
        session.view, session.selected_folder = ("list", None) if self.browser.clustered else ("clusters", folder)
        session.selected, session.unfolded = (
            (None, [folder]) if self.browser.clustered else (hit.memory.id if hit else None, [])
        )
        self.browser.pinned = True
        await self.browser.search(keep_selection=True)

    async def _drill_into(self, folder: str) -> None:
        session = self.app.session
        session.trail.append(session.query)
        session.view, session.selected_folder = "list", None
        name = folder.rpartition("/")[2]
        namesakes = [
            row
            for row in self.rows.items
            if row.kind == "folder" and name.casefold() in row.hit.memory.folder.casefold()
        ]
        narrowed = filter_text("folder", name if len(namesakes) == 1 else f"={folder}")
        self.box.input.set_text(f"{session.query.strip()} {narrowed}".strip())
        await self.browser.search()

    def action_fold(self, folded: bool) -> None:
        row, session = self.rows.selected, self.app.session
        if row and row.cluster and not self.is_typing:
            others = [folder for folder in session.unfolded if folder != row.cluster.folder]
            session.unfolded = others if folded else [*others, row.cluster.folder]
            session.selected_folder, session.selected = (
                row.cluster.folder,
                None if folded or row.kind != "member" else row.hit.memory.id,
            )
            self.browser.show_rows()
            self.app.save_session()

    @blocking_action
    async def action_mark(self) -> None:
        memory, row, session = (await self.current()).memory, self.rows.selected, self.app.session
        if row and row.kind in ("folder", "more"):
            self.action_fold(memory.folder in session.unfolded)
            return
        others = [key for key in session.marked if key != memory.id]
        session.marked = others if memory.id in session.marked else [*others, memory.id]
        self.browser.show_rows(keep_selection=False, index=self.rows.index + 1)
        self.browser.pinned = True
        self.app.save_session()

    # How it searches

    @blocking_action
    async def action_explain(self) -> None:
        self.browser.explanation.display = not self.browser.explanation.display
        await self.browser.search(keep_selection=True)

    @blocking_action
    async def action_ranking(self, name: str = "") -> None:
        if name and name not in PROFILES:
            raise InvalidInput(f"There is no ranking {name!r}.{did_you_mean(name, PROFILES)}")
        current = self.app.session.profile or self.app.settings.ranking.profile
        self.app.session.profile = name or PROFILES[(PROFILES.index(current) + 1) % len(PROFILES)]
        self.app.session.page, self.browser.pinned = 1, False
        await self.browser.search()
        self.app.toast(f"Ranking: {self.app.session.profile}")

    @blocking_action
    async def action_mode(self, name: str = "") -> None:
        if name and name not in MODES:
            raise InvalidInput(f"There is no mode {name!r}.{did_you_mean(name, MODES)}")
        choices = [dialogs.Choice(mode, mode, note) for mode, note in zip(MODES, _MODE_NOTES, strict=True)]
        status = self.app.store_status
        if mode := name or await self.app.ask(dialogs.Picker("Search mode", choices, current=status.mode)):
            self.app.session.mode, self.app.session.page, self.browser.pinned = mode, 1, False
            await self.browser.search()
            if status.mode != mode:
                why = status.no_model or "The vectors are not ready yet."
                self.app.toast(f"{why} Searching in {status.mode} mode until then.", "warning")

    @blocking_action
    async def action_sessions(self) -> None:
        live, now = await self.app.read(lambda library: (library.sessions.live(), library.now()))
        choices = [
            dialogs.Choice(
                s,
                s.query or "(everything)",
                f"{counted(len(s.basket), 'load')} · page {s.page} · {time_ago(now - s.updated)}",
            )
            for s in live
            if s.id != self.app.session.id
        ]
        if not choices:
            raise NotFound(f"There is no other search from the last {self.app.settings.session_minutes:g} minutes.")
        if chosen := await self.app.ask(dialogs.Picker("Resume a search", choices)):
            await self.browser.resume(chosen)
