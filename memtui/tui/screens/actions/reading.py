"""Move about in a memory, and from it to others."""

from memtui.engine import NotFound
from memtui.engine.base.formatting import counted, short_date, short_folder
from memtui.tui import dialogs
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.screens.base import ActionGroup
from memtui.tui.widgets.memory_pane import MemoryPane


class ReadingActions(ActionGroup):
    async def visible_pane(self) -> MemoryPane:
        """The pane with the selected memory in it. Where there is no room for one, the reader opens."""
        hit = await self.screen.current()
        if not self.screen.query_one(MemoryPane).display:
            await self.app.open_reader(hit, self.screen.learning_query())
        pane = self.app.screen.query_one(MemoryPane)
        await pane.show_hit(hit)
        return pane

    @blocking_action
    async def action_related(self) -> None:
        memory = (await self.screen.current()).memory
        hits = await self.app.read(lambda library: library.related(memory.id))
        if not hits:
            raise NotFound("No other memory resembles this one.")
        choices = [
            dialogs.Choice(
                h,
                f"{h.score:4.0%}  {h.memory.title}",
                f"{short_folder(h.memory.folder, 1)} · {short_date(h.memory.date)}",
            )
            for h in hits
        ]
        if chosen := await self.app.ask(dialogs.Picker(f"Related to “{memory.title}”", choices)):
            await self.app.open_reader(chosen, self.screen.learning_query())

    @blocking_action
    async def action_find(self, text: str = "") -> None:
        pane = await self.visible_pane()
        if text := text or await self.app.ask(dialogs.Prompt("Find in this memory")) or "":
            found = await pane.view.find(text)
            steps = f"; {self.screen.key('next_match')} and {self.screen.key('previous_match')} step through them"
            where = f"Found on {counted(found, 'line')}{steps if found > 1 else ''}."
            self.app.toast(where if found else f"“{text}” is not in this memory.")

    @blocking_action
    async def action_next_match(self) -> None:
        await (await self.visible_pane()).view.step_match(1)

    @blocking_action
    async def action_previous_match(self) -> None:
        await (await self.visible_pane()).view.step_match(-1)

    @blocking_action
    async def action_next_section(self) -> None:
        (await self.visible_pane()).step_section(1)

    @blocking_action
    async def action_previous_section(self) -> None:
        (await self.visible_pane()).step_section(-1)

    @blocking_action
    async def action_template(self) -> None:
        view = (await self.visible_pane()).view
        view.unfolded = not view.unfolded
        view.lay_out()

    @blocking_action
    async def action_source(self) -> None:
        view = (await self.visible_pane()).view
        view.as_source = not view.as_source
        view.lay_out()
