"""The Triggers screen: every phrase, and a box to try a prompt in."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from memtui.engine import Hit, Library, TriggerPhrase
from memtui.engine.base.formatting import counted, short_folder
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind
from memtui.tui.dialogs.picker import Choice, Picker
from memtui.tui.dialogs.simple import Confirm, Prompt
from memtui.tui.rendering.text import BOLD, block, joined, line, lines, spread
from memtui.tui.screens.listing import ListScreen
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.safe_input import Entry, SafeInput

_EVERY_HOLDER = -1
_PICKABLE_MEMORIES = 5000
_MOST_LISTED = 200


class TriggersScreen(ListScreen[TriggerPhrase]):
    BINDINGS = bind("add", "delete", "clear")
    FILTER = "Find a phrase"
    HELP = (
        "A memory surfaces when a prompt holds one of its phrases. Authored phrases are in its file, extracted ones "
        "were picked from its text, and learned ones come from searches that ended in a load. A phrase that many "
        "memories share is ignored. Tab reaches the box for trying a prompt."
    )

    def __init__(self) -> None:
        super().__init__()
        self.prompt = SafeInput(placeholder="Try a prompt")

    def header(self) -> ComposeResult:
        yield Horizontal(Entry(self.filter), Entry(self.prompt), id="entries")

    def hints(self) -> list[Hint]:
        if self.is_typing:
            return [Hint("↑↓", "move", ""), self.hint("open", "list"), self.hint("switch_focus", "next")]
        try_prompt = self.hint("switch_focus", "try a prompt")
        removing, finding = self.hint("delete", "remove"), self.hint("query", "find")
        return [self.hint("add"), removing, finding, try_prompt, self.hint("clear")]

    def fetch(self, library: Library, typed: str) -> Sequence[TriggerPhrase]:
        return library.triggers.phrases(typed)

    def draw(self, item: TriggerPhrase, width: int) -> Sequence[Text]:
        palette = self.palette
        styles = {"learned": palette.success, "authored": palette.accent, "extracted": palette.muted}
        origins = joined(*(line(origin, styles[origin]) for origin in item.origins), separator=" ")
        return [spread(line(item.phrase), Text.assemble(origins, f"{len(item.memories):>4}"), width)]

    def identity(self, item: TriggerPhrase) -> object:
        return item.phrase

    def caption(self) -> Text:
        return line(counted(len(self.rows.items), "phrase"))

    def if_empty(self) -> str:
        return "No memory has a trigger phrase yet. Add one, or load a search result to teach some."

    def describe(self, library: Library, item: TriggerPhrase) -> Text:
        palette = self.palette
        rows: list[Text | str] = []
        if len(item.memories) > library.settings.triggers.shared_files:
            rows += [block("So many memories share this phrase that it surfaces none of them.", palette.warning), ""]
        for use in item.memories[:_MOST_LISTED]:
            origin = f"learned from the search “{use.query}”" if use.query else use.origin
            rows += [line(use.title), line(f"  #{use.id} · {origin}", palette.muted)]
        return lines(*rows)

    async def show_detail(self) -> None:
        prompt, palette = self.prompt.value, self.palette
        trying = self.focused is self.prompt
        self.detail.border_title = "This prompt would surface" if trying else "Memories"
        self.set_class(not (trying or self.rows.items), "-empty")
        if not trying:
            await super().show_detail()
            return
        rows: list[Text] = []
        for match in await self.app.read(lambda library: library.match_triggers(prompt)):
            phrases = (
                Text.assemble(line(phrase, palette.match), line(f" {origin}", palette.muted))
                for phrase, origin in match.phrases.items()
            )
            rows += [line(match.memory.title, BOLD), Text.assemble("  ", joined(*phrases))]
        nothing = "Nothing." if prompt else "Type what you might ask your agent."
        self.detail.show(lines(*rows) if rows else line(nothing, palette.muted))

    def on_input_changed(self) -> None:
        self.follow_selection()

    def on_descendant_focus(self) -> None:
        self.follow_selection()

    def action_switch_focus(self) -> None:
        self.set_focus(self.rows if self.focused is self.prompt else self.prompt)

    async def open(self, item: TriggerPhrase) -> None:
        if memory_id := await self._choose_holder(item, "View which memory?"):
            await self.app.open_reader(Hit(await self.app.read(lambda library: library.get(memory_id))))

    @blocking_action
    async def action_add(self) -> None:
        phrase = await self.app.ask(Prompt("Add a trigger phrase", example="payment retry"))
        if not phrase:
            return
        memories = await self.app.report_thread(lambda library: _likely_first(library, phrase))
        if memory_id := await self.app.ask(Picker(f"Which memory should “{phrase}” surface?", memories)):
            await self.app.apply(
                lambda library: library.triggers.add(memory_id, phrase), otherwise="It has that trigger already."
            )

    @blocking_action
    async def action_delete(self) -> None:
        item = await self.current_row()
        everyone = Choice(_EVERY_HOLDER, f"All {len(item.memories)}")
        if chosen := await self._choose_holder(item, f"Remove “{item.phrase}” from which memory?", everyone):
            target = None if chosen == _EVERY_HOLDER else chosen
            await self.app.apply(lambda library: library.triggers.remove(item.phrase, target))

    @blocking_action
    async def action_clear(self) -> None:
        question = "Every phrase that was learned from a search is removed. Authored and extracted ones stay."
        if await self.app.ask(Confirm("Clear the learned triggers?", question, "Clear")):
            await self.app.apply(
                lambda library: library.triggers.clear_learned(), otherwise="Nothing has been learned yet."
            )

    async def _choose_holder(self, item: TriggerPhrase, title: str, *more: Choice[int]) -> int | None:
        choices = list({use.id: Choice(use.id, use.title, use.origin) for use in item.memories}.values())
        if len(choices) == 1:
            return choices[0].value
        picker = Picker(title, [*choices, *more])
        return await self.app.ask(picker)


def _likely_first(library: Library, phrase: str) -> list[Choice[int]]:
    """The memories that the phrase finds, then the newest."""
    hits = [*library.search(phrase, mode="keyword").hits, *library.search(limit=_PICKABLE_MEMORIES).hits]
    memories = {hit.memory.id: hit.memory for hit in hits}.values()
    return [Choice(memory.id, memory.title, short_folder(memory.folder, 1)) for memory in memories]
