"""Load memories and sections into the basket."""

from memtui.engine import Memory, NotFound, list_sections
from memtui.engine.base.formatting import counted, short_tokens
from memtui.tui import dialogs
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.screens.base import ActionGroup


class HandoverActions(ActionGroup):
    @blocking_action
    async def action_load(self) -> None:
        await self._load(await self.screen.targets(), "")

    @blocking_action
    async def action_extract(self, name: str = "") -> None:
        memory = (await self.screen.current()).memory
        if not name:
            entries = await self.app.read(lambda library: list_sections(library.document(memory.id)))
            entries.sort(key=lambda entry: entry.template)
            choices = [dialogs.Choice(e.name, "  " * (e.level > 2) + e.title, "template" * e.template) for e in entries]
            if not choices:
                raise NotFound(f"This memory has no sections; {self.screen.key('load')} loads all of it.")
            picker = dialogs.Picker(
                "Load a section", choices, invent=lambda typed: dialogs.Choice(typed, typed, "by anchor or heading")
            )
            name = await self.app.ask(picker) or ""
        if name:
            await self._load([memory], name)

    async def _load(self, memories: list[Memory], section: str) -> None:
        app, query = self.app, self.screen.learning_query()
        new = [memory.id for memory in memories if not app.basket.holds(memory.id, section)]
        excerpts = await app.read(lambda library: [library.load(key, section, query=query) for key in new])
        for excerpt in excerpts:
            app.basket.add(excerpt)
        app.basket_changed()
        what = "Already loaded"
        if excerpts:
            first = excerpts[0].section_title or f"“{excerpts[0].memory.title}”"
            tokens = short_tokens(sum(excerpt.tokens for excerpt in excerpts))
            what = f"Loaded {first if len(excerpts) == 1 else counted(len(excerpts), 'memory')} ({tokens})"
        app.toast(f"{what}. {await app.copy_basket()}")
        await self.screen.after_load()
