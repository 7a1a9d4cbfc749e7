"""The query, its results and the preview, kept in step with each other and with the session."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from memtui.engine import Completion, Hit, InvalidInput, Library, SearchOptions, SearchResults, Session
from memtui.engine.base.formatting import time_ago
from memtui.tui.core.basket import read_entries
from memtui.tui.core.keys import key_names
from memtui.tui.rendering import result_rows
from memtui.tui.rendering.result_rows import ResultRow, RowMarks
from memtui.tui.rendering.text import joined, line
from memtui.tui.widgets.memory_pane import MemoryPane
from memtui.tui.widgets.query_box import QueryBox
from memtui.tui.widgets.rows import RowList
from memtui.tui.widgets.themed import Themed

# Enough for a pasted burst to run one search. A search that is still waiting is dropped for the next.
_DEBOUNCE = 0.002
# The preview waits for a pause while someone types or holds a key: drawing it would delay the list.
_PAUSE = 0.2
# So that the offer to resume fits on one line of 80 columns.
_OFFERED_QUERY = 34


class Browser(Vertical, Themed):
    def __init__(self) -> None:
        super().__init__()
        self.box = QueryBox(self.app.session.query)
        self.rows: RowList[ResultRow] = RowList(self._draw, 3, id="results")
        self.pane = MemoryPane()
        self.explanation = Static(id="explanation", classes="pane")
        self.explanation.display = False
        self.results: SearchResults | None = None
        #: The user chose the selected row, so it stays selected when the results change under it.
        self.pinned = False
        self._searches = self._followed = 0
        self._answered = asyncio.Event()
        self._answered.set()
        self._previewed_at = 0.0
        self._offer = Text()

    @property
    def session(self) -> Session:
        return self.app.session

    @property
    def clustered(self) -> bool:
        return self.session.selected_folder is not None

    def compose(self) -> ComposeResult:
        self.rows.add_class("pane")
        self.explanation.border_title = "Score"
        yield self.box
        yield Horizontal(Vertical(self.rows, self.explanation, id="left"), self.pane, id="columns")

    def on_resize(self) -> None:
        self.call_after_refresh(self._follow_selection)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value != self.session.query:
            self.app.spawn(self._search_soon(), "search", owner=self)

    def on_row_list_moved(self) -> None:
        """Also called ahead of the message, by whatever must not act on an older selection."""
        if self.rows.index != self._followed:
            self.pinned = True
            self._follow_selection()
            self.app.save_session()

    async def selected(self) -> Hit | None:
        await self.settle()
        return self.rows.selected.hit if self.rows.selected else None

    def learning_query(self) -> str:
        """With typos corrected: nobody will type the same one again."""
        repairs = self.results.repairs if self.results else {}
        return " ".join(repairs[word][0] if word in repairs else word for word in self.session.query.split())

    async def reload(self) -> None:
        await self._answered.wait()  # overtaking a search in flight would undo the page turn that it is for
        self.on_row_list_moved()
        await self.search(keep_selection=self.pinned)

    async def refresh_selected(self) -> None:
        if self.rows.selected:
            hit = self.rows.selected.hit
            found = await self.app.read(lambda library: library.memories([hit.memory.id]))
            hit.memory = found[0] if found else hit.memory
        self.show_rows()

    async def go_to_row(self, number: int, *, alone: bool = False) -> None:
        await self.settle()
        index = next((index for index, row in enumerate(self.rows.items) if row.number == number), None)
        if index is None:
            raise InvalidInput(f"There is no row {number} on this page.")
        self.rows.move_to(index)
        if alone:
            self.session.marked = []
        self.show_rows(keep_selection=False)

    async def settle(self) -> None:
        """Make sure that the results answer what has been typed."""
        while self.results is None or self.results.query != self.box.input.value:
            await self.search()

    async def resume(self, session: Session) -> None:
        app, view = self.app, session.view
        session.basket = list(dict.fromkeys([*session.basket, *app.basket.entries]))  # nothing loaded is dropped
        app.session = session
        if view == "clusters" and session.selected_folder is None:
            session.selected_folder = ""
        self.box.input.set_text(session.query)
        await app.write(Library.refresh)  # the selection and the basket are about to be checked against the files
        app.basket.excerpts = await app.read(lambda library: read_entries(library, session.basket))
        wanted, lost = session.selected, len(session.basket) - len(app.basket.excerpts)
        self.pinned = True
        await self.search(keep_selection=True)
        self.box.offer([])
        self.screen.set_focus(self.rows)
        if lost:
            app.toast(f"{lost} of the basket's entries no longer exist.", "warning")
        app.basket_changed()
        if view == "preview" and wanted and (found := await app.read(lambda library: library.memories([wanted]))):
            hit = await self.selected()
            await app.open_reader(hit if hit and hit.memory.id == wanted else Hit(found[0]), self.learning_query())

    async def search(self, *, keep_selection: bool = False, index: int = 0) -> None:
        """Run the query as it stands. A new query starts from the top."""
        session, query = self.session, self.box.input.value
        if query != session.query:
            session.query, session.page, session.selected, self.pinned = query, 1, None, False
            keep_selection = False
        options = SearchOptions(mode=session.mode, profile=session.profile, page=session.page, wait_for_model=False)
        options.focus = session.selected if keep_selection else None
        options.cluster, options.explain = self.clustered, bool(self.explanation.display)
        cursor = self.box.input.cursor_position if self.box.input is self.screen.focused else 0
        self._searches += 1
        number, row_before = self._searches, self.rows.index
        self._answered.clear()
        try:
            results, count, completions = await self.app.read(partial(_answer, query, options, cursor))
        finally:
            if number == self._searches:
                self._answered.set()
        if number != self._searches:
            return
        if keep_selection or self.rows.index != row_before:  # the user may have moved meanwhile
            self.on_row_list_moved()
            keep_selection, index = True, self.rows.index
        if not self.results or self.results.query != query:
            self.box.offer(completions if self.box.input is self.screen.focused else [])
        self.results, session.page = results, results.page
        self.app.store_status.memories, self.app.store_status.mode = count, results.mode
        self.show_rows(keep_selection=keep_selection, index=index)
        self.app.save_session()

    def show_rows(self, *, keep_selection: bool = True, index: int | None = None) -> None:
        results, session = self.results, self.session
        assert results is not None
        rows = result_rows.rows_of(results, session.unfolded)
        index = self.rows.index if index is None else index
        if keep_selection:
            index = self._find_selection(rows, index)
        self.rows.row_height = 3 if results.clusters is None else 1
        self.rows.show(rows, index % len(rows) if rows and index < 0 else index, self._when_empty())
        self.rows.border_title = result_rows.totals(results, len(session.marked))
        self.rows.border_subtitle = result_rows.footnote(results)
        self.box.remark(result_rows.remarks(results, self.palette) if results.query else self._offer)
        self.set_class(not rows, "-empty")
        self._follow_selection()
        self.app.refresh_bars()

    async def start(self) -> None:
        self.screen.set_focus(self.box.input)
        await self.search()
        live, now = await self.app.read(lambda library: (library.sessions.live(), library.now()))
        if others := [session for session in live if session.id != self.session.id]:
            latest, more = others[0], f"{len(others) - 1} more" * (len(others) > 1)
            key = line(key_names("sessions", self.app.keymap)[0] + " ", self.palette.primary)
            query = line(latest.query)
            query.truncate(_OFFERED_QUERY, overflow="ellipsis")
            offer = joined(f"resume “{query.plain}”", time_ago(now - latest.updated), more, style=self.palette.muted)
            self._offer = Text.assemble(key, offer)
            self.show_rows()

    async def _search_soon(self) -> None:
        await asyncio.sleep(_DEBOUNCE)
        if self.results is None or self.results.query != self.box.input.value:
            await self.search()

    def _find_selection(self, rows: list[ResultRow], otherwise: int) -> int:
        session = self.session
        memories = (
            n for n, row in enumerate(rows) if row.kind in ("hit", "member") and row.hit.memory.id == session.selected
        )
        folders = (n for n, row in enumerate(rows) if row.cluster and row.cluster.folder == session.selected_folder)
        return next(memories, next(folders, otherwise))

    def _follow_selection(self) -> None:
        row, session, self._followed = self.rows.selected, self.session, self.rows.index
        if row:
            session.selected = row.hit.memory.id if row.kind in ("hit", "member") or session.view == "preview" else None
            session.selected_folder = row.cluster.folder if row.cluster else session.selected_folder
        if self.explanation.display:
            self.explanation.update(result_rows.explanation(row and row.hit, self.palette))
        if self.pane.display:
            self.app.spawn(self._preview_soon(row and row.hit), "preview", owner=self)

    async def _preview_soon(self, hit: Hit | None) -> None:
        now = time.monotonic()
        in_a_hurry, self._previewed_at = now - self._previewed_at < _PAUSE, now
        if in_a_hurry and self.pane.memory:
            await asyncio.sleep(_PAUSE)
        await self.app.next_frame()  # the list comes first
        await self.pane.show_hit(hit)

    def _when_empty(self) -> Text:
        if self.app.store_status.memories:
            return line("Nothing matches. Try fewer words, or take a filter away.", self.palette.muted)
        if not self.app.store_status.indexed:
            return line("Reading the files…", self.palette.muted)
        save, sources = (key_names(name, self.app.keymap)[0] for name in ("save", "go_sources"))
        return result_rows.empty_project(self.app.root, self.palette, save, sources)

    def _draw(self, row: ResultRow, width: int) -> list[Text]:
        memory = row.hit.memory
        marks = RowMarks(
            memory.id in self.session.marked, self.app.basket.holds(memory.id), memory.folder in self.session.unfolded
        )
        return result_rows.draw_row(row, marks, width, self.palette)


def _answer(
    query: str, options: SearchOptions, cursor: int, library: Library
) -> tuple[SearchResults, int, list[Completion]]:
    try:
        results = library.search(query, options)
    except InvalidInput as error:
        results = SearchResults(query=query, mode="keyword", profile="", problems=[str(error)])
    if results.page > results.pages:
        results = library.search(query, replace(options, page=results.pages))
    return results, library.count(), library.complete(query, cursor)
