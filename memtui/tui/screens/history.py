"""The History screen: the journal with its diffs, and the memories that were forgotten."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text

from memtui.engine import Document, ForgottenMemory, InvalidInput, Library, Operation
from memtui.engine.base.formatting import counted, short_time
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind
from memtui.tui.dialogs.simple import Confirm
from memtui.tui.rendering.text import BOLD, PLAIN, block, diff_text, joined, line, lines
from memtui.tui.screens.listing import ListScreen
from memtui.tui.widgets.bars import Hint

Entry = Operation | ForgottenMemory

_DIFFED_FILES = 3
_SHOWN_CHARACTERS = 60_000


class HistoryScreen(ListScreen[Entry]):
    BINDINGS = bind("restore", "forgotten", "purge")
    ROW_HEIGHT = 2
    FILTER = "Find in the history"
    HELP = (
        "Every change, by you, a script or an agent. Any of them can be undone, an undo too. An undo asks before it "
        "overwrites later work."
    )

    showing_forgotten = False

    def hints(self) -> list[Hint]:
        scroll = self.hint("scroll_detail_down", pair="scroll_detail_up")
        if self.showing_forgotten:
            return [self.hint("restore", "bring back"), self.hint("purge"), self.hint("forgotten", "journal"), scroll]
        undo = [self.hint("undo", "undo latest"), self.hint("restore", "undo this"), self.hint("redo")]
        return [*undo, self.hint("forgotten"), scroll, self.hint("query", "find")]

    def fetch(self, library: Library, typed: str) -> Sequence[Entry]:
        wanted = typed.casefold()
        if self.showing_forgotten:
            return [lost for lost in library.history.forgotten() if wanted in f"{lost.title} {lost.path}".casefold()]
        return [
            entry for entry in library.history.operations() if wanted in f"{entry.summary} {entry.actor}".casefold()
        ]

    async def reload(self) -> None:
        following = self.rows.index == 0  # at the top, stay with the latest
        await super().reload()
        if following:
            self.rows.move_to(0)

    def draw(self, item: Entry, width: int) -> Sequence[Text]:
        palette = self.palette
        if isinstance(item, ForgottenMemory):
            return [line(item.title, BOLD), joined(f"#{item.id}", short_time(item.time), style=palette.muted)]
        actor = line(f"by {item.actor}", palette.warning if item.actor in ("agent", "hook") else palette.muted)
        undone = item.undone_by and f"undone by {item.undone_by}"
        summary = line(item.summary, palette.muted + Style(strike=True) if undone else PLAIN)
        return [summary, joined(str(item.id), short_time(item.time), actor, undone or "", style=palette.muted)]

    def identity(self, item: Entry) -> object:
        return type(item), item.id

    def caption(self) -> Text:
        count = len(self.rows.items)
        return line(counted(count, "forgotten memory" if self.showing_forgotten else "change"))

    def if_empty(self) -> str:
        if self.showing_forgotten:
            return "No memory has been forgotten. Those that are can be read here, and brought back."
        return "Nothing has been changed yet. Every save, edit and cleanup will be listed here, ready to be undone."

    def describe(self, library: Library, item: Entry) -> Text:
        if isinstance(item, ForgottenMemory):
            text = Document(library.history.text_of(item.state) or "").body
            return lines(block(item.path, self.palette.accent), "", text[:_SHOWN_CHARACTERS])
        changes = library.history.file_changes(item.id)
        if len(changes) > _DIFFED_FILES:  # a long list of names says more than its first few diffs
            signs = {"added": "+", "removed": "-", "changed": "~"}
            listing = "\n".join(f"{signs[change.action]} #{change.memory_id} {change.title}" for change in changes)
            diff = f"{listing[:_SHOWN_CHARACTERS]}\n\n{library.history.diff(item.id, _DIFFED_FILES * 10)}"
        else:
            diff = library.history.diff(item.id)
        return diff_text(diff[: _SHOWN_CHARACTERS * 2] or "Its details have been purged.", self.palette)

    async def open(self, item: Entry) -> None:
        if isinstance(item, ForgottenMemory):
            question = Confirm("Bring it back?", item.title, "Bring back")
        else:
            question = Confirm("Undo this?", item.summary, "Undo")
        if await self.app.ask(question):
            self.action_restore()

    @blocking_action
    async def action_restore(self) -> None:
        item = await self.current_row()
        if isinstance(item, ForgottenMemory):
            await self.app.apply(lambda library: library.history.bring_back(item.id), "restoring")
        else:
            await self.undo(lambda library: library.history.get(item.id))

    @blocking_action
    async def action_forgotten(self) -> None:
        self.showing_forgotten = not self.showing_forgotten
        self.rows.show([])
        await self.reload()

    @blocking_action
    async def action_purge(self) -> None:
        item = await self.current_row()
        if not isinstance(item, ForgottenMemory):
            raise InvalidInput(
                f"Choose a memory to purge: among the forgotten ones ({self.key('forgotten')}), or in Search."
            )
        await self.purge(item.id, item.title)
