"""What can be done to a memory, on any screen that has one selected."""

from typing import Any

from textual.app import SuspendNotSupported

from memtui.engine import (
    TIERS,
    Document,
    Hit,
    InvalidInput,
    Library,
    Memory,
    MemtuiError,
    NotFound,
    Snippet,
    list_sections,
)
from memtui.engine.base.formatting import counted, naming, short_date, short_folder, short_tokens
from memtui.tui import dialogs
from memtui.tui.core.input_queue import in_turn
from memtui.tui.core.keys import bind
from memtui.tui.core.terminal import run_editor
from memtui.tui.screens.base import BaseScreen
from memtui.tui.widgets.lines import LineView
from memtui.tui.widgets.memory_pane import MemoryPane

_TIER_NOTES = (
    *("always given to agents", "never decays or is cleaned up", "never cleaned up in bulk", ""),
    *("offered for cleanup after a week", "ranks last; offered for cleanup"),
)


class MemoryScreen(BaseScreen):
    BINDINGS = bind(
        *("load", "extract", "related", "find", "next_match", "previous_match", "next_section", "previous_section"),
        *("template", "source", "edit", "editor", "tier", "tags", "importance", "vote_up", "vote_down", "promote"),
        *("delete", "purge"),
    )

    def __init__(self) -> None:
        super().__init__()
        self.pane = MemoryPane()
        self._shown: tuple[int, str, Snippet] | None = None

    @property
    def view(self) -> LineView:
        return self.pane.view

    async def selected(self) -> Hit | None:
        """The memory under the cursor, once any search in flight has answered."""
        raise NotImplementedError

    async def marked(self) -> list[Memory]:
        return []

    async def current(self) -> Hit:
        hit = await self.selected()
        if hit is None:
            raise NotFound("No memory is selected.")
        return hit

    async def targets(self) -> list[Memory]:
        return await self.marked() or [(await self.current()).memory]

    async def show_in_pane(self, hit: Hit | None) -> None:
        """The same text at the same match is left where the reader has scrolled it."""
        if hit is None:
            self._shown = None
            self.pane.show(None, None)
        elif self._shown == (hit.memory.id, hit.memory.hash, hit.snippet):
            self.pane.update_facts(hit.memory)
        else:
            document = await self.app.read(lambda library: document_if_there(library, hit.memory))
            self._shown = (hit.memory.id, hit.memory.hash, hit.snippet)
            self.pane.show(hit.memory, document, hit.snippet.line, hit.snippet.words)

    async def visible_pane(self) -> MemoryPane:
        """The pane with the selected memory in it. Where there is no room for one, the reader opens."""
        hit = await self.current()
        if self.pane.is_attached and self.pane.display:
            await self.show_in_pane(hit)
            return self.pane
        return (await self.open_reader(hit)).pane

    # Handing over

    @in_turn
    async def action_load(self) -> None:
        await self._load(await self.targets(), "")

    @in_turn
    async def action_extract(self, name: str = "") -> None:
        memory = (await self.current()).memory
        if not name:
            entries = await self.app.read(lambda library: list_sections(library.document(memory.id)))
            entries.sort(key=lambda entry: entry.template)
            choices = [dialogs.Choice(e.name, "  " * (e.level > 2) + e.title, "template" * e.template) for e in entries]
            if not choices:
                raise NotFound(f"This memory has no sections; {self.key('load')} loads all of it.")
            picker = dialogs.Picker(
                "Load a section", choices, invent=lambda typed: dialogs.Choice(typed, typed, "by anchor or heading")
            )
            name = await self.app.ask(picker) or ""
        if name:
            await self._load([memory], name)

    async def _load(self, memories: list[Memory], section: str) -> None:
        app, query = self.app, self.learning_query()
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
        app.tell(f"{what}. {await app.copy_basket()}")
        await self.after_load()

    async def after_load(self) -> None:
        await self.reload()

    # Reading

    @in_turn
    async def action_related(self) -> None:
        memory = (await self.current()).memory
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
            await self.open_reader(chosen)

    @in_turn
    async def action_find(self, text: str = "") -> None:
        pane = await self.visible_pane()
        if text := text or await self.app.ask(dialogs.Prompt("Find in this memory")) or "":
            found = await pane.view.find(text)
            steps = f"; {self.key('next_match')} and {self.key('previous_match')} step through them" * (found > 1)
            self.app.tell(f"Found on {counted(found, 'line')}{steps}." if found else f"“{text}” is not in this memory.")

    @in_turn
    async def action_next_match(self) -> None:
        await (await self.visible_pane()).view.step_match(1)

    @in_turn
    async def action_previous_match(self) -> None:
        await (await self.visible_pane()).view.step_match(-1)

    @in_turn
    async def action_next_section(self) -> None:
        (await self.visible_pane()).step_section(1)

    @in_turn
    async def action_previous_section(self) -> None:
        (await self.visible_pane()).step_section(-1)

    @in_turn
    async def action_template(self) -> None:
        view = (await self.visible_pane()).view
        view.unfolded = not view.unfolded
        view.lay_out()

    @in_turn
    async def action_source(self) -> None:
        view = (await self.visible_pane()).view
        view.as_source = not view.as_source
        view.lay_out()

    # Changing

    @in_turn
    async def action_edit(self) -> None:
        from memtui.tui.dialogs.memory_actions import edit_memory

        memories = await self.targets()
        if len(memories) == 1:
            await edit_memory(self.app, memories[0])
            return
        fields = [dialogs.Choice(name, name.title()) for name in ("tier", "tags", "importance", "title", "text")]
        name = await self.app.ask(dialogs.Picker(f"Change what on {counted(len(memories), 'memory')}?", fields))
        if name in ("tier", "tags", "importance"):
            self.action_perform(name)
        elif name and (value := await self.app.ask(dialogs.Prompt(f"One {name} for all {len(memories)}"))):
            await self._set(memories, **{name: value})

    @in_turn
    async def action_editor(self) -> None:
        app, memory = self.app, (await self.current()).memory
        copy = await app.write(lambda library: library.editor.check_out(memory))
        try:
            with app.suspend():
                problem = run_editor(app.settings.editor, copy.path)
        except SuspendNotSupported:
            problem = "An editor cannot be opened from here."
        app.refresh()
        operation = await app.change(lambda library: library.editor.check_in(copy), "saving")
        if problem and not operation:
            raise InvalidInput(problem)
        self.report(operation, "The editor changed nothing.")

    @in_turn
    async def action_tier(self, tier: str = "") -> None:
        memories = await self.targets()
        choices = [dialogs.Choice(name, name, note) for name, note in zip(TIERS, _TIER_NOTES, strict=True)]
        if chosen := tier or await self.app.ask(
            dialogs.Picker(f"Tier of {naming(memories)}", choices, current=memories[0].tier)
        ):
            await self._set(memories, tier=chosen)

    @in_turn
    async def action_tags(self, typed: str = "") -> None:
        memories = await self.targets()
        present = ", ".join(dict.fromkeys(tag for memory in memories for tag in memory.tags)) or "none"
        prompt = dialogs.Prompt(
            f"Tags of {naming(memories)}", f"Now: {present}", example="new-tag, another, -remove-this"
        )
        if tags := [tag.strip() for tag in (typed or await self.app.ask(prompt) or "").split(",") if tag.strip()]:
            removed = [tag[1:] for tag in tags if tag.startswith("-")]
            await self._set(memories, add_tags=[tag for tag in tags if not tag.startswith("-")], remove_tags=removed)

    @in_turn
    async def action_importance(self, typed: str = "") -> None:
        memories = await self.targets()

        async def apply(value: str) -> None:
            await self._set(memories, importance=value)

        example = f"0 to 1; now {memories[0].importance:g}"
        await (
            apply(typed)
            if typed
            else self.app.ask(dialogs.Prompt(f"Importance of {naming(memories)}", example=example, act=apply))
        )

    @in_turn
    async def action_vote_up(self) -> None:
        await self._vote(useful=True)

    @in_turn
    async def action_vote_down(self) -> None:
        await self._vote(useful=False)

    @in_turn
    async def action_promote(self) -> None:
        from memtui.engine.capturing import promote

        memories = await self.targets()
        self.report(await self.app.change(lambda library: promote(library, memories), "promoting"))

    @in_turn
    async def action_delete(self) -> None:
        memories = await self.targets()
        titles = "".join(f"  {memory.title}\n" for memory in memories[:8]) + "  …\n" * (len(memories) > 8)
        question = f"{titles}\nThe {'file is' if len(memories) == 1 else 'files are'} removed, and kept in History."
        if await self.app.ask(dialogs.Confirm(f"Forget {counted(len(memories), 'memory')}?", question, "Forget")):
            self.report(await self.app.change(lambda library: library.editor.forget(memories), "forgetting"))

    @in_turn
    async def action_purge(self) -> None:
        memory = (await self.current()).memory
        await self.purge(memory.id, memory.title)

    async def _set(self, memories: list[Memory], **fields: Any) -> None:
        self.report(await self.app.change(lambda library: library.editor.set(memories, **fields), "saving"))

    async def _vote(self, *, useful: bool) -> None:
        memory = (await self.current()).memory
        vote = await self.app.change(lambda library: library.editor.vote(memory, useful=useful))
        self.app.tell(f"{vote.operation.summary}: confidence {vote.memory.confidence:.2f}")


def document_if_there(library: Library, memory: Memory) -> Document:
    """A file can go between being listed and being read; the list catches up by itself."""
    try:
        return library.document(memory.id)
    except MemtuiError as error:
        return Document(str(error))
