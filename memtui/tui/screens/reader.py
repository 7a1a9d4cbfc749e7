"""One memory, full-screen."""

from dataclasses import replace

from textual.app import ComposeResult

from memtui.engine import Hit
from memtui.tui.core.keys import bind
from memtui.tui.rendering.text import line
from memtui.tui.screens.memory_screen import MemoryScreen
from memtui.tui.widgets.bars import Hint


class ReaderScreen(MemoryScreen):
    BINDINGS = bind("up", "down", "first", "last", "next_page", "previous_page", "view")
    HELP = "Reading does not count as a load. Template sections are folded away, and left out of what is loaded."

    def __init__(self, hit: Hit, query: str) -> None:
        super().__init__()
        self.hit = hit
        self.query_text = query
        self._gone = False

    def body(self) -> ComposeResult:
        yield self.pane

    def hints(self) -> list[Hint]:
        return [
            *map(self.hint, ("back", "load", "extract")),
            self.hint("previous_section", pair="next_section"),
            *map(self.hint, ("find", "source", "template", "related", "editor")),
        ]

    def on_mount(self) -> None:
        self.pane.update_facts(self.hit.memory)
        self.pane.border_subtitle = line("…" * (len(self.hit.memory.path) > 70) + self.hit.memory.path[-70:])
        self._note_in_session("preview")

    async def selected(self) -> Hit:
        return self.hit

    def learning_query(self) -> str:
        return self.query_text

    async def reload(self) -> None:
        found = await self.app.read(lambda library: library.memories([self.hit.memory.id]))
        if found:
            self.hit = replace(self.hit, memory=found[0])
            await self.show_in_pane(self.hit)
        elif self.app.screen is self:
            self.app.tell("That memory is gone.")
            await self.close()
        else:
            self._gone = True

    def on_screen_resume(self) -> None:
        if self._gone:  # while a dialog was open
            self.app.run_in_turn(self.reload())

    async def close(self) -> None:
        self._note_in_session("")
        await super().close()

    def _note_in_session(self, view: str) -> None:
        if self.app.current_mode == "search" and self.app.screen_stack.index(self) == 1:
            session = self.app.session
            session.view = view or ("clusters" if session.selected_folder else "list")
            self.app.save_session()

    def action_view(self) -> None:
        self.action_back()

    def action_query(self) -> None:
        self.action_find()

    def action_first(self) -> None:
        self.pane.view.go_to_line(-1)

    def action_last(self) -> None:
        self.pane.view.go_to_end()
