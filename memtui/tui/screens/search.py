"""The Search screen: moving through the tree and the results, and marking them."""

from textual.app import ComposeResult
from textual.binding import Binding

from memtui.engine import Filter, Hit, InvalidInput, Library, Memory, did_you_mean
from memtui.engine.base.memory import LOADED_BY_AGENTS
from memtui.engine.browsing import GROUPINGS
from memtui.tui import dialogs
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import MOVES, bind
from memtui.tui.core.scopes import Scope
from memtui.tui.rendering.result_rows import LEGEND
from memtui.tui.screens.actions import MEMORY_ACTIONS, MEMORY_BINDINGS
from memtui.tui.screens.actions.search_options import SearchOptionActions
from memtui.tui.screens.actions.sessions import SessionActions
from memtui.tui.screens.base import BaseScreen
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.browser import THREE_PANES, Browser
from memtui.tui.widgets.lines import LineView

_FARTHEST = 10**9


class SearchScreen(BaseScreen):
    AUTO_FOCUS = "Input"
    ACTION_GROUPS = (*MEMORY_ACTIONS, SearchOptionActions, SessionActions)
    BINDINGS = [
        *MEMORY_BINDINGS,
        *bind(*MOVES),
        *bind("open", "switch_focus", "view", "cluster", "group", "mark", "mark_all"),
        *bind(*SearchOptionActions.names(), *SessionActions.names()),
        *(Binding(str(digit), f"row({digit or 10})", priority=True) for digit in range(10)),
        Binding("right", "inwards", priority=True),
        Binding("left", "outwards", priority=True),
    ]
    HELP = (
        "Type to search; the arrows move through the results meanwhile. Enter goes to the list, where letters are "
        "commands and digits jump to a row. ← goes to the tree, where an action takes the whole group.\n\n"
        '  "refresh token"  -cookie     a phrase; without a word\n'
        "  oauth & error handling       every concept must match\n"
        "  folder:auth  tag:jwt         filters; a comma is or, a minus is not\n"
        "  date:7d  is:drifted          also tier: type: cites: links: sort:\n\n" + LEGEND
    )

    def __init__(self) -> None:
        super().__init__()
        app = self.app
        if not app.start.session and app.size.width >= THREE_PANES:
            app.session.selected_folder = app.untouched_session.selected_folder = ""
        self.browser = Browser()
        self.box = self.browser.box
        self.groups = self.browser.groups
        self.rows = self.browser.rows
        self.pane = self.browser.pane
        self._was_here = False

    @property
    def view(self) -> LineView:
        return self.pane.view

    @property
    def in_tree(self) -> bool:
        return self.focused is self.groups

    def body(self) -> ComposeResult:
        yield self.browser

    def hints(self) -> list[Hint]:
        if self.is_typing:
            return self._typing_hints()
        if self.in_tree:
            return [
                self.hint("open", "list"),
                self.hint("mark", "fold"),
                *self._hints("group", "mark_all", "load", "tier", "tags", "delete", "back"),
            ]
        if not self.rows.items:
            return self._hints("query", "save", "back", "quit")
        if self.app.session.marked:
            return [
                self.hint("mark"),
                self.hint("mark_all", "all/none"),
                self.hint("back", "unmark"),
                *self._hints("load", "tier", "tags", "delete", "edit", "quit"),
            ]
        reading = self._hints("view", "load", "extract", "cluster")
        if self.app.session.all_projects:
            return [*reading, *self._project_hints(), *self._hints("query", "quit")]
        return [
            *reading,
            *self._hints("links", "filter", "query", "outline", "mark"),
            self.hint("next_page", pair="previous_page"),
            *self._hints("rows", "related", "edit", "delete", "all_projects", "quit"),
        ]

    def _typing_hints(self) -> list[Hint]:
        moving = [Hint("↑↓", "move", ""), self.hint("open", "list")]
        if self.app.session.all_projects:
            return [*moving, self.hint("load"), *self._project_hints()]
        if self.box.input.value:
            return moving + self._hints("load", "context", "palette", "all_projects")
        return moving + self._hints("group", "earlier_query", "palette", "all_projects")

    def _project_hints(self) -> list[Hint]:
        """The ways out of a search of all projects."""
        return [self.hint("all_projects", "this project"), self.hint("projects", "switch")]

    def _hints(self, *actions: str) -> list[Hint]:
        return [self.hint(action) for action in actions]

    async def arrive(self) -> None:
        if self._was_here:
            await self.reload()
            return
        self._was_here = True
        if self.app.start.session:
            await SessionActions(self).resume(self.app.session)
        else:
            self.set_focus(self.box.input)
            await self.browser.search()
            await SessionActions(self).offer_latest()

    async def reload(self) -> None:
        # A mark on what is gone would be counted and never seen.
        if marked := list(self.app.session.marked):
            gone = await self.app.read(
                lambda library: set(marked) - library.catalog.rank_fields().keys()
            )
            self.app.session.marked = [key for key in self.app.session.marked if key not in gone]
        await self.browser.reload()

    async def vectors_arrived(self) -> None:
        await self.browser.rank_again()

    async def search_all_projects(self, wanted: bool) -> None:
        """Widen the search to all projects, or narrow it to the open one. The query stays."""
        session = self.app.session
        session.all_projects = wanted
        session.page = 1
        session.selected = None
        session.view = "list"
        if session.selected_folder:
            session.selected_folder = ""
        self.browser.pinned = False
        self.set_focus(self.box.input)
        try:
            with self.app.working("opening"):
                await self.browser.search()
        except BaseException:
            session.all_projects = False
            raise
        finally:
            self.browser.follow_scope()
            self.app.refresh_bars()

    async def uncovered(self) -> None:
        await self.browser.refresh_selected()

    async def after_load(self) -> None:
        self.browser.pinned = True
        await self.browser.refresh_selected()

    async def go_to_row(self, number: int, *, alone: bool = False) -> None:
        await self.browser.settle()
        if not 0 < number <= len(self.rows.items):
            raise InvalidInput(f"There is no row {number} on this page.")
        if self.in_tree:
            self.browser.enter(self.rows)
        self.rows.move_to(number - 1)
        self.browser.follow_cursor()
        if alone:
            self.app.session.marked = []
        self.browser.show_rows()

    async def selected(self) -> Hit | None:
        return await self.browser.selected()

    async def marked_memories(self) -> list[Memory]:
        await self.browser.selected()
        session = self.app.session
        ids = list(session.marked)
        if not ids and self.in_tree and session.selected_folder:
            ids = await self._all_results()
            if not ids and session.all_projects:
                raise InvalidInput("An action takes a whole group only in the open project.")
        return await self.app.read(lambda library: library.memories(ids))

    def chosen_folder(self) -> str:
        session = self.app.session
        if not self.in_tree or session.grouping != "folder":
            return ""
        if session.marked or session.all_projects:
            return ""
        return session.selected_folder or ""

    def line_of(self, hit: Hit) -> int:
        is_shown = self.pane.display and self.pane.memory == hit.memory
        return self.pane.scrolled_to if is_shown else 0

    def learning_query(self) -> str:
        return self.browser.learning_query()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave ← and → to the text cursor while the query is typed."""
        return not (self.is_typing and action in ("inwards", "outwards"))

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
        if self.in_tree:
            self._step_in_tree(direction)
            return
        await self.browser.settle()
        at_start = self.is_typing and direction < 0 and not self.browser.pinned
        if self.box.menu.display:
            self.box.step(direction)
        elif at_start and (self.box.is_recalling or not self.box.input.value):
            await SessionActions(self).recall(1)
        elif 0 <= self.rows.index + direction < len(self.rows.items):
            self.rows.move_to(self.rows.index + direction)
            self.browser.follow_cursor()
        else:
            await self._turn_to(self.app.session.page + direction, index=-1 if direction < 0 else 0)

    def _step_in_tree(self, rows: int) -> None:
        self.groups.move_to(self.groups.index + rows)
        self.browser.follow_tree()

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
        if self.in_tree and number is None:
            self._step_in_tree(direction * self.groups.rows_in_view)
        else:
            await self._turn_to(self.app.session.page + direction if number is None else number)

    async def _turn_to(self, page: int, index: int = 0) -> None:
        if self.browser.results and 1 <= page <= self.browser.results.pages:
            self.app.session.page = page
            self.browser.pinned = True
            await self.browser.search(index=index)

    @blocking_action
    async def action_first(self) -> None:
        await self.browser.settle()
        if self.in_tree:
            self._step_in_tree(-_FARTHEST)
        else:
            await self._turn_to(1)

    @blocking_action
    async def action_last(self) -> None:
        await self.browser.settle()
        if self.in_tree:
            self._step_in_tree(_FARTHEST)
        elif self.browser.results:
            await self._turn_to(self.browser.results.pages, index=-1)

    @blocking_action
    async def action_switch_focus(self) -> None:
        await self.browser.settle()
        if self.focused is self.rows:
            self.set_focus(self.box.input)
        elif not self.box.accept():
            self.browser.enter(self.rows)

    @blocking_action
    async def action_open(self) -> None:
        await self.browser.settle()
        if self.focused is self.rows:
            if self.rows.items:
                self.action_view()
        elif not (self.box.menu_used and self.box.accept()):
            self.browser.enter(self.rows)

    @blocking_action
    async def action_inwards(self) -> None:
        """Unfold a group, go from the tree to the list, or from the list to the memory that was
        last left.
        """
        if self.in_tree:
            if not self.groups.fold(False):
                self.browser.enter(self.rows)
        elif self.app.left_behind:
            await self.app.open_reader(self.app.left_behind[-1], self.learning_query())
        elif self.rows.items:
            self.action_view()

    @blocking_action
    async def action_outwards(self) -> None:
        if not self.in_tree:
            await self._enter_tree()
        elif not self.groups.fold(True):
            self.groups.go_to_parent()
            self.browser.follow_tree()

    @blocking_action
    async def action_back(self) -> None:
        """Leave one thing at a time, innermost first."""
        session = self.app.session
        if self.box.menu.display:
            self.box.offer([])
        elif self.browser.explanation.display:
            self.browser.explanation.display = False
        elif self.is_typing:
            self.browser.enter(self.rows)
        elif session.marked:
            session.marked = []
            self._show_marks()
        elif self.in_tree:
            await self._leave_tree(close=self.size.width < THREE_PANES)
        elif session.selected_folder:
            await self._enter_tree()
        elif session.all_projects:
            await self.search_all_projects(False)
        else:
            self.set_focus(self.box.input)

    # The tree

    @blocking_action
    async def action_cluster(self) -> None:
        if self.in_tree:
            await self._leave_tree(close=True)
        else:
            await self._enter_tree()

    @blocking_action
    async def action_group(self, name: str = "") -> None:
        session = self.app.session
        if name and name not in GROUPINGS:
            raise InvalidInput(
                f"Group by one of {', '.join(GROUPINGS)}.{did_you_mean(name, GROUPINGS)}"
            )
        choices = [dialogs.Choice(str(grouping), grouping) for grouping in GROUPINGS]
        picker = dialogs.Picker("Group by", choices, current=session.grouping)
        chosen: str | None = name or await self.app.ask(picker)
        if chosen:
            if chosen != session.grouping:
                session.grouping = chosen
                session.selected_folder = ""
                session.folded, session.unfolded = [], []
            await self._enter_tree()

    async def _enter_tree(self) -> None:
        session = self.app.session
        session.selected_folder = session.selected_folder or ""
        session.view = "clusters"
        await self.browser.settle()
        self.browser.show_rows()
        if self.groups.display:
            await self.browser.settle_tree()
            self.browser.enter(self.groups)
            self.app.save_session()

    async def _leave_tree(self, *, close: bool) -> None:
        """Widen the list to everything again. The cursor stays on its memory."""
        await self.browser.settle()
        self.app.session.selected_folder = None if close else ""
        self.browser.enter(self.rows)
        await self.browser.search(keep_selection=True, keep_place=True)

    # Marking

    @blocking_action
    async def action_mark(self) -> None:
        if self.in_tree:
            self.groups.fold(bool(self.groups.selected and self.groups.selected.is_open))
            return
        key = (await self.current()).memory.id
        session = self.app.session
        if key in session.marked:
            session.marked = [other for other in session.marked if other != key]
        else:
            session.marked = [*session.marked, key]
        self._show_marks()
        self._step(1)

    @blocking_action
    async def action_mark_all(self) -> None:
        ids = await self._all_results()
        session = self.app.session
        if set(session.marked).issuperset(ids):
            session.marked = []
        else:
            session.marked = list(dict.fromkeys([*session.marked, *ids]))
        await self.browser.search(keep_selection=True)

    def _show_marks(self) -> None:
        self.browser.show_rows()
        self.app.save_session()

    async def _all_results(self) -> list[int]:
        """The results of every page, without instruction files, which are picked one by one."""
        await self.browser.settle()
        request = self.browser.request

        def read(library: Library, scope: Scope) -> list[int]:
            instructions = library.matching([Filter("source", LOADED_BY_AGENTS)])
            return [key for key in request.own_ids(scope) if key not in instructions]

        return await self.browser.ask(request, read)
