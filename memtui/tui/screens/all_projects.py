"""One search of every project. Nothing is changed from here: memories are read and loaded."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from memtui.engine import Hit, InvalidInput, Library, SearchOptions, SearchResults
from memtui.engine.base.formatting import counted
from memtui.engine.projects import AllProjects
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind
from memtui.tui.rendering import result_rows
from memtui.tui.rendering.result_rows import ResultRow, RowState
from memtui.tui.rendering.text import joined, line, spread
from memtui.tui.screens.actions.handover import HandoverActions
from memtui.tui.screens.actions.reading import ReadingActions
from memtui.tui.screens.base import BaseScreen
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.browser import TWO_PANES
from memtui.tui.widgets.lines import LineView
from memtui.tui.widgets.memory_pane import MemoryPane
from memtui.tui.widgets.query_box import QueryBox
from memtui.tui.widgets.rows import RowList

T = TypeVar("T")

# Nothing watches the other projects' files, so they are checked this often.
_REFRESH_SECONDS = 3
# While someone types or holds a key, the preview would only delay the list.
_PREVIEW_DELAY = 0.08
_LAST_PAGE = 10**9


class AllProjectsScreen(BaseScreen):
    AUTO_FOCUS = "Input"
    SPANS_PROJECTS = True
    ACTION_GROUPS = (HandoverActions, ReadingActions)
    BINDINGS = [
        *bind(*HandoverActions.IN_ANY_PROJECT, *ReadingActions.IN_ANY_PROJECT),
        *bind("up", "down", "first", "last", "next_page", "previous_page", "scroll_detail_down", "scroll_detail_up"),
        *bind("open", "switch_focus", "view", "weaker"),
        *(Binding(str(digit), f"row({digit or 10})", priority=True) for digit in range(10)),
    ]
    HELP = (
        "The memories of every project, in one ranking. Queries are as in Search. What you load goes into the one "
        "basket. To change another project's memory, switch to that project."
    )

    def __init__(self, query: str) -> None:
        super().__init__()
        self.box, self.pane = QueryBox(query), MemoryPane()
        self.rows: RowList[ResultRow] = RowList(self._draw, id="results")
        self.rows.add_class("pane")
        self.results: SearchResults | None = None
        self._projects: AllProjects | None = None
        self._names: dict[Path | None, str] = {}
        self._weaker = False
        self._searching = asyncio.Lock()

    @property
    def view(self) -> LineView:
        return self.pane.view

    @property
    def hit(self) -> Hit | None:
        return self.rows.selected.hit if self.rows.selected else None

    def body(self) -> ComposeResult:
        yield self.box
        yield Horizontal(self.rows, self.pane, id="columns")

    def hints(self) -> list[Hint]:
        leave = [self.hint("all_projects", "this project"), self.hint("projects", "switch")]
        if self.is_typing:
            return [Hint("↑↓", "move", ""), self.hint("open", "list"), self.hint("load"), *leave]
        pages = self.hint("next_page", pair="previous_page")
        return [*map(self.hint, ("view", "load", "extract")), *leave, self.hint("query"), pages, self.hint("quit")]

    def on_unmount(self) -> None:
        if self.app.is_running:
            self.app.spawn(self.app.write(lambda _library: self._projects.close() if self._projects else None))

    def on_resize(self) -> None:
        self.pane.display = self.size.width >= TWO_PANES
        if self.results and self.results.limit != self.app.page_rows:
            self.spawn(self._search(), "resize")

    def on_input_changed(self) -> None:
        if self.results:
            self.spawn(self._settle(), "search")

    def on_row_list_moved(self) -> None:
        self.spawn(self._preview(), "preview")

    def on_row_list_chosen(self) -> None:
        self.action_view()

    async def arrive(self) -> None:
        self.set_focus(self.box.input)
        self.rows.show([], 0, line("Opening the projects…", self.palette.muted))
        try:
            with self.app.working("opening"):
                await self._settle()
        finally:
            if self.results is None and self.app.screen is self:  # the user has stopped it
                await self.close()
        self.spawn(self._keep_up(), "refresh")

    async def reload(self) -> None:
        self.rows.redraw()

    async def selected(self) -> Hit | None:
        await self._settle()
        return self.hit

    async def go_to_row(self, number: int, *, alone: bool = False) -> None:
        await self._settle()
        if not 0 < number <= len(self.rows.items):
            raise InvalidInput(f"There is no row {number} on this page.")
        self.rows.move_to(number - 1)

    def learning_query(self) -> str:
        repairs = self.results.repairs if self.results else {}
        return " ".join(repairs[word][0] if word in repairs else word for word in self.box.input.value.split())

    # Searching

    async def _ask(self, job: Callable[[AllProjects], T]) -> T:
        """On the thread for changes, since it may have to index, and the previews must not wait for that."""

        def run(_library: Library) -> T:
            self._projects = self._projects or AllProjects(self.app.root, on_indexing=self._say_indexing)
            return job(self._projects)

        return await self.app.write(run)

    def _say_indexing(self, name: str) -> None:
        if self.results is None:
            self.app.store_status.working = f"indexing {name}"

    async def _settle(self) -> None:
        """Make sure that the results answer what has been typed."""
        async with self._searching:
            while self.results is None or self.results.query != self.box.input.value:
                await self._answer(1, 0)

    async def _search(self, page: int | None = None, index: int | None = None) -> None:
        """By default the page stays, and the cursor stays on its memory."""
        await self._settle()
        async with self._searching:
            await self._answer(page or (self.results.page if self.results else 1), index)

    async def _answer(self, page: int, index: int | None) -> None:
        query, mode = self.box.input.value, self.app.session.mode
        options = SearchOptions(mode=None if mode == "anchor" else mode, page=page, limit=self.app.page_rows)
        options.good_only, options.good_first, options.wait_for_model = not self._weaker, True, False

        def ask(projects: AllProjects) -> tuple[SearchResults, list[str], dict[Path | None, str]]:
            try:
                results = projects.search(query, options)
                if results.page > results.pages:
                    results = projects.search(query, options, page=results.pages)
            except InvalidInput as error:
                results = SearchResults(query=query, mode="keyword", profile="", problems=[str(error)])
            for hit in results.hits:
                if hit.memory.project == projects.root:
                    hit.memory.project = None
            skipped = [f"{projects.names[each.root]} ({each.state})" for each in projects.skipped]
            names = {None if root == projects.root else root: projects.names[root] for root in projects.roots}
            return results, skipped, names

        results, skipped, self._names = await self._ask(ask)
        self._show(results, skipped, self._place_in(results) if index is None else index)

    async def _keep_up(self) -> None:
        changed = await self._load_model()
        while True:
            if changed:
                await self._search()
            await asyncio.sleep(_REFRESH_SECONDS)
            changed = await self._ask(AllProjects.refresh)

    async def _load_model(self) -> bool:
        """Beside the searches, which go by keyword until then."""
        projects = await self._ask(lambda projects: projects if projects.waits_for_model else None)
        return projects is not None and await asyncio.to_thread(projects.load_model)

    # Showing

    def _place_in(self, results: SearchResults) -> int:
        places = [hit.memory.location for hit in results.hits]
        wanted = self.hit.memory.location if self.hit else ""
        return places.index(wanted) if wanted in places else self.rows.index

    def _show(self, results: SearchResults, skipped: list[str], index: int) -> None:
        self.results, palette = results, self.palette
        rows = [ResultRow(hit, number) for number, hit in enumerate(results.hits, 1)]
        nothing = "Nothing matches in any project." if self._names else "There is no project to search yet."
        self.rows.show(rows, index + len(rows) if index < 0 else index, line(nothing, palette.muted))
        page = f"page {results.page:,}/{results.pages:,}" * (results.pages > 1)
        self.rows.border_title = joined(f"{results.total:,} in {counted(len(self._names), 'project')}", page)
        weaker = f"hide {results.rest:,} weaker" if self._weaker else f"+{results.rest:,} weaker"
        offer = Text.assemble(line(self.key("weaker"), palette.primary), " ", weaker) if results.rest else None
        self.rows.border_subtitle = joined(offer, results.mode * results.ranked)
        passed_over = line(f"Skipped {', '.join(skipped)}", palette.warning) if skipped else None
        self.box.remark(joined(result_rows.remarks(results, palette), passed_over, separator="  "))
        self.on_row_list_moved()

    async def _preview(self) -> None:
        await asyncio.sleep(_PREVIEW_DELAY)
        if self.pane.display:
            await self.pane.show_hit(self.hit)

    def _draw(self, row: ResultRow, width: int) -> list[Text]:
        memory = row.hit.memory
        name = line(self._names.get(memory.project, ""), self.palette.primary)
        longest = max(len(self._names.get(each.hit.memory.project, "")) for each in self.rows.items)
        name.truncate(min(longest, width // 4), overflow="ellipsis", pad=True)
        state = RowState(False, self.app.basket.holds(memory), False, False)
        (rest,) = result_rows.dense_row(row, state, width - name.cell_len - 1, self.palette, datetime.now().year)
        return [spread(rest, name, width)]

    # Moving

    def action_up(self) -> None:
        self._step(-1)

    def action_down(self) -> None:
        self._step(1)

    @blocking_action
    async def _step(self, direction: int) -> None:
        await self._settle()
        if 0 <= self.rows.index + direction < len(self.rows.items):
            self.rows.move_to(self.rows.index + direction)
        else:
            await self._turn(direction, index=-1 if direction < 0 else 0)

    async def _turn(self, pages: int, index: int = 0) -> None:
        await self._settle()
        if self.results and 1 <= self.results.page + pages <= self.results.pages:
            await self._search(self.results.page + pages, index)

    @blocking_action
    async def action_next_page(self, _number: str = "", /) -> None:
        await self._turn(1)

    @blocking_action
    async def action_previous_page(self) -> None:
        await self._turn(-1)

    @blocking_action
    async def action_first(self) -> None:
        await self._search(1, 0)

    @blocking_action
    async def action_last(self) -> None:
        await self._search(_LAST_PAGE, -1)

    @blocking_action
    async def action_weaker(self) -> None:
        self._weaker = not self._weaker
        await self._search()

    def action_switch_focus(self) -> None:
        self.set_focus(self.rows if self.is_typing else self.box.input)

    def action_query(self) -> None:
        self.set_focus(self.box.input)

    def action_open(self) -> None:
        if self.is_typing:
            self.set_focus(self.rows)
        else:
            self.action_view()

    def action_back(self) -> None:
        if self.is_typing:
            self.set_focus(self.rows)
        else:
            self.action_all_projects()
