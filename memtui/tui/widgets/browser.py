"""The query, the tree, the results and the preview, kept in step with each other and with the
session.
"""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget
from textual.widgets import Static

from memtui.engine import Completion, Hit, Library, SearchResults, Session, upkeep
from memtui.engine.browsing import complete_filter
from memtui.tui.core.scopes import EveryProject, OpenProject, ProjectsSearched, Scope
from memtui.tui.core.search_request import SearchRequest
from memtui.tui.rendering import result_rows
from memtui.tui.rendering.text import joined, line
from memtui.tui.widgets.group_tree import GroupTree
from memtui.tui.widgets.memory_pane import MemoryPane
from memtui.tui.widgets.query_box import QueryBox
from memtui.tui.widgets.result_list import ResultList
from memtui.tui.widgets.rows import RowList
from memtui.tui.widgets.themed import Themed

T = TypeVar("T")

#: The columns from which there is room beside the list for the preview or the tree, and for both.
TWO_PANES, THREE_PANES = 76, 130

# Enough for a burst of keys to run one search. A search that is still waiting is dropped for the
# next.
_DEBOUNCE = 0.002
# The tree and the preview wait for a pause while someone types or holds a key: drawing them would
# delay the list.
_PAUSE = 0.2
_NAMED_MARKS = 4
# With fewer folders than this, the tree gives its room to the list and the preview.
_FOLDERS_FOR_TREE = 8
# Nothing watches the other projects' files, so they are looked at this often.
_REFRESH_SECONDS = 3


class _Answer(NamedTuple):
    results: SearchResults
    memories: int
    completions: list[Completion]
    #: The titles of the first marked memories that are not on this page.
    marked_titles: list[str]
    now: float
    #: None unless all projects were searched.
    projects: ProjectsSearched | None


class Browser(Vertical, Themed):
    def __init__(self) -> None:
        super().__init__()
        self.box = QueryBox(self.app.session.query)
        self.groups = GroupTree()
        self.rows = ResultList()
        self.pane = MemoryPane(with_id=False)
        self.explanation = Static(id="explanation", classes="pane")
        self.explanation.display = False
        self.explanation.border_title = "Score"
        #: The cursor stays on its memory when the results change under it. Until the user acts, it
        #: stays on top.
        self.pinned = False
        self.wants_preview = True
        #: What stands under an empty query.
        self.offer = Text()
        #: Opened, used and closed on the thread for changes.
        self._every_project: EveryProject | None = None
        self._answer: _Answer | None = None
        self._answered_request: SearchRequest | None = None
        self._answered = asyncio.Event()
        self._answered.set()
        #: How many searches have started. Only the latest one's answer is taken.
        self._searches = 0
        #: The row that the session and the side panes last followed.
        self._followed = 0
        self._has_snippets = False
        self._has_tree = False
        self._has_many_folders = False
        self._topics = Text()
        self._followed_at = 0.0
        self.show_panes()

    @property
    def session(self) -> Session:
        return self.app.session

    @property
    def request(self) -> SearchRequest:
        return SearchRequest.of(self.session, self.box.input.value)

    @property
    def results(self) -> SearchResults | None:
        return self.rows.results

    def compose(self) -> ComposeResult:
        yield self.box
        yield Horizontal(self.groups, self.rows, self.pane, id="columns")
        yield self.explanation

    def show_panes(self) -> None:
        """Show the panes that fit.

        Where only one fits beside the list, the tree and the preview take turns.
        """
        session, width = self.session, self.app.size.width
        has_memories = self.app.store_status.memories != 0 or session.all_projects
        previews = self.wants_preview and has_memories and width >= TWO_PANES
        if session.selected_folder is None or not has_memories:
            self.groups.display = False
        elif session.view == "clusters":
            self.groups.display = True
        elif width >= THREE_PANES:
            self.groups.display = self._has_many_folders or bool(session.selected_folder)
        else:
            self.groups.display = width >= TWO_PANES and not previews
        self.pane.display = previews and (width >= THREE_PANES or not self.groups.display)

    def on_resize(self) -> None:
        if self.results and self.results.limit != self.rows.page_size:
            self.app.spawn(self.reload(), "resize", owner=self)
        self.show_panes()
        self._follow_selection()

    def on_input_changed(self) -> None:
        if self._searches:  # the first is for the screen to start
            self.workers.cancel_group(self, "panes")  # their reading would hold up the search
            self.app.spawn(self._search_soon(), "search", owner=self)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """Enter a pane that was clicked.

        Keys go through `enter`, since the next key must find the panes in place.
        """
        if event.widget in (self.groups, self.rows) and event.widget is self.screen.focused:
            self.enter(event.widget)

    def enter(self, pane: Widget) -> None:
        """Move the focus to the tree or the list."""
        view = "clusters" if pane is self.groups else "list"
        if self.session.view not in (view, "preview"):
            self.session.view = view
            self.show_panes()
            self._follow_selection()
            self.app.save_session()
        self.box.offer([])
        self.box.remember()
        self.screen.set_focus(pane)

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.rows is self.groups:
            self.follow_tree()
        else:
            self.follow_cursor()

    def follow_cursor(self) -> None:
        """Take note of a move.

        Whatever must not act on an older selection calls this ahead of the message.
        """
        if self.rows.index != self._followed:
            self.pinned = True
            self.app.left_behind.clear()
            self.box.remember()
            self._follow_selection()
            self.app.save_session()

    def follow_tree(self) -> None:
        group = self.groups.chosen
        if group and self.session.selected_folder not in (None, group.key):
            self.session.selected_folder = group.key
            self.app.spawn(self._search_soon(), "search", owner=self)

    async def selected(self) -> Hit | None:
        """The hit under the cursor, with the place of its match.

        From then on the cursor follows that memory.
        """
        await self.settle()
        await self._read_snippets()
        self.pinned = True
        self.box.remember()
        return self.rows.hit

    def learning_query(self) -> str:
        """The query with its typos corrected, since nobody will type the same one again."""
        repairs = self.results.repairs if self.results else {}
        return " ".join(
            repairs[word][0] if word in repairs else word for word in self.session.query.split()
        )

    async def ask(self, request: SearchRequest, job: Callable[[Library, Scope], T]) -> T:
        """Run a job with the open project's library and the scope of a request."""
        if not request.all_projects:
            return await self.app.read(lambda library: job(library, OpenProject(library)))
        # Other projects may have to be indexed first, and the previews must not wait for that.
        return await self.app.write(lambda library: job(library, self._all_projects()))

    def _all_projects(self) -> EveryProject:
        def say_indexing(name: str) -> None:
            if self._every_project is None:
                self.app.store_status.working = f"indexing {name}"

        if self._every_project is None:
            self._every_project = EveryProject(self.app.root, say_indexing)
        return self._every_project

    def follow_scope(self) -> None:
        """Keep up with the other projects while they are searched, and close them afterwards."""
        if self.session.all_projects:
            self.app.spawn(self._follow_projects(), "projects", owner=self)
        else:
            self.app.spawn(self.app.write(self._close_projects), "projects", owner=self)

    def _close_projects(self, _library: Library) -> None:
        if self._every_project:
            self._every_project.all.close()
            self._every_project = None

    async def _follow_projects(self) -> None:
        projects = await self.app.write(lambda _library: self._all_projects().all)
        waits = await self.app.write(lambda _library: projects.waits_for_model)
        if waits and await asyncio.to_thread(projects.load_model):
            await self.rank_again()
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            if self.screen.is_active and await self.app.write(lambda _library: projects.refresh()):
                await self.reload()

    async def reload(self) -> None:
        """Search again.

        Once the files are read, the cursor stays on a result that the user has seen.
        """
        await self._wait_for_answer()
        self.follow_cursor()
        has_seen = self.app.store_status.indexed and bool(self.results and self.results.ranked)
        await self.search(keep_selection=self.pinned or has_seen)
        self._has_tree = False

    async def rank_again(self) -> None:
        """Rank with the vectors that have arrived, unless the user has begun to work in
        the list.
        """
        await self._wait_for_answer()
        self.follow_cursor()
        if self.screen.focused is self.box.input and not self.pinned:
            await self.search(keep_selection=True, only_if_kept=True)

    async def _wait_for_answer(self) -> None:
        """Wait for a search in flight. Overtaking it would undo the page turn that it is for."""
        while not self._answered.is_set():
            await self._answered.wait()

    async def refresh_selected(self) -> None:
        """Read the selected memory again.

        A new search would shift the list, since a load changes the ranking.
        """
        if hit := self.rows.hit:
            found = await self.app.read(
                lambda library: library.memories([hit.memory.id]), hit.memory.project
            )
            hit.memory = found[0] if found else hit.memory
        self.show_rows()

    async def settle(self) -> None:
        """Make sure that the results answer what has been typed and chosen."""
        while self._answered_request != self.request:
            await self.search()

    async def settle_tree(self, *, afresh: bool = False) -> None:
        await self.settle()
        if self.groups.display and (afresh or not self._has_tree):
            searches, request = self._searches, self.request
            root = await self.ask(request, lambda _library, scope: request.tree(scope))
            self._has_tree = searches == self._searches
            self.groups.show_groups(root)

    async def search(
        self,
        *,
        keep_selection: bool = False,
        index: int = 0,
        keep_place: bool = False,
        only_if_kept: bool = False,
    ) -> None:
        """Run the query as it stands.

        A new query, or another group, starts from the top, unless `keep_place`. With
        `only_if_kept`, results that lack the selected memory are dropped, since the next key may be
        meant for it.
        """
        session, request = self.session, self.request
        before = self._answered_request
        is_new = request.query != session.query or (before and before.group != request.group)
        if is_new and not keep_place:
            session.query = request.query
            session.page = 1
            session.selected = None
            self.pinned = False
            keep_selection = False
        explain, cursor = bool(self.explanation.display), self.box.cursor
        page, marked = session.page, list(session.marked)
        focus = session.selected if keep_selection else None
        options = {
            "limit": self.rows.page_size,
            "focus": focus,
            "explain": explain,
            "snippets": session.roomy,
        }

        def answer_it(library: Library, scope: Scope) -> _Answer:
            results = request.page(scope, page, **options)
            shown = _own_ids(results)
            elsewhere = library.memories(
                [key for key in marked[: len(shown) + _NAMED_MARKS] if key not in shown]
            )
            titles = [memory.title for memory in elsewhere[:_NAMED_MARKS]]
            completions = complete_filter(library, request.query, cursor)
            return _Answer(
                results,
                library.index.count(),
                completions,
                titles,
                library.store.clock(),
                scope.projects(),
            )

        self._searches += 1
        number, row_before = self._searches, self.rows.index
        self._answered.clear()
        try:
            answer = await self.ask(request, answer_it)
        finally:
            if number == self._searches:
                self._answered.set()
        if number != self._searches:
            return
        if keep_selection or self.rows.index != row_before:  # the user may have moved meanwhile
            self.follow_cursor()
            keys = [hit.key for hit in answer.results.hits]
            if session.selected in keys:
                index = keys.index(session.selected)
            elif only_if_kept and self.rows.hit and request == before:
                return
            else:
                index = self.rows.index
        self._take(request, answer, index)

    def _take(self, request: SearchRequest, answer: _Answer, index: int) -> None:
        before, results = self._answered_request, answer.results
        if before is None or before.query != request.query:
            self.box.offer(answer.completions if self.box.cursor else [])
        moved_in_tree = self.groups.chosen is not None and self.groups.chosen.key == request.group
        if not (before and moved_in_tree and before._replace(group=request.group) == request):
            self._has_tree = False
        if before != request:
            self._topics = Text()
        self._answer, self._answered_request = answer, request
        self.session.page = results.page
        self._has_many_folders |= results.folders >= _FOLDERS_FOR_TREE
        self._has_snippets = self.session.roomy
        self.app.store_status.memories = answer.memories
        self.app.store_status.mode = results.mode
        self.show_rows(index)
        self.call_after_refresh(self.app.save_session)

    def show_rows(self, index: int | None = None) -> None:
        if answer := self._answer:
            self.rows.show_results(
                answer.results,
                self.rows.index if index is None else index,
                answer.now,
                answer.projects,
            )
            self._show_remarks(answer)
            self.show_panes()
            self._follow_selection()
            self.app.refresh_bars()

    def _show_remarks(self, answer: _Answer) -> None:
        results = answer.results
        elsewhere = len(set(self.session.marked) - _own_ids(results))
        marks = result_rows.marked_elsewhere(answer.marked_titles, elsewhere, self.palette)
        # A second line would shift the list.
        marks.truncate(self.box.remarks.size.width or TWO_PANES, overflow="ellipsis")
        skipped = None
        if answer.projects and answer.projects.skipped:
            skipped = line(f"Skipped {', '.join(answer.projects.skipped)}", self.palette.warning)
        remarks = joined(
            result_rows.remarks(results, self.palette), skipped, self._topics, marks, separator="  "
        )
        self.box.remark(remarks or (Text() if results.query else self.offer))

    async def _search_soon(self) -> None:
        if self.app.input_queue.has_more:
            await asyncio.sleep(_DEBOUNCE)
        if self._answered_request != self.request:
            await self.search()
        else:
            self._follow_selection()

    def _follow_selection(self) -> None:
        self._followed = self.rows.index
        if hit := self.rows.hit:
            self.session.selected = hit.key
        if self.explanation.display:
            self.explanation.update(result_rows.explanation(hit, self.palette))
        if self.results:
            self.app.spawn(self._fill_side_panes(), "panes", owner=self)

    async def _fill_side_panes(self) -> None:
        now = time.monotonic()
        in_a_hurry = now - self._followed_at < _PAUSE
        self._followed_at = now
        if in_a_hurry and self.pane.memory:
            await asyncio.sleep(_PAUSE)
        await self.app.next_frame()  # the list comes first
        if self._answered_request != self.request:
            return
        await self.settle_tree()
        if self.pane.display:
            await self._read_snippets()
            await self.pane.show_hit(self.rows.hit)
        await self._show_topics()

    async def _read_snippets(self) -> None:
        """Fetch the snippets, for the preview.

        One-line rows do without, which halves a search's time.
        """
        results, request = self.results, self._answered_request
        if results and request and results.ranked and not self._has_snippets:
            keys = {hit.key for hit in results.hits}
            snippets = await self.ask(
                request, lambda _library, scope: request.snippets(scope, keys)
            )
            for hit in results.hits:
                hit.snippet = snippets.get(hit.key, hit.snippet)
            self._has_snippets |= results is self.results

    async def _show_topics(self) -> None:
        """For a chosen day, say where an agent's session turned to another topic."""
        request = self.request
        is_a_day = request.grouping == "month" and "/" in request.group and not request.all_projects
        if is_a_day and self._answer and not self._topics:
            query = f"date:{request.group}"
            days = await self.app.report_thread(
                lambda library: upkeep.timeline(library, query=query)
            )
            turns = (
                f"{turn.date:%H:%M} {', '.join(turn.keywords)}"
                for day in days
                for turn in day.boundaries[::-1]
            )
            if topics := joined(*turns, style=self.palette.muted):
                self._topics = Text.assemble(line("┄ new topic: ", self.palette.warning), topics)
                self._show_remarks(self._answer)


def _own_ids(results: SearchResults) -> set[int]:
    return {hit.memory.id for hit in results.hits if not hit.memory.project}
