"""The Timeline screen: memories by day, with the changes of topic between them."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.widget import Widget

from memtui.engine import Hit, InvalidInput, Library, Memory
from memtui.engine.base.formatting import counted, short_folder
from memtui.engine.upkeep import Boundary, Day, timeline
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind
from memtui.tui.rendering.text import BOLD, joined, line, spread
from memtui.tui.screens.actions import MEMORY_ACTIONS, MEMORY_BINDINGS
from memtui.tui.screens.listing import ListScreen
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.lines import LineView
from memtui.tui.widgets.memory_pane import MemoryPane

Moment = Day | Memory | Boundary

_MOST_MEMORIES = 5000


class TimelineScreen(ListScreen[Moment]):
    ACTION_GROUPS = MEMORY_ACTIONS
    BINDINGS = [*MEMORY_BINDINGS, *bind("view")]
    FILTER = "Narrow by type:  folder:  session:  file:  concept:  or words"
    HELP = "Memories by day, latest first. A dotted line marks where an agent's session turned to another topic."

    def __init__(self) -> None:
        super().__init__()
        self.pane, self._problem = MemoryPane(), ""

    @property
    def view(self) -> LineView:
        return self.pane.view

    def beside(self) -> Widget:
        return self.pane

    def hints(self) -> list[Hint]:
        if self.is_typing:
            return [Hint("↑↓", "move", ""), self.hint("open", "list")]
        return [*map(self.hint, ("view", "load", "extract")), self.hint("query", "narrow"), self.hint("promote")]

    def fetch(self, library: Library, typed: str) -> Sequence[Moment]:
        try:
            days, self._problem = timeline(library, query=typed, limit=_MOST_MEMORIES), ""
        except InvalidInput as error:  # most likely a filter that is still being typed
            self._problem = str(error)
            return self.rows.items
        return [moment for day in days for moment in (day, *day.entries)]

    async def reload(self) -> None:
        await super().reload()
        self.step(0)

    def step(self, rows: int) -> None:
        """Only memories can be selected."""
        places = [index for index, item in enumerate(self.rows.items) if isinstance(item, Memory)]
        wanted = self.rows.index + rows
        ahead = [index for index in places if (index >= wanted if rows >= 0 else index <= wanted)]
        if places:
            target = (ahead or places[-1:])[0] if rows >= 0 else (ahead or places[:1])[-1]
            self.rows.move_to(max(0, target - 1))  # so that its day's heading comes into view
            self.rows.move_to(target)

    def draw(self, item: Moment, width: int) -> Sequence[Text]:
        palette = self.palette
        if isinstance(item, Day):
            return [line(f"{item.date:%A}, {item.date.day} {item.date:%B %Y}", palette.primary + BOLD)]
        time = line(f"  {item.date:%H:%M} ", palette.muted)
        if isinstance(item, Boundary):
            return [Text.assemble(time, line(f"┄┄ new topic: {', '.join(item.keywords)} ", palette.warning))]
        note = line(item.type if item.type != "general" else short_folder(item.folder, 1), palette.muted)
        note.truncate(max(16, width - 10 - cell_len(item.title)), overflow="ellipsis")
        return [spread(Text.assemble(time, line(item.title)), note, width)]

    def identity(self, item: Moment) -> object:
        return item.id if isinstance(item, Memory) else item.date

    def caption(self) -> Text:
        memories, days = (sum(isinstance(item, kind) for item in self.rows.items) for kind in (Memory, Day))
        count = f"{'the latest ' * (memories == _MOST_MEMORIES)}{counted(memories, 'memory')} on {counted(days, 'day')}"
        return line(self._problem, self.palette.error) if self._problem else joined(count)

    def if_empty(self) -> str:
        return "There are no memories yet. They will be listed here by day."

    async def selected(self) -> Hit | None:
        await self.settle()
        return Hit(self.rows.selected) if isinstance(self.rows.selected, Memory) else None

    async def show_detail(self) -> None:
        await self.pane.show_hit(await self.selected())

    async def open(self, item: Moment) -> None:
        self.action_view()

    @blocking_action
    async def action_view(self) -> None:
        await self.app.open_reader(await self.current())
